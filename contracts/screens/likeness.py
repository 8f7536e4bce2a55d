"""Profiles as points on a sphere, placed so that one person's samples lie close together.

What tells people apart is spread over many features, so each counts on a relative scale. What many samples
share (a study's protocol, a disease, a batch) is removed or damped.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from cohort_audit.contracts.screens.neighbours import fold, nearest

Member = tuple[str, str]  # study, sample

_WIDTH = 192
_PSEUDO_READS = 3  # below this, a count is mostly sampling noise
_MOST_READS = 10_000
# Beyond both of these, only the neighbours that the duplicate search found are compared.
_MAX_AMONG, _MAX_COMPARISONS = 5000, 10_000_000
_BLOCK_VALUES = 1_000_000


@dataclass(frozen=True)
class Lists:
    """Each sample's neighbours, nearest first. A list that runs out ends in infinite distances."""

    rows: np.ndarray
    distances: np.ndarray

    def without(self, unwanted: np.ndarray) -> "Lists":
        distances = np.where(unwanted, np.inf, self.distances)
        order = np.argsort(distances, axis=1, kind="stable")
        return Lists(*(np.take_along_axis(table, order, axis=1) for table in (self.rows, distances)))


@dataclass(frozen=True, eq=False)
class Space:
    """Studies whose profiles can be compared. A study's rows are adjacent, and sorted by sample."""

    members: list[Member]
    points: np.ndarray
    candidates: np.ndarray | None = None
    """Rows that an earlier search found near each row, in any study; -1 for none."""

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        rows: dict[str, list[int]] = {}
        for row, (study, _) in enumerate(self.members):
            rows.setdefault(study, []).append(row)
        return {study: np.array(own) for study, own in rows.items()}

    @cached_property
    def row_of(self) -> dict[Member, int]:
        return {member: row for row, member in enumerate(self.members)}

    def neighbours(self, rows: np.ndarray, among: np.ndarray, count: int) -> Lists:
        """Up to `count` of the rows `among` for each of `rows`, never itself."""
        if self.candidates is None or len(among) <= max(_MAX_AMONG, _MAX_COMPARISONS / len(rows)):
            found = among[nearest(self.points[rows], self.points[among], count + 1)]
        else:
            found = self.candidates[rows]
            wanted = np.isin(found, among)
            order = np.argsort(~wanted, axis=1, kind="stable")[:, : wanted.sum(axis=1).max()]
            found = np.take_along_axis(np.where(wanted, found, rows[:, None]), order, axis=1)
            # They were chosen by another distance. The farther half would show gaps where others are missing.
            count = min(count, found.shape[1] // 2 + 1)
        cosines = np.empty(found.shape, np.float32)
        step = max(1, _BLOCK_VALUES // max(1, found.shape[1] * self.points.shape[1]))
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            cosines[block] = np.einsum("if,ijf->ij", self.points[rows[block]], self.points[found[block]])
        lists = Lists(found, chord(cosines)).without(found == rows[:, None])
        return Lists(lists.rows[:, :count], lists.distances[:, :count])


def finest(spaces: list[Space], *studies: str) -> Space | None:
    """The first that holds all these studies."""
    return next((space for space in spaces if all(study in space.rows for study in studies)), None)


def chord(cosines: np.ndarray) -> np.ndarray:
    """The distance between points of unit length; never 0, so that distances can be divided."""
    return np.sqrt(np.maximum(2 - 2 * cosines, 1e-6))


def unit_length(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-6)


def log_abundances(shares: sparse.csr_array, reads: np.ndarray) -> np.ndarray:
    """Logarithms of one study's counts, all at the depth of its shallower samples."""
    depth = min(float(np.quantile(reads, 0.1)), _MOST_READS)
    return fold(shares, np.log1p(shares.data * np.float32(depth / _PSEUDO_READS)), _WIDTH)


def gram(points: np.ndarray) -> np.ndarray:
    """The smaller of the two product matrices, which have the same eigenvalues."""
    return (points @ points.T if len(points) < points.shape[1] else points.T @ points).astype(float)


def place(values: np.ndarray, patterns: int) -> np.ndarray:
    """One study's points: centred, with so many leading principal components shrunk to the next's size."""
    centred = values - values.mean(axis=0)
    sizes, axes = np.linalg.eigh(gram(centred))
    sizes, axes = np.maximum(sizes[::-1], 1e-6), axes[:, ::-1].astype(np.float32)
    damped = min(patterns, len(sizes) // 4)
    axes, excess = axes[:, :damped], (1 - np.sqrt(sizes[damped] / sizes[:damped])).astype(np.float32)
    if len(centred) < centred.shape[1]:
        return unit_length(centred - (axes * excess) @ (axes.T @ centred))
    return unit_length(centred - (centred @ axes * excess) @ axes.T)
