"""People whom only their profiles reveal: tight groups within a study, and the same people in two."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.clusters import by_study, group_study
from cohort_audit.contracts.columns.roles import MIN_UNITS
from cohort_audit.contracts.links import Group, components, units
from cohort_audit.contracts.records import SampleKey
from cohort_audit.contracts.screens.likeness import Lists, Space, finest
from cohort_audit.contracts.screens.shared_people import shared_people
from cohort_audit.contracts.screens.tight_groups import LISTED, tight_groups
from cohort_audit.contracts.state import Cluster, Match, ProjectState, StudyState

TIGHT_GROUPS = "profiles that come in tight groups"
CLOSER_THAN_STRANGERS = "many profiles lie closer to one of the other study than to any stranger"

_WIDESPREAD = 0.25
_MOST_VISITS = 5


class Lookalikes(NamedTuple):
    clusters: list[Cluster]
    matches: list[Match]


class _Grouped(NamedTuple):
    tight: list[Cluster]
    named: list[Cluster]
    """By the metadata. Looked for only where tight groups are widespread."""

    @property
    def joins(self) -> int:
        return sum(len(cluster.members) - 1 for cluster in self.tight)


def find_lookalikes(project: ProjectState, spaces: list[Space], known: list[Group]) -> Lookalikes:
    """`known` are the samples that accessions, subjects and duplicate profiles already join."""
    known_in = by_study(known)
    grouped: dict[str, _Grouped] = {}
    matches: list[Match] = []
    for space in spaces:
        own = {study: space.neighbours(rows, rows, LISTED) for study, rows in space.rows.items()}
        for study, lists in own.items():
            # Of several views of one study alone, the one that joins the most samples has it in focus.
            if study not in grouped or len(own) == 1:
                found = _group(project.studies[study], space, lists, known_in.get(study, []))
                if study not in grouped or found.joins > grouped[study].joins:
                    grouped[study] = found
        if len(own) > 1:
            people = [one for study in own for one in _people(project.studies[study], grouped[study])]
            matches += _matches(spaces, space, own, known, people)
    return Lookalikes([cluster for found in grouped.values() for cluster in found.tight], matches)


def _people(study: StudyState, grouped: _Grouped) -> list[Cluster]:
    """The groups that are probably one person's. A subtype that two studies have in common is no link."""
    if study.config.fields.subject:
        return []
    small = [cluster for cluster in grouped.tight if len(cluster.members) <= _MOST_VISITS]
    enough = len(study.profiled) - grouped.joins >= MIN_UNITS
    return [*grouped.named, *small] if enough else grouped.named


def _numbered(keys: list[SampleKey], groups: Iterable[Group | Cluster]) -> np.ndarray:
    first_of = units(groups)
    numbers: dict[SampleKey, int] = {}
    return np.array([numbers.setdefault(first_of.get(key, key), len(numbers)) for key in keys])


def _group(study: StudyState, space: Space, lists: Lists, known: list[Group]) -> _Grouped:
    rows = space.rows[study.id]
    keys = [space.members[row] for row in rows]
    labels, _ = pd.factorize(pd.Series([study.label(sample) or "" for _, sample in keys]))
    lists = Lists(lists.rows - rows[0], lists.distances)
    groups = tight_groups(space.points[rows], lists, _numbered(keys, known), labels)
    # Widespread groups lower the bar, which would join strangers for nothing if the metadata explains them.
    widespread = sum(map(len, groups)) >= _WIDESPREAD * len(rows)
    named = group_study(study, known, []).clusters if widespread else []
    if named:
        groups = tight_groups(space.points[rows], lists, _numbered(keys, [*known, *named]), labels)
    return _Grouped([Cluster(tuple(keys[row] for row in group), TIGHT_GROUPS) for group in groups], named)


def _within_studies(groups: Iterable[Group | Cluster]) -> Iterator[Cluster]:
    for group in groups:
        for study in {study for study, _ in group.members}:
            yield Cluster(tuple(key for key in group.members if key[0] == study), "")


def _matches(
    spaces: list[Space], space: Space, own: dict[str, Lists], known: list[Group], clusters: list[Cluster]
) -> Iterator[Match]:
    """A match takes in each sample's tight group, which is probably the rest of that person's samples."""
    unit = _numbered(space.members, _within_studies([*known, *clusters]))
    mates = {key: cluster.members for cluster in clusters for key in cluster.members}
    for studies, pairs in shared_people(space, own, unit, _numbered(space.members, known)):
        if finest(spaces, *studies) is space:
            keys = [(space.members[first], space.members[second]) for first, second in pairs]
            people = components((*mates.get(a, [a]), *mates.get(b, [b])) for a, b in keys)
            yield from (Match("profile", tuple(sorted(one)), "", CLOSER_THAN_STRANGERS) for one in people)
