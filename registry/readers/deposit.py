"""A profile table on its way from a file to a feature table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.profiles import ValueUnit
from cohort_audit.registry.readers.parsed import BadCell, LeftOut

Matrix: TypeAlias = sparse.csr_array | np.ndarray

WHOLE_FILE = "the whole file"
"""The place of a sample that has a file to itself, and so takes the file's name."""


def finite_cells(values: Matrix) -> np.ndarray:
    """A dense copy, with 0 for what was not measured or not detected."""
    return np.nan_to_num(values, neginf=0) if isinstance(values, np.ndarray) else values.toarray()


def totals_of(values: Matrix) -> np.ndarray:
    return (
        values.sum(axis=1, where=np.isfinite(values))
        if isinstance(values, np.ndarray)
        else values.sum(axis=1)
    )


def fault_table(
    sample: np.ndarray | Sequence[int] = (),
    feature: np.ndarray | Sequence[int] = (),
    raw: pd.Series | Sequence[str] = (),
    row: np.ndarray | int = 0,
    column: np.ndarray | int = 0,
) -> pd.DataFrame:
    """Unusable cells by their positions in a deposit. `row` and `column` are the file's; 0 for unknown."""
    numbers = {"sample": sample, "feature": feature, "row": row, "column": column}
    frame = pd.DataFrame({name: np.asarray(cells, dtype=np.int32) for name, cells in numbers.items()})
    return frame.assign(raw=pd.array(raw, dtype="str"))


@dataclass(frozen=True, eq=False)
class Deposit:
    """Samples in rows, before names, rank and unit are settled."""

    samples: Sequence[str]
    features: Sequence[str]
    values: Matrix
    places: Sequence[str]
    names: Sequence[str] | None = None
    """None where the file has only the features' ids."""
    ranks: Sequence[str] | None = None
    """Each feature's rank, where a column states it."""
    faults: pd.DataFrame = field(default_factory=fault_table)
    """All of them, since the row or column that holds a sample's first may yet be left out."""
    row_word: str = "line"
    value_unit: ValueUnit | None = None
    totals: np.ndarray | None = None
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    matched: frozenset[str] = frozenset()
    """The entries of `ignore` that matched."""
    guessed: int = 0

    def keep_features(self, kept: np.ndarray) -> "Deposit":
        if kept.all():
            return self
        positions = np.flatnonzero(kept).tolist()
        return replace(
            self,
            features=[self.features[position] for position in positions],
            names=None if self.names is None else [self.names[position] for position in positions],
            ranks=None if self.ranks is None else [self.ranks[position] for position in positions],
            values=self.values[:, positions],
            faults=self._faults_of("feature", kept),
        )

    def without_features(self, unwanted: np.ndarray | Sequence[object], why: LeftOut) -> "Deposit":
        dropped = np.asarray(unwanted, dtype=bool)
        named = {self.features[position]: why for position in np.flatnonzero(dropped).tolist()}
        return replace(self.keep_features(~dropped), left_out={**self.left_out, **named})

    def without_samples(self, unwanted: np.ndarray | Sequence[bool], why: LeftOut) -> "Deposit":
        dropped = np.asarray(unwanted, dtype=bool)
        if not dropped.any():
            return self
        positions = np.flatnonzero(~dropped).tolist()
        return replace(
            self,
            samples=[self.samples[position] for position in positions],
            places=[self.places[position] for position in positions],
            values=self.values[positions],
            totals=None if self.totals is None else self.totals[positions],
            faults=self._faults_of("sample", ~dropped),
            left_out={**self.left_out, **{self.samples[at]: why for at in np.flatnonzero(dropped).tolist()}},
        )

    def _faults_of(self, side: str, kept: np.ndarray) -> pd.DataFrame:
        faults = self.faults[kept[self.faults[side]]]
        return faults.assign(**{side: (np.cumsum(kept) - 1)[faults[side]]})

    def with_faults_at(self, samples: np.ndarray, features: np.ndarray) -> "Deposit":
        """Empties cells that were read as numbers and have turned out to be impossible."""
        if not len(samples):
            return self
        raw = [f"{value:g}" for value in self.values[samples, features]]
        if isinstance(self.values, np.ndarray):
            self.values[samples, features] = np.nan
        else:
            self.values[samples, features] = 0
            self.values.eliminate_zeros()
        return replace(self, faults=pd.concat([self.faults, fault_table(samples, features, raw)]))

    def sound_values(self) -> Matrix:
        """Of the samples that have no bad cell, if there are any: a gap would spoil a test of sums."""
        sound = np.setdiff1d(np.arange(len(self.samples)), self.faults["sample"])
        return self.values[sound] if 0 < len(sound) < len(self.samples) else self.values

    def bad_cells(self) -> tuple[BadCell, ...]:
        """The first of each sample."""
        cells = []
        for sample, feature, row, column, raw in self.faults.drop_duplicates("sample").to_numpy():
            parts = [
                f"{word} {number}" for word, number in ((self.row_word, row), ("column", column)) if number
            ]
            place = ", ".join(parts) or self.places[sample]
            cells.append(BadCell(self.samples[sample], self.features[feature], raw, place))
        return tuple(cells)
