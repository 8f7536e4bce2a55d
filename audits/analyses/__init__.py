"""One module for each analysis, and the catalogue."""
