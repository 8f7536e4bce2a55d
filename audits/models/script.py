"""A user's script as the model of a fit."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from cohort_audit.audits.models.samples import Samples

Run = Callable[[Samples, np.ndarray, Samples, Sequence[str]], np.ndarray]
"""From the training rows, their labels, the rows to score and the features' names, to the scores."""


class ScriptModel(BaseEstimator):
    """It learns and scores in one call, so it sees the profiles that it scores, and never their labels.

    It is given every feature, or else the `names`; never `without`.
    """

    def __init__(self, run: Run, names: tuple[str, ...] | None = None, without: str | None = None) -> None:
        self.run = run
        self.names = names
        self.without = without

    def fit(self, X: Samples, y: np.ndarray) -> Self:
        names = self.names or X.data.vocabulary or X.data.profiles.features
        self.names_ = np.array([name for name in names if name != self.without], dtype=str)
        self._taught = X, y
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        train, labels = self._taught
        if labels.all() or not labels.any():
            return np.full(len(X), 0.5)
        return self.run(train, labels, X, self.names_.tolist())
