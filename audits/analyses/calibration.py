"""Are the scores probabilities? Fitting, isotonic calibration and evaluation use disjoint units."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import JOINED, Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions, join
from cohort_audit.audits.evaluation.splits import Split, external_training_rows, hold_out
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.stats.intervals import Z, mean_interval
from cohort_audit.audits.stats.reliability import (
    calibration_line,
    error_by_chance,
    expected_calibration_error,
    reliability,
)
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, with_withheld
from cohort_audit.contracts.wording import listed

MIN_BIN = 5  # a smaller bin would all but show single samples
Figure = tuple[float, float | None, float | None]


@dataclass(frozen=True, eq=False)
class Calibration:
    """Of one cohort. Its dictionaries go by `calibrated` and `raw`."""

    auc: Measured
    case_share: float
    figures: dict[str, dict[str, Figure]]
    bins: dict[str, pd.DataFrame]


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
    found = {
        ("all", ""): _before_and_after(
            context, gather(internal, done), join([raw[fit.name] for fit in internal])
        )
    }
    benchmarks = {
        study: (
            _averaged([done[fit.name].predictions for fit in fits]),
            _averaged([raw[fit.name] for fit in fits]),
        )
        for study, fits in external.items()
        if fits
    }
    found |= {(study, ""): _before_and_after(context, *versions) for study, versions in benchmarks.items()}
    if len(benchmarks) > 1:
        together = [join(parts).noting(JOINED) for parts in zip(*benchmarks.values(), strict=True)]
        found["all", "benchmarks"] = _before_and_after(context, *together)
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


def _before_and_after(context: Context, calibrated: Predictions, raw: Predictions) -> Calibration:
    return measure(context, {"calibrated": calibrated, "raw": raw})


def measure(context: Context, versions: dict[str, Predictions]) -> Calibration:
    """The versions are scores of the same rows. The AUC is the first one's."""
    first = next(iter(versions.values()))
    labels, units = context.labels[first.rows], context.layout.unit[first.rows]
    bins, measured = context.settings.calibration.bins, context.measure(first)
    figures: dict[str, dict[str, Figure]] = {}
    tables = {}
    for version, predictions in versions.items():
        scores = predictions.scores
        errors = (scores - labels) ** 2
        figures[version] = {
            "ece": (expected_calibration_error(labels, scores, bins), None, None),
            "ece_if_perfect": (error_by_chance(scores, bins), None, None),
            "brier": (float(errors.mean()), *mean_interval(errors, units)),
        }
        for name, (value, error) in calibration_line(labels, scores, units).items():
            reach = Z * error * np.sqrt(measured.inflation)
            figures[version][name] = (value, value - reach, value + reach)
        tables[version] = reliability(labels, scores, bins)
    return Calibration(measured, float(labels.mean()), figures, tables)


def _describe(
    context: Context, writeup: Writeup, found: dict[tuple[str, str], Calibration], folds: int
) -> None:
    tables = []
    also = with_withheld(context, context.sources)
    for (cohort, prefix), own in found.items():
        for version, variant in (("calibrated", prefix), ("raw", f"{prefix} raw".strip())):
            for metric, (value, low, high) in own.figures[version].items():
                writeup.add(cohort, metric, value, variant, of=own.auc, interval=(low, high))
            tables.append(own.bins[version].assign(cohort=prefix or cohort, scores=version))
        writeup.add(cohort, "auc", own.auc, prefix)
        writeup.add(cohort, "case_share", own.case_share, prefix, n=own.auc.n)
        if cohort == "all" or len(context.benchmarks) <= STUDIES_SPELLED_OUT:
            names = {
                ("all", ""): f"Sources, out of fold{also}",
                ("all", "benchmarks"): "All benchmarks (descriptive)",
            }
            writeup.say(f"{names.get((cohort, prefix), cohort)}: {_sentence(own)}", own.auc)
    columns = ["cohort", "scores", "low", "high", "n", "mean_score", "case_share"]
    writeup.tables["reliability"] = pd.concat(tables, ignore_index=True)[columns]
    sources, *benchmarks = found.values()
    writeup.charts.append(plot(f"Reliability on the sources, out of fold{also}", sources))
    if benchmarks:
        writeup.charts.append(plot("Reliability on the benchmarks", benchmarks[-1]))

    settings = context.settings.calibration
    writeup.notes.append(f"The plots leave out bins of fewer than {MIN_BIN} samples; the errors count them.")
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


def _sentence(own: Calibration) -> str:
    before, after = own.figures["raw"], own.figures["calibrated"]
    sentence = (
        f"calibration takes ECE from {before['ece'][0]:.3f} to {after['ece'][0]:.3f} (perfect probabilities "
        f"would show {after['ece_if_perfect'][0]:.3f}), and the Brier score from {before['brier'][0]:.3f} "
        f"to {after['brier'][0]:.3f}"
    )
    for name in ("slope", "intercept"):
        if name in after:
            sentence += "; {} {:.2f} ({:.2f} to {:.2f})".format(name, *after[name])
    return sentence


def plot(title: str, own: Calibration) -> Plot:
    shown = {version: table[table["n"] >= MIN_BIN] for version, table in own.bins.items()}
    series = [
        Series(label=version, x=bins["mean_score"].tolist(), y=bins["case_share"].tolist())
        for version, bins in shown.items()
    ]
    return Plot(title=title, x_label="Mean score", y_label="Share of cases", series=series, diagonal=True)
