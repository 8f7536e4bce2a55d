"""Was a result made elsewhere earned? These rules judge the result, so they leave the data open."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.findings import (
    Checked,
    Finding,
    Findings,
    NotApplicable,
    NotCheckable,
    Observation,
    Rule,
)
from cohort_audit.contracts.graph import Bar, SampleKey
from cohort_audit.contracts.outside import result as kinds
from cohort_audit.contracts.outside.holding import Relatives, hold
from cohort_audit.contracts.outside.result import OutsideResult
from cohort_audit.contracts.outside.trial import Trial
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.contracts.state import OTHER_GROUP, ProjectState
from cohort_audit.contracts.wording import listed

# Honest studies have a few profiles that are alike by chance. Those scores are left out, and break nothing.
MANY_ALIKE_SHARE = 0.25
MANY_ALIKE = 10
_OVERSAMPLED = "the rarer class seems to have been oversampled before the folds were made"
_TIES = {
    "accession": "is the same specimen as",
    "profile": "is a duplicate of",
    "subject": "shares a person with",
}

ineligible = Rule(
    "results.ineligible",
    "violation",
    "A result under [[results]] used samples that are excluded, unknown or differently labelled.",
    "Fit and score again on the rows and labels of `cohort-audit export`. If the project is what is wrong, "
    "mend its study file. `cohort-audit run --only review` shows what these samples cost.",
)
leak = Rule(
    "results.leak",
    "violation",
    "A result's model learned from a sample that it scored, from that person or home, or from a study "
    "linked to the one that it held out.",
    "Fit and score again with each `unit` of `validated.samples` in one fold, and with no linked study in "
    "training. In R, give caret `trainControl(index = groupKFold(unit))`; in Python, use `folds()`, "
    "`leave_one_study_out()` or `transfer()`. If its training rows were other than stated, list them under "
    "`training`. `cohort-audit run --only review` shows what the leak cost.",
)
inflated = Rule(
    "results.inflated",
    "violation",
    "Under `cohort-audit probe`, an analysis scores above chance on shuffled labels.",
    "Move every step that uses the labels inside the folds: choosing features (in caret, `sbf` or `rfe`; in "
    "scikit-learn, a `Pipeline`), correcting batches, oversampling (`trainControl(sampling=)`), and choosing "
    "among models. Keep each `unit` in one fold. `cohort-audit run --script` makes such folds for you.",
)
RULES = (ineligible, leak, inflated)


def review_results(
    project: ProjectState, given: Sequence[ResultRecords], findings: Findings, trial: Trial | None = None
) -> tuple[OutsideResult, ...]:
    """Records the rules' outcomes anew, and returns each result with the rules that it breaks."""
    for rule in RULES:
        findings.outcomes.pop(rule.id, None)
        findings.record(rule, [] if given else [NotApplicable(None, "the project has no [[results]]")])
    if not given:
        return ()
    related: dict[str, Relatives] = {}
    results = []
    for records in given:
        contrast = project.config.contrast(records.config.contrast)
        if contrast.name not in related:
            related[contrast.name] = Relatives(project.within(contrast))
        relatives = related[contrast.name]
        result = replace(hold(records, relatives), trial=trial, contrast=contrast.name)
        observed = {
            ineligible: list(_ineligible(result, relatives)),
            leak: list(_leaks(result, relatives)),
            inflated: [_inflation(trial)],
        }
        for rule, observations in observed.items():
            findings.record(rule, observations)
        broken = [rule.id for rule, seen in observed.items() if any(isinstance(s, Finding) for s in seen)]
        results.append(replace(result, broken_rules=tuple(broken)))
    return tuple(results)


def _inflation(trial: Trial | None) -> Observation:
    if trial is None:
        return NotApplicable(None, "only `cohort-audit probe` runs a script")
    return Finding(None, None, trial.in_words) if trial.is_inflated else Checked(None)


def _is_oversampled(members: pd.DataFrame, extra: np.ndarray) -> bool:
    """Whether these members would only add to the rarer class of the real ones."""
    classes = members.loc[members["fault"] != kinds.UNKNOWN, "label"].value_counts()
    added = set(members.loc[extra, "label"].dropna())
    if len(classes) < 2 or classes.max() == classes.min() or extra.sum() < MANY_ALIKE:
        return False
    return added == {classes.idxmin()} if added else extra.sum() == classes.max() - classes.min()


def _known_studies(result: OutsideResult) -> list[str]:
    return [study for study in result.scored_studies if study != kinds.UNKNOWN_STUDY]


def _ineligible(result: OutsideResult, relatives: Relatives) -> Iterator[Observation]:
    yield from map(Checked, _known_studies(result))
    members = result.members.assign(scored=np.isin(result.members.index, result.design.member))
    used = members["stated"] & (members["scored"] | result.design.teachers)
    faulty = members.loc[used & (members["fault"] != ""), ["study", "sample", "fault", "scored"]]
    near = relatives.directory.near(faulty.loc[faulty["fault"] == kinds.UNKNOWN, "sample"].tolist())
    made = not near and _is_oversampled(members, (members["fault"] == kinds.UNKNOWN).to_numpy())
    for study, sample, fault, scored in faulty.itertuples(index=False):
        did = f'"{result.name}" {"scores" if scored else "learned from"} a sample'
        if fault == kinds.UNKNOWN:
            why = f"; {_OVERSAMPLED}" if made else _near_match(sample, near)
            yield Finding(None, sample, f"{did} that the project lacks{why}")
        elif fault == kinds.UNLABELLED:
            yield Finding(study, sample, f"{did} that has no label in the project")
        elif fault == OTHER_GROUP:
            yield Finding(study, sample, f"{did} that its contrast leaves out", anonymous=True)
        elif fault == kinds.RELABELLED:
            yield Finding(study, sample, f"{did} under another label than the project's", anonymous=True)
        else:
            by_diagnosis = fault.startswith(("label.", "identity.not_selected"))
            yield Finding(study, sample, f"{did} that {fault} excludes", anonymous=by_diagnosis)


def _near_match(stray: str, near: dict[str, list[str]]) -> str:
    if stray not in near:
        return ""
    if stray in near[stray]:
        return " (that id is in another study than the one stated)"
    names = " or ".join(f'"{sample}"' for sample in near[stray])
    entry = f"{toml_text(stray)} = {toml_text(near[stray][0])}"
    return f" (it may be {names}; if so, add under [[results]]: rename = {{ {entry} }})"


def _leaks(result: OutsideResult, relatives: Relatives) -> Iterator[Observation]:
    name, design, members = f'"{result.name}"', result.design, result.members
    if result.unchecked:
        # Under no study, where another result's pass would hide it.
        yield NotCheckable(None, f"{name}: {result.unchecked}")
        return
    yield from map(Checked, _known_studies(result))
    keys = list(zip(members["study"], members["sample"], strict=True))
    ties = _ties(relatives)

    def leaking(kind: str) -> list[SampleKey]:
        return [keys[member] for member in np.unique(design.member[result.leaks == kind])]

    copied = _is_oversampled(members, np.isin(members.index, design.member[result.leaks == kinds.TRAINED_ON]))
    message = f"{name} scores it with a model that learned from it{f'; {_OVERSAMPLED}' if copied else ''}"
    for study, sample in leaking(kinds.TRAINED_ON):
        yield Finding(None if study == kinds.UNKNOWN_STUDY else study, sample, message, anonymous=copied)
    for key in leaking(kinds.SHARED):
        yield Finding(*key, f"it {ties[key]} a sample that taught the model of {name} that scores it")

    study_of = members["study"].to_numpy()[design.member]
    for study in _known_studies(result):
        own = study_of == study
        alike = np.unique(design.member[own & (result.leaks == kinds.ALIKE)])
        if len(alike) >= max(MANY_ALIKE, MANY_ALIKE_SHARE * len(np.unique(design.member[own]))):
            message = f"its profile is as near as one person's to one that taught the model of {name}"
            yield from (Finding(*keys[member], message) for member in alike)
        if study in result.external or (result.leaks[own] == kinds.LINKED).any():
            teachers = set(members["study"][design.taught_any(np.unique(design.fold[own]))])
            if linked := sorted(teachers & relatives.linked[study]):
                message = f"{name} holds the study out, but learned from {listed(linked)}, linked to it"
                yield Finding(study, None, message)


def _ties(relatives: Relatives) -> dict[SampleKey, str]:
    """How each sample is tied to others, by the widest of its ties."""
    widest_last = sorted(relatives.ties, key=lambda tie: (len(tie.members), tie.kind == "accession"))
    return {
        key: _TIES[tie.kind] if tie.bar > Bar.FOLD else f"is grouped, by {tie.how}, with"
        for tie in widest_last
        for key in tie.members
    }
