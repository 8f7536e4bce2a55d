"""Tables that list every rank at once, as MetaPhlAn's do: each read is in them up to eight times."""

import re
from dataclasses import replace

import numpy as np
from scipy import sparse

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File

_BY_DEPTH = "kpcofgst"
_PREFIX = re.compile(r"\s*([a-z])__")
_ROUNDING = 1.02


def at_one_rank(file: File, deposit: Deposit, rank: Rank) -> Deposit:
    """The clades at `rank`, with the totals of the topmost ones. Any other table is returned as it is."""
    clades = deposit.features
    separator = "|" if any("|" in clade for clade in clades) else ";"
    position_of = {clade: position for position, clade in enumerate(clades)}
    parents = np.array([_parent(clade, separator, position_of) for clade in clades], dtype=int)
    if not (parents >= 0).any() or (separator == ";" and not _parents_hold_children(deposit, parents)):
        return deposit
    kept = np.array([_rank_letter(clade, separator) == rank[0] for clade in clades])
    if not kept.any() and deposit.places[0] != WHOLE_FILE:
        raise file.error(
            "", f"the table has no clade at the rank {rank}. Set `rank` under [features] to one it has."
        )
    totals = deposit.values[:, np.flatnonzero(parents < 0)].sum(axis=1)
    return replace(deposit, totals=totals).keep_features(kept)


def _parent(clade: str, separator: str, position_of: dict[str, int]) -> int:
    while clade := clade.rpartition(separator)[0]:
        if clade in position_of:
            return position_of[clade]
    return -1


def _parents_hold_children(deposit: Deposit, parents: np.ndarray) -> bool:
    """Other tables also have `A;B` beside `A;B;C`, for the reads that could be named no further."""
    children = np.flatnonzero(parents >= 0)
    pairs = (np.ones(len(children)), (children, parents[children]))
    inside = deposit.values @ sparse.csr_array(pairs, shape=(len(parents), len(parents)))
    return 2 * len(children) >= len(parents) and bool((inside - _ROUNDING * deposit.values).max() <= 1e-3)


def _rank_letter(clade: str, separator: str) -> str:
    prefix = _PREFIX.match(clade.rpartition(separator)[2])
    return prefix[1] if prefix else _BY_DEPTH[min(clade.count(separator), len(_BY_DEPTH) - 1)]
