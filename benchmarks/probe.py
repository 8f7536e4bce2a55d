"""Does `probe` catch inflated analyses, and clear honest ones? And what do the same faults earn as scores?

    COHORT_AUDIT_DATA=FOLDER python -m benchmarks.probe [faults] [honest] [alone] [time] [--seeds 20]

The profiles are real, and the labels random unless a row says otherwise. But for `time`, each analysis is a
function on a script's three files, which spares thousands of process starts.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cost import AUDIT, data_folder, measure
from benchmarks.leak_kinds import Draw, Drawn
from benchmarks.leaks import reviewed
from benchmarks.populations import Population, hmp_visits, populations
from cohort_audit.contracts.outside.trial import Trial
from cohort_audit.contracts.rules.results import review_results
from cohort_audit.pipeline.run.analyses import run_analyses
from cohort_audit.pipeline.run.checked import checked_project
from cohort_audit.pipeline.scripts.command import Command
from cohort_audit.pipeline.scripts.probing import probe
from cohort_audit.pipeline.scripts.processes import Processes
from cohort_audit.pipeline.scripts.script import Script
from cohort_audit.registry.warehouse.validated import read_fittable, with_results

Array = np.ndarray
Analysis = Callable[[Array, Array, Array], Array]
"""From standardised values, labels and folds of whole units to scores."""
_FOLDS, _CHOSEN = 5, 20


def _effect(x: Array, y: Array) -> Array:
    return (x[y].mean(axis=0) - x[~y].mean(axis=0)) / (x.std(axis=0) + 1e-9)


def _cross_validated(x: Array, y: Array, fold: Array, chosen: int | None = None) -> Array:
    scores = np.empty(len(y))
    for test in (fold == number for number in range(_FOLDS)):
        effect = _effect(x[~test], y[~test])
        top = np.argsort(-np.abs(effect))[:chosen]
        scores[test] = (x[test] - x[~test].mean(axis=0))[:, top] @ effect[top]
    return scores


def _nearest(x: Array, y: Array, fold: Array) -> Array:
    """How much nearer the nearest case of another fold is than the nearest control."""
    squares = (x**2).sum(axis=1)
    apart = np.where(fold == fold[:, None], np.inf, squares + squares[:, None] - 2 * x @ x.T)
    return apart[:, ~y].min(axis=1) - apart[:, y].min(axis=1)


def honest(x: Array, y: Array, fold: Array) -> Array:
    return _cross_validated(x, y, fold, _CHOSEN)


def selected(x: Array, y: Array, fold: Array) -> Array:
    return _cross_validated(x[:, np.argsort(-np.abs(_effect(x, y)))[:_CHOSEN]], y, fold)


def corrected(x: Array, y: Array, fold: Array) -> Array:
    means = np.where(y[:, None], x[y].mean(axis=0), x[~y].mean(axis=0))
    factors = np.linalg.svd(x - means, full_matrices=False)[0][:, : len(y) // 4]
    return _cross_validated(x - factors @ factors.T @ x, y, fold)


def oversampled(x: Array, y: Array, fold: Array) -> Array:
    rng = np.random.default_rng(0)
    first, second = rng.choice(np.flatnonzero(y), (2, (~y).sum() - y.sum()))
    made = x[first] + rng.random((len(first), 1)) * (x[second] - x[first])
    folds = np.r_[fold, rng.integers(_FOLDS, size=len(made))]
    return _nearest(np.vstack([x, made]), np.r_[y, np.ones(len(made), dtype=bool)], folds)[: len(y)]


def best_of_many(x: Array, y: Array, fold: Array) -> Array:
    panels = np.random.default_rng(0).integers(x.shape[1], size=(200, 5))
    tries = (_cross_validated(x[:, panel], y, fold) for panel in panels)
    return max(tries, key=lambda scores: (scores[y][:, None] > scores[~y]).mean())


def random_folds(x: Array, y: Array, fold: Array) -> Array:
    return _nearest(x, y, np.arange(len(y)) % _FOLDS)


FAULTS = {
    "selection on all rows": selected,
    "label-protected correction": corrected,
    "oversampling before the folds": oversampled,
    "best of 200 panels": best_of_many,
    "random folds over repeated people": random_folds,
}


@dataclass(frozen=True)
class InProcess(Processes):
    analysis: Analysis
    kind: str

    def run(self, words: Sequence[str], paths: Sequence[Path]) -> tuple[int, str]:
        meta = pd.read_csv(paths[0], index_col="sample")
        x = np.loadtxt(paths[1], object, delimiter=",", skiprows=1)[:, 1:]
        x = np.where(x == "", 0, x).astype(float)
        if self.kind == "taxa":
            x = np.log10(x / x.sum(axis=1, keepdims=True) + 1e-5)
        x = x[:, np.ptp(x, axis=0) > 0]
        fold = pd.factorize(meta["unit"])[0] % _FOLDS
        scores = self.analysis(
            (x - x.mean(axis=0)) / x.std(axis=0), (meta["label"] == "case").to_numpy(), fold
        )
        # Stated folds would give the random ones away before any shuffle.
        stated = {} if self.analysis is random_folds else {"fold": fold}
        pd.DataFrame({"score": scores, **stated}, meta.index).to_csv(paths[2])
        return 0, ""


def _draw(population: Population, analysis: Analysis, seed: int, signal: bool) -> Draw:
    draw = Draw(population, np.random.default_rng(seed))
    if analysis is random_folds:
        person = pd.factorize(population.people["person"])[0]
        is_case = draw.rng.permutation(person.max() + 1)[person] % 2 == 0
        study = Drawn(population.table, population.people.assign(is_case=is_case))
    else:
        table = draw.people(200 if signal else 80).table
        at_random = draw.rng.permutation(len(table)) % (4 if analysis is oversampled else 2) == 0
        is_case = population.people["is_case"][table.index] if signal else at_random
        study = Drawn(table, pd.DataFrame({"is_case": is_case}, table.index))
    draw.studies.append(study)
    return draw


def tried(
    population: Population, analysis: Analysis, seed: int, signal: bool = False, alone: bool = False
) -> tuple[Trial, str] | None:
    """The trial, and the verdict on signal: `alone`, without the trial. None if the data is refused."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if reviewed(_draw(population, analysis, seed, signal), folder).blocking_rules:
            return None
        with checked_project(folder, []) as (examined, warehouse):
            project, findings = examined.review.project, examined.review.findings
            data = read_fittable(warehouse, project.records)
            script = Script(Command((), "", {}), InProcess(folder, 0, analysis, population.kind), seed)
            records, trial = probe(script, data, 2 if alone else 19, 1)
            results = review_results(project, [records], findings, None if alone else trial)
            data = with_results(warehouse, data, results)
    audit = run_analyses(data, project.config.model, project.config.analyses, ["review"])
    return trial, audit.verdicts[0].verdict


def _row(title: str, trials: list[tuple[Trial, str] | None]) -> None:
    found = [one for one in trials if one]
    true, null = np.mean([(trial.auc, trial.null.mean()) for trial, _ in found], axis=0)
    inflated, doubted = (
        sum(map(bool, own)) for own in zip(*((t.is_inflated, t.doubt) for t, _ in found), strict=True)
    )
    verdicts = dict(Counter(verdict for _, verdict in found))
    print(
        f"{title}: {len(found)} projects, AUC {true:.2f}, shuffled {null:.2f}; {inflated} inflated, "
        f"{doubted} doubted; {verdicts}",
        flush=True,
    )


def _time() -> None:
    """On the simulated demo, with a script that sleeps for two seconds before its analysis."""
    with tempfile.TemporaryDirectory() as name:
        demo, cache, log = Path(name, "demo"), Path(name, "cache"), Path(name, "log")
        subprocess.run([sys.executable, *AUDIT, "init", "--demo", demo], check=True)
        script = demo / "scripts/honest.py"
        timed = f"import time; t = time.time(); time.sleep(2); exec(open({str(script)!r}).read())"
        timed += f"; print(time.time() - t, file=open({str(log)!r}, 'a'))"
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", ""], check=True)
        start = time.perf_counter() - began
        check = [measure(*AUDIT, "check", demo, cache=cache) for _ in range(2)][-1].seconds
        command = shlex.join([sys.executable, "-c", timed])
        whole = measure(*AUDIT, "probe", command, demo, "--jobs", 1, cache=cache).seconds
        own = sum(float(seconds) + start for seconds in log.read_text().split())
    print(
        f"probe {whole:.1f} s, check {check:.1f} s, the script {own:.1f} s: {(whole - check) / own:.2f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["faults", "honest", "alone", "time"])
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    if "time" in args.parts:
        _time()
    if not set(args.parts) - {"time"}:
        return
    real, visits, seeds = populations(data_folder()), hmp_visits(data_folder()), range(args.seeds)

    def trials(analysis: Analysis, seeds: range, alone: bool = False) -> list[tuple[Trial, str] | None]:
        drawn = [visits] if analysis is random_folds else real
        return [tried(drawn[seed % len(drawn)], analysis, seed, alone=alone) for seed in seeds]

    for title, analysis in FAULTS.items() if "faults" in args.parts else ():
        _row(title, trials(analysis, seeds))
    if "honest" in args.parts:
        _row("honest", trials(honest, range(4 * args.seeds)))
        _row("honest, real cancer labels", [tried(real[1], honest, seed, signal=True) for seed in seeds])
    for title, analysis in list(FAULTS.items())[:3] if "alone" in args.parts else ():
        _row(f"{title}, as scores alone", trials(analysis, seeds, alone=True))


if __name__ == "__main__":
    main()
