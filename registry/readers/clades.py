"""Tables that list several ranks at once. Their sums tell whether a clade's row includes those under it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.features.profiles import REST
from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit, Matrix
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.lineages import PREFIX, PREFIXES, is_unplaced
from cohort_audit.registry.readers.sums import without_sums

_LETTERS = "kpcofgst"
_NO_RANK = -1
_DEPTHS = {
    **{letter: depth for depth, letter in enumerate(_LETTERS)},
    **{word: _LETTERS.index(letter.replace("d", "k")) for word, letter in PREFIXES.items()},
    **{f"d_{depth}": depth for depth in range(7)},
    **{str(depth + 1): depth for depth in range(7)},  # mothur's `taxlevel`
    **dict.fromkeys(("d", "sk"), 0),
    **dict.fromkeys(("strain", "subspecies", "s1", "sgb"), 7),
}
_SEPARATOR = re.compile(r"\s*[;|]\s*|\.(?=[a-z]__)")  # R turns a bar into a point
_BLANK = re.compile(r"([a-z]|sk|D_\d)?_*")
_ROUNDING = 0.01

Path = tuple[str, ...]


def is_rank(cell: str) -> bool:
    return letters(cell) in _DEPTHS


def at_one_rank(file: File, deposit: Deposit, rank: Rank) -> Deposit:
    """Of nested clades, those at `rank` and what is left of the higher. Rows that are not nested stay."""
    names = deposit.names or deposit.features
    if deposit.ranks is None and len(set(names)) < 0.9 * len(names):
        return deposit  # OTUs, which share their lineages
    spelled = [tuple(_SEPARATOR.split(name.strip(";| "))) for name in names]
    paths = list(map(_without_blank_end, spelled))
    if deposit.ranks is None:
        depths = np.array([_depth(path) for path in paths], dtype=int)
    else:
        depths = np.array([_DEPTHS.get(letters(stated), _NO_RANK) for stated in deposit.ranks], dtype=int)
        if len(set(deposit.ranks)) > 1 or all(len(path) < 2 for path in paths):
            # With no rank above it, a strain has to stand for its species.
            deposit = replace(deposit, names=_with_prefixes(paths, depths - (depths.min() == _DEPTHS["t"])))
    parents = _parents(paths)
    if (parents >= 0).any():
        if not _parents_hold_children(deposit, parents, padded=paths != spelled):
            return deposit
        roots = without_sums(deposit.keep_features(parents < 0), subtotals=False)
        totals, left_out = roots.values.sum(axis=1), roots.left_out
    elif all(len(path) < 2 for path in paths) and _ranks_repeat_reads(deposit, paths, depths):
        unplaced = np.array([is_unplaced(name) for name in names]) & (depths == _NO_RANK)
        totals = _rank_totals(deposit.values, depths).max(axis=1) + deposit.values @ unplaced.astype(float)
        left_out = deposit.left_out
    else:
        return deposit
    kept = _wanted(parents, depths, rank)
    if not kept.any() and deposit.places[0] != WHOLE_FILE:
        raise file.error(
            "", f"the table has no clade at the rank {rank}. Set `rank` under [features] to one it has."
        )
    deposit = replace(deposit, totals=totals, left_out=left_out)
    if rank in _DEPTHS and (parents >= 0).any():
        return _with_remainders(deposit, parents, kept, (depths != _NO_RANK) & (depths < _DEPTHS[rank]))
    return deposit.keep_features(kept)


def _with_remainders(deposit: Deposit, parents: np.ndarray, kept: np.ndarray, higher: np.ndarray) -> Deposit:
    """The `kept` rows, and of each `higher` clade the reads that none of its members has."""
    members, ancestors = np.flatnonzero(kept | higher), parents
    while (skipped := (ancestors >= 0) & ~higher[ancestors]).any():
        ancestors = np.where(skipped, parents[ancestors], ancestors)
    members = members[ancestors[members] >= 0]
    adder = sparse.csr_array((np.ones(len(members)), (members, ancestors[members])), (len(kept), len(kept)))
    left = (deposit.values - deposit.values @ adder).maximum(0)
    rounding = _ROUNDING if np.mod(deposit.values.data, 1).any() else 0  # counts are exact
    beyond_rounding = left.sum(axis=0) > rounding * deposit.values.sum(axis=0)
    ids = [id + REST if is_higher else id for id, is_higher in zip(deposit.features, higher, strict=True)]
    names = deposit.names or deposit.features
    deposit = replace(deposit, features=ids, names=names, values=sparse.csr_array(left))
    return deposit.keep_features(kept | (higher & beyond_rounding))


def _without_blank_end(path: Path) -> Path:
    while path and _BLANK.fullmatch(path[-1]):
        path = path[:-1]
    return path


def _depth(path: Path) -> int:
    if path and (prefix := PREFIX.match(path[-1])):
        return _DEPTHS.get(prefix[1].lower(), _NO_RANK)
    return min(len(path), len(_LETTERS)) - 1 if len(path) > 1 else _NO_RANK


def _with_prefixes(paths: Sequence[Path], depths: np.ndarray) -> list[str]:
    """Lineages that state their ranks, since NCBI's hold clades between the usual seven."""
    depth_of = dict(zip(paths, depths.tolist(), strict=True))
    lineages = []
    for path, depth in zip(paths, depths.tolist(), strict=True):
        above = [depth_of.get(path[:end], _NO_RANK) for end in range(1, len(path))]
        ranks = range(len(path)) if len(path) == depth + 1 else [*above, depth][: len(path)]
        taxa = (
            name if PREFIX.match(name) else f"{_LETTERS[at]}__{name}"
            for name, at in zip(path, ranks, strict=True)
            if at != _NO_RANK
        )
        lineages.append(";".join(taxa))
    return lineages


def _parents(paths: Sequence[Path]) -> np.ndarray:
    """For each row, the nearest one above it in its lineage, or -1."""
    row_of = {path: row for row, path in enumerate(paths)}
    above = ((row_of.get(path[:end]) for end in range(len(path) - 1, 0, -1)) for path in paths)
    return np.array([next((row for row in rows if row is not None), -1) for rows in above], dtype=int)


def _surplus(deposit: Deposit, parents: np.ndarray) -> tuple[float, float]:
    """By what share the children exceed their parents, and by what share they fall short of them."""
    children = np.flatnonzero(parents >= 0)
    rows, slots = np.unique(parents[children], return_inverse=True)
    adder = sparse.csr_array((np.ones(len(children)), (children, slots)), shape=(len(parents), len(rows)))
    values = deposit.sound_values()
    inside = values @ adder
    difference = (inside - values[:, rows]).data
    whole = inside.sum() or 1.0
    return difference[difference > 0].sum() / whole, -difference[difference < 0].sum() / whole


def _parents_hold_children(deposit: Deposit, parents: np.ndarray, padded: bool) -> bool:
    """Other tables also have `A;B` beside `A;B;C`, for the reads that could be named no further."""
    over, under = _surplus(deposit, parents)
    if over > _ROUNDING:
        return False
    # A parent may be the larger by chance, so that counts only in a whole tree.
    is_tree = not padded and 2 * np.count_nonzero(parents >= 0) >= len(parents)
    return bool(under <= _ROUNDING or is_tree)


def _rank_totals(values: Matrix, depths: np.ndarray) -> np.ndarray:
    """A column for each rank, from the highest down."""
    ranks = np.unique(depths[depths != _NO_RANK])
    return values @ (depths[:, None] == ranks).astype(float)


def _ranks_repeat_reads(deposit: Deposit, paths: Sequence[Path], depths: np.ndarray) -> bool:
    """Without lineages: the highest rank holds as many reads as any other, and the next nearly as many."""
    totals = _rank_totals(deposit.sound_values(), depths)
    if totals.shape[1] < 2 or totals[:, 1].sum() < 0.5 * totals[:, 0].sum():
        return False
    if (totals.max(axis=1) > 1.05 * totals[:, 0]).any():
        return False
    first_words = [re.split(r"[ _]", PREFIX.sub("", "".join(path)))[0] for path in paths]
    genera = {first_words[row]: row for row in np.flatnonzero(depths == _DEPTHS["genus"]).tolist()}
    parents = np.where(depths == _DEPTHS["species"], [genera.get(word, -1) for word in first_words], -1)
    return _surplus(deposit, parents)[0] <= 10 * _ROUNDING


def _wanted(parents: np.ndarray, depths: np.ndarray, rank: Rank) -> np.ndarray:
    """The topmost rows at the rank or under it. With no rank, the finest rows."""
    is_flat = not (parents >= 0).any()
    if rank not in _DEPTHS:
        finest = depths == min(depths.max(), _DEPTHS["species"])
        return finest if is_flat else ~np.isin(np.arange(len(parents)), parents) & (depths != _NO_RANK)
    if is_flat:
        return depths == _DEPTHS[rank]
    deep = depths >= _DEPTHS[rank]
    kept, ancestors = deep.copy(), parents
    while (inside := ancestors >= 0).any():
        kept &= ~(inside & deep[ancestors])
        ancestors = np.where(inside, parents[ancestors], -1)
    return kept
