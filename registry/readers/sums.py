"""Rows that are the sum of other rows, whatever they are called: totals and subtotals."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import nnls

from cohort_audit.registry.readers.deposit import Deposit, Matrix, finite_cells, totals_of
from cohort_audit.registry.readers.lineages import could_be_taxon, is_lineage, is_opaque, is_unplaced

_CALLED_A_TOTAL = re.compile(
    r"(?<![a-z])((sub|grand)?totals?|sum|lib(rary)?[ _.]?size|depth)(?![a-z\d])", re.I
)
_CELLS_JUDGED, _FEWEST_JUDGED, _MOST_JUDGED = 1_000_000, 30, 300
_ROWS_TRIED, _ROWS_SOLVED = 2000, 100
# How unlikely a match must be by chance, in bits. A total is one guess, and a subtotal one of thousands.
_TOTAL_BITS, _SUBTOTAL_BITS = 10, 25


class _Sums:
    """A table's deepest samples, which are enough to tell a sum from a coincidence."""

    def __init__(self, values: Matrix) -> None:
        count = np.clip(_CELLS_JUDGED // values.shape[1], _FEWEST_JUDGED, _MOST_JUDGED)
        deepest = values[np.argsort(-totals_of(values), kind="stable")[:count]]
        self.rows = finite_cells(deepest).T.copy()
        self.weights = self.rows.sum(axis=1)
        stored = self.rows[self.rows != 0][:100_000]
        decimals = next((d for d in range(7) if np.allclose(stored, stored.round(d), 1e-12, 0)), None)
        self.exact = decimals == 0
        self.step = 0.0 if decimals is None else 10.0**-decimals

    def remove(self, row: int) -> None:
        self.rows[row] = self.weights[row] = 0

    def evidence(self, row: int, members: np.ndarray) -> float:
        """Bits for `row` being the sum of `members`; 0 if it is not."""
        total = self.rows[row]
        slack = np.zeros_like(total) if self.exact else self.step * np.sqrt(len(members) + 1) + 2e-4 * total
        if not len(members) or (np.abs(self.rows[members, :2].sum(axis=0) - total[:2]) > slack[:2]).all():
            return 0.0
        summed = self.rows[members].sum(axis=0)
        differs = np.abs(summed - total) > slack
        # A cell may have been corrected after the sums were taken.
        if differs.sum() > 0.1 * np.count_nonzero(summed + total):
            return 0.0
        present = (total > slack) & ~differs
        total, slack = total[present], slack[present]
        if np.count_nonzero(self.weights[members]) > 1:
            # Samples of one composition repeat one coincidence.
            largest = self.rows[members[self.weights[members].argmax()], present]
            distinct = np.unique((largest / total).round(3), return_index=True)[1]
        else:
            distinct = np.unique(total, return_index=True)[1]
        precision = np.maximum(slack[distinct], self.step)
        return float(np.log2(4 * total[distinct] / precision).sum() / 2)

    def runs(self, row: int) -> Iterator[np.ndarray]:
        """The rows just below, and those just above, that come nearest to this one's weight."""
        for side in (np.arange(row + 1, len(self.weights)), np.arange(row - 1, -1, -1)):
            if len(side):
                yield side[: np.abs(np.cumsum(self.weights[side]) - self.weights[row]).argmin() + 1]

    def solved(self, row: int) -> np.ndarray:
        """The rows, wherever they stand, that least squares would add up to give this one."""
        total = self.rows[row]
        smaller = (self.weights > 0) & (self.weights < self.weights[row])
        members = np.flatnonzero(smaller & (self.rows <= total + self.step).all(axis=1))
        # With many more unknowns than samples, a solution would mean nothing.
        if not 2 <= len(members) <= 5 * len(total):
            return members[:0]
        if (self.rows[members].sum(axis=0) < 0.9 * total - self.step).any():
            return members[:0]
        scale = np.sqrt(total + total.mean())
        shares, _ = nnls((self.rows[members] / scale).T, total / scale, maxiter=30 * len(members))
        return members[shares > 0.5]

    def total(self) -> int | None:
        """The row that is the sum of all others."""
        row = int(self.weights.argmax())
        others = np.delete(np.arange(len(self.weights)), row)
        is_sum = np.count_nonzero(self.weights) > 2 and self.evidence(row, others) >= _TOTAL_BITS
        return row if is_sum else None


def _subtotals(sums: _Sums, candidates: np.ndarray) -> list[int]:
    """The lightest first, so that a sum of subtotals is found as a sum of the rows that are left."""
    tried = candidates[np.argsort(sums.weights[candidates], kind="stable")][-_ROWS_TRIED:].tolist()
    # The subtotal of one row is its twin. That is believed only of a table that has other subtotals.
    twins = [
        row for row in sorted(tried) if row and sums.evidence(row - 1, np.array([row])) >= _SUBTOTAL_BITS
    ]
    for row in twins:
        sums.remove(row - 1)
    found, standing_above = [], 0
    for place, row in enumerate(tried):
        if not sums.weights[row]:
            continue
        guesses = [*sums.runs(row), *([sums.solved(row)] if place >= len(tried) - _ROWS_SOLVED else [])]
        for members in guesses:
            if np.count_nonzero(sums.weights[members]) > 1 and sums.evidence(row, members) >= _SUBTOTAL_BITS:
                found.append(row)
                standing_above += 1 if members.min() > row else -1
                sums.remove(row)
                break
    if not found:
        return []
    summed = set(found)
    for row in reversed(twins):
        if row in summed:
            summed.add(row - 1)
    return [*summed, *(row - 1 if standing_above >= 0 else row for row in twins)]


def _dwarfs_the_rest(sums: _Sums, names: Sequence[str]) -> int | None:
    """A library size from before rare taxa were filtered out is more than their sum, and is no taxon."""
    row = int(sums.weights.argmax())
    larger = (2 * sums.rows[row] >= 0.95 * sums.rows.sum(axis=0)).all() and sums.rows.shape[1] >= 5
    among_taxa = 2 * sum(map(could_be_taxon, names[:200])) > len(names[:200])
    return row if larger and among_taxa and names[row] and not could_be_taxon(names[row]) else None


def without_sums(deposit: Deposit, *, subtotals: bool) -> Deposit:
    """`subtotals` also looks for the sums of some rows, which only tables of taxa have."""
    if len(deposit.features) < 2:
        return deposit
    sums, found = _Sums(deposit.sound_values()), []
    for row, name in enumerate(deposit.features):
        # A long name may describe something, such as a pathway of total synthesis.
        if len(name) < 40 and _CALLED_A_TOTAL.search(name) and not (is_lineage(name) or is_unplaced(name)):
            found.append(row)
            sums.remove(row)
    if (total := sums.total()) is None and subtotals:
        total = _dwarfs_the_rest(sums, deposit.features)
    if total is not None:
        found.append(total)
        sums.remove(total)
    if subtotals:
        named = np.flatnonzero([bool(name) and not is_opaque(name) for name in deposit.features])
        found += _subtotals(sums, named)
    return deposit.without_features(np.isin(np.arange(len(deposit.features)), found), "total")
