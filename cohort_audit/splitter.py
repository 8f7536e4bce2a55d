"""Splits as a scikit-learn cross-validator."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator

from cohort_audit.audits.evaluation.splits import Split
from cohort_audit.contracts.errors import LeakError


def _same_values(given: Any, own: sparse.csr_array | np.ndarray) -> bool:
    given = given if sparse.issparse(given) else np.asarray(given)
    if given.shape != own.shape or given.dtype.kind not in "fiu":
        return False
    if isinstance(own, np.ndarray) and isinstance(given, np.ndarray):
        return np.array_equal(given, own, equal_nan=True)
    return not (sparse.csr_array(given) != sparse.csr_array(own)).nnz


class Splitter(BaseCrossValidator):
    """Pass it as `cv`. Made by `ValidatedData.folds`, `leave_one_study_out` and `transfer`.

    Splits are positions, and mean nothing for other rows. So `X` must prove its rows: a frame by the index
    of `samples`, whatever its columns; a bare array by being equal to `matrix`.
    """

    def __init__(
        self,
        splits: Mapping[str, Split],
        index: pd.MultiIndex,
        values: sparse.csr_array | np.ndarray,
    ) -> None:
        self._splits = splits
        self._index = index
        self._values = values

    def __repr__(self) -> str:
        return f"<Splitter: {', '.join(self.names)}>"

    @property
    def names(self) -> tuple[str, ...]:
        """The fold or the scored study of each split, in the order of `split` and of the scores."""
        return tuple(self._splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._splits)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The training and test positions of each split. Raises LeakError for any other rows."""
        for name, given in (("X", X), ("y", y)):
            if given is not None and (problem := self._mismatch(name, given)):
                raise LeakError(f"{name} {problem}")
        return iter([(train.copy(), test.copy()) for train, test in self._splits.values()])

    def _mismatch(self, name: str, given: Any) -> str | None:
        rows = given.shape[0] if hasattr(given, "shape") else len(given)
        if rows != len(self._index):
            return (
                f"has {rows:,} rows, but the splits are of the {len(self._index):,} validated samples. "
                "Pass them all; to leave samples out, write a decision or a `select` in the study file."
            )
        if isinstance(given, pd.DataFrame | pd.Series):
            if not given.index.equals(self._index):
                return (
                    "is not indexed by the validated samples in their order, so one person could land on "
                    "both sides of a split. Index it by study and sample, then `.loc[data.samples.index]`."
                )
        elif name == "X" and not _same_values(given, self._values):
            return (
                "has no index and differs from `data.matrix`, so its rows cannot be told. Transform inside a "
                "Pipeline, or pass `pandas.DataFrame(X, index=data.samples.index)`."
            )
        return None
