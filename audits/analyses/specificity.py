"""Is it this disease, or any? The out-of-fold models score the groups that the contrast leaves out.

An AUC of cases against such a group is not enough: one shared signal that is milder in the other disease
beats chance too, while most of that group is still called a case.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.pooled import ask_within_studies
from cohort_audit.audits.evaluation.blocks import counted_once
from cohort_audit.audits.evaluation.context import TOO_FEW, Context, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.pairs import within_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.evaluation.verdicts import Question, p_above
from cohort_audit.audits.results import Estimate, Forest
from cohort_audit.audits.stats.intervals import mean_interval
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.audits.writeup import Writeup, estimate, figure
from cohort_audit.contracts.wording import listed

FALSE_POSITIVES = 0.1
MOST_CALLED = 0.5
_DRAWS = 1000


def run(context: Context, writeup: Writeup) -> Steps[None]:
    """`context` has the contrast's samples and, with the label `other`, those of the groups left out."""
    samples = context.data.samples
    is_other = (samples["label"] == "other").to_numpy()
    fits = _fits(context, is_other) if is_other.any() else []
    if not fits:
        why = "no study has this group beside the cases and controls"
        why = f"the sources have {TOO_FEW}" if is_other.any() else why
        writeup.questions += [Question("specificity", group, None, why) for group in context.data.left_out]
        writeup.say(f"It cannot be measured: {why}")
        return
    scored = gather(fits, (yield fits))
    # A study's own controls set the bar, so one without any cannot say who is called a case.
    controlled = samples["study"].isin(samples.loc[samples["label"] == "control", "study"])
    aucs, shares = [], []
    for group in context.data.left_out:
        members = np.flatnonzero(is_other & controlled & (samples["group"] == group))
        if not len(members := np.intersect1d(scored.rows, members)):
            why = "no scored study has this group beside the cases and controls"
            writeup.questions.append(Question("specificity", group, None, why))
        elif found := _against(context, writeup, scored, group, members):
            aucs.append(found[0])
            shares.append(found[1])
    called_label = f"Share called cases, where {FALSE_POSITIVES:.0%} of controls are"
    writeup.charts += [
        Forest(title="Cases against each group that the model never saw", estimates=aucs),
        Forest(
            title="Who else is called a case", x_label=called_label, estimates=shares, reference=MOST_CALLED
        ),
    ]
    writeup.limits = "This concerns these groups only, and says nothing of a disease that no study has."
    writeup.method = (
        f"The out-of-fold models also scored {listed(list(context.data.left_out))}, which they never saw. "
        f"A sample was called a case above the score that {FALSE_POSITIVES:.0%} of its study's controls "
        "exceed. Specificity required an AUC of cases against that group above chance, and an upper 95% "
        "limit of its share called, by a bootstrap of people, under a half."
    )


def _fits(context: Context, is_other: np.ndarray) -> list[Fit]:
    """Those of `pooled` and `transfer`, each with more rows to score."""
    layout, others = context.layout, np.flatnonzero(is_other)
    sources = context.source_rows
    compared = np.setdiff1d(sources, others)
    if not (splits := context.splits(compared)):
        return []
    # A unit goes where its compared samples are tested; the units that have none are dealt in turn.
    fold_of = np.arange(layout.unit.max() + 1) % len(splits)
    for number, split in enumerate(splits):
        fold_of[layout.unit[split.test]] = number
    tests = (sources[fold_of[layout.unit[sources]] == number] for number in range(len(splits)))
    splits = [split._replace(test=test) for split, test in zip(splits, tests, strict=True)]
    fits = context.fold_fits("all", splits, "All source studies", keep_scores=True)
    for study in set(context.benchmarks).intersection(layout.studies_in(others)):
        train = np.setdiff1d(external_training_rows(context.data, study), others)
        if context.has_both_classes(train):
            about = f"All sources independent of {study}"
            fits.append(
                context.external_fit(study, study, about, train=train, reach=NO_ROWS, keep_scores=True)
            )
    return fits


def _among(context: Context, scored: Predictions, rows: Rows) -> tuple[Context, Predictions]:
    """The context and the scores of these rows alone."""
    own = scored.only(rows)
    taught_by = np.flatnonzero(np.isin(own.rows, own.taught_by))
    narrow = replace(context, data=context.data.take(own.rows))
    return narrow, replace(own, rows=np.arange(len(own.rows)), taught_by=taught_by)


def _against(
    context: Context, writeup: Writeup, scored: Predictions, group: str, members: Rows
) -> tuple[Estimate, Estimate] | None:
    """Reports one group, and returns its AUC and its share called, if it has an AUC."""
    layout, data = context.layout, context.data
    studies = layout.studies_in(members)
    compared = np.setdiff1d(layout.rows_of(*studies), np.flatnonzero(data.samples["label"] == "other"))
    facts = {
        study: replace(own, spoiled_by=tuple(sorted({*own.spoiled_by, *data.left_out[group].get(study, ())})))
        for study, own in data.studies.items()
    }
    judged = replace(context, data=replace(data, studies=facts))
    pair, of_pair = _among(judged, scored, np.union1d(compared[context.labels[compared]], members))
    question = replace(ask_within_studies(pair, "specificity", of_pair, "")[0], cohort=group)
    used = sorted(question.measured.scored) if question.measured else studies
    rows = layout.rows_of(*used)
    controls = np.intersect1d(rows, compared[~context.labels[compared]])
    members = counted_once(data, np.intersect1d(rows, members))
    called = _called(context, scored, group, members, controls)
    signal = within_studies(context, scored.only(np.intersect1d(rows, compared)))
    if question.measured and signal and called.high is not None:
        conditions = {
            f"up to {called.high:.0%} of {group} may be called cases": float(called.high >= MOST_CALLED),
            "cases are not shown to differ from the controls beside them": p_above(signal),
        }
        about = f"{called.value:.0%} of {group} are called cases, where {FALSE_POSITIVES:.0%} of controls are"
        question = replace(question, about=about).provided(conditions)
    writeup.ask(question)
    if not (measured := within_studies(pair, of_pair.only(pair.layout.rows_of(*used)))):
        return None
    share = f"{called.value:.0%} (95% interval {called.low:.0%} to {called.high:.0%})"
    interval = called.low, called.high
    writeup.add("all", "auc", measured, group)
    writeup.add("all", "called", called.value, group, of=measured, n=len(members), interval=interval)
    writeup.say(f"Against the group {group}, the AUC is {figure(measured)}; {share} are called cases")
    return estimate(group, measured), called


def _called(context: Context, scored: Predictions, group: str, members: Rows, controls: Rows) -> Estimate:
    """The wider of Wilson's interval and a bootstrap's, which also draws the controls that set the bar."""
    score, layout = pd.Series(scored.scores, scored.rows), context.layout
    rng = stream(context.seed, "specificity", group)
    is_called, called, drawn = pd.Series(0.0, members), np.zeros(_DRAWS), np.zeros(_DRAWS)

    def draws(rows: Rows) -> np.ndarray:
        units = layout.units_in(rows)
        people = units.max() + 1
        return rng.multinomial(people, np.full(people, 1 / people), _DRAWS)[:, units]

    for study in layout.studies_in(members):
        own, healthy = (np.intersect1d(rows, layout.rows_of(study)) for rows in (members, controls))
        values, reference = score[own].to_numpy(), score[healthy].to_numpy()
        # A new control exceeds this quantile as often as intended, however few the controls are.
        bar = np.quantile(reference, 1 - FALSE_POSITIVES, method="weibull")
        is_called[own] = (values >= bar).astype(float)
        order, weights = np.argsort(reference), draws(own)
        below = draws(healthy)[:, order].cumsum(axis=1)
        bars = reference[order][(below >= (1 - FALSE_POSITIVES) * below[:, -1:]).argmax(axis=1)]
        called += (weights * (values >= bars[:, None])).sum(axis=1)
        drawn += weights.sum(axis=1)
    limits = [
        *mean_interval(is_called.to_numpy(), layout.unit[members]),
        *np.percentile(called / drawn, [2.5, 97.5]),
    ]
    return Estimate(label=group, value=float(is_called.mean()), low=min(limits), high=max(limits))
