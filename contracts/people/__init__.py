"""Which samples are one specimen, one person or one household."""
