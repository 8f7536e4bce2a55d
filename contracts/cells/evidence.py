"""From a raw cell to what it says about one field of one sample."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from cohort_audit.contracts.cells.maps import ValueMap, as_number, with_decimal_point
from cohort_audit.contracts.cells.specimens import Specimen, is_placeholder, specimens_named
from cohort_audit.contracts.declarations.base import LABELS
from cohort_audit.contracts.declarations.study import Fields, Source


class Meaning(NamedTuple):
    value: str | None
    """None where the cell says nothing."""
    matched: bool = True
    """False where the map or the `extract` pattern has no answer for the cell."""
    specimens: tuple[Specimen, ...] = ()
    """One for each site that the cell names."""


class Evidence(NamedTuple):
    meaning: Meaning
    raw_value: str | None
    """None where a joined table has no row for the sample."""
    file: str
    sha256: str
    source_row: int | None
    source_column: str | None
    run: str
    """The key of the metadata row: the sample's id, unless runs are summed."""

    @property
    def place(self) -> str:
        if self.source_column is None:
            return f"the constant in {self.file}"
        row = "no row" if self.source_row is None else f"row {self.source_row}"
        return f"{self.source_column} ({self.file}, {row})"


def extracted(pattern: str, text: str, flags: int = 0) -> str | None:
    """The pattern's groups joined, or its whole match if it has none."""
    match = re.search(pattern, text, flags)
    if match is None:
        return None
    return "".join(match.groups("")) if match.re.groups else match[0]


def meaning_of(field: str, text: str, decimal_comma: bool = False) -> Meaning:
    """What a value says once any map has been applied."""
    if field == "label":
        return Meaning(text.lower()) if text.lower() in LABELS else Meaning(None, matched=False)
    # Of a covariate such as medication, "none" is an answer.
    if is_placeholder(text) and (field in Fields.model_fields or text.lower() != "none"):
        return Meaning(None)
    if field == "specimen":
        named = tuple(specimens_named(text))
        return Meaning(" and ".join(specimen.name for specimen in named) or text.lower(), specimens=named)
    if field in Fields.model_fields:
        return Meaning(text)
    number = as_number(with_decimal_point(text, decimal_comma))
    return Meaning(text.lower() if number is None else f"{number:.15g}")


def interpreter(field: str, source: Source, where: str) -> Callable[[Sequence[str], bool], Meaning]:
    """A function from a row's cells (and whether its file has decimal commas) to their meaning."""
    values = None if source.map is None else ValueMap(source.map, where)

    @cache
    def interpret(cells: Sequence[str], decimal_comma: bool) -> Meaning:
        cell = " | ".join(cells) if any(cells) else ""
        text: str | None = cell
        if source.extract is not None and cell:
            text = extracted(source.extract, cell, re.IGNORECASE)
        if values is not None and text is not None:
            text = values.get(text, decimal_comma)
        if text is None:
            return Meaning(None, matched=field != "label" and (not cell or is_placeholder(cell)))
        return meaning_of(field, text, decimal_comma)

    return interpret
