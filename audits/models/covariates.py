"""What is known about a sample apart from its profile, as features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.fit import Design, Features
from cohort_audit.audits.evaluation.layout import Rows, layout_of
from cohort_audit.contracts.validated import Validated

MAX_LEVELS = 50


def categories(column: pd.Series) -> pd.Series:
    """Text with one spelling for values that differ only in case, as studies write `Male` and `male`."""
    text = column.astype("str").str.strip()
    spelling = {value.casefold(): value for value in sorted(text.dropna().unique())}
    return text.str.casefold().map(spelling).astype("str")


def standardised(design: Design) -> Design:
    """By the training rows' mean and SD, so that a penalty treats years and indicators alike."""
    mean, spread = design.train.mean(axis=0), design.train.std(axis=0)
    spread[spread < 1e-12] = 1
    return Design(design.names, (design.train - mean) / spread, (design.scored - mean) / spread)


def _numbers(name: str, values: np.ndarray, trained: int) -> dict[str, np.ndarray]:
    """A missing value takes the training median, and a column of its own says so."""
    missing = ~np.isfinite(values)
    known = values[:trained][~missing[:trained]]
    if not len(known):
        return {}
    columns = {name: np.where(missing, np.median(known), values)}
    return columns | {f"{name} missing": missing} if missing[:trained].any() else columns


def _levels(name: str, values: pd.Series, trained: int) -> dict[str, np.ndarray]:
    common = values.iloc[:trained].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return {
        f"{name}={level}": (values == level).to_numpy(dtype=bool)
        for level in sorted(common.index[:MAX_LEVELS])
    }


def _design(columns: dict[str, np.ndarray], train: Rows, scored: Rows) -> Design:
    matrix = np.column_stack([np.empty((len(train) + len(scored), 0)), *columns.values()])
    return standardised(Design(tuple(columns), matrix[: len(train)], matrix[len(train) :]))


@dataclass(frozen=True)
class Covariates:
    names: tuple[str, ...]

    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        columns: dict[str, np.ndarray] = {}
        for name in sorted(self.names):
            values = data.covariates[name].iloc[np.concatenate([train, scored])]
            if pd.api.types.is_numeric_dtype(values):
                columns |= _numbers(name, values.to_numpy(dtype=float), len(train))
            else:
                columns |= _levels(name, categories(values), len(train))
        return _design(columns, train, scored)


@dataclass(frozen=True)
class Depth:
    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        reads = data.samples["reads"].to_numpy(dtype=float)[np.concatenate([train, scored])]
        return _design(_numbers("log reads", np.log1p(reads), len(train)), train, scored)


@dataclass(frozen=True)
class StudyIdentity:
    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        layout = layout_of(data)
        study = layout.study[np.concatenate([train, scored])]
        return _design(
            {layout.ids[code]: study == code for code in np.unique(layout.study[train])}, train, scored
        )


@dataclass(frozen=True)
class Both:
    first: Features
    second: Features

    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        one, other = self.first(data, train, scored), self.second(data, train, scored)
        return Design(
            one.names + other.names,
            np.hstack([one.train, other.train]),
            np.hstack([one.scored, other.scored]),
        )
