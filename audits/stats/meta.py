"""Random-effects summaries over studies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class RandomEffects:
    mean: float
    low: float
    high: float
    tau2: float
    i2: float
    new_study: tuple[float, float] | None
    """Where one more study's true effect should lie, 95 times in 100. It takes three studies."""


def heterogeneity(effects: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DerSimonian and Laird's τ², and I², down the first axis. A study of infinite variance does not count.

    With w = 1/v and Q = Σw(y − ȳ)²: τ² = max(0, (Q − df) / (Σw − Σw²/Σw)) and I² = max(0, (Q − df) / Q).
    One study has τ² = 0, and no I².
    """
    weights = 1 / variances
    total, df = weights.sum(axis=0), (weights > 0).sum(axis=0) - 1
    q = (weights * (effects - (weights * effects).sum(axis=0) / total) ** 2).sum(axis=0)
    excess = np.maximum(q - df, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        tau2 = np.where(df > 0, excess / (total - (weights**2).sum(axis=0) / total), 0)
        return tau2, np.where(df > 0, excess / np.maximum(q, df), np.nan)


def random_effects(effects: np.ndarray, variances: np.ndarray) -> RandomEffects:
    """For two studies or more.

    The interval is Hartung–Knapp's, its scale kept at 1 or more, as the normal one is too short for the
    handful of studies that a project has. In metafor that is `rma(method = "DL", test = "adhoc")`.
    """
    df, (tau2, i2) = len(effects) - 1, map(float, heterogeneity(effects, variances))
    weights = 1 / (variances + tau2)
    mean = float(np.average(effects, weights=weights))
    scale = max(1.0, weights @ (effects - mean) ** 2 / df)
    reach = float(stdtrit(df, 0.975) * np.sqrt(scale / weights.sum()))
    new_study = None
    if df > 1:
        wider = float(stdtrit(df - 1, 0.975) * np.sqrt(tau2 + scale / weights.sum()))
        new_study = (mean - wider, mean + wider)
    return RandomEffects(mean, mean - reach, mean + reach, tau2, i2, new_study)


def logit_auc(value: float, cases: int, controls: int) -> tuple[float, float]:
    """logit(AUC) and its variance (Hanley–McNeil, delta method), given the units in each class.

    An AUC of 0 or 1 moves in by half a pair.
    """
    pairs = cases * controls
    a = min(max(value, 0.5 / pairs), 1 - 0.5 / pairs)
    spread = (
        a * (1 - a) + (cases - 1) * (a / (2 - a) - a * a) + (controls - 1) * (2 * a * a / (1 + a) - a * a)
    )
    return float(np.log(a / (1 - a))), spread / pairs / (a * (1 - a)) ** 2
