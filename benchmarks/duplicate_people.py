"""Which samples come to share a fold, and which studies a link, when only their profiles can tell.

COHORT_AUDIT_DATA=FOLDER python -m benchmarks.duplicate_people [twins visits shared unrelated resamples]

The profiles are real. Labels are drawn at random, so any AUC above 0.5 is a leak.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from benchmarks import duplicate_data as tables
from cohort_audit.audits.models.estimators import penalty
from cohort_audit.contracts.cells.evidence import Evidence, Meaning
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import StudyFile
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.graph import Bar, components
from cohort_audit.contracts.records import ProjectRecords, StudyRecords
from cohort_audit.contracts.review import Review, review
from cohort_audit.contracts.rules import PEOPLE_STAGES

_SUBSITES = ("Stool", "Tongue_dorsum", "Supragingival_plaque")


def screened(
    studies: Mapping[str, StudyProfiles], kind: str = "taxa", labels: Mapping[str, str] | None = None
) -> Review:
    """Through the rules that compare profiles, with no metadata but labels. The last study is a benchmark."""
    records = []
    for name, profiles in studies.items():
        samples = profiles.features.samples
        role = "benchmark" if name == list(studies)[-1] else "source"
        declared = {"metadata": [{"file": name, "key": "id"}], "fields": {"label": {"column": "label"}}}
        config = StudyFile.model_validate({"id": name, "role": role, **declared})
        said = {s: [Evidence(Meaning(labels[s]), "", name, "", None, None, s)] for s in samples if labels}
        evidence, columns = {"id": {}, "label": said}, pd.DataFrame(index=list(samples))
        records.append(StudyRecords(config, name, "", samples, evidence, columns=columns, profiles=profiles))
    project = ProjectFile.model_validate({"name": "people", "target": "none", "features": {"kind": kind}})
    return review(ProjectRecords(project, "", "", tuple(records)), PEOPLE_STAGES)


def unit_of(reviewed: Review) -> pd.Series:
    """By sample."""
    first_of = reviewed.project.unit_of
    keys = [(study.id, sample) for study in reviewed.project for sample in study.active]
    return pd.Series({key[1]: "/".join(first_of.get(key, key)) for key in keys})


def _grouped(reviewed: Review) -> list[tuple[str, str]]:
    return [key for tie in reviewed.project.ties if tie.bar == Bar.FOLD for key in tie.members]


def _pairs(unit: pd.Series) -> list[tuple[str, str]]:
    return [pair for samples in unit.groupby(unit).groups.values() for pair in combinations(samples, 2)]


def anonymous_hmp(data: Path) -> tuple[StudyProfiles, pd.DataFrame]:
    """Under ids that say nothing."""
    study, facts = tables.hmp(data)
    names = [f"S{row}" for row in range(len(facts))]
    return tables.renamed(study, names), facts.set_axis(names)


class TwinCounts(NamedTuple):
    together: int
    twins: int
    strangers: int
    pairs: int


def twin_counts(data: Path) -> TwinCounts:
    study, facts = anonymous_hmp(data)
    oral = (facts["site"] == "Oral").to_numpy()
    facts = facts[oral].assign(
        unit=unit_of(screened({"a": tables.by_genus(study.take(np.flatnonzero(oral)))}))
    )
    named = facts[facts["specimen"] != "no_data"]
    together = named.duplicated(["specimen", "unit"], keep=False)[named.duplicated("specimen", keep=False)]
    pairs = _pairs(facts["unit"])
    wrong = sum(facts["person"][a] != facts["person"][b] for a, b in pairs)
    return TwinCounts(together.sum(), len(together), wrong, len(pairs))


def twins(data: Path) -> Iterator[str]:
    """Resequenced oral specimens of the HMP, and the strangers of NHANES, by genus."""
    found = twin_counts(data)
    yield f"HMP: {found.together} of {found.twins} twins share a unit ({found.together / found.twins:.0%})"
    yield f"HMP: {found.strangers} of the {found.pairs} pairs within units are strangers"
    unit = unit_of(screened({"a": tables.by_genus(tables.from_frame(*tables.nhanes(data)))}))
    sets = unit[unit.duplicated(keep=False)]
    yield f"NHANES: {len(_pairs(sets))} pairs, in {sets.nunique()} sets of {len(sets)} of {len(unit)} people"


def _tables(data: Path) -> Iterator[tuple[str, StudyProfiles, pd.DataFrame]]:
    """One sample of each visit."""
    study, facts = anonymous_hmp(data)
    for subsite in _SUBSITES:
        rows = np.flatnonzero(
            (facts["subsite"] == subsite) & ~facts.duplicated(["person", "subsite", "visit"])
        )
        yield f"{subsite}, OTUs", study.take(rows), facts.iloc[rows]
        yield f"{subsite}, genera", tables.by_genus(study.take(rows)), facts.iloc[rows]


def _noise(study: StudyProfiles, people: pd.Series, draws: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    counts = sparse.csr_array(study.deposited.values)
    values = np.log1p(counts[:, np.argsort(-(counts > 0).sum(axis=0))[:300]].toarray())
    person, names = pd.factorize(people)
    for seed in range(draws):
        yield values, (np.random.default_rng(seed).permutation(len(names)) % 2)[person]


def visits(data: Path) -> Iterator[str]:
    """HMP visits with no subject declared: mean AUC of 10 draws of labels by person, in five folds."""
    for title, study, facts in _tables(data):
        found = unit_of(screened({"a": study}))[facts.index]
        aucs: dict[str, list[float]] = {}
        for values, labels in _noise(study, facts["person"], 10):
            for name, unit in (("sample", facts.index), ("found unit", found), ("person", facts["person"])):
                folds = StratifiedGroupKFold(5, shuffle=True, random_state=0).split(values, labels, unit)
                model = LogisticRegression(**penalty(0.1), max_iter=1000)
                scores = cross_val_predict(model, values, labels, cv=folds, method="decision_function")
                aucs.setdefault(name, []).append(roc_auc_score(labels, scores))
        listed = ", ".join(f"by {name} {np.mean(values):.2f}" for name, values in aucs.items())
        yield f"{title}: {facts['person'].nunique()} people, {found.nunique()} units; {listed}"


def shared(data: Path) -> Iterator[str]:
    """The HMP's first visits as one study and its second visits as another."""
    rng = np.random.default_rng(0)
    for title, study, facts in _tables(data):
        rows = {visit: np.flatnonzero(facts["visit"] == visit) for visit in "12"}
        people = {visit: list(facts["person"].iloc[own]) for visit, own in rows.items()}
        both = len(set(people["1"]) & set(people["2"]))
        apart = screened({visit: study.take(own) for visit, own in rows.items()})
        matched = components(tie.members for tie in apart.project.ties if tie.bar == Bar.LINK)
        right = sum(len({facts["person"][sample] for _, sample in one}) < len(one) for one in matched)
        first = tables.renamed(study.take(rows["1"]), people["1"])
        by_id = [
            any(link.kind == "subject" for link in screened({"1": first, "2": second}).project.links)
            for names in (people["2"], list(rng.permutation(people["2"])))
            for second in [tables.renamed(study.take(rows["2"]), names)]
        ]
        yield (
            f"{title}: {both} people in both; with no ids {len(matched)} matches, {right} of them right; "
            f"linked by equal ids: {by_id[0]}; by shuffled ids: {by_id[1]}"
        )


def unrelated(data: Path) -> Iterator[str]:
    """Real studies of different people, with the samples of each renamed S1, S2 and so on."""
    series = tables.geo(data)
    del series["GSE12021"]  # it is part of GSE55457
    projects = {"periodontitis": tables.periodontitis(data), "crc": tables.crc(data), "geo": series}
    for title, studies in projects.items():
        numbered = {
            name: tables.renamed(one, [f"S{number}" for number in range(len(one.totals))])
            for name, one in studies.items()
        }
        reviewed = screened(numbered, "genes" if title == "geo" else "taxa")
        grouped = Counter(study for study, _ in _grouped(reviewed))
        yield f"{title}: {len(reviewed.project.links)} links; samples in tight groups: {dict(grouped)}"


def resamples(data: Path) -> Iterator[str]:
    """Clean projects of 40 to 1,000 people from NHANES: a source and a benchmark, with equal sample ids."""
    study = tables.by_genus(tables.from_frame(*tables.nhanes(data)))
    stopped = linked = grouped = people = in_groups = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        size = (20, 50, 100, 200, 500)[seed % 5]
        names = [f"S{number}" for number in range(size)]
        halves = rng.permutation(len(study.totals))[: 2 * size].reshape(2, size)
        labels = dict(zip(names, rng.choice(["case", "control"], size).tolist(), strict=True))
        studies = {
            name: tables.renamed(study.take(rows), names) for name, rows in zip("ab", halves, strict=True)
        }
        reviewed = screened(studies, labels=labels)
        stopped += bool(reviewed.findings.broken_rules)
        linked += bool(reviewed.project.links)
        grouped += bool(_grouped(reviewed))
        in_groups += len(_grouped(reviewed))
        people += 2 * size
    yield f"of 200: {stopped} stopped, {linked} linked, {grouped} with a tight group"
    yield f"{in_groups} of {people} samples are in one"


if __name__ == "__main__":
    for part in (twins, visits, shared, unrelated, resamples):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{part.__doc__}")
            for line in part(Path(os.environ["COHORT_AUDIT_DATA"])):
                print(f"  {line}", flush=True)
