"""Whether a sample is far from the training data, judged from their means alone."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cohort_audit.pipeline.shipping.stored import Number, Numbers, Stored, require

_FAR_OUT = 3
"""Interquartile ranges above the upper quartile, as Tukey has it."""
_LEAST_SHARE = 1e-5
_FURTHEST = 5
"""SDs. One rare feature must not make a sample far by itself."""


def distance(inputs: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The mean absolute z-score of what the classifier sees."""
    return np.asarray(np.minimum(np.abs(inputs - mean) / scale, _FURTHEST).mean(axis=1))


def _logs(shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.log10(shares + _LEAST_SHARE))


def _unlikeness(shares: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """One less the correlation with the usual log shares. It shows a sample that lacks the common taxa."""
    logs, usual = _logs(shares), usual - usual.mean()
    logs -= logs.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(logs, axis=1) * np.linalg.norm(usual)
    return np.asarray(1 - (logs * usual).sum(axis=1) / np.where(lengths > 0, lengths, 1))


def _fence(values: np.ndarray) -> float:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return float(upper + _FAR_OUT * (upper - lower))


class Composition(Stored):
    usual: Numbers
    limit: Number


class Familiar(Stored):
    mean: Numbers
    scale: Numbers
    limit: Annotated[Number, Field(ge=0)]
    composition: Composition | None
    """For abundances."""

    def check(self, width: int) -> None:
        lists = [self.mean, self.scale, *([self.composition.usual] if self.composition else [])]
        require({len(values) for values in lists} == {width}, "the training means do not match the features")
        require((self.scale > 0).all(), "a scale is not above zero")

    def is_far(self, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """For each sample, from its values before and after the model's steps."""
        far = distance(inputs, self.mean, self.scale) > self.limit
        if self.composition:
            far |= _unlikeness(values, self.composition.usual) > self.composition.limit
        return far


def familiar(values: np.ndarray, inputs: np.ndarray, abundances: bool) -> Familiar:
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    scale = np.where(spread > 1e-12, spread, 1)
    composition = None
    if abundances:
        usual = _logs(values).mean(axis=0)
        composition = Composition(usual=usual, limit=_fence(_unlikeness(values, usual)))
    return Familiar(
        mean=mean, scale=scale, limit=_fence(distance(inputs, mean, scale)), composition=composition
    )
