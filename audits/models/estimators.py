"""The estimators that scikit-learn does not have as they are wanted here."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold

from cohort_audit.audits.stats.resampling import rarer_class_units

_ROWS_A_TREE = 2000
_LEAVES_A_TREE = 500
_SMALLEST_LEAF = 3  # a leaf of one sample would put that sample's label into a shipped model
_INNER_FOLDS = 5
# scikit-learn 1.10 retires LogisticRegression's C for its inverse, and liblinear for a solver of its own.
_TAKES_ALPHA = hasattr(LogisticRegression(), "alpha")


def penalty(c: float) -> dict[str, float]:
    """LogisticRegression's argument for this C."""
    return {"alpha": 1 / c} if _TAKES_ALPHA else {"C": c}


class ScaledExtraTrees(ExtraTreesClassifier):
    """Extra trees of bounded size, so that a large study costs little more than a small one."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.min_samples_leaf = max(_SMALLEST_LEAF, len(y) // _LEAVES_A_TREE)
        if len(y) > _ROWS_A_TREE:
            self.bootstrap, self.max_samples = True, _ROWS_A_TREE
        return super().fit(X, y, sample_weight)


class Lasso(ClassifierMixin, BaseEstimator):
    """L1 logistic regression, its penalty chosen by AUC in inner folds of whole units."""

    def __init__(self, class_weight: str | None = None, random_state: int = 0) -> None:
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        values, units = X.to_numpy(), X.index.get_level_values("unit").to_numpy()
        # About the C at which the first feature enters, whatever the features' scale.
        gaps = np.abs(values[y == 1].mean(axis=0) - values[y == 0].mean(axis=0))
        first = 4 / (len(y) * gaps.max() + 1e-12)
        grid = first * np.geomspace(1.5, 100, 8)
        model = LogisticRegression(
            **penalty(grid[3]),
            l1_ratio=1,
            solver="newton-cd" if _TAKES_ALPHA else "liblinear",
            class_weight=self.class_weight,
            random_state=self.random_state,
        )
        if splits := self._inner_splits(values, y, units):
            candidates = [{name: [value] for name, value in penalty(c).items()} for c in grid]
            search = GridSearchCV(model, candidates, scoring="roc_auc", cv=splits)
            model = search.fit(values, y).best_estimator_
        else:
            model.fit(values, y)
        self.classes_, self.coef_, self.intercept_ = model.classes_, model.coef_, model.intercept_
        return self

    def _inner_splits(
        self, values: np.ndarray, y: np.ndarray, units: np.ndarray
    ) -> list[tuple[np.ndarray, ...]]:
        folds = min(_INNER_FOLDS, rarer_class_units(y == 1, units))
        splits = StratifiedGroupKFold(folds).split(values, y, units) if folds > 1 else ()
        return [split for split in splits if all(len(set(y[side])) == 2 for side in split)]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        scores = expit(X.to_numpy() @ self.coef_[0] + self.intercept_[0])
        return np.column_stack([1 - scores, scores])
