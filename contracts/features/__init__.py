"""Profiles, and the features that a model may see of them."""
