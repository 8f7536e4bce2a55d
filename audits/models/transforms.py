"""The middle steps of a pipeline. Each takes a frame indexed by study, sample and unit, and returns one."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.base import BaseEstimator, TransformerMixin, clone

from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.stats.differential import z_scores

PSEUDO_SHARE = 1e-5


def like(frame: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, frame.index, frame.columns, copy=False)


def ranks(values: pd.DataFrame) -> pd.DataFrame:
    """Within each row, the average rank over the number of values. A missing value takes the middle."""
    return values.rank(axis=1, pct=True).fillna(0.5)


def log_shares(shares: pd.DataFrame) -> pd.DataFrame:
    return like(shares, np.log10(shares.to_numpy() + PSEUDO_SHARE))


def centred(logs: pd.DataFrame) -> pd.DataFrame:
    """Less each row's mean: of logarithms, the centred log-ratio."""
    return logs.sub(logs.mean(axis=1), axis=0)


def only(values: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    return values.loc[:, values.columns.isin(names)]


def missing_as_zero(values: pd.DataFrame) -> pd.DataFrame:
    return values.fillna(0.0)


def alpha_diversity(abundances: pd.DataFrame) -> pd.DataFrame:
    """Shannon (−Σ p ln p), Simpson (1 − Σ p²) and richness of each row; all zero for an empty one."""
    values = abundances.to_numpy()
    totals = values.sum(axis=1)
    shares = values / np.where(totals > 0, totals, 1)[:, None]
    summaries = {
        "Shannon": entr(shares).sum(axis=1),
        "Simpson": np.where(totals > 0, 1 - (shares**2).sum(axis=1), 0),
        "richness": (values > 0).sum(axis=1),
    }
    return pd.DataFrame(summaries, abundances.index, dtype=float)


class Standardised(TransformerMixin, BaseEstimator):
    """By the training rows' mean and SD, so that a penalty treats all columns alike."""

    def __init__(self, spread: float = 1.0) -> None:
        self.spread = spread

    def fit(self, X: pd.DataFrame, y: np.ndarray | None = None) -> Self:
        self.mean_, spread = X.to_numpy().mean(axis=0), X.to_numpy().std(axis=0)
        self.scale_ = np.where(spread < 1e-12, 1, spread) / self.spread
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return like(X, (X.to_numpy() - self.mean_) / self.scale_)


class MeanForMissing(TransformerMixin, BaseEstimator):
    def fit(self, X: pd.DataFrame, y: np.ndarray | None = None) -> Self:
        self.mean_ = X.mean().fillna(0.0).to_numpy()
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return like(X, np.where(X.isna(), self.mean_, X))


class StandardisedByStudy(TransformerMixin, BaseEstimator):
    """Each study by the mean and SD of its training rows or, if it has none, by its own.

    This takes out a platform's offsets. A feature that does not vary there becomes NaN.
    """

    def fit(self, X: pd.DataFrame, y: np.ndarray | None = None) -> Self:
        self.references_ = {study: own.to_numpy() for study, own in X.groupby(level="study")}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        values = X.to_numpy(copy=True)
        for study, rows in X.groupby(level="study").indices.items():
            values[rows] = z_scores(values[rows], self.references_.get(study, values[rows]))
        return like(X, values)


class SideBySide(TransformerMixin, BaseEstimator):
    """The columns of two transformers. Unlike FeatureUnion, it needs no names in advance."""

    def __init__(self, first: BaseEstimator, second: BaseEstimator) -> None:
        self.first = first
        self.second = second

    def fit(self, X: Samples, y: np.ndarray | None = None) -> Self:
        self.parts_ = [clone(part).fit(X, y) for part in (self.first, self.second)]
        return self

    def transform(self, X: Samples) -> pd.DataFrame:
        return pd.concat([part.transform(X) for part in self.parts_], axis=1)
