"""Scores alone earn less: they must be about what the project's model achieves on the same splits.

Features chosen on all rows, or a correction that saw the labels, leave no trace in a file of scores. They do
leave scores that no honest model can match.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cohort_audit.audits.analyses.review import clean
from cohort_audit.audits.analyses.review.inflation import fits_on, purged, their_splits, trainable
from cohort_audit.audits.analyses.review.scored import Scored
from cohort_audit.audits.evaluation.context import gather
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import Split
from cohort_audit.audits.evaluation.verdicts import ALPHA, Question, p_above

MAX_LEAD = 0.1
"""Honest models of one table seldom differ by more."""
_PROBE = "Run `cohort-audit probe COMMAND` on the script that made the scores."
_ADD_PROFILES = "Add the studies' [profiles], so that the scores can be checked against a refit."


def refit(scored: Scored, kept: Predictions) -> Steps[Predictions | None]:
    """Of the result's members. None unless the profiles allow it for most of them."""
    context, name = scored.project, scored.result.name
    sound = [Split(purged(context, *split), split.test) for split in their_splits(scored)]
    splits = trainable(context, sound)
    if 2 * sum(len(split.test) for split in splits) <= len(kept.rows):
        return None
    study = context.layout.study
    fits = [
        replace(fit, scope="internal" if np.isin(study[fit.train], study[fit.test]).any() else "external")
        for fit in fits_on(context, splits, f"{name}/refit", f"the splits of {name}")
    ]
    ours = gather(fits, (yield fits))
    rows = kept.rows[np.isin(scored.project_row[kept.rows], ours.rows)]
    scores = ours.scores[np.searchsorted(ours.rows, scored.project_row[rows])]
    return replace(kept, rows=rows, scores=scores, fits=ours.fits) if len(rows) else None


def held_to(
    scored: Scored, asked: Sequence[Question], kept: Predictions, ours: Predictions | None
) -> list[Question]:
    """The questions, less what the refit does not bear out."""
    result, trial = scored.result, scored.result.trial
    if ours is None:
        if not set(result.members["study"][result.design.teachers]).intersection(scored.studies):
            return list(asked)
        why = "it learned from the studies that it scored, and there are too few profiles to check it on"
        return [replace(question, next_step=_ADD_PROFILES) for question in clean.withheld(scored, why)]

    step = trial.doubt[1] if trial and trial.doubt else _PROBE
    theirs, refits = (
        {(q.topic, q.cohort): q.measured for q in clean.questions(scored, own) if q.measured}
        for own in (kept.only(ours.rows), ours)
    )
    leads, unearned = {}, {}
    for key, refitted in refits.items():
        lead = theirs[key].minus(refitted)
        both = f"it scores {theirs[key].value:.2f}, and a refit of the project's model {refitted.value:.2f}"
        if lead.value > MAX_LEAD and p_above(lead) <= ALPHA:
            leads[key] = f"{both}: a lead beyond chance, which scores alone cannot earn"
        elif p_above(refitted) > ALPHA:
            unearned[key] = f"{both}, which is not shown to beat chance"
    for doubts in (leads, unearned):  # what the profile adds rests on the same scores
        doubts["added_value", "all"] = next(iter(doubts.values()), "")

    def held(question: Question) -> Question:
        key = question.topic, question.cohort
        if question.measured and leads.get(key):
            return Question(*key, None, leads[key], next_step=step)
        return replace(question, unearned=unearned.get(key, "") if question.measured else "", next_step=step)

    return list(map(held, asked))
