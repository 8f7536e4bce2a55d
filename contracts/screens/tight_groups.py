"""Profiles that come in tight groups: a person's visits, a family, a specimen sequenced twice."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from cohort_audit.contracts.screens.likeness import Lists
from cohort_audit.contracts.screens.tightness import Edges, best_ratios, gaps, mutual_edges, strangers

LISTED = 40
"""How many neighbours the screen needs of each sample."""

_BEYOND = 4  # a pair's distance is set against that of the fifth nearest
_MIN_UNITS = 8
_TIGHT = 2 / 3
# The shares of simulated strangers that pass each bar.
_RARE, _UNUSUAL, _COMMON = 0.005, 0.01, 0.5
_IN_GROUPS = 0.35  # beyond this share past the second bar, a study comes in groups and weaker pairs count
_PARTLY_IN_GROUPS = 0.2
_FEWEST_UNITS = 12
_SMALL = 5
_MANY = 5


def tight_groups(points: np.ndarray, lists: Lists, unit: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Sets of one study's rows that should share a fold.

    `unit` numbers the samples known to belong together. `labels` holds a code for each row; it tells a
    person from a disease or a batch.
    """
    people = len(np.unique(unit))
    if people < _MIN_UNITS:
        return []
    lists = _one_of_each_other_unit(lists, unit)
    simulated = strangers(points, LISTED + 1)
    ratios, by_chance = (gaps(table, people // 5, _BEYOND) for table in (lists, simulated))
    tight = min(_TIGHT, np.quantile(best_ratios(simulated, by_chance), _RARE))

    widest = _widest(ratios)
    unusual = np.quantile(best_ratios(simulated, _widest(by_chance)), _UNUSUAL)
    if _comes_in_groups(mutual_edges(lists, unit, widest), unusual, lists, labels):
        groups = _groups(lists, unit, labels, widest, unusual)
        if len(groups) >= _MANY:
            return _completed(groups, lists, unit, np.quantile(best_ratios(simulated, by_chance), _COMMON))
    return _groups(lists, unit, labels, ratios, tight)


def _comes_in_groups(edges: Edges, bar: float, lists: Lists, labels: np.ndarray) -> bool:
    """Many samples pair up; or fewer do, but share their label as a disease does not explain.

    A disease also gives a sample's further neighbours its label. Being one person or family does not.
    """
    share = (edges.best(len(labels)) < bar).mean()
    if share >= _IN_GROUPS + 1 / np.sqrt(len(labels)):
        return True
    if share < _PARTLY_IN_GROUPS:
        return False
    close = (edges.ratio < bar) & (edges.first < edges.second)
    first, second = edges.first[close], edges.second[close]
    paired = np.union1d(first, second)
    usual = (labels[lists.rows[paired, _BEYOND : 2 * _BEYOND]] == labels[paired, None]).mean()
    return bdtrc((labels[first] == labels[second]).sum() - 1, len(first), usual) < _RARE


def _widest(ratios: np.ndarray) -> np.ndarray:
    """The ratios up to each list's widest gap, on the scale of the first place.

    Among strangers ln d(m + 4) - ln d(m) goes as ln((m + 4) / m), so a gap far down a list means more.
    Real strangers also fall into kinds, which leave gaps there; so only the root of that factor is used.
    """
    places = np.arange(ratios.shape[1])
    usual = np.log1p(_BEYOND / (places + 1))
    scaled = ratios ** np.sqrt(np.log1p(_BEYOND) / usual)
    widest = scaled.min(axis=1, keepdims=True, initial=1)
    return np.where(np.cumsum((scaled == widest)[:, ::-1], axis=1)[:, ::-1] > 0, scaled, 1)


def _groups(
    lists: Lists, unit: np.ndarray, labels: np.ndarray, ratios: np.ndarray, bar: float
) -> list[np.ndarray]:
    """What cannot be one person is searched again, for the smaller groups inside it."""
    groups: list[np.ndarray] = []
    free = np.ones(len(unit), dtype=bool)
    for places in (LISTED, _SMALL - 1, 1):
        edges = mutual_edges(lists, unit, ratios[:, :places])
        chosen = free[edges.first] & free[edges.second] & (edges.ratio < bar)
        found = list(_components(edges, chosen))
        partners = np.bincount(edges.first[chosen], minlength=len(unit))
        many = len(groups) + len(found) >= _MANY
        for rows in found:
            size = len(np.unique(unit[rows]))
            # In a group most members pair with each other; in a chain of look-alikes they do not.
            knit = partners[rows].mean() > (size - 1) / 2
            if knit and _could_be_people(rows, size, labels, many):
                groups.append(rows)
                free[rows] = False
    return groups


def _completed(groups: list[np.ndarray], lists: Lists, unit: np.ndarray, bar: float) -> list[np.ndarray]:
    """Adds the weaker pairs, the best first, as long as no group outgrows those found so far."""
    sizes = [len(rows) for rows in groups]
    usual = int(np.quantile(sizes, 0.9, method="higher"))
    # One large group may be chance, and must not merge a small study into too few units.
    largest = max(usual, min(max(sizes), usual + 2, len(unit) // _FEWEST_UNITS))
    sets = DisjointSet(range(len(unit)))
    for first, *others in groups:
        for other in others:
            sets.merge(first, other)
    edges = mutual_edges(lists, unit, gaps(lists, largest, _BEYOND))
    for ratio, first, second in sorted(zip(edges.ratio, edges.first, edges.second, strict=True)):
        if ratio < bar and sets.subset_size(first) + sets.subset_size(second) <= largest:
            sets.merge(first, second)
    return [np.array(sorted(rows)) for rows in sets.subsets() if len(rows) > 1]


def _one_of_each_other_unit(lists: Lists, unit: np.ndarray) -> Lists:
    """A person's known samples would otherwise crowd the strangers out."""
    if len(np.unique(unit)) == len(unit):
        return lists
    units = unit[lists.rows]
    keys = np.arange(len(unit))[:, None] * (unit.max() + 1) + units
    again = pd.Index(keys.ravel()).duplicated().reshape(keys.shape)
    return lists.without(again | (units == unit[:, None]))


def _components(edges: Edges, chosen: np.ndarray) -> Iterator[np.ndarray]:
    rows, ends = np.unique([edges.first[chosen], edges.second[chosen]], return_inverse=True)
    if len(rows):
        first, second = ends.reshape(2, -1)
        graph = sparse.coo_array((np.ones(len(first)), (first, second)), (len(rows), len(rows)))
        _, group = connected_components(graph, directed=False)
        yield from np.split(rows[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])


def _could_be_people(rows: np.ndarray, size: int, labels: np.ndarray, many: bool) -> bool:
    """A third of a class is its disease. A large group is a batch if it mixes labels, and a subtype if few
    other samples come in groups."""
    if size == 2:
        return True
    counts = np.bincount(labels[rows])
    if counts.max() >= (labels == counts.argmax()).sum() / 3:
        return False
    return size <= _SMALL or (many and counts.max() > 0.75 * len(rows))
