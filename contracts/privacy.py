"""What everything that is published keeps to."""

MIN_GROUP = 5
"""A value, a summary or a file of fewer people all but shows one person."""
