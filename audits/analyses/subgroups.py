"""The pooled model's out-of-fold scores, by declared covariate."""

from itertools import pairwise

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.pooled import pooled_fits
from cohort_audit.audits.evaluation.context import TOO_FEW, Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.splits import MIN_UNITS
from cohort_audit.audits.models.covariates import categories
from cohort_audit.audits.results import Forest
from cohort_audit.audits.stats.auc import Measured
from cohort_audit.audits.stats.resampling import rarer_class_units
from cohort_audit.audits.wording import counted, figure, listing
from cohort_audit.audits.writeup import Writeup, estimate

MAX_CODES = 8  # a numeric covariate with no more values than this is a code, such as 1 and 2 for sex
MAX_LEVELS = 20


def run(context: Context, writeup: Writeup) -> Steps:
    settings, fits = context.settings.subgroups, pooled_fits(context)
    rows = context.layout.rows_of(*context.sources)
    groups = _subgroups(context, writeup, rows)
    if not any(_measurable(context, members) for members in groups.values()):
        reason = (
            f"Every subgroup has {TOO_FEW}." if groups else "No source study has a covariate that varies."
        )
        raise Unsupported(" ".join([reason, *writeup.notes]))
    scores = np.full(len(context.labels), np.nan)
    scores[rows] = gather(fits, (yield fits))[1]

    writeup.add(
        "all",
        "auc",
        context.measure(rows, scores[rows], settings.bootstrap),
        note=context.caveats(*fits),
        fits=fits,
    )
    overall, sizes = {}, []
    for name, members in groups.items():
        study = context.layout.study[members]
        cohorts = {context.layout.ids[code]: members[study == code] for code in np.unique(study)}
        for cohort, own in {"all": members, **cohorts}.items():
            sizes.append((cohort, name, len(own), int(context.labels[own].sum()), _measurable(context, own)))
            if sizes[-1][-1]:
                measured = _report(context, writeup, cohort, name, own, scores[own], fits)
                if cohort == "all":
                    overall[name] = measured
    writeup.tables["subgroups"] = pd.DataFrame(
        sizes, columns=["cohort", "subgroup", "n", "cases", "measured"]
    )

    low, high = (pick(overall, key=lambda name: overall[name].value) for pick in (min, max))
    writeup.summary.append(
        f"Over {counted(len(overall), 'subgroup')}, the AUC runs from {figure(overall[low])} for {low} "
        f"to {figure(overall[high])} for {high}."
        if len(overall) > 1
        else f"Only {low} can be measured: AUC {figure(overall[low])}."
    )
    if unshown := [name for name, measured in overall.items() if measured.side_of(0.5) == 0]:
        writeup.summary.append(f"Not distinguishable from chance: {listing(unshown)}.")
    if small := [name for name in groups if name not in overall]:
        writeup.notes.append(f"Not measured, having {TOO_FEW}: {listing(small)}.")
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
        f"Out-of-fold scores were split by covariate, with {settings.bootstrap:,} bootstrap draws for each "
        f"AUC and sensitivity and specificity at a score of {settings.threshold:g} or more."
    )


def _measurable(context: Context, rows: Rows) -> bool:
    return rarer_class_units(context.labels[rows], context.layout.unit[rows]) >= MIN_UNITS


def _report(
    context: Context,
    writeup: Writeup,
    cohort: str,
    name: str,
    rows: Rows,
    scores: np.ndarray,
    fits: list[Fit],
) -> Measured:
    settings, labels, note = context.settings.subgroups, context.labels[rows], context.caveats(rows=rows)
    measured, called = context.measure(rows, scores, settings.bootstrap), scores >= settings.threshold
    writeup.add(cohort, "auc", measured, name, note=note, fits=fits)
    writeup.add(cohort, "sensitivity", called[labels].mean(), name, n=int(labels.sum()), note=note, fits=fits)
    writeup.add(
        cohort, "specificity", 1 - called[~labels].mean(), name, n=int((~labels).sum()), note=note, fits=fits
    )
    return measured


def _subgroups(context: Context, writeup: Writeup, rows: Rows) -> dict[str, Rows]:
    settings, table = context.settings.subgroups, context.data.covariates.iloc[rows]
    wanted = sorted(table.columns if settings.covariates is None else set(settings.covariates))
    if unknown := sorted({*wanted, *settings.bins} - set(table.columns)):
        writeup.notes.append(
            f"[analyses.subgroups] names {listing(unknown)}, which no study with profiles declares."
        )
    groups: dict[str, Rows] = {}
    for name in (name for name in wanted if name in table.columns and table[name].nunique() > 1):
        values = table[name]
        numeric = pd.api.types.is_numeric_dtype(values)
        if name in settings.bins and not numeric:
            writeup.notes.append(f"{name} holds text, so its bins do not apply.")
        if numeric and (name in settings.bins or values.nunique() > MAX_CODES):
            levels = _binned(name, values.to_numpy(dtype=float), settings.bins.get(name))
        elif numeric:
            levels = {f"{name}={code:.15g}": values == code for code in sorted(values.dropna().unique())}
        elif (text := categories(values)).nunique() <= MAX_LEVELS:
            levels = {f"{name}={level}": text == level for level in sorted(text.dropna().unique())}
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
