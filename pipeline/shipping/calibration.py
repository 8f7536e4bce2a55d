"""From a classifier's score to the chance of being a case, without changing any sample's rank.

Platt's logistic curve has two numbers. An isotonic map would make ties, and its knots are samples' scores.
"""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.optimize import minimize
from scipy.special import expit

from cohort_audit.pipeline.shipping.stored import Number, Share, Stored

LEAST_SLOPE = 0.01
"""Scores that tell nothing, or point the wrong way, keep their order and stay near the share of cases."""


def _log_odds(scores: np.ndarray, margin: float) -> np.ndarray:
    # The floors lie just beyond the nearest numbers to 0 and to 1, so even those two keep their rank.
    floats = np.finfo(float)
    case = np.maximum(scores + margin, floats.tiny)
    control = np.maximum(1 - scores + margin, floats.epsneg / 2)
    return np.asarray(np.log(case) - np.log(control))


class Calibration(Stored):
    slope: Annotated[Number, Field(gt=0)]
    intercept: Number
    margin: Share
    """Added to both sides of the odds: a forest's unanimous vote is no certainty."""

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(expit(self.slope * _log_odds(scores, self.margin) + self.intercept))


def calibrate(labels: np.ndarray, scores: np.ndarray, margin: float) -> Calibration:
    """Platt's targets stop short of 0 and 1, so classes that do not overlap still give a finite slope."""
    cases, controls = labels.sum(), (~labels).sum()
    targets = np.where(labels, (cases + 1) / (cases + 2), 1 / (controls + 2))
    design = np.column_stack([_log_odds(scores, margin), np.ones(len(scores))])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights
        return np.sum(np.logaddexp(0, odds) - targets * odds), design.T @ (expit(odds) - targets)

    slope, intercept = minimize(
        loss, [LEAST_SLOPE, 0], jac=True, bounds=[(LEAST_SLOPE, None), (None, None)]
    ).x
    return Calibration(slope=float(slope), intercept=float(intercept), margin=margin)
