"""Are the scores probabilities? Fitting, isotonic calibration and evaluation use disjoint units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import JOINED, Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions, join
from cohort_audit.audits.evaluation.splits import Split, external_training_rows, hold_out
from cohort_audit.audits.results import Metric, Plot, Series
from cohort_audit.audits.stats.intervals import Z, mean_interval
from cohort_audit.audits.stats.reliability import (
    calibration_line,
    error_by_chance,
    expected_calibration_error,
    reliability,
)
from cohort_audit.audits.writeup import Writeup, with_withheld
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.wording import listed

Versions = dict[str, Predictions]
"""Scores of the same rows: `calibrated` and `raw`."""


def run(context: Context, writeup: Writeup) -> Steps[None]:
    internal = _calibrated_fits(context, "all", context.pooled_splits())
    if not internal:
        raise Unsupported(
            "The sources are too small to give each fold both classes for fitting and for calibration."
        )
    external = {study: _benchmark_fits(context, study) for study in context.benchmarks}
    if unscored := [study for study, fits in external.items() if not fits]:
        writeup.notes.append(f"Too few independent source samples to calibrate for {listed(unscored)}.")
    done = yield [*internal, *(fit for fits in external.values() for fit in fits)]

    raw = {name: model.predictions.scoring(model.other_scores[0]) for name, model in done.items()}
    if not all(own.are_probabilities for own in raw.values()):
        raise Unsupported("The model's scores are not probabilities.")
    both = {"calibrated": {name: model.predictions for name, model in done.items()}, "raw": raw}
    sources = {version: join([own[fit.name] for fit in internal]) for version, own in both.items()}
    benchmarks = {
        study: {version: _averaged([own[fit.name] for fit in fits]) for version, own in both.items()}
        for study, fits in external.items()
        if fits
    }
    found = {("all", ""): sources} | {(study, ""): versions for study, versions in benchmarks.items()}
    if len(benchmarks) > 1:
        found["all", "benchmarks"] = {
            version: join([own[version] for own in benchmarks.values()]).noting(JOINED) for version in both
        }
    _describe(context, writeup, found, len(internal))


def _calibrated_fits(context: Context, name: str, splits: list[Split]) -> list[Fit]:
    """None at all, unless every fold has both classes on both sides."""
    fits, share = [], context.settings.calibration.share
    for fit in context.fold_fits(
        name, splits, "Fitted and calibrated on separate source units", keep_scores=True
    ):
        train, calibrate = hold_out(context.data, fit.train, context.labels[fit.train], share, context.seed)
        if not (context.has_both_classes(train) and context.has_both_classes(calibrate)):
            return []
        reach = np.setdiff1d(np.arange(len(context.labels)), train)
        fits.append(replace(fit, train=train, calibrate=calibrate, reach=reach))
    return fits


def _benchmark_fits(context: Context, study: str) -> list[Fit]:
    splits, test = context.splits(external_training_rows(context.data, study)), context.layout.rows_of(study)
    return [replace(fit, scope="external", test=test) for fit in _calibrated_fits(context, study, splits)]


def _averaged(parts: list[Predictions]) -> Predictions:
    """Several models' predictions of the same rows."""
    return replace(join(parts), rows=parts[0].rows, scores=np.mean([part.scores for part in parts], axis=0))


def report(
    context: Context, writeup: Writeup, cohort: str, variant: str, predictions: Predictions, auc: Measured
) -> dict[str, Metric]:
    """Adds the metrics of these probabilities, and returns them by name. They take the AUC's caveats."""
    labels, units = context.labels[predictions.rows], context.layout.unit[predictions.rows]
    scores, bins = predictions.scores, context.settings.calibration.bins
    errors = (scores - labels) ** 2
    writeup.add(cohort, "ece", expected_calibration_error(labels, scores, bins), variant, of=auc)
    writeup.add(cohort, "ece_if_perfect", error_by_chance(scores, bins), variant, of=auc)
    writeup.add(cohort, "brier", errors.mean(), variant, of=auc, interval=mean_interval(errors, units))
    for name, (value, error) in calibration_line(labels, scores, units).items():
        reach = Z * error * np.sqrt(auc.inflation)
        writeup.add(cohort, name, value, variant, of=auc, interval=(value - reach, value + reach))
    return {
        one.metric: one for one in writeup.metrics.values() if (one.cohort, one.variant) == (cohort, variant)
    }


def _bins(context: Context, predictions: Predictions) -> pd.DataFrame:
    return reliability(
        context.labels[predictions.rows], predictions.scores, context.settings.calibration.bins
    )


def _describe(context: Context, writeup: Writeup, found: dict[tuple[str, str], Versions], folds: int) -> None:
    """`found` goes by cohort and variant."""
    also, tables = with_withheld(context, context.sources), []
    for (cohort, variant), versions in found.items():
        auc = context.measure(versions["calibrated"])
        after = report(context, writeup, cohort, variant, versions["calibrated"], auc)
        before = report(context, writeup, cohort, f"{variant} raw".strip(), versions["raw"], auc)
        writeup.add(cohort, "auc", auc, variant)
        writeup.add(cohort, "case_share", context.labels[versions["raw"].rows].mean(), variant, n=auc.n)
        for version, own in versions.items():
            tables.append(_bins(context, own).assign(cohort=variant or cohort, scores=version))
        if cohort == "all":
            name = "All benchmarks (descriptive)" if variant else f"Sources, out of fold{also}"
            writeup.say(f"{name}: {_sentence(before, after)}", auc)
        else:
            writeup.say(f"{cohort}: {_sentence(before, after)}", auc, one_of=len(context.benchmarks))
    columns = ["cohort", "scores", "low", "high", "n", "mean_score", "case_share"]
    writeup.tables["reliability"] = pd.concat(tables, ignore_index=True)[columns]
    sources, *benchmarks = found.values()
    writeup.charts.append(plot(context, f"Reliability on the sources, out of fold{also}", sources))
    if benchmarks:
        writeup.charts.append(plot(context, "Reliability on the benchmarks", benchmarks[-1]))

    settings = context.settings.calibration
    writeup.notes.append(
        f"The plots leave out bins of fewer than {MIN_GROUP} samples; the errors count them."
    )
    writeup.limits = (
        "Calibration aims at the sources' own share of cases, so it does not give a risk in any other "
        "population. Perfect probabilities have slope 1 and intercept 0."
    )
    averaging = ", and benchmark scores averaged the folds' models" if benchmarks else ""
    writeup.method = (
        f"In each of {folds} outer folds, the training people were split {1 - settings.share:.0%} for "
        f"fitting and {settings.share:.0%} for isotonic calibration (Zadrozny and Elkan 2002)"
        f"{averaging}. Expected calibration error "
        f"(ECE) used {settings.bins} equal-width bins; slope and intercept came from logistic recalibration."
    )


def _sentence(before: dict[str, Metric], after: dict[str, Metric]) -> str:
    sentence = (
        f"calibration takes ECE from {before['ece'].value:.3f} to {after['ece'].value:.3f} (perfect "
        f"probabilities would show {after['ece_if_perfect'].value:.3f}), and the Brier score from "
        f"{before['brier'].value:.3f} to {after['brier'].value:.3f}"
    )
    for name in ("slope", "intercept"):
        if own := after.get(name):
            sentence += f"; {name} {own.value:.2f} ({own.low:.2f} to {own.high:.2f})"
    return sentence


def plot(context: Context, title: str, versions: Versions) -> Plot:
    series = []
    for version, own in versions.items():
        bins = _bins(context, own).query(f"n >= {MIN_GROUP}")
        series.append(Series(label=version, x=bins["mean_score"].tolist(), y=bins["case_share"].tolist()))
    return Plot(title=title, x_label="Mean score", y_label="Share of cases", series=series, diagonal=True)
