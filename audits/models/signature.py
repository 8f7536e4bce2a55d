"""The steps of a gene signature."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from cohort_audit.audits.models.transforms import StandardisedByStudy, like
from cohort_audit.audits.stats.differential import benjamini_hochberg, moments, welch
from cohort_audit.audits.stats.thresholds import youden_threshold


class WelchTests(BaseEstimator):
    """Scores nothing. Learns each gene's `change_` (log2), `p_` and `fdr_`."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.names_ = np.array(X.columns, dtype=str)
        self.change_, self.p_ = welch(X.to_numpy(), y, X.index.codes[0])
        self.fdr_ = benjamini_hochberg(self.p_)
        return self


def signed_mean(z_scores: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The mean of direction × z-score over the genes that a sample has; NaN if it has none.

    An empty signature scores every sample 0.
    """
    if not len(directions):
        return np.zeros(len(z_scores))
    genes = np.count_nonzero(~np.isnan(z_scores), axis=1)
    return np.nansum(z_scores * directions, axis=1) / np.where(genes > 0, genes, np.nan)


def weighted_sum(values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Of one study. A gene that it lacks is left out, and a missing value takes the gene's mean."""
    missing = np.isnan(values)
    sums = np.nansum(np.where(missing, moments(values)[1], values) * coefficients, axis=1)
    return np.where(missing.all(axis=1), np.nan, sums)


class SignatureScore(BaseEstimator):
    """Learns `apparent_`, the training rows' own scores, and the `threshold_` that they give.

    With an `intercept`, the weights are coefficients; it is added where a study has every gene.
    """

    def __init__(self, weights: tuple[float, ...], intercept: float | None = None) -> None:
        self.weights = weights
        self.intercept = intercept

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.apparent_ = self.decision_function(X)
        known = ~np.isnan(self.apparent_)
        self.threshold_ = np.array([youden_threshold(y[known], self.apparent_[known])])
        return self

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        values, weights = X.to_numpy(), np.array(self.weights)
        if self.intercept is None:
            return signed_mean(values, weights)
        scores = np.empty(len(X))
        for rows in X.groupby(level="study").indices.values():
            is_whole = not np.isnan(values[rows]).all(axis=0).any()
            scores[rows] = weighted_sum(values[rows], weights) + is_whole * self.intercept
        return scores


class StandardisedByOtherFolds(TransformerMixin, BaseEstimator):
    """For training rows only: each by the mean and SD of the folds that it is not in."""

    def __init__(self, fold: np.ndarray) -> None:
        self.fold = fold

    def fit(self, X: pd.DataFrame, y: np.ndarray | None = None) -> Self:
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        values = np.empty(X.shape)
        for held in (self.fold == number for number in np.unique(self.fold)):
            values[held] = StandardisedByStudy().fit(X[~held]).transform(X[held])
        return like(X, values)
