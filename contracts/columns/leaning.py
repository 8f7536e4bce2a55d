"""How each column lies against the label."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from cohort_audit.contracts.association import Association, Labels
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.column import Column

GIVES_AWAY = 0.9
"""The AUC from which a column all but gives the label away."""
PARTLY = 0.7
"""The AUC from which a column is enough to make a model of noise look useful."""
SLIGHTLY = 0.6
"""The AUC from which a batch is worth a mention."""
FEW_LEVELS = 12
"""A column with more values is a measurement or an id, and no one of them stands for a group."""

How = Literal["by whether it is recorded", "by its size", "as a category, on held-out samples"]
RECORDED: How = "by whether it is recorded"
BY_SIZE: How = "by its size"


class Lean(NamedTuple):
    name: str
    auc: float
    """Its best reading's, of those that are beyond chance; 0.5 if none is."""
    p: float
    """Times the number of columns that were tried with it."""
    how: How
    rests_on: str
    one_sided: bool
    """Some value is common under one label, and all but unknown under the other."""
    one_class: bool
    """It is filled in for the cases alone, or for the controls alone."""

    @property
    def message(self) -> str:
        return f"{self.name} alone predicts the label with AUC {self.auc:.2f} ({self.how}; {self.rests_on})"


def marks(labels: Labels, marked: np.ndarray, tests: int, times: float = 10) -> tuple[bool, bool]:
    """Whether a fifth of cases are marked, `times` as often as controls and beyond chance; and vice versa."""
    cases, controls = marked[labels.is_case].mean(), marked[~labels.is_case].mean()
    is_lopsided = max(cases, controls) >= max(0.2, times * min(cases, controls))
    found = bool(is_lopsided and labels.of_values(marked.astype(float)).p * tests < A_SCREEN)
    return found and cases > controls, found and cases < controls


def _readings(labels: Labels, column: Column) -> Iterator[tuple[Association, How, np.ndarray]]:
    """Each with the rows that it rests on."""
    everyone = np.ones(len(column.codes), dtype=bool)
    if not column.known.all():
        yield labels.of_values(column.known.astype(float)), RECORDED, everyone
    if column.is_ordered and column.known.mean() >= 0.5:
        found = labels.of_values(column.by_row)
        yield found._replace(auc=found.either_way), BY_SIZE, ~np.isnan(column.by_row)
    if not column.is_numeric or column.has_groups:  # batches are often numbered
        yield labels.of_categories(column.codes), "as a category, on held-out samples", everyone


def _lean(labels: Labels, name: str, column: Column, tests: int) -> Lean:
    auc, p, best, rests_on = 0.5, 1.0, BY_SIZE, ""
    for found, how, rows in _readings(labels, column):
        own = found.either_way if how == RECORDED else found.auc
        if found.p * tests < A_SCREEN and own > auc + 1e-9 and auc < GIVES_AWAY:
            cases, controls = (labels.is_case & rows).sum(), (~labels.is_case & rows).sum()
            auc, p, best, rests_on = own, found.p * tests, how, f"{cases:,} cases, {controls:,} controls"
    levels = range(len(column.values) if len(column.values) <= FEW_LEVELS else 0)
    one_sided = any(any(marks(labels, column.codes == code, 2 * tests * len(levels))) for code in levels)
    one_class = any(marks(labels, column.known, tests)) or (best == RECORDED and auc >= GIVES_AWAY)
    return Lean(name, auc, p, best, rests_on, one_sided, one_class)


def leans(labels: Labels, columns: Mapping[str, Column]) -> list[Lean]:
    """Of the columns that vary, if only in whether they are recorded; the strongest first."""
    varying = {name: column for name, column in columns.items() if column.varies}
    found = [_lean(labels, name, column, len(varying)) for name, column in varying.items()]
    return sorted(found, key=lambda lean: (-round(lean.auc, 9), lean.name))
