"""The parts of `benchmarks.faults` that ask whether noise can pass, and whether clean studies do."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.leak_kinds import LEAKS, Draw, Drawn, Leak
from benchmarks.populations import Population
from cohort_audit.audits.models.estimators import penalty
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.review import Review
from cohort_audit.contracts.state import StudyState
from cohort_audit.pipeline.run.examine import examine

SIGNAL = 0.7
FEW_FEATURES = 5
OUTCOMES = ("stopped", "withheld", "named", "no signal", "claims signal")
PROJECT = (
    'name = "leaks"\ntarget = "disease"\nsimulated = true\nstudies = "?.toml"\nfeatures.kind = "{kind}"\n'
)
STUDY = """id = "{id}"
role = "{role}"
metadata = [{{ file = "{id}.csv", key = "id" }}]
profiles.file = "{id}.tsv"
fields.specimen.column = "specimen"
fields.label = {{ column = "arm", map = {{ a = "case", b = "control" }} }}
"""


def reviewed(draw: Draw, folder: Path) -> Review:
    """Only the label and the specimen are declared, and the samples' ids say nothing."""
    for old in folder.glob("*.toml"):
        old.unlink()
    (folder / "audit.toml").write_text(PROJECT.format(kind=draw.population.kind))
    for id, study in zip("ABC", draw.studies, strict=False):
        ids = [f"{id}{number}" for number in draw.rng.permutation(len(study.table)) + 1000]
        metadata = study.metadata.drop(columns="is_case").assign(arm=np.where(study.is_case, "a", "b"))
        metadata["specimen"] = (
            metadata.reindex(columns=["specimen"])["specimen"].astype(object).fillna(draw.population.specimen)
        )
        metadata.set_axis(ids).sort_index().to_csv(folder / f"{id}.csv", index_label="id")
        table = study.table.loc[:, study.table.any()].set_axis(ids).sort_index()
        table.to_csv(folder / f"{id}.tsv", sep="\t", index_label="id", float_format="%.8g")
        scale = 'profiles.scale = "log2"' if draw.population.kind == "genes" else ""
        (folder / f"{id}.toml").write_text(
            STUDY.format(id=id, role="benchmark" if id == "B" else "source") + scale
        )
    return examine(folder, []).review


def _scores(train: np.ndarray, is_case: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Two columns: from all features, and from the best few, as one leak would drown among hundreds."""
    best = np.argsort(-np.abs(train[is_case].mean(axis=0) - train[~is_case].mean(axis=0)))[:FEW_FEATURES]
    return np.column_stack(
        [
            LogisticRegression(**penalty(0.1))
            .fit(train[:, chosen], is_case)
            .decision_function(test[:, chosen])
            for chosen in (slice(None), best)
        ]
    )


def _best_auc(is_case: np.ndarray, scores: np.ndarray) -> float:
    return max(roc_auc_score(is_case, column) for column in scores.T)


def auc(
    tables: Sequence[pd.DataFrame], labels: Sequence[np.ndarray], groups: Sequence[object] | np.ndarray
) -> float:
    """From the first study to the second; or within the only one, in five folds of whole groups."""
    ranked = [table.rank() for table in tables[0].align(tables[-1], "inner", axis=1)]
    ranks = [((table - table.mean()) / table.std(ddof=0)).fillna(0).to_numpy() for table in ranked]
    if len(tables) == 2:
        return _best_auc(labels[1], _scores(ranks[0], labels[0], ranks[1]))
    values, is_case = ranks[0], labels[0]
    scores = np.empty((len(values), 2))
    for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(values, is_case, groups):
        scores[test] = _scores(values[train], is_case[train], values[test])
    return _best_auc(is_case, scores)


def _relative(table: pd.DataFrame, population: Population) -> pd.DataFrame:
    return table.div(table.sum(axis=1), axis=0) if population.kind == "taxa" else table


def unaudited_auc(draw: Draw, groups: Sequence[object] | np.ndarray | None = None) -> float:
    tables = [_relative(study.table, draw.population) for study in draw.studies]
    return auc(
        tables, [study.is_case for study in draw.studies], range(len(tables[0])) if groups is None else groups
    )


def _validated(study: StudyState) -> tuple[pd.DataFrame, np.ndarray]:
    profiles = study.profiles(study.profiled).features
    table = pd.DataFrame(profiles.dense(profiles.features), profiles.samples, profiles.features)
    return table, np.array([study.label(sample) == "case" for sample in profiles.samples])


def outcome(draw: Draw, leak: Leak, folder: Path) -> tuple[str, str]:
    """One of `OUTCOMES`, and its cause."""
    try:
        review = reviewed(draw, folder)
    except InputError:
        return "stopped", "unreadable"
    if broken := review.findings.broken_rules:
        return "stopped", " and ".join(broken)
    for rule, finding in review.findings.items:
        if finding.spoils:
            return "withheld", rule.id
    for rule, _ in review.findings.items:
        if rule.id in leak.named_by:
            return "named", rule.id
    tables, labels = zip(*map(_validated, review.project), strict=True)
    groups = [review.project.unit_of.get(("A", sample), ("A", sample))[1] for sample in tables[0].index]
    found = auc([_relative(table, draw.population) for table in tables], labels, groups)
    return ("claims signal", f"missed in {draw.population.name}") if found > SIGNAL else ("no signal", "")


def planted(name: str, everyone: Sequence[Population], number: int) -> Draw:
    """That trial of a leak."""
    suitable = list(filter(LEAKS[name].populations, everyone))
    draw = Draw(suitable[number % len(suitable)], np.random.default_rng([zlib.crc32(name.encode()), number]))
    LEAKS[name].plant(draw)
    return draw


def print_leaks(everyone: Sequence[Population], trials: int, only: str, folder: Path) -> None:
    print(f"{f'of {trials} trials each':46}{'unaudited':>10}", *(f"{name:>10}" for name in OUTCOMES))
    for name, leak in LEAKS.items():
        if only not in name:
            continue
        tally, causes = Counter[str](), Counter[str]()
        for number in range(trials):
            draw = planted(name, everyone, number)
            tally["unaudited"] += unaudited_auc(draw) > SIGNAL
            found, cause = outcome(draw, leak, folder)
            if found == "claims signal" and draw.true_units is not None:
                by_chance = unaudited_auc(draw, draw.true_units) > SIGNAL
                cause = "chance, as the true units score as much" if by_chance else cause
            tally[found] += 1
            causes[cause] += 1
        counts = (f"{tally[column]:10}" for column in OUTCOMES)
        listed = "; ".join(f"{cause} {count}" for cause, count in causes.most_common() if cause)
        print(f"{name:46}{tally['unaudited']:10}", *counts, f"  {listed}", flush=True)


def clean_draw(population: Population, rng: np.random.Generator) -> Draw:
    """One to three studies of different people with their own labels, so that real markers are there."""
    draw, is_case = Draw(population, rng), population.people["is_case"].to_numpy(dtype=bool)
    studies = draw.choose((1, 2, 3))
    per_class = min(draw.choose((10, 20, 50)), is_case.sum() // studies, (~is_case).sum() // studies)
    by_class = [rng.permutation(np.flatnonzero(rows)) for rows in (is_case, ~is_case)]
    for start in range(0, studies * per_class, per_class):
        rows = np.concatenate([members[start : start + per_class] for members in by_class])
        metadata = population.people.iloc[rows].assign(plate=rng.choice(["P1", "P2", "P3"], len(rows)))
        draw.studies.append(Drawn(population.table.iloc[rows], metadata))
    return draw


def print_clean(everyone: Sequence[Population], resamples: int, folder: Path) -> None:
    stopped, withheld, warned = 0, 0, Counter[str]()
    for number in range(resamples):
        draw = clean_draw(everyone[number % len(everyone)], np.random.default_rng(number))
        findings = reviewed(draw, folder).findings
        spoiling = {rule.id for rule, finding in findings.items if finding.spoils}
        stopped += bool(findings.broken_rules)
        withheld += bool(spoiling) and not findings.broken_rules
        warned.update({rule.id for rule, _ in findings.items})
        for rule in sorted({*findings.broken_rules, *spoiling}):
            message = next(finding.message for found, finding in findings.items if found.id == rule)
            print(f"resample {number} ({draw.population.name}): {rule}: {message}")
    print(f"of {resamples} clean resamples, {stopped} are stopped and {withheld} more lose a verdict")
    print("with any finding of a rule:", ", ".join(f"{rule} {count}" for rule, count in warned.most_common()))
