"""A metadata table's columns, and which of them identify or describe a sample."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.identifiers import PROJECT_ACCESSION, accessions_in_name
from cohort_audit.contracts.columns.column import Column
from cohort_audit.registry.readers.parsed import Table

# Column names are matched as `RawColumn.word` spells them; within a tuple, the earlier pattern wins.
_ID = r"sample(id|name)?|id|run(id|accession)?|geoaccession"
_ALIAS = (r"samplename|samplealias", r"sampletitle|title", r"alias|libraryname")


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column with its cells as they are written, since a draft has to spell them."""

    name: str
    cells: list[str]

    @cached_property
    def word(self) -> str:
        return headings.words(self.name).replace(" ", "")

    @cached_property
    def read(self) -> Column:
        return Column.of(self.cells)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def stated(self) -> Counter[str]:
        """The counts without the cells that name nothing: empty ones, `NA` and `none`."""
        return Counter(compress(self.cells, self.read.known))

    @property
    def is_unique(self) -> bool:
        return len(self.counts) == len(self.cells) and "" not in self.counts

    @property
    def is_varied(self) -> bool:
        """Enough to name samples, or people with a few each."""
        return 4 * len(self.stated) > len(self.cells)

    @cached_property
    def archive(self) -> str | None:
        """`run`, `experiment` or `sample`, where every cell is an archive's accession of one."""
        if not self.stated or not all(accessions_in_name(cell) == [cell.upper()] for cell in self.stated):
            return None
        return {"RR": "run", "RX": "experiment"}.get(min(self.stated)[1:3].upper(), "sample")

    def is_named(self, pattern: str) -> bool:
        return re.fullmatch(pattern, self.word) is not None


def columns_of(table: Table) -> list[RawColumn]:
    """Those that a study file can name. Of the columns without a name, that is only R's row names."""
    times = Counter(table.columns)
    return [
        RawColumn(name, table.cells.iloc[:, position].tolist())
        for position, name in enumerate(table.columns)
        if (name or position == 0) and times[name] == 1
    ]


def by_key_merit(columns: Sequence[RawColumn]) -> list[RawColumn]:
    """From the likeliest key to the least likely, before any profile has been seen."""
    return sorted(
        columns,
        key=lambda c: (not c.is_unique, c.archive != "run", not c.is_named(_ID), c is not columns[0]),
    )


def accession_columns(columns: Sequence[RawColumn], subject: RawColumn | None) -> list[RawColumn]:
    """An accession joins its samples into one, so one that a whole pool of people shares is left out."""

    def is_pooled(column: RawColumn) -> bool:
        if subject is None:
            return column.stated.total() > 4 * len(column.stated)
        pairs = zip(column.cells, subject.cells, strict=True)
        people = Counter(
            cell for cell, _ in {p for p in pairs if p[0] in column.stated and p[1] in subject.stated}
        )
        return max(people.values(), default=0) > 1

    found = {tuple(c.cells): c for c in reversed(by_key_merit(columns)) if c.archive and not is_pooled(c)}
    kinds = {column.archive for column in found.values()}
    # An experiment adds nothing to its runs and its sample.
    useful = [c for c in found.values() if c.archive != "experiment" or not {"run", "sample"} <= kinds]
    return sorted(useful, key=lambda column: (column.archive != "run", columns.index(column)))


def alias_column(columns: Sequence[RawColumn], key: RawColumn) -> RawColumn | None:
    named = (c for pattern in _ALIAS for c in columns if c.is_named(pattern) and len(c.stated) > 1)
    return next((c for c in named if c.cells != key.cells and not c.archive and c.is_varied), None)


def project_columns(columns: Sequence[RawColumn]) -> list[RawColumn]:
    """Those that name each row's archive project, BioProjects first."""
    found = [c for c in columns if c.stated and all(map(PROJECT_ACCESSION.fullmatch, c.stated))]
    return sorted(found, key=lambda column: not min(column.stated).startswith("PRJ"))
