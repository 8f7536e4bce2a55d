"""Linear learners for the diagnostic analyses, whatever the project's estimator."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cohort_audit.audits.evaluation.fit import Arrays, Design
from cohort_audit.audits.models.estimators import fit_logistic


def _with_intercept(matrix: np.ndarray) -> np.ndarray:
    return np.column_stack([matrix, np.ones(len(matrix))])


@dataclass(frozen=True)
class Probe:
    """Balanced L2 logistic regression. Returns `coefficients` too, the intercept last."""

    c: float

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        coefficients = np.zeros(len(design.names) + 1)
        if design.names:
            regression = fit_logistic(design.train, labels, self.c)
            coefficients = np.append(regression.coef_[0], regression.intercept_)
        return {"scores": expit(_with_intercept(design.scored) @ coefficients), "coefficients": coefficients}


@dataclass(frozen=True, eq=False)
class PulledProbe:
    """Minimises Σ log loss + (λ / 2) ‖w − prior‖², the intercept included, so one class is enough."""

    prior: np.ndarray
    pull: float

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        from scipy.optimize import minimize

        matrix = _with_intercept(design.train)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits, moved = matrix @ weights, weights - self.prior
            value = np.sum(np.logaddexp(0, logits) - labels * logits) + self.pull / 2 * moved @ moved
            return value, matrix.T @ (expit(logits) - labels) + self.pull * moved

        weights = minimize(loss, self.prior, jac=True, method="L-BFGS-B").x
        return {"scores": expit(_with_intercept(design.scored) @ weights), "coefficients": weights}


@dataclass(frozen=True)
class Mahalanobis:
    """√(dᵀ (S + ridge · I)⁻¹ d) from the training centroid, S being the training covariance. Uses no label.

    `scores` are the single samples' distances, and `centroid` is that of their mean.
    """

    ridge: float

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        mean = design.train.mean(axis=0)
        centred = design.train - mean
        covariance = centred.T @ centred / max(len(centred) - 1, 1) + self.ridge * np.eye(len(mean))
        offsets = np.vstack([design.scored, design.scored.mean(axis=0)]) - mean
        distances = np.sqrt(np.sum(offsets * np.linalg.solve(covariance, offsets.T).T, axis=1))
        return {"scores": distances[:-1], "centroid": distances[-1:]}
