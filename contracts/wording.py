"""Counts and lists in words, the same in findings, analyses and reports."""

from collections.abc import Sequence


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(names: Sequence[str], limit: int = 6) -> str:
    shown = list(names) if len(names) <= limit + 1 else [*names[:limit], f"{len(names) - limit:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
