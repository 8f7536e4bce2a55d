"""How many local labels does a source model need before it ranks a new study well?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.permutation import mean_fold_auc
from cohort_audit.audits.evaluation.context import TOO_FEW, Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.splits import Split, internal_splits, take_units
from cohort_audit.audits.models.probes import Probe, PulledProbe
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count, listed

LOCAL_ONLY = "local only"
LocalFits = dict[tuple[str, int], list[Fit]]
"""The folds' fits for each number of labels and each seed."""


def run(context: Context, writeup: Writeup) -> Steps[None]:
    settings, targets = context.settings.adaptation, writeup.targets(context)
    splits = {study: _seeded_splits(context, study) for study in targets}
    if small := [study for study in targets if not splits[study][0]]:
        writeup.notes.append(f"Not adapted, having {TOO_FEW}: {listed(small)}.")
    studies = [study for study in targets if study not in small]
    if not studies:
        raise Unsupported(f"Every study to adapt to has {TOO_FEW}.")
    probes = yield [
        context.external_fit(
            study,
            study,
            f"Logistic probe of all sources independent of {study}",
            estimator=context.recipe.probe(Probe(settings.c)),
        )
        for study in studies
    ]
    local = {study: _local_fits(context, writeup, probes[study], splits[study]) for study in studies}
    done = yield [fit for runs in local.values() for folds in runs.values() for fit in folds]

    records = []
    for study, runs in local.items():
        probe = probes[study]
        for seed, folds in enumerate(splits[study], 1):
            scores = [probe.scores[np.searchsorted(probe.fit.test, fold.test)] for fold in folds]
            values = [auc(context.labels[fold.test], part) for fold, part in zip(folds, scores, strict=True)]
            records.append((study, "0", seed, float(np.mean(values))))
        for (variant, seed), fits in runs.items():
            records.append((study, variant, seed, mean_fold_auc(context.labels, fits, done)))
    table = pd.DataFrame(records, columns=["study", "labels", "seed", "auc"])
    writeup.tables["adaptation_runs"] = table
    series = [
        _curve(context, writeup, probes[study], local[study], table[table["study"] == study])
        for study in probes
    ]
    _describe(context, writeup, series)


def _describe(context: Context, writeup: Writeup, series: list[Series]) -> None:
    settings, sizes = context.settings.adaptation, sorted({int(size) for one in series for size in one.x})
    writeup.charts.append(
        Plot(
            title="AUC of the probe as local labels are added",
            x_label="Local labels",
            y_label="Mean fold AUC",
            series=series,
            y_marks={"chance": 0.5},
        )
    )
    writeup.limits = (
        "These are means over correlated folds and seeds of a logistic probe, not the project's estimator; "
        "they do not establish how many labels a new site would need."
    )
    writeup.method = (
        f"A balanced logistic probe of the sources (C = {settings.c:g}) was refitted on K local labels "
        f"(K = {', '.join(map(str, sizes))}) with a quadratic pull toward its coefficients "
        f"(λ = {settings.pull:g}) and scored on other units, over "
        f"{count(settings.seeds, 'seed')} of cross-validation."
    )


def _seeded_splits(context: Context, study: str) -> list[list[Split]]:
    rows, settings = context.layout.rows_of(study), context.settings
    return [
        internal_splits(context.data, rows, settings.folds, context.seed + index)
        for index in range(settings.adaptation.seeds)
    ]


def _local_fits(context: Context, writeup: Writeup, probe: Fitted, splits: list[list[Split]]) -> LocalFits:
    settings, study, taught = context.settings.adaptation, probe.fit.name, probe.fit.train
    available = min(len(fold.train) for folds in splits for fold in folds)
    sizes = sorted(set(settings.labels) - {0})
    if beyond := [str(size) for size in sizes if size > available]:
        writeup.notes.append(
            f"{study} has only {available} labels to spare in a fold, too few for K = {listed(beyond)}."
        )
    alone = context.recipe.probe(Probe(settings.c), probe.names)
    pulled = context.recipe.probe(PulledProbe(probe.learned["coefficients_"], settings.pull), probe.names)
    fits = {}
    for seed, folds in enumerate(splits, 1):
        name = f"{study}/seed {seed}"
        fits[LOCAL_ONLY, seed] = context.fold_fits(
            f"{name}/{LOCAL_ONLY}", folds, f"Probe of {study} alone", estimator=alone, rank=taught
        )
        for size in (size for size in sizes if size <= available):
            few = []
            for number, (train, test) in enumerate(folds):
                # One stream for all K, so that a larger set of labels contains the smaller.
                rng = stream(context.seed, "adaptation", seed, number)
                few.append(Split(take_units(context.data, train, size, rng), test))
            fits[str(size), seed] = context.fold_fits(
                f"{name}/K={size}", few, f"Source probe adapted to {study}", estimator=pulled, rank=taught
            )
    return fits


def _curve(context: Context, writeup: Writeup, probe: Fitted, local: LocalFits, runs: pd.DataFrame) -> Series:
    study, source = probe.fit.name, context.measure(probe.predictions)
    by_labels = runs.groupby("labels", sort=False)["auc"]
    means, fits = by_labels.mean(), {"0": {study}}
    for (labels, _), folds in local.items():
        fits.setdefault(labels, set() if labels == LOCAL_ONLY else {study}).update(fit.name for fit in folds)
    basis = {labels: replace(source, fits=frozenset(names)) for labels, names in fits.items()}
    for labels, spread in by_labels.std().items():
        writeup.add(study, "auc", means[labels], labels, of=basis[labels])
        writeup.add(study, "auc_sd", spread, labels, of=basis[labels], n=context.settings.adaptation.seeds)
    curve = means.drop(LOCAL_ONLY)
    most = curve.index[-1]
    writeup.add(study, "auc", curve[most], of=basis[most], remark=f"with {most} local labels")
    if len(writeup.summary) < STUDIES_SPELLED_OUT:
        adapted = f", {curve[most]:.2f} with {most}" if len(curve) > 1 else ""
        writeup.say(
            f"{study}: AUC {curve['0']:.2f} with no local label{adapted}, and {means[LOCAL_ONLY]:.2f} from "
            "local data alone",
            source,
        )
    return Series(label=study, x=[float(labels) for labels in curve.index], y=curve.tolist())
