"""Groups of samples that were handled alike, so that depth or a batch cannot tell their labels apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.stats.auc import auc
from cohort_audit.audits.stats.intervals import auc_spread, auc_z, two_sided_p
from cohort_audit.contracts.columns.column import Column

LIKE_DEPTH = 1.5
"""Samples are of like depth within bands that span this factor."""
_FOLLOWS_LABEL = 0.05
_AFFORDABLE_LOSS = 0.1
"""Of a study's weight. A slight lean passes any one study's test, yet adds up over many studies."""
_SMALLEST_BATCH = 5
_PERIODS = 5


@dataclass(frozen=True, eq=False)
class Strata:
    of_row: np.ndarray
    """A number for each row of the data, which means something only within its study."""
    held_equal: list[str]
    """Depth and batch columns, by name."""
    following: dict[str, list[str]]
    """Those of them that follow the label, each with the studies in which it does."""


def technical_strata(context: Context, studies: Sequence[str]) -> Strata:
    """A false find costs only a second look."""
    of_row = np.zeros(len(context.labels), dtype=int)
    held_equal: set[str] = set()
    following: dict[str, list[str]] = {}
    for study in context.two_class(studies):
        rows = context.layout.rows_of(study)
        of_row[rows], follows = _of_study(context, rows)
        held_equal.update(follows)
        for name in filter(follows.get, follows):
            following.setdefault(name, []).append(study)
    return Strata(of_row, sorted(held_equal), following)


def _of_study(context: Context, rows: Rows) -> tuple[np.ndarray, dict[str, bool]]:
    """The strata, and for each column that they hold equal, whether it follows the label."""
    labels, units = context.labels[rows], context.layout.unit[rows]
    strata, follows = np.zeros(len(rows), dtype=int), {}
    reads = context.data.samples["reads"].to_numpy(dtype=float)[rows]
    if np.isfinite(reads).all():
        z = auc_z(auc(labels, reads), 0.5, auc_spread(labels, reads, units), 1)
        if two_sided_p(z) < _FOLLOWS_LABEL:
            strata, follows["depth"] = crossed(strata, np.log(reads) // np.log(LIKE_DEPTH)), True

    # A person's visits share a label and often a batch, which is one piece of evidence.
    once = np.unique(crossed(units, labels), return_index=True)[1]
    least_weight = (1 - _AFFORDABLE_LOSS) * _weight(labels, strata)
    batches = {str(name): _batch_codes(cells.iloc[rows]) for name, cells in context.data.batches.items()}
    # The strongest goes first: a run that only repeats its plate then has nothing to add.
    while batches:
        finer = {name: crossed(strata, codes) for name, codes in batches.items()}
        p = {name: _p_of_split(labels[once], strata[once], finer[name][once]) for name in finer}
        name = min(sorted(p), key=p.__getitem__)
        leans = p[name] < _FOLLOWS_LABEL
        if finer[name].max() > strata.max() and (leans or _weight(labels, finer[name]) >= least_weight):
            strata, follows[name] = finer[name], leans
        del batches[name]
    return strata, follows


def _batch_codes(cells: pd.Series) -> np.ndarray:
    """Dates or numbers that few samples share are cut into periods. Unknown is a batch of its own."""
    column = Column.of(cells)
    if (column.is_numeric or column.is_date) and len(column.values) * _SMALLEST_BATCH > len(cells):
        numbers = pd.Series(np.append(column.numbers, np.nan)[column.codes])
        return np.ceil(numbers.rank(pct=True) * _PERIODS).fillna(0).to_numpy()
    return column.codes


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each combination of the two."""
    return np.unique(np.column_stack([first, second]), axis=0, return_inverse=True)[1]


def _weight(labels: np.ndarray, strata: np.ndarray) -> float:
    """Σ n₁n₀ / n, which is also the labels' sum of squares within the strata."""
    sizes, cases = np.bincount(strata), np.bincount(strata, labels)
    return float((cases * (sizes - cases) / np.maximum(sizes, 1)).sum())


def _p_of_split(labels: np.ndarray, strata: np.ndarray, finer: np.ndarray) -> float:
    """The F test of whether the finer strata differ in their share of cases."""
    before, after = _weight(labels, strata), _weight(labels, finer)
    added, left = len(set(finer)) - len(set(strata)), len(labels) - len(set(finer))
    if not added or not left or before <= after:
        return 1.0
    return float(fdtrc(added, left, (before - after) / added / (after / left))) if after else 0.0
