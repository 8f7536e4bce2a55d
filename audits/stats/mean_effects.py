"""Every feature's difference in means in one study, as it is and as Hedges' g."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from cohort_audit.audits.stats.differential import moments
from cohort_audit.audits.stats.rank_effects import Groups, pairs_of

_ROUNDING = 1e-12


class MeanEffects(NamedTuple):
    """One value for each feature; NaN where the study cannot tell."""

    difference: np.ndarray
    weight: np.ndarray
    """n₁n₀ / (n₁ + n₀), by which studies' differences are averaged."""
    g: np.ndarray
    se: np.ndarray


def known_means(values: np.ndarray, groups: Groups) -> np.ndarray:
    """Each group's mean of the values that it has."""
    counts = groups.sums((~np.isnan(values)).astype(float))
    return groups.sums(np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan)


def mean_effects(values: np.ndarray, groups: Groups) -> MeanEffects:
    """Cases less controls, each unit counted once under a label, and adjusted for nothing.

    g and its standard error are those of metafor's `escalc("SMD")` (Hedges, 1981). Units under both labels
    keep g on the scale of the spread between people; their correlation r lowers its variance and its degrees
    of freedom, to Cousineau's (2020) 2(n − 1) / (1 + r²) where all are paired. That is metafor's "SMCRP",
    with r the covariance over the pooled variance, which is Pearson's r where the two spreads are equal.
    """
    means = known_means(values, groups)
    (n1, mean1, variance1), (n0, mean0, variance0) = (
        moments(means[groups.is_case]),
        moments(means[~groups.is_case]),
    )
    controls, cases = means[pairs_of(groups.unit)]
    pairs, _, apart = moments(cases - controls)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = ((n1 - 1) * variance1 + (n0 - 1) * variance0) / (n1 + n0 - 2)
        pooled[pooled < _ROUNDING] = np.nan
        r = np.nan_to_num(np.clip(1 - apart / (2 * pooled), -1, 1))
        shared = 1 + r**2 * 2 * pairs / (n1 + n0)
        half = (n1 + n0 - 2) / shared / 2
        g = np.exp(gammaln(half) - gammaln(half - 0.5)) / np.sqrt(half) * (mean1 - mean0) / np.sqrt(pooled)
        variance = (n1 + n0 - 2 * r * pairs) / (n1 * n0) + g**2 * shared / (2 * (n1 + n0))
        return MeanEffects(mean1 - mean0, n1 * n0 / (n1 + n0), g, np.sqrt(variance))
