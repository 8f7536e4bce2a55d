"""The pooled model's out-of-fold scores, by covariate."""

from itertools import pairwise

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import TOO_FEW, Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import MIN_UNITS
from cohort_audit.audits.results import Forest
from cohort_audit.audits.stats.intervals import mean_interval
from cohort_audit.audits.stats.resampling import rarer_class_units
from cohort_audit.audits.writeup import Writeup, estimate, figure
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.wording import count, listed

MAX_CODES = 8  # a numeric covariate with no more values than this is a code, such as 1 and 2 for sex
MAX_LEVELS = 20


def run(context: Context, writeup: Writeup) -> Steps[None]:
    settings, fits = context.settings.subgroups, context.pooled_fits()
    groups = groups_of(context, writeup, context.source_rows)
    if not any(measurable(context, members) for members in groups.values()):
        reason = (
            f"Every subgroup has {TOO_FEW}." if groups else "No source study has a covariate that varies."
        )
        raise Unsupported(" ".join([reason, *writeup.notes]))
    predictions = gather(fits, (yield fits))

    writeup.add("all", "auc", context.measure(predictions, settings.bootstrap))
    aucs, sizes = {}, []
    for name, members in groups.items():
        study = context.layout.study[members]
        cohorts = {context.layout.ids[code]: members[study == code] for code in np.unique(study)}
        for cohort, own in {"all": members, **cohorts}.items():
            sizes.append((cohort, name, len(own), int(context.labels[own].sum()), measurable(context, own)))
            if measurable(context, own):
                aucs[cohort, name] = measure(context, writeup, cohort, name, predictions, own)
    columns = ["cohort", "subgroup", "n", "cases", "measured"]
    writeup.tables["subgroups"] = pd.DataFrame(sizes, columns=columns)
    _describe(context, writeup, groups, {name: aucs["all", name] for name in groups if ("all", name) in aucs})


def _describe(
    context: Context, writeup: Writeup, groups: dict[str, Rows], overall: dict[str, Measured]
) -> None:
    low, high = (pick(overall, key=lambda name: overall[name].value) for pick in (min, max))
    writeup.summary.append(
        f"Over {count(len(overall), 'subgroup')}, the AUC runs from {figure(overall[low])} for {low} "
        f"to {figure(overall[high])} for {high}."
        if len(overall) > 1
        else f"Only {low} can be measured: AUC {figure(overall[low])}."
    )
    rare = [name for name, rows in groups.items() if _is_rare(context, rows)]
    if small := [name for name in groups if name not in overall and name not in rare]:
        writeup.notes.append(f"Not measured, having {TOO_FEW}: {listed(small)}.")
    if rare:
        writeup.notes.append(
            f"Not named, having fewer than {MIN_GROUP} units: {count(len(rare), 'subgroup')}."
        )
    if len(context.sources) > 1:
        writeup.notes.append(
            "A subgroup joins studies, so their different shares of cases can raise its AUC; the metrics "
            "give each study's own."
        )
    estimates = [estimate(f"{name} (n = {measured.n:,})", measured) for name, measured in overall.items()]
    writeup.charts.append(Forest(title="Out-of-fold AUC by subgroup of the sources", estimates=estimates))
    writeup.limits = (
        "This describes one pooled model in parts of its own sources; it is no test of equal error rates, "
        "and the threshold is not a clinical one."
    )
    writeup.method = (
        "Out-of-fold scores were split by covariate, with sensitivity and specificity at a score of "
        f"{context.settings.subgroups.threshold:g} or more."
    )


def _is_rare(context: Context, rows: Rows) -> bool:
    return len(np.unique(context.layout.unit[rows])) < MIN_GROUP


def measurable(context: Context, rows: Rows) -> bool:
    of_each_label = rarer_class_units(context.labels[rows], context.layout.unit[rows])
    return of_each_label >= MIN_UNITS and not _is_rare(context, rows)


def measure(
    context: Context, writeup: Writeup, cohort: str, name: str, scored: Predictions, rows: Rows
) -> Measured:
    """Adds the subgroup's metrics. The threshold means nothing for scores that are not probabilities."""
    settings, predictions = context.settings.subgroups, scored.only(rows)
    labels, units = context.labels[rows], context.layout.unit[rows]
    measured = context.measure(predictions, settings.bootstrap)
    right = (predictions.scores >= settings.threshold) == labels
    writeup.add(cohort, "auc", measured, name)
    if not scored.are_probabilities:
        return measured
    for metric, among in (("sensitivity", labels), ("specificity", ~labels)):
        interval = mean_interval(right[among], units[among])
        writeup.add(
            cohort, metric, right[among].mean(), name, of=measured, n=int(among.sum()), interval=interval
        )
    return measured


def groups_of(context: Context, writeup: Writeup, rows: Rows) -> dict[str, Rows]:
    settings, table = context.settings.subgroups, context.data.covariates.iloc[rows]
    wanted = sorted(table.columns if settings.covariates is None else set(settings.covariates))
    if unknown := sorted({*wanted, *settings.bins} - set(table.columns)):
        writeup.notes.append(
            f"[analyses.subgroups] names {listed(unknown)}, which no study with profiles declares."
        )
    groups: dict[str, Rows] = {}
    for name in (name for name in wanted if name in table.columns and table[name].nunique() > 1):
        values = table[name]
        numeric = pd.api.types.is_numeric_dtype(values)
        if name in settings.bins and not numeric:
            writeup.notes.append(f"{name} holds text, so its bins do not apply.")
        if numeric and (name in settings.bins or values.nunique() > MAX_CODES):
            levels = _binned(name, values.to_numpy(dtype=float), settings.bins.get(name))
        elif values.nunique() <= MAX_LEVELS:
            form = ".15g" if numeric else ""
            levels = {f"{name}={level:{form}}": values == level for level in sorted(values.dropna().unique())}
        else:
            writeup.notes.append(f"{name} has more than {MAX_LEVELS} values, and is not used.")
            continue
        groups |= {level: rows[np.asarray(inside)] for level, inside in levels.items() if inside.any()}
    return groups


def _binned(name: str, values: np.ndarray, cuts: list[float] | None) -> dict[str, np.ndarray]:
    if cuts is None:
        cuts = sorted({float(f"{cut:.3g}") for cut in np.nanpercentile(values, [25, 50, 75])})
    levels = {f"{name}<{cuts[0]:.15g}": values < cuts[0]}
    for low, high in pairwise(cuts):
        levels[f"{low:.15g}<={name}<{high:.15g}"] = (values >= low) & (values < high)
    return levels | {f"{name}>={cuts[-1]:.15g}": values >= cuts[-1]}
