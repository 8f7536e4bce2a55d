"""The last step of the project's model: any scikit-learn classifier, ours or the user's."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning

from cohort_audit.audits.models.importance import importance
from cohort_audit.audits.models.routing import call
from cohort_audit.audits.stats.resampling import stream


class Classifier(ClassifierMixin, BaseEstimator):
    """Fits `estimator`, unless the rows have one class or do not differ: every score is then 0.5.

    With `explained` above zero, `importance_` is measured on at most so many training rows, where the
    estimator has any. With `as_frame`, it is given the frame and not the bare array.
    """

    def __init__(self, estimator: Any, explained: int = 0, seed: int = 0, as_frame: bool = False) -> None:
        self.estimator = estimator
        self.explained = explained
        self.seed = seed
        self.as_frame = as_frame

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.names_ = np.array(X.columns, dtype=str)
        values = X.to_numpy()
        if y.all() or not y.any() or (values == values[0]).all():
            self.estimator_, self.importance_ = None, np.zeros(X.shape[1])
            return self
        # Only a barely penalised fit of separable classes runs out of steps; its ranking has settled by then.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.estimator_ = clone(self.estimator)
            self._call("fit", X, y.astype(int))
        if self.explained:
            rows = np.sort(stream(self.seed, "shap").permutation(len(y))[: self.explained])
            if (found := importance(self.estimator_, X, y.astype(int), rows)) is not None:
                self.importance_ = found
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        if self.estimator_ is None:
            return np.full((len(X), 2), 0.5)
        if hasattr(self.estimator_, "predict_proba"):
            return np.asarray(self._call("predict_proba", X))
        scores = expit(self._call("decision_function", X))
        return np.column_stack([1 - scores, scores])

    def _call(self, method: str, X: pd.DataFrame, *labels: np.ndarray) -> Any:
        if self.as_frame:
            return call(self.estimator_, method, X, *labels)
        return getattr(self.estimator_, method)(X.to_numpy(), *labels)
