"""A column as its distinct values, so that a long table costs little more than a short one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.missing import says_nothing

NEARLY_ALL = 0.8
"""The share of its cells that says what a column holds. The rest may be notes, codes and slips."""
_SMALLEST_GROUP = 5  # numbers that so many samples share on average name groups, as plates' numbers do
_BELOW_A_LIMIT = r"(<|below ).*"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?(?:\d{{4}}|\d\d)"
)
_TIME = r"[t ]\d\d?:\d\d.*$"


@dataclass(frozen=True, eq=False)
class Column:
    codes: np.ndarray
    """For each row, its place in `values`; -1 where the cell says nothing."""
    values: pd.Index
    """The distinct cells, sorted, in lower case. A time of day is dropped from a date."""

    @classmethod
    def of(cls, cells: pd.Series | Sequence[str | None]) -> Self:
        codes, distinct = pd.factorize(pd.Series(cells))
        texts = distinct.astype("str").str.strip().str.lower().str.replace(_TIME, "", regex=True)
        wordy = texts[~texts.str.contains(r"^[^#:]*\d")]
        silent = texts.isin([text for text in wordy if says_nothing(text)])
        if texts.isin(["yes", "no"]).any():
            texts = texts.where(texts != "y", "yes").where(texts != "n", "no")
        places, values = pd.factorize(texts.where(~silent), sort=True)
        return cls(np.append(places, -1)[codes], values)

    @cached_property
    def known(self) -> np.ndarray:
        return self.codes >= 0

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many rows hold each value."""
        return np.bincount(self.codes[self.known], minlength=len(self.values))

    @property
    def is_unique(self) -> bool:
        return len(self.values) == self.known.sum()

    def mostly(self, pattern: str) -> bool:
        """Whether nearly all the stated cells match a regular expression."""
        return bool(self.sizes @ self.values.str.fullmatch(pattern) > NEARLY_ALL * self.known.sum())

    @cached_property
    def is_date(self) -> bool:
        return self.mostly(_DAY)

    @cached_property
    def is_numeric(self) -> bool:
        return self.mostly(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|" + _BELOW_A_LIMIT) and not self.mostly(
            _BELOW_A_LIMIT
        )

    @property
    def is_ordered(self) -> bool:
        return self.is_numeric or self.is_date

    @property
    def has_groups(self) -> bool:
        return _SMALLEST_GROUP * len(self.values) <= len(self.codes)

    @property
    def varies(self) -> bool:
        """If only in whether it is recorded."""
        return len(self.values) + (not self.known.all()) > 1

    @property
    def has_fractions(self) -> bool:
        return self.is_numeric and bool((self.numbers > np.floor(self.numbers)).any())

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each value as a number, or a date as a count of days. `<LOD` is the lowest, and words are NaN."""
        if self.is_date:
            day_first = bool(self.values.str.match(r"(1[3-9]|[23]\d)[-/.]").any())
            dates = pd.to_datetime(self.values, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
            return dates.to_julian_date().to_numpy(dtype=float)
        if not self.is_numeric:
            return np.full(len(self.values), np.nan)
        numbers = pd.to_numeric(self.values.str.replace(",", "."), errors="coerce").to_numpy(dtype=float)
        return np.where(self.values.str.fullmatch(_BELOW_A_LIMIT), np.nanmin(numbers) - 1, numbers)

    @cached_property
    def by_row(self) -> np.ndarray:
        return np.append(self.numbers, np.nan)[self.codes]

    def in_stretches(self, count: int) -> np.ndarray:
        """For each row, which of so many equal runs of dates or numbers it lies in; NaN where unknown."""
        return np.ceil(pd.Series(self.by_row).rank(pct=True) * count).to_numpy()

    def where(self, chosen: np.ndarray) -> np.ndarray:
        """The rows that hold one of the chosen values."""
        return np.append(chosen, False)[self.codes]
