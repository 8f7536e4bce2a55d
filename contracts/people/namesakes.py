"""Equal ids in two studies: the same people, or two authors who both began at S1?"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cohort_audit.contracts.cells.maps import as_number
from cohort_audit.contracts.cells.specimens import is_placeholder
from cohort_audit.contracts.chance import A_SCREEN, FALSE_ALARMS
from cohort_audit.contracts.graph import Bar, Tie, units
from cohort_audit.contracts.people.space import Space, finest, unit_length
from cohort_audit.contracts.state import ProjectState, StudyState

ONE_COLUMN = "ids from one column of one file"
PROFILES_AGREE = "equal ids whose profiles agree"

_COMPARED = 100  # ids, and as many decoys; more would prove nothing more
_POWER = 0.4  # one person's other sample is among the nearest share u of the candidates with chance u ** 0.4


@dataclass(frozen=True, eq=False)
class _Ids:
    """One way in which a study names its people."""

    study: StudyState
    samples: dict[str, list[str]]
    """By id."""
    columns: frozenset[Hashable] = frozenset()
    """Where the ids were read, if they are those of people and not of samples."""


def namesakes(project: ProjectState, spaces: list[Space], known: list[Tie]) -> list[Tie]:
    """The people whom equal ids name in two studies, unless other evidence already joins them all."""
    pairs = [(a, b) for a, b in combinations(project, 2) if not _in_different_namespaces(a, b)]
    ids = {study.id: list(_ids(study)) for study in project if pairs}
    # Equal sample ids add nothing to copies, but a subject reaches the person's other samples.
    as_samples, as_subjects = units(known), units(tie for tie in known if tie.kind != "profile")
    found = []
    for a, b in pairs:
        for first, second in product(ids[a.id], ids[b.id]):
            equal = sorted(first.samples.keys() & second.samples.keys())
            if equal and (how := _how(first, second, equal, finest(spaces, a.id, b.id), len(pairs))):
                ties = [_tie(first, second, name, how) for name in equal]
                first_of = as_subjects if first.columns or second.columns else as_samples
                if any(len({first_of.get(key, key) for key in tie.members}) > 1 for tie in ties):
                    found += ties
                break
    return found


def _tie(first: _Ids, second: _Ids, name: str, how: str) -> Tie:
    """Agreeing profiles show that the studies share people, and are less sure of any one person."""
    members = tuple((ids.study.id, sample) for ids in (first, second) for sample in ids.samples[name])
    return Tie(members, Bar.COPY if how == ONE_COLUMN else Bar.LINK, "subject", how, name)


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


def _how(first: _Ids, second: _Ids, equal: list[str], space: Space | None, tests: int) -> str | None:
    """Why the ids are taken for the same people's; None if they are not."""
    odds, is_personal = _profile_agreement(first, second, equal, space) if space else (0.0, False)
    if first.columns & second.columns:
        sexes, ages = _stated("sex", first, second, equal), _ages(first, second, equal)
        # More differ than slips of the pen explain.
        contradicted = sum(a != b for a, b in sexes) > len(sexes) / 5 or _in_step(ages[0], ages[1], 5) < 2 / 3
        # A person's profiles need not agree between body sites, or years apart.
        if odds <= -2 and _sites(first) == _sites(second):
            own, by_chance = (_in_step(ages[0], np.roll(ages[1], by), 1) for by in (0, len(ages[0]) // 2))
            contradicted |= own < 0.8 or by_chance >= 0.6
        if not contradicted:
            return ONE_COLUMN
    # Strangers reach odds of x to 1 at most once in x times.
    return PROFILES_AGREE if is_personal and odds >= np.log(10 * tests / A_SCREEN) else None


def _in_step(first: np.ndarray, second: np.ndarray, years: float) -> float:
    """The share who aged as much as the others, give or take `years`. Studies are at most 15 years apart."""
    aged = second - first
    return float((np.abs(aged - np.clip(np.median(aged), -15, 15)) <= years).mean()) if len(aged) else 1.0


def _stated(covariate: str, first: _Ids, second: _Ids, equal: list[str]) -> list[tuple[str, str]]:
    """What the two studies say of each person, where both say something."""

    def said(ids: _Ids) -> list[str | None]:
        name = ids.study.covariate_named(covariate)
        return [ids.study.value(name, ids.samples[person][0]) if name else None for person in equal]

    return [(a, b) for a, b in zip(said(first), said(second), strict=True) if a and b]


def _ages(first: _Ids, second: _Ids, equal: list[str]) -> np.ndarray:
    numbers = [(as_number(a), as_number(b)) for a, b in _stated("age", first, second, equal)]
    return np.array(sorted(pair for pair in numbers if None not in pair), dtype=float).reshape(-1, 2).T


def _sites(ids: _Ids) -> set[str]:
    return {specimen.site for sample in ids.study.active if (specimen := ids.study.specimen(sample))}


def _profile_agreement(first: _Ids, second: _Ids, equal: list[str], space: Space) -> tuple[float, bool]:
    """The log odds of one person against two strangers, summed over the ids; and whether a partner tends to
    be the very nearest, and not only one of a kind, as where ids run by site or stage.

    A partner is ranked among those of its own label and specimen, so that a shared disease is no evidence.
    """

    def rows(ids: _Ids, name: str) -> list[int]:
        keys = ((ids.study.id, sample) for sample in ids.samples[name])
        return [space.row_of[key] for key in keys if key in space.row_of]

    def points(ids: _Ids, names: list[str]) -> np.ndarray:
        return unit_length(np.array([space.points[rows(ids, name)].mean(axis=0) for name in names]))

    compared = [name for name in _spread(equal, _COMPARED) if rows(first, name) and rows(second, name)]
    if not compared:
        return 0.0, False
    others = _spread(sorted(second.samples.keys() - set(compared)), _COMPARED)
    candidates = [*compared, *(name for name in others if rows(second, name))]
    samples = [second.samples[name][0] for name in candidates]
    strata, _ = pd.factorize(
        pd.Series([(second.study.label(s), second.study.specimen_name(s)) for s in samples])
    )
    cosines, rivals = (
        points(first, compared) @ points(second, candidates).T,
        strata[: len(compared), None] == strata,
    )
    rank, size = (rivals & (cosines >= cosines.diagonal()[:, None])).sum(axis=1), rivals.sum(axis=1)
    odds = np.log(size * ((rank / size) ** _POWER - ((rank - 1) / size) ** _POWER)).sum()
    near = rank[(rank <= 4) & (size >= 4)]
    return float(odds), bool(
        (near == 1).any() and bdtrc((near == 1).sum() - 1, len(near), 1 / 4) < FALSE_ALARMS
    )


def _spread(names: list[str], most: int) -> list[str]:
    """At most so many, from the whole length of the list."""
    return names[:: len(names) // (most + 1) + 1]
