"""What the samples' linear dependence gives away, where no column does.

Real profiles with more features than samples are linearly independent. Each hidden factor that is regressed
out takes one direction among the samples away, and if the label was protected, the label has no part in those
directions. An oversampled row is dependent too: it lies on the line between two others.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from cohort_audit.contracts.chance import A_SCREEN

_EMPTY = 0.01  # of the next direction's variance; rounding to two decimals leaves far less
_NO_PART = 0.001  # of the label's share by chance; matching for age or sex leaves more
_SAME_PLACE = 0.05  # of a sample's usual part in the empty directions; ComBat's shrinkage moves it less
_ON_THE_LINE = 0.005  # of the line's length, which allows for rounding
_NEIGHBOURS = 60  # a mixture's parents are near it, but so are their other mixtures
_ENOUGH = 10  # in fewer directions, points line up by chance
_WIDTH = 64  # random combinations of the features, in which a line stays a line


class Cleaning(NamedTuple):
    directions: int
    share: float
    by_chance: float
    """The label's share in those directions, and what chance would give."""


def _squared_distances(gram: np.ndarray) -> np.ndarray:
    return gram.diagonal() + gram.diagonal()[:, None] - 2 * gram


def cleaned_with(values: np.ndarray, labels: np.ndarray) -> Cleaning | None:
    """Whether factors were taken out with some class protected. A sample with no label has ""."""
    centred = values - values.mean(axis=0)
    gram = centred @ centred.T / max(np.abs(centred).max(), 1e-300) ** 2
    # A copy leaves an empty direction too. The one with a label stands for both.
    order = np.argsort(labels == "", kind="stable")
    apart = _squared_distances(gram)[np.ix_(order, order)]
    kept = order[~np.tril(apart <= _EMPTY * np.median(apart), -1).any(axis=1)]
    size, labels = len(kept), labels[kept]
    if not 10 <= size <= values.shape[1] - 10:
        return None
    basis = np.linalg.qr(np.eye(size) - 1 / size)[0][:, :-1]  # without the mean, which is always empty
    variances, axes = np.linalg.eigh(basis.T @ gram[np.ix_(kept, kept)] @ basis)
    variances = np.maximum(variances, 1e-9 * variances[-1])
    steps = np.flatnonzero(variances[: 3 * size // 4] < _EMPTY * variances[1 : 3 * size // 4 + 1])
    if not len(steps):
        return None
    count = int(steps[-1]) + 1
    empty = basis @ axes[:, :count]
    # Batches that are exactly balanced hold none of the label either, but treat both classes alike.
    is_alike = _squared_distances(empty @ empty.T) < _SAME_PLACE**2 * count / size
    if (is_alike & (labels != labels[:, None])).any(axis=1).mean() > 0.9:
        return None
    classes = [(labels == label) - np.mean(labels == label) for label in sorted(set(labels) - {""})]
    share = min((np.sum((one @ empty) ** 2) / (one @ one) for one in classes if one.any()), default=1.0)
    by_chance = count / (size - 1)
    if share < _NO_PART * by_chance and betainc(count / 2, (size - 1 - count) / 2, share) < A_SCREEN:
        return Cleaning(count, float(share), by_chance)
    return None


def mixtures(values: np.ndarray, suspects: np.ndarray) -> np.ndarray:
    """Those of the suspect rows that lie between two other rows, as SMOTE's do."""
    values = values[:, np.ptp(values, axis=0) > 0]
    if min(values.shape) < _ENOUGH:
        return suspects[:0]
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    points = scaled @ np.random.default_rng(0).normal(size=(values.shape[1], _WIDTH))
    sizes, found = (points**2).sum(axis=1), []
    for rows in np.array_split(suspects, len(suspects) // 100 + 1):
        count = min(_NEIGHBOURS, len(points) - 1)
        near = np.argpartition(sizes - 2 * points[rows] @ points.T, count, axis=1)[:, : count + 1]
        arms = points[near] - points[rows, None]
        products = arms @ arms.transpose(0, 2, 1)
        first = np.einsum("sii->si", products)[:, :, None]
        second = first.transpose(0, 2, 1)
        line = first + second - 2 * products
        # The height of the triangle, squared, is (first × second − product²) / line.
        is_flat = first * second - products**2 < (_ON_THE_LINE * line) ** 2
        is_between = (products < 0) & (np.minimum(first, second) > _ON_THE_LINE**2 * line)
        for row, around, is_pair in zip(rows, near, is_flat & is_between, strict=True):
            if any(_mixes(values[row], values[around[pair]]) for pair in np.argwhere(is_pair)):
                found.append(row)
    return np.array(found, dtype=int)


def _mixes(row: np.ndarray, parents: np.ndarray) -> bool:
    """In every feature. Profiles that one or two taxa fill line up too, but differ in their rare ones."""
    low, high = np.sort(parents, axis=0)
    slack = 1e-6 * np.abs(parents).max(axis=0)
    is_inside = (low + slack < row) & (row < high - slack)
    return is_inside.sum() >= _ENOUGH and bool(((low - slack <= row) & (row <= high + slack)).all())
