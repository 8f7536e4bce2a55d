"""Sample-by-feature matrices, as they travel between the packages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

# counts, proportions and percent are abundances; linear, log2 and log10 are expression intensities.
ValueUnit = Literal["counts", "proportions", "percent", "linear", "log2", "log10"]


@dataclass(frozen=True, eq=False)
class Profiles:
    """Samples in rows. Taxa are a sparse CSR array; genes are a dense array, with NaN for missing."""

    samples: tuple[str, ...]
    features: tuple[str, ...]
    values: sparse.csr_array | np.ndarray

    def take(self, rows: Sequence[int] | np.ndarray) -> "Profiles":
        positions = np.asarray(rows, dtype=np.intp)
        return Profiles(tuple(self.samples[row] for row in positions), self.features, self.values[positions])

    def dense(self, features: Sequence[str], absent: float = 0.0) -> np.ndarray:
        """The named columns in the order given; one that the table lacks holds `absent`."""
        columns = pd.Index(self.features).get_indexer(pd.Index(features))
        found = self.values[:, columns[columns >= 0]]
        matrix = np.full((len(self.samples), len(columns)), absent)
        matrix[:, columns >= 0] = found if isinstance(found, np.ndarray) else found.toarray()
        return matrix


@dataclass(frozen=True, eq=False)
class StudyProfiles:
    """One study's profiles in each form that the contracts need, all with the same rows."""

    deposited: Profiles
    """The file's own features: ASVs, OTUs, species or probes."""
    features: Profiles
    """What models see: harmonised taxa at the project's rank, or log2 expression by gene."""
    genera: Profiles | None
    """Harmonised genera, whatever the project's rank; None for genes."""
    totals: np.ndarray
    """Each sample's total before any feature was dropped: its reads, where the unit is counts."""
    value_unit: ValueUnit

    def take(self, rows: Sequence[int] | np.ndarray) -> "StudyProfiles":
        features = self.features.take(rows)
        genera = features if self.genera is self.features else self.genera and self.genera.take(rows)
        totals = self.totals[np.asarray(rows, dtype=np.intp)]
        return StudyProfiles(self.deposited.take(rows), features, genera, totals, self.value_unit)
