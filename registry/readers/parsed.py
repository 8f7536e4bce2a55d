"""What the readers return."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.profiles import Profiles, ValueUnit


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


@dataclass(frozen=True)
class BadCell:
    """An abundance that is negative, missing or not a number. The matrix holds 0 (genes: NaN) for it."""

    sample: str
    feature: str
    raw: str
    place: str


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A profile table as deposited, turned so that samples are rows."""

    profiles: Profiles
    """Ids exactly as typed. A sample or feature that the file repeats is repeated here."""
    names: tuple[str, ...]
    """For each feature, its lineage or taxon name, or its gene symbol cell; "" where there is none."""
    places: tuple[str, ...]
    """For each sample, where it stands in the file: `column 3`, `line 5`."""
    totals: np.ndarray
    """Each sample's total before any feature was dropped."""
    value_unit: ValueUnit
    bad_cells: tuple[BadCell, ...] = ()
    """At least one for each sample that has any."""
