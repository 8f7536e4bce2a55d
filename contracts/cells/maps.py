"""How a cell is matched against the keys of a `map` or the choices of a `select`."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from cohort_audit.contracts.cells.missing import says_nothing
from cohort_audit.contracts.errors import InputError

# No leading zeros and no exponent: `007` and `12e3` are identifiers, not other spellings of a number.
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+]?\d+,(\d+)")
_BOUND = r"(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+))"
_RANGE = re.compile(rf"{_BOUND}(?:[\s,]+{_BOUND})?")
_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def with_decimal_point(cell: str, decimal_comma: bool) -> str:
    """`41,5` as `41.5`. `1,234` may be a thousand, so it changes only in a file of decimal commas."""
    number = _COMMA_NUMBER.fullmatch(cell)
    return cell.replace(",", ".") if number and (decimal_comma or len(number[1]) != 3) else cell


def as_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def _pattern(key: str) -> Callable[[str], bool] | None:
    if _RANGE.fullmatch(key):
        bounds = [(_COMPARE[sign], float(limit)) for sign, limit in re.findall(_BOUND, key)]
        return lambda cell: (x := as_number(cell)) is not None and all(test(x, b) for test, b in bounds)
    if "*" in key or "?" in key:
        glob = key.replace("[", "[[]")
        return lambda cell: fnmatchcase(cell, glob)
    return None


def _plain(cell: str, decimal_comma: bool, number: float | None) -> str:
    if number is None or as_number(cell) is not None:
        return with_decimal_point(cell, decimal_comma)
    return f"{number:.15g}"


class ValueMap:
    """An exact key beats an equal number, which beats a glob or a range."""

    def __init__(self, entries: Mapping[str, str], where: str) -> None:
        self._where = where
        self._entries = entries
        self._exact: dict[str, list[str]] = {}
        self._numbers: dict[float, list[str]] = {}
        self._patterns: list[tuple[str, Callable[[str], bool]]] = []
        for key in entries:
            folded = key.strip().casefold()
            self._exact.setdefault(folded, []).append(key)
            if _PLAIN_NUMBER.fullmatch(folded):
                self._numbers.setdefault(float(folded), []).append(key)
            if test := _pattern(folded):
                self._patterns.append((key, test))

    def get(self, cell: str, decimal_comma: bool = False, number: float | None = None) -> str | None:
        """The value for a cell, or None where no key matches it. `number` is what `39 y` was read as."""
        folded = cell.strip().casefold()
        plain = _plain(folded, decimal_comma, number)
        keys = self._named(folded, plain) or self._matching(folded, plain)
        if len({self._entries[key].strip().casefold() for key in keys}) > 1:
            rivals = " and ".join(f'"{key}" = "{self._entries[key]}"' for key in keys)
            raise InputError(
                f'{self._where}: the value "{cell}" matches {rivals}. '
                "Narrow the keys so that they agree, or give the value an exact key."
            )
        return self._entries[keys[0]].strip() if keys else None

    def names(self, cell: str, number: float) -> bool:
        """Whether a key spells this very value, so that the user has seen it."""
        folded = cell.strip().casefold()
        return bool(self._named(folded, _plain(folded, False, number)))

    def _named(self, cell: str, plain: str) -> list[str]:
        if cell in self._exact:
            return self._exact[cell]
        return self._numbers.get(float(plain), []) if _PLAIN_NUMBER.fullmatch(plain) else []

    def _matching(self, cell: str, plain: str) -> list[str]:
        keys = [key for key, test in self._patterns if test(cell) or test(plain)]
        # `"*" = "control"` must not make a control of a cell that says nothing.
        if keys and says_nothing(cell):
            return [key for key in keys if self._entries[key].strip().casefold() == "exclude"]
        return keys
