"""Running it: the command line, stage order, workers, cache and reports."""

__version__ = "0.3.0"
