"""Screens of the values in a table: made from the label, shifted, reversed or of the other sex."""
