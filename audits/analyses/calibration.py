"""Are the scores probabilities? Fitting, isotonic calibration and evaluation use disjoint units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.splits import Split, external_training_rows, hold_out
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.stats.reliability import brier, expected_calibration_error, reliability
from cohort_audit.audits.wording import listing
from cohort_audit.audits.writeup import Writeup, beside, joined

MIN_BIN = 5  # a smaller bin would all but show single samples


def run(context: Context, writeup: Writeup) -> Steps:
    internal = _calibrated_fits(context, "all", context.pooled_splits())
    if not internal:
        raise Unsupported(
            "The sources are too small to give each fold both classes for fitting and for calibration."
        )
    internal = [replace(fit, keep_scores=True) for fit in internal]
    external = {study: _benchmark_fits(context, study) for study in context.benchmarks}
    if unscored := [study for study, fits in external.items() if not fits]:
        writeup.notes.append(f"Too few independent source samples to calibrate for {listing(unscored)}.")
    external = {study: fits for study, fits in external.items() if fits}
    done = yield [*internal, *(fit for fits in external.values() for fit in fits)]

    (rows, calibrated), (_, raw) = gather(internal, done), gather(internal, done, version=1)
    tables = [_report(context, writeup, "all", rows, np.array([calibrated, raw]), internal)]
    writeup.charts.append(_plot("Reliability on the sources, out of fold", tables[0]))
    averaged = {
        study: np.mean([done[fit.name].versions for fit in fits], axis=0) for study, fits in external.items()
    }
    for study, fits in external.items():
        tables.append(_report(context, writeup, study, fits[0].test, averaged[study], fits))
    if external:
        rows, scores = context.layout.rows_of(*external), np.hstack(list(averaged.values()))
        together = tables[-1]
        if len(external) > 1:
            fits = [fit for own in external.values() for fit in own]
            tables.append(together := _report(context, writeup, "all", rows, scores, fits, "benchmarks"))
        writeup.charts.append(_plot("Reliability on the benchmarks", together))
    writeup.tables["reliability"] = pd.concat(tables, ignore_index=True)

    settings = context.settings.calibration
    writeup.notes.append(f"The plots leave out bins of fewer than {MIN_BIN} samples; the errors count them.")
    writeup.limits = (
        "Calibration aims at the sources' own share of cases, so it does not give a risk in any other "
        "population, and the error of a small study is overstated by chance."
    )
    averaging = ", and benchmark scores averaged the folds' models" * bool(external)
    writeup.method = (
        f"In each of {len(internal)} outer folds, the development units were split {1 - settings.share:.0%} "
        f"for fitting and {settings.share:.0%} for isotonic calibration{averaging}. "
        f"Expected calibration error (ECE) used {settings.bins} equal-width bins."
    )


def _calibrated_fits(context: Context, name: str, splits: list[Split]) -> list[Fit]:
    """None at all, unless every fold has both classes on both sides."""
    fits = []
    for fit in context.fold_fits(name, splits, "Fitted and calibrated on separate source units"):
        share, seed = context.settings.calibration.share, context.model.seed
        train, calibrate = hold_out(context.data, fit.train, context.labels[fit.train], share, seed)
        if not (context.has_both_classes(train) and context.has_both_classes(calibrate)):
            return []
        reach = np.setdiff1d(np.arange(len(context.labels)), train)
        fits.append(replace(fit, train=train, calibrate=calibrate, reach=reach))
    return fits


def _benchmark_fits(context: Context, study: str) -> list[Fit]:
    splits = context.splits(external_training_rows(context.data, study))
    test = context.layout.rows_of(study)
    return [
        replace(fit, scope="external", test=test, keep_scores=True)
        for fit in _calibrated_fits(context, study, splits)
    ]


def _report(
    context: Context,
    writeup: Writeup,
    cohort: str,
    rows: Rows,
    versions: np.ndarray,
    fits: list[Fit],
    prefix: str = "",
) -> pd.DataFrame:
    labels, bins = context.labels[rows], context.settings.calibration.bins
    note = joined("descriptive: joins the scores of different fits" if prefix else "", context.caveats(*fits))
    tables, errors = [], []
    for kind, scores in zip(("calibrated", "raw"), versions, strict=True):
        variant = f"{prefix} raw".strip() if kind == "raw" else prefix
        errors.append((expected_calibration_error(labels, scores, bins), brier(labels, scores)))
        writeup.add(cohort, "ece", errors[-1][0], variant, n=len(rows), note=note, fits=fits)
        writeup.add(cohort, "brier", errors[-1][1], variant, n=len(rows), note=note, fits=fits)
        tables.append(reliability(labels, scores, bins).assign(cohort=prefix or cohort, scores=kind))
    writeup.add(cohort, "auc", context.measure(rows, versions[0]), prefix, note=note, fits=fits)
    writeup.add(cohort, "case_share", labels.mean(), prefix, n=len(rows))
    if cohort == "all" or len(context.benchmarks) <= STUDIES_SPELLED_OUT:
        name = (
            "All benchmarks (descriptive)"
            if prefix
            else "Sources, out of fold"
            if cohort == "all"
            else cohort
        )
        (ece, score), (raw_ece, raw_score) = errors
        sentence = (
            f"{name}: calibration takes ECE from {raw_ece:.3f} to {ece:.3f}, "
            f"and the Brier score from {raw_score:.3f} to {score:.3f}"
        )
        writeup.summary.append(beside(sentence, note))
    return pd.concat(tables)[["cohort", "scores", "low", "high", "n", "mean_score", "case_share"]]


def _plot(title: str, table: pd.DataFrame) -> Plot:
    shown = table[table["n"] >= MIN_BIN]
    series = [
        Series(label=str(kind), x=bins["mean_score"].tolist(), y=bins["case_share"].tolist())
        for kind, bins in shown.groupby("scores")
    ]
    return Plot(title=title, x_label="Mean score", y_label="Share of cases", series=series, diagonal=True)
