"""One table that holds several studies."""

from collections.abc import Sequence
from dataclasses import dataclass

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.maps import ValueMap
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion
from cohort_audit.pipeline.drafting import toml
from cohort_audit.pipeline.drafting.columns import RawColumn, project_columns
from cohort_audit.pipeline.drafting.labels import says_control

_FEWEST_ROWS_A_STUDY = 3  # on average; smaller groups are people


@dataclass(frozen=True)
class Part:
    """The rows of one study."""

    column: str
    value: str
    rows: Sequence[int]

    def of(self, columns: Sequence[RawColumn]) -> list[RawColumn]:
        return [RawColumn(column.name, [column.cells[row] for row in self.rows]) for column in columns]


def _has_large_groups(column: RawColumn) -> bool:
    """`study_id` may as well name each participant."""
    return 2 <= len(column.stated) <= column.stated.total() / _FEWEST_ROWS_A_STUDY


def study_column(columns: Sequence[RawColumn], label: str | None = None) -> RawColumn | None:
    # A `cohort` may also be the cases or the controls.
    named = [c for c in columns if headings.names(c.name, "study") and not any(map(says_control, c.stated))]
    labels = next((column for column in columns if column.name == label), None)
    if labels and len(labels.stated) > 1:
        named = [c for c in named if len(set(zip(c.cells, labels.cells, strict=True))) > len(c.counts)]
    return next(filter(_has_large_groups, [*named, *project_columns(columns)]), None)


def part_named(columns: Sequence[RawColumn], study: str) -> Part | None:
    """The rows that a study's id picks, where it is one of several projects or studies in the table."""
    for column in (*project_columns(columns), study_column(columns)):
        if column and study in column.stated and len(column.stated) > 1:
            return Part(column.name, study, [row for row, cell in enumerate(column.cells) if cell == study])
    return None


def split(columns: Sequence[RawColumn], name: str, file: str) -> list[Part]:
    names = [column.name for column in columns]
    if name not in names:
        raise InputError(f'--split-by: {file} has no column "{name}". {suggestion(name, names)}')
    column = columns[names.index(name)]
    if not _has_large_groups(column):
        raise InputError(
            f"--split-by: {toml.shown(name)} has {len(column.stated):,} different values in the "
            f"{len(column.cells):,} rows of {file}. Name the column that gives each row's study."
        )
    parts: list[Part] = []
    owners: dict[str, str] = {}
    for value in sorted(column.stated):
        # As `select` matches: `1` takes `1.0` too.
        wanted = ValueMap({value: value}, "--split-by")
        cells = {cell for cell in column.stated if wanted.get(cell)}
        if cells.isdisjoint(owners):
            owners |= dict.fromkeys(cells, value)
            parts.append(Part(name, value, [row for row, cell in enumerate(column.cells) if cell in cells]))
        elif value not in owners:
            raise InputError(
                f"--split-by: {toml.shown(value)} in {toml.shown(name)} of {file} would also select the rows "
                f"of {toml.shown(min(cells & owners.keys()))}. Rename one of them."
            )
    return parts
