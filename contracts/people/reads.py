"""Taxonomic profiles as shares of their reads, and how far drawing the reads again would move them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles
from cohort_audit.contracts.graph import SampleKey

_MOST_READS = 1e6  # beyond this, rounding in a file is a larger error than sampling
_TECHNICAL_VARIANCE = 0.1  # sequencing again may move a share by about 30% of itself
_TINY = np.float32(1e-12)
MISFIT = np.dtype(
    [
        ("sampling", "f4"),  # the G statistic, per read
        ("technical", "f4"),  # chi-square with technical variance, so that no one feature outweighs the rest
        ("breadth", "f4"),  # over how many features that chi-square is spread
        ("fits_sampling", "?"),
        ("fits_technical", "?"),
        ("nested", "?"),  # one has no feature that the other lacks
    ]
)


@dataclass(frozen=True, eq=False)
class Reads:
    """The samples that have any, in an order that does not depend on their files'."""

    members: list[SampleKey]
    features: pd.Index
    shares: sparse.csr_array
    depths: np.ndarray
    is_mixed: np.ndarray
    """False where one genus fills the profile, which leaves nothing to tell people apart by."""

    @cached_property
    def study(self) -> np.ndarray:
        return pd.factorize(np.array([study for study, _ in self.members]))[0]

    @cached_property
    def carriers(self) -> np.ndarray:
        """Study by feature: the samples that have it."""
        by_study = sparse.csr_array((np.ones(len(self.study)), (self.study, np.arange(len(self.study)))))
        return (by_study @ (self.shares > 0)).toarray()


def as_reads(study: str, profiles: Profiles, whole: StudyProfiles) -> Reads:
    """Where the values are not counts, a sample's smallest share is taken to be one read."""
    codes, features = pd.factorize(pd.Index(profiles.features, dtype=object), sort=True)
    summing = sparse.csr_array(
        (np.ones(len(codes)), (np.arange(len(codes)), codes)), (len(codes), len(features))
    )
    table = profiles.values @ summing
    rows = np.argsort(np.array(profiles.samples, dtype=object))
    rows = rows[np.diff(table.indptr)[rows] > 0]
    table = table[rows]
    table.sort_indices()
    totals = np.add.reduceat(table.data, table.indptr[:-1])
    depths = (
        totals
        if whole.value_unit == "counts"
        else totals / np.minimum.reduceat(table.data, table.indptr[:-1])
    )
    table.data /= np.repeat(totals, np.diff(table.indptr))
    members = [(study, profiles.samples[row]) for row in rows]
    is_mixed = np.ones(len(rows), dtype=bool)
    if whole.genera and whole.genera.features:
        is_mixed = whole.genera.values.max(axis=1).toarray()[rows] < 0.9 * whole.totals[rows]
    return Reads(members, features, table.astype(np.float32), np.minimum(depths, _MOST_READS), is_mixed)


def pooled(parts: Sequence[Reads]) -> Reads:
    """One table, with the heaviest features first."""
    weights = pd.concat([pd.Series(part.shares.sqrt().sum(axis=0), part.features) for part in parts])
    features = weights.groupby(level=0).sum().sort_values(ascending=False, kind="stable").index
    blocks = []
    for part in parts:
        table, columns = part.shares, features.get_indexer(part.features).astype(np.int32)
        entries = (table.data.copy(), columns[table.indices], table.indptr)
        blocks.append(sparse.csr_array(entries, (len(part.members), len(features))))
    shares = sparse.vstack(blocks, format="csr")
    shares.sort_indices()
    members = [key for part in parts for key in part.members]
    depths, is_mixed = np.concatenate([p.depths for p in parts]), np.concatenate([p.is_mixed for p in parts])
    return Reads(members, features, shares, depths, is_mixed)


def misfits(reads: Reads, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A MISFIT record for each pair of rows."""
    step = max(1, 200_000 * len(reads.members) // reads.shares.nnz)  # so many stored values at a time
    blocks = [(first[at : at + step], second[at : at + step]) for at in range(0, len(first), step)]
    found = [
        _misfit(_comparable(reads, a, b), _comparable(reads, b, a), reads.depths[a], reads.depths[b])
        for a, b in blocks
    ]
    return np.concatenate([np.empty(0, MISFIT), *found])


def _comparable(reads: Reads, rows: np.ndarray, partners: np.ndarray) -> sparse.csr_array:
    """The rows without the features that their partner's study evidently renames or filters out."""
    values, own, other = reads.shares[rows], reads.study[rows], reads.study[partners]
    if (own == other).all():
        return values
    owner, sizes = np.repeat(np.arange(len(rows)), np.diff(values.indptr)), np.bincount(reads.study)
    unseen = np.flatnonzero(reads.carriers[other[owner], values.indices] == 0)
    owner = owner[unseen]
    is_due = reads.carriers[own[owner], values.indices[unseen]] * (sizes[other] / sizes[own])[owner] >= 5
    unseen, owner = unseen[is_due], owner[is_due]
    keeps_most = np.bincount(owner, minlength=len(rows)) < np.diff(values.indptr) / 2
    values.data[unseen[keeps_most[owner]]] = 0  # any two profiles agree in what little another habitat shares
    return values


def _misfit(
    first: sparse.csr_array, second: sparse.csr_array, reads_first: np.ndarray, reads_second: np.ndarray
) -> np.ndarray:
    """Rows are shares of their reads, and none is empty.

    With shares p and q from n and m reads, pooled share r and mean share a:
    G = 2 Σ (n p ln(p / r) + m q ln(q / r)), chi-square = Σ (p − q)² / (2 a / min(n, m) + 0.1 a²),
    and breadth = (Σ term)² / Σ term² over the terms of that chi-square.
    """
    # As one complex matrix, the two rows line up on the union of their features.
    both = first + second * np.complex64(1j)
    starts, sizes = both.indptr[:-1], np.diff(both.indptr)

    def total(terms: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, starts)

    def each(values: np.ndarray) -> np.ndarray:
        return np.repeat(values.astype(np.float32), sizes)

    p, q = both.data.real.copy(), both.data.imag.copy()
    share_first, share_second = total(p), total(q)
    p /= each(share_first)
    q /= each(share_second)
    n, m = reads_first * share_first, reads_second * share_second
    fewer = each(np.minimum(n, m))
    result = np.empty(len(sizes), MISFIT)

    weight, rest = each(n / (n + m)), each(m / (n + m))
    pooled = weight * p + rest * q + _TINY
    terms = weight * p * np.log(p / pooled + _TINY) + rest * q * np.log(q / pooled + _TINY)
    g = 2 * (n + m) * total(terms)
    # By chance a feature adds about 1 to G, and less if the shallower sample expects under one read of it.
    expected_reads = pooled * fewer + _TINY
    chance = total(np.minimum(1.1, 2 * expected_reads * np.log1p(1 / expected_reads)))
    result["sampling"] = np.maximum(g, 1) * (1 / n + 1 / m)
    result["fits_sampling"] = g <= chance + 4 * np.sqrt(2 * chance)  # four standard deviations

    mean = (p + q) / 2 + _TINY
    terms = (p - q) ** 2 / (mean * (2 / fewer + _TECHNICAL_VARIANCE * mean))
    chi_square = total(terms)
    chance = total(np.minimum(1, mean * fewer))
    result["technical"] = np.maximum(chi_square, 0.5)
    result["fits_technical"] = chi_square <= 1.5 * chance
    result["breadth"] = chi_square**2 / (total(terms**2) + _TINY)
    result["nested"] = ~(total(p == 0).astype(bool) & total(q == 0).astype(bool))
    return result
