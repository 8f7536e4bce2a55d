"""Is the pooled AUC more than the studies' different case rates would give?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.pooled import pooled_fits
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.splits import internal_splits
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.stats.auc import auc
from cohort_audit.audits.stats.resampling import permutation_p, shuffle_labels, stream
from cohort_audit.audits.wording import counted
from cohort_audit.audits.writeup import Writeup

SHUFFLES_AT_ONCE = 100  # bounds the memory that waiting fits hold
ALPHA = 0.05


def run(context: Context, writeup: Writeup) -> Steps:
    observed_fits = pooled_fits(context)
    if not any(context.has_both_classes(context.layout.rows_of(study)) for study in context.sources):
        raise Unsupported(
            "Each source study has one class only, so a shuffle within studies changes nothing."
        )
    observed = _mean_fold_auc(context.labels, observed_fits, (yield observed_fits))

    count, values = context.settings.permutation.shuffles, []
    null_fits: list[str] = []
    for start in range(0, count, SHUFFLES_AT_ONCE):
        shuffles = [_shuffled(context, index) for index in range(start, min(start + SHUFFLES_AT_ONCE, count))]
        done = yield [fit for _, fits in shuffles for fit in fits]
        null_fits += done
        values += [_mean_fold_auc(labels, fits, done) for labels, fits in shuffles]
    null = np.array(values)
    p = permutation_p(observed, null)

    caveats, size = context.caveats(*observed_fits), sum(len(fit.test) for fit in observed_fits)
    low, high = np.percentile(null, [2.5, 97.5]).tolist()
    writeup.add("all", "auc", observed, n=size, note=caveats, fits=observed_fits)
    writeup.add("all", "null_auc", null.mean(), interval=(low, high), n=count, note=caveats, fits=null_fits)
    if count > 1:
        writeup.add("all", "null_sd", null.std(ddof=1), n=count, note=caveats, fits=null_fits)
    writeup.add("all", "p", p, n=count, note=caveats, fits=[*observed_fits, *null_fits])
    writeup.tables["permutation_null"] = pd.DataFrame({"shuffle": np.arange(1, count + 1), "auc": null})
    _describe(writeup, observed, null, p, len(context.sources))
    writeup.limits = (
        "This tests for association within studies, if their units are exchangeable; it shows neither cause "
        "nor transfer, and a confounder inside a study passes it."
    )
    writeup.method = (
        f"Labels were shuffled {counted(count, 'time')} among the units of each study (and among the "
        "samples of a unit with both labels), the whole cross-validation was repeated, and mean fold AUCs "
        "were compared: p = (1 + k) / (n + 1)."
    )


def _shuffled(context: Context, index: int) -> tuple[np.ndarray, list[Fit]]:
    """Shuffled labels for every row, and the folds and fits that the observed procedure makes of them."""
    layout, seed = context.layout, context.model.seed
    rows = layout.rows_of(*context.sources)
    labels = context.labels.copy()
    rng = stream(seed, "permutation", index)
    labels[rows] = shuffle_labels(labels[rows], layout.units_in(rows), layout.study[rows], rng)
    splits = internal_splits(context.data, rows, context.settings.folds, seed, labels[rows])
    fits = context.fold_fits(f"shuffle {index + 1}", splits, "All source studies, labels shuffled")
    return labels, [replace(fit, labels=labels[fit.train]) for fit in fits]


def _mean_fold_auc(labels: np.ndarray, fits: list[Fit], done: dict[str, Fitted]) -> float:
    return float(np.mean([auc(labels[fit.test], done[fit.name].scores) for fit in fits]))


def _describe(writeup: Writeup, observed: float, null: np.ndarray, p: float, studies: int) -> None:
    figures = (
        f"mean fold AUC {observed:.2f} against {null.mean():.2f} with labels shuffled within studies "
        f"(p = {p:.2g}, {counted(len(null), 'shuffle')})"
    )
    floor = 1 / (len(null) + 1)
    if p <= ALPHA:
        writeup.summary.append(f"The profile is associated with the label within studies: {figures}.")
    elif p == floor:
        writeup.summary.append(
            f"No shuffle reaches the observed figure, but so few cannot give a small p: {figures}."
        )
    else:
        writeup.summary.append(
            f"The pooled AUC is not distinguishable from that of shuffled labels: {figures}."
        )
        if floor <= ALPHA:
            writeup.headline(writeup.summary[-1], 85)
    if studies > 1 and len(null) > 1 and null.mean() - 3 * null.std(ddof=1) / np.sqrt(len(null)) > 0.55:
        writeup.summary.append(
            f"Labels shuffled within studies still reach AUC {null.mean():.2f}: that much of the pooled "
            f"{observed:.2f} needs no signal beyond who is in which study."
        )
        writeup.headline(writeup.summary[-1], 70)
    counts, edges = np.histogram(
        null, bins=min(20, len(null)), range=(null.min() - 0.005, null.max() + 0.005)
    )
    series = Series(label="shuffled labels", x=((edges[:-1] + edges[1:]) / 2).tolist(), y=counts.tolist())
    writeup.charts.append(
        Plot(
            title="The observed AUC against its null",
            x_label="Mean fold AUC",
            y_label="Shuffles",
            series=[series],
            style="steps",
            x_marks={"observed": observed},
        )
    )
