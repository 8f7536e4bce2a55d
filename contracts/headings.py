"""What a heading says about its column, by `reference/columns.toml`."""

import re
from collections.abc import Iterable
from functools import lru_cache

from cohort_audit.contracts import reference

_DATA = reference.table("columns")
# The Run Selector's `_s` and `_l`, GEO's channel, and R's mark of a repeated name.
_TOOL_AFFIX = re.compile(r"^(\w+ Value|Characteristics|Comment) ?\[|(_[sl]|[_:]ch[12])?(\.\d)?$")
CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def _any_of(entries: Iterable[str]) -> str:
    return f"(?:{'|'.join(entries)})".replace(" ", " ?")


def _whole(entries: Iterable[str], after: str = "") -> re.Pattern[str]:
    return re.compile(f"(?:{_any_of([_DATA['before']])} ?)*{_any_of(entries)}{after}")


_NUMBERING = _any_of([_DATA["numbering"]])
_WHOLE = {kind: _whole(entries, f"(?: ?{_NUMBERING})*") for kind, entries in _DATA["whole"].items()}
_ANYWHERE = {kind: re.compile(rf"\b{_any_of(entries)}\b") for kind, entries in _DATA["anywhere"].items()}
_WHEN = f" ?{_any_of([_DATA['when']])}"
_COVARIATES = {
    name: [_whole([entry], after) for entry in entries for after in ("", _WHEN)]
    for name, entries in _DATA["covariates"].items()
}
_QUANTITIES = {
    name: _whole(entry["headings"]) for name, entry in _DATA["limits"].items() if entry["headings"]
}
_TECHNICAL = _any_of(_DATA["technical"]["words"])
_BESIDE = _any_of([*_DATA["technical"]["beside"], _DATA["numbering"]])
_ALL_TECHNICAL = re.compile(f"(?:{_BESIDE} ?)*{_TECHNICAL}(?: ?(?:{_BESIDE}|{_TECHNICAL}))*")

COVARIATES = tuple(_COVARIATES)
"""Those that join the baselines unasked."""


@lru_cache(maxsize=4096)
def words(heading: str) -> str:
    """`Host_subjectID2` as `host subject id`."""
    spaced = CAMEL_CASE.sub(" ", _TOOL_AFFIX.sub("", heading.strip()))
    return " ".join(re.findall(r"[^\W\d_]+", spaced.casefold()))


def names(heading: str, kind: str) -> bool:
    """Whether the heading as a whole is of a kind that the list has under `whole`, such as `person`."""
    return bool(_WHOLE[kind].fullmatch(words(heading)))


def numbers(heading: str, kind: str) -> bool:
    """Whether it is an id, and one of its words is of such a kind, as `Family.group.ID` is a `cluster`."""
    return is_numbering(heading) and any(names(f"{word} id", kind) for word in words(heading).split()[:-1])


def mentions(heading: str, kind: str) -> bool:
    """Whether any of its words is of a kind that the list has under `anywhere`, such as `batch`."""
    return bool(_ANYWHERE[kind].search(words(heading)))


def is_technical(heading: str) -> bool:
    if mentions(heading, "clinical"):
        return False
    return mentions(heading, "batch") or bool(_ALL_TECHNICAL.fullmatch(words(heading)))


def is_numbering(heading: str) -> bool:
    return bool(re.search(rf"\b{_NUMBERING}$", words(heading)))


def is_id(heading: str) -> bool:
    """`disease_index` ends as an id does, but is a scale."""
    return is_numbering(heading) and not mentions(heading, "scale")


def is_covariate(heading: str, name: str) -> bool:
    named = covariate_named(heading)
    return named is not None and named[0] == name


def covariate_named(heading: str) -> tuple[str, int] | None:
    """One of `COVARIATES`, and the heading's rank among those that name it: 0 is the best."""
    for name, patterns in _COVARIATES.items():
        for rank, pattern in enumerate(patterns):
            if pattern.fullmatch(words(heading)):
                return name, rank
    return None


def quantity_named(heading: str) -> str | None:
    """The measurement, of those whose limits are known."""
    covariate = covariate_named(heading)
    if covariate and covariate[0] in _DATA["limits"]:
        return covariate[0]
    return next((name for name, pattern in _QUANTITIES.items() if pattern.fullmatch(words(heading))), None)


def limits(quantity: str) -> list[tuple[float, float]]:
    """The possible values, in each unit that is in use."""
    return [(low, high) for low, high in _DATA["limits"][quantity]["ranges"]]


def unit_heading(heading: str, headings: Iterable[str]) -> str | None:
    """The column that gives another's unit, as `age_unit` does for `host_age`."""
    own = words(heading)
    stems = {own, own.removeprefix("host ")}
    wanted = {f"{stem}{unit}".replace(" ", "") for stem in stems for unit in ("unit", "units")}
    return min((other for other in headings if words(other).replace(" ", "") in wanted), default=None)
