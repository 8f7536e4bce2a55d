"""From a raw cell to what it says about one field of one sample."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.maps import ValueMap, as_number, with_decimal_point
from cohort_audit.contracts.cells.missing import says_nothing
from cohort_audit.contracts.cells.numbers import Cell, Number, read_numbers
from cohort_audit.contracts.cells.specimens import Specimen, specimens_named
from cohort_audit.contracts.declarations.base import LABELS
from cohort_audit.contracts.declarations.study import Fields, Source

SEXES = {
    **dict.fromkeys(("f", "w", "female", "woman", "women", "girl"), "female"),
    **dict.fromkeys(("m", "male", "man", "men", "boy"), "male"),
}


class Meaning(NamedTuple):
    value: str | None
    """None where the cell says nothing."""
    matched: bool = True
    """False where the map or the `extract` pattern has no answer for the cell."""
    specimens: tuple[Specimen, ...] = ()
    """One for each site that the cell names."""
    doubt: str = ""
    """Why the cell's number was not believed."""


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
    def source(self) -> str:
        """As much of the place as may be published."""
        return self.source_column or "the study file"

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
        return Meaning(text.lower() if text.lower() in LABELS else text)
    # Of a covariate such as medication, "none" is an answer.
    if says_nothing(text) and (field in Fields.model_fields or text.lower() != "none"):
        return Meaning(None)
    if field == "specimen":
        named = tuple(specimens_named(text))
        return Meaning(" and ".join(specimen.name for specimen in named) or text.lower(), specimens=named)
    if field in Fields.model_fields:
        return Meaning(text)
    number = as_number(with_decimal_point(text, decimal_comma))
    return Meaning(text.lower() if number is None else f"{number:.15g}")


def _text(source: Source, cell: str) -> str | None:
    return extracted(source.extract, cell, re.IGNORECASE) if source.extract is not None and cell else cell


def interpreter(field: str, source: Source, where: str) -> Callable[..., Meaning]:
    """A function from a row's cells (and whether its file has decimal commas) to their meaning."""
    values = None if source.map is None else ValueMap(source.map, where)

    def interpret(cells: Sequence[str], decimal_comma: bool, number: Number | None = None) -> Meaning:
        cell = " | ".join(cells) if any(cells) else ""
        text = _text(source, cell)
        if values is None and number is not None:
            return Meaning(None, doubt=number.doubt) if number.doubt else Meaning(f"{number.value:.15g}")
        if values is not None and text is not None:
            doubt = number.doubt if number and number.doubt and not values.names(text, number.value) else ""
            text = values.get(text, decimal_comma, number.value if number else None)
            if doubt and (text or "").lower() != "exclude" and (text or field != "label"):
                return Meaning(None, doubt=doubt)
        if (
            field == "label"
            and values is None
            and source.value is None
            and (text or "").lower() not in LABELS
        ):
            text = None  # only the user names a group, never a stray cell
        if text is None:
            return Meaning(None, matched=field != "label" and says_nothing(cell))
        return meaning_of(field, text, decimal_comma)

    return interpret


def column_meanings(field: str, source: Source, where: str, cells: Sequence[Cell]) -> dict[Cell, Meaning]:
    """What each distinct cell of a column says about a field or a covariate."""
    heading = " ".join(source.column_names)
    texts = {cell: cell for cell in cells}
    if source.extract is not None:
        texts = {cell: cell._replace(text=_text(source, cell.text) or "") for cell in texts}
    numbers: dict[Cell, Number] = {}
    is_covariate = field not in Fields.model_fields
    is_batch = headings.is_technical(field) or headings.is_technical(heading)  # plate 99 is a plate
    if (is_covariate and not is_batch) or (source.map is not None and (is_covariate or field == "label")):
        numbers = read_numbers(map(texts.__getitem__, cells), heading, None if source.map else field)
    interpret = interpreter(field, source, where)
    return {
        cell: interpret([cell.text], cell.decimal_comma, numbers.get(text)) for cell, text in texts.items()
    }


def usual_spelling(covariate: str, meaning: Meaning) -> Meaning:
    """One spelling in all studies, for a covariate that nobody wrote a map for."""
    if meaning.value and covariate == "sex":
        return meaning._replace(value=SEXES.get(meaning.value, meaning.value))
    if meaning.value and covariate == "country":  # the archives write `USA: Rochester`
        return meaning._replace(value=meaning.value.partition(":")[0].strip())
    return meaning
