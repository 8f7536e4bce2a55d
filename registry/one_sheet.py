"""A file that is both metadata and profiles. Each of its columns is one or the other, never both."""

from collections.abc import Collection
from dataclasses import replace

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.readers.columns import find_column
from cohort_audit.registry.readers.lineages import is_lineage
from cohort_audit.registry.readers.parsed import FeatureTable, Table


def one_row_each(table: Table, key: str, declared: Collection[str], file: str) -> Table:
    """Of a long table, what describes each sample as a whole. Any other table stays as it is.

    A sample whose rows disagree in a `declared` column keeps both, for the rules to report.
    """
    cells, at = table.cells, find_column(table.columns, key, file)
    if at is None or 3 * cells[at].nunique() > 2 * len(cells):
        return table
    varies = (cells.groupby(cells[at].to_numpy()).nunique() > 1).mean() > 0.5
    used = [found for name in declared if (found := find_column(table.columns, name, file)) is not None]
    if varies.sum() < 2:  # a feature and its value
        return table
    if unfit := [table.columns[column] for column in used if varies[column]]:
        raise InputError(
            f'{file}: "{min(unfit)}" differs between the rows of one "{key}", so it does not describe the '
            "samples. Name another column, or keep only the rows that you want in the file."
        )
    rows = ~cells.duplicated([at, *used]) & (cells[at] != "")
    kept = cells.loc[rows, ~varies].reset_index(drop=True)
    return replace(
        table,
        columns=tuple(table.columns[column] for column in varies.index[~varies]),
        cells=kept.set_axis(range(kept.shape[1]), axis=1),
        rows=table.rows[rows],
    )


def feature_headings(table: Table, profiles: FeatureTable) -> set[str]:
    """Clades of other ranks and totals are no features, but they belong to the profiles all the same."""
    features = {*profiles.profiles.features, *(n for n, why in profiles.left_out.items() if why == "total")}
    return features | set(filter(is_lineage, table.columns))
