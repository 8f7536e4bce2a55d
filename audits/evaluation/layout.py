"""The validated samples as integer arrays, which splits and checks can afford to read for every fit."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cohort_audit.contracts.validated import Validated

Rows = np.ndarray
"""Ascending positions in `Validated.samples`."""

NO_ROWS: Rows = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Layout:
    ids: tuple[str, ...]
    """The studies that have samples, sorted."""
    study: np.ndarray
    """Each row's position in `ids`."""
    unit: np.ndarray

    @cached_property
    def _position(self) -> dict[str, int]:
        return {study: position for position, study in enumerate(self.ids)}

    def rows_of(self, *studies: str) -> Rows:
        wanted = np.zeros(len(self.ids), dtype=bool)
        wanted[[self._position[study] for study in studies if study in self._position]] = True
        return np.flatnonzero(wanted[self.study])

    def studies_in(self, rows: Rows) -> list[str]:
        return [self.ids[position] for position in np.flatnonzero(np.bincount(self.study[rows]))]

    def units_in(self, rows: Rows) -> np.ndarray:
        """The rows' units, numbered from 0 as they appear, so that other rows have no say."""
        return pd.factorize(self.unit[rows])[0]


_layouts: WeakKeyDictionary[Validated, Layout] = WeakKeyDictionary()


def layout_of(data: Validated) -> Layout:
    if data not in _layouts:
        study, ids = pd.factorize(data.samples["study"], sort=True)
        _layouts[data] = Layout(tuple(ids), study, pd.factorize(data.samples["unit"])[0])
    return _layouts[data]


def labels_of(data: Validated) -> np.ndarray:
    """True for a case."""
    return (data.samples["label"] == "case").to_numpy(dtype=bool)
