"""A list that slid along the one that it is paired with: values along names, or metadata along samples."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from cohort_audit.contracts.chance import A_SCREEN

LAGS = (1, -1, 2, -2, 3, -3)
SHORTEST_RUN = 20  # fewer values agree by chance


class Shift(NamedTuple):
    lag: int
    """What belongs at a position lies this many further on."""
    start: int
    before: float
    after: float
    """The agreement from `start` on, as the lists stand and with the shift undone."""


def moved(values: np.ndarray, lag: int) -> np.ndarray:
    """What lies `lag` positions further on; NaN past the ends."""
    positions = np.arange(len(values)) + lag
    inside = (positions >= 0) & (positions < len(values))
    return np.where(inside, values[np.where(inside, positions, 0)], np.nan)


def percentiles(values: np.ndarray) -> np.ndarray:
    return (rankdata(values, nan_policy="omit") - 0.5) / max(np.isfinite(values).sum(), 1)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    known = np.isfinite(a) & np.isfinite(b)
    if known.sum() < 3 or not np.ptp(a[known]) or not np.ptp(b[known]):
        return 0.0
    return float(np.corrcoef(a[known], b[known])[0, 1])


def find_shift(expected: np.ndarray, found: np.ndarray) -> Shift | None:
    """The shift, of the whole list or of a stretch, that makes two lists agree which now do not."""
    expected, found = percentiles(expected), percentiles(found)
    shifts = []
    for lag in LAGS:
        undone = moved(found, lag)
        gain = (expected - found) ** 2 - (expected - undone) ** 2
        running = np.concatenate([[0], np.nancumsum(gain)])
        stop = int(np.argmax(running - np.minimum.accumulate(running)))
        start = int(np.argmin(running[: stop + 1]))
        stretch = slice(start, stop)
        size = np.isfinite(gain[stretch]).sum()
        before, after = (correlation(expected[stretch], values[stretch]) for values in (found, undone))
        if size >= SHORTEST_RUN and after >= max(0.6, before + 0.35):  # a close agreement, and a new one
            z = (np.arctanh(min(after, 0.999)) - np.arctanh(max(before, 0))) * np.sqrt(size - 3)
            # Any stretch at any lag could have agreed by chance, in any of a hundred studies.
            if ndtr(-z) * len(found) ** 2 * len(LAGS) * 100 < A_SCREEN:
                shifts.append((z, Shift(lag, start, before, after)))
    return max(shifts)[1] if shifts else None


def anchor_level(levels: np.ndarray, is_anchor: np.ndarray, lag: int = 0) -> float:
    """The mean percentile of the features that are abundant in any such table; NaN if it has under eight."""
    found = moved(percentiles(levels), lag)[is_anchor]
    return float(np.nanmean(found)) if np.isfinite(found).sum() >= 8 else np.nan
