"""The values that pass between a format, a layout and the finished table."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from cohort_audit.contracts.declarations.base import Kind, Rank
from cohort_audit.contracts.features.profiles import ValueUnit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.parsed import BadCell, Table

Matrix: TypeAlias = sparse.csr_array | np.ndarray

HEAD_ROWS = 200
WHOLE_FILE = "the whole file"
"""The place of a sample that has a file to itself, and so takes the file's name."""


@dataclass(frozen=True)
class Request:
    """What the caller knows about the file that it wants read."""

    key: str | None = None
    sheet: str | None = None
    sample_ids: Collection[str] = ()
    kind: Kind = "taxa"
    rank: Rank = "genus"


class Fault(NamedTuple):
    """A cell that is no abundance, by its position among a scan's rows and number columns."""

    row: int
    column: int
    raw: str


@dataclass(frozen=True, eq=False)
class Scan:
    rows: np.ndarray
    """Each record's place in the file."""
    text: dict[int, pa.Array]
    values: Matrix
    faults: list[Fault]
    """The first of each row and of each column, since either may turn out to be the samples."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A header with records under it, which are read only once the caller knows what each column holds."""

    file: File
    columns: tuple[str, ...]
    head: list[list[str]]
    """The first records."""
    scan: Callable[[Sequence[int], Sequence[int], Kind], Scan]
    """Reads the records, given the columns wanted as text and those wanted as numbers."""
    row_word: str = "line"
    separator: str = ""
    first_column: int = 1
    """The number by which users know the first of `columns`; a sheet may start further right."""

    def text(self, *columns: int) -> list[list[str]]:
        scan = self.scan(columns, (), "taxa")
        return [scan.text[column].to_pylist() for column in columns]


@dataclass(frozen=True, eq=False)
class Deposit:
    """A profile table with samples in rows, before names, rank and unit are settled."""

    samples: Sequence[str]
    features: Sequence[str]
    values: Matrix
    places: Sequence[str]
    names: Sequence[str] | None = None
    """None where the file has only the features' ids."""
    bad_cells: Sequence[BadCell] = ()
    value_unit: ValueUnit | None = None
    totals: np.ndarray | None = None

    def keep_features(self, kept: np.ndarray) -> "Deposit":
        positions = np.flatnonzero(kept).tolist()
        features = [self.features[position] for position in positions]
        names = None if self.names is None else [self.names[position] for position in positions]
        values = self.values[:, positions]
        return Deposit(
            self.samples, features, values, self.places, names, self.bad_cells, self.value_unit, self.totals
        )


@dataclass(frozen=True)
class Format:
    """A kind of file. Most give only `grid`, from which metadata, profiles and names can all be read."""

    name: str
    recognises: Callable[[File], bool]
    grid: Callable[[File, Request], Grid] | None = None
    table: Callable[[File, Request], Table] | None = None
    profiles: Callable[[File, Request], Deposit] | None = None


def text_table(
    columns: Sequence[str],
    cells: Sequence[Sequence[str] | pa.Array],
    rows: Sequence[int] | np.ndarray,
    *,
    decimal_comma: bool = False,
    publications: Sequence[str] = (),
) -> Table:
    """`cells` holds the stripped text of each column."""
    arrays = (
        column if isinstance(column, pa.Array) else pa.array(column, pa.large_string()) for column in cells
    )
    frame = pd.DataFrame({position: pd.array(column, dtype="str") for position, column in enumerate(arrays)})
    return Table(tuple(columns), frame, np.asarray(rows, dtype=np.int64), decimal_comma, tuple(publications))
