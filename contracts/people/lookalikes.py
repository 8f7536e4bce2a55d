"""People whom only their profiles reveal: tight groups within a study, and the same people in two."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import bdtrc, comb, pdtrc

from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.graph import components
from cohort_audit.contracts.people.neighbours import (
    BEYOND,
    LISTED,
    UNUSUAL,
    Lists,
    Neighbours,
    is_tight,
    mutual,
    pairs,
)

TIGHT_GROUPS = "profiles that come in tight groups"
CLOSER_THAN_STRANGERS = "many profiles lie closer to one of the other study than to any stranger"
LOOK_ALIKES = 0.005
"""The share of real strangers who are tight with another (NHANES: 0.4%), whatever their strength says."""

_CLOSE = 3 / 4  # of the distance to strangers; less than tight, as between studies no pair counts alone
_FALSE_SHARE = 0.1  # of the matches between studies that overlap; a wrong one only costs its samples
_FAMILY = 5  # a larger group may as well be a batch or a subtype


def tight_groups(
    lists: Lists, dimensions: np.ndarray, unit: np.ndarray, labels: np.ndarray, is_mute: np.ndarray
) -> list[set[int]]:
    """Sets of one study's units that should share a fold: a person's visits, or a family.

    `unit` numbers the rows known to belong together, and `labels` tells a person from a disease. A row that
    `is_mute` joins nobody.
    """
    lists, rows_of = lists.of_units(unit), pd.Series(unit).groupby(unit).indices

    def within(places: int) -> pd.DataFrame:
        found = mutual(pairs(lists, dimensions, min(places, len(rows_of) // 5)), unit)
        return found[~is_mute[found["first"]] & ~is_mute[found["second"]]]

    def edges(found: pd.DataFrame) -> list[list[int]]:
        return unit[found[["first", "second"]].to_numpy()].tolist()

    def grouped(loosely: bool) -> list[set[int]]:
        """What cannot be one person is searched again, for the smaller groups inside it."""
        groups: list[set[int]] = []
        for places in (LISTED, _FAMILY - 1, 1):
            found, taken = within(places), set().union(*groups)
            chosen = found["strength"] > UNUSUAL if loosely else is_tight(found)
            sets = components(filter(taken.isdisjoint, edges(found[chosen])))
            sizes = np.array(list(map(len, (*groups, *sets))))
            groups += [one for one in sets if _could_be_people([rows_of[u] for u in one], labels, sizes)]
        return groups

    if not _comes_in_groups(within(LISTED), lists, labels) or len(groups := grouped(True)) < _FAMILY:
        return grouped(False)
    # The weaker pairs too, the best first, as long as no group outgrows the usual ones.
    largest = int(np.quantile(list(map(len, groups)), 0.9, method="higher"))
    sets = DisjointSet(rows_of)
    for first, *others in groups:
        for other in others:
            sets.merge(first, other)
    for first, second in edges(within(largest).sort_values("strength", ascending=False, kind="stable")):
        if sets.subset_size(first) + sets.subset_size(second) <= largest:
            sets.merge(first, second)
    return [one for one in sets.subsets() if len(one) > 1]


def _comes_in_groups(found: pd.DataFrame, lists: Lists, labels: np.ndarray) -> bool:
    """A quarter pair up; or fewer do, but share their label as their other neighbours do not."""
    close = found[(found["strength"] > UNUSUAL) & (found["first"] < found["second"])]
    paired = np.union1d(close["first"], close["second"])
    share = len(paired) / len(labels)
    if share < 0.1:
        return False
    usual = (labels[lists.rows[paired, BEYOND : 2 * BEYOND]] == labels[paired, None]).mean()
    # A group of k has far more pairs than its k - 1 chances to agree.
    chances = len(paired) - len(components(close[["first", "second"]].to_numpy().tolist()))
    agreeing = round(chances * (labels[close["first"]] == labels[close["second"]]).mean())
    return share >= 1 / 4 + len(labels) ** -0.5 or bdtrc(agreeing - 1, chances, usual) < A_SCREEN


def _could_be_people(units: list[np.ndarray], labels: np.ndarray, sizes: np.ndarray) -> bool:
    """A third of a class is its disease. A large group is a batch if it mixes labels, and a subtype if few
    of the groups' `sizes` come near its own."""
    size, counts = len(units), np.bincount(labels[np.concatenate(units)])
    if size > 2 and counts.max() >= (labels == counts.argmax()).sum() / 3:
        return False
    many = (_FAMILY * sizes >= size).sum() >= _FAMILY
    return size <= _FAMILY or (many and counts.max() > 0.75 * counts.sum())


def shared_people(found: Neighbours, unit: np.ndarray, known: np.ndarray) -> Iterator[np.ndarray]:
    """For each two studies that share people, the pairs of rows that are probably one person's.

    Now and then a sample is much closer to one of another study than to any stranger; where many are, the
    studies overlap. `unit` numbers the rows that belong together within a study. Rows with one number in
    `known` are joined across studies already, so their pairs count but are not given.
    """
    study, sizes = found.space.study, np.bincount(found.space.study)
    lists = found.everywhere.of_units(unit)
    near = mutual(pairs(lists, found.dimensions, _FAMILY - 1), unit)
    near = near[study[near["first"]] < study[near["second"]]]
    near = near.sort_values("strength", ascending=False, kind="stable")
    # Of the strangers who come close to another, half do so within their own study.
    chances = np.minimum(np.exp(-UNUSUAL), BEYOND * _CLOSE ** found.dimensions[:, 0]) / 2 + LOOK_ALIKES
    rates = np.bincount(study, chances) / sizes

    def people(some: pd.DataFrame) -> np.ndarray:
        """How many are matched by each pair and those before it."""
        return np.minimum(
            *(np.cumsum(~pd.Index(unit[some[side]]).duplicated()) for side in ("first", "second"))
        )

    near = near.assign(a=study[near["first"]], b=study[near["second"]])
    for (a, b), close in near[(near["strength"] > UNUSUAL) & (near["ratio"] < _CLOSE)].groupby(["a", "b"]):
        size = min(sizes[a], sizes[b])
        matched = people(close)[-1]
        by_chance = pdtrc(matched - 1, size * rates[[a, b]].max()) * comb(len(sizes), 2)
        if matched >= _FAMILY and by_chance < A_SCREEN:
            own = near[(near["a"] == a) & (near["b"] == b)]
            new = own[known[own["first"]] != known[own["second"]]]
            # Once the studies are known to share many people, weaker pairs are probably theirs too.
            likely = size * np.exp(-new["strength"].to_numpy()) / 2 <= _FALSE_SHARE * people(new)
            yield new[["first", "second"]].to_numpy()[: np.flatnonzero(likely).max(initial=-1) + 1]
