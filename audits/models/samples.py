"""What the first step of a pipeline is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.audits.stats.resampling import stream
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.validated import Validated


def thinned(counts: np.ndarray, reads: np.ndarray, depth: int, rng: np.random.Generator) -> np.ndarray:
    """A multinomial draw of `depth` from each row's reads, those outside these columns included.

    A row that is no deeper stays as it is, so that every depth is measured on the same samples.
    """
    deeper = reads > depth
    inside = counts[deeper]
    table = np.column_stack([inside, np.maximum(reads[deeper] - inside.sum(axis=1), 0)])
    result = counts.copy()
    result[deeper] = rng.multinomial(depth, table / table.sum(axis=1, keepdims=True))[:, :-1]
    return result


class Thinning(NamedTuple):
    depth: int
    seed: int
    draw: int


@dataclass(frozen=True, eq=False)
class Samples:
    """Some rows of the validated data. A step takes the columns that it wants, so no others are copied."""

    data: Validated
    rows: np.ndarray
    thinning: Thinning | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> pd.MultiIndex:
        return self.data.index[self.rows]

    def by_study(self) -> list["Samples"]:
        study = self.index.codes[0]
        return [Samples(self.data, self.rows[study == code], self.thinning) for code in np.unique(study)]

    def profiles(self, logged: bool = False) -> Profiles:
        """Without the cost of looking up each sample's name. `logged` concerns measurements only."""
        whole = self.data.logarithms if logged else self.data.profiles
        return Profiles(("",) * len(self), whole.features, whole.values[self.rows])

    def amounts(self, names: Sequence[str], logged: bool = False) -> np.ndarray:
        values = self.profiles(logged).dense(names, KINDS[self.data.kind].absent)
        return self._thinned(values, self.thinning) if self.thinning else values

    def values(self, names: tuple[str, ...], logged: bool = False) -> pd.DataFrame:
        """The named features. Abundances become shares of all the sample's features, whatever their unit."""
        values = self.amounts(names, logged)
        if "abundances" in KINDS[self.data.kind].traits:
            totals = self.profiles().values.sum(axis=1)
            values /= np.where(totals > 0, totals, 1)[:, None]
        return pd.DataFrame(values, self.index, pd.Index(names, dtype="str"), copy=False)

    def _thinned(self, counts: np.ndarray, thinning: Thinning) -> np.ndarray:
        """Scaled back to the sample's own depth."""
        reads = self.data.samples["reads"].to_numpy(dtype=float)[self.rows]
        rng = stream(thinning.seed, "rarefaction", self.index[0][0], thinning.depth, thinning.draw)
        return thinned(counts, reads, thinning.depth, rng) * np.fmax(reads / thinning.depth, 1)[:, None]

    def facts(self) -> pd.DataFrame:
        """What is known apart from the profile: the covariates, `study` and `depth` (log reads)."""
        own = self.data.samples.iloc[self.rows]
        table = self.data.covariates.iloc[self.rows].assign(study=own["study"], depth=np.log1p(own["reads"]))
        return table.set_axis(self.index)
