"""The error rate and power of `associations`: on the cancer cohorts, and on simulated designs.

    COHORT_AUDIT_DATA=FOLDER python -m benchmarks.associations [--runs 100] [--only cancer|simulated]

Where no feature differs, a false discovery rate of 5% allows any q < 0.05 in 5 runs of 100.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr
from scipy.stats import wilcoxon

from benchmarks.cost import data_folder
from cohort_audit.audits.analyses.associations.search import FDR, MIN_CARRIERS, search
from cohort_audit.audits.evaluation.layout import labels_of, layout_of
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.stats.differential import benjamini_hochberg
from cohort_audit.audits.stats.resampling import shuffle_labels
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.validated import StudyFacts, Validated
from cohort_audit.pipeline.run.checked import checked_project
from cohort_audit.registry.warehouse.validated import read_fittable

EXAMPLE = Path(__file__).parents[1] / "examples/colorectal-cancer/audit.toml"
LEADING = (
    "meta_mOTU_v2_5867",
    "Gemella morbillorum",
    "Parvimonas micra",
    "animalis",
    "Peptostreptococcus stomatis",
)
"""The first five of a Wilcoxon test blocked by study and colonoscopy."""
FEATURES, PLANTED = 300, 10


@dataclass(frozen=True)
class Scenario:
    studies: int = 1
    cases: int = 50
    controls: int = 50
    visits: tuple[int, int] = (1, 1)
    """The samples that a case gives, and a control."""
    paired: bool = False
    batch: float = 0.0
    """How far the plate moves features; three cases in four then lie on the second plate."""
    age: float = 0.0
    """How many SDs older cases are; age then moves features."""
    depth: float = 1.0
    """How many times deeper cases are sequenced."""
    missing: float = 0.0
    """Above zero: measurements, of which cases lack this share and controls a third as much."""


SCENARIOS = {
    "one study, 50 + 50": Scenario(),
    "one study, 10 + 10": Scenario(cases=10, controls=10),
    "one study, 20 + 200": Scenario(cases=20, controls=200),
    "eight studies, 6 + 12 each": Scenario(studies=8, cases=6, controls=12),
    "four visits a person, 25 + 25": Scenario(cases=25, controls=25, visits=(4, 4)),
    "20 cases once, 80 controls four times": Scenario(cases=20, controls=80, visits=(1, 4)),
    "40 people under both labels": Scenario(cases=40, controls=40, paired=True),
    "20 people under both labels": Scenario(cases=20, controls=20, paired=True),
    "three studies, plates follow the label": Scenario(studies=3, batch=1.5),
    "three studies, cases older": Scenario(studies=3, age=1.0),
    "three studies, cases three times deeper": Scenario(studies=3, depth=3.0),
    "measurements with gaps, cases older": Scenario(missing=0.45, age=1.0),
}


def _study(
    name: str, plan: Scenario, level: np.ndarray, signal: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    groups = np.arange(plan.cases + plan.controls)
    group = np.repeat(groups, np.where(groups < plan.cases, *plan.visits))
    is_case, person = group < plan.cases, group % plan.cases if plan.paired else group
    age = (rng.normal(size=len(groups)) + plan.age * (groups < plan.cases))[person]
    plate = rng.random(len(group)) < np.where(is_case & (plan.batch > 0), 0.75, 0.25)
    logs = level + rng.normal(0, 0.5, FEATURES) + rng.normal(0, 1.2, (len(groups), FEATURES))[person]
    logs += rng.normal(0, 1.2, logs.shape) + np.outer(plate, rng.normal(0, plan.batch, FEATURES))
    logs += np.outer(age, rng.normal(0, plan.age, FEATURES))
    logs[:, :PLANTED] += signal * is_case[:, None]
    reads = (rng.lognormal(8.5, 0.7, len(group)) * np.where(is_case, plan.depth, 1)).round()
    if plan.missing:
        lacking = rng.random(logs.shape) < np.where(is_case, plan.missing, plan.missing / 3)[:, None]
        values, reads = np.where(lacking, np.nan, logs), np.full(len(group), np.nan)
    else:
        shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
        values = rng.multinomial(reads.astype(int), shares).astype(float)
    samples = {
        "study": name,
        "sample": [f"s{number:04d}" for number in range(len(group))],
        "label": np.where(is_case, "case", "control"),
        "unit": [f"{name}/{number}" for number in person],
        "specimen": "stool",
        "reads": reads,
        "age": age,
        "plate": np.where(plate, "p2", "p1"),
    }
    return pd.DataFrame(samples), values


def simulated(plan: Scenario, signal: float, rng: np.random.Generator) -> Validated:
    """Taxa from rare to ubiquitous. The first PLANTED are rare, and `signal` raises their logs in cases."""
    level = np.concatenate([np.full(PLANTED, -4.0), rng.normal(-1, 2.5, FEATURES - PLANTED)])
    names = [f"S{number}" for number in range(plan.studies)]
    tables, blocks = zip(*(_study(name, plan, level, signal, rng) for name in names), strict=True)
    samples, values = pd.concat(tables, ignore_index=True), np.vstack(blocks)
    features = tuple(f"F{number:03d}" for number in range(FEATURES))
    return Validated(
        kind="measurements" if plan.missing else "taxa",
        studies={name: StudyFacts(name, "source", "linear" if plan.missing else "counts") for name in names},
        samples=samples,
        covariates=samples[["age"]],
        profiles=Profiles(
            tuple(samples["sample"]), features, values if plan.missing else sparse.csr_array(values)
        ),
        batches=samples[["plate"]],
    )


def shuffled(data: Validated, rng: np.random.Generator) -> Validated:
    layout = layout_of(data)
    labels = shuffle_labels(labels_of(data), layout.unit, layout.study, rng)
    return replace(data, samples=data.samples.assign(label=np.where(labels, "case", "control")))


def blocked_wilcoxon(data: Validated) -> np.ndarray:
    """The yardstick: van Elteren's test of the samples, blocked by study and adjusted for nothing. Its q."""
    score, variance = np.zeros((2, len(data.profiles.features)))
    layout, labels = layout_of(data), labels_of(data)
    for study in (study for study in layout.ids if not data.studies[study].spoiled_by):
        rows = layout.rows_of(study)
        ranks = Samples(data, rows).values(data.profiles.features).rank(pct=True)
        size, cases = ranks.count(), ranks[labels[rows]].count()
        score += (ranks - ranks.mean())[labels[rows]].sum().to_numpy()
        variance += (ranks.var() * cases * (size - cases) / size).to_numpy()
    return benjamini_hochberg(2 * ndtr(-np.abs(score) / np.sqrt(np.where(variance > 1e-9, variance, np.nan))))


def signed_rank(data: Validated) -> np.ndarray:
    """The yardstick of a paired study, whose cases and controls come in the same order. Its q."""
    labels = labels_of(data)
    values = Samples(data, np.arange(len(labels))).values(data.profiles.features).to_numpy()
    differences, p = values[labels] - values[~labels], np.full(values.shape[1], np.nan)
    testable = np.count_nonzero(differences, axis=0) >= MIN_CARRIERS
    p[testable] = wilcoxon(differences[:, testable], method="approx").pvalue
    return benjamini_hochberg(p)


def null_runs(draw: Callable[[], Validated], runs: int) -> str:
    ours = plain = 0
    for _ in range(runs):
        data = draw()
        ours += (search(data).summary["q"] < FDR).any()
        plain += (blocked_wilcoxon(data) < FDR).any()
    return f"any q < {FDR} in {ours:3} of {runs} runs (Wilcoxon: {plain:3})"


def power(plan: Scenario, rng: np.random.Generator) -> str:
    ours, plain, paired = [], [], []
    for _ in range(20):
        data = simulated(plan, 3, rng)
        ours.append(search(data).summary["q"].reindex(data.profiles.features[:PLANTED]) < FDR)
        plain.append(blocked_wilcoxon(data)[:PLANTED] < FDR)
        if plan.paired:
            paired.append(signed_rank(data)[:PLANTED] < FDR)
    also = f"; signed-rank: {np.mean(paired):4.0%}" if paired else ""
    return f"finds {np.mean(ours):4.0%} of rare markers (Wilcoxon: {np.mean(plain):4.0%}{also})"


def cancer(runs: int) -> None:
    with checked_project(EXAMPLE, [data_folder()]) as (examined, warehouse):
        data = read_fittable(warehouse, examined.review.project.records)
    started = time.process_time()
    found = search(data)
    table = found.summary
    print(f"{len(table)} mOTUs in {time.process_time() - started:.2f} s of CPU; left out: {found.left_out}")
    print(f"{(table['q'] < FDR).sum()} have q < {FDR}")
    for marker in LEADING:
        rank = int(np.flatnonzero(table.index.str.contains(marker))[0])
        row, fixed = table.iloc[rank], table["q_fixed"].rank(method="min").iloc[rank]
        print(
            f"  rank {rank + 1:3} ({fixed:.0f} by q_fixed)  q {row['q']:.0e}  I² {row['i2']:.2f}  {row.name}"
        )

    # Shuffled labels follow no confounder, so the study that one spoils comes back.
    sound = replace(data, studies={id: replace(facts, spoiled_by=()) for id, facts in data.studies.items()})
    others = {id: replace(facts, spoiled_by=("set aside",)) for id, facts in data.studies.items()}
    alone = replace(data, studies=others | {"FR-CRC": data.studies["FR-CRC"]})
    for name, chosen in {"shuffled, five studies": sound, "shuffled, FR-CRC alone": alone}.items():
        print(f"{name:42}{null_runs(partial(shuffled, chosen, np.random.default_rng(0)), runs)}")


def designs(runs: int) -> None:
    for name, plan in SCENARIOS.items():
        rng = np.random.default_rng(0)
        null = null_runs(partial(simulated, plan, 0, rng), runs)
        print(f"{name:42}{null}; {power(plan, rng)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", choices=["cancer", "simulated"])
    options = parser.parse_args()
    if options.only != "cancer":
        print("Simulated")
        designs(options.runs)
    if options.only != "simulated":
        print("Colorectal cancer")
        cancer(options.runs)


if __name__ == "__main__":
    main()
