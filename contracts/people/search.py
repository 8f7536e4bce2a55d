"""Every tie that is not declared, each kind in the light of the surer ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.graph import Bar, Tie, among, by_study, components, unit_numbers
from cohort_audit.contracts.people import copies
from cohort_audit.contracts.people.groups import Units, by_metadata
from cohort_audit.contracts.people.lookalikes import (
    CLOSER_THAN_STRANGERS,
    TIGHT_GROUPS,
    shared_people,
    tight_groups,
)
from cohort_audit.contracts.people.namesakes import namesakes
from cohort_audit.contracts.people.neighbours import Lists, Neighbours, search
from cohort_audit.contracts.people.space import finest, spaces_of
from cohort_audit.contracts.state import ProjectState

_MOST_VISITS = 5  # a larger tight group may be a subtype, which two studies can have in common


def _searched(project: ProjectState, samples: dict[str, list[str]]) -> list[Neighbours]:
    profiles = {study: project.studies[study].profiles(own) for study, own in samples.items() if own}
    return list(map(search, spaces_of(profiles, as_logs="expression" in project.kind.traits)))


def with_people(project: ProjectState) -> ProjectState:
    searched = _searched(project, {study.id: study.screened for study in project})
    ties = [*project.ties, *find_copies(searched)]
    ties += namesakes(project, [found.space for found in searched], ties)
    if len(project.studies) > 1 and (strays := {(s.id, sample) for s in project for sample in s.strays}):
        wider = find_copies(_searched(project, {s.id: sorted([*s.screened, *s.strays]) for s in project}))
        ties += [tie for tie in wider if len(tie.studies) > 1 and strays.intersection(tie.members)]
    known, studies = by_study(among(ties, project.active)), {}
    for study in project:
        units = Units(study, known.get(study.id, []))
        study = by_metadata(units)
        if found := next((one for one in searched if study.id in one.space.rows), None):
            units.take(list(_tight(found, units)))
        studies[study.id] = replace(study, groupings=tuple(units.groupings))
        ties += units.ties
    return replace(project, studies=studies, ties=(*ties, *_shared(searched, ties)))


def find_copies(searched: Sequence[Neighbours]) -> list[Tie]:
    """Finer features have the last word on a pair that is not identical."""
    spaces = [found.space for found in searched]
    exact = sorted({tie for space in spaces for tie in copies.identical(space)})
    candidates = []
    for found in searched:
        members = found.space.members
        near = copies.near_copies(found, unit_numbers(members, exact))
        near = near[near["strength"] > 0]
        for first, second, strength, ratio, how in near[
            ["first", "second", "strength", "ratio", "how"]
        ].to_numpy():
            pair = tuple(sorted((members[first], members[second])))
            if finest(spaces, pair[0][0], pair[1][0]) is found.space:
                candidates.append((strength, Tie(pair, Bar.COPY, "profile", how, score=round(1 - ratio, 4))))
    sizes = {study: len(rows) for space in spaces for study, rows in space.rows.items()}
    return [*exact, *sorted(copies.confident(candidates, exact, sizes))]


def _tight(found: Neighbours, units: Units) -> Iterator[Tie]:
    study, rows = units.study, found.space.rows[units.study.id]
    keys = [found.space.members[row] for row in rows]
    labels = pd.factorize(pd.Series([study.label(sample) or "" for _, sample in keys]), sort=True)[0]
    lists = Lists(found.own.rows[rows] - rows[0], found.own.distances[rows])
    unit = np.unique(units.numbers_of(keys), return_inverse=True)[1]
    # Plain profiles are the only sign of one person's visits where nothing names people, and else too weak.
    is_mute = found.space.is_plain[rows] & any(role[:2] == ("person", "") for role in study.roles.values())
    rows_of = pd.Series(unit).groupby(unit).indices
    for group in tight_groups(lists, found.dimensions[rows], unit, labels, is_mute):
        members = sorted(keys[row] for one in group for row in rows_of[one])
        yield Tie(tuple(members), Bar.FOLD, "profile", TIGHT_GROUPS)


def _shared(searched: Sequence[Neighbours], ties: Sequence[Tie]) -> Iterator[Tie]:
    """A match takes in each sample's group, which is probably the rest of that person's samples."""
    spaces = [found.space for found in searched]
    people = [tie for tie in ties if tie.how != TIGHT_GROUPS or len(tie.members) <= _MOST_VISITS]
    within = [
        tie._replace(members=tuple(key for key in tie.members if key[0] == study))
        for tie in people
        for study in tie.studies
    ]
    mates = {key: tie.members for tie in people if tie.bar == Bar.FOLD for key in tie.members}
    for found in (one for one in searched if len(one.space.rows) > 1):
        members = found.space.members
        known = unit_numbers(members, (tie for tie in ties if tie.bar > Bar.FOLD))
        for rows in shared_people(found, unit_numbers(members, within), known):
            matches = [(members[first], members[second]) for first, second in rows]
            if matches and finest(spaces, *(study for study, _ in matches[0])) is found.space:
                for person in components((*mates.get(a, [a]), *mates.get(b, [b])) for a, b in matches):
                    yield Tie(tuple(sorted(person)), Bar.LINK, "profile", CLOSER_THAN_STRANGERS)
