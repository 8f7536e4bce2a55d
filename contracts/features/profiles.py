"""Sample-by-feature matrices, as they travel between the packages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

# The first three are abundances. `log` has an unknown base, and `ct` values are qPCR cycles, negated.
ValueUnit = Literal["counts", "proportions", "percent", "linear", "log", "log2", "log10", "ct"]
WIDEST_PART = 70_000  # features; the genes of any platform are screened together
REST = " (rest)"
"""Ends the id of a feature that no file lists: the reads of a clade that none of its members has."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """Samples in rows. Taxa are a sparse CSR array; genes are a dense array, with NaN for missing."""

    samples: tuple[str, ...]
    features: tuple[str, ...]
    values: sparse.csr_array | np.ndarray

    def take(self, rows: Sequence[int] | np.ndarray) -> "Profiles":
        positions = np.asarray(rows, dtype=np.intp)
        return Profiles(tuple(self.samples[row] for row in positions), self.features, self.values[positions])

    def part(self, number: int, parts: int) -> "Profiles":
        """Some of the features, dealt out by their names, so that a very wide table is never copied whole."""
        if parts == 1:
            return self
        at = np.flatnonzero(self._hashes % parts == number).tolist()
        return Profiles(self.samples, tuple(map(self.features.__getitem__, at)), self.values[:, at])

    @cached_property
    def _hashes(self) -> np.ndarray:
        return pd.util.hash_array(np.array(self.features, dtype=object), categorize=False)

    def dense(self, features: Sequence[str], absent: float = 0.0) -> np.ndarray:
        """The named columns in the order given; one that the table lacks holds `absent`."""
        columns = pd.Index(self.features).get_indexer(pd.Index(features))
        found = self.values[:, columns[columns >= 0]]
        matrix = np.full((len(self.samples), len(columns)), absent)
        matrix[:, columns >= 0] = found if isinstance(found, np.ndarray) else found.toarray()
        return matrix


@dataclass(frozen=True)
class Loss:
    """What one step of harmonising left out of a study's table, as shares of all that was deposited."""

    reason: str
    """Such as `no name at genus rank`."""
    features: float
    reads: float | None
    """Of the summed abundance; None where the values cannot be summed."""
    signal: str = "reads"

    @property
    def large(self) -> bool:
        return max(self.features, self.reads or 0) > 0.1

    def __str__(self) -> str:
        reads = "" if self.reads is None else f" and {_percent(self.reads)} of {self.signal}"
        return f"{_percent(self.features)} of features{reads} left out ({self.reason})"


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


@dataclass(frozen=True, eq=False)
class StudyProfiles:
    """One study's profiles in each form that the contracts need, all with the same rows."""

    deposited: Profiles
    """The file's own features: ASVs, OTUs, species or probes."""
    features: Profiles
    """What models see: harmonised taxa at the project's rank, or log2 expression by gene."""
    genera: Profiles | None
    """The named genera, for the screens, whatever the project's rank; None for genes."""
    totals: np.ndarray
    """Each sample's total, named or not, but without the host: its reads, where the unit is counts."""
    value_unit: ValueUnit
    names: tuple[str, ...] = ()
    """The lineage or symbol of each deposited feature."""
    losses: tuple[Loss, ...] = ()
    """Over all the samples that were read."""
    agreed: frozenset[str] = frozenset()
    """The names that the project's studies settled together. A further table needs them, too."""
    undetected: float = 0.0
    """What stands for `<LOD` and its like."""

    @cached_property
    def marks(self) -> np.ndarray:
        """For each sample, a number that follows from its values and from nothing else."""
        values = self.features.values
        if isinstance(values, np.ndarray):
            return pd.util.hash_array(np.array([np.nansum(np.abs(row)) for row in values], np.float32))
        return pd.util.hash_array(values.sqrt().sum(axis=1).astype(np.float32))

    def as_written(self) -> Iterator[np.ndarray]:
        """For each sample, the numbers other than 0 that its file holds."""
        values = self.deposited.values
        if not isinstance(values, np.ndarray):
            listed = values[:, [not feature.endswith(REST) for feature in self.deposited.features]]
            values = np.split(listed.data, listed.indptr[1:-1])
        for row in values:
            numbers = row[np.isfinite(row) & (row != 0) & (row != self.undetected)]
            yield -numbers if self.value_unit == "ct" else numbers

    def take(self, rows: Sequence[int] | np.ndarray) -> "StudyProfiles":
        features = self.features.take(rows)
        genera = features if self.genera is self.features else self.genera and self.genera.take(rows)
        totals = self.totals[np.asarray(rows, dtype=np.intp)]
        return replace(
            self, deposited=self.deposited.take(rows), features=features, genera=genera, totals=totals
        )
