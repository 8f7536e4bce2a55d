"""Expression profiles that were deposited more than once, perhaps after another normalisation.

All samples of a tissue correlate highly, so the raw correlation finds only copies. The rest are found by what
is peculiar to a sample: its departure from its own series, once patterns that many samples share are damped.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles
from cohort_audit.contracts.screens.likeness import Space, place
from cohort_audit.contracts.screens.pairs import IDENTICAL, Pair, Search, identical_pairs, pair_table

RENORMALISED = "the same array, processed differently"
REPLICATE = "probably a technical replicate"

_MIN_GENES = 200
_MIN_FEATURES = 10  # too few to show a copy, but enough for people to differ in
_PERSONAL_GENES = 2000
# Damping many patterns brings out what is personal, but erases the groups of a study that has few people.
_MANY_PATTERNS, _FEW_PATTERNS = 16, 4
_SKEWED = 30  # times the median
_MAX_DEPARTURE = 3  # standard deviations, so that no one gene makes two samples alike
_COPY = 0.9999  # rank correlation
_MIN_SERIES = 3  # fewer samples have no mean of their own to depart from
_MIN_STRANGERS = 6  # a smaller series cannot show how alike different people are
_WITHIN, _ACROSS, _UNAIDED = 0.8, 0.35, 0.9  # correlation of peculiarities
_LEAD = 2.5  # times the best stranger's correlation, or times nearer to 1
_CLOSER = 0.75  # share of the usual squared distance to the nearest stranger
_OUTLIER = 2.0  # times the usual squared departure
_MAX_COPIES = 12
_MOST_CODES, _RARE_VALUE, _FALSE_COPY = 12, 0.1, 1e-4


@dataclass(frozen=True, eq=False)
class _Series:
    study: str
    samples: list[str]
    genes: pd.Index
    values: np.ndarray
    departures: np.ndarray

    @cached_property
    def spreads(self) -> pd.Series:
        return pd.Series(np.nanstd(self.values, axis=0), self.genes)


def find_duplicates(studies: Mapping[str, StudyProfiles]) -> Search:
    """Confident pairs: `study_a, sample_a, study_b, sample_b, score, how`. The score is a correlation."""
    prepared = (_prepare(study, studies[study].features) for study in sorted(studies))
    series = [one for one in prepared if one is not None]
    alike = (pair for a, b in combinations_with_replacement(series, 2) for pair in _compare(a, b))
    pairs = pair_table([*_equal_rows(studies), *alike])
    spaces = [space for one in series for space in _spaces([one], _MANY_PATTERNS, _FEW_PATTERNS)]
    if len(series) > 1:
        spaces += _spaces(series, _FEW_PATTERNS)
    return Search(pairs, spaces)


def _equal_rows(studies: Mapping[str, StudyProfiles]) -> Iterator[Pair]:
    """Exact copies, where the features are too few for a correlation to show them."""
    for names in combinations_with_replacement(sorted(studies), 2):
        tables = {name: studies[name].features for name in names}
        shared = sorted(set.intersection(*(set(table.features) for table in tables.values())))
        if not 0 < len(shared) < _MIN_GENES:
            continue
        members = [(name, sample) for name, table in tables.items() for sample in table.samples]
        values = pd.DataFrame(np.vstack([table.dense(shared) for table in tables.values()]))
        twice = values[values.duplicated(keep=False)]
        if twice.empty:
            continue
        # Minus the log of the chance that a stranger agrees. Codes often agree together, so do not count.
        distinct, surprise = values.drop_duplicates(), pd.Series(0.0, twice.index)
        for feature in distinct.columns[distinct.nunique() > _MOST_CODES]:
            shares = distinct[feature].value_counts() / len(distinct)
            surprise -= np.log(twice[feature].map(shares).where(lambda share: share < _RARE_VALUE, 1))
        copies = twice[surprise > np.log(len(values) ** 2 / _FALSE_COPY)]
        groups = copies.groupby(list(copies.columns), dropna=False).ngroup()
        yield from identical_pairs(zip(groups, (members[row] for row in copies.index), strict=True))


def _spaces(series: list[_Series], *patterns: int) -> list[Space]:
    """On the genes that the most series have and, of those, the ones that vary most."""
    spreads = pd.concat([one.spreads for one in series], axis=1)
    merit = spreads.notna().sum(axis=1) + spreads.rank(pct=True).mean(axis=1)
    genes = merit.sort_index().nlargest(_PERSONAL_GENES).index
    tables = []
    for one in series:
        columns = one.genes.get_indexer(genes)
        departures = np.zeros((len(one.samples), len(genes)), np.float32)
        if (columns >= 0).any():
            values = _relative(one.values[:, columns[columns >= 0]])
            departures[:, columns >= 0] = _departures(values, values)
        tables.append(departures.clip(-_MAX_DEPARTURE, _MAX_DEPARTURE))
    members = [(one.study, sample) for one in series for sample in one.samples]
    return [Space(members, np.vstack([place(table, count) for table in tables])) for count in patterns]


def _relative(values: np.ndarray) -> np.ndarray:
    """Logarithms of amounts that span orders of magnitude; other values are on such a scale already."""
    positive = values[values > 0]
    if (values < 0).any() or not len(positive) or positive.max() < _SKEWED * np.median(positive):
        return values
    return np.log(values + np.quantile(positive, 0.01).astype(np.float32))


def _prepare(study: str, profiles: Profiles) -> _Series | None:
    """In sorted order, without the samples and genes that are mostly missing."""
    known = np.isfinite(profiles.values)
    counts = known.sum(axis=1)
    usable = np.flatnonzero(counts >= max(_MIN_FEATURES, counts.max(initial=0) / 2))
    rows = sorted(usable, key=profiles.samples.__getitem__)
    if not rows:
        return None
    columns = sorted(np.flatnonzero(known[rows].mean(axis=0) >= 0.5), key=profiles.features.__getitem__)
    if len(columns) < _MIN_FEATURES:
        return None
    values = profiles.values[np.ix_(rows, columns)].astype(np.float32)
    values[~np.isfinite(values)] = np.nan
    departures = _departures(values, values)
    genes = pd.Index([profiles.features[column] for column in columns])
    return _Series(study, [profiles.samples[r] for r in rows], genes, values, departures)


def _departures(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each gene's z-score in the reference, free of each sample's overall brightness; 0 where missing."""
    centre = np.nanmean(reference, axis=0)
    varies = np.nanmax(reference, axis=0) > np.nanmin(reference, axis=0)

    def centred(matrix: np.ndarray) -> np.ndarray:
        matrix = matrix - centre
        if varies.any():
            matrix -= np.nanmedian(matrix[:, varies], axis=1, keepdims=True)
        return matrix

    own = centred(reference)
    spread = np.nanstd(own, axis=0)
    scores = np.nan_to_num(own if values is reference else centred(values))
    return np.divide(scores, spread, out=np.zeros_like(scores), where=varies & (spread > 0))


def _damped_correlations(departures: np.ndarray) -> np.ndarray:
    """With the leading principal components (disease, batch, cell mix) shrunk to an ordinary one's size."""
    sizes, axes = np.linalg.eigh((departures @ departures.T).astype(float))
    real = sizes[sizes > 1e-4 * sizes[-1]]
    if not len(real):
        return np.zeros_like(axes)
    products = (axes * np.clip(sizes, 0, np.quantile(real, 0.6))) @ axes.T
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-6 * real[0]))
    return products / lengths / lengths[:, None]


def _compare(a: _Series, b: _Series) -> Iterator[Pair]:
    if len(a.samples) > len(b.samples):
        a, b = b, a
    _, in_a, in_b = a.genes.join(b.genes, how="inner", return_indexers=True)
    columns_a, columns_b = (slice(None) if found is None else found for found in (in_a, in_b))
    values_a, values_b = a.values[:, columns_a], b.values[:, columns_b]
    if values_a.shape[1] < _MIN_GENES:
        return

    def pairs(found: np.ndarray, scores: np.ndarray, how: str) -> Iterator[Pair]:
        rows, columns = np.nonzero(np.triu(found, 1) if a is b else found)
        # In a large group of copies, the first of each series stands for the rest.
        crowded = (found.sum(axis=1)[rows] > _MAX_COPIES) & (found.sum(axis=0)[columns] > _MAX_COPIES)
        first = (found.argmax(axis=0)[columns] == rows) | (found.argmax(axis=1)[rows] == columns)
        for row, column in zip(rows[first | ~crowded], columns[first | ~crowded], strict=True):
            yield Pair(
                (a.study, a.samples[row]), (b.study, b.samples[column]), min(scores[row, column], 1), how
            )

    ranks = _ranks(values_a)
    plain = _correlations(ranks, ranks if a is b else _ranks(values_b))
    yield from pairs(_copies(plain, a is b), plain, IDENTICAL)

    if len(b.samples) < (_MIN_STRANGERS if a is b else _MIN_SERIES):
        return
    views = []
    if len(a.samples) >= _MIN_SERIES:
        views.append(a.departures[:, columns_a])
    if len(a.samples) < _MIN_STRANGERS:
        views.append(_departures(values_a, values_b))
    for departures in views:
        if a is b:
            alike = _damped_correlations(departures)
        else:
            together = _damped_correlations(np.vstack([departures, b.departures[:, columns_b]]))
            alike = together[: len(departures), len(departures) :]
        found = _twins(alike, departures, b.departures[:, columns_b], a is b)
        yield from pairs(found, alike, REPLICATE if a is b else RENORMALISED)


def _twins(alike: np.ndarray, departures_a: np.ndarray, departures_b: np.ndarray, within: bool) -> np.ndarray:
    """Two samples of a tissue that is rare in both series are peculiar in the same way, yet are not twins."""
    found = (alike >= _WITHIN) & ~np.eye(len(alike), dtype=bool) if within else _stand_out(alike)
    if not found.any():
        return found
    size_a, size_b = (np.einsum("ij,ij->i", matrix, matrix) for matrix in (departures_a, departures_b))
    distances = size_a[:, None] + size_b - 2 * departures_a @ departures_b.T
    if within:
        np.fill_diagonal(distances, np.inf)
    found &= distances <= _CLOSER * np.median(np.where(found, np.inf, distances).min(axis=1))
    outliers = (size_b > _OUTLIER * np.median(size_b))[None, :]
    # So outliers alone never link two series.
    return found if within or (found & ~outliers).any() else np.zeros_like(found)


def _copies(correlations: np.ndarray, within: bool) -> np.ndarray:
    """Ranks that agree, and far better than usual: in a very quiet series all of them nearly do."""
    others = correlations[np.triu_indices(len(correlations), 1)] if within else correlations.ravel()
    usual = np.median(others) if len(others) else 0.0
    return correlations >= min(max(_COPY, 1 - (1 - usual) / 20), 1 - 1e-5)


def _stand_out(alike: np.ndarray) -> np.ndarray:
    """Pairs that lead all strangers of both samples. Rows are the smaller series."""
    if alike.shape[1] < _MIN_STRANGERS:
        return alike >= _UNAIDED
    usual = np.median(alike)
    beyond_chance = np.clip(usual + 6 * 1.48 * np.median(np.abs(alike - usual)), _ACROSS, _UNAIDED)
    leading = (alike >= beyond_chance) & (alike >= 0.8 * alike.max(axis=1, keepdims=True))
    # An array that resembles much of a series shares its disease or batch.
    leading &= leading.sum(axis=1, keepdims=True) <= alike.shape[1] / 3
    strangers = np.where(leading, 0, alike)
    best = np.maximum(strangers.max(axis=1, keepdims=True), strangers.max(axis=0, keepdims=True))
    return leading & ((alike >= _LEAD * best) | (_LEAD * (1 - alike) <= 1 - best))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Each sample's ranks as quantiles; a missing value takes its gene's mean rank."""
    ranks = np.array([pd.Series(row).rank(pct=True) for row in values], dtype=np.float32)
    return np.where(np.isnan(ranks), np.nanmean(ranks, axis=0), ranks)


def _correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    def unit(matrix: np.ndarray) -> np.ndarray:
        matrix = matrix - matrix.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
        return np.divide(matrix, lengths, out=np.zeros_like(matrix), where=lengths > 1e-3)

    return unit(a) @ unit(b).T
