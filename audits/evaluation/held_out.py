"""What `transfer` and `loso` both report on studies that their models never saw."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.models.taxa import abundances
from cohort_audit.audits.results import Estimate
from cohort_audit.audits.stats.auc import Measured, macro
from cohort_audit.audits.stats.meta import logit_auc, random_effects
from cohort_audit.audits.wording import against_chance, counted, listing
from cohort_audit.audits.writeup import Writeup, beside, estimate

NOTABLE_UNSEEN_SHARE = 0.25
STUDIES_SPELLED_OUT = 12


def report_studies(
    context: Context, writeup: Writeup, models: Mapping[str, Fitted]
) -> tuple[dict[str, Measured], list[Estimate]]:
    """Each study's AUC and coverage, and their summaries. Returns the AUCs and the forest plot's rows."""
    aucs = {study: context.measure(model.fit.test, model.scores) for study, model in models.items()}
    tables = []
    for study, model in models.items():
        caveats = context.caveats(model.fit)
        writeup.add(study, "auc", aucs[study], note=caveats, fits=[model.fit])
        if len(models) <= STUDIES_SPELLED_OUT:
            writeup.summary.append(beside(f"{study}: {against_chance(aucs[study])}", caveats))
        if linked := sorted(context.data.studies[study].linked.intersection(context.sources)):
            writeup.notes.append(f"The model for {study} also leaves out {listing(linked)}, linked to it.")
        tables.append(_coverage(context, writeup, study, model))
    writeup.tables[f"{writeup.analysis}_features"] = pd.concat(tables, ignore_index=True)

    estimates = [estimate(study, measured, "study") for study, measured in aucs.items()]
    fits = [model.fit for model in models.values()]
    mean, caveats = macro(list(aucs.values())), context.caveats(*fits)
    writeup.add("macro", "auc", mean, note=caveats, fits=fits)
    if len(aucs) > 1:
        sentence = f"Mean over {counted(len(aucs), 'study', 'studies')}: {against_chance(mean)}"
        writeup.summary.append(beside(sentence, caveats))
        estimates += [
            estimate("Mean over studies", mean, "summary"),
            *_heterogeneity(context, writeup, aucs, models),
        ]
    return aucs, estimates


def summary_method(writeup: Writeup) -> str:
    """The end of a method sentence, if a random-effects summary was made."""
    made = ("macro", "tau2", "") in writeup.metrics
    how = "DerSimonian–Laird random effects on the logit scale, with a Hartung–Knapp interval"
    return f", and the AUCs were summarised by {how}" if made else ""


def independent(context: Context, studies: list[str]) -> list[str]:
    """Of studies linked to each other only the largest, as a summary must not count people twice."""
    chosen: set[str] = set()
    for study in sorted(studies, key=lambda study: (-len(context.layout.rows_of(study)), study)):
        if not context.data.studies[study].linked & chosen:
            chosen.add(study)
    return sorted(chosen)


def _coverage(context: Context, writeup: Writeup, study: str, model: Fitted) -> pd.DataFrame:
    importance = model.importance
    observed = abundances(context.data, model.fit.test, tuple(importance.index)).any(axis=0)
    if len(importance):
        writeup.add(
            study, "vocabulary_never_observed", float(np.mean(~observed)), n=len(importance), fits=[model.fit]
        )
    if importance.sum() > 0:
        unseen = importance[~observed].sum() / importance.sum()
        writeup.add(study, "importance_never_observed", unseen, n=len(importance), fits=[model.fit])
        if unseen >= NOTABLE_UNSEEN_SHARE:
            writeup.notes.append(
                f"{unseen:.0%} of the model's importance lies on features that {study} never observes."
            )
    else:
        writeup.notes.append(
            f"No feature varies in the training rows for {study}, so all its scores are equal."
        )
    return pd.DataFrame(
        {
            "study": study,
            "fit": model.fit.name,
            "feature": importance.index,
            "importance": importance.to_numpy(),
            "observed": observed,
        }
    )


def _heterogeneity(
    context: Context, writeup: Writeup, aucs: dict[str, Measured], models: Mapping[str, Fitted]
) -> list[Estimate]:
    studies = independent(context, list(aucs))
    if len(studies) < 2:
        return []
    fits = [models[study].fit for study in studies]
    caveats, effects = context.caveats(*fits), []
    for study in studies:
        rows = context.layout.rows_of(study)
        units, labels = context.layout.unit[rows], context.labels[rows]
        effects.append(logit_auc(aucs[study].value, len(set(units[labels])), len(set(units[~labels]))))
    summary = random_effects(*np.array(effects).T)
    mean, low, high = expit([summary.mean, summary.low, summary.high]).tolist()
    writeup.add(
        "macro", "random_effects_auc", mean, interval=(low, high), n=len(studies), note=caveats, fits=fits
    )
    writeup.add("macro", "tau2", summary.tau2, n=len(studies), note="on the logit scale", fits=fits)
    writeup.add("macro", "i2", summary.i2, n=len(studies), fits=fits)
    sentence = (
        f"Allowing for differences between {len(studies)} independent studies, the random-effects AUC is "
        f"{mean:.2f} (95% interval {low:.2f} to {high:.2f}; τ² {summary.tau2:.2f}, I² {summary.i2:.0%})"
    )
    writeup.summary.append(beside(sentence, caveats))
    return [Estimate(label="Random effects", value=mean, low=low, high=high, group="summary")]
