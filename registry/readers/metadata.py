"""A grid as a metadata table."""

import pyarrow.compute as pc

from cohort_audit.contracts.kinds import TAXA
from cohort_audit.registry.readers.grid import Grid, text_table
from cohort_audit.registry.readers.numbers import has_decimal_commas
from cohort_audit.registry.readers.parsed import Table


def grid_table(grid: Grid) -> Table:
    scan = grid.scan(range(len(grid.columns)), (), TAXA)
    width = len(grid.columns)
    # A trailing separator leaves a column with neither a name nor a value.
    while width > 1 and not grid.columns[width - 1] and not pc.not_equal(scan.text[width - 1], "").true_count:
        width -= 1
    cells = [scan.text[column] for column in range(width)]
    return text_table(
        grid.columns[:width], cells, scan.rows, decimal_comma=has_decimal_commas(cells, grid.separator)
    )
