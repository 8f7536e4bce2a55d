"""Scores as a value: all that measuring and reporting may know of a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.results import Caveat


def distinct(groups: Iterable[Iterable[Caveat]]) -> tuple[Caveat, ...]:
    return tuple(dict.fromkeys(caveat for group in groups for caveat in group))


@dataclass(frozen=True, eq=False)
class Predictions:
    rows: Rows
    scores: np.ndarray
    taught_by: Rows
    """Every row that any of the models learned from."""
    fits: frozenset[str] = frozenset()
    caveats: tuple[Caveat, ...] = ()

    @property
    def are_probabilities(self) -> bool:
        return bool(((self.scores >= 0) & (self.scores <= 1)).all())

    def only(self, rows: Rows) -> "Predictions":
        kept = np.isin(self.rows, rows)
        return replace(self, rows=self.rows[kept], scores=self.scores[kept])

    def known(self) -> "Predictions":
        """Without the rows that have no score."""
        return self.only(self.rows[~np.isnan(self.scores)])

    def scoring(self, scores: np.ndarray) -> "Predictions":
        return replace(self, scores=scores)

    def noting(self, *caveats: Caveat) -> "Predictions":
        return replace(self, caveats=distinct([caveats, self.caveats]))


def join(parts: Sequence[Predictions]) -> Predictions:
    """Predictions of different rows, such as the folds', as one."""
    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows, kind="stable")
    return Predictions(
        rows[order],
        np.concatenate([part.scores for part in parts])[order],
        np.unique(np.concatenate([part.taught_by for part in parts])),
        frozenset().union(*(part.fits for part in parts)),
        distinct(part.caveats for part in parts),
    )
