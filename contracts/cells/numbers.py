"""A column's cells as numbers. Each is read, and doubted, in the light of the others."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.maps import as_number

CODE, IMPOSSIBLE, OTHER_UNIT = "a missing-value code", "an impossible value", "a value in another unit"
_TIME_UNITS = {
    "years": (r"y|yrs?|yo|years?( old)?", 1.0),
    "months": (r"m|mos?|mths?|months?( old)?", 1 / 12),
    "weeks": (r"w|wks?|weeks?( old)?", 7 / 365.25),
    "days": (r"d|days?( old)?", 1 / 365.25),
}
# A lone letter is more often part of a name (`3m`, `12d`), so it counts only where the quantity is known.
_UNIT = (
    r"%|y|yo|yrs?|years?( old)?|mos?|mths?|months?|wks?|weeks?|days?|kg|lbs?|[cm]m|[a-zµμ]+/[a-z]+\^?[2²]?"
)
_WITH_UNIT = re.compile(r"([-+]?[\d.,]+(?:e[-+]?\d+)?)\s*(\D.*)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_CODE = re.compile(r"9|77+|88+|9*9[6-9]|999+\.9+|-(1|[789]|77+|88+|99+)")


class Cell(NamedTuple):
    text: str
    unit: str = ""
    """From a column of units."""
    decimal_comma: bool = False
    """Whether its file writes decimal commas."""


class Number(NamedTuple):
    value: float
    doubt: str = ""
    """Why it cannot be taken at its word."""


def time_unit(text: str) -> str | None:
    return next((name for name, (spelled, _) in _TIME_UNITS.items() if re.fullmatch(spelled, text)), None)


def time_unit_in(heading: str) -> str:
    """That of `age_months`; years where it names none."""
    stated = re.search(r"(month|week|day)s?$", headings.words(heading))
    return f"{stated[1]}s" if stated else "years"


def _split(cell: Cell, quantity: str | None) -> tuple[str, str] | None:
    """The digits and the unit."""
    found = _WITH_UNIT.fullmatch(cell.text.strip().casefold())
    if found is None:
        return None
    digits, unit = found[1], (found[2] or "").removesuffix(".")
    if quantity == "age":
        return (
            None if unit and not time_unit(unit) else (digits, time_unit(unit or cell.unit.casefold()) or "")
        )
    if unit and not re.fullmatch(_UNIT, unit) and not (quantity and unit in ("m", "g")):
        return None
    unit = unit or cell.unit.casefold()
    return digits, (unit != "m" and time_unit(unit)) or unit


def _values(written: Mapping[Cell, str]) -> dict[Cell, float]:
    """`1,755` is a thousand beside `975`, and under two beside `1,8`: whichever is nearer to the rest."""
    values, undecided = {}, {}
    for cell, digits in written.items():
        if not _THOUSANDS.fullmatch(digits):
            value = as_number(digits.replace(",", "."))
            if value is not None:
                values[cell] = value
        elif digits.count(",") > 1 or "." in digits:
            values[cell] = float(digits.replace(",", ""))
        else:
            undecided[cell] = float(digits.replace(",", "."))
    if not undecided:
        return values
    others = [abs(value) for value in values.values() if value]
    if not others:
        return values | {cell: value for cell, value in undecided.items() if cell.decimal_comma}
    has_decimal_commas = any(re.fullmatch(r"[-+]?\d*,\d+", written[cell]) for cell in values)
    # Halfway between the two readings, on a logarithmic scale.
    between = min(map(abs, undecided.values())) * 1000**0.5
    thousands = not has_decimal_commas and max(others) > between
    return values | {cell: round(value * 1000) if thousands else value for cell, value in undecided.items()}


def _codes(values: Iterable[float]) -> set[float]:
    """Such as 999 and -9, where they lie far outside all the other values."""
    distinct = set(values)
    suspects = {value for value in distinct if _CODE.fullmatch(f"{value:.15g}")}
    others = distinct - suspects
    if not others:
        return set()
    low, high = min(others), max(others)
    found = set()
    for value in sorted(suspects, key=abs):
        if value > 0:
            is_code = value > (2 if value > 100 else 3) * high
        elif value == -1:  # also a level of -1, 0, 1
            is_code = low >= 0 and len(others) >= 5
        else:
            is_code = value < 3 * min(low, 0)
        if is_code:
            found.add(value)
        else:
            low, high = min(low, value), max(high, value)
    return found


def _possible(counts: Counter[float], quantity: str) -> tuple[float, float] | None:
    """The limits in the unit that most values have. None for codes, z-scores and unlisted units."""
    ranges = headings.limits(quantity)
    held = [sum(n for value, n in counts.items() if low <= value <= high) for low, high in ranges]
    negative = sum(n for value, n in counts.items() if value < 0)
    if 2 * sum(held) <= counts.total() or 4 * negative > counts.total():
        return None
    low, high = ranges[held.index(max(held))]
    # Values that run on through the limit, as ages in months do, are all in some other unit.
    last = max(value for value in counts if value <= high)
    return (low, float("inf")) if any(high < value < 1.1 * last for value in counts) else (low, high)


def _doubts(counts: Counter[float], quantity: str | None) -> dict[float, str]:
    codes = _codes(counts)
    rest = Counter({value: n for value, n in counts.items() if value not in codes})
    limits = _possible(rest, quantity) if quantity else None
    if quantity is None or limits is None:
        return dict.fromkeys(codes, CODE)
    doubts = {}
    for value in counts:
        if limits[0] <= value <= limits[1] and not (value in codes and value > 200):
            continue
        in_use = any(low <= value <= high for low, high in headings.limits(quantity))
        doubts[value] = CODE if value in codes else OTHER_UNIT if in_use else IMPOSSIBLE
    return doubts


def read_numbers(cells: Iterable[Cell], heading: str, covariate: str | None = None) -> dict[Cell, Number]:
    """The cells that hold a number, with or without its unit.

    For a `covariate`, ages are converted to the unit in its name. Otherwise numbers stay as they are written,
    and those in another unit than most are doubted.
    """
    quantity = headings.quantity_named(heading) or headings.quantity_named(covariate or "")
    counts = Counter(cells)
    parts = {cell: found for cell in counts if (found := _split(cell, quantity))}
    values = _values({cell: digits for cell, (digits, _) in parts.items()})
    default = time_unit_in(heading) if quantity == "age" else ""
    if covariate and default == "years":
        default = time_unit_in(covariate)
    units = {cell: parts[cell][1] or default for cell in values}
    stated = Counter[str]()
    for cell, unit in units.items():
        stated[unit] += counts[cell] if unit else 0
    usual = max(sorted(stated), key=stated.__getitem__, default="")

    doubts: dict[Cell, str] = {}
    for unit in {unit or usual for unit in stated}:
        own = {cell: value for cell, value in values.items() if (units[cell] or usual) == unit}
        tally = Counter[float]()
        for cell, value in own.items():
            tally[value] += counts[cell]
        found_doubts = _doubts(tally, None if quantity == "age" and unit != "years" else quantity)
        doubts |= {cell: found_doubts[value] for cell, value in own.items() if value in found_doubts}
        if quantity == "age" and covariate:
            factor = _TIME_UNITS[unit][1] / _TIME_UNITS[time_unit_in(covariate)][1]
            values |= {cell: round(value * factor, 4) for cell, value in own.items() if factor != 1}
        elif unit != usual:
            doubts |= dict.fromkeys(own, OTHER_UNIT)
    return {cell: Number(value, doubts.get(cell, "")) for cell, value in values.items()}
