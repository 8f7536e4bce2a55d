"""How text and numbers are written, the same in every report."""

import math
import re
import textwrap

from cohort_audit.audits.results import Estimate, Metric

# Control characters, the marks that reorder a line, and what XML forbids.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CODE_SPAN = re.compile(r"`([^`]+)`")


def _spelled_out(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def plain(text: str) -> str:
    """One line in which every character is visible."""
    return _spelled_out(re.sub(r"\s*[\r\n\t]\s*", " ", text))


def plain_block(text: str) -> str:
    """As `plain`, keeping the lines. Its escapes are TOML's own, so a decision means what it did."""
    return "\n".join(_spelled_out(line) for line in text.split("\n"))


def wrapped(text: str, first: str = "", later: str = "", width: int = 100) -> list[str]:
    """Lines behind those indents. Identifiers stay whole, so that they can be copied and searched for."""
    return textwrap.TextWrapper(width, first, later, break_long_words=False, break_on_hyphens=False).wrap(
        text
    )


def code_spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of one of our messages, each with whether it stood in backticks."""
    return [(piece, bool(position % 2)) for position, piece in enumerate(_CODE_SPAN.split(plain(text)))]


def shorten(text: str, limit: int) -> str:
    """Cuts the middle, as long names tend to differ at their ends."""
    text = plain(text)
    if len(text) <= limit:
        return text
    tail = (limit - 1) // 3
    return f"{text[: limit - 1 - tail]}…{text[-tail:]}"


def sentence(text: str) -> str:
    """Adds the full stop. The first letter stays, since it may be an identifier's."""
    text = text.strip()
    return text if not text or text[-1] in ".!?" else text + "."


def number(value: float | None, *, whole: bool = False) -> str:
    """Three decimals, but never 0.000 for what is not zero."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if abs(value) >= 1000 or (whole and value == round(value)):
        return f"{value:,.0f}"
    return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value + 0.0:.3f}"


def point(figure: Metric | Estimate) -> str:
    is_auc = isinstance(figure, Metric) and "auc" in figure.metric
    return number(figure.value, whole=figure.low is None and not is_auc)


def interval(figure: Metric | Estimate) -> str:
    if figure.low is None or figure.high is None:
        return ""
    return f"{number(figure.low)} to {number(figure.high)}"
