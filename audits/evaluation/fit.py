"""A request for a fit, and what comes back."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.models.samples import Thinning
from cohort_audit.audits.models.script import ScriptModel

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    name: str
    """Unique within its analysis."""
    description: str
    scope: Literal["external", "internal", "inflation"]
    """`inflation` fits only measure what an outside result's leak is worth, and feed no verdict."""
    train: Rows
    test: Rows
    estimator: Any
    """A scikit-learn Pipeline whose first step takes `Samples`. A clone is fitted, never this one."""
    rank: Rows = field(default_factory=lambda: NO_ROWS)
    """Rows that shaped the fit beforehand: they ranked or chose its features, or gave it a prior."""
    calibrate: Rows = field(default_factory=lambda: NO_ROWS)
    """Rows on which an isotonic map of the scores is fitted."""
    labels: np.ndarray | None = None
    """For the training rows, in place of their own: shuffled labels, or the domain."""
    serves: tuple[str, ...] = ()
    """For an inner fold: the outer studies, which must stay out of it as if it scored them."""
    reach: Rows = field(default_factory=lambda: NO_ROWS)
    """Also scored, but never shown: fits that differ only in `test` are then one computation."""
    thinnings: tuple[Thinning, ...] = ()
    """The test rows are scored again under each."""
    published: bool = False
    """The model comes from outside the project, so it may have no training rows."""
    replays: bool = False
    """It repeats an outside result's split, leaks and all. Only the scope `inflation` may."""
    keep_scores: bool = False
    """Whether the scores go into the `predictions` view."""

    @property
    def sees_scored(self) -> bool:
        """Whether the model is given the profiles that it scores while it learns."""
        return isinstance(self.estimator[-1], ScriptModel)

    @property
    def taught_by(self) -> Rows:
        return np.concatenate([self.train, self.rank, self.calibrate])


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: Fit
    predictions: Predictions
    other_scores: np.ndarray
    """A row of the test rows' scores before calibration, or one for each thinning."""
    learned: Arrays
    """The arrays that the last step learned, such as `names_` and `importance_`."""

    @property
    def scores(self) -> np.ndarray:
        return self.predictions.scores

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.learned["names_"].tolist())

    @property
    def importance(self) -> pd.Series:
        """By feature, largest first, ties by name; NaN where the model has none."""
        values = pd.Series(self.learned.get("importance_", np.nan), pd.Index(self.names, dtype="str"))
        return values.sort_index().sort_values(ascending=False, kind="stable")


Found = TypeVar("Found")
Steps = Generator[list[Fit], dict[str, Fitted], Found]
"""An analysis yields batches of fits, and is sent each batch's results by name."""
