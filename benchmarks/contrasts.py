"""Do several contrasts keep their error rate, and is specificity told from one shared signal?

    python -m benchmarks.contrasts [null] [specificity] [time] [--projects 100]

All projects are simulated: two sources with the groups X, Y and health, and a logistic model.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cost import AUDIT, measure
from cohort_audit.audits.results import Verdict
from cohort_audit.pipeline.run.examine import examine
from cohort_audit.pipeline.run.fitting import RunOptions, analyse
from cohort_audit.pipeline.run.gate import Gate

CONTRASTS = {"X": ("X", "health"), "Y": ("Y", "health"), "X-Y": ("X", "Y")}
Shifts = Mapping[str, tuple[float, float]]
"""For a group, by how many deviations it differs in each of two sets of five features."""
DISEASES: dict[str, Shifts] = {
    "one shared signal": {"X": (1.3, 0), "Y": (1.3, 0)},
    "one signal, milder in Y": {"X": (1.3, 0), "Y": (0.85, 0)},
    "a signal each": {"X": (1.3, 0), "Y": (0, 1.3)},
}
_STUDY = """id = "{id}"
role = "source"
metadata = [{{ file = "{id}.csv", key = "id" }}]
profiles = {{ file = "{id}.values.csv", scale = "log2" }}
fields.specimen.value = "plasma"
fields.label = {{ column = "group", map = {{ X = "X", Y = "Y", health = "health" }} }}
"""


def write_project(
    folder: Path, seed: int, shifts: Shifts, contrasts: Sequence[str] = tuple(CONTRASTS)
) -> Path:
    rng, text = np.random.default_rng(seed), 'name = "groups"\ntarget = "disease"\nsimulated = true\n'
    text += 'features.kind = "measurements"\nmodel.estimator = "logistic"\n'
    for name in contrasts:
        text += '[[contrasts]]\nname = "{}"\ncases = "{}"\ncontrols = "{}"\n'.format(name, *CONTRASTS[name])
    (folder / "studies").mkdir(parents=True)
    (folder / "audit.toml").write_text(text)
    for id in "AB":
        groups = rng.permutation(np.repeat(["X", "Y", "health"], rng.integers(25, 45, 3)))
        ids = pd.Index([f"{id}{number}" for number in range(len(groups))], name="id")
        values = rng.normal(8 + rng.normal(0, 0.5, 30), 1, (len(groups), 30))
        values[:, :10] += np.repeat([shifts.get(group, (0, 0)) for group in groups], 5, axis=1)
        metadata = pd.DataFrame({"group": groups, "age": rng.integers(20, 80, len(groups))}, ids)
        metadata.to_csv(folder / f"studies/{id}.csv")
        pd.DataFrame(values.round(3), ids).add_prefix("m").to_csv(folder / f"studies/{id}.values.csv")
        (folder / f"studies/{id}.toml").write_text(_STUDY.format(id=id))
    return folder


def verdicts(seed: int, shifts: Shifts, only: Sequence[str]) -> list[Verdict]:
    with tempfile.TemporaryDirectory() as name:
        examined, file = examine(write_project(Path(name), seed, shifts), []), Path(name, "warehouse")
        Gate(file, examined.review).publish({})
        if examined.review.blocking_rules:
            return []
        return analyse(examined, file, RunOptions("run", Path(name), only=only), None).verdicts


def _time() -> None:
    """A second run takes its fits from the cache, so what is left is the time beyond them."""
    with tempfile.TemporaryDirectory() as name:
        seconds = []
        for contrasts in (["X"], list(CONTRASTS)):
            folder = write_project(Path(name, str(len(contrasts))), 0, DISEASES["a signal each"], contrasts)
            costs = [measure(*AUDIT, "run", folder, "--jobs", 1, cache=Path(name, "cache")) for _ in range(2)]
            seconds.append(costs[-1].seconds)
    print(f"one contrast {seconds[0]:.1f} s, three {seconds[1]:.1f} s: {seconds[1] / seconds[0]:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["null", "specificity", "time"])
    parser.add_argument("--projects", type=int, default=100)
    args = parser.parse_args()
    for title, shifts in DISEASES.items() if "specificity" in args.parts else ():
        runs = (verdicts(seed, shifts, ["pooled", "specificity"]) for seed in range(args.projects // 5))
        found = [v for run in runs for v in run if (v.contrast, v.question) == ("X", "specificity")]
        mean = np.mean([verdict.value for verdict in found if verdict.value])
        print(f"{title}: X against Y {mean:.2f}; {dict(Counter(v.verdict for v in found))}", flush=True)
    if "null" in args.parts:
        only = ["pooled", "loso", "baselines", "specificity"]
        null = [[v.verdict for v in verdicts(seed, {}, only)] for seed in range(args.projects)]
        supported, asked = sum("supported" in run for run in null), sum(map(len, null))
        print(
            f"no signal: {supported} of {len(null)} projects have a supported verdict, among {asked} verdicts"
        )
    if "time" in args.parts:
        _time()


if __name__ == "__main__":
    main()
