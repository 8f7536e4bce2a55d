"""Groups of samples that were handled alike, so that depth or a batch cannot tell their labels apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.contracts.association import Labels, crossed
from cohort_audit.contracts.columns.column import Column

LIKE_DEPTH = 1.5
"""Samples are of like depth within bands that span this factor."""
_FOLLOWS_LABEL = 0.05
_AFFORDABLE_LOSS = 0.1
"""Of a study's weight. A slight lean passes any one study's test, yet adds up over many studies."""
_PERIODS = 5


@dataclass(frozen=True, eq=False)
class Strata:
    of_row: np.ndarray
    """A number for each row of the data, which means something only within its study."""
    held_equal: list[str]
    """Depth and batch columns, by name."""
    following: dict[str, list[str]]
    """Those of them that follow the label, each with the studies in which it does."""
    doubted: int = 0
    """How many samples stand alone, so that they are in no pair."""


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
    ids = context.data.index.droplevel("unit")
    alone = np.flatnonzero(ids.isin(context.data.doubted) & ids.isin(studies, level="study"))
    of_row[alone] = -1 - alone
    return Strata(of_row, sorted(held_equal), following, len(alone))


def _of_study(context: Context, rows: Rows) -> tuple[np.ndarray, dict[str, bool]]:
    """The strata, and for each column that they hold equal, whether it follows the label."""
    labels = context.labels[rows]
    tested = Labels(labels, context.layout.unit[rows])
    strata, follows = np.zeros(len(rows), dtype=int), {}
    reads = context.data.samples["reads"].to_numpy(dtype=float)[rows]
    if np.isfinite(reads).all() and tested.of_values(reads).p < _FOLLOWS_LABEL:
        strata, follows["depth"] = crossed(strata, np.log(reads) // np.log(LIKE_DEPTH)), True

    least_weight = (1 - _AFFORDABLE_LOSS) * _weight(labels, strata)
    batches = {str(name): _batch_codes(cells.iloc[rows]) for name, cells in context.data.batches.items()}
    # The strongest goes first: a run that only repeats its plate then has nothing to add.
    while batches:
        finer = {name: crossed(strata, codes) for name, codes in batches.items()}
        p = {name: tested.of_categories(finer[name], strata).p for name in finer}
        name = min(sorted(p), key=p.__getitem__)
        leans = p[name] < _FOLLOWS_LABEL
        if finer[name].max() > strata.max() and (leans or _weight(labels, finer[name]) >= least_weight):
            strata, follows[name] = finer[name], leans
        del batches[name]
    return strata, follows


def _batch_codes(cells: pd.Series) -> np.ndarray:
    """Dates or numbers that few samples share are cut into periods. Unknown is a batch of its own."""
    column = Column.of(cells)
    return (
        np.nan_to_num(column.in_stretches(_PERIODS))
        if column.is_ordered and not column.has_groups
        else column.codes
    )


def _weight(labels: np.ndarray, strata: np.ndarray) -> float:
    """Σ n₁n₀ / n, which is also the labels' sum of squares within the strata."""
    sizes, cases = np.bincount(strata), np.bincount(strata, labels)
    return float((cases * (sizes - cases) / np.maximum(sizes, 1)).sum())
