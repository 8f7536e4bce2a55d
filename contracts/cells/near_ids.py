"""Likely pairs among ids that R or Excel rewrote. Only a line in the study file applies them."""

import calendar
import re
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import combinations

from cohort_audit.contracts.cells.maps import as_number

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_BEFORE_A_JOINED_SUFFIX = re.compile(r"(?<=[^\W_])(?=(Aligned|ReadsPerGene)\.)")  # as STAR names its files
_EXCEL_EPOCH = date(1899, 12, 30)


def _dates(text: str) -> set[str]:
    """The month-and-number pairs that the text could stand for, had Excel read it as a date."""
    if re.fullmatch(r"[34]\d{4}", text):
        text = (_EXCEL_EPOCH + timedelta(days=int(text))).isoformat()
    parts = re.findall(r"\d+|[a-z]+", text.removesuffix("00:00:00"))
    if not 2 <= len(parts) <= 3 or any(len(part) > 9 for part in parts):
        return set()
    numbers = [int(part) if part.isdecimal() else _MONTHS.get(part[:3], 0) for part in parts]
    short = sorted(number for number in numbers if number < 1000)
    return {f"date {short}"} if len(short) == 2 and 1 <= short[0] <= 12 else set()


def _spellings(identifier: str) -> list[set[str]]:
    """What an id shares with its rewritten forms, the strongest kind of likeness first."""
    text = identifier.casefold()
    bare = re.sub(r"^x(?=[\W\d_])", "", text)
    number = as_number(bare.replace(",", "."))
    return [
        {re.sub(r"[\W_]", ".", bare)},
        set() if number is None else {repr(number)},
        {".".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", bare))},
        _dates(text),
    ]


def _shortened(identifier: str) -> list[str]:
    """The id less a prefix or a suffix such as `_profile`, or both as in a path, longest first."""
    identifier = _BEFORE_A_JOINED_SUFFIX.sub(".", identifier)
    cuts = [match.start() for match in re.finditer(r"[\W_]", identifier)]
    edges = [-1, *cuts[:8], *cuts[8:][-16:], len(identifier)]  # a description has too many words to pair all
    parts = ((identifier[a + 1 : b], a < 0 or b == edges[-1]) for a, b in combinations(edges, 2))
    return sorted((p for p, is_end in parts if p and (is_end or not p.isdecimal())), key=len, reverse=True)


def likely_pairs(strays: Iterable[str], candidates: Iterable[str]) -> dict[str, list[str]]:
    """For each stray id, the candidates that it may be a rewritten form of."""
    known = set(candidates)
    index: dict[tuple[int, str], list[str]] = {}
    for candidate in sorted(known):
        for strength, spellings in enumerate(_spellings(candidate)):
            for spelling in spellings:
                index.setdefault((strength, spelling), []).append(candidate)
    pairs = {}
    for stray in strays:
        alike = (index.get((k, s)) for k, spellings in enumerate(_spellings(stray)) for s in spellings)
        inside = ([piece] for piece in _shortened(stray) if piece in known)
        if found := next(filter(None, alike), None) or next(inside, None):
            pairs[stray] = found[:3]
    return pairs
