"""What one study's effects are adjusted for, or why it can have none."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import TOO_FEW
from cohort_audit.audits.evaluation.layout import Rows, labels_of, layout_of
from cohort_audit.audits.stats.rank_effects import MIN_FREEDOM, MIN_PER_CLASS, Groups, basis_of, separates
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.validated import Validated
from cohort_audit.contracts.wording import listed

_UNITS_PER_PIECE = 40
_MOST_PIECES = 4
_FEW_VALUES = 5
"""A covariate with no more numbers than this may hold codes, and is taken for a category."""
_SMALLEST_BATCH = 5
_NO_OVERLAP = 0.98


class LeftOut(Exception):
    """The study has no adjusted effect. The message says why, and holds no cell's value."""


@dataclass(frozen=True, eq=False)
class Design:
    rows: Rows
    groups: Groups
    confounders: dict[str, np.ndarray]
    """The basis of each covariate, batch or depth that varies."""
    basis: np.ndarray
    """That of them all."""


def design_of(data: Validated, rows: Rows) -> Design:
    """Raises LeftOut."""
    labels = labels_of(data)[rows]
    groups = Groups.of(layout_of(data).unit[rows], labels)
    if min(groups.is_case.sum(), (~groups.is_case).sum()) < MIN_PER_CLASS:
        raise LeftOut(f"it has {TOO_FEW}")

    confounders: dict[str, np.ndarray] = {}
    for name, values in _columns(data, rows):
        is_number = pd.api.types.is_numeric_dtype(values)
        basis = basis_of(groups.means(_terms(values, len(groups.unit))))
        if separates(basis, groups.is_case) or (is_number and _ranges_part(values, labels)):
            if name == "specimen":
                continue  # Tumour against normal tissue is the label. Other such specimens spoil the study.
            raise LeftOut(f"{name} separates its cases from its controls")
        if basis.shape[1] > 1:
            # A column that is declared, and a batch as well, may come twice under one name.
            earlier = confounders.get(name)
            confounders[name] = basis if earlier is None else basis_of(np.column_stack([earlier, basis]))

    basis = basis_of(np.column_stack([np.ones(len(groups.unit)), *confounders.values()]))
    if len(basis) - basis.shape[1] < MIN_FREEDOM:
        raise LeftOut(f"it has too few samples to adjust for {listed(list(confounders))}")
    if separates(basis, groups.is_case):
        raise LeftOut(f"{listed(list(confounders))} together separate its cases from its controls")
    return Design(rows, groups, confounders, basis)


def _columns(data: Validated, rows: Rows) -> list[tuple[str, pd.Series]]:
    """Those that vary, as numbers or as categories."""
    own = data.samples.iloc[rows]
    columns = [(name, _read(cells, _FEW_VALUES)) for name, cells in _varying(data.covariates, rows)]
    others = pd.DataFrame({"specimen": own["specimen"].astype("str"), "depth": np.log1p(own["reads"])})
    return [*columns, *_batches(data, rows), *_varying(others, np.arange(len(rows)))]


def _batches(data: Validated, rows: Rows) -> list[tuple[str, pd.Series]]:
    """Plates are often numbered, so a batch's numbers and dates are categories if many samples share each."""
    return [
        (name, _read(cells, len(rows) // _SMALLEST_BATCH)) for name, cells in _varying(data.batches, rows)
    ]


def batch_terms(data: Validated, rows: Rows) -> list[np.ndarray]:
    """Of one study, with a row for each sample."""
    return [_terms(values, len(rows)) for _, values in _batches(data, rows)]


def _terms(values: pd.Series, units: int) -> np.ndarray:
    return _curve(values, units) if pd.api.types.is_numeric_dtype(values) else _indicators(values)


def _varying(table: pd.DataFrame, rows: Rows) -> Iterator[tuple[str, pd.Series]]:
    for name, cells in table.items():
        if cells.iloc[rows].nunique(dropna=False) > 1:
            yield str(name), cells.iloc[rows]


def _read(cells: pd.Series, most_categories: int) -> pd.Series:
    """Study by study, as one study's ages may be numbers and another's bands."""
    column = Column.of(cells)
    if column.is_ordered and len(column.values) > most_categories:
        return pd.Series(column.by_row)
    return pd.Series(column.codes).astype("str")


def _indicators(values: pd.Series) -> np.ndarray:
    """Unknown is a category. So are, together, the values that one sample alone has."""
    codes = pd.factorize(values, sort=True, use_na_sentinel=False)[0]
    return codes[:, None] == np.flatnonzero(np.bincount(codes) > 1)


def _curve(values: pd.Series, units: int) -> np.ndarray:
    """A line that bends at quantiles, the more often the larger the study, and a mark for the unknown."""
    pieces = int(np.clip(units // _UNITS_PER_PIECE, 1, _MOST_PIECES))
    starts = values.quantile(np.arange(pieces) / pieces).to_numpy()
    filled = values.fillna(values.median()).to_numpy(dtype=float)
    return np.column_stack([np.maximum(filled[:, None] - starts, 0), values.isna()])


def _ranges_part(values: pd.Series, labels: np.ndarray) -> bool:
    """A line fits a step badly, so `separates` can miss cases who are all older than the controls."""
    known = values.notna().to_numpy()
    if known.mean() < 0.5:
        return False
    return abs(auc(labels[known], values.to_numpy(dtype=float)[known]) - 0.5) >= _NO_OVERLAP - 0.5
