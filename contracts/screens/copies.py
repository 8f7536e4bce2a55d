"""Profiles with exactly the same shares, whatever their scale and, if detailed enough, their names."""

from collections.abc import Hashable, Iterator, Mapping

import numpy as np
import pandas as pd

from cohort_audit.contracts.screens.likeness import Member
from cohort_audit.contracts.screens.pool import Shares

# Minus the logarithm of the chance that two draws of reads from one community agree exactly.
_NAMED, _UNNAMED = 25.0, 35.0


def fingerprints(studies: Mapping[str, Shares]) -> Iterator[tuple[Hashable, Member]]:
    """Keys for the profiles whose values recur, though they are too detailed to do so by chance."""
    unnamed = {study: _sums(shares, 0) for study, shares in studies.items()}
    keys, counts = np.unique(np.concatenate(list(unnamed.values())), return_counts=True)
    repeated = pd.Index(keys[counts > 1])
    for study, shares in studies.items():
        rows = np.flatnonzero(repeated.get_indexer(unnamed[study]) >= 0)
        suspects = shares.take(rows)
        table = suspects.values
        named = _sums(suspects, pd.util.hash_array(shares.features.to_numpy())[table.indices])
        for row, sample in enumerate(suspects.samples):
            reads = table.data[table.indptr[row] : table.indptr[row + 1]] * suspects.reads[row]
            if _surprise(np.unique(reads)) >= _UNNAMED:
                yield unnamed[study][rows[row]], (study, sample)
            if _surprise(np.sort(reads)) >= _NAMED:
                yield named[row], (study, sample)


def _sums(shares: Shares, salt: np.ndarray | int) -> np.ndarray:
    """A hash of each row that ignores the order of its values."""
    bits = shares.values.data.view(np.uint32).astype(np.uint64) ^ salt
    return np.add.reduceat(pd.util.hash_array(bits, categorize=False), shares.values.indptr[:-1])


def _surprise(reads: np.ndarray) -> float:
    """Two Poisson counts of mean c agree with chance 1 / √(4πc). The largest follows from the others."""
    return float(np.log(4 * np.pi * np.maximum(reads[:-1], 1)).sum() / 2)
