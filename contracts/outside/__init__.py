"""Scores made elsewhere, held against the project: who was scored, who taught the model, and what leaks."""
