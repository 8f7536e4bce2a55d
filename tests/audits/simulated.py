"""Simulated `Validated` values, with a quirk for each test."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.validated import StudyFacts, Validated
from cohort_audit.pipeline.run.analyses import choose_analyses, run_analyses

LOGISTIC = ModelSettings(estimator="logistic")
SMALL_CATBOOST = ModelSettings(estimator="catboost", iterations=10)
FEW_REPEATS = {
    "bootstrap": 200,
    "panel": {"size": 5},
    "seeds": {"seeds": 2, "rows": 30},
    "permutation": {"shuffles": 3},
    "subgroups": {"bootstrap": 100},
    "markers": {"shuffles": 10},
    "adaptation": {"seeds": 1, "labels": [0, 10]},
    "rarefaction": {"seeds": 1, "depths": [2000, 50]},
}


@dataclass(frozen=True)
class Plan:
    id: str
    role: str = "source"
    people: int = 60
    case_rate: float = 0.5
    signal: float = 1.0
    """Added to the log abundance of the first four genera in cases."""
    batch: float = 0.3
    repeats: int = 1
    paired: bool = False
    """Each person gives a case and a control sample."""
    linked: tuple = ()
    lifted: tuple = ()
    country: str | None = None
    has_subjects: bool = True
    counts: bool = True
    age_gap: float | None = 0.0
    """How much older cases are; None for a study without covariates."""
    never: tuple = ()
    """Positions of genera that the study never observes."""


def simulate(*plans, features=20, seed=0, **options):
    rng = np.random.default_rng(seed)
    names = tuple(f"G{index:03d}" for index in range(features))
    base = rng.normal(0, 0.5, features)
    samples, covariates, values = [], [], []
    for plan in sorted(plans, key=lambda plan: plan.id):
        person = np.repeat(np.arange(plan.people), 2 if plan.paired else plan.repeats)
        is_case = (rng.permutation(plan.people) < round(plan.people * plan.case_rate))[person]
        if plan.paired:
            is_case = np.arange(len(person)) % 2 == 0
        logs = base + rng.normal(0, plan.batch, features) + rng.normal(0, 1, (plan.people, features))[person]
        logs += rng.normal(0, 0.1, logs.shape)
        logs[:, :4] += plan.signal * is_case[:, None]
        shares = np.exp(logs)
        shares[:, list(plan.never)] = 0
        shares /= shares.sum(axis=1, keepdims=True)
        reads = rng.integers(3000, 9000, len(person))
        values.append(rng.multinomial(reads, shares).astype(float) if plan.counts else shares)
        subjects = [f"{plan.id}:{index}" for index in person]
        samples.append(
            pd.DataFrame(
                {
                    "study": plan.id,
                    "sample": [f"s{index:05d}" for index in range(len(person))],
                    "role": plan.role,
                    "label": np.where(is_case, "case", "control"),
                    "unit": subjects,
                    "subject": subjects,
                    "specimen": "saliva",
                    "reads": reads.astype(float) if plan.counts else np.nan,
                }
            )
        )
        known = pd.DataFrame(
            {
                "age": rng.normal(50, 10, plan.people)[person].round() + (plan.age_gap or 0) * is_case,
                "sex": rng.choice(["female", "male"], plan.people)[person],
            }
        )
        covariates.append(known.mask(np.full(known.shape, plan.age_gap is None)))
    table = pd.concat(samples, ignore_index=True)
    studies = {
        plan.id: StudyFacts(
            plan.id,
            plan.role,
            "counts" if plan.counts else "proportions",
            frozenset(plan.linked),
            frozenset(plan.lifted),
            plan.country,
            plan.has_subjects,
            "sample" if plan.paired else "subject",
        )
        for plan in plans
    }
    profiles = Profiles(tuple(table["sample"]), names, sparse.csr_array(np.vstack(values)))
    return Validated("taxa", studies, table, pd.concat(covariates, ignore_index=True), profiles, **options)


def paper_design(**options):
    """Four sources and three benchmarks; benchmark X is linked to source A, and through it to B."""
    return simulate(
        Plan("A", linked=("B", "X"), country="a"),
        Plan("B", linked=("A", "X"), country="a"),
        Plan("C", people=90, country="c", has_subjects=False),
        Plan("D", people=30, repeats=2, country="d"),
        Plan("E", country="d"),
        Plan("X", "benchmark", linked=("A", "B"), country="x"),
        Plan("Y", "benchmark", country="y"),
        Plan("Z", "benchmark", country="z", counts=False, age_gap=None),
        **options,
    )


def with_flipped_labels(data, study):
    flipped = data.samples["label"].map({"case": "control", "control": "case"})
    label = data.samples["label"].where(data.samples["study"] != study, flipped)
    return replace(data, samples=data.samples.assign(label=label))


def audit(data, *only, model=LOGISTIC, own=None, jobs=1, scheduler=None, **settings):
    chosen = AnalysisSettings.model_validate(FEW_REPEATS | settings)
    project = ProjectFile(name="test", target="test", features={"kind": data.kind})
    names = choose_analyses(project, only or None, everything=True)
    return run_analyses(data, model, chosen, names, own_model=own, jobs=jobs, scheduler=scheduler)


def metrics(result):
    return {metric.key: metric for section in result.sections for metric in section.metrics}


def verdicts(result):
    return {(verdict.question, verdict.cohort): verdict for verdict in result.verdicts}


def context_of(data, model=LOGISTIC, **settings):
    return Context(data, Recipe(model, KINDS[data.kind]), AnalysisSettings(**settings))
