"""How well probabilities match outcomes."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import binom


def reliability(labels: np.ndarray, scores: np.ndarray, bins: int) -> pd.DataFrame:
    """The occupied ones of equal-width bins [low, high), of which the last includes 1."""
    position = np.minimum(np.searchsorted(np.arange(1, bins + 1) / bins, scores, "right"), bins - 1)
    table = pd.DataFrame(
        {"low": position / bins, "high": (position + 1) / bins, "score": scores, "case": labels}
    )
    return table.groupby(["low", "high"], as_index=False).agg(
        n=("score", "size"), mean_score=("score", "mean"), case_share=("case", "mean")
    )


def expected_calibration_error(labels: np.ndarray, scores: np.ndarray, bins: int) -> float:
    """Σ (n_b / n) · |case share − mean score| over the bins."""
    table = reliability(labels, scores, bins)
    return float(np.average((table["case_share"] - table["mean_score"]).abs(), weights=table["n"]))


def error_by_chance(scores: np.ndarray, bins: int) -> float:
    """The expected calibration error that these scores would show, on average, if they were perfect.

    A bin's share of cases is then binomial, and the mean of its absolute deviation is summed exactly.
    """
    table = reliability(np.zeros(len(scores)), scores, bins)
    missed = 0.0
    for size, chance in zip(table["n"], table["mean_score"].clip(0, 1), strict=True):
        cases = np.arange(size + 1)
        missed += binom.pmf(cases, size, chance) @ np.abs(cases - size * chance)
    return missed / len(scores)


def calibration_line(
    labels: np.ndarray, scores: np.ndarray, units: np.ndarray
) -> dict[str, tuple[float, float]]:
    """The `slope` of the labels on the scores' logits, and the `intercept` at a slope of 1, each with its
    standard error by units. One that the data cannot fix, as when the classes do not overlap, is left out.
    """
    logits, ones = logit(scores.clip(0.001, 0.999)), np.ones(len(scores))
    if labels.all() or not labels.any():
        return {}
    found = {"intercept": _last_coefficient(ones[:, None], logits, labels, units)}
    if logits[labels].min() < logits[~labels].max() and logits[~labels].min() < logits[labels].max():
        found["slope"] = _last_coefficient(np.column_stack([ones, logits]), 0 * ones, labels, units)
    return found


def _last_coefficient(
    design: np.ndarray, offset: np.ndarray, labels: np.ndarray, units: np.ndarray
) -> tuple[float, float]:
    """Of a logistic regression, with its sandwich standard error."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights + offset
        return np.sum(np.logaddexp(0, odds) - labels * odds), design.T @ (expit(odds) - labels)

    weights = minimize(loss, np.zeros(design.shape[1]), jac=True).x
    fitted = expit(design @ weights + offset)
    bread = np.linalg.pinv(design.T @ (design * (fitted * (1 - fitted))[:, None]))
    by_unit = pd.DataFrame(design * (labels - fitted)[:, None]).groupby(units).sum().to_numpy()
    variance = (bread @ by_unit.T @ by_unit @ bread)[-1, -1]
    return float(weights[-1]), float(np.sqrt(max(variance, bread[-1, -1])))
