"""A column as its distinct values, so that a long table costs little more than a short one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.missing import says_nothing

_NEARLY_ALL = 0.8
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?(?:\d{{4}}|\d\d)"
)
_TIME = r"[t ]\d\d?:\d\d.*$"


@dataclass(frozen=True, eq=False)
class Column:
    codes: np.ndarray
    """For each row, its place in `values`; -1 where the cell says nothing. "none" is an answer."""
    values: pd.Index
    """The distinct cells, sorted, in lower case. A time of day is dropped from a date."""

    @classmethod
    def of(cls, cells: pd.Series | Sequence[str | None]) -> Self:
        codes, distinct = pd.factorize(pd.Series(cells))
        texts = distinct.astype("str").str.strip().str.lower().str.replace(_TIME, "", regex=True)
        wordy = texts[~texts.str.contains(r"^[^#:]*\d")]
        silent = texts.isin([text for text in wordy if says_nothing(text) and text != "none"])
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
        return bool(self.sizes @ self.values.str.fullmatch(pattern) > _NEARLY_ALL * self.known.sum())

    @cached_property
    def is_date(self) -> bool:
        return self.mostly(_DAY)

    @cached_property
    def is_numeric(self) -> bool:
        return self.mostly(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?")

    @property
    def has_fractions(self) -> bool:
        return self.is_numeric and bool((self.numbers > np.floor(self.numbers)).any())

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each value as a number, or a date as a count of days; NaN for the others."""
        if self.is_date:
            day_first = bool(self.values.str.match(r"(1[3-9]|[23]\d)[-/.]").any())
            dates = pd.to_datetime(self.values, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
            return dates.to_julian_date().to_numpy(dtype=float)
        if not self.is_numeric:
            return np.full(len(self.values), np.nan)
        return pd.to_numeric(self.values.str.replace(",", "."), errors="coerce").to_numpy(dtype=float)

    def where(self, chosen: np.ndarray) -> np.ndarray:
        """The rows that hold one of the chosen values."""
        return np.append(chosen, False)[self.codes]
