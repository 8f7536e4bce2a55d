"""False verdicts, coverage and power, on simulated projects.

    python -m benchmarks.null [--estimator NAME] [--projects 200] [--signal 0]

A project has four sources of 40 to 200 people and two benchmarks. Studies differ in batch and in their share
of cases, and in every other project the cases are ten years older. The true value of an AUC is what the same
fitted models give on eight times as many new people. Fits that feed no figure here are skipped.
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from cohort_audit.audits.analyses import baselines, loso, pooled, transfer, within
from cohort_audit.audits.evaluation.guard import Guard, score
from cohort_audit.audits.evaluation.layout import labels_of
from cohort_audit.audits.evaluation.verdicts import judge
from cohort_audit.audits.models.fingerprint import fingerprint
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.validated import Validated
from tests.audits.simulated import Plan, context_of, simulate

SOURCES, BENCHMARKS = "ABCD", "XY"
TIMES_AS_MANY = 8


def project(seed: int, signal: float) -> tuple[Validated, Validated]:
    """The project's samples, and new ones from the same studies."""
    rng = np.random.default_rng(seed)
    sizes = {study: int(rng.integers(40, 201)) for study in SOURCES + BENCHMARKS}
    plans = [
        Plan(
            study,
            "source" if study in SOURCES else "benchmark",
            people=size * (TIMES_AS_MANY + 1),
            case_rate=rng.uniform(0.2, 0.8),
            signal=signal,
            batch=0.5,
            age_gap=10 * (seed % 2),
        )
        for study, size in sizes.items()
    ]
    data = simulate(*plans, features=40, seed=seed)
    seen = (data.samples.groupby("study").cumcount() < data.samples["study"].map(sizes)).to_numpy()

    def part(kept: np.ndarray) -> Validated:
        samples, covariates = (
            table[kept].reset_index(drop=True) for table in (data.samples, data.covariates)
        )
        return replace(
            data, samples=samples, covariates=covariates, profiles=data.profiles.take(np.flatnonzero(kept))
        )

    return part(seen), part(~seen)


def analyse(
    data: Validated, model: ModelSettings
) -> tuple[dict[str, Writeup], dict[tuple[str, str], object]]:
    """The analyses as a run takes them, keeping the fitted models."""
    context, guard = context_of(data, model), Guard(data)
    writeups, models, fitted = {}, {}, {}
    contests, within_fits = baselines._contests, within.within_fits
    with (
        patch.object(baselines, "_contests", lambda context: contests(context)[:1]),
        patch.object(loso, "_single_source_fits", lambda _: {}),
        patch.object(
            within, "within_fits", lambda c, study, **kept: within_fits(c, study) if study == "A" else []
        ),
    ):
        for analysis in (pooled, transfer, loso, within, baselines):
            name = analysis.__name__.rpartition(".")[2]
            steps = analysis.run(context, writeups.setdefault(name, Writeup(name, name)))
            with suppress(StopIteration):
                batch = next(steps)
                while True:
                    done = {}
                    for fit in batch:
                        job = guard.admit(name, fit)
                        if (key := fingerprint(job)) not in fitted:
                            fitted[key] = clone(job.estimator).fit(Samples(data, job.train), job.labels)
                        models[name, fit.name] = fitted[key]
                        scores = score(fitted[key], Samples(data, job.scored))
                        done[fit.name] = guard.release(
                            name, fit, job, {"scores": scores[None], "names_": np.array([], str)}
                        )
                    batch = steps.send(done)
    return writeups, models


def trial(seed: int, signal: float, model: ModelSettings) -> tuple[list[dict], list[dict]]:
    data, new = project(seed, signal)
    with threadpool_limits(1):
        writeups, models = analyse(data, model)
    labels, study = labels_of(new), new.samples["study"].to_numpy()

    def true_aucs(analysis: str, names: list[str], *cohorts: str) -> np.ndarray:
        """In each cohort (a string of studies), averaged over the named fits."""
        rows = np.flatnonzero(np.isin(study, list("".join(cohorts))))
        parts = [np.isin(study[rows], list(cohort)) for cohort in cohorts]
        scores = [score(models[analysis, name], Samples(new, rows)) for name in names]
        return np.mean([[auc(labels[rows][part], one[part]) for part in parts] for one in scores], axis=0)

    def folds(pattern: str) -> list[str]:
        return [pattern.format(number) for number in range(1, 6)]

    cases = (
        data.samples["label"]
        .eq("case")
        .groupby(data.samples["study"])
        .agg(["sum", "size"])
        .loc[list(SOURCES)]
    )
    weights = cases["sum"] * (1 - cases["sum"] / cases["size"])
    overall, *by_study = true_aucs("pooled", folds("all/fold {}"), SOURCES, *SOURCES)
    left_out = {source: true_aucs("loso", [source], source)[0] for source in SOURCES}
    both, alone = (
        true_aucs("baselines", folds(f"pooled/all/fold {{}}/{entrant}"), SOURCES)[0]
        for entrant in (baselines.BOTH, "covariates")
    )
    truths = [
        ("pooled", ("pooled", "all", "auc", ""), overall),
        (
            "pooled, within studies",
            ("pooled", "all", "auc", "within studies"),
            np.average(by_study, weights=weights),
        ),
        ("within", ("within", "A", "auc", ""), true_aucs("within", folds("A/fold {}"), "A")[0]),
        *(
            ("transfer", ("transfer", one, "auc", ""), true_aucs("transfer", [one], one)[0])
            for one in BENCHMARKS
        ),
        *(("loso, each study", ("loso", one, "auc", ""), value) for one, value in left_out.items()),
        ("loso mean", ("loso", "macro", "auc", ""), np.mean(list(left_out.values()))),
        ("profile_adds", ("baselines", "all", "profile_adds", ""), both - alone),
    ]
    coverage = []
    for kind, (analysis, *key), true in truths:
        metric = writeups[analysis].metrics[tuple(key)]
        coverage.append({"interval": kind, "true": true, "covered": metric.low <= true <= metric.high})
    verdicts = judge(question for writeup in writeups.values() for question in writeup.questions)
    return coverage, [{"project": seed, **verdict.model_dump()} for verdict in verdicts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--estimator", default=ModelSettings().estimator)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--signal", type=float, default=0, help="added to four of 40 log abundances in cases")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    model = ModelSettings(estimator=options.estimator)
    trials = Parallel(options.jobs)(
        delayed(trial)(seed, options.signal, model) for seed in range(options.projects)
    )
    coverage, verdicts = (
        pd.DataFrame([row for rows in part for row in rows]) for part in zip(*trials, strict=True)
    )
    supported = verdicts["verdict"].eq("supported")
    print(f"Simulated: {vars(options)}")
    print(f"Projects with a supported verdict: {supported.groupby(verdicts['project']).any().mean():.1%}")
    print(
        supported.groupby([verdicts["question"], verdicts["cohort"]])
        .mean()
        .rename("supported")
        .round(3)
        .to_string()
    )
    summary = coverage.groupby("interval", sort=False).agg(
        n=("true", "size"), true=("true", "mean"), covered=("covered", "mean")
    )
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
