"""Random-effects summaries of many features at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cohort_audit.audits.stats.differential import benjamini_hochberg
from cohort_audit.audits.stats.intervals import Z
from cohort_audit.audits.stats.meta import heterogeneity
from cohort_audit.audits.stats.rank_effects import Effects


def summarise(studies: Sequence[Effects], features: pd.Index, *, fixed: bool = False) -> pd.DataFrame:
    """effect, low, high, p, q and studies, for the features that have an effect in some study.

    DerSimonian–Laird, as in `meta.random_effects`, but with the normal interval: Hartung–Knapp's t, on
    three or four degrees of freedom, could reach no p-value that survives hundreds of features.
    `fixed` takes the effect to be the same in every study, as a test blocked by study does.
    """
    stacked = np.array(studies).swapaxes(0, 1)
    tested = ~np.isnan(stacked[0]).all(axis=0)
    effects, variances, thirds, fourths = stacked[:, :, tested]
    known = ~np.isnan(effects)
    effects, thirds, fourths = np.nan_to_num([effects, thirds, fourths])
    variances = np.where(known, variances, np.inf)

    tau2, _ = heterogeneity(effects, variances)
    weights = 1 / (variances if fixed else variances + tau2)
    error = weights.sum(axis=0) ** -0.5
    effect = (weights * effects).sum(axis=0) * error**2
    skewness = (weights**3 * thirds).sum(axis=0) * error**3
    kurtosis = (weights**4 * fourths).sum(axis=0) * error**4
    error *= _widening(effect / error, skewness) * _narrowing(effect / error, kurtosis)
    p = 2 * ndtr(-np.abs(effect) / error)
    columns = {"effect": effect, "low": effect - Z * error, "high": effect + Z * error, "p": p}
    return pd.DataFrame(
        columns | {"q": benjamini_hochberg(p), "studies": known.sum(axis=0)}, index=features[tested]
    )


def as_one(studies: Sequence[Effects], capped: bool) -> Effects:
    """The fixed-effect mean of linked studies. If `capped`, it is no more precise than the best of them."""
    if len(studies) == 1:
        return studies[0]
    effects, variances, thirds, fourths = np.array(studies).swapaxes(0, 1)
    weights = np.nan_to_num(1 / variances) * ~np.isnan(effects)
    with np.errstate(divide="ignore", invalid="ignore"):
        total = weights.sum(axis=0)
        variance = 1 / (weights.max(axis=0) if capped else total)
        third = np.nansum(weights**3 * thirds, axis=0) / total**3 * (variance * total) ** 1.5
        fourth = np.nansum(weights**4 * fourths, axis=0) / total**4 * (variance * total) ** 2
        return Effects(np.nansum(weights * effects, axis=0) / total, variance, third, fourth)


def _widening(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """How far the normal curve overstates z, where a rare feature falls in the rarer label.

    The tail is taken from the gamma curve of that skewness, by Wilson and Hilferty's cube root.
    """
    size, skew = np.abs(z), np.maximum(skewness * np.sign(z), 1e-6)
    corrected = 6 / skew * (np.cbrt(1 + skew * size / 2) - 1) + skew / 6
    return np.maximum(size / corrected, 1)


def _narrowing(z: np.ndarray, kurtosis: np.ndarray) -> np.ndarray:
    """How far it understates z in a paired study, whose score is bounded (Cornish and Fisher, 1937)."""
    return 1 / (1 - kurtosis * (z**2 - 3) / 24)
