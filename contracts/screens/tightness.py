"""How far two samples stand out from their other neighbours, and how far strangers do by chance."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.screens.likeness import Lists, chord, gram, unit_length

_SIMULATED = 1000
_MAX_DRAW = 250


class Edges(NamedTuple):
    """Pairs of rows, each given from both sides."""

    first: np.ndarray
    second: np.ndarray
    ratio: np.ndarray

    def best(self, size: int) -> np.ndarray:
        """Each row's lowest ratio; 1 if it has no pair."""
        ratios = np.ones(size)
        np.minimum.at(ratios, self.first, self.ratio)
        return ratios


def gaps(lists: Lists, places: int, beyond: int) -> np.ndarray:
    """For each of the first places m of each list, d(m) / d(m + beyond); 1 where the list has run out."""
    places = max(0, min(places, lists.rows.shape[1] - beyond))
    near, far = lists.distances[:, :places], lists.distances[:, beyond : beyond + places]
    return np.divide(near, far, out=np.ones_like(near), where=np.isfinite(far))


def mutual_edges(lists: Lists, unit: np.ndarray, ratios: np.ndarray) -> Edges:
    """Pairs of rows that each have the other's unit before a gap in their list.

    One side's ratio is the lowest from the pair's own place on, so that a gap behind a group counts for all
    its members. The pair's ratio is that of its weaker side.
    """
    ratios = np.minimum.accumulate(ratios[:, ::-1], axis=1)[:, ::-1]
    first, places = np.nonzero(ratios < 1)
    second, ratio = lists.rows[first, places], ratios[first, places]
    span = unit.max() + 1
    back = pd.Index(first * span + unit[second]).get_indexer(second * span + unit[first])
    both = back >= 0
    return Edges(first[both], second[both], np.maximum(ratio, ratio[back])[both])


def best_ratios(lists: Lists, ratios: np.ndarray) -> np.ndarray:
    """Each row's lowest ratio in a mutual pair, where every row is a unit of its own."""
    return mutual_edges(lists, np.arange(len(ratios)), ratios).best(len(ratios))


def strangers(points: np.ndarray, count: int) -> Lists:
    """The neighbours of simulated strangers, in draws of these points' number and dimension.

    The fewer directions profiles vary in, the more often two of them stand out together by chance.
    """
    size = min(len(points), _MAX_DRAW)
    draws = -(-_SIMULATED // size)
    spread = np.sqrt(_variances(points)).astype(np.float32)
    drawn = np.random.default_rng(0).standard_normal((draws, size, len(spread)), np.float32) * spread
    drawn = unit_length(drawn - drawn.mean(axis=1, keepdims=True))
    distances = chord(drawn @ drawn.transpose(0, 2, 1))
    distances[:, np.arange(size), np.arange(size)] = np.inf
    order = np.argsort(distances, axis=2)[:, :, :count]
    rows = order + size * np.arange(draws)[:, None, None]
    distances = np.take_along_axis(distances, order, axis=2)
    return Lists(rows.reshape(draws * size, -1), distances.reshape(draws * size, -1))


def _variances(points: np.ndarray) -> np.ndarray:
    """The share of each principal axis.

    Few samples make these look more uneven than they are. So they are evened out until their sum of squares
    is what the cosines between different samples estimate it to be.
    """
    size, width = points.shape
    shares = np.zeros(width)
    found = np.maximum(np.linalg.eigvalsh(gram(points))[::-1], 1e-9)
    shares[: len(found)] = found / found.sum()
    uneven = shares @ shares - 1 / width
    kept = np.sqrt(np.clip(1 - 1 / ((size - 1) * max(uneven, 1e-9)), 0, 1))
    return kept * shares + (1 - kept) / width
