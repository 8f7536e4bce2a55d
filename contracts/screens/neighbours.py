"""Each profile's nearest neighbours by Hellinger distance, in blocks of bounded size."""

import numpy as np
from scipy import sparse

_BLOCK = 384
_FOLDS = 32


def sketch(shares: sparse.csr_array, width: int) -> np.ndarray:
    """Square-rooted shares in `width` columns."""
    return fold(shares, np.sqrt(shares.data), width)


def fold(shares: sparse.csr_array, transformed: np.ndarray, width: int) -> np.ndarray:
    """The table with these for its stored values. Columns beyond `width` are added in with random signs."""
    rng = np.random.default_rng(0)
    count = shares.shape[1]
    signs = np.where(np.arange(count) < width, 1, rng.choice([-1, 1], count)).astype(np.float32)
    values = transformed * signs[shares.indices]
    folded = sparse.csr_array(
        (values, shares.indices % width, shares.indptr), (shares.shape[0], min(width, count))
    )
    return folded.toarray()


def nearest(queries: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """For each query, the rows of the `count` targets with the highest cosine, best first."""
    count = min(count, len(targets))
    found = np.empty((len(queries), count), dtype=np.intp)
    if not count:
        return found
    folds = max(1, min(_FOLDS, len(targets) // (16 * count)))
    width = -(-len(targets) // folds)
    padded = np.zeros((folds * width, targets.shape[1]), dtype=np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", targets, targets))
    # A target that lies mostly outside these columns is not scaled up into a match.
    np.divide(targets, np.maximum(lengths, 0.45)[:, None], out=padded[: len(targets)])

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
    return found


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    columns = np.argpartition(values, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)
