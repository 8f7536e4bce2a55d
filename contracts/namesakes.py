"""Equal ids in two studies: the same people, or two authors who both began at S1?"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.maps import as_number
from cohort_audit.contracts.cells.specimens import is_placeholder
from cohort_audit.contracts.links import sample_groups, units
from cohort_audit.contracts.screens import equal_ids
from cohort_audit.contracts.screens.likeness import Space, finest, unit_length
from cohort_audit.contracts.state import Match, ProjectState, StudyState

ONE_COLUMN = "ids from one column of one file"
PROFILES_AGREE = "equal ids whose profiles agree"

_FALSE_LINK = 1e-3  # in the whole project
_COMPARED, _CANDIDATES = 100, 200


@dataclass(frozen=True, eq=False)
class _Ids:
    """One way in which a study names its people."""

    study: StudyState
    samples: dict[str, list[str]]
    """By id."""
    columns: frozenset[Hashable] = frozenset()
    """Where the ids were read, if they are those of people and not of samples."""


def namesakes(project: ProjectState, spaces: list[Space]) -> Iterator[Match]:
    """The people whom equal ids name in two studies, unless other evidence already joins them all."""
    if len(project.studies) < 2:
        return
    ids = {study.id: list(_ids(study)) for study in project}
    pairs = [
        (a, b)
        for a, b in combinations(sorted(ids), 2)
        if not _in_different_namespaces(project.studies[a], project.studies[b])
    ]
    groups = sample_groups(project, lambda study: study.members)
    # Equal sample ids add nothing to copies, but a subject reaches the person's other samples.
    as_samples, as_subjects = units(groups), units(group for group in groups if group.kind != "profile")
    for a, b in pairs:
        for first, second in product(ids[a], ids[b]):
            equal = sorted(first.samples.keys() & second.samples.keys())
            if equal and (how := _how(first, second, equal, finest(spaces, a, b), _FALSE_LINK / len(pairs))):
                matches = [_match(first, second, name, how) for name in equal]
                first_of = as_subjects if first.columns or second.columns else as_samples
                if any(len({first_of.get(key, key) for key in match.members}) > 1 for match in matches):
                    yield from matches
                break


def _match(first: _Ids, second: _Ids, name: str, how: str) -> Match:
    members = tuple((ids.study.id, sample) for ids in (first, second) for sample in ids.samples[name])
    return Match("subject", members, name, how)


def _in_different_namespaces(a: StudyState, b: StudyState) -> bool:
    first, second = a.config.subject_namespace, b.config.subject_namespace
    return bool(first and second and first.casefold() != second.casefold())


def _ids(study: StudyState) -> Iterator[_Ids]:
    """The subjects or else the columns of people, and then the sample ids."""
    samples = sorted(study.members)
    # The sheets of a workbook are different tables.
    sheets = frozenset(block.sheet for block in study.config.metadata)

    def named(names: list[str | None], places: set[tuple[str, str]]) -> _Ids:
        holders: dict[str, list[str]] = {}
        for sample, name in zip(samples, names, strict=True):
            if name:
                holders.setdefault(name.casefold(), []).append(sample)
        return _Ids(study, holders, frozenset((*place, sheets) for place in places))

    if study.config.fields.subject:
        cells = (item for sample in samples for item in study.evidence("subject", sample))
        places = {(item.file, item.source_column) for item in cells if item.source_column is not None}
        yield named([study.person(sample) for sample in samples], places)
    elif headings := sorted(heading for heading, found in study.roles.items() if found.role == "person"):
        files = {item.file for sample in samples for item in study.evidence("id", sample)}
        table = study.columns(samples)
        for heading in headings:
            names = [None if is_placeholder(cell) else cell for cell in table[heading].fillna("")]
            yield named(names, {(file, heading) for file in files})
    yield named([*samples], set())


def _how(first: _Ids, second: _Ids, equal: list[str], space: Space | None, chance: float) -> str | None:
    """Why the ids are taken for the same people's; None if they are not."""
    agreement = _profile_agreement(first, second, equal, space) if space else None
    if first.columns & second.columns:
        ages = _ages(first, second, equal)
        contradicted = equal_ids.sexes_contradict(_stated("sex", first, second, equal))
        contradicted |= equal_ids.ages_contradict(ages)
        # A person's profiles need not agree between body sites, or years apart.
        if agreement and agreement.contradicts and _sites(first) == _sites(second):
            contradicted |= not equal_ids.ages_confirm(ages)
        if not contradicted:
            return ONE_COLUMN
    return PROFILES_AGREE if agreement and agreement.beyond(chance) else None


def _stated(covariate: str, first: _Ids, second: _Ids, equal: list[str]) -> list[tuple[str, str]]:
    """What the two studies say of each person, where both say something."""

    def said(ids: _Ids) -> list[str | None]:
        name = ids.study.covariate_named(covariate)
        return [ids.study.value(name, ids.samples[person][0]) if name else None for person in equal]

    return [(a, b) for a, b in zip(said(first), said(second), strict=True) if a and b]


def _ages(first: _Ids, second: _Ids, equal: list[str]) -> np.ndarray:
    numbers = [(as_number(a), as_number(b)) for a, b in _stated("age", first, second, equal)]
    return np.array([pair for pair in numbers if None not in pair], dtype=float).reshape(-1, 2)


def _sites(ids: _Ids) -> set[str]:
    return {specimen.site for sample in ids.study.active if (specimen := ids.study.specimen(sample))}


def _profile_agreement(
    first: _Ids, second: _Ids, equal: list[str], space: Space
) -> equal_ids.Agreement | None:
    def rows(ids: _Ids, name: str) -> list[int]:
        keys = ((ids.study.id, sample) for sample in ids.samples[name])
        return [space.row_of[key] for key in keys if key in space.row_of]

    def points(ids: _Ids, names: list[str]) -> np.ndarray:
        return unit_length(np.array([space.points[rows(ids, name)].mean(axis=0) for name in names]))

    compared = [name for name in _spread(equal, _COMPARED) if rows(first, name) and rows(second, name)]
    if not compared:
        return None
    others = _spread(sorted(second.samples.keys() - set(compared)), _CANDIDATES - len(compared))
    candidates = [*compared, *(name for name in others if rows(second, name))]
    samples = [second.samples[name][0] for name in candidates]
    strata, _ = pd.factorize(
        pd.Series([(second.study.label(s), second.study.specimen_name(s)) for s in samples])
    )
    return equal_ids.profile_agreement(points(first, compared), points(second, candidates), strata)


def _spread(names: list[str], most: int) -> list[str]:
    """At most so many, from the whole length of the list."""
    return names[:: len(names) // (most + 1) + 1]
