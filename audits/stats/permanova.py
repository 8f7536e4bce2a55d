"""PERMANOVA (Anderson, 2001; McArdle and Anderson, 2001) and principal coordinates (Gower, 1966).

Both read the Gram matrix of the centred samples, whose trace is the total sum of squares. A term is a
matrix with a row for each sample, and R² is that of vegan's `adonis2`.
"""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics.pairwise import manhattan_distances

from cohort_audit.audits.stats.rank_effects import basis_of
from cohort_audit.audits.stats.resampling import permutation_p

_ROUNDING = 1e-9


def bray_curtis_gram(abundances: sparse.csr_array) -> np.ndarray:
    """Of each row's shares, between which the dissimilarity is half the city-block distance."""
    shares = sparse.csr_matrix(abundances / abundances.sum(axis=1)[:, None])
    squares = (manhattan_distances(shares) / 2) ** 2
    means = squares.mean(axis=0)
    return (means + means[:, None] - means.mean() - squares) / 2


def span(size: int, terms: Iterable[np.ndarray]) -> np.ndarray:
    return basis_of(np.column_stack([np.ones(size), *terms]))


def r2(gram: np.ndarray, terms: Iterable[np.ndarray]) -> float:
    """The share of the variance that the terms explain together."""
    basis = span(len(gram), terms)
    return float((basis * (gram @ basis)).sum() / gram.trace())


def label_p(
    gram: np.ndarray, labels: np.ndarray, shuffled: np.ndarray, others: Iterable[np.ndarray] = ()
) -> float:
    """Of what the label explains beyond the other terms. `shuffled` has a row of labels for each shuffle.

    Only the label moves (Draper and Stoneman, 1966), so the pseudo-F rises with its sum of squares. This is
    `adonis2`'s p, by margin, on any permutations that leave the other terms in place.
    NaN if they fix the label.
    """
    basis, left = span(len(gram), others), np.vstack([labels, shuffled]).astype(float)
    left -= left @ basis @ basis.T
    sizes = (left**2).sum(axis=1)
    explained = (left @ gram * left).sum(axis=1) / np.maximum(sizes, _ROUNDING) / gram.trace()
    return permutation_p(explained[0], explained[1:]) if sizes[0] > _ROUNDING else np.nan


def principal_coordinates(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two, each with its longer tail upward, and their shares of the variance."""
    sizes, axes = linalg.eigh(gram, subset_by_index=(len(gram) - 2, len(gram) - 1))
    sizes, axes = np.maximum(sizes[::-1], 0), axes[:, ::-1]
    return axes * np.copysign(np.sqrt(sizes), (axes**3).sum(axis=0)), sizes / gram.trace()
