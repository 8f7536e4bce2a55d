"""AUCs of fair pairs only: a case and a control of one study and, if need be, of like depth."""

from dataclasses import replace

import numpy as np

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.stats.auc import auc
from cohort_audit.audits.stats.intervals import auc_spread, auc_z, two_sided_p, weighted_sum

LIKE_DEPTH = 1.5
"""Samples are of like depth within bands that span this factor."""
_DEPTH_FOLLOWS_LABEL = 0.05


def uneven_depth(context: Context, studies: list[str]) -> list[str]:
    """The studies whose cases and controls differ in depth. A false find costs only a second look."""
    reads, found = context.data.samples["reads"].to_numpy(dtype=float), []
    for study in context.two_class(studies):
        rows = context.layout.rows_of(study)
        if np.isfinite(reads[rows]).all():
            spread = auc_spread(context.labels[rows], reads[rows], context.layout.unit[rows])
            if (
                two_sided_p(auc_z(auc(context.labels[rows], reads[rows]), 0.5, spread, 1))
                < _DEPTH_FOLLOWS_LABEL
            ):
                found.append(study)
    return found


def _strata(context: Context, rows: Rows, by_depth: list[str]) -> np.ndarray:
    band = np.zeros(len(rows))
    banded = np.isin(rows, context.layout.rows_of(*by_depth))
    band[banded] = np.log(context.data.samples["reads"].to_numpy(dtype=float)[rows[banded]]) // np.log(
        LIKE_DEPTH
    )
    return np.unique(np.column_stack([context.layout.study[rows], band]), axis=0, return_inverse=True)[1]


def within_studies(
    context: Context, predictions: Predictions, by_depth: list[str] | None = None
) -> Measured | None:
    """The mean AUC of the strata, each weighted by n₁n₀ / n; None if none has both classes.

    A stratum is a study or, in those of `by_depth`, one band of depth.
    """
    rows, labels = predictions.rows, context.labels[predictions.rows]
    strata = _strata(context, rows, by_depth or [])
    values, spreads, weights = [], [], []
    for own in (strata == stratum for stratum in np.unique(strata)):
        if cases_times_controls := int(labels[own].sum()) * int((~labels[own]).sum()):
            values.append(auc(labels[own], predictions.scores[own]))
            spreads.append(auc_spread(labels[own], predictions.scores[own], context.layout.unit[rows[own]]))
            weights.append(cases_times_controls / own.sum())
    if not values:
        return None
    shares = np.array(weights) / sum(weights)
    value, spread = round(float(shares @ values), 14), weighted_sum(spreads, shares.tolist())
    return replace(context.measure(predictions), value=value, spread=spread, draws=None)
