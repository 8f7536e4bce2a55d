"""Cells to numbers, in whichever notation the file uses."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cohort_audit.contracts.declarations.base import narrowed
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.readers.files import File

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-inf", "<na>"})

_GAPS = pa.array(["", "NA", "null"], pa.large_string())
_PLAIN = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_ANY_NOTATION = re.compile(r"[+\-−]?[.,]?\d[\d.,'’ \xa0\u202f]*([eE][+-]?\d+)?%?")
_SPACED_THOUSANDS = "^[+-]?[0-9]{1,3}(['’ \xa0\u202f][0-9]{3})+([.,][0-9]*)?$"


def is_number(cell: str) -> bool:
    return _ANY_NOTATION.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell) and any(map(str.isalpha, cell))


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _holds(cells: pa.Array, mark: bytes) -> bool:
    """One search of all the text, which is far quicker than one for each cell."""
    text = cells.buffers()[2]
    return text is not None and mark in text.to_pybytes()


def _grouped(mark: str) -> str:
    """Numbers in which `mark` may stand between thousands."""
    return rf"^[+-]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([{'.' if mark == ',' else ','}][0-9]*)?$"


def _proof_of(mark: str, cells: pa.Array) -> int:
    """How many cells can only be read with `mark` as the decimal mark."""
    other = "." if mark == "," else ","
    decimal = _matching(cells, rf"^[+-]?[0-9{other}]*[{mark}][0-9]+([eE][+-]?[0-9]+)?$")
    only_decimal = pc.and_not(decimal, _matching(cells, _grouped(mark)))
    two_groups = _matching(cells, rf"^[+-]?[0-9]{{1,3}}([{other}][0-9]{{3}}){{2,}}$")
    return pc.or_(only_decimal, two_groups).true_count


def has_decimal_commas(columns: Sequence[pa.Array], separator: str) -> bool:
    """For metadata. Only columns of numbers count, since a list such as `1,2` in free text proves nothing."""
    if separator != ";" and not any(_holds(column, b",") for column in columns):
        return False
    commas = points = 0
    for column in columns:
        if _holds(column, b",") or _holds(column, b"."):
            filled = column.filter(pc.not_equal(column, ""))
            if 2 * _matching(filled, "^[+-]?[0-9.,]+$").true_count > len(filled):
                commas, points = commas + _proof_of(",", filled), points + _proof_of(".", filled)
    return commas > points or (separator == ";" and not points)


class Notation:
    """Reads a file's numbers block by block, and holds to the decimal mark that its cells first prove."""

    def __init__(self, file: File, separator: str) -> None:
        self.file = file
        self.mark: str | None = None
        self.semicolons = separator == ";"

    def numbers(self, cells: pa.Array, place: Callable[[int], str]) -> np.ndarray:
        """NaN for a cell that is no number."""
        if (values := self._plainly(cells)) is not None:
            if self.mark is None and (fractions := values > np.floor(values)).any() and _holds(cells, b"."):
                self._refuse_dotted_thousands(cells, fractions, place)
                self.mark = "."
            return values
        cells = pc.utf8_trim_whitespace(cells)
        plain = _matching(cells, _PLAIN)
        unusual = cells.filter(pc.invert(plain))
        if self.mark == "," or self.semicolons or _matching(unusual, "[0-9]").true_count:
            cells = self._respelled(cells, place)
            plain = _matching(cells, _PLAIN)
        return pc.cast(pc.if_else(plain, cells, None), pa.float64()).to_numpy(zero_copy_only=False)

    def _plainly(self, cells: pa.Array) -> np.ndarray | None:
        """The quick way, for blocks that hold only ordinary numbers and missing values."""
        points_in_doubt = self.mark == "," or (self.semicolons and self.mark is None)
        if points_in_doubt and _holds(cells, b"."):
            return None
        if self.mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
        # A cast that fails costs more than one that succeeds, so gaps are taken out first.
        if (gaps := pc.is_in(cells, _GAPS)).true_count:
            cells = pc.if_else(gaps, None, cells)
        with suppress(pa.ArrowInvalid):
            return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
        return None

    def _refuse_dotted_thousands(
        self, cells: pa.Array, fractions: np.ndarray, place: Callable[[int], str]
    ) -> None:
        """`11.880` beside `317` is neither a fixed number of decimals nor the shortest spelling."""
        positions = np.flatnonzero(fractions)[:2000]
        dotted = cells.take(positions)
        grouped = _matching(dotted, _grouped(".")).true_count == len(dotted)
        padded = pc.ends_with(dotted, "0").true_count and _matching(cells, "^[1-9][0-9]{0,2}$").true_count
        beside_hundreds = len(dotted) > 2 and _matching(cells, "^[1-9][0-9]{2}$").true_count
        if grouped and (padded or beside_hundreds):
            raise self._ambiguous(dotted[0].as_py(), place(positions[0]))

    def _ambiguous(self, raw: str, place: str) -> InputError:
        return self.file.error(
            place,
            f'"{raw}" could be {re.sub("[.,]", "", raw)} or a decimal fraction, and no other cell tells. '
            "Save the table without thousands separators, and with a decimal point.",
        )

    def _respelled(self, cells: pa.Array, place: Callable[[int], str]) -> pa.Array:
        cells = pc.utf8_rtrim(pc.replace_substring(cells, "−", "-"), "% ")
        if (spaced := _matching(cells, _SPACED_THOUSANDS)).true_count:
            cells = pc.if_else(spaced, pc.replace_substring_regex(cells, "[^0-9.,+-]", ""), cells)
        self.mark = self.mark or self._proven_mark(cells, place)
        thousands = "." if self.mark == "," else ","
        cells = pc.if_else(
            _matching(cells, _grouped(thousands)), pc.replace_substring(cells, thousands, ""), cells
        )
        return pc.replace_substring(cells, ",", ".") if self.mark == "," else cells

    def _proven_mark(self, cells: pa.Array, place: Callable[[int], str]) -> str | None:
        commas, points = _proof_of(",", cells), _proof_of(".", cells)
        if commas or points:
            return "," if commas > points else "."
        for mark in ",." if self.semicolons else ",":
            doubtful = _matching(cells, _grouped(mark))
            if not doubtful.true_count:
                continue
            # Had the mark grouped thousands, no number would stand there with four digits and none.
            if _matching(cells, "^[0-9]{4,}$").true_count:
                return mark
            # `1,755` beside `975`: too large for percentages, and no fraction lacks its third decimal.
            if _matching(cells, "^[1-9][0-9]{2}$").true_count:
                return "." if mark == "," else ","
            position = pc.index(doubtful, True).as_py()
            raise self._ambiguous(cells[position].as_py(), place(position))
        return None


def as_text(value: object) -> str:
    """A binary cell as a person would have typed it."""
    if isinstance(value, list | tuple | np.ndarray):
        return ";".join(map(as_text, value))
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    return narrowed(unicodedata.normalize("NFC", str(value)))


def joined(blocks: Sequence[pa.Array]) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.chunked_array(blocks, pa.large_string()).combine_chunks())
