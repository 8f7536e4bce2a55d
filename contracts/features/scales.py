"""Whether measurements are amounts or logarithms, and the logarithms on which they are modelled."""

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.profiles import ValueUnit

LOGARITHMIC: frozenset[ValueUnit] = frozenset({"log", "log2", "log10", "ct"})
PARTS_OF_A_WHOLE: frozenset[ValueUnit] = frozenset({"counts", "proportions", "percent"})

HIGHEST_LOG = 64  # no instrument reports 2^64
_MOST_CYCLES = 60  # no run is as long, so a Ct of 999 is a code for "never amplified"
_BULK = 0.1  # a smaller share of the cells decides nothing
_SIGNED = 0.25  # more negative values than this are not just a subtracted background
_FEATURES_JUDGED = 2000


def measured_scale(values: np.ndarray) -> ValueUnit:
    """`linear` or `log`, which also stands for z-scores and other signed values.

    Where the size and the sign of the values do not tell, Box and Cox's (1964) likelihood does: amounts
    spread the more the larger they are, so one spread fits their logarithms better than it fits them.
    """
    # By their sums, so that the order of the features has no say.
    by_size = np.argsort(values.sum(axis=0, where=np.isfinite(values)))
    judged = values[:, by_size[:: -(len(by_size) // _FEATURES_JUDGED + 1)]]
    known = judged[np.isfinite(judged) & (judged != 0)]
    if not len(known):
        return "linear"
    if (negative := np.mean(known < 0)) > _SIGNED:
        return "log"
    if np.mean(known > HIGHEST_LOG) > _BULK:
        return "linear"
    amounts = pd.DataFrame(np.where((judged > 0) & (judged <= HIGHEST_LOG), judged, np.nan))
    low, high = (amounts.quantile(q, interpolation=way) for q, way in ((0.01, "higher"), (0.99, "lower")))
    amounts = pd.DataFrame(np.clip(amounts.to_numpy(), low.to_numpy(), high.to_numpy()))
    logs = np.log(amounts)
    misfit, misfit_of_logs = (np.nanmean((table - table.mean()) ** 2) for table in (amounts, logs))
    # Where the two fit alike, a logarithm would change little, and the values stay as they are. Few features
    # prove less, and amounts are seldom negative.
    margin = 1.05 + 4 / judged.shape[1] + (negative > 0.01)
    return "linear" if misfit > margin * misfit_of_logs * np.exp(2 * np.nanmean(logs)) else "log"


def as_levels(values: np.ndarray, scale: ValueUnit) -> tuple[np.ndarray, float]:
    """Values that rise with the amount, and the lowest of all, which replaces "not detected" (-inf)."""
    if scale == "ct":
        values = np.where(np.isneginf(values) | (values > _MOST_CYCLES), -np.inf, -values)
    if not (undetected := np.isneginf(values)).any():
        return values, 0.0
    lowest = values.min(where=np.isfinite(values), initial=HIGHEST_LOG) - 1 if scale in LOGARITHMIC else 0.0
    return np.where(undetected, lowest, values), float(lowest)


def logarithms(values: np.ndarray, scale: ValueUnit, usual: np.ndarray | slice = slice(None)) -> np.ndarray:
    """One study's measurements as logarithms, whatever their scale. Only the `usual` rows have a say.

    A feature's lowest value is often a stand-in for "not detected", such as 0, whose distance from the others
    means nothing. So it lies at most one typical standard deviation below the next.
    """
    if scale not in LOGARITHMIC:
        with np.errstate(divide="ignore"):
            values = np.log2(np.maximum(values, 0))
    own = values[usual]
    above = pd.DataFrame(np.where(own > np.fmin.reduce(own, axis=0, initial=np.nan), own, np.nan), copy=False)
    spreads = above.std()
    floors = above.min().to_numpy() - (spreads[spreads > 0].median() if (spreads > 0).any() else 1)
    return np.nan_to_num(np.where(values < floors, floors, values), nan=np.nan, neginf=0)
