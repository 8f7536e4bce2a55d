"""Who taught the model behind each score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NO_PAIRS = np.empty((0, 2), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Design:
    """A fold learned from the `pool`, less what it `held_out`, and from what is `listed` for it.

    Training sets are never spelled out: for leave-one-out, that would take the square of the samples.
    """

    member: np.ndarray
    fold: np.ndarray
    """For each score: its sample, and the fold that gave it."""
    pool: np.ndarray
    """True or false for each member."""
    held_out: np.ndarray
    listed: np.ndarray
    """Distinct (fold, member) pairs: of the pool, and from outside it."""

    @property
    def teachers(self) -> np.ndarray:
        """True for each member that some fold learned from."""
        folds = len(np.unique(self.fold))
        return self._times_taught(self.held_out, self.listed, folds) > 0

    def taught_all(self, folds: Sequence[int] | np.ndarray) -> np.ndarray:
        """True for each member that every one of the folds learned from."""
        return self._times_among(folds) == len(folds)

    def taught_any(self, folds: Sequence[int] | np.ndarray) -> np.ndarray:
        return self._times_among(folds) > 0

    def _times_among(self, folds: Sequence[int] | np.ndarray) -> np.ndarray:
        held_out, listed = (pairs[np.isin(pairs[:, 0], folds)] for pairs in (self.held_out, self.listed))
        return self._times_taught(held_out, listed, len(folds))

    def _times_taught(self, held_out: np.ndarray, listed: np.ndarray, folds: int) -> np.ndarray:
        spared, added = (np.bincount(pairs[:, 1], minlength=len(self.pool)) for pairs in (held_out, listed))
        return np.where(self.pool, folds - spared, added)

    def teachers_sharing(self, groups: np.ndarray) -> np.ndarray:
        """For each score, how many of its fold's teachers are in its sample's group.

        `groups` gives each member a number from 0.
        """
        size = int(groups.max()) + 1
        asked = self.fold * size + groups[self.member]

        def among(pairs: np.ndarray) -> np.ndarray:
            keys = np.sort(pairs[:, 0] * size + groups[pairs[:, 1]])
            return np.searchsorted(keys, asked, "right") - np.searchsorted(keys, asked, "left")

        in_pool = np.bincount(groups[self.pool], minlength=size)[groups[self.member]]
        return in_pool - among(self.held_out) + among(self.listed)
