"""Calling a sample a case from a threshold on its score."""

import numpy as np
from sklearn.metrics import confusion_matrix_at_thresholds


def youden_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """The cut with the highest sensitivity + specificity; of equally good ones, the middle one.

    It lies halfway between two neighbouring scores. NaN without both classes and two distinct scores.
    """
    if labels.all() or not labels.any() or not np.ptp(scores):
        return float("nan")
    _, controls, _, cases, levels = confusion_matrix_at_thresholds(labels, scores)
    youden = (cases * controls[-1] - controls * cases[-1])[:-1]  # in whole numbers, so that ties are exact
    best = np.flatnonzero(youden == youden.max())
    cut = best[len(best) // 2]
    return float((levels[cut] + levels[cut + 1]) / 2)


def denominators(labels: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
    """For sensitivity, specificity and the predictive values, the samples among which right calls count."""
    return {"sensitivity": labels, "specificity": ~labels, "ppv": called, "npv": ~called}
