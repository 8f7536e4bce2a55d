"""Is the pooled AUC more than the studies' different case rates would give?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.stats.resampling import permutation_p, shuffle_labels, stream
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count

SHUFFLES_AT_ONCE = 100  # bounds the memory that waiting fits hold


def run(context: Context, writeup: Writeup) -> Steps[None]:
    fits = context.pooled_fits()
    if not context.two_class(context.sources):
        raise Unsupported(
            "Each source study has one class only, so a shuffle within studies changes nothing."
        )
    done = yield fits
    observed, basis = mean_fold_auc(context.labels, fits, done), context.measure(gather(fits, done))

    total, null = context.settings.permutation.shuffles, []
    null_fits: list[str] = []
    for start in range(0, total, SHUFFLES_AT_ONCE):
        shuffles = [_shuffled(context, index) for index in range(start, min(start + SHUFFLES_AT_ONCE, total))]
        done = yield [fit for _, folds in shuffles for fit in folds]
        null_fits += done
        null += [mean_fold_auc(labels, folds, done) for labels, folds in shuffles]
    _describe(writeup, observed, basis, np.array(null), replace(basis, fits=frozenset(null_fits), n=total))


def _shuffled(context: Context, index: int) -> tuple[np.ndarray, list[Fit]]:
    """Shuffled labels for every row, and the folds and fits that the observed procedure makes of them."""
    layout, rows = context.layout, context.source_rows
    labels = context.labels.copy()
    rng = stream(context.seed, "permutation", index)
    labels[rows] = shuffle_labels(labels[rows], layout.units_in(rows), layout.study[rows], rng)
    splits = context.splits(rows, labels[rows])
    fits = context.fold_fits(f"shuffle {index + 1}", splits, "All source studies, labels shuffled")
    return labels, [replace(fit, labels=labels[fit.train]) for fit in fits]


def mean_fold_auc(labels: np.ndarray, fits: list[Fit], done: dict[str, Fitted]) -> float:
    return float(np.mean([auc(labels[fit.test], done[fit.name].scores) for fit in fits]))


def show_null(writeup: Writeup, title: str, x_label: str, observed: float, null: np.ndarray) -> None:
    """As a table and a histogram."""
    writeup.tables[f"{writeup.analysis}_null"] = pd.DataFrame(
        {"shuffle": np.arange(len(null)) + 1, "auc": null}
    )
    span = (null.min() - 0.005, null.max() + 0.005)
    counts, edges = np.histogram(null, bins=min(20, len(null)), range=span)
    series = Series(label="shuffled labels", x=((edges[:-1] + edges[1:]) / 2).tolist(), y=counts.tolist())
    marks = {"chance": 0.5, "observed": observed}
    writeup.charts.append(
        Plot(title=title, x_label=x_label, y_label="Shuffles", series=[series], style="steps", x_marks=marks)
    )


def _describe(
    writeup: Writeup, observed: float, basis: Measured, null: np.ndarray, null_basis: Measured
) -> None:
    writeup.add("all", "auc", observed, of=basis)
    p, (low, high) = permutation_p(observed, null), writeup.add_range("all", "null_auc", null, of=null_basis)
    spread = null.std(ddof=1) if len(null) > 1 else np.nan
    writeup.add("all", "null_sd", spread, of=null_basis)
    writeup.add("all", "p", p, of=null_basis, fits=basis.fits)
    writeup.say(
        f"Mean fold AUC {observed:.2f}, against {null.mean():.2f} (95% range {low:.2f} to {high:.2f}) with "
        f"labels shuffled within studies: unadjusted p = {p:.2g}, from {count(len(null), 'shuffle')}"
    )
    if len(basis.scored) > 1 and null.mean() - 3 * spread / np.sqrt(len(null)) > 0.55:
        writeup.say(
            f"So {null.mean():.2f} of the pooled {observed:.2f} needs no signal beyond who is in which study"
        )
    show_null(writeup, "The observed AUC against its null", "Mean fold AUC", observed, null)
    writeup.limits = (
        "This tests for association within studies, if their units are exchangeable; it shows neither cause "
        "nor transfer, and a confounder inside a study passes it."
    )
    writeup.method = (
        f"Labels were shuffled {count(len(null), 'time')} among the units of each study (and among the "
        "samples of a unit with both labels), the whole cross-validation was repeated, and mean fold AUCs "
        "were compared: p = (1 + k) / (n + 1)."
    )
