"""Profiles as points on a sphere, placed so that one person's samples lie close together.

What tells people apart is spread over many features, so each counts on a relative scale. What many samples
share (a study's protocol, a disease, a batch) is removed or damped.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cohort_audit.contracts.features.profiles import WIDEST_PART, Profiles, StudyProfiles
from cohort_audit.contracts.features.scales import logarithms
from cohort_audit.contracts.graph import SampleKey
from cohort_audit.contracts.people.reads import Reads, as_reads, pooled

_FEWEST_FEATURES = 10  # fewer leave people too little to differ in
MANY_FEATURES = 200
"""Enough to show a copy by its ranks."""
_MOST_FEATURES = 2000  # those that vary most; the rest add noise and time
_FEW_READS = 3  # below this, a count is mostly sampling noise
_DEEP_ENOUGH = 10_000  # reads; what only more would show is as often a stray as a trait
_OWN_MEAN = 6  # a smaller study has no mean of its own to depart from
_PATTERNS = 4  # damping more would erase the groups of a study that has few people


@dataclass(frozen=True, eq=False)
class Space:
    """Studies whose profiles can be compared. A study's rows are adjacent."""

    members: list[SampleKey]
    points: np.ndarray
    is_outlier: np.ndarray
    """Twice as far from its study's mean as is usual, in squares."""
    values: Reads | np.ndarray
    """The same rows before they were placed, on the features that the studies share."""

    @cached_property
    def study(self) -> np.ndarray:
        return pd.factorize(np.array([study for study, _ in self.members]))[0]

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        return {
            self.members[rows[0]][0]: rows
            for rows in pd.Series(self.study).groupby(self.study).indices.values()
        }

    @cached_property
    def is_plain(self) -> np.ndarray:
        """With so few taxa, as in a newborn's gut, that strangers may well have the same."""
        if isinstance(self.values, Reads):
            return np.diff(self.values.shares.indptr) < _FEWEST_FEATURES
        return np.zeros(len(self.members), dtype=bool)

    @cached_property
    def row_of(self) -> dict[SampleKey, int]:
        return {member: row for row, member in enumerate(self.members)}


def finest(spaces: Sequence[Space], *studies: str) -> Space | None:
    """The first that holds all these studies."""
    return next((space for space in spaces if all(study in space.rows for study in studies)), None)


def unit_length(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-6)


def spaces_of(studies: Mapping[str, StudyProfiles], as_logs: bool) -> list[Space]:
    """The finest first. Taxa are compared by genus, and by their own features where those are finer."""
    studies = {name: studies[name] for name in sorted(studies)}
    if not any(sparse.issparse(one.features.values) for one in studies.values()):
        return list(_of_levels(studies, as_logs))
    fine = {name: as_reads(name, one.deposited, one) for name, one in studies.items()}
    coarse = {name: as_reads(name, one.genera or one.deposited, one) for name, one in studies.items()}
    fine = {name: one for name, one in fine.items() if one.shares.nnz > 1.5 * coarse[name].shares.nnz}
    coarse = {name: one for name, one in coarse.items() if one.members}
    masses = {name: pd.Series(one.shares.mean(axis=0), one.features) for name, one in fine.items()}
    groups = [[fine[name] for name in group] for group in _sharing_features(masses)]
    if coarse and not any(len(group) >= len(coarse.keys() | fine.keys()) for group in groups):
        groups.append(list(coarse.values()))
    return [_of_reads(pooled(group)) for group in groups]


def _sharing_features(masses: Mapping[str, pd.Series]) -> list[list[str]]:
    """Groups of studies that name most of their reads alike, as closed-reference OTUs and species do."""
    if not masses:
        return []
    stacked = pd.concat(masses)
    mass = sparse.csr_array((stacked.to_numpy(), stacked.index.codes))
    covered = (mass @ (mass > 0).T).toarray() >= 0.5
    group = dict(zip(stacked.index.levels[0], connected_components(covered & covered.T)[1], strict=True))
    return [[name for name in masses if group[name] == number] for number in sorted(set(group.values()))]


def _of_reads(reads: Reads) -> Space:
    """Log counts, all at the depth of a study's shallower samples, below which a count is mostly noise."""
    width = int(np.clip(1e7 / len(reads.members), 96, 192))  # the search takes rows² × width steps
    columns = reads.shares.shape[1]
    # The lighter features are added into the heavier ones' columns with random signs, which keeps distances.
    signs = np.where(np.arange(columns) < width, 1, np.random.default_rng(0).choice([-1, 1], columns))
    folding = sparse.csr_array((signs.astype(np.float32), (np.arange(columns), np.arange(columns) % width)))
    depth = pd.Series(reads.depths).groupby(reads.study).transform("quantile", 0.1).clip(upper=_DEEP_ENOUGH)
    logs = (sparse.diags_array(depth.to_numpy(np.float32) / _FEW_READS) @ reads.shares).log1p() @ folding
    tables = np.split(logs.toarray().astype(np.float32), np.flatnonzero(np.diff(reads.study)) + 1)
    return Space(reads.members, *_placed(tables, scaled=False), reads)


def _of_levels(studies: Mapping[str, StudyProfiles], as_logs: bool) -> Iterator[Space]:
    """Genes and measurements, on the features that most of the studies have."""
    parts = max((len(one.features.features) for one in studies.values()), default=0) // WIDEST_PART + 1
    tables = {name: _mostly_known(one.features.part(0, parts)) for name, one in studies.items()}
    tables = {name: table for name, table in tables.items() if table.size}
    if not tables:
        return
    logs = {
        name: pd.DataFrame(logarithms(table.to_numpy(), studies[name].value_unit), None, table.columns)
        if not as_logs
        else table
        for name, table in tables.items()
    }
    spreads = pd.concat({name: table.std(ddof=0) for name, table in logs.items()}, axis=1).sort_index()
    known = spreads.notna().astype(float)
    shared = known.T @ known
    together = connected_components(
        shared.to_numpy() >= np.minimum.outer(*[known.sum().to_numpy()] * 2) / 10
    )[1]
    for names in (spreads.columns[together == group] for group in np.unique(together)):
        holders = spreads[names].count(axis=1)
        common = holders[holders >= max(holders.nlargest(MANY_FEATURES).min(), 1)]
        merit = common + spreads.loc[common.index, names].rank(pct=True).mean(axis=1)
        features = merit.nlargest(_MOST_FEATURES).index.sort_values()
        members = [(name, sample) for name in names for sample in tables[name].index]
        values = np.vstack([tables[name].reindex(columns=features) for name in names])
        own = [logs[name].reindex(columns=features).to_numpy(np.float32) for name in names]
        points, is_outlier = _placed(own, scaled=True)
        yield Space(members, points * (len(features) >= _FEWEST_FEATURES), is_outlier, values)


def _mostly_known(profiles: Profiles) -> pd.DataFrame:
    table = pd.DataFrame(profiles.values, list(profiles.samples), list(profiles.features), copy=False)
    counts = table.count(axis=1)
    table = table[counts >= max(1, counts.max() / 2)].sort_index()
    return table.loc[:, table.count() >= max(1, len(table) / 2)]


def _placed(tables: Sequence[np.ndarray], scaled: bool) -> tuple[np.ndarray, np.ndarray]:
    largest = max(tables, key=len)
    for_small = largest if len(largest) >= _OWN_MEAN else np.vstack(tables)
    parts, is_outlier = [], []
    for table in tables:
        own = _departures(table, table if len(table) >= _OWN_MEAN else for_small, scaled)
        usual = own if len(table) >= _OWN_MEAN else _departures(for_small, for_small, scaled)
        parts.append(damped(own, usual, min(_PATTERNS, min(usual.shape) // 4)))
        is_outlier.append((own**2).sum(axis=1) > 2 * np.median((usual**2).sum(axis=1)))
    return unit_length(np.vstack(parts)), np.concatenate(is_outlier)


def _departures(table: np.ndarray, reference: np.ndarray, scaled: bool) -> np.ndarray:
    """If `scaled`, as z-scores that are free of a sample's brightness, and in which no feature decides."""
    if not scaled:
        return table - reference.mean(axis=0)
    mean = pd.DataFrame(reference).mean()
    own, usual = (pd.DataFrame(values) - mean for values in (table, reference))
    varies = usual.std() > 0
    own, usual = (values.sub(values.loc[:, varies].median(axis=1), axis=0) for values in (own, usual))
    return (own / usual.std().where(varies)).fillna(0).clip(-3, 3).to_numpy(np.float32)


def damped(points: np.ndarray, reference: np.ndarray, patterns: int) -> np.ndarray:
    """With the reference's leading principal components shrunk to the size of the next."""
    is_wide = len(reference) < reference.shape[1]
    sizes, axes = np.linalg.eigh(
        (reference @ reference.T if is_wide else reference.T @ reference).astype(float)
    )
    sizes, axes = np.maximum(sizes[::-1], 1e-6), axes[:, ::-1][:, :patterns].astype(np.float32)
    axes = unit_length(axes.T @ reference).T if is_wide else axes
    excess = (1 - np.sqrt(sizes[patterns] / sizes[:patterns])).astype(np.float32)
    return points - (points @ axes * excess) @ axes.T
