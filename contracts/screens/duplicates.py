"""Taxonomic profiles deposited more than once: copied, rescaled, rarefied, renamed or resequenced."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.screens.copies import fingerprints
from cohort_audit.contracts.screens.likeness import Member, Space, log_abundances, place
from cohort_audit.contracts.screens.pairs import IDENTICAL, Pair, Search, identical_pairs, pair_table
from cohort_audit.contracts.screens.pool import Shares, pool, to_shares
from cohort_audit.contracts.screens.twins import find_twins, list_neighbours

THINNED = "the same profile at another depth"
RESEQUENCED = "probably resequenced"

_WITHIN, _ACROSS = 0.01, 0.002  # nominal chance of one false pair in the whole project
_FALSE_SHARE = 0.01  # nominal share of false pairs, where duplicates are known to be
# Any population holds look-alikes, such as housemates, and the smaller the project the more they stand out.
# So a first pair that is no mere thinning is judged as if it had been picked from this many samples.
_POPULATION = 100_000
_SHARED_PATTERNS = 4
_DOMINANT = 0.9
_FINER = 1.5  # deposited features for each genus in a sample
_GENUS_WIDTH, _FINE_WIDTH = 96, 192

Candidate = tuple[float, Pair]  # with its evidence


def find_duplicates(studies: Mapping[str, StudyProfiles]) -> Search:
    """Confident pairs, sorted: `study_a, sample_a, study_b, sample_b, score, how`.

    The score is 1 for a copy, and otherwise 1 − the pair's distance / that to the nearest strangers.
    Large groups are connected by some of their pairs, not listed in full.
    """
    deposited = {
        name: to_shares(one.deposited, one.value_unit == "counts") for name, one in sorted(studies.items())
    }
    deposited = {name: shares for name, shares in deposited.items() if len(shares.samples)}
    if not deposited:
        return Search(pair_table([]), [])
    genera = {name: _genera(studies[name], shares) for name, shares in deposited.items()}
    copies = [*identical_pairs(fingerprints(deposited)), *identical_pairs(fingerprints(genera))]

    stand_in: dict[Member, Member] = {}
    for first, second, _, _ in sorted(copies):
        if first[0] == second[0]:
            stand_in.setdefault(second, stand_in.get(first, first))
    # Copies would crowd strangers out of the neighbour lists.
    left_out = {*stand_in, *_dominated(studies, genera)}
    candidates, spaces = _candidates(deposited, genera, left_out)
    twins = _confident(candidates, copies, {name: len(shares.samples) for name, shares in deposited.items()})
    return Search(pair_table([*copies, *twins, *_through_copies(twins, stand_in)]), spaces)


def _genera(study: StudyProfiles, deposited: Shares) -> Shares:
    return deposited if study.genera is None else to_shares(study.genera, study.value_unit == "counts")


def _dominated(studies: Mapping[str, StudyProfiles], genera: Mapping[str, Shares]) -> Iterator[Member]:
    for name, study in studies.items():
        if name in genera and study.genera and study.genera.features:
            largest = sparse.csr_array(study.genera.values).max(axis=1).toarray().ravel()
            for row in np.flatnonzero(largest >= _DOMINANT * study.totals):
                yield name, study.genera.samples[row]


def _candidates(
    deposited: Mapping[str, Shares], genera: Mapping[str, Shares], left_out: set[Member]
) -> tuple[list[Candidate], list[Space]]:
    """Genera serve all studies; finer features, if there are any, have the last word within their study."""
    fine = {
        name: one for name, one in deposited.items() if one.values.nnz >= _FINER * genera[name].values.nnz
    }
    candidates, spaces = [], []
    for group in _sharing_features(fine):
        found, space = _search({name: fine[name] for name in group}, left_out, _FINE_WIDTH)
        candidates += found
        spaces.append(space)
    if len(genera) > 1 or not fine:
        found, space = _search(genera, left_out, _GENUS_WIDTH)
        candidates += [(e, p) for e, p in found if p.first[0] != p.second[0] or p.first[0] not in fine]
        spaces.append(space)
    return candidates, spaces


def _sharing_features(studies: Mapping[str, Shares]) -> list[list[str]]:
    """Groups of studies that name most of their reads alike, as closed-reference OTUs and species do."""
    if not studies:
        return []
    columns, _ = pd.factorize(np.concatenate([one.features for one in studies.values()]))
    rows = np.repeat(np.arange(len(studies)), [len(one.features) for one in studies.values()])
    means = np.concatenate([one.values.sum(axis=0) / len(one.samples) for one in studies.values()])
    mass = sparse.csr_array((means, (rows, columns)))
    covered = (mass @ (mass > 0).T).toarray() >= 0.5
    count, groups = connected_components(covered & covered.T)
    return [[name for name, g in zip(studies, groups, strict=True) if g == group] for group in range(count)]


def _search(
    studies: Mapping[str, Shares], left_out: set[Member], width: int
) -> tuple[list[Candidate], Space]:
    rows = {
        name: np.flatnonzero([(name, sample) not in left_out for sample in shares.samples])
        for name, shares in studies.items()
    }
    if not any(len(kept) for kept in rows.values()):
        return [], Space([], np.empty((0, 0)))
    pooled = pool({name: studies[name].take(kept) for name, kept in rows.items() if len(kept)})
    neighbours = list_neighbours(pooled, width)
    twins = find_twins(pooled, neighbours)
    twins = twins[twins["evidence"] >= -np.log(_FALSE_SHARE)]
    found = []
    for first, second, evidence, score, same, thinned in twins.itertuples(index=False):
        how = IDENTICAL if same else THINNED if thinned else RESEQUENCED
        pair = Pair(pooled.members[first], pooled.members[second], 1.0 if same else score, how)
        found.append((evidence, pair))
    own_rows = np.split(np.arange(len(pooled.members)), np.cumsum(pooled.sizes)[:-1])
    points = [
        place(log_abundances(pooled.values[own], pooled.reads[own]), _SHARED_PATTERNS) for own in own_rows
    ]
    return found, Space(pooled.members, np.vstack(points), neighbours)


def _confident(candidates: list[Candidate], copies: list[Pair], sizes: Mapping[str, int]) -> list[Pair]:
    """The first pair within a study, or between two, must be beyond doubt: it alone makes the link.

    Each sample found makes the next more likely, so the bar then falls, as in false discovery rate control.
    """
    everyone = sum(sizes.values())
    found: dict[tuple[str, str], tuple[set[Member], set[Member]]] = {}

    def record(pair: Pair) -> None:
        firsts, seconds = found.setdefault((pair.first[0], pair.second[0]), (set(), set()))
        firsts.add(pair.first)
        seconds.add(pair.second)

    for pair in copies:
        record(pair)
    accepted = []
    for evidence, pair in sorted(candidates, reverse=True):
        a, b = pair.first[0], pair.second[0]
        if (a, b) in found:
            chance = _FALSE_SHARE * min(map(len, found[a, b])) / min(sizes[a], sizes[b])
        else:
            among = max(everyone, _POPULATION) if pair.how == RESEQUENCED else everyone
            chance = (_WITHIN if a == b else _ACROSS) / among
        if evidence >= -np.log(chance):
            record(pair)
            accepted.append(pair)
    return accepted


def _through_copies(twins: list[Pair], stand_in: Mapping[Member, Member]) -> Iterator[Pair]:
    """A twin of a sample is a twin of its copies."""
    copies: dict[Member, list[Member]] = {}
    for copy, original in stand_in.items():
        copies.setdefault(original, []).append(copy)
    for pair in twins:
        yield from (pair._replace(first=copy) for copy in copies.get(pair.first, ()))
        yield from (pair._replace(second=copy) for copy in copies.get(pair.second, ()))
