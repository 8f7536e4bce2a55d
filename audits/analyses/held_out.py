"""What `transfer` and `loso` both report on studies that their models never saw."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from cohort_audit.audits.evaluation.blocks import blocks, is_capped
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.measured import Measured, mean_of
from cohort_audit.audits.evaluation.pairs import within_studies
from cohort_audit.audits.evaluation.predictions import Predictions, join
from cohort_audit.audits.evaluation.strata import Strata
from cohort_audit.audits.evaluation.verdicts import Question, ask
from cohort_audit.audits.results import Estimate
from cohort_audit.audits.stats.meta import RandomEffects, logit_auc, random_effects
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, estimate, figure, with_withheld
from cohort_audit.contracts.wording import listed

NOTABLE_UNSEEN_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class HeldOut:
    aucs: dict[str, Measured]
    features: dict[str, pd.DataFrame]
    """Each model's features: `importance`, and whether the scored study has `observed` them."""
    blocks: dict[str, Measured]
    """Linked studies together, under their joined names, and every other study alone."""
    summary: RandomEffects | None
    """Of the blocks, on the logit scale."""


def measure_studies(context: Context, models: Mapping[str, Fitted]) -> HeldOut:
    aucs = {study: context.measure(model.predictions) for study, model in models.items()}
    together, effects = {}, []
    for block in blocks(context.data, aucs):
        joined = join([models[study].predictions for study in block])
        measured = within_studies(context, joined) if len(block) > 1 else aucs[block[0]]
        assert measured
        together[" + ".join(sorted(block))] = measured
        rows = context.layout.rows_of(*(block[:1] if is_capped(context.data, block) else block))
        units, labels = context.layout.unit[rows], context.labels[rows]
        effects.append(logit_auc(measured.value, len(set(units[labels])), len(set(units[~labels]))))
    summary = random_effects(*np.array(effects).T) if len(together) > 1 else None
    return HeldOut(
        aucs, {study: _features(context, model) for study, model in models.items()}, together, summary
    )


def _features(context: Context, model: Fitted) -> pd.DataFrame:
    importance = model.importance
    observed = np.nan_to_num(context.values(model.fit.test, tuple(importance.index))).any(axis=0)
    return pd.DataFrame(
        {"feature": importance.index, "importance": importance.to_numpy(), "observed": observed}
    )


def ask_for_transfer(
    context: Context, cohort: str, scored: Mapping[str, Predictions], about: str
) -> list[Question]:
    """On the mean over the scored studies, in which linked ones are one block."""

    def measure(studies: list[str], finer: Strata | None) -> Measured | None:
        joined = (join([scored[study] for study in block]) for block in blocks(context.data, studies))
        parts = [within_studies(context, predictions, finer) for predictions in joined]
        return mean_of([part for part in parts if part]) if any(parts) else None

    return ask(context, "transfer", cohort, list(scored), measure, about)


def describe_studies(context: Context, writeup: Writeup, found: HeldOut) -> list[Estimate]:
    """Returns the forest plot's rows."""
    for study, measured in found.aucs.items():
        writeup.add(study, "auc", measured)
        writeup.add(study, "smallest_auc_shown", measured.smallest_shown, of=measured)
        if len(found.aucs) <= STUDIES_SPELLED_OUT:
            writeup.say(f"{study}: AUC {figure(measured)}", measured)
        if linked := sorted(context.data.studies[study].linked.intersection(context.sources)):
            writeup.notes.append(f"The model for {study} also leaves out {listed(linked)}, linked to it.")
        _describe_coverage(writeup, study, found.features[study])
    tables = [table.assign(study=study, fit=study) for study, table in found.features.items()]
    columns = ["study", "fit", "feature", "importance", "observed"]
    writeup.tables[f"{writeup.analysis}_features"] = pd.concat(tables, ignore_index=True)[columns]

    estimates = [estimate(study, measured, "study") for study, measured in found.aucs.items()]
    for name, measured in found.blocks.items():
        if name not in found.aucs:
            writeup.add(name, "auc", measured, remark="linked studies as one, each person counted once")
            writeup.say(f"{name}, which are linked and count as one study: AUC {figure(measured)}", measured)
            estimates.append(estimate(name, measured, "linked studies as one"))
    mean = mean_of(list(found.blocks.values()))
    writeup.add("macro", "auc", mean)
    also = with_withheld(context, found.aucs)
    if len(found.blocks) > 1 and (also or ("macro", "transfer", "") not in writeup.metrics):
        writeup.say(f"Mean over {len(found.blocks):,} independent studies{also}: AUC {figure(mean)}", mean)
        estimates.append(estimate(f"Mean{also or ' over studies'}", mean, "summary"))
    if found.summary:
        estimates += _describe_summary(writeup, found.summary, mean, len(found.blocks), also)
    return estimates


def summary_method(found: HeldOut) -> str:
    """The end of a method sentence."""
    how = "random effects on the logit scale (DerSimonian and Laird 1986; Hartung and Knapp 2001)"
    return f". As a further estimate, all these AUCs were combined by {how}." if found.summary else "."


def _describe_coverage(writeup: Writeup, study: str, features: pd.DataFrame) -> None:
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


def _describe_summary(
    writeup: Writeup, summary: RandomEffects, basis: Measured, studies: int, also: str
) -> list[Estimate]:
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
        writeup.add(
            "macro",
            "new_study_auc",
            mean,
            of=basis,
            interval=(low, high),
            n=studies,
            remark="a prediction interval",
        )
        writeup.say(
            f"In a new study like these, expect an AUC of {low:.2f} to {high:.2f} (95% prediction interval)"
        )
        estimates.append(Estimate(label="A new study", value=mean, low=low, high=high, group="summary"))
    return estimates
