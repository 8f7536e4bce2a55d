"""ROC and precision-recall curves, coarse enough to show no single sample's score."""

from collections.abc import Mapping

import numpy as np
from sklearn.metrics import confusion_matrix_at_thresholds

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.results import Chart, Plot, Series
from cohort_audit.contracts.privacy import MIN_GROUP

MAX_CURVES = 6
_STEPS = 100


def curves(context: Context, scored: Mapping[str, Predictions], of: str) -> list[Chart]:
    """`scored` goes by the name of each curve, and has both classes."""
    roc, precision_recall = [], []
    for name, predictions in list(scored.items())[:MAX_CURVES]:
        labels = context.labels[predictions.rows]
        _, controls, _, cases, _ = confusion_matrix_at_thresholds(labels, predictions.scores)
        sensitivity = cases / cases[-1]
        roc.append(_series(name, np.r_[0, controls / controls[-1]], np.r_[0, sensitivity]))
        precision_recall.append(_series(name, sensitivity, cases / (cases + controls)))
    if len(scored) > MAX_CURVES:
        of += f" (first {MAX_CURVES} of {len(scored)} cohorts)"
    return [
        Plot(
            title=f"ROC curves of {of}",
            x_label="1 − specificity",
            y_label="Sensitivity",
            series=roc,
            style="curves",
            diagonal=True,
        ),
        Plot(
            title=f"Precision-recall curves of {of}",
            x_label="Recall (sensitivity)",
            y_label="Precision",
            series=precision_recall,
            style="curves",
        ),
    ]


def _series(name: str, x: np.ndarray, y: np.ndarray) -> Series:
    # A step for each sample would spell out the labels, to anyone who can put the samples in order.
    steps = np.clip((len(x) - 1) // MIN_GROUP, 1, _STEPS)
    kept = np.unique(np.linspace(0, len(x) - 1, steps + 1).round().astype(int))
    return Series(label=name, x=x[kept].round(4).tolist(), y=y[kept].round(4).tolist())
