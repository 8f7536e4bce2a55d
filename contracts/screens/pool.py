"""Several studies' profiles as one matrix of shares, in an order that does not depend on the input's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.screens.likeness import Member

_MOST_READS = 1e6  # beyond this, rounding in a file is a larger error than sampling


@dataclass(frozen=True, eq=False)
class Shares:
    """One study's samples that have any reads, and its features, both sorted by name."""

    samples: np.ndarray
    features: pd.Index
    values: sparse.csr_array
    reads: np.ndarray

    def take(self, rows: np.ndarray) -> "Shares":
        return Shares(self.samples[rows], self.features, self.values[rows], self.reads[rows])


@dataclass(frozen=True, eq=False)
class Pool:
    members: list[Member]
    study: np.ndarray
    """Each row's study, as a number. A study's rows are adjacent."""
    sizes: np.ndarray
    values: sparse.csr_array
    """Columns in falling order of weight."""
    reads: np.ndarray
    prevalence: np.ndarray
    """Study by feature."""


def to_shares(profiles: Profiles, counted: bool) -> Shares:
    """Where values are not counts, the smallest share is taken to be one read."""
    table = sparse.csr_array(profiles.values)
    codes, features = pd.factorize(pd.Index(profiles.features, dtype=object), sort=True)
    data = np.where(table.data > 0, table.data, 0).astype(float, copy=False)
    columns = codes.astype(table.indices.dtype)[table.indices]
    table = sparse.csr_array((data, columns, table.indptr.copy()), (table.shape[0], len(features)))
    table.sum_duplicates()
    table.eliminate_zeros()

    samples = np.array(profiles.samples, dtype=object)
    rows = np.argsort(samples)
    rows = rows[np.diff(table.indptr)[rows] > 0]
    table = table[rows]
    totals = np.add.reduceat(table.data, table.indptr[:-1])
    reads = totals if counted else totals / np.minimum.reduceat(table.data, table.indptr[:-1])
    table.data /= np.repeat(totals, np.diff(table.indptr))
    return Shares(samples[rows], features, table.astype(np.float32), np.minimum(reads, _MOST_READS))


def pool(studies: Mapping[str, Shares]) -> Pool:
    names = sorted(studies)
    parts = [studies[name] for name in names]
    features = pd.Index(sorted(set().union(*(part.features for part in parts))), dtype=object)
    columns = [features.get_indexer(part.features) for part in parts]
    weights = np.zeros(len(features))
    for part, own in zip(parts, columns, strict=True):
        weights[own] += np.bincount(part.values.indices, np.sqrt(part.values.data), len(own))
    place = np.argsort(np.argsort(-weights, kind="stable")).astype(np.int32)

    sizes = np.array([len(part.samples) for part in parts])
    prevalence = np.zeros((len(parts), len(features)), dtype=np.float32)
    blocks = []
    for number, (part, own) in enumerate(zip(parts, columns, strict=True)):
        table = part.values
        prevalence[number, place[own]] = np.bincount(table.indices, minlength=len(own)) / sizes[number]
        shape = (sizes[number], len(features))
        blocks.append(sparse.csr_array((table.data.copy(), place[own][table.indices], table.indptr), shape))
    values = sparse.vstack(blocks, format="csr")
    values.sort_indices()
    members = [(name, sample) for name in names for sample in studies[name].samples]
    reads = np.concatenate([part.reads for part in parts])
    return Pool(members, np.repeat(np.arange(len(parts)), sizes), sizes, values, reads, prevalence)
