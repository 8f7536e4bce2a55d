"""What both duplicate screens return."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.screens.likeness import Member, Space

IDENTICAL = "identical"
_LISTED_IN_FULL = 12


class Search(NamedTuple):
    pairs: pd.DataFrame
    """The confident duplicates, as `pair_table` gives them."""
    spaces: list[Space]
    """For the screens that look for people, not specimens. Those with the finest features come first."""


DuplicateSearch = Callable[[Mapping[str, StudyProfiles]], Search]


class Pair(NamedTuple):
    first: Member
    second: Member
    score: float
    how: str


def identical_pairs(fingerprints: Iterable[tuple[Hashable, Member]]) -> Iterator[Pair]:
    """Pairs with one fingerprint. In a large group, each is paired with the first only."""
    groups: dict[Hashable, list[Member]] = {}
    for fingerprint, member in fingerprints:
        groups.setdefault(fingerprint, []).append(member)
    for group in groups.values():
        group.sort()
        small = len(group) <= _LISTED_IN_FULL
        for first, second in combinations(group, 2) if small else ((group[0], other) for other in group[1:]):
            yield Pair(first, second, 1.0, IDENTICAL)


def pair_table(pairs: Iterable[Pair]) -> pd.DataFrame:
    """Each pair once, as it was first given, in sorted order."""
    found: dict[tuple[str, ...], tuple[float, str]] = {}
    for first, second, score, how in pairs:
        found.setdefault((*min(first, second), *max(first, second)), (round(float(score), 4), how))
    rows = [(*members, *found[members]) for members in sorted(found)]
    types = {"study_a": str, "sample_a": str, "study_b": str, "sample_b": str, "score": float, "how": str}
    return pd.DataFrame(rows, columns=list(types)).astype(types)
