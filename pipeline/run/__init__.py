"""A run: stage order, the gate, scheduling, workers and outputs."""
