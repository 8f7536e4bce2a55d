"""People whom only their profiles reveal: tight groups within a study, and the same people in two."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.contracts.clusters import by_study, group_study
from cohort_audit.contracts.links import Group, components, units
from cohort_audit.contracts.records import SampleKey
from cohort_audit.contracts.screens.likeness import Lists, Space, finest
from cohort_audit.contracts.screens.shared_people import shared_people
from cohort_audit.contracts.screens.tight_groups import LISTED, tight_groups
from cohort_audit.contracts.state import Cluster, Match, ProjectState, StudyState

TIGHT_GROUPS = "profiles that come in tight groups"
CLOSER_THAN_STRANGERS = "many profiles lie closer to one of the other study than to any stranger"

_WIDESPREAD = 0.25


@dataclass(frozen=True)
class Lookalikes:
    clusters: list[Cluster]
    matches: list[Match]


def find_lookalikes(project: ProjectState, spaces: list[Space], known: list[Group]) -> Lookalikes:
    """`known` are the samples that accessions, subjects and duplicate profiles already join."""
    known_in = by_study(known)
    tight: dict[str, list[Cluster]] = {}
    matches: list[Match] = []
    for space in spaces:
        own = {study: space.neighbours(rows, rows, LISTED) for study, rows in space.rows.items()}
        for study, lists in own.items():
            # Of several views of one study alone, the one that joins the most samples has it in focus.
            if study not in tight or len(own) == 1:
                found = _clusters(project.studies[study], space, lists, known_in.get(study, []))
                tight[study] = max(tight.get(study, []), found, key=_joins)
        if len(own) > 1:
            matches += _matches(spaces, space, own, known, [one for study in own for one in tight[study]])
    return Lookalikes([one for found in tight.values() for one in found], matches)


def _joins(clusters: list[Cluster]) -> int:
    return sum(len(cluster.members) - 1 for cluster in clusters)


def _numbered(keys: list[SampleKey], groups: Iterable[Group | Cluster]) -> np.ndarray:
    first_of = units(groups)
    numbers: dict[SampleKey, int] = {}
    return np.array([numbers.setdefault(first_of.get(key, key), len(numbers)) for key in keys])


def _clusters(study: StudyState, space: Space, lists: Lists, known: list[Group]) -> list[Cluster]:
    rows = space.rows[study.id]
    keys = [space.members[row] for row in rows]
    labels, _ = pd.factorize(pd.Series([study.label(sample) or "" for _, sample in keys]))
    lists = Lists(lists.rows - rows[0], lists.distances)
    groups = tight_groups(space.points[rows], lists, _numbered(keys, known), labels)
    # Widespread groups lower the bar, which would join strangers for nothing if the metadata explains them.
    if sum(map(len, groups)) >= _WIDESPREAD * len(rows) and (named := group_study(study, known, []).clusters):
        groups = tight_groups(space.points[rows], lists, _numbered(keys, [*known, *named]), labels)
    return [Cluster(tuple(keys[row] for row in group), TIGHT_GROUPS) for group in groups]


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
