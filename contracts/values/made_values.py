"""Values that no instrument gives: they were written down with the label in hand.

A real marker may separate the labels perfectly, so separation alone is never the evidence. Each function
takes samples in rows and says which columns show its sign.
"""

import numpy as np
import pandas as pd
from scipy.stats import binom, hypergeom

from cohort_audit.contracts.association import Labels, auc
from cohort_audit.contracts.chance import A_SCREEN

_MIN_TIE = 4  # fewer samples share a value by chance
_FEW_VALUES = 6  # a column with no more holds codes
_MODE_SHARE = 0.6  # of the samples that hold a count or the next, Poisson reads put at most 59% on it
_MAX_DECIMALS = 4  # a number with more was not typed by hand
_MANY = 20  # features, or samples of a class, from which a table's own habits show
_MOST = 0.7  # of a class, or of the features


def tied_by_label(values: np.ndarray, is_case: np.ndarray, chance: float) -> np.ndarray:
    """The columns in which one class piles up on a value of its own, as a code or a class's mean does.

    A column's lowest value never counts, for that is how a real marker is absent.
    """
    floors = np.fmin.reduce(values, axis=0)
    above = np.where(values > floors, values, np.nan)
    modes = [_modes(above[rows]) for rows in (is_case, ~is_case)]
    largest_ties = np.sort(np.maximum(modes[0][1], modes[1][1]))
    coded = _distinct(values[: 2 * _FEW_VALUES]) <= _FEW_VALUES  # the first rows settle most columns
    coded[coded] = _distinct(values[:, coded]) <= _FEW_VALUES
    # Genotypes or questionnaire items: here a code is what a feature is, unless it is the label itself.
    table_of_codes = coded.mean() > 0.5

    found = np.zeros(values.shape[1], dtype=bool)
    for column in np.flatnonzero(coded & (not table_of_codes)):
        found[column] = _are_groups(values[is_case, column], values[~is_case, column])
    for rows, (mode, ties), (other_mode, other_ties) in zip(
        (is_case, ~is_case), modes, modes[::-1], strict=True
    ):
        # Some tools round every trace up to one read, so that many features pile up on it in both classes.
        piles, piled = np.unique(other_mode[other_ties >= (~rows).sum() / 2], return_counts=True)
        habitual = np.isin(mode, piles[piled >= _MANY / 2])
        strays = (values[~rows] == mode).sum(axis=0)
        may_stray = coded & (not table_of_codes) & (strays / (~rows).sum() <= ties / rows.sum() / 2)
        columns = np.flatnonzero((ties >= _MIN_TIE) & ((strays == 0) | may_stray))
        p = 2 * hypergeom.sf(ties[columns] - 1, len(rows), (ties + strays)[columns], rows.sum())
        # Only a column with as large a tie could have done as well by chance.
        rivals = len(largest_ties) - np.searchsorted(largest_ties, ties[columns])
        for column in columns[p * rivals < chance]:
            own, other = values[rows, column], values[~rows, column]
            if _is_constant(own) and _is_constant(other):
                found[column] = True
            elif not coded[column] and _is_ceiling(values[:, column], mode[column]):
                continue
            elif not (habitual[column] or (table_of_codes and coded[column])):
                found[column] |= _is_spike(own, other, mode[column]) and not _is_top(
                    values[~rows], mode[column]
                )
    return found


def _modes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's commonest value, and how many samples hold it."""
    ordered = np.sort(values, axis=0)
    position = np.arange(len(ordered), dtype=np.int32)[:, None]
    starts = np.ones(ordered.shape, dtype=bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    run = position - np.maximum.accumulate(np.where(starts, position, 0), axis=0) + 1
    return ordered[run.argmax(axis=0), np.arange(ordered.shape[1])], run.max(axis=0)


def _distinct(values: np.ndarray) -> np.ndarray:
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)


def _are_groups(cases: np.ndarray, controls: np.ndarray) -> bool:
    """Whether the classes share no value, and each has a few that many samples hold: stages, or subgroups."""
    known = [values[~np.isnan(values)] for values in (cases, controls)]
    if not set(known[0]).isdisjoint(known[1]):
        return False
    return all(len(values) >= max(2 * _MIN_TIE, _MIN_TIE * len(set(values))) for values in known)


def _is_constant(values: np.ndarray) -> bool:
    return len(np.unique(values[~np.isnan(values)])) == 1


def _is_spike(own: np.ndarray, other: np.ndarray, mode: float) -> bool:
    """Whether the class holds the value far more often than the values next to it, unlike rounded numbers."""
    levels = np.unique(np.concatenate([own, other]))
    at = np.searchsorted(levels, mode)
    beside = max((own == level).sum() for level in levels[at - 1 : at + 2] if level != mode)
    ties = (own == mode).sum()
    return bool(binom.sf(ties - 1, ties + beside, _MODE_SHARE) / 2 < A_SCREEN)


def _is_ceiling(column: np.ndarray, value: float) -> bool:
    """The upper limit of an assay, such as a Ct of 40. The other values run up to it, as not to a 999."""
    lower = column[column < value]
    return bool(value == np.nanmax(column) and value - lower.max() <= np.ptp(lower))


def _is_top(other_class: np.ndarray, value: float) -> bool:
    """Saturation and quantile normalisation give the highest features of every sample the same values."""
    held_by_most = (other_class == value).any(axis=1).mean() > 0.5
    return bool(held_by_most and (other_class > value).mean() < 0.01)


def could_be_tests(values: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """The columns of a few values, some of them in both classes, as a test's yes and no are."""
    few = np.flatnonzero(_distinct(values) <= _FEW_VALUES)
    found = np.zeros(values.shape[1], dtype=bool)
    found[few] = [np.isin(values[is_case, column], values[~is_case, column]).any() for column in few]
    return found


def present_by_label(present: np.ndarray, is_case: np.ndarray, chance: float) -> np.ndarray:
    """The columns that most samples of one class have, and none of the other, beyond chance."""
    found = np.zeros(present.shape[1], dtype=bool)
    for rows in (is_case, ~is_case):
        own = present[rows].sum(axis=0)
        columns = np.flatnonzero((own >= _MOST * rows.sum()) & ~present[~rows].any(axis=0))
        p = hypergeom.sf(own[columns] - 1, len(rows), own[columns], rows.sum())
        found[columns[2 * p * present.shape[1] < chance]] = True
    return found


def numbers_the_samples(values: np.ndarray, named_so: np.ndarray) -> np.ndarray:
    """The columns of whole numbers that all differ, if named as ids or too closely packed for counts."""
    all_differ = (values == np.round(values)).all(axis=0) & (_distinct(values) == len(values))
    packed = (np.ptp(values, axis=0) < 1.5 * len(values)) & (len(values) > _MANY)
    return all_differ & (named_so | packed)


def class_spread(values: np.ndarray, is_case: np.ndarray, relative: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread of each column, with a row for cases and one for controls.

    The spread is the standard deviation; `relative` divides it by the mean, and is NaN where that is 0.
    """
    means, spreads = np.empty((2, 2, values.shape[1]))
    for row, rows in enumerate((is_case, ~is_case)):
        known = pd.DataFrame(values[rows], copy=False)
        means[row], spreads[row] = known.mean(), known.std()
    return means, spreads / np.where(means > 0, means, np.nan) if relative else spreads


def steady_by_label(values: np.ndarray, is_case: np.ndarray, relative: bool, one_scale: bool) -> np.ndarray:
    """The columns that differ between the classes and hardly vary within them: a code with some noise on it.

    Where the columns have `one_scale`, the rest of the table shows how much people vary.
    """
    means, spreads = class_spread(values, is_case, relative)
    spread = spreads.max(axis=0)
    deviation = (spreads * means).max(axis=0) if relative else spread
    gap = np.abs(means[0] - means[1])
    varies = spread > 0
    if not varies.any():
        return varies
    if not one_scale:
        return varies & (gap > 50 * deviation)  # the best real markers lie some ten deviations apart
    return varies & (gap > 4 * deviation) & (spread < np.median(spread[varies]) / 10)


def written_otherwise(values: np.ndarray) -> np.ndarray:
    """The few columns that have decimals among counts, or fewer digits than the rest: another tool's."""
    decimals = np.full(values.shape[1], _MAX_DECIMALS)
    unsettled = np.arange(values.shape[1])
    for places in range(_MAX_DECIMALS):
        scaled = values[:, unsettled] * 10**places
        has_more = (np.abs(scaled - np.round(scaled)) > 1e-4).any(axis=0)
        decimals[unsettled[~has_more]] = places
        unsettled = unsettled[has_more]
    distinct, largest = _distinct(values), np.fmax.reduce(np.abs(values), axis=0)
    # A column of very small numbers has no decimals that the loop above can see.
    decimals[largest < 10.0**-_MAX_DECIMALS] = _MAX_DECIMALS
    varied = distinct > 2
    if not varied.any():
        return varied
    usual = np.median(decimals[varied])
    if usual == 0:
        odd = decimals > 0
    else:
        # A table that is written to so many significant digits gives its largest numbers fewer decimals.
        digits = decimals + np.floor(np.log10(np.where(largest > 0, largest, 1))) + 1
        beyond_chance = (usual - decimals) * (distinct - 1) >= 6
        odd = beyond_chance & ((digits < np.median(digits[varied])) | (usual - decimals >= 3) & (digits <= 3))
    return odd & (odd.sum() <= min(_MANY, varied.sum() / 4))


def normalised_apart(values: np.ndarray, samples: np.ndarray, is_case: np.ndarray) -> bool:
    """Whether each class was quantile-normalised by itself, so that a sample's quantiles name its class."""
    rows = np.concatenate([np.flatnonzero(members)[:_MANY] for members in (is_case, ~is_case)])
    at, is_case = (np.linspace(0.3, 0.9, 7) * values.shape[1]).astype(int), is_case[rows]
    quantiles = np.array([np.sort(values[row])[at] for row in samples[rows]])
    constant = [np.ptp(quantiles[rows], axis=0) == 0 for rows in (is_case, ~is_case)]
    apart = constant[0] & constant[1] & (quantiles[is_case][0] != quantiles[~is_case][0])
    # Whole counts and codes have steady quantiles of their own accord.
    return bool(apart.mean() > 0.5 and len(np.unique(quantiles[0])) == quantiles.shape[1])


def scaled_apart(values: np.ndarray, labels: Labels, chance: float) -> bool:
    """Whether nearly all of many features put one class above the other, as a change of unit does."""
    if values.shape[1] < _MANY:
        return False
    ranks = pd.DataFrame(values[:, :: values.shape[1] // (10 * _MANY) + 1]).rank()
    if labels.of_values(ranks.mean(axis=1).to_numpy()).p >= chance:
        return False
    known = ranks.notna().to_numpy().T
    aucs = np.array(
        [auc(labels.is_case[rows], own[rows]) for own, rows in zip(ranks.to_numpy().T, known, strict=True)]
    )
    return bool(max((aucs > 0.95).mean(), (aucs < 0.05).mean()) >= _MOST)
