"""The figures and sentences of a signature's scores."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from cohort_audit.audits.analyses.held_out import ask_for_transfer
from cohort_audit.audits.analyses.pooled import ask_within_studies
from cohort_audit.audits.analyses.signature.chance import against_random_genes
from cohort_audit.audits.analyses.signature.fits import (
    TrialResult,
    has_coefficients,
    present_genes,
    scored_values,
    threshold_of,
)
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.pairs import mean_over_studies
from cohort_audit.audits.evaluation.predictions import Predictions, join
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.results import Caveat
from cohort_audit.audits.stats.intervals import mean_interval
from cohort_audit.audits.stats.thresholds import denominators
from cohort_audit.audits.writeup import Writeup, figure
from cohort_audit.contracts.wording import count, listed

OPTIMISTIC = Caveat(
    kind="optimistic", text="optimistic: the genes were chosen on the samples that are scored"
)
APPARENT = Caveat(kind="optimistic", text="optimistic: measured on the training samples")
PUBLISHED = Caveat(
    kind="optimistic", text="a published signature: optimistic if it was derived from any of these samples"
)
_RATE_NAMES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}
_GROUPS = {"": "signature score", "logistic": "logistic model"}
"""By variant. Every other variant is optimistic."""


@dataclass(frozen=True, eq=False)
class Scored:
    """An AUC and the scores behind it."""

    label: str
    group: str
    predictions: Predictions
    auc: Measured
    threshold: float = math.nan


def _report_auc(
    context: Context, writeup: Writeup, cohort: str, variant: str, label: str, predictions: Predictions
) -> list[Scored]:
    """Without the samples that have no score; nothing if a class is then missing."""
    predictions, group = predictions.known(), _GROUPS.get(variant, "optimistic")
    if not context.has_both_classes(predictions.rows):
        return []
    if context.data.signature is not None and group != "optimistic":
        predictions = predictions.noting(PUBLISHED)
    measured = context.measure(predictions, context.settings.signature.bootstrap)
    writeup.add(cohort, "auc", measured, variant)
    return [Scored(label, group, predictions, measured)]


def _report_rates(
    context: Context, writeup: Writeup, cohort: str, results: list[TrialResult], basis: Measured
) -> None:
    """At the threshold that each trial fixed in training."""
    cuts = {result.score: threshold_of(context, result.score) for result in results}
    if not all(map(math.isfinite, cuts.values())):
        return
    margins = join([model.predictions.scoring(model.scores - cut) for model, cut in cuts.items()]).known()
    labels, called = context.labels[margins.rows], margins.scores >= 0
    words, failed = [], []
    for name, among in denominators(labels, called).items():
        if len(right := (labels == called)[among]):
            interval = mean_interval(right, context.layout.unit[margins.rows[among]])
            writeup.add(cohort, name, right.mean(), of=basis, n=len(right), interval=interval)
            words.append(f"{_RATE_NAMES[name]} {right.mean():.2f} ({right.sum():,} of {len(right):,})")
            if name in ("sensitivity", "specificity") and right.mean() < 0.5:
                failed.append(name)
    if cohort != "all":
        published = context.data.signature
        cut = "published cut-off" if published and published.cutoff is not None else "training threshold"
        outcome = f"the {cut} fails, with a {listed(failed)} under half" if failed else f"at the {cut}"
        writeup.say(f"In {cohort}, {outcome}: {', '.join(words)}", one_of=len(context.benchmarks))


def _about(context: Context) -> str:
    return f"the signature's score, from its {'coefficients' if has_coefficients(context) else 'directions'}"


def _of_signature(context: Context, questions: list[Question], rows: Rows) -> list[Question]:
    """Withheld, where a study lacks too much of a published signature."""
    if (published := context.data.signature) is None:
        return [replace(question, of_signature=True) for question in questions]
    gaps = {study: published.gap(genes) for study, genes in present_genes(context, rows).items()}
    if why := "; ".join(f"{study} lacks {gap}" for study, gap in gaps.items() if gap):
        questions = [Question(q.topic, q.cohort, None, why) if q.measured else q for q in questions]
    return [replace(question, of_signature=True, takes_precedence=True) for question in questions]


def _note_unscored(writeup: Writeup, where: str, samples: int) -> None:
    if samples:
        writeup.notes.append(f"Left out of {where}, having no signature gene: {count(samples, 'sample')}.")


def _benchmark(context: Context, writeup: Writeup, result: TrialResult, genes: pd.DataFrame) -> list[Scored]:
    """The score's AUC and then the logistic model's, as far as each has one."""
    study, size = result.trial.name, len(genes)
    absent = sorted(genes.loc[~genes["present"], "gene"])
    writeup.add(study, "genes", size - len(absent), n=size, fits=[study])
    writeup.add(study, "genes_absent", len(absent), n=size, fits=[study])
    if absent:
        writeup.notes.append(
            f"{study} lacks {len(absent):,} of the {count(size, 'signature gene')}, left out of its score "
            f"as unmeasured or constant: {listed(absent, 10)}."
            + (" So no intercept or cut-off applies." if has_coefficients(context) else "")
        )
    shown = _report_auc(context, writeup, study, "", study, result.score.predictions) if size else []
    if not shown:
        why = "its cases or its controls have no signature gene" if size else "its signature is empty"
        writeup.notes.append(f"{study} is not scored: {why}.")
        return []
    scored = replace(shown[0], threshold=threshold_of(context, result.score))
    _note_unscored(writeup, study, len(result.trial.test) - scored.auc.n)
    writeup.add(study, "threshold", scored.threshold, fits=[study])
    sentence = f"{study}, on {size - len(absent):,} of {size:,} genes: AUC {figure(scored.auc)}"
    writeup.say(sentence, scored.auc, one_of=len(context.benchmarks))
    rows, weights = scored.predictions.rows, genes.loc[genes["present"], "weight"]
    questions = ask_for_transfer(context, study, {study: scored.predictions}, _about(context))
    questions = against_random_genes(context, writeup, study, rows, scored.auc, weights, questions)
    writeup.ask(*_of_signature(context, questions, rows))
    _report_rates(context, writeup, study, [result], scored.auc)
    return [scored, *_benchmark_logistic(context, writeup, result)]


def _benchmark_logistic(context: Context, writeup: Writeup, result: TrialResult) -> list[Scored]:
    study, model = result.trial.name, result.logistic
    if model is None:
        return []
    writeup.add(study, "genes", len(model.names), "logistic", n=len(result.signature), fits=[model.fit.name])
    if not model.names:
        writeup.notes.append(
            f"No logistic model for {study}: every signature gene is missing in some sample."
        )
        return []
    return _report_auc(context, writeup, study, "logistic", f"{study}, logistic", model.predictions)


def report_benchmarks(context: Context, writeup: Writeup, results: list[TrialResult]) -> list[Scored]:
    shown, tables, scores, aucs = [], [], {}, {}
    for result in results:
        trial, genes = result.trial, result.signature
        values = scored_values(context, trial.train, trial.test, tuple(genes["gene"]))
        tables.append(genes.assign(study=trial.name, present=values.notna().any().to_numpy()))
        if found := _benchmark(context, writeup, result, tables[-1]):
            scores[trial.name], aucs[trial.name] = found[0].predictions, found[0].auc
        shown += found
    if tables:
        writeup.tables["signature_features"] = pd.concat(tables)[["study", "gene", "direction", "present"]]
    if len(scores) > 1:
        mean = mean_over_studies(context, scores, aucs)
        writeup.add("macro", "auc", mean)
        writeup.say(f"The signature's mean over {len(scores)} benchmarks: AUC {figure(mean)}", mean)
    return shown


def report_folds(context: Context, writeup: Writeup, folds: list[TrialResult]) -> list[Scored]:
    remarks = []
    if empty := sum(fold.signature.empty for fold in folds):
        text = f"no gene passes in {empty} of {len(folds)} folds, whose samples all score 0"
        remarks.append(Caveat(kind="remark", text=text))
    predictions = join([fold.score.predictions for fold in folds]).noting(*remarks)
    if not (shown := _report_auc(context, writeup, "all", "", "Sources, cross-validated", predictions)):
        return []
    [scored], rows = shown, shown[0].predictions.rows
    _note_unscored(writeup, "the cross-validation", len(predictions.rows) - scored.auc.n)
    _report_rates(context, writeup, "all", folds, scored.auc)
    how = "" if context.data.signature is not None else ", with the genes chosen anew in each fold"
    writeup.say(f"Cross-validated on {scored.auc.n:,} source samples{how}: AUC {figure(scored.auc)}")
    questions = ask_within_studies(context, "signal", scored.predictions, _about(context))
    if context.data.signature is not None:
        signature = folds[0].signature
        weights = signature.loc[signature["gene"].isin(context.data.profiles.features), "weight"]
        questions = against_random_genes(context, writeup, "all", rows, scored.auc, weights, questions)
    writeup.ask(*_of_signature(context, questions, rows))

    # An empty signature ties its fold's scores in both models; a signature with no shared gene has no model.
    models = [
        fold.logistic for fold in folds if fold.logistic and (fold.signature.empty or fold.logistic.names)
    ]
    if len(models) == len(folds):
        predictions = join([model.predictions for model in models]).noting(*remarks)
        shown += _report_auc(context, writeup, "all", "logistic", f"{scored.label}, logistic", predictions)
    return shown


def _apparent(model: Fitted, caveat: Caveat) -> Predictions:
    return replace(
        model.predictions, rows=model.fit.train, scores=model.learned["apparent_"], caveats=(caveat,)
    )


def report_optimistic(context: Context, writeup: Writeup, fitted: Fitted) -> list[Scored]:
    label = "Sources, genes fixed (optimistic)"
    shown = _report_auc(context, writeup, "all", "optimistic", label, _apparent(fitted, OPTIMISTIC))
    for scored in shown:
        writeup.say(
            "With the genes chosen on all source samples and only the z-scores refitted in each fold, the "
            f"AUC is {figure(scored.auc)}. That figure is optimistic: the samples it scores chose the genes"
        )
    return shown


def report_apparent(context: Context, writeup: Writeup, whole: TrialResult) -> list[Scored]:
    models, shown = {"apparent": whole.score}, []
    if whole.logistic and whole.logistic.names:
        models["apparent, logistic"] = whole.logistic
    for variant, model in models.items():
        shown += _report_auc(
            context, writeup, "all", variant, f"Sources, {variant}", _apparent(model, APPARENT)
        )
    writeup.add("all", "threshold", threshold_of(context, whole.score), fits=[whole.score.fit.name])
    return shown
