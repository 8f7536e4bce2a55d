"""What is known about a sample apart from its profile, as features."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from cohort_audit.audits.models.samples import Samples

MAX_LEVELS = 50


class Covariates(TransformerMixin, BaseEstimator):
    """The named columns of `Samples.facts`, as numbers.

    A missing number takes the training median, and a column of its own says so. Text becomes an indicator
    for each of its commonest values.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def fit(self, X: Samples, y: np.ndarray | None = None) -> Self:
        self.medians_: dict[str, float] = {}
        self.with_gaps_: set[str] = set()
        self.levels_: dict[str, list[str]] = {}
        for name, values in X.facts()[list(self.names)].items():
            if not pd.api.types.is_numeric_dtype(values):
                common = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
                self.levels_[name] = sorted(common.index if name == "study" else common.index[:MAX_LEVELS])
            elif values.notna().any():
                self.medians_[name] = values.median()
                if values.isna().any():
                    self.with_gaps_.add(name)
        return self

    def transform(self, X: Samples) -> pd.DataFrame:
        facts, columns = X.facts(), {}
        for name in sorted(self.names):
            if name in self.medians_:
                columns[name] = facts[name].fillna(self.medians_[name]).to_numpy()
            if name in self.with_gaps_:
                columns[f"{name} missing"] = facts[name].isna().to_numpy()
            for level in self.levels_.get(name, ()):
                columns[f"{name}={level}"] = (facts[name] == level).to_numpy()
        return pd.DataFrame(columns, facts.index, dtype=float)
