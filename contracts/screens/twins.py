"""Pairs of profiles that differ by no more than noise, and by far less than they differ from anyone else.

If strangers differ over b features, the chance that one comes r times closer than the next nearest falls as a
power of r whose exponent grows with b. The evidence for a pair is therefore b ln(r) / 3, read as minus
the logarithm of that chance. Independent features would give a divisor of 2; relatives make it larger.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.screens.divergence import DIVERGENCE, compare
from cohort_audit.contracts.screens.neighbours import nearest, sketch
from cohort_audit.contracts.screens.pool import Pool

_MAX_TWINS = 12
_STRANGERS = 4
_LISTED = _MAX_TWINS + _STRANGERS
_DIVISOR = 3.0
_TECHNICAL_PENALTY = (
    3.0  # housemates can differ as little as technical replicates, but not as two draws of reads
)
_TECHNICAL_SCORE = 0.75  # over thousands of features, merely similar samples would gather evidence too
_DEEPER = 3.0
_BLOCK_VALUES = 200_000


def find_twins(pool: Pool, neighbours: np.ndarray) -> pd.DataFrame:
    """Pairs of rows that noise explains: `first, second, evidence, score, same, thinned`."""
    rows = np.arange(len(neighbours))
    # Most samples have no twin, which one look at the head of each list shows.
    heads = neighbours[:, ::_LISTED]
    glance = _compare_lists(pool, rows, heads)
    fits = glance["fits_sampling"] | glance["fits_technical"]
    rows = np.union1d(rows[fits.any(axis=1)], heads[fits])
    neighbours = neighbours[rows]
    records = _compare_lists(pool, rows, neighbours)
    routes = [_pairs(pool, rows, neighbours, records, noise) for noise in ("sampling", "technical")]
    found = pd.concat(routes).sort_values("evidence", ascending=False, kind="stable")
    return found.drop_duplicates(["first", "second"])


def list_neighbours(pool: Pool, width: int) -> np.ndarray:
    """Each row's nearest in its own study, then in the others; -1 for none."""
    points = sketch(pool.values, width)
    found = np.full((len(points), _LISTED * min(2, len(pool.sizes))), -1)
    for study, prevalence in enumerate(pool.prevalence):
        own, others = np.flatnonzero(pool.study == study), np.flatnonzero(pool.study != study)
        queries = points[own]
        near = own[nearest(queries, queries, _LISTED + 1)]
        itself_last = np.argsort(near == own[:, None], axis=1, kind="stable")
        found[own, : near.shape[1] - 1] = np.take_along_axis(near, itself_last, axis=1)[:, :-1]
        targets = points[others]
        targets *= prevalence[:width] > 0
        near = others[nearest(queries, targets, _LISTED)]
        found[own, _LISTED : _LISTED + near.shape[1]] = near
    return found


def _compare_lists(pool: Pool, rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    records = np.zeros(neighbours.shape, DIVERGENCE)
    records["sampling"] = records["technical"] = np.inf
    places = np.nonzero(neighbours >= 0)
    firsts, seconds = rows[places[0]], neighbours[places]
    step = max(1, _BLOCK_VALUES * len(pool.members) // pool.values.nnz)
    for start in range(0, len(firsts), step):
        block = slice(start, start + step)
        first, second = firsts[block], seconds[block]
        records[places[0][block], places[1][block]] = compare(
            _comparable(pool, first, second),
            _comparable(pool, second, first),
            pool.reads[first],
            pool.reads[second],
        )
    return records


def _comparable(pool: Pool, rows: np.ndarray, partners: np.ndarray) -> sparse.csr_array:
    """The rows without the features that their partner's study evidently renames or filters out."""
    values = pool.values[rows]
    if (pool.study[rows] == pool.study[partners]).all():
        return values
    lengths = np.diff(values.indptr)
    unseen = np.flatnonzero(pool.prevalence[np.repeat(pool.study[partners], lengths), values.indices] == 0)
    owner = np.repeat(np.arange(len(rows)), lengths)[unseen]
    due = (
        pool.prevalence[pool.study[rows][owner], values.indices[unseen]]
        * pool.sizes[pool.study[partners][owner]]
    )
    unseen, owner = unseen[due >= 5], owner[due >= 5]
    lost = np.bincount(owner, values.data[unseen], len(rows))
    values.data[unseen[lost[owner] < 0.8]] = 0
    return values


def _pairs(
    pool: Pool, rows: np.ndarray, neighbours: np.ndarray, records: np.ndarray, noise: str
) -> pd.DataFrame:
    """The pairs that this kind of noise explains, each with the weaker of its two samples' evidence."""
    order = np.argsort(records[noise], axis=1, kind="stable")[:, :_LISTED]
    neighbours, records = (np.take_along_axis(table, order, axis=1) for table in (neighbours, records))
    # A group that makes up much of the data is a kind of sample, not copies of one.
    most_twins = min(_MAX_TWINS, max(len(pool.sizes), len(pool.members) // 3 - 1))
    evidence, score = _isolation(records[noise], records["breadth"], most_twins)
    row, place = np.nonzero(records[f"fits_{noise}"] & (evidence > 0))
    judge, partner, records = rows[row], neighbours[row, place], records[row, place]
    sides = pd.DataFrame(
        {
            "first": np.minimum(judge, partner),
            "second": np.maximum(judge, partner),
            "evidence": evidence[row, place],
            "score": score[row, place],
            "same": records["same"],
            "thinned": records["nested"] & records["fits_sampling"],
            "needed": 2,
        }
    )
    if noise == "sampling":
        # A thin copy is farther from its original than deep strangers are, so only the copy can judge.
        ratio = pool.reads[partner] / pool.reads[judge]
        sides = sides.assign(needed=np.where(ratio > _DEEPER, 1, 2))[ratio * _DEEPER >= 1]
    else:
        sides["evidence"] -= _TECHNICAL_PENALTY
        sides = sides[sides["score"] >= _TECHNICAL_SCORE]
    grouped = sides.groupby(["first", "second"])
    pairs = grouped.min()
    return pairs[grouped.size() >= pairs.pop("needed")].reset_index()


def _isolation(distances: np.ndarray, breadths: np.ndarray, most_twins: int) -> tuple[np.ndarray, np.ndarray]:
    """For each neighbour, nearest first: the evidence of the best gap beyond it, and its score."""
    logs = np.log(distances)
    evidence, score = np.zeros(logs.shape), np.zeros(logs.shape)
    for twins in range(1, most_twins + 1):
        beyond = slice(twins, twins + _STRANGERS)
        listed = np.isfinite(logs[:, beyond])
        rows = np.flatnonzero(listed.sum(axis=1) >= 2)
        strangers = logs[rows, beyond].mean(axis=1, where=listed[rows])
        # A mean would find a gap in a list that is half twins and half strangers.
        strangers = np.minimum(strangers, logs[rows, twins + 1])
        breadth = breadths[rows, beyond].mean(axis=1, where=listed[rows])
        gap = (breadth * (strangers - logs[rows, twins - 1]) / _DIVISOR)[:, None]
        better = gap > evidence[rows, :twins]
        evidence[rows, :twins] = np.where(better, gap, evidence[rows, :twins])
        closeness = 1 - np.exp(logs[rows, :twins] - strangers[:, None])
        score[rows, :twins] = np.where(better, closeness, score[rows, :twins])
    return evidence, score
