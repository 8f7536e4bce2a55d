"""The review of outside results, on simulated people: `python -m benchmarks.review inflation|scale`."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import cohort_audit
from cohort_audit.pipeline.run.fitting import RunOptions
from cohort_audit.pipeline.run.stages import audit_project

_STUDY = """id = "A"
role = "source"
[[metadata]]
file = "../metadata.csv"
key = "id"
{profiles}
[fields]
subject = {{ column = "person" }}
specimen = {{ value = "stool" }}
label = {{ column = "group", map = {{ case = "case", control = "control" }} }}
"""


def write_people(folder: Path, people: int, visits: int, seed: int, settings: str) -> pd.DataFrame:
    """People who differ from each other, under labels that carry no signal. Returns their counts."""
    rng, taxa = np.random.default_rng(seed), 100
    person = np.repeat(np.arange(people), visits)
    logs = rng.normal(0, 1.5, taxa) + rng.normal(0, 1, (people, taxa))[person]
    shares = np.exp(logs + rng.normal(0, 0.7, logs.shape))
    counts = rng.multinomial(rng.integers(10_000, 30_000, len(person)), shares / shares.sum(axis=1)[:, None])
    ids = pd.Index([f"S{number:06}" for number in range(len(person))], name="id")
    groups = rng.permutation(np.resize(["case", "control"], people))[person]
    (folder / "studies").mkdir()
    pd.DataFrame({"person": [f"P{p}" for p in person], "group": groups}, ids).to_csv(folder / "metadata.csv")
    table = pd.DataFrame(counts, ids, [f"ASV{number}" for number in range(taxa)])
    table.to_csv(folder / "counts.csv")
    (folder / "studies/A.toml").write_text(_STUDY.format(profiles='[profiles]\nfile = "../counts.csv"'))
    project = 'name = "people"\ntarget = "nothing"\nsimulated = true\nfeatures = { rank = "feature" }\n'
    (folder / "audit.toml").write_text(project + settings)
    return table


def inflation(seeds: int, estimator: str) -> None:
    """A forest in random folds over 40 people with three samples each."""
    rows = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            counts = write_people(folder, 40, 3, seed, f'model = {{ estimator = "{estimator}" }}\n')
            y = pd.read_csv(folder / "metadata.csv", index_col="id")["group"]
            cv = StratifiedKFold(5, shuffle=True, random_state=seed)
            forest = RandomForestClassifier(100, random_state=seed)
            shares = counts.div(counts.sum(axis=1), axis=0)
            scores = cross_val_predict(forest, shares, y, cv=cv, method="predict_proba")[:, 0]
            review = cohort_audit.load(folder).review(pd.Series(scores, y.index), cv, y=y)
        found = review.metrics.query("cohort == 'all'").set_index("metric")["value"]
        named, supported = (
            "results.leak" in review.broken_rules,
            "supported" in set(review.verdicts["verdict"]),
        )
        rows.append((named, supported, found["auc"], found["inflation"]))
    table = pd.DataFrame(rows, columns=["results.leak", "supported", "auc", "inflation"])
    table["unexplained"] = table["auc"] - 0.5 - table["inflation"]
    print(table.astype(float).agg(["mean", "std"]).round(3))


def scale(scores: int) -> None:
    """A whole `run --only review` of 100 repeats of five random folds, over people with two samples each."""
    settings = 'model = { estimator = "logistic" }\n[[results]]\nname = "big"\nfile = "scores.csv"\n'
    # The first, small run pays for the imports.
    for size, traced in (
        (10_000, False),
        (scores // 10, False),
        (scores, False),
        (scores // 10, True),
        (scores, True),
    ):
        with tempfile.TemporaryDirectory() as name:
            folder, rng = Path(name), np.random.default_rng(0)
            ids = write_people(folder, size // 200, 2, int(traced), settings).index
            columns = {"sample": np.tile(ids, 100), "repeat": np.repeat(np.arange(100), len(ids))}
            table = pd.DataFrame({**columns, "fold": rng.integers(5, size=size), "score": rng.random(size)})
            table.to_csv(folder / "scores.csv", index=False)
            if traced:
                tracemalloc.start()
            start = time.process_time()
            audit_project(RunOptions("run", folder, only=["review"]))
            cost = f"{time.process_time() - start:.1f} s of CPU"
            if traced:
                cost = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB at the peak, in Python and NumPy"
                tracemalloc.stop()
        print(f"{size:,} scores of {len(ids):,} samples: {cost}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["inflation", "scale"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--estimator", default="ensemble")
    parser.add_argument("--scores", type=int, default=1_000_000)
    args = parser.parse_args()
    if args.what == "inflation":
        inflation(args.seeds, args.estimator)
    else:
        scale(args.scores)
