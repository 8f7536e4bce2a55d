"""Metadata columns that left their mark on a feature table: as a feature, or through a batch correction."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammaln
from scipy.stats import f as f_distribution

from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.leaning import FEW_LEVELS

_SAME = 0.9995  # the correlation of a copy that was rescaled or rounded
_FEATURES = range(20, 500)  # fewer show no pattern, and more add only time
_FLATTENED = 0.25  # of the differences that chance leaves between batches
_SHUFFLES = 100  # none of which may leave the batches nearly as alike


def restated_columns(values: np.ndarray, columns: pd.DataFrame, chance: float) -> dict[int, str]:
    """The features that are a metadata column over again, by position, with that column's heading.

    A number may be shifted, scaled or logged, and a category may go by any code.
    """
    found: dict[int, str] = {}
    complete = np.where(np.isnan(values), np.fmin.reduce(values, axis=0), values)
    tries = np.log(values.size / len(values) * max(columns.shape[1], 1) / chance)
    centred = _Centred(complete)
    for heading in sorted(columns):
        for known, reading in _readings(columns[heading]):
            # A column that is nearly constant equals some rare taxon by chance.
            if _log_arrangements(reading) > tries:
                for feature in np.flatnonzero(centred.explained_by(known, reading) > _SAME**2):
                    if _same_order(complete[known, feature], reading):
                        found.setdefault(int(feature), heading)
    return found


class _Centred:
    """Regresses every feature on a reading of a column, over the rows where that is known."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values - values.mean(axis=0)
        self.squares = self.values**2

    def explained_by(self, known: np.ndarray, reading: np.ndarray) -> np.ndarray:
        basis = np.zeros((len(known), reading.shape[1]))
        basis[known] = np.linalg.qr(reading - reading.mean(axis=0))[0]
        squares = known @ self.squares
        total = squares - (known @ self.values) ** 2 / known.sum()
        varies = total > 1e-9 * squares
        return ((basis.T @ self.values) ** 2).sum(axis=0) / np.where(varies, total, np.inf)


def _readings(cells: pd.Series) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that count, and the column on those rows: as a number, as its log, and as categories."""
    column = Column.of(cells)
    codes, numbers = column.codes, column.by_row
    known = np.isfinite(numbers)
    if len(np.unique(numbers[known])) > 2:
        yield known, numbers[known, None]
        if numbers[known].min() > 0:
            yield known, np.log(numbers[known, None])
    filled = column.known
    present = np.unique(codes[filled])
    if 2 <= len(present) <= min(FEW_LEVELS, filled.sum() / 3):
        yield filled, (codes[filled, None] == present[1:]).astype(float)


def _log_arrangements(reading: np.ndarray) -> float:
    """The log of the number of ways to deal the column's groups to the samples."""
    sizes = np.unique(_groups(reading), return_counts=True)[1]
    return float(gammaln(len(reading) + 1) - gammaln(sizes + 1).sum())


def _groups(reading: np.ndarray) -> np.ndarray:
    return reading @ np.arange(1, reading.shape[1] + 1)


def _same_order(feature: np.ndarray, reading: np.ndarray) -> bool:
    """One outlier that both share makes a correlation, and one rare category a perfect fit."""
    if reading.shape[1] > 1:
        pairs = set(zip(feature, _groups(reading), strict=True))
        return len(pairs) == len(set(feature)) == reading.shape[1] + 1
    ranks = pd.DataFrame({"feature": feature, "column": reading[:, 0]}).rank()
    return abs(ranks["feature"].corr(ranks["column"])) > 0.98


def corrected_with_label(values: np.ndarray, is_case: np.ndarray, columns: pd.DataFrame) -> list[str]:
    """The columns for which the table was batch-corrected with the label as a covariate.

    Such a correction leaves the batches more alike within each class than chance ever does, and what it
    takes for the label's effect stays. A correction without the label evens out the batches as wholes.
    """
    usable = np.flatnonzero(np.isfinite(values).all(axis=0) & (np.ptp(values, axis=0) > 0))
    if len(usable) < _FEATURES.start:
        return []
    spread = values[:, usable].std(axis=0)
    values = values[:, usable[np.argsort(-spread, kind="stable")[: _FEATURES.stop]]]
    label, nothing = is_case[:, None].astype(float), np.empty((len(is_case), 0))
    found = []
    for heading in sorted(columns):
        codes, levels = pd.factorize(columns[heading], sort=True)
        if not 2 <= len(levels) <= len(codes) / 4:
            continue
        case_rates = np.bincount(codes, is_case) / np.bincount(codes)
        if not 0.04 <= case_rates[codes].var() / is_case.var() < 0.99:  # in even batches it does no harm
            continue
        batches = (codes[:, None] == np.arange(1, len(levels))).astype(float)
        within = _batch_differences(values, batches, label)
        if within < _FLATTENED and 2 * within < _batch_differences(values, batches, nothing):
            shuffled = (_batch_differences(values, batches[rows], label) for rows in _shuffles(is_case))
            if all(within < by_chance / 1.5 for by_chance in shuffled):
                found.append(heading)
    return found


def _batch_differences(values: np.ndarray, batches: np.ndarray, covariates: np.ndarray) -> float:
    """The features' median F statistic for the batches, as a multiple of what chance gives."""
    design = np.column_stack([np.ones(len(values)), covariates, batches])
    basis = np.linalg.qr(design)[0]
    effects = basis.T @ values
    between, left = batches.shape[1], len(values) - design.shape[1]
    residual = np.maximum(((values - basis @ effects) ** 2).sum(axis=0), 1e-300)
    statistics = (effects[-between:] ** 2).sum(axis=0) / between / (residual / left)
    return float(np.median(statistics) / f_distribution.median(between, left))


def _shuffles(is_case: np.ndarray) -> Iterator[np.ndarray]:
    """Orders of the rows that keep each in its class."""
    rng = np.random.default_rng(0)
    for _ in range(_SHUFFLES):
        rows = np.arange(len(is_case))
        for members in (is_case, ~is_case):
            rows[members] = rng.permutation(rows[members])
        yield rows
