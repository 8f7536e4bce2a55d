"""Users' text as TOML values and comments."""

from collections.abc import Mapping

from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.pipeline.report.wording import wrapped

_WIDTH = 110
_LONGEST_SHOWN = 48
_MAX_SHOWN = 3


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def comment(text: str, indent: str = "") -> list[str]:
    return wrapped(printable(text), f"{indent}# ", f"{indent}# ", _WIDTH)


def disabled(*lines: str) -> list[str]:
    """Lines that become TOML once the `# ` is taken off."""
    return [f"# {line}" for line in lines]


def pattern_text(pattern: str) -> str:
    return f"'{pattern}'" if pattern.isprintable() and "'" not in pattern else toml_text(pattern)


def inline_table(entries: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{toml_text(key)} = {toml_text(value)}" for key, value in entries.items()) + " }"


def column_source(name: str) -> str:
    return f"{{ column = {toml_text(name)} }}"


def shown(text: str) -> str:
    short = text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 1]}…"
    return f'"{printable(short)}"'


def tally(counts: Mapping[str, int], limit: int = _MAX_SHOWN) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    more = f" and {len(ranked) - limit:,} more" if len(ranked) > limit else ""
    return ", ".join(f"{shown(value)} {rows:,}" for value, rows in ranked[:limit]) + more
