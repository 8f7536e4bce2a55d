"""A request for a fit, and what comes back."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.contracts.validated import Validated

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Design:
    names: tuple[str, ...]
    train: np.ndarray
    scored: np.ndarray
    """One row for each scored sample, or several versions of all of them, stacked."""


# Features and learners are frozen dataclasses of plain values with a __call__, defined in this package.
# Their fields are their part of the cache key, so they must hold everything that the result depends on.
Features = Callable[[Validated, Rows, Rows], Design]
"""(data without labels, training rows, scored rows). Whatever it learns, it learns from the training rows."""
Learner = Callable[[Design, np.ndarray], Arrays]
"""(design, training labels). Returns `scores` for `design.scored`, and any other arrays worth keeping."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    name: str
    """Unique within its analysis."""
    description: str
    scope: Literal["external", "internal"]
    train: Rows
    test: Rows
    features: Features
    learner: Learner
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
    published: bool = False
    """The model comes from outside the project, so it may have no training rows."""
    keep_scores: bool = False
    """Whether the scores go into `predictions`."""


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: Fit
    versions: np.ndarray
    """Scores of the test rows, a row for each version. A calibrated fit has calibrated, then raw."""
    learned: Arrays
    """`names` (the design's columns), and what else the learner returned."""

    @property
    def scores(self) -> np.ndarray:
        return self.versions[0]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.learned["names"].tolist())

    @property
    def importance(self) -> pd.Series:
        """Mean absolute SHAP value by feature, largest first, ties by name."""
        values = pd.Series(self.learned["importance"], index=pd.Index(self.names, dtype="str"))
        return values.sort_index().sort_values(ascending=False, kind="stable")


Steps = Generator[list[Fit], dict[str, Fitted], None]
"""An analysis yields batches of fits, and is sent each batch's results by name."""
