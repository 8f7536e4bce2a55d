"""Results made elsewhere: what each of their faults cost, and the verdicts on those that have none.

The metrics go by the result's name: `review/COHORT/auc/NAME`.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.review import clean, costs
from cohort_audit.audits.analyses.review.costs import Step
from cohort_audit.audits.analyses.review.inflation import replay
from cohort_audit.audits.analyses.review.refit import held_to, refit
from cohort_audit.audits.analyses.review.rivals import rivals
from cohort_audit.audits.analyses.review.scored import Scored, score_table
from cohort_audit.audits.evaluation.context import FEW_UNITS, Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.pairs import mean_over_studies, within_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.stats.resampling import permutation_p, rarer_class_units
from cohort_audit.audits.writeup import Writeup, figure
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count, listed

UNSEEN = (
    "Scores cannot show features chosen, data scaled or batches corrected on all rows, settings tuned on the "
    "scored rows, the best of many tries, or splits other than those stated. Each can raise the AUC of a "
    "result that passes here, unless `cohort-audit probe` cleared its script."
)


def run(context: Context, writeup: Writeup) -> Steps[None]:
    if not context.data.results:
        raise Unsupported("The project has no [[results]].")
    results = [Scored(own, replace(context, data=members), context) for own, members in context.data.results]
    for scored in results:
        yield from _review(scored, writeup)
    for pair in combinations(results, 2):
        _compare(*pair, writeup)
    columns = ["result", "study", "sample", "score", "clean_score", "ineligible", "leak"]
    writeup.tables["review_scores"] = pd.concat(map(score_table, results), ignore_index=True)[columns]
    writeup.tables["review_results"] = pd.DataFrame(
        [(scored.result.name, scored.result.file, scored.result.read_as) for scored in results],
        columns=["result", "file", "read_as"],
    )
    writeup.limits = UNSEEN
    writeup.method = (
        "Scores made elsewhere were averaged by sample, and measured as given, on eligible samples, without "
        "scores that leak, and on pairs from one study, beside cross-validated logistic baselines. Where few "
        "clean scores remained, inflation was the AUC of the project's model on the result's splits less its "
        "AUC on honest ones. Scores that no probe had cleared were compared with the project's model on the "
        "same splits. Verdicts on these results were adjusted by Holm's method, as one family."
    )


def _review(scored: Scored, writeup: Writeup) -> Steps[None]:
    result, context = scored.result, scored.context
    writeup.notes.append(f"In {result.file}, {result.read_as}.")
    steps = costs.fault_steps(scored)
    gist = costs.in_words(steps)
    _add_aucs(scored, writeup)

    kept = scored.predictions(scored.clean)
    fair = within_studies(context, kept) if len(kept.rows) else None
    if fair and len(context.layout.studies_in(kept.rows)) > 1:
        writeup.add("all", "auc_within", fair, result.name, remark="case/control pairs of one study only")
        steps.append(Step("Pairs within a study", fair, fair.n, costs.change(steps[-1].measured, fair)))
    against = yield from rivals(scored, kept if fair else scored.predictions(scored.eligible))
    if against:
        writeup.add("all", "auc_baseline", against.measured, result.name, remark=against.strongest)
        writeup.notes.append(f"The strongest baseline for {result.name} is {against.strongest}.")
        lead = costs.change(fair, against.measured)
        steps.append(Step("The strongest baseline", against.measured, against.measured.n, lead, "baseline"))
    else:
        writeup.notes.append(
            f"{result.name} has no baseline: that needs profiled samples with read counts or a covariate."
        )
    if "results.leak" in result.broken_rules and _too_few_clean(scored):
        if replayed := (yield from replay(scored)):
            inflation = _add_inflation(scored, writeup, *replayed, steps)
            gist.append(f"inflation {figure(inflation)}, measured with the project's model")
        else:
            writeup.notes.append(f"The validated profiles allow no honest split to set beside {result.name}.")

    why, ours = _why_withheld(scored, fair), None
    if not why and not result.is_cleared and (ours := (yield from refit(scored, kept))):
        gist += _add_refit(scored, writeup, kept.only(ours.rows), ours, steps)

    writeup.say(f"{result.name}: {'; '.join(gist)}")
    writeup.charts += costs.charts(result.name, steps)
    if why:
        asked = clean.withheld(scored, "; ".join([why, *gist]))
    else:
        asked = [*clean.questions(scored, kept), *(against.added_value if against else [])]
        remarks = _samples_left_out(scored, kept)
        asked = [replace(question, remarks=(*question.remarks, *remarks)) for question in asked]
        asked = _held_to_shuffles(scored, asked) if result.is_cleared else held_to(scored, asked, kept, ours)
        clean.describe_calibration(scored, writeup, kept)
        clean.describe_subgroups(scored, writeup, kept)
    writeup.ask(*(replace(question, result=result.name) for question in asked))
    _add_notes(scored, writeup)


def _held_to_shuffles(scored: Scored, asked: list[Question]) -> list[Question]:
    """An inflation too slight to prove must not be what lifts a result above chance."""
    assert scored.result.trial
    if scored.result.trial.has_lead:
        return asked
    p = permutation_p(scored.result.trial.auc, scored.result.trial.null)
    unmet = {f"it scores as much on shuffled labels too often (p = {p:.2f})": p}
    return [question.provided(unmet) for question in asked]


def _add_refit(
    scored: Scored, writeup: Writeup, theirs: Predictions, ours: Predictions, steps: list[Step]
) -> list[str]:
    given, refitted = (within_studies(scored.context, own) for own in (theirs, ours))
    if not given or not refitted:
        return []
    name, lead = scored.result.name, given.minus(refitted)
    writeup.add("all", "auc_refit", refitted, name, remark="the project's model, on pairs from one study")
    writeup.add("all", "lead", lead, name, remark=f"paired, p = {lead.p:.2g}")
    change, group = costs.change(given, refitted), "the project's model"
    steps.append(Step("Project's model, these splits", refitted, refitted.n, change, group))
    both = f"where both have a score, it has {given.value:.2f} and the project's model {refitted.value:.2f}"
    return [f"{both}, a difference of {figure(lead)}"]


def _compare(first: Scored, second: Scored, writeup: Writeup) -> None:
    """On the samples to which both give a clean score."""
    own, other = (scored.predictions(scored.clean) for scored in (first, second))
    keys = [s.context.data.index.droplevel("unit")[p.rows] for s, p in ((first, own), (second, other))]
    position = keys[1].get_indexer(keys[0])
    own = own.only(own.rows[position >= 0])
    if len(own.rows) and (measured := within_studies(first.context, own)):
        rival = within_studies(first.context, own.scoring(other.scores[position[position >= 0]]))
        assert rival
        names, lead = f"{first.result.name} minus {second.result.name}", measured.minus(rival)
        writeup.add("all", "difference", lead, names, remark=f"paired, p = {lead.p:.2g}")
        writeup.say(f"On the {count(lead.n, 'sample')} that both score, {names} is {figure(lead)}")


def _samples_left_out(scored: Scored, kept: Predictions) -> list[str]:
    remarks = []
    if alike := len(scored.predictions(scored.eligible).rows) - len(kept.rows):
        remarks.append(f"leaves out {count(alike, 'near copy', 'near copies')} of training profiles")
    theirs = scored.in_project(np.union1d(scored.result.design.member, kept.taught_by))
    validated = scored.project.layout.rows_of(*scored.studies)
    if unused := len(np.setdiff1d(validated, theirs)):
        remarks.append(
            f"it neither scored nor learned from {unused:,} of its studies' {len(validated):,} validated "
            "samples, which may be the hard ones"
        )
    return remarks


def _why_withheld(scored: Scored, fair: Measured | None) -> str:
    if scored.result.broken_rules:
        return f"it breaks {listed(scored.result.broken_rules)}"
    unchecked = "" if scored.result.is_cleared else scored.result.unchecked
    return unchecked or ("" if fair else "no study has both cases and controls")


def _too_few_clean(scored: Scored) -> bool:
    """Overall, or in a study: the sound studies of a result say nothing of what leaks in another."""
    context, everyone = scored.context, scored.predictions(scored.eligible).rows
    left = scored.predictions(scored.clean).rows
    if not len(left) or rarer_class_units(context.labels[left], context.layout.unit[left]) < FEW_UNITS:
        return True
    before, after = (
        np.bincount(context.layout.study[rows], minlength=len(context.layout.ids))
        for rows in (everyone, left)
    )
    # With repeats, most samples keep some clean score, and their means are not the result's.
    return bool((2 * after < before).any() or 2 * scored.clean.sum() < scored.eligible.sum())


def _add_aucs(scored: Scored, writeup: Writeup) -> None:
    context, name = scored.context, scored.result.name
    versions = {"auc": scored.labelled, "auc_eligible": scored.eligible}
    if not scored.result.unchecked:
        versions["auc_clean"] = scored.clean
    for metric, kept in versions.items():
        predictions = scored.predictions(kept)
        cohorts = {study: scored.of_study(predictions, study) for study in scored.studies}
        # One held-out study is the whole result, whose interval must then be that study's.
        whole = next((own for own in cohorts.values() if len(own.rows) == len(predictions.rows)), predictions)
        found = {
            cohort: context.measure(own)
            for cohort, own in {**cohorts, "all": whole}.items()
            if context.has_both_classes(own.rows)
        }
        if len(studies := {study: own for study, own in cohorts.items() if study in found}) > 1:
            found["macro"] = mean_over_studies(context, studies, found)
        for cohort, measured in found.items():
            writeup.add(cohort, metric, measured, name)
    by_fold = _fold_aucs(scored)
    if len(by_fold) > 1:
        remark = "the mean of its folds' AUCs as given, which is what caret and cross_val_score report"
        writeup.add("all", "auc_folds", float(np.mean(by_fold)), name, n=len(by_fold), remark=remark)


def _fold_aucs(scored: Scored) -> list[float]:
    design, kept = scored.result.design, scored.labelled
    labels, scores = scored.context.labels[design.member[kept]], scored.result.scores[kept]
    folds = pd.Series(labels).groupby(design.fold[kept]).indices.values()
    return [auc(labels[rows], scores[rows]) for rows in folds if 0 < labels[rows].sum() < len(rows)]


def _add_inflation(
    scored: Scored, writeup: Writeup, theirs: Predictions, honest: Predictions, steps: list[Step]
) -> Measured:
    context, name = scored.project, scored.result.name

    def add(cohort: str, rows: Rows) -> tuple[Measured, Measured]:
        leaky, sound = context.measure(theirs.only(rows)), context.measure(honest.only(rows))
        writeup.add(cohort, "inflation", leaky.minus(sound), name)
        writeup.add(cohort, "auc_their_splits", leaky, name, remark="the project's model, leaks and all")
        writeup.add(cohort, "auc_honest_splits", sound, name, remark="the project's model")
        return leaky, sound

    for study in context.layout.studies_in(honest.rows):
        if context.has_both_classes(rows := np.intersect1d(honest.rows, context.layout.rows_of(study))):
            add(study, rows)
    leaky, sound = add("all", honest.rows)
    group = "the project's model"
    steps.append(Step("Project's model, these splits", leaky, leaky.n, group=group))
    steps.append(Step("Project's model, honest splits", sound, sound.n, costs.change(leaky, sound), group))
    writeup.notes.append(
        f"The inflation of {name} is that of the project's model; one that memorises more gains more."
    )
    return leaky.minus(sound)


def _add_notes(scored: Scored, writeup: Writeup) -> None:
    result = scored.result
    if unlabelled := len(np.unique(result.design.member[~scored.labelled])):
        writeup.notes.append(
            f"Even as given, {result.name} lacks {count(unlabelled, 'sample')} whose label nothing states."
        )
    faulty = (result.members["fault"] != "").to_numpy() & result.design.teachers
    if taught := int(faulty.sum()):
        writeup.notes.append(
            f"As its training is stated, {result.name} learned from {count(taught, 'ineligible sample')}; "
            "leaving out their scores does not undo that."
        )
    if result.unchecked and not result.is_cleared:
        writeup.notes.append(f"The leaks of {result.name} are not known: {result.unchecked}.")
    scored_rows = scored.in_project(result.design.member)
    passed_over = np.setdiff1d(scored.project.layout.rows_of(*scored.studies), scored_rows)
    if len(passed_over):
        writeup.notes.append(
            f"{result.name} gives no score to {count(len(passed_over), 'validated sample')} of its studies. "
            "Scores cannot show whether those were left out by chance."
        )
