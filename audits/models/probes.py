"""Linear last steps for the diagnostic analyses, whatever the project's estimator."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from cohort_audit.audits.models.estimators import penalty


def _with_intercept(X: pd.DataFrame) -> np.ndarray:
    return np.column_stack([X.to_numpy(), np.ones(len(X))])


class Probe(BaseEstimator):
    """Balanced L2 logistic regression. Learns `coefficients_`, the intercept last, and `apparent_` scores."""

    def __init__(self, c: float) -> None:
        self.c = c

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.names_ = np.array(X.columns, dtype=str)
        self.coefficients_ = np.zeros(X.shape[1] + 1)
        if X.shape[1]:
            regression = LogisticRegression(**penalty(self.c), class_weight="balanced", max_iter=2000)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                regression.fit(X.to_numpy(), y)
            self.coefficients_ = np.append(regression.coef_[0], regression.intercept_)
        self.apparent_ = self.decision_function(X)
        return self

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        return expit(_with_intercept(X) @ self.coefficients_)


class PulledProbe(BaseEstimator):
    """Minimises Σ log loss + (λ / 2) ‖w − prior‖², the intercept included, so one class is enough."""

    def __init__(self, prior: np.ndarray, pull: float) -> None:
        self.prior = prior
        self.pull = pull

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        matrix = _with_intercept(X)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits, moved = matrix @ weights, weights - self.prior
            value = np.sum(np.logaddexp(0, logits) - y * logits) + self.pull / 2 * moved @ moved
            return value, matrix.T @ (expit(logits) - y) + self.pull * moved

        self.coefficients_ = minimize(loss, self.prior, jac=True, method="L-BFGS-B").x
        return self

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        return expit(_with_intercept(X) @ self.coefficients_)


class CentroidDistance(BaseEstimator):
    """Scores every row by its study's Mahalanobis distance from the training rows. Uses no label.

    That is √(dᵀ (S + ridge · I)⁻¹ d), d being the difference of the centroids and S the training covariance.
    """

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    def fit(self, X: pd.DataFrame, y: np.ndarray | None = None) -> Self:
        self.centroid_ = X.to_numpy().mean(axis=0)
        self._centred = X.to_numpy() - self.centroid_
        return self

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        covariance = self._centred.T @ self._centred / max(len(self._centred) - 1, 1)
        offset = X.to_numpy().mean(axis=0) - self.centroid_
        solved = np.linalg.solve(covariance + self.ridge * np.eye(len(offset)), offset)
        return np.full(len(X), np.sqrt(offset @ solved))
