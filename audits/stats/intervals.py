"""Intervals that keep their coverage in small and clustered samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

Z = float(ndtri(0.975))
Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Spread:
    """What the variance of an AUC, or of a weighted sum of AUCs, is made of.

    At a true AUC θ, Hanley and McNeil's variance with Newcombe's symmetric sample sizes is
    θ(1 − θ)(per_pair + per_sample · ((1 − θ) / (2 − θ) + θ / (1 + θ))). DeLong's, by units, is Σ influence².
    """

    per_pair: float
    per_sample: float
    influence: pd.Series
    """By unit."""
    unclustered: float
    """DeLong's variance, were every sample a unit."""
    unit_size: float
    """Of the unit that a sample is in, on average."""

    def modelled(self, auc: float) -> float:
        return auc * (1 - auc) * (self.per_pair + self.per_sample * ((1 - auc) / (2 - auc) + auc / (1 + auc)))

    @cached_property
    def observed(self) -> float:
        return float((self.influence**2).sum())

    def excess(self, auc: float) -> float:
        """By how much clusters, or scores of unequal spread, raise the variance above the modelled one."""
        if self.unclustered < 1e-18:
            return self.unit_size  # the scores show nothing, so a unit's samples count as one
        return max(1.0, self.observed / self.unclustered, self.observed / self.modelled(auc))


def weighted_sum(parts: Sequence[Spread], weights: Sequence[float]) -> Spread:
    """A unit that two parts share counts once."""
    squares = np.square(weights)
    influence = pd.concat([part.influence * weight for part, weight in zip(parts, weights, strict=True)])
    return Spread(
        float(squares @ [part.per_pair for part in parts]),
        float(squares @ [part.per_sample for part in parts]),
        influence.groupby(level=0).sum(),
        float(squares @ [part.unclustered for part in parts]),
        max(part.unit_size for part in parts),
    )


def auc_spread(labels: np.ndarray, scores: np.ndarray, units: np.ndarray) -> Spread:
    """Needs both classes."""
    influence = np.zeros(len(labels))
    unclustered = 0.0
    for own, sign in ((labels, 1), (~labels, -1)):
        others = np.sort(scores[~own])
        beaten = np.searchsorted(others, scores[own], "left") + np.searchsorted(others, scores[own], "right")
        deviations = sign * (beaten - beaten.mean()) / (2 * len(others) * own.sum())
        influence[own] = deviations * _small_sample_factor(len(np.unique(units[own])))
        unclustered += (deviations**2).sum() * _small_sample_factor(own.sum()) ** 2
    names, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    pairs = int(labels.sum()) * int((~labels).sum())
    by_unit = pd.Series(np.bincount(unit, influence), names)
    return Spread(1 / pairs, (len(labels) / 2 - 1) / pairs, by_unit, unclustered, sizes[unit].mean())


def _small_sample_factor(count: int) -> float:
    return float(np.sqrt(count / max(count - 1, 1)))


def auc_z(auc: float, true: float, spread: Spread, inflation: float) -> float:
    """How many standard errors, taken at the true AUC, lie between the two; less half a pair."""
    gap = abs(auc - true) - spread.per_pair / 2
    if gap <= 0:
        return 0.0
    return gap / float(np.sqrt(inflation * spread.excess(auc) * spread.modelled(true)))


def auc_interval(auc: float, spread: Spread, inflation: float) -> Interval:
    """The true AUCs that a 5% test would not reject (a score interval). It is never of zero width."""

    def beyond(true: float) -> float:
        return auc_z(auc, true, spread, inflation) - Z

    low, high = (brentq(beyond, auc, end) if beyond(end) > 0 else round(end) for end in (1e-9, 1 - 1e-9))
    return float(low), float(high)


def difference_error(spread: Spread, inflation: float) -> float:
    """The standard error of a paired difference; never under what one pair in each part could change."""
    return float(np.sqrt(inflation * max(spread.observed, spread.per_pair / 4)))


def two_sided_p(z: float) -> float:
    return float(2 * ndtr(-abs(z)))


def holm(p: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, which bounds the chance of any false result in the family."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def mean_interval(values: np.ndarray, units: np.ndarray) -> Interval:
    """Of a mean of values between 0 and 1: Wilson's, at the sample size that their spread by unit implies."""
    mean, (names, unit) = float(values.mean()), np.unique(units, return_inverse=True)
    by_unit = np.bincount(unit, values - mean) / len(values)
    variance = (by_unit**2).sum()
    size = mean * (1 - mean) / variance if variance > 1e-18 else len(names)
    centre = (mean + Z**2 / (2 * size)) / (1 + Z**2 / size)
    reach = Z * np.sqrt(mean * (1 - mean) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return max(0.0, float(centre - reach)), min(1.0, float(centre + reach))
