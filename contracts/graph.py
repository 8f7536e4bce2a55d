"""The graph of people: samples, and the ties between them."""

from collections.abc import Container, Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

Node = TypeVar("Node", bound=Hashable)
SampleKey = tuple[str, str]
"""A study id and a sample id."""
FEWEST_UNITS = 10
"""Samples are never grouped unasked into fewer, since five folds need a few of each label."""


class Bar(IntEnum):
    """How sure a tie is. Each bar does what those below it do, and more harm if it is wrong."""

    FOLD = 1
    """The samples stay in one fold."""
    LINK = 2
    """Their studies are not independent."""
    COPY = 3
    """They are one specimen or one person, so their labels must agree."""


class Tie(NamedTuple):
    members: tuple[SampleKey, ...]
    bar: Bar
    kind: Literal["accession", "subject", "profile", "metadata", "cluster"]
    """`metadata` takes its members for one person, and `cluster` for a family or a home."""
    how: str = ""
    """What shows it, where no file declares it."""
    name: str = ""
    """The accession or the subject."""
    score: float | None = None
    """For a copy by its profile: 1 less its distance over that of the nearest strangers."""

    @property
    def is_one_person(self) -> bool:
        return self.bar > Bar.FOLD or self.kind == "metadata"

    @property
    def studies(self) -> set[str]:
        return {study for study, _ in self.members}


def among(ties: Iterable[Tie], samples: Container[SampleKey], bar: Bar = Bar.FOLD) -> list[Tie]:
    """The ties of that bar or more which hold two or more of the samples, with those members only."""
    narrowed = (
        tie._replace(members=tuple(key for key in tie.members if key in samples))
        for tie in ties
        if tie.bar >= bar
    )
    return [tie for tie in narrowed if len(tie.members) > 1]


def by_study(ties: Iterable[Tie]) -> dict[str, list[Tie]]:
    """Each tie, under every study that it has a sample of."""
    found: dict[str, list[Tie]] = {}
    for tie in ties:
        for study in tie.studies:
            found.setdefault(study, []).append(tie)
    return found


def components(groups: Iterable[Iterable[Node]]) -> list[set[Node]]:
    """The sets that the groups form, directly or through a chain."""
    sets = DisjointSet()
    for group in groups:
        first, *others = group
        sets.add(first)
        for other in others:
            sets.add(other)
            sets.merge(first, other)
    return list(sets.subsets())


def units(ties: Iterable[Tie]) -> dict[SampleKey, SampleKey]:
    """For each tied sample, the first member of its unit."""
    first_of = {}
    for unit in components(tie.members for tie in ties):
        first_of.update(dict.fromkeys(unit, min(unit)))
    return first_of


def unit_numbers(samples: Sequence[SampleKey], ties: Iterable[Tie]) -> np.ndarray:
    """A number for each sample's unit, from 0."""
    first_of, numbers = units(ties), dict[SampleKey, int]()
    return np.array([numbers.setdefault(first_of.get(key, key), len(numbers)) for key in samples], dtype=int)


class Grouping(NamedTuple):
    """What one kind of undeclared evidence does to a study."""

    how: str
    samples: int
    """How many share a unit with another because of it."""
    units: int
    applied: bool
    """False where it would leave too few units."""
    shares_labels: bool
    by_chance: bool
    """No more profiles pair up than among strangers."""
