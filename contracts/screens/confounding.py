"""Columns that follow the label."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from cohort_audit.contracts.columns.column import Column

MIN_AUC = 0.9
"""From here on, a column all but gives the label away."""
_FALSE_ALARMS = 0.01  # a study's chance of one, shared among the columns screened together
_BATCH = 5
_DRAWS_AT_ONCE = 1000
_SURE_DEVIATIONS = 5  # so far above 0.5, no permutation test is needed
_ONE_CLASS_SHARE, _ONE_CLASS_TIMES = 0.2, 10

# From the cases and the controls at each value of a column to its AUC; a row for each labelling.
_Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]
How = Literal["by whether it is recorded", "by its size", "as a category, on held-out samples"]
RECORDED: How = "by whether it is recorded"


@dataclass(frozen=True)
class Confounder:
    name: str
    auc: float
    how: How
    cases: int
    controls: int

    @property
    def message(self) -> str:
        return (
            f"{self.name} alone predicts the label with AUC {self.auc:.2f} "
            f"({self.how}; {self.cases:,} cases, {self.controls:,} controls)"
        )


def screen_confounding(
    label: np.ndarray, predictors: pd.DataFrame | Mapping[str, Column], min_auc: float = MIN_AUC
) -> list[Confounder]:
    """The columns that predict the label with `min_auc` or more, beyond chance; strongest first."""
    label = np.asarray(label, dtype=bool)
    columns = {str(name): c if isinstance(c, Column) else Column.of(c) for name, c in predictors.items()}
    found = []
    for name, column in columns.items():
        readings = []
        for codes, measure, how in _readings(column):
            cases, controls = _tally(label, codes)
            if len(cases) < 2 or not cases.any() or not controls.any():
                continue
            auc = _auc(cases, controls, measure)
            if auc >= min_auc and _beyond_chance(cases, controls, measure, _FALSE_ALARMS / len(columns)):
                readings.append(Confounder(name, auc, how, int(cases.sum()), int(controls.sum())))
                if auc >= MIN_AUC:
                    break
        if readings:
            found.append(max(readings, key=lambda reading: round(reading.auc, 9)))
    return sorted(found, key=lambda confounder: (-confounder.auc, confounder.name))


def auc_by_size(label: np.ndarray, column: Column) -> float:
    cases, controls = _tally(label, _ranks(column))
    return _auc(cases, controls, _ordered_auc) if cases.any() and controls.any() else 0.5


def differs(label: np.ndarray, marked: np.ndarray, tests: int, times: float = _ONE_CLASS_TIMES) -> bool:
    """Whether a fifth of the labelled rows are marked, `times` as often as the others and beyond chance."""
    own, other = marked[label].mean(), marked[~label].mean()
    if own < _ONE_CLASS_SHARE or own < times * other:
        return False
    fisher = hypergeom.sf(marked[label].sum() - 1, len(label), marked.sum(), label.sum())
    return bool(fisher < _FALSE_ALARMS / tests)


def _tally(label: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cases and the controls at each code that occurs; -1 does not count."""
    width = codes.max(initial=-1) + 2
    cases, controls = (np.bincount(codes[rows] + 1, minlength=width)[1:] for rows in (label, ~label))
    occurs = cases + controls > 0
    return cases[occurs], controls[occurs]


def _ranks(column: Column) -> np.ndarray:
    return np.append(pd.factorize(column.numbers, sort=True)[0], -1)[column.codes]


def _readings(column: Column) -> Iterator[tuple[np.ndarray, _Measure, How]]:
    yield column.known.astype(int), _ordered_auc, RECORDED
    ordered = (column.is_numeric or column.is_date) and column.known.mean() >= 0.5
    if ordered:
        yield _ranks(column), _ordered_auc, "by its size"
    # Batches are often numbered, so numbers are read as categories too, if each is shared by many samples.
    if not column.is_numeric or _BATCH * len(column.values) <= len(column.codes):
        yield column.codes + 1, _category_auc, "as a category, on held-out samples"


def _ordered_auc(cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    beaten = np.cumsum(controls, axis=1) - controls / 2
    auc = (cases * beaten).sum(axis=1) / (cases[0].sum() * controls[0].sum())
    return np.maximum(auc, 1 - auc)


def _category_auc(cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """Leave-pair-out AUC of each level's case rate, shrunk by one sample towards the study's.

    A case and a control are scored without either's label, so that a column of unique values gets 0.5.
    """
    sizes, all_cases, all_controls = cases[0] + controls[0], cases[0].sum(), controls[0].sum()
    prior = all_cases / sizes.sum()
    # Each row's rates get a stretch of their own, so that one sort serves all the rows.
    row = np.arange(len(cases))[:, None]
    of_case = (cases - 1 + prior) / sizes + 4 * row
    of_control = ((cases + prior) / sizes + 4 * row).ravel()
    order = np.argsort(of_control)
    below = np.concatenate([[0], np.cumsum(controls.ravel()[order])])
    beaten = sum(below[np.searchsorted(of_control[order], of_case + nudge)] for nudge in (-1e-11, 1e-11)) / 2
    # A pair from one level is a tie, which the count above took for a loss.
    return (cases * (beaten - all_controls * row + controls / 2)).sum(axis=1) / (all_cases * all_controls)


def _auc(cases: np.ndarray, controls: np.ndarray, measure: _Measure) -> float:
    return float(measure(cases[None], controls[None])[0])


def _beyond_chance(cases: np.ndarray, controls: np.ndarray, measure: _Measure, level: float) -> bool:
    """A permutation test, which stops as soon as chance has done as well too often."""
    observed, sizes = _auc(cases, controls, measure), cases + controls
    deviation = np.sqrt((sizes.sum() + 1) / (12 * cases.sum() * controls.sum()))
    if observed - 0.5 > _SURE_DEVIATIONS * deviation:
        return True
    rng = np.random.default_rng(0)
    rarer = min(cases.sum(), controls.sum())
    allowed = 10
    for _ in range(round(allowed / level / _DRAWS_AT_ONCE)):
        drawn = rng.multivariate_hypergeometric(sizes, rarer, size=_DRAWS_AT_ONCE, method="count")
        allowed -= int((measure(drawn, sizes - drawn) >= observed - 1e-12).sum())
        if allowed <= 0:
            return False
    return True
