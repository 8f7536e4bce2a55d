"""One specimen that was deposited twice: copied, rescaled, rarefied, renormalised or measured again."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.graph import Bar, SampleKey, Tie, components
from cohort_audit.contracts.people.neighbours import (
    LISTED,
    Lists,
    Neighbours,
    is_tight,
    mutual,
    pairs,
    search,
)
from cohort_audit.contracts.people.reads import MISFIT, Reads, misfits
from cohort_audit.contracts.people.space import MANY_FEATURES, Space, damped, unit_length

IDENTICAL = "identical"
THINNED = "the same profile at another depth"
RESEQUENCED = "probably resequenced"
RENORMALISED = "the same array, processed differently"
REPLICATE = "probably a technical replicate"
MEASURED_AGAIN = (RESEQUENCED, REPLICATE)
"""Two samples of one person, or of housemates, can be as alike as these."""

# Any population holds look-alikes, and the smaller the project the more they stand out. So a first pair that
# read noise alone does not explain is judged as if it had been picked from this many samples.
_POPULATION = 100_000
_REPLICATES = 0.8  # their cosine; two sites of one person stand out from strangers too, but by less
_MOST_COPIES = 12  # a larger group is a kind of sample


def identical(space: Space) -> Iterator[Tie]:
    """By hashing, unless the profiles are so plain that strangers could agree."""
    groups: dict[Hashable, list[SampleKey]] = defaultdict(list)
    keys = _keys_of_reads(space.values) if isinstance(space.values, Reads) else _keys_of_levels(space.values)
    for key, row, surprise in keys:
        if surprise > np.log(_POPULATION**2 / A_SCREEN):
            groups[key].append(space.members[row])
    distinct = sorted({tuple(group) for group in groups.values() if len(group) > 1})
    return (Tie(group, Bar.COPY, "profile", IDENTICAL, score=1.0) for group in distinct)


def _keys_of_reads(reads: Reads) -> Iterator[tuple[Hashable, int, float]]:
    """The shares, whatever their features are called. Two counts of mean c agree with chance 1 / √(4πc)."""
    shares = reads.shares
    keys = np.add.reduceat(pd.util.hash_array(shares.data, categorize=False), shares.indptr[:-1])
    for row in np.flatnonzero(pd.Index(keys).duplicated(keep=False)).tolist():
        counts = np.unique(shares.data[shares.indptr[row] : shares.indptr[row + 1]]) * reads.depths[row]
        yield keys[row], row, np.log(4 * np.pi * np.maximum(counts[:-1], 1)).sum() / 2


def _keys_of_levels(values: np.ndarray) -> Iterator[tuple[Hashable, int, float]]:
    """Many features go by their ranks, which no rescaling changes. Only a value that is rare is evidence."""
    table = pd.DataFrame(values)
    table = table.rank(axis=1) if table.shape[1] >= MANY_FEATURES else table
    keys = pd.util.hash_pandas_object(table, index=False)
    distinct = table[~keys.duplicated()]
    for row in np.flatnonzero(keys.duplicated(keep=False)).tolist():
        others = (distinct == table.iloc[row]).sum() - 1
        is_own = table.iloc[row].notna() & (others < len(distinct) / 10)
        yield keys[row], row, table.iloc[row][is_own].nunique() * np.log(max(len(distinct), 10))


def near_copies(found: Neighbours, unit: np.ndarray) -> pd.DataFrame:
    """Pairs of rows whose difference noise can explain, with their `strength`, `ratio` and `how`."""
    space = found.space
    # A group that makes up much of the data is a class without personal variation.
    most = min(_MOST_COPIES, max(len(space.rows), len(unit) // 3 - 1))
    if isinstance(space.values, Reads):
        return _by_read_noise(space.values, found.everywhere.of_units(unit), unit, most)
    # Genes move together in many ways (cell mix, RNA quality). Only a copy shares what is left without them.
    points = unit_length(damped(space.points, space.points, min(space.points.shape) // 4))
    found = search(replace(space, points=points))
    near = mutual(pairs(found.everywhere.of_units(unit), found.dimensions, most, beyond=2), unit)
    near = near[is_tight(near) & (points.shape[1] >= MANY_FEATURES)]
    first, second = near["first"], near["second"]
    within = space.study[first] == space.study[second]
    is_replicate = (points[first] * points[second]).sum(axis=1) >= _REPLICATES
    # Samples of a tissue that is rare in two studies are peculiar in the same way, and alone link nothing.
    is_usual = pd.Series(~(space.is_outlier[first] & space.is_outlier[second]))
    is_backed = is_usual.groupby([space.study[first], space.study[second]]).transform("any")
    near = near.assign(how=np.where(within, REPLICATE, RENORMALISED))
    return near[np.where(within, is_replicate, is_backed).astype(bool)]


def _by_read_noise(reads: Reads, lists: Lists, unit: np.ndarray, most: int) -> pd.DataFrame:
    """The neighbours again, by a distance under which a thin copy is near, however few its reads."""
    everyone, near = np.arange(len(unit)), lists.rows[:, :LISTED]
    listed = np.isfinite(lists.distances[:, :LISTED])
    # Most samples have no copy, which one look at their nearest neighbour shows.
    glance = misfits(reads, everyone, near[:, 0])
    suspects = everyone[(glance["fits_sampling"] | glance["fits_technical"]) & listed[:, 0] & reads.is_mixed]
    at = np.nonzero(listed & np.isin(everyone, [suspects, near[suspects, 0]])[:, None])
    records = np.zeros(near.shape, MISFIT)
    records["sampling"] = records["technical"] = np.inf
    records[at] = misfits(reads, at[0], near[at])
    found = []
    for noise in ("sampling", "technical"):
        order = np.argsort(records[noise], axis=1, kind="stable")
        rows, ordered = (np.take_along_axis(table, order, axis=1) for table in (near, records))
        # The breadth of the strangers behind a gap counts features as independent, which they are not.
        dimensions = 0.75 * (ordered["breadth"][:, 1:-1] + ordered["breadth"][:, 2:]) / 2
        dimensions /= np.sqrt(np.arange(1, near.shape[1] - 1))  # a group must be as sure as a pair
        sides = pairs(Lists(rows, np.sqrt(ordered[noise])), dimensions, most, beyond=2)
        own = ordered[sides["first"], sides["place"] - 1]
        how = np.where(own["nested"] & own["fits_sampling"], THINNED, RESEQUENCED)
        sides = sides.assign(how=how)[own[f"fits_{noise}"] & reads.is_mixed[sides["first"]]]
        if noise == "sampling":  # a thin copy is farther from its original than deep strangers are
            found.append(sides[reads.depths[sides["second"]] > 3 * reads.depths[sides["first"]]])
        else:  # over thousands of features, merely similar samples would gather strength too
            sides = sides[sides["ratio"] <= 0.5].assign(strength=lambda table: table["strength"] - 3)
        found.append(mutual(sides, unit))
    return pd.concat(found)


def confident(candidates: list[tuple[float, Tie]], copies: list[Tie], sizes: dict[str, int]) -> list[Tie]:
    """The first pair within a study, or between two, must be beyond doubt, as it alone makes the link.

    Each sample found makes the next more likely, so the bar then falls, as in false discovery rate control.
    """
    everyone, found = sum(sizes.values()), defaultdict[frozenset[str], set[SampleKey]](set)
    for tie in copies:
        found[frozenset(tie.studies)].update(tie.members)
    # Look-alikes come one group at a time, and several across two studies are none.
    strong = [tie.members for strength, tie in candidates if strength >= np.log(everyone / A_SCREEN)]
    groups = Counter(frozenset(study for study, _ in group) for group in components(strong))
    accepted: dict[tuple[SampleKey, ...], Tie] = {}
    for strength, tie in sorted(candidates, reverse=True):
        studies = frozenset(tie.studies)
        is_sure = tie.how == THINNED or (len(studies) > 1 and groups[studies] >= 3)
        trials = max(everyone, 0 if is_sure else _POPULATION)
        if found[studies]:
            trials = 2 * min(sizes[study] for study in studies) // len(found[studies])
        if strength >= np.log(max(trials, 1) / A_SCREEN):
            found[studies].update(tie.members)
            accepted.setdefault(tie.members, tie)
    return list(accepted.values())
