"""Undeclared repeated sampling: the same age, sex and label turning up far more often than chance allows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

_MIN_ROWS = 12  # fewer cannot repeat beyond chance
_MIN_VALUES = 6  # a number with fewer values is a category
_FAR = 0.75  # at most this share of the combinations that chance gives
_DRAWS = 50  # of chance, whose mean the count must also miss by four standard deviations
_MAX_VISITS = 12  # larger groups are centres or batches rather than people


@dataclass(frozen=True)
class Repeats:
    message: str
    """Empty where the combinations do not repeat far beyond chance."""
    combinations: pd.Series = field(default_factory=pd.Series, compare=False)
    """A number for each row's combination. Rows that lack a measurement have none."""


def screen_repeats(covariates: pd.DataFrame) -> Repeats | None:
    """Judge one study's covariates and `label`; None without a number, such as age, to tell people apart.

    The count of distinct combinations must fall far below two kinds of chance. Shuffling each column keeps
    favourite and rounded values; moving a number to a neighbouring value keeps correlations between columns.
    """
    codes, measured = _encode(covariates)
    if not measured or len(codes) < _MIN_ROWS or codes.shape[1] < 2:
        return None
    # One column, such as the visit or the site, may differ between a person's samples.
    for left_out in [None, *(name for name in codes if name != "label")]:
        table = codes[[name for name in codes if name != left_out]]
        numbers = [position for position, name in enumerate(table) if name in measured]
        if left_out in measured and all(table.iloc[:, n].nunique() < _MIN_ROWS for n in numbers):
            continue  # what remains, such as latitude, may describe centres
        expected = _expected_if_far_more(table, numbers) if numbers else None
        if expected is not None:
            return Repeats(
                f"{len(table)} samples hold only {_distinct(table.to_numpy())} combinations of "
                f"{', '.join(table)}, where different people would give about {expected:.0f}. "
                "People seem to have been sampled more than once: declare `subject` under [fields].",
                table.groupby(list(table)).ngroup(),
            )
    return Repeats("")


def _encode(covariates: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Informative columns as ranks, in a fixed order of rows and columns, and those that are measurements."""
    columns, measured = {}, []
    for name in sorted(covariates):
        column = covariates[name].mask(covariates[name].astype(str) == "")
        if 2 * column.count() < len(column) or column.nunique() < 2:
            continue
        numbers = pd.to_numeric(column, errors="coerce")
        # A few cells such as "90+" do not make a category of age.
        if numbers.count() >= 0.9 * column.count() and numbers.nunique() >= _MIN_VALUES:
            measured.append(name)
            columns[name] = pd.factorize(numbers, sort=True)[0]
        else:
            columns[name] = pd.factorize(column.astype(str), sort=True)[0]
    codes = pd.DataFrame(columns, covariates.index)
    codes = codes[(codes[measured] >= 0).all(axis=1)]

    kept: list[str] = []
    for name in sorted(measured, key=lambda name: -codes[name].nunique()):
        if codes[name].nunique() < _MIN_VALUES or any(abs(codes[name].corr(codes[k])) > 0.95 for k in kept):
            codes = codes.drop(columns=name)  # year of birth says nothing that age does not
        else:
            kept.append(name)
    return codes.sort_values(list(codes)), kept


def _expected_if_far_more(table: pd.DataFrame, numbers: list[int]) -> float | None:
    codes = table.to_numpy()
    observed = _distinct(codes)
    if not len(codes) / _MAX_VISITS <= observed <= _FAR * len(codes) or _matched(table):
        return None
    rng = np.random.default_rng(0)
    chances: list[Callable[[], np.ndarray]] = [partial(_nudged, codes, column, rng) for column in numbers]
    chances.append(partial(rng.permuted, codes, axis=0))
    expected = []
    for draw in chances:
        counts = np.array([_distinct(draw()) for _ in range(_DRAWS)])
        if observed > min(_FAR * counts.mean(), counts.mean() - 4 * counts.std()):
            return None
        expected.append(float(counts.mean()))
    return min(expected)


def _matched(table: pd.DataFrame) -> bool:
    """Nearly every combination has both labels, as when several controls are matched to each case."""
    if "label" not in table:
        return False
    labels = table.groupby([name for name in table if name != "label"])["label"].transform("nunique")
    return bool((labels > 1).mean() >= 0.8)


def _nudged(codes: np.ndarray, column: int, rng: np.random.Generator) -> np.ndarray:
    moved = codes.copy()
    top = codes[:, column].max()
    steps = np.abs(codes[:, column] + rng.integers(-2, 3, len(codes)))
    moved[:, column] = top - np.abs(top - steps)
    return moved


def _distinct(codes: np.ndarray) -> int:
    weights = np.random.default_rng(0).integers(1, 2**62, codes.shape[1])
    return len(pd.unique(codes @ weights))
