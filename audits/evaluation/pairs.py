"""AUCs of fair pairs only: a case and a control of one study and, if need be, of like depth and batch."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cohort_audit.audits.evaluation.blocks import blocks, counted_once, is_capped
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.measured import Measured, mean_of
from cohort_audit.audits.evaluation.predictions import Predictions, join
from cohort_audit.audits.evaluation.strata import Strata
from cohort_audit.audits.stats.intervals import auc_spread, weighted_sum
from cohort_audit.contracts.association import auc, crossed


def within_studies(
    context: Context, predictions: Predictions, finer: Strata | None = None
) -> Measured | None:
    """The mean AUC of the strata, each weighted by n₁n₀ / n; None if none has both classes.

    A stratum is a study or, given `finer`, a part of one. Each person of linked studies counts once.
    """
    predictions = predictions.only(counted_once(context.data, predictions.rows))
    rows, labels = predictions.rows, context.labels[predictions.rows]
    studies = context.layout.study[rows]
    strata = crossed(studies, finer.of_row[rows]) if finer else studies
    values, spreads, weights, owners = [], [], [], []
    for own in (strata == stratum for stratum in np.unique(strata)):
        if cases_times_controls := int(labels[own].sum()) * int((~labels[own]).sum()):
            values.append(auc(labels[own], predictions.scores[own]))
            spreads.append(auc_spread(labels[own], predictions.scores[own], context.layout.unit[rows[own]]))
            weights.append(cases_times_controls / own.sum())
            owners.append(context.layout.ids[studies[own][0]])
    if not values:
        return None
    worth = _worth(context, np.array(owners), np.array(weights))
    shares = worth * weights / (worth @ weights)
    # A block that is worth half its samples also varies as half as many would.
    value, spread = round(float(shares @ values), 14), weighted_sum(spreads, (shares / worth**0.5).tolist())
    return replace(context.measure(predictions), value=value, spread=spread, draws=None)


def by_block(
    context: Context, scored: Mapping[str, Predictions], aucs: Mapping[str, Measured]
) -> dict[tuple[str, ...], Measured]:
    """The scored studies' own `aucs`, with those of linked ones measured anew, as one."""
    found = {}
    for block in blocks(context.data, scored):
        if len(block) == 1:
            found[tuple(block)] = aucs[block[0]]
        elif together := within_studies(context, join([scored[study] for study in block])):
            found[tuple(block)] = together
    return found


def mean_over_studies(
    context: Context, scored: Mapping[str, Predictions], aucs: Mapping[str, Measured]
) -> Measured:
    return mean_of(list(by_block(context, scored, aucs).values()))


def _worth(context: Context, owners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each stratum: 1, or what brings its block down to the weight of the block's largest study."""
    worth = np.ones(len(weights))
    for block in blocks(context.data, (study for study in owners if context.data.studies[study].linked)):
        if is_capped(context.data, block):
            of_studies = [weights[owners == study].sum() for study in block]
            worth[np.isin(owners, block)] = max(of_studies) / sum(of_studies)
    return worth
