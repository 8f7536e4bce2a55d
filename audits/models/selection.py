"""The first step of a pipeline: which features the model sees, chosen without labels."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from cohort_audit.audits.models.description import MOST_VARIABLE
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.stats.differential import moments
from cohort_audit.contracts.features.vocabulary import choose_vocabulary
from cohort_audit.contracts.kinds import KINDS


def vocabulary_of(samples: Samples) -> tuple[str, ...]:
    """The project's fixed list, or else its choice from these samples."""
    data = samples.data
    if data.vocabulary is not None:
        return tuple(sorted(set(data.vocabulary)))
    if KINDS[data.kind].sparse:
        return choose_vocabulary((study.profiles() for study in samples.by_study()), data.max_features)
    return _most_variable(samples, data.max_features or MOST_VARIABLE)


def _most_variable(samples: Samples, limit: int) -> tuple[str, ...]:
    """Those that vary in the most studies, then by mean rank of variance, so that no one study decides.

    The variance is that of the logarithms: among amounts, the most abundant would always vary most.
    """
    variances = pd.DataFrame(
        [moments(study.profiles(logged=True).values)[2] for study in samples.by_study()],
        columns=pd.Index(samples.data.profiles.features, dtype="str"),
    ).round(12)
    ranks = variances.where(variances > 0).rank(axis=1, pct=True)
    merit = (ranks.count() + ranks.mean()).dropna().round(12)
    return tuple(sorted(merit.sort_index().sort_values(ascending=False, kind="stable").index[:limit]))


class Vocabulary(TransformerMixin, BaseEstimator):
    """The `names` given, or else those that the training rows choose; never `without`."""

    def __init__(
        self, names: tuple[str, ...] | None = None, without: str | None = None, logged: bool = False
    ) -> None:
        self.names = names
        self.without = without
        self.logged = logged

    def fit(self, X: Samples, y: np.ndarray | None = None) -> Self:
        names = vocabulary_of(X) if self.names is None else self.names
        self.names_ = tuple(name for name in names if name != self.without)
        return self

    def transform(self, X: Samples) -> pd.DataFrame:
        return X.values(self.names_, self.logged)
