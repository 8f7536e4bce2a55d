"""Holds a result's scores against the reviewed project."""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohort_audit.contracts.graph import Bar, SampleKey, Tie, units
from cohort_audit.contracts.outside.design import NO_PAIRS, Design
from cohort_audit.contracts.outside.matching import Directory
from cohort_audit.contracts.outside.result import (
    LEAKS,
    RELABELLED,
    UNKNOWN,
    UNKNOWN_STUDY,
    UNLABELLED,
    OutsideResult,
)
from cohort_audit.contracts.people.copies import RESEQUENCED
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.contracts.state import ProjectState
from cohort_audit.contracts.wording import count

_UNSTATED = (
    "it does not say who trained its model; add a column `fold` to its scores, or `trained_on` or "
    "`training` under [[results]]"
)
_FOLDS_UNSTATED = (
    "some of its samples are one person's, and its scores do not say which fold each was in; save them "
    "with a column `fold`"
)


def _is_firm(tie: Tie) -> bool:
    """Profiles that are alike, but no copies, are reason to share a fold and too little to fail a result."""
    return tie.kind != "profile" or len(tie.studies) > 1 or (tie.bar == Bar.COPY and tie.how != RESEQUENCED)


class Relatives:
    """What ties the project's samples and studies together.

    Samples that a decision dropped count too, since a model made elsewhere may have learned from them.
    """

    def __init__(self, project: ProjectState) -> None:
        self.project, self.linked = project, project.linked
        self.ties = [tie for tie in project.ties if _is_firm(tie)]
        self.firm_unit = units(self.ties)
        self.unit = units(project.ties)

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.project.studies, self.firm_unit)


def hold(records: ResultRecords, relatives: Relatives) -> OutsideResult:
    config, project = records.config, relatives.project
    tables = [(records.scores, records.file, True)]
    if records.training is not None:
        tables.append((records.training, records.training_file, False))
    named = []
    for table, file, scored in tables:
        row_of = table.groupby(["study", "id"], sort=False).ngroup().to_numpy()
        distinct = table[["study", "id"]].drop_duplicates()
        named.append((row_of, relatives.directory.find(distinct, config, file, scored)))
    stated = {key for _, keys in named for key in keys}
    implied = _implied_teachers(records, project, *({study for study, _ in keys} for _, keys in named))
    read_as = records.read_as
    if never_drawn := _never_drawn(records, project, stated):
        implied |= never_drawn
        read_as += f"; each split also learned from the {count(len(never_drawn), 'sample')} that none scored"
    keys = sorted(stated | implied)
    position = {key: number for number, key in enumerate(keys)}
    member, *trained = (np.array([position[key] for key in own])[row_of] for row_of, own in named)

    members = _members(project, keys, records.scores["label"], member)
    members["stated"] = [key in stated for key in keys]
    members["unit"] = _numbered(relatives.unit.get(key, key) for key in keys)
    design, scores = _design(records, member, trained, np.array([key in implied for key in keys]))

    design = _as_declared(design, members["study"], config.trained_on or [])
    study = _numbered(study for study, _ in keys)
    chain = _numbered(min({study, *relatives.linked.get(study, ())}) for study, _ in keys)
    firm_unit = _numbered(relatives.firm_unit.get(key, key) for key in keys)
    unseen = design.teachers_sharing(study) == 0
    same = [design.teachers_sharing(groups) > 0 for groups in (np.arange(len(keys)), firm_unit)]
    alike = design.teachers_sharing(members["unit"].to_numpy()) > 0
    kind = np.select([*same, alike, unseen & (design.teachers_sharing(chain) > 0)], [1, 2, 3, 4], 0)

    unchecked = ""
    if config.trained_on is None and not design.teachers.any():
        unchecked = _UNSTATED
    elif records.folds_unstated and same[1].any():
        unchecked = _FOLDS_UNSTATED
    external = pd.Series(unseen).groupby(members["study"].to_numpy()[design.member]).all()
    return OutsideResult(
        name=config.name,
        file=records.file,
        read_as=read_as,
        members=members,
        design=design,
        scores=scores,
        leaks=np.array(["", *LEAKS], dtype=object)[np.zeros_like(kind) if unchecked else kind],
        external=frozenset(() if unchecked else external.index[external]),
        unchecked=unchecked,
    )


def _numbered(names: Iterable[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.int64)


def _implied_teachers(
    records: ResultRecords, project: ProjectState, scored: set[str], listed: Container[str] = ()
) -> set[SampleKey]:
    """All that `trained_on` deposited, unless a study's training rows are `listed`.

    Where it was cross-validated, the scores show which of its excluded samples were taken.
    """
    folded = records.folds_unstated or (records.scores["fold"] != "").any()
    studies = (project.studies[study] for study in records.config.trained_on or () if study not in listed)
    return {
        (study.id, sample)
        for study in studies
        for sample in (study.active if folded and study.id in scored else study.members)
    }


def _never_drawn(records: ResultRecords, project: ProjectState, scored: set[SampleKey]) -> set[SampleKey]:
    """A sample that random splits never scored taught them all, unless it was not in their data.

    It was, more likely than not, if the splits must have missed half as many rows as the studies have left.
    """
    if records.config.trained_on is not None or records.training is not None:
        return set()
    studies = project.studies.keys() & {study for study, _ in scored}
    left = {(study, sample) for study in studies for sample in project.studies[study].active} - scored
    return left if 2 * records.never_drawn >= len(left) else set()


def _members(
    project: ProjectState, keys: list[SampleKey], given: pd.Series, member: np.ndarray
) -> pd.DataFrame:
    called = {label: set(member[(given == label).to_numpy()].tolist()) for label in ("case", "control")}
    rows = []
    for number, (study_id, sample) in enumerate(keys):
        theirs = [label for label, those in called.items() if number in those]
        label, reads, fault = None, np.nan, UNKNOWN
        if study_id != UNKNOWN_STUDY:
            study = project.studies[study_id]
            label, reads = study.label(sample), study.reads(sample)
            if sample in study.excluded:
                fault = study.excluded[sample].rule
            elif sample in study.blocked:
                fault = ""  # the run stops on it anyway, and its label is still open
            elif label is None:
                fault = UNLABELLED
            else:
                fault = RELABELLED if set(theirs) - {label} else ""
        label = theirs[0] if len(theirs) == 1 else label
        rows.append((study_id, sample, label if label in called else None, reads, fault))
    frame = pd.DataFrame(rows, columns=["study", "sample", "label", "reads", "fault"])
    return frame.astype({"label": "str", "reads": float})


def _as_declared(design: Design, studies: pd.Series, trained_on: list[str]) -> Design:
    """Folds that all hold out the whole of a study in `trained_on` are no folds: it was trained on."""
    contradicted = studies.isin(set(trained_on).difference(studies[design.teachers])).to_numpy()
    return replace(design, held_out=design.held_out[~contradicted[design.held_out[:, 1]]])


def _pairs(fold: np.ndarray, member: np.ndarray) -> np.ndarray:
    size = int(member.max(initial=0)) + 1
    return np.column_stack(np.divmod(np.unique(fold * size + member), size))


def _design(
    records: ResultRecords, member: np.ndarray, trained: list[np.ndarray], implied: np.ndarray
) -> tuple[Design, np.ndarray]:
    """With the scores, in an order that the file's own does not change."""
    table = records.scores
    fold, names = pd.factorize(table["fold"], sort=True)
    folded = (table["fold"] != "").to_numpy()
    if records.folds_unstated:  # the worst case: each sample was scored by a model of all the others
        fold, folded = member, np.ones(len(member), dtype=bool)
    pool, held_out, listed = implied.copy(), NO_PAIRS, NO_PAIRS
    if records.training is None:
        pool[member[folded]] = True
        # A sample that stands in two folds of one repeat taught each through the other.
        places = pd.DataFrame({"repeat": table["repeat"].array, "member": member, "fold": fold})[folded]
        once = places.groupby(["repeat", "member"])["fold"].transform("nunique").to_numpy() == 1
        held_out = _pairs(fold[folded][once], member[folded][once])
    elif (records.training["fold"] == "").all():
        pool[trained[0]] = True
    else:
        its_fold = names.get_indexer(records.training["fold"])
        listed = _pairs(its_fold[its_fold >= 0], trained[0][its_fold >= 0])
    scores = table["score"].to_numpy()
    order = np.lexsort((scores, fold, member))
    order = order[~np.isnan(scores[order])]
    scoring = np.unique(fold[order])
    held_out, listed = (pairs[np.isin(pairs[:, 0], scoring)] for pairs in (held_out, listed))
    return Design(member[order], fold[order], pool, held_out, listed), scores[order]
