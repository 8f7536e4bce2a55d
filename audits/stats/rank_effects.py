"""Every feature's adjusted effect in one study: a score test on ranks.

Without covariates or repeats it is Wilcoxon's test, and the effect is the one-step log odds ratio of the
proportional-odds model, score / information. A study in which a feature is rare thus has little say on it.
On a scale of differences (in means, or in AUC) that study would seem the most precise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

MIN_PER_CLASS = 3
MIN_FREEDOM = 4
_LEAST_LEFT = 0.1
"""With less of the label's variance left than this, the covariates separate the labels."""
_ROUNDING = 1e-9


class Effects(NamedTuple):
    """One value for each feature; NaN where the study cannot tell."""

    effect: np.ndarray
    variance: np.ndarray
    third_cumulant: np.ndarray
    fourth_cumulant: np.ndarray
    """The effect's, if the label has nothing to do with the feature. The fourth is that of pairs alone."""


@dataclass(frozen=True, eq=False)
class Groups:
    """A study's samples, grouped by unit and label. Each group is one observation."""

    of_sample: np.ndarray
    unit: np.ndarray
    is_case: np.ndarray

    @classmethod
    def of(cls, units: np.ndarray, labels: np.ndarray) -> "Groups":
        keys, of_sample = np.unique(2 * units + labels, return_inverse=True)
        return cls(of_sample, keys // 2, keys % 2 == 1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        samples = np.arange(len(self.of_sample))
        return sparse.csr_array((np.ones(len(samples)), (self.of_sample, samples))) @ values

    def means(self, values: np.ndarray) -> np.ndarray:
        return self.sums(values) / np.bincount(self.of_sample)[:, None]


class Scores(NamedTuple):
    """Groups in rows, features in columns."""

    means: np.ndarray
    """Of the samples' ranks, scaled to lie between -1 and 1; zero where there is no value."""
    counts: np.ndarray
    """The samples that have a value."""
    within: np.ndarray
    """Each feature's variance among the samples of one group."""


def rank_scores(values: np.ndarray, groups: Groups) -> Scores:
    """Ranked before they are averaged: a mean of several visits would hold more taxa than one visit."""
    known = ~np.isnan(values)
    measured = known.sum(axis=0)
    ranks = pd.DataFrame(values).rank().to_numpy()
    scores = np.where(known, (2 * ranks - measured - 1) / np.maximum(measured, 1), 0)
    counts = groups.sums(known.astype(float))
    means = groups.sums(scores) / np.maximum(counts, 1)
    squares = (known * (scores - means[groups.of_sample]) ** 2).sum(axis=0)
    return Scores(means, counts, squares / np.maximum(measured - (counts > 0).sum(axis=0), 1))


def basis_of(terms: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the terms and a constant, the constant first."""
    centred = terms - terms.mean(axis=0)
    spread = centred.std(axis=0)
    varying = spread > _ROUNDING
    directions, sizes, _ = np.linalg.svd(centred[:, varying] / spread[varying], full_matrices=False)
    return np.column_stack([np.full(len(terms), len(terms) ** -0.5), directions[:, sizes > 1e-6]])


def separates(basis: np.ndarray, is_case: np.ndarray) -> bool:
    label = is_case.astype(float)
    left = label - basis @ (basis.T @ label)
    freedom = len(label) - basis.shape[1]
    return freedom > 0 and bool(left @ left / freedom < _LEAST_LEFT * label.var(ddof=1))


def _same_gaps(known: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some groups, and the features that have values in just those."""
    alike: dict[bytes, list[int]] = {}
    for feature, packed in enumerate(np.packbits(known, axis=0).T):
        alike.setdefault(packed.tobytes(), []).append(feature)
    for features in alike.values():
        yield np.flatnonzero(known[:, features[0]]), np.array(features)


def _residuals(scores: Scores, groups: Groups, basis: np.ndarray) -> tuple[np.ndarray, ...]:
    """What the covariates leave of each feature and, in the groups that have it, of the label.

    Third, the share of the degrees of freedom that they leave; NaN where too few remain for a test.
    """
    feature, label = np.zeros((2, *scores.means.shape))
    kept = np.full(scores.means.shape[1], np.nan)
    for rows, columns in _same_gaps(scores.counts > 0):
        is_case, cells = groups.is_case[rows], np.ix_(rows, columns)
        if not MIN_PER_CLASS <= is_case.sum() <= len(rows) - MIN_PER_CLASS:
            continue
        table = np.column_stack([basis[rows], is_case, scores.means[cells]])
        pairs = pairs_of(groups.unit[rows])
        table[pairs] -= table[pairs].mean(axis=0)  # a unit with both labels is its own control
        terms, both = np.hsplit(table, [basis.shape[1]])
        sizes, directions = np.linalg.eigh(terms.T @ terms)
        spanning = sizes > _ROUNDING
        terms = terms @ (directions[:, spanning] / np.sqrt(sizes[spanning]))
        left = both - terms @ (terms.T @ both)
        label[cells], feature[cells] = left[:, :1], left[:, 1:]
        units = len(rows) - pairs.shape[1]
        if units - spanning.sum() >= MIN_FREEDOM:
            kept[columns] = 1 - spanning.sum() / units
    return feature, label, kept


def pairs_of(units: np.ndarray) -> np.ndarray:
    """Two rows: the control group and the case group of each unit that has both."""
    first = np.flatnonzero(units[:-1] == units[1:])
    return np.array([first, first + 1])


def rank_effects(scores: Scores, groups: Groups, basis: np.ndarray) -> Effects:
    """The score is Σ g (y − μ): g is a group's adjusted rank, and μ its chance of being a case.

    Its cumulants take the ranks as fixed and each label as a draw with chance μ. That holds however rare
    the feature, and however its spread differs between batches.
    """
    feature, label, kept = _residuals(scores, groups, basis)
    known = scores.counts > 0
    size, cases = known.sum(axis=0), groups.is_case @ known.astype(float)
    products = feature * label
    first, second = pairs_of(groups.unit)
    paired = np.zeros_like(known)
    paired[first] = paired[second] = known[first] & known[second]
    # The effect is against the spread between people, in a paired study as in any other.
    feature = np.where(paired, scores.means, feature)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A straight line can promise a label for certain; a tenth of the rarer label's share is the least.
        least = 0.1 * np.minimum(cases, size - cases) / size
        chance = np.clip(groups.is_case[:, None] - label, least, 1 - least)
        squares = feature**2 * chance * (1 - chance)
        information = squares.sum(axis=0) / kept
        # A pair is one contrast, as likely to have either sign.
        contrasts = paired[first] * (products[first] + products[second]) ** 2
        variance = ((~paired * squares).sum(axis=0) + contrasts.sum(axis=0)) / kept
        fourth = -2 * (contrasts**2).sum(axis=0) / kept**2
        third = (~paired * squares * feature * (1 - 2 * chance)).sum(axis=0)

        # A group of few samples varies more, which matters if the rarer label has such groups.
        within = scores.within / ((feature**2).sum(axis=0) / size / kept)
        noise, label_squares = known / np.maximum(scores.counts, 1), (label**2).sum(axis=0)
        mean_noise = noise.sum(axis=0) / size
        variance *= 1 + within * np.maximum((noise * label**2).sum(axis=0) / label_squares - mean_noise, 0)
        # The effect is on single samples, however many were averaged.
        information *= 1 + within * (1 - mean_noise)

        label_left = label_squares / kept / (cases * (size - cases) / size)
        information[~((label_left >= _LEAST_LEFT) & (variance > _ROUNDING))] = np.nan
    cumulants = (products.sum(axis=0), variance, third, fourth)
    return Effects(*(cumulant / information**order for order, cumulant in enumerate(cumulants, 1)))


def explained(scores: Scores, basis: np.ndarray) -> np.ndarray:
    """Two rows: each feature's sum of squares along the basis, and what chance alone would give."""
    along = ((basis[:, 1:].T @ scores.means) ** 2).sum(axis=0)
    by_chance = scores.means.var(axis=0, ddof=1) * (basis.shape[1] - 1)
    return np.array([along, by_chance])
