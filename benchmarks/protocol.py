"""Speed and memory of the whole protocol, on a simulated project of the audited paper's size.

    python -m benchmarks.protocol [--repeats 0.2] [--scale 0.05] [--jobs N]

It runs the protocol three times: through the scheduler with an empty cache, again unchanged, and as a plain
sequential script. The script runs one analysis after another and one single-threaded fit at a time. It has
the same vectorised statistics and reuses a model within an analysis, so it is no straw man. The bare fit time
is the time that it spends inside `CatBoostClassifier.fit`, counting each distinct fit once.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from contextlib import suppress
from unittest.mock import patch

from joblib import cpu_count

from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Arrays, Fitted
from cohort_audit.audits.evaluation.guard import Guard, fit_model, without_labels
from cohort_audit.audits.results import Metric
from cohort_audit.audits.writeup import Draft
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.analyses import choose_analyses, run_analyses
from cohort_audit.pipeline.run.fit_cache import digest
from cohort_audit.pipeline.run.workers import one_thread
from tests.audits.simulated import Plan, simulate


def paper_sized(scale: float) -> Validated:
    """10,228 samples in six sources, and six benchmarks of which two are linked to a source."""
    sources = {"S2": 218, "S3": 100, "S4": 90, "S5": 87, "S6": 50}
    benchmarks = {"B1": 50, "B2": 46, "B3": 80, "B4": 60, "B5": 87, "B6": 88}
    links = {"S2": ("B3",), "B3": ("S2",), "S6": ("B4",), "B4": ("S6",)}
    plans = [Plan("S1", people=max(30, round(9683 * scale)), case_rate=0.09, signal=0.3, age_gap=12)]
    for role, sizes in (("source", sources), ("benchmark", benchmarks)):
        plans += [
            Plan(
                name, role, max(12, round(size * scale)), signal=0.5, linked=links.get(name, ()), age_gap=None
            )
            for name, size in sizes.items()
        ]
    return simulate(*plans, features=200)


def scaled(repeats: float) -> AnalysisSettings:
    values = AnalysisSettings().model_dump()
    for table, key in (("seeds", "seeds"), ("permutation", "shuffles"), ("adaptation", "seeds")):
        values[table][key] = max(1, round(values[table][key] * repeats))
    for counts in (values, values["subgroups"]):
        counts["bootstrap"] = max(100, round(counts["bootstrap"] * repeats))
    return AnalysisSettings.model_validate(values)


def plain_script(
    data: Validated, model: ModelSettings, settings: AnalysisSettings
) -> tuple[list[Metric], list[float]]:
    """The metrics, and the bare time of each distinct CatBoost fit."""
    from catboost import CatBoostClassifier

    context, guard, unlabelled = Context(data, model, settings), Guard(data), without_labels(data)
    metrics: list[Metric] = []
    bare: dict[str, float] = {}
    key, fit_booster = "", CatBoostClassifier.fit

    def timed_fit(booster: CatBoostClassifier, pool: object) -> object:
        start = time.perf_counter()
        fit_booster(booster, pool)
        bare.setdefault(key, time.perf_counter() - start)
        return booster

    with patch.object(CatBoostClassifier, "fit", timed_fit), one_thread():
        for analysis in choose_analyses(data.kind, None):
            draft = Draft(analysis.name, analysis.title)
            steps = analysis.run(context, draft)
            results: dict[str, Arrays] = {}
            with suppress(StopIteration, Unsupported):
                batch = next(steps)
                while True:
                    done: dict[str, Fitted] = {}
                    for fit in batch:
                        job = guard.admit(analysis.name, fit)
                        if (key := digest([job])) not in results:
                            results[key] = fit_model(job, unlabelled)
                        done[fit.name] = guard.release(analysis.name, fit, job, results[key])
                    batch = steps.send(done)
            metrics += draft.metrics.values()
    return metrics, list(bare.values())


def peak_gigabytes(who: int) -> float:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=float, default=1, help="share of the shuffles, seeds and draws")
    parser.add_argument("--scale", type=float, default=1, help="share of the samples")
    parser.add_argument("--iterations", type=int, default=ModelSettings().iterations, help="CatBoost trees")
    parser.add_argument("--jobs", type=int, default=cpu_count())
    options = parser.parse_args()
    data, settings = paper_sized(options.scale), scaled(options.repeats)
    model = ModelSettings(iterations=options.iterations)
    print(
        f"Simulated: {len(data.samples):,} samples, {data.max_features} features; {vars(options)}", flush=True
    )

    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["COHORT_AUDIT_CACHE"] = cache
        for name in ("first run", "unchanged rerun"):
            start = time.perf_counter()
            audit = run_analyses(data, model, settings, jobs=options.jobs)
            seconds.append(time.perf_counter() - start)
            print(f"{name}: {seconds[-1]:.1f} s, {len(audit.fits):,} fits on record", flush=True)
    first, rerun = seconds
    parent = peak_gigabytes(resource.RUSAGE_SELF)
    worker = peak_gigabytes(resource.RUSAGE_CHILDREN) if options.jobs > 1 else parent

    start = time.perf_counter()
    metrics, bare = plain_script(data, model, settings)
    sequential = time.perf_counter() - start
    if metrics != [metric for section in audit.sections for metric in section.metrics]:
        sys.exit("The script and the scheduler disagree, so their times cannot be compared.")
    print(f"plain script: {sequential:.1f} s, with identical metrics")
    print(f"bare fit time: {sum(bare):.1f} s in {len(bare):,} distinct CatBoost fits\n")
    print(
        f"first run / (bare fit time / jobs)  {first / (sum(bare) / options.jobs):6.2f}  target: at most 1.15"
    )
    print(f"plain script / first run            {sequential / first:6.2f}  target: at least 1.7")
    print(f"rerun / first run                   {rerun / first:6.1%}  target: at most 5%")
    print(f"peak of a worker, GB                {worker:6.2f}  target: under 2 (parent: {parent:.2f})")


if __name__ == "__main__":
    main()
