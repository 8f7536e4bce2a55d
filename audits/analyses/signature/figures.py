"""The figures and sentences of a signature's scores."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.signature.fits import TrialResult
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.stats.auc import Measured, macro
from cohort_audit.audits.stats.thresholds import rates
from cohort_audit.audits.wording import against_chance, counted, figure, listing
from cohort_audit.audits.writeup import Writeup, beside, joined

OPTIMISTIC = "optimistic: the genes were chosen on the samples that are scored"
APPARENT = "optimistic: measured on the training samples"
PUBLISHED = "a published signature: optimistic if it was derived from any of these samples"
_RATE_NAMES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}


@dataclass(frozen=True, eq=False)
class Scored:
    """An AUC and the scores behind it."""

    label: str
    group: Literal["signature score", "logistic model", "optimistic"]
    rows: Rows
    scores: np.ndarray
    auc: Measured
    threshold: float = math.nan


def _measure(context: Context, rows: Rows, scores: np.ndarray) -> tuple[Rows, np.ndarray, Measured]:
    """Without the samples that have no score. The AUC is NaN if a class is then missing."""
    order = np.argsort(rows)
    order = order[~np.isnan(scores[order])]
    rows, scores = rows[order], scores[order]
    return rows, scores, context.measure(rows, scores, context.settings.signature.bootstrap)


def _defined(*scored: Scored) -> list[Scored]:
    return [one for one in scored if math.isfinite(one.auc.value)]


def _note(context: Context, *outcomes: TrialResult) -> str:
    published = PUBLISHED if context.data.signature is not None else ""
    return joined(published, context.caveats(*(outcome.score.fit for outcome in outcomes)))


def _add_rates(context: Context, writeup: Writeup, cohort: str, outcomes: list[TrialResult]) -> str:
    """At the threshold that each outcome fixed in training. Returns them in words."""
    if not all(math.isfinite(outcome.threshold) for outcome in outcomes):
        return ""
    labels = np.concatenate([context.labels[outcome.trial.test] for outcome in outcomes])
    margins = np.concatenate([outcome.score.scores - outcome.threshold for outcome in outcomes])
    known, words, fits = ~np.isnan(margins), [], [outcome.score.fit for outcome in outcomes]
    for name, (right, among) in rates(labels[known], margins[known] >= 0).items():
        if among:
            writeup.add(cohort, name, right / among, n=among, note=_note(context, *outcomes), fits=fits)
            words.append(f"{_RATE_NAMES[name]} {right / among:.2f} ({right:,} of {among:,})")
    return ", ".join(words)


def _note_unscored(writeup: Writeup, where: str, samples: int) -> None:
    if samples:
        writeup.notes.append(f"Left out of {where}, having no signature gene: {counted(samples, 'sample')}.")


def _benchmark_score(
    context: Context, writeup: Writeup, outcome: TrialResult, spell_out: bool
) -> list[Scored]:
    study, size, fits = outcome.trial.name, len(outcome.signature), [outcome.score.fit]
    absent = sorted(outcome.signature["gene"][~outcome.score.learned["present"]])
    writeup.add(study, "genes", size - len(absent), n=size, fits=fits)
    writeup.add(study, "genes_absent", len(absent), n=size, fits=fits)
    if absent:
        writeup.notes.append(
            f"{study} lacks {len(absent):,} of the {counted(size, 'signature gene')}, left out of its score "
            f"as unmeasured or constant: {listing(absent, 10)}."
        )
    measured = _measure(context, outcome.trial.test, outcome.score.scores)
    scored = Scored(study, "signature score", *measured, outcome.threshold)
    if not size or not _defined(scored):
        why = "its cases or its controls have no signature gene" if size else "its signature is empty"
        writeup.notes.append(f"{study} is not scored: {why}.")
        return []
    _note_unscored(writeup, study, len(outcome.trial.test) - len(scored.rows))
    note = _note(context, outcome)
    writeup.add(study, "auc", scored.auc, note=note, fits=fits)
    writeup.add(study, "threshold", outcome.threshold, fits=fits)
    sentence = beside(
        f"{study}, on {size - len(absent):,} of {size:,} genes: {against_chance(scored.auc)}", note
    )
    if words := _add_rates(context, writeup, study, [outcome]):
        sentence += f" At the training threshold: {words}."
    if spell_out:
        writeup.summary.append(sentence)
    return [scored]


def _benchmark_logistic(context: Context, writeup: Writeup, outcome: TrialResult) -> list[Scored]:
    study = outcome.trial.name
    if outcome.logistic is None:
        return []
    shared = int(outcome.logistic.learned["shared"].sum())
    writeup.add(study, "genes", shared, "logistic", n=len(outcome.signature), fits=[outcome.logistic.fit])
    if not shared:
        writeup.notes.append(
            f"No logistic model for {study}: every signature gene is missing in some sample."
        )
        return []
    measured = _measure(context, outcome.trial.test, outcome.logistic.scores)
    scored = Scored(f"{study}, logistic", "logistic model", *measured)
    writeup.add(
        study, "auc", scored.auc, "logistic", note=_note(context, outcome), fits=[outcome.logistic.fit]
    )
    return [scored]


def report_benchmarks(context: Context, writeup: Writeup, outcomes: list[TrialResult]) -> list[Scored]:
    if not outcomes:
        return []
    shown, aucs = [], {}
    for outcome in outcomes:
        for scored in _benchmark_score(context, writeup, outcome, len(outcomes) <= STUDIES_SPELLED_OUT):
            shown += [scored, *_benchmark_logistic(context, writeup, outcome)]
            aucs[outcome] = scored.auc
    tables = (
        o.signature[["gene", "direction"]].assign(study=o.trial.name, present=o.score.learned["present"])
        for o in outcomes
    )
    writeup.tables["signature_features"] = pd.concat(tables)[["study", "gene", "direction", "present"]]
    if not aucs:
        return []

    note, mean = _note(context, *aucs), macro(list(aucs.values()))
    unshown = [outcome.trial.name for outcome, measured in aucs.items() if measured.side_of(0.5) < 1]
    text = f"The signature on {shown[0].label}: {against_chance(mean)}"
    if len(aucs) > 1:
        writeup.add("macro", "auc", mean, note=note, fits=[outcome.score.fit for outcome in aucs])
        text = f"The signature's mean over {len(aucs)} benchmarks: {against_chance(mean)}"
        text += f"; it is not shown to beat chance on {listing(unshown)}" if unshown else ""
        writeup.summary.append(beside(text, note))
    writeup.headline(beside(text, note), 80 if unshown else 60)
    return shown


def report_folds(context: Context, writeup: Writeup, folds: list[TrialResult]) -> list[Scored]:
    rows, note = np.concatenate([fold.trial.test for fold in folds]), _note(context, *folds)
    if empty := sum(fold.signature.empty for fold in folds):
        note = joined(f"no gene passes in {empty} of {len(folds)} folds, whose samples all score 0", note)
    scores = np.concatenate([fold.score.scores for fold in folds])
    shown = _defined(Scored("Sources, cross-validated", "signature score", *_measure(context, rows, scores)))
    if not shown:
        return []
    _note_unscored(writeup, "the cross-validation", len(rows) - len(shown[0].rows))
    writeup.add("all", "auc", shown[0].auc, note=note, fits=[fold.score.fit for fold in folds])
    _add_rates(context, writeup, "all", folds)
    how = "" if context.data.signature is not None else ", with the genes chosen anew in each fold"
    sentence = (
        f"Cross-validated on {len(shown[0].rows):,} source samples{how}: {against_chance(shown[0].auc)}."
    )
    writeup.summary.append(sentence)
    writeup.headline(sentence, 50)

    # An empty signature ties its fold's scores in both models; a signature with no shared gene has no model.
    models = [
        fold.logistic
        for fold in folds
        if fold.logistic and (fold.signature.empty or fold.logistic.learned["shared"].any())
    ]
    if len(models) == len(folds):
        measured = _measure(context, rows, np.concatenate([model.scores for model in models]))
        shown.append(Scored("Sources, cross-validated, logistic", "logistic model", *measured))
        writeup.add("all", "auc", shown[-1].auc, "logistic", note=note, fits=[model.fit for model in models])
    return shown


def report_optimistic(context: Context, writeup: Writeup, fitted: Fitted) -> list[Scored]:
    measured = _measure(context, fitted.fit.train, fitted.learned["apparent"])
    shown = _defined(Scored("Sources, genes fixed (optimistic)", "optimistic", *measured))
    for scored in shown:
        writeup.add("all", "auc", scored.auc, "optimistic", note=OPTIMISTIC, fits=[fitted.fit])
        writeup.summary.append(
            "With the genes chosen on all source samples and only the z-scores refitted in each fold, the "
            f"AUC is {figure(scored.auc)}. That figure is optimistic: the samples it scores chose the genes."
        )
    return shown


def report_apparent(context: Context, writeup: Writeup, whole: TrialResult) -> list[Scored]:
    models = {"apparent": whole.score}
    if whole.logistic and whole.logistic.learned["shared"].any():
        models["apparent, logistic"] = whole.logistic
    shown = []
    for variant, model in models.items():
        measured = _measure(context, whole.trial.train, model.learned["apparent"])
        shown.append(Scored(f"Sources, {variant}", "optimistic", *measured))
        writeup.add("all", "auc", shown[-1].auc, variant, note=APPARENT, fits=[model.fit])
    writeup.add("all", "threshold", whole.threshold, fits=[whole.score.fit])
    return _defined(*shown)
