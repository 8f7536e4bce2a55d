"""Each profile's nearest neighbours, and how much closer than strangers each of them is.

Among strangers who differ in D directions, (d(m) / d(m + k)) ** D follows a Beta(m, k) distribution, where
d(m) is the distance to the m-th nearest (for m = k = 1, see Facco et al. 2017, Sci Rep 7:12140). A pair's
strength is minus the logarithm of the chance that strangers leave so wide a gap behind it. In NHANES, one
stranger in 20 reaches a strength of 3, as they should; further out, real look-alikes are commoner than that.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc, digamma

from cohort_audit.contracts.people.space import Space

LISTED = 40  # and so no group has more members
BEYOND = 4  # places behind a pair at which its strangers stand; nearer ones may be relatives
UNUSUAL = 3.0  # a strength that one stranger in twenty may reach
_TIGHT = 2 / 3  # of the distance to strangers; only real look-alikes come nearer
_BLOCK = 384  # queries at a time, whose cosines stay in the processor's cache


@dataclass(frozen=True)
class Lists:
    """Each row's neighbours, nearest first. A list that runs out ends in infinite distances."""

    rows: np.ndarray
    distances: np.ndarray

    def without(self, unwanted: np.ndarray) -> "Lists":
        distances = np.where(unwanted, np.inf, self.distances)
        order = np.argsort(distances, axis=1, kind="stable")
        return Lists(*(np.take_along_axis(table, order, axis=1) for table in (self.rows, distances)))

    def beside(self, other: "Lists") -> "Lists":
        both = Lists(np.hstack([self.rows, other.rows]), np.hstack([self.distances, other.distances]))
        return both.without(np.array(False))

    def of_units(self, unit: np.ndarray) -> "Lists":
        """The nearest sample of each other unit, since a person's known samples would crowd strangers out."""
        if len(np.unique(unit)) == len(unit):
            return self
        units = unit[self.rows]
        again = pd.Index((np.arange(len(unit))[:, None] * len(unit) + units).ravel()).duplicated()
        return self.without(again.reshape(units.shape) | (units == unit[:, None]))


@dataclass(frozen=True)
class Neighbours:
    space: Space
    own: Lists
    """In each row's own study."""
    others: Lists
    dimensions: np.ndarray
    """A column: the number of directions in which the strangers of each row's study differ."""

    @cached_property
    def everywhere(self) -> Lists:
        return self.own.beside(self.others)


def search(space: Space) -> Neighbours:
    everyone, found = np.arange(len(space.members)), []
    for count in (LISTED, LISTED // 2 * (len(space.rows) > 1)):
        lists = Lists(everyone[:, None].repeat(count, axis=1), np.full((len(everyone), count), np.inf))
        for rows in space.rows.values():
            targets = rows if count == LISTED else np.delete(everyone, rows)
            near, cosines = nearest(space.points[rows], space.points[targets], count)
            lists.rows[rows, : near.shape[1]] = targets[near]
            lists.distances[rows, : near.shape[1]] = np.sqrt(np.maximum(2 - 2 * cosines, 1e-6))
        found.append(lists.without(lists.rows == everyone[:, None]))
    own, others = found
    # A small study has too few strangers of its own to judge by.
    judged = own.beside(others) if min(map(len, space.rows.values())) <= LISTED // 4 else own
    each = [(own if len(rows) > LISTED // 4 else judged).distances[rows] for rows in space.rows.values()]
    return Neighbours(space, own, others, np.array(list(map(_dimension, each)))[space.study, None])


def _dimension(distances: np.ndarray) -> float:
    """Twice as many strangers lie within 2 ** (1 / D) times the distance. A group's edge spoils one step."""
    places = np.array([2, 4, 8, 16, 32])
    places = places[places <= np.isfinite(distances).sum(axis=1).min()]
    growth = np.diff(np.log(distances[:, places - 1])) / np.diff(digamma(places))
    return 1 / max(float(np.median(growth)), 1e-3) if growth.size else 0.0


def pairs(lists: Lists, dimensions: np.ndarray, places: int, beyond: int = BEYOND) -> pd.DataFrame:
    """Each row (`first`) with each of its first `places` neighbours (`second`), as the row sees the pair.

    A gap behind a group counts for all its members. `ratio` is that of the distances across the gap.
    """
    width = max(0, min(places, lists.rows.shape[1] - beyond))
    place, near, far = np.arange(1, width + 1), np.s_[:, :width], np.s_[:, beyond : beyond + width]
    listed = np.isfinite(lists.distances[far])
    ratios = np.divide(lists.distances[near], lists.distances[far], out=np.ones(listed.shape), where=listed)
    # Real strangers also fall into kinds, which leave gaps far down a list, so those count for less.
    chance = betainc(place, beyond, ratios ** (dimensions[:, :width] / np.sqrt(place)))
    strengths = np.maximum.accumulate(-np.log(chance[:, ::-1] + 1e-300), axis=1)[:, ::-1]
    ratios = np.minimum.accumulate(ratios[:, ::-1], axis=1)[:, ::-1]
    first, at = np.nonzero(strengths > 0.5)
    columns = {"second": lists.rows, "strength": strengths, "ratio": ratios}
    return pd.DataFrame({"first": first, "place": at + 1, **{k: v[first, at] for k, v in columns.items()}})


def mutual(sides: pd.DataFrame, unit: np.ndarray) -> pd.DataFrame:
    """The pairs in which each has the other's unit before a gap, as the weaker side sees them."""
    first, second = sides["first"].to_numpy(), sides["second"].to_numpy()
    back = pd.Index(first * len(unit) + unit[second]).get_indexer(second * len(unit) + unit[first])
    own, other = sides[back >= 0], sides.iloc[back[back >= 0]]
    weaker = {"strength": np.minimum, "ratio": np.maximum, "place": np.maximum}
    return own.assign(
        **{name: pick(own[name].to_numpy(), other[name].to_numpy()) for name, pick in weaker.items()}
    )


def is_tight(found: pd.DataFrame) -> pd.Series:
    return (found["ratio"] < _TIGHT) & (found["strength"] > UNUSUAL)


def nearest(queries: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows of the `count` targets with the highest cosines, and those cosines."""
    count = min(count, len(targets))
    found, closeness = np.empty((len(queries), count), np.intp), np.empty((len(queries), count), np.float32)
    if not count:
        return found, closeness
    folds = max(1, min(32, len(targets) // (16 * count)))
    width = -(-len(targets) // folds)
    padded = np.zeros((folds * width, targets.shape[1]), dtype=np.float32)
    padded[: len(targets)] = targets

    buffer = np.empty((min(_BLOCK, len(queries)), len(padded)), dtype=np.float32)
    for start in range(0, len(queries), _BLOCK):
        block = queries[start : start + _BLOCK]
        cosines = np.matmul(block, padded.T, out=buffer[: len(block)])
        cosines[:, len(targets) :] = -np.inf
        # The best targets lie in the groups with the best maxima, and a maximum costs less than a partition.
        groups = _highest(cosines.reshape(len(block), folds, width).max(axis=1), count)
        members = (groups[:, :, None] + width * np.arange(folds)).reshape(len(block), -1)
        best = _highest(np.take_along_axis(cosines, members, axis=1), count)
        found[start : start + _BLOCK] = np.take_along_axis(members, best, axis=1)
        closeness[start : start + _BLOCK] = np.take_along_axis(cosines, found[start : start + _BLOCK], axis=1)
    return found, closeness


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    columns = np.argpartition(values, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)
