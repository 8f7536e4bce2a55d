"""A grid as a metadata table."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from cohort_audit.contracts.kinds import TAXA
from cohort_audit.registry.readers.columns import are_serial
from cohort_audit.registry.readers.grid import Grid, text_table
from cohort_audit.registry.readers.lineages import is_lineage, looks_like_feature
from cohort_audit.registry.readers.numbers import has_decimal_commas, is_number, is_text
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.readers.strays import are_words, leading_block


def as_pcl(grid: Grid) -> Grid:
    """For its head alone, which is all that `turned_table` reads. Someone may have moved the names last, and
    hundreds of attributes may stand above the first clade."""
    below = grid.head[len(grid.head) // 2 :]
    if all(is_number(row[0]) and is_text(row[-1]) for row in below):
        head = [[row[-1], *row[:-1]] for row in grid.head]
        columns = (grid.columns[-1], *grid.columns[:-1])
        return replace(grid, columns=columns, head=head, first_column=grid.first_column - 1)
    if are_serial(grid.tops[0]) or is_lineage(below[0][0]) or not any(map(is_lineage, *grid.text(0))):
        return grid
    return replace(grid, head=list(map(list, zip(*grid.text(*range(len(grid.columns))), strict=True))))


def has_features_in_rows(grid: Grid) -> bool:
    """The rows are taxa or genes, with numbers for samples that the header names."""
    below = grid.head[len(grid.head) // 2 :][-100:]
    numbers = [is_number(cell) for row in below for cell in row[1:20] if cell]
    if len(grid.columns) < 3 or sum(numbers) < 0.8 * len(numbers):
        return False
    names = [row[0] for row in below]
    if 2 * sum(map(looks_like_feature, names)) > len(names):
        return True
    return are_serial(grid.columns[1:]) and not are_serial(names) and not any(map(is_number, names))


def turned_table(grid: Grid) -> Table | None:
    """The rows of metadata that stand above the features, as in a PCL file; None if there are none."""
    block = leading_block([are_words(row[1:]) for row in grid.head])
    if not block:
        return None
    # Rows of numbers may be metadata too. Among genes and bare names there is no telling where they end.
    rows = [row for at, row in enumerate(grid.head) if at < block or not looks_like_feature(row[0])]
    samples = [at for at in range(1, len(grid.columns)) if grid.columns[at]]
    rows = [list(grid.columns), *rows]
    cells = [[row[at] for at in samples] for row in rows]
    return text_table(
        [row[0] for row in rows],
        cells,
        [at + grid.first_column for at in samples],
        decimal_comma=has_decimal_commas([pa.array(row, pa.large_string()) for row in cells], grid.separator),
    )


def grid_table(grid: Grid) -> Table:
    scan = grid.scan(range(len(grid.columns)), (), TAXA)
    width = len(grid.columns)
    # A trailing separator leaves a column with neither a name nor a value.
    while width > 1 and not grid.columns[width - 1] and not pc.not_equal(scan.text[width - 1], "").true_count:
        width -= 1
    cells = [scan.text[column] for column in range(width)]
    commas, units = has_decimal_commas(cells, grid.separator), zip(grid.columns, grid.units, strict=False)
    return text_table(grid.columns[:width], cells, scan.rows, decimal_comma=commas, units=units)
