"""What `transfer` and `loso` both report on studies that their models never saw."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from cohort_audit.audits.evaluation.blocks import blocks, is_capped
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.measured import Measured, mean_of
from cohort_audit.audits.evaluation.pairs import by_block, within_studies
from cohort_audit.audits.evaluation.predictions import Predictions, join
from cohort_audit.audits.evaluation.strata import Strata
from cohort_audit.audits.evaluation.verdicts import Question, ask
from cohort_audit.audits.results import Estimate
from cohort_audit.audits.stats.meta import logit_auc, random_effects
from cohort_audit.audits.writeup import Writeup, estimate, figure, with_withheld
from cohort_audit.contracts.wording import listed

NOTABLE_UNSEEN_SHARE = 0.25


def ask_for_transfer(
    context: Context, cohort: str, scored: Mapping[str, Predictions], about: str
) -> list[Question]:
    """On the mean over the scored studies, in which linked ones are one block."""

    def measure(studies: list[str], finer: Strata | None) -> Measured | None:
        joined = (join([scored[study] for study in block]) for block in blocks(context.data, studies))
        parts = [within_studies(context, predictions, finer) for predictions in joined]
        return mean_of([part for part in parts if part]) if any(parts) else None

    return ask(context, "transfer", cohort, list(scored), measure, about)


def describe_studies(
    context: Context, writeup: Writeup, models: Mapping[str, Fitted], aucs: Mapping[str, Measured]
) -> list[Estimate]:
    """Returns the forest plot's rows, and adds to the method that the caller has begun."""
    tables = []
    for study, measured in aucs.items():
        writeup.add(study, "auc", measured)
        writeup.add(study, "smallest_auc_shown", measured.smallest_shown, of=measured)
        writeup.say(f"{study}: AUC {figure(measured)}", measured, one_of=len(aucs))
        if linked := sorted(context.data.studies[study].linked.intersection(context.sources)):
            writeup.notes.append(f"The model for {study} also leaves out {listed(linked)}, linked to it.")
        tables.append(_coverage(context, writeup, study, models[study]))
    writeup.tables[f"{writeup.analysis}_features"] = pd.concat(tables, ignore_index=True)

    estimates = [estimate(study, measured, "study") for study, measured in aucs.items()]
    independent, effects = by_block(context, {study: models[study].predictions for study in aucs}, aucs), []
    for block, measured in independent.items():
        if len(block) > 1:
            name = " + ".join(sorted(block))
            writeup.add(name, "auc", measured, remark="linked studies as one, each person counted once")
            writeup.say(f"{name}, which are linked and count as one study: AUC {figure(measured)}", measured)
            estimates.append(estimate(name, measured, "linked studies as one"))
        rows = context.layout.rows_of(*(block[:1] if is_capped(context.data, block) else block))
        units, labels = context.layout.unit[rows], context.labels[rows]
        effects.append(logit_auc(measured.value, len(set(units[labels])), len(set(units[~labels]))))

    mean, also = mean_of(list(independent.values())), with_withheld(context, aucs)
    writeup.add("macro", "auc", mean)
    if len(independent) < 2:
        return estimates
    if also or ("macro", "transfer", "") not in writeup.metrics:
        writeup.say(f"Mean over {len(independent):,} independent studies{also}: AUC {figure(mean)}", mean)
        estimates.append(estimate(f"Mean{also or ' over studies'}", mean, "summary"))
    return estimates + _random_effects(writeup, effects, mean, also)


def _coverage(context: Context, writeup: Writeup, study: str, model: Fitted) -> pd.DataFrame:
    """Returns the model's features, with their importance and whether the study has observed them."""
    features = model.importance.rename_axis("feature").reset_index(name="importance")
    features["observed"] = np.nan_to_num(context.values(model.fit.test, tuple(features["feature"]))).any(
        axis=0
    )
    importance, unseen = features["importance"], ~features["observed"]
    writeup.add(study, "vocabulary_never_observed", unseen.mean(), n=len(features), fits=[study])
    if importance.sum() > 0:
        share = importance[unseen].sum() / importance.sum()
        writeup.add(study, "importance_never_observed", share, n=len(features), fits=[study])
        if share >= NOTABLE_UNSEEN_SHARE:
            writeup.notes.append(
                f"{share:.0%} of the model's importance lies on features that {study} never observes."
            )
    elif importance.notna().all():
        writeup.notes.append(f"The model for {study} relies on no feature, so all its scores are equal.")
    return features.assign(study=study, fit=study)[["study", "fit", *features]]


def _random_effects(
    writeup: Writeup, effects: list[tuple[float, float]], basis: Measured, also: str
) -> list[Estimate]:
    """`effects` are the independent studies' AUCs as logits, each with its variance."""
    summary, studies = random_effects(*np.array(effects).T), len(effects)
    writeup.method += (
        " As a further estimate, all these AUCs were combined by random effects on the logit scale "
        "(DerSimonian and Laird 1986; Hartung and Knapp 2001, with its scale factor kept at 1 or more)."
    )
    mean, low, high = expit([summary.mean, summary.low, summary.high]).tolist()
    writeup.add("macro", "random_effects_auc", mean, of=basis, interval=(low, high), n=studies)
    writeup.add("macro", "tau2", summary.tau2, n=studies, remark="on the logit scale", fits=basis.fits)
    writeup.add("macro", "i2", summary.i2, n=studies, fits=basis.fits)
    writeup.say(
        f"Allowing for differences between {studies} independent studies{also}, the random-effects AUC is "
        f"{mean:.2f} (95% interval {low:.2f} to {high:.2f}; τ² {summary.tau2:.2f}, I² {summary.i2:.0%})",
        basis,
    )
    estimates = [Estimate(label=f"Random effects{also}", value=mean, low=low, high=high, group="summary")]
    if summary.new_study:
        low, high = expit(summary.new_study).tolist()
        remark = "a prediction interval"
        writeup.add("macro", "new_study_auc", mean, of=basis, interval=(low, high), n=studies, remark=remark)
        writeup.say(
            f"In a new study like these, expect an AUC of {low:.2f} to {high:.2f} (95% prediction interval)"
        )
        estimates.append(Estimate(label="A new study", value=mean, low=low, high=high, group="summary"))
    return estimates
