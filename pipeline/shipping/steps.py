"""The transforms of a stored model.

They restate audits/models/transforms.py on purpose: that may change, and a file must keep its scores.
"""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from cohort_audit.pipeline.shipping.stored import Number, Numbers, Stored, require

_NO_SPREAD = 1e-10


class _Step(Stored):
    def check(self, width: int) -> None:
        """Raises ValueError unless the step suits so many features."""


class Ranks(_Step):
    step: Literal["ranks"] = "ranks"

    def apply(self, values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values).rank(axis=1, pct=True).fillna(0.5).to_numpy()


class Log10(_Step):
    step: Literal["log10"] = "log10"
    offset: Annotated[Number, Field(gt=0)]

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.log10(values + self.offset)


class Centre(_Step):
    step: Literal["centre"] = "centre"

    def apply(self, values: np.ndarray) -> np.ndarray:
        known = np.count_nonzero(~np.isnan(values), axis=1)
        return values - (np.nansum(values, axis=1) / np.maximum(known, 1))[:, None]


class Standardise(_Step):
    step: Literal["standardise"] = "standardise"
    mean: Numbers
    scale: Numbers

    def check(self, width: int) -> None:
        require(len(self.mean) == len(self.scale) == width, "the means and scales do not match the features")
        require((self.scale > 0).all(), "a scale is not above zero")

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.scale


class Fill(_Step):
    step: Literal["fill"] = "fill"
    missing: Numbers

    def check(self, width: int) -> None:
        require(len(self.missing) == width, "the stand-ins for missing values do not match the features")

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.missing, values)


class LogInTable(_Step):
    """Format 1: log2(x + half the feature's smallest value above zero), unless the table has a negative."""

    step: Literal["log2 in table"] = "log2 in table"

    def apply(self, values: np.ndarray, usual: np.ndarray) -> np.ndarray:
        if (usual < 0).any():
            return values
        smallest = usual.min(axis=0, where=usual > 0, initial=np.inf)
        return np.log2(np.maximum(values, 0) + np.where(np.isfinite(smallest), smallest / 2, 1.0))


class StandardiseInTable(_Step):
    """By the scored table's own mean and SD, so nothing of a training study is kept."""

    step: Literal["standardise in table"] = "standardise in table"

    def apply(self, values: np.ndarray, usual: np.ndarray) -> np.ndarray:
        known = np.count_nonzero(~np.isnan(usual), axis=0)
        mean = np.nansum(usual, axis=0) / np.maximum(known, 1)
        spread = np.sqrt(np.nansum((usual - mean) ** 2, axis=0) / np.maximum(known - 1, 1))
        return (values - mean) / np.where(spread > _NO_SPREAD, spread, np.nan)


Step = Annotated[
    Ranks | Log10 | Centre | Standardise | Fill | LogInTable | StandardiseInTable, Field(discriminator="step")
]


def use_whole_table(steps: list[Step]) -> bool:
    """Whether a sample's result depends on the others."""
    return any(isinstance(step, LogInTable | StandardiseInTable) for step in steps)


def transformed(steps: list[Step], values: np.ndarray, usual: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Only the `usual` rows have a say in the others' values."""
    for step in steps:
        # NumPy's sums follow the layout, and a row's last digit must not depend on how many rows there are.
        values = np.ascontiguousarray(values)
        if isinstance(step, LogInTable | StandardiseInTable):
            values = step.apply(values, values[usual])
        else:
            values = step.apply(values)
    return np.ascontiguousarray(values)
