"""Telling a table's header from the titles and comments above it, and from a row of units below it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cohort_audit.contracts.cells.missing import says_nothing
from cohort_audit.registry.readers.columns import folded
from cohort_audit.registry.readers.numbers import is_number, is_text

_ROWS_SEARCHED = 100
_UNIT = re.compile(
    r"[(\[].+[)\]]|[%‰°].*|[^/]*[^\W\d][^/]*/.+|\S*\d/[^\W\d]+"  # in brackets, or a rate: mg/dL, 10^9/L
    r"|[kcdmµμunpf]?(g|l|m|mol)|mm ?hg|lbs?|kcal|kda|ppm|bpm|a\.?u\.?|i?u|npx|rfu|[ct]pm|c[tq]"
    r"|y|yrs?|h|min|(year|month|week|day|hour|read|count|point)s?|percent|score",
    re.I,
)
_NO_NAME = re.compile(r"\W*(units?\W*)?|[ymd]{2,4}([-./][ymd]{2,4})+", re.I)


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The width without the empty cells at the end."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1]:
            extent -= 1
        return extent

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))


def find_header(rows: Sequence[Row], key: str | None) -> int:
    """The header's position among a table's first rows, none of which is blank."""
    searched = rows[:_ROWS_SEARCHED]
    likely = next((position for position in range(len(searched) - 1) if not _is_title(rows, position)), None)
    if likely is None:
        likely = len(searched) - 1 if searched[-1].filled > 1 else 0
    if key is None:
        return likely
    wanted = folded(key)
    keyed = [
        position
        for position, row in enumerate(searched)
        if (row.filled > 1 or rows[likely].filled == 1) and wanted in map(folded, row.cells)
    ]
    # A row that holds the key beats the guess, unless it is a narrow `key, value` note above the guess.
    if not keyed or (likely in keyed and rows[keyed[0]].extent < rows[likely].extent - 1):
        return likely
    return keyed[0]


def _is_unit(cell: str) -> bool:
    """`n/d` and `[Not Available]` only look like one."""
    return _UNIT.fullmatch(cell) is not None and not (any(map(str.isalpha, cell)) and says_nothing(cell))


def units_in(below: Sequence[Row]) -> list[str]:
    """Each column's unit, if the first of the rows under a header is one of units; otherwise nothing.

    It has no number, a unit where others have numbers, and no name where others have their ids and words.
    """
    row, *records = below[:30]
    if row.has_numbers or not records:
        return []
    units = [cell if _is_unit(cell) else "" for cell in row.cells]
    is_proved = all(map(_NO_NAME.fullmatch, row.cells))  # none of the columns has a unit
    for at, (cell, unit) in enumerate(zip(row.cells, units, strict=True)):
        column = [record.cells[at] for record in records if at < len(record.cells)]
        if sum(map(is_number, column)) > sum(map(is_text, column)):
            is_proved |= bool(unit)
        elif not unit and not _NO_NAME.fullmatch(cell):
            return []
    return [unit.strip("()[] ") for unit in units] if is_proved else []


def _is_title(rows: Sequence[Row], position: int) -> bool:
    row, below, rest = rows[position], rows[position + 1], rows[position + 2 : position + 30]
    first = row.cells[0]
    width = max(other.extent for other in (below, *rest))
    if row.filled == 1:
        if all(other.extent == 1 for other in rows[position:]):
            return first.startswith("# ")
        if not first and len(row.cells) == width == 2 and below.number == row.number + 1:
            return False  # R's row names and one column
        # R heads a table of one sample with that sample's name alone.
        one_sample = width == 2 and is_number(below.cells[-1]) and not below.cells[0].startswith("#")
        return first.startswith("#") or not one_sample
    if below.cells[0].lower().startswith("#q2:"):
        return False
    if first.startswith("# ") and (row.extent != width or below.cells[0].startswith("#")):
        return True
    ahead = rows[position + 1 : position + _ROWS_SEARCHED]  # an instrument lists its settings first
    if any(2 * row.filled <= other.filled and row.filled < other.extent - 1 for other in ahead):
        return True
    if row.filled >= below.filled:
        return False
    set_apart = below.number > row.number + 1 and row.extent < below.extent
    words_over_numbers = bool(rest) and not below.has_numbers and all(other.has_numbers for other in rest)
    # A header may lack its corner cell; a first record without numbers does not make it a title.
    lacks_corner = row.filled == below.filled - 1 and (not first or len(row.cells) == len(below.cells) - 1)
    only_numbers = all(map(is_number, below.cells[1 : below.extent]))
    return (set_apart and not (lacks_corner and only_numbers)) or (
        words_over_numbers and (not lacks_corner or row.has_numbers)
    )
