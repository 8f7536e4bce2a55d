"""The values that pass between a format, a layout and the finished table."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from cohort_audit.contracts.cells.evidence import extracted
from cohort_audit.contracts.declarations.base import Kind, Rank, Scale
from cohort_audit.contracts.kinds import TAXA, FeatureKind
from cohort_audit.registry.readers.deposit import Deposit, Matrix
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.parsed import Table

HEAD_ROWS = 200


@dataclass(frozen=True)
class Request:
    """What the caller knows about the file that it wants read."""

    key: str | None = None
    sheet: str | None = None
    sample_ids: frozenset[str] = frozenset()
    kind: FeatureKind = TAXA
    rank: Rank = "genus"
    scale: Scale | None = None
    ignore: Sequence[str] = ()
    """Names or globs of rows and columns to leave out."""
    declared: Collection[str] = ()
    """The metadata columns that the study reads."""
    feature_ids: Collection[str] = ()
    """Those of a trained model. They tell the orientation where no metadata names the samples."""
    extract: str | None = None
    of_profiles: bool = False

    def id_of(self, label: str) -> str:
        return (self.extract and extracted(self.extract, label)) or label

    def names(self, label: str) -> bool:
        """Whether the metadata has this sample or, without metadata, `extract` fits it."""
        if self.sample_ids:
            return label in self.sample_ids or self.id_of(label) in self.sample_ids
        return bool(self.extract and extracted(self.extract, label))


@dataclass(frozen=True, eq=False)
class Scan:
    rows: np.ndarray
    """Each record's place in the file."""
    text: dict[int, pa.Array]
    values: Matrix
    faults: pd.DataFrame
    """Every unusable cell: its `row` and `column` in `values`, and its `raw` text."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A header with records under it, which are read only once the caller knows what each column holds."""

    file: File
    columns: tuple[str, ...]
    head: list[list[str]]
    """The first records."""
    scan: Callable[[Sequence[int], Sequence[int], FeatureKind], Scan]
    """Reads the records, given the columns wanted as text and those wanted as numbers."""
    row_word: str = "line"
    separator: str = ""
    first_column: int = 1
    """The number by which users know the first of `columns`; a sheet may start further right."""
    set_apart: tuple[int, int] = (0, 0)
    """How many of the first columns and records the file itself marks as metadata."""
    units: Sequence[str] = ()
    """The cells of a row of units under the header, which is no record."""

    @cached_property
    def tops(self) -> list[tuple[str, ...]]:
        """The head by column."""
        return list(zip(*self.head, strict=True))

    def text(self, *columns: int) -> list[list[str]]:
        scan = self.scan(columns, (), TAXA)
        return [scan.text[column].to_pylist() for column in columns]


@dataclass(frozen=True)
class Format:
    """A kind of file. Most give only `grid`, from which metadata, profiles and names can all be read."""

    name: str
    recognises: Callable[[File], bool]
    grid: Callable[[File, Request], Grid] | None = None
    table: Callable[[File, Request], Table] | None = None
    profiles: Callable[[File, Request], Deposit | Grid] | None = None
    holds: Callable[[File, Request], Kind | None] | None = None
    """For a format that can hold both metadata and profiles: the likely kind of the latter, if it has any."""


def text_table(
    columns: Sequence[str],
    cells: Sequence[Sequence[str] | pa.Array],
    rows: Sequence[int] | np.ndarray,
    *,
    decimal_comma: bool = False,
    publications: Sequence[str] = (),
    units: Iterable[tuple[str, str]] = (),
) -> Table:
    """`cells` holds the stripped text of each column."""
    arrays = (
        column if isinstance(column, pa.Array) else pa.array(column, pa.large_string()) for column in cells
    )
    frame = pd.DataFrame({position: pd.array(column, dtype="str") for position, column in enumerate(arrays)})
    places = np.asarray(rows, dtype=np.int64)
    return Table(tuple(columns), frame, places, decimal_comma, tuple(publications), dict(units))
