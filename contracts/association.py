"""Does something follow the label? One test serves columns, features, reagents and strata.

The AUC is by sample, as a model's would be. The p-value is by unit: a unit counts once under each label that
it has, with the mean of its samples. It is that of the Cochran–Mantel–Haenszel score (Wilcoxon's test for
numbers, and Pearson's for categories), and it is found by shuffling where the units are few.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc, comb

_MANY_UNITS = 30  # under each label; from here on, the chi-square distribution is close enough
_SHUFFLES = 20_000  # enough to tell p from a screen's share of the false alarms


class Association(NamedTuple):
    auc: float
    p: float
    """Two-sided."""

    @property
    def either_way(self) -> float:
        return max(self.auc, 1 - self.auc)


def auc(is_case: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a case outscores a control, a tie counting half; NaN with one class."""
    cases, controls = scores[is_case], np.sort(scores[~is_case])
    if not len(cases) or not len(controls):
        return np.nan
    beaten = sum(int(np.searchsorted(controls, cases, side).sum()) for side in ("left", "right"))
    return beaten / (2 * len(cases) * len(controls))


def auc_within(is_case: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> float:
    """The mean of the groups' AUCs, each weighted by n₁n₀ / n. A sample with NaN is left out."""
    known = ~np.isnan(scores)
    is_case, groups = is_case[known], np.unique(groups[known], return_inverse=True)[1]
    sizes, cases = np.bincount(groups), np.bincount(groups, is_case)
    ranks = pd.Series(scores[known]).groupby(groups).rank().to_numpy()
    beaten = np.bincount(groups, ranks * is_case) - cases * (cases + 1) / 2
    weight = (cases * (sizes - cases) / sizes).sum()
    return float((beaten / sizes).sum() / weight) if weight else np.nan


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each combination of the two."""
    return np.unique(np.column_stack([first, second]), axis=0, return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Labels:
    """Some samples' labels and units."""

    is_case: np.ndarray
    unit: np.ndarray

    @cached_property
    def _cell(self) -> np.ndarray:
        return np.unique(2 * self.unit + self.is_case, return_inverse=True)[1]

    @cached_property
    def _weight(self) -> np.ndarray:
        return 1 / np.bincount(self._cell)[self._cell]

    def of_values(self, values: np.ndarray) -> Association:
        """Above 0.5, cases are higher. A sample with NaN is left out."""
        if not (known := ~np.isnan(values)).all():
            return Labels(self.is_case[known], self.unit[known]).of_values(values[known])
        if self.is_case.all() or not self.is_case.any():
            return Association(0.5, 1.0)
        means = np.bincount(self._cell, self._weight * pd.Series(values).rank().to_numpy())
        design = sparse.csr_array((means - means.mean()).round(9)[:, None])
        return Association(auc(self.is_case, values), self._p(design, design.power(2), 1))

    def of_categories(self, codes: np.ndarray, strata: np.ndarray | None = None) -> Association:
        """A sample's score is its category's share of cases without its own unit, so ids have an AUC of 0.5.

        With `strata`, which the categories must subdivide, `p` is for what they add to those.
        """
        codes, weight = np.unique(codes, return_inverse=True)[1], self._weight
        design = sparse.csr_array((weight, (self._cell, codes)))
        own = design[self._cell, codes]
        others, cases = (np.bincount(codes, weight * side)[codes] - own * side for side in (1, self.is_case))
        # One unit's worth of the study's own share keeps a rare category from scoring 0 or 1.
        scores = (cases + np.average(self.is_case, weights=weight)) / (others + 1)
        # Leaving each sample out makes a loss of every pair within a category, which is really a tie.
        within = np.bincount(codes, self.is_case) @ np.bincount(codes, ~self.is_case)
        ties = within / (self.is_case.sum() * (~self.is_case).sum())
        added = design.shape[1] - (1 if strata is None else len(np.unique(strata)))
        held_out = min(auc(self.is_case, scores.round(12)) + ties / 2, 1.0)
        return Association(float(held_out), self._p(design, design, added, strata))

    def _p(
        self,
        design: sparse.csr_array,
        sizes: sparse.csr_array,
        freedom: int,
        strata: np.ndarray | None = None,
    ) -> float:
        """`design` has a row for each unit and label. The variance of a column's score goes with `sizes`."""
        first = np.unique(self._cell, return_index=True)[1]
        labels = pd.Series(self.is_case[first].astype(float))
        by_stratum = labels.groupby(np.zeros(len(first)) if strata is None else strata[first])
        residuals = (labels - by_stratum.transform("mean")).to_numpy()
        variances = sizes.T @ by_stratum.transform("var").fillna(0).to_numpy()
        precisions = np.divide(1, variances, out=np.zeros(len(variances)), where=variances > 1e-12)
        statistic = (design.T @ residuals) ** 2 @ precisions
        p, cases = float(chdtrc(freedom, statistic)) if freedom else 1.0, int(labels.sum())
        if strata is not None or p > 0.1 or min(cases, len(first) - cases) >= _MANY_UNITS:
            return p
        # In an order that neither the ids nor the files' rows have a say in.
        rng = np.random.default_rng(0)
        design, as_large, drawn = design[np.argsort(design @ rng.random(design.shape[1]))], 0, 0
        # Twenty that are as large place p within a quarter of itself (Besag and Clifford 1991).
        while as_large < 20 and drawn < _SHUFFLES:
            shuffled = rng.permuted(np.tile(np.sort(residuals), (1000, 1)), axis=1)
            as_large += int((precisions @ (design.T @ shuffled.T) ** 2 >= statistic - 1e-9).sum())
            drawn += len(shuffled)
        return as_large / drawn if as_large else max(min(p, 1 / drawn), 1 / comb(len(first), cases))
