"""How far each column of a matrix tells cases from controls."""

import numpy as np
from scipy.stats import rankdata

_BLOCK = 2048  # columns ranked at a time


def standard_ranks(values: np.ndarray) -> np.ndarray:
    """Each column's ranks, with mean 0 and variance 1. A missing value, and a constant column, get 0."""
    ranks = np.empty(values.shape, dtype=np.float32)
    for start in range(0, values.shape[1], _BLOCK):
        block = values[:, start : start + _BLOCK]
        missing = np.isnan(block)
        ranked = rankdata(np.where(missing, np.inf, block), axis=0)
        middle = (np.sum(~missing, axis=0) + 1) / 2
        centred = np.where(missing, 0.0, ranked - middle)
        ranks[:, start : start + _BLOCK] = centred / np.maximum(centred.std(axis=0), 1e-12)
    return ranks


def rank_z(ranks: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """The Mann-Whitney z of each column of `standard_ranks`; positive where cases are higher."""
    size, cases = len(is_case), is_case.sum()
    return ranks[is_case].sum(axis=0, dtype=float) / np.sqrt(cases * (size - cases) / (size - 1))


def auc_and_z(values: np.ndarray, is_case: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's AUC, and its Mann-Whitney z."""
    ranks = standard_ranks(values)
    # Standard ranks keep their order and their ties, so ranking them again places the missing values too.
    cases, controls = is_case.sum(), (~is_case).sum()
    above = rankdata(ranks, axis=0)[is_case].sum(axis=0, dtype=float) - cases * (cases + 1) / 2
    return above / (cases * controls), rank_z(ranks, is_case)
