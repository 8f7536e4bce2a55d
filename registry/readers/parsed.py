"""What the readers return."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.base import narrowed
from cohort_audit.contracts.features.profiles import Profiles, ValueUnit

LeftOut = Literal["ignored", "metadata", "annotation", "total", "summary", "decoy"]
"""Why a row or column is left out: `ignore` names it, it describes the samples or the features, it is their
sum, it counts the reads that a tool could not place, or a search engine made it up."""


@dataclass(frozen=True, eq=False)
class Table:
    """A metadata table in which every cell is text."""

    columns: tuple[str, ...]
    """As the file spells them, without surrounding space. Names may repeat."""
    cells: pd.DataFrame
    """Columns by position, a RangeIndex; stripped text, "" for an empty cell, `1` for a binary 1.0."""
    rows: np.ndarray
    """Each record's place in the file, from 1: its line, sheet row, XPT record or GEO sample column."""
    decimal_comma: bool = False
    """The file is one in which `41,5` is a number."""
    publications: tuple[str, ...] = ()
    """Those that the file itself names, as `pmid:24690414`."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By heading, what a row of units under the header says."""


@dataclass(frozen=True)
class BadCell:
    """An abundance that is negative, missing or not a number. The matrix holds 0 (dense: NaN) for it."""

    sample: str
    feature: str
    raw: str
    place: str


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A profile table as deposited, turned so that samples are rows."""

    profiles: Profiles
    """Ids exactly as typed. A sample or feature that the file repeats is repeated here. A dense table holds
    -inf for `<LOD` and its like, until its files are stacked and its scale is settled."""
    names: tuple[str, ...]
    """For each feature, its lineage or taxon name, or its gene symbol cell; "" where there is none."""
    places: tuple[str, ...]
    """For each sample, where it stands in the file: `column 3`, `line 5`."""
    totals: np.ndarray
    """Each sample's total before any feature was dropped."""
    value_unit: ValueUnit
    bad_cells: tuple[BadCell, ...] = ()
    """At least one for each sample that has any."""
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    """Rows and columns by name. Other ranks and strata are not listed, since their reads are counted."""
    matched: frozenset[str] = frozenset()
    """The entries of `ignore` that matched a row or column."""
    guessed: int = 0
    """How many rows or columns of numbers were taken for metadata unasked."""
    undetected: float = 0.0
    """What has replaced -inf."""

    def of_sample(self, sample: str) -> "FeatureTable":
        """A table of one sample, under that sample's name."""
        sample = narrowed(sample)
        bad_cells = tuple(replace(cell, sample=sample) for cell in self.bad_cells)
        return replace(self, profiles=replace(self.profiles, samples=(sample,)), bad_cells=bad_cells)
