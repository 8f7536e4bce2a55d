"""Calling a sample a case from a threshold on its score."""

import numpy as np


def called_at_each_score(labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, highest first, and the numbers of cases and of controls that reach each."""
    levels, level = np.unique(-scores, return_inverse=True)
    cases, controls = (np.bincount(level[own], minlength=len(levels)).cumsum() for own in (labels, ~labels))
    return -levels, cases, controls


def youden_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """The cut with the highest sensitivity + specificity; of equally good ones, the middle one.

    It lies halfway between two neighbouring scores. NaN without both classes and two distinct scores.
    """
    levels, cases, controls = called_at_each_score(labels, scores)
    if len(levels) < 2 or not cases[-1] or not controls[-1]:
        return float("nan")
    youden = (cases * controls[-1] - controls * cases[-1])[:-1]  # in whole numbers, so that ties are exact
    best = np.flatnonzero(youden == youden.max())
    cut = best[len(best) // 2]
    return float((levels[cut] + levels[cut + 1]) / 2)


def denominators(labels: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
    """For sensitivity, specificity and the predictive values, the samples among which right calls count."""
    return {"sensitivity": labels, "specificity": ~labels, "ppv": called, "npv": ~called}
