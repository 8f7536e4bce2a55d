"""Columns that could hold the label. Which value is a case is never guessed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cohort_audit.contracts.cells.evidence import extracted
from cohort_audit.contracts.cells.specimens import classify, is_placeholder
from cohort_audit.contracts.columns.leaning import FEW_LEVELS
from cohort_audit.contracts.rules.label import codebooks
from cohort_audit.pipeline.drafting.columns import RawColumn

_LONGEST_CELL = 120  # a longer one is a description
_NUMBERED = re.compile(r"(.*?)([\W_]*)(\d+)(\D*)")
_WITHOUT_NUMBER = r"^(.*?)(?:[\W_]*\d+(\D*))?$"
_LABEL_NAME = re.compile(
    r"diagnos|disease|disorder|phenotype|casecontrol|affect|health|outcome|^(clinical|host|subject|patient)?"
    r"(status|state|condition|label|class|case|dx)$|^(study|sample|subject|patient)?(group|condition)s?$"
)
_LABEL_WORD = re.compile(r"(?<![a-z])(healthy|control|ctrl|normal|case|unaffected|hc)s?(?![a-z])")


@dataclass(frozen=True)
class LabelCandidate:
    column: RawColumn
    counts: dict[str, int]
    """Rows by map key, commonest first."""
    extract: str | None = None


def _tally(column: RawColumn, key_of: Callable[[str], str]) -> dict[str, int]:
    """Keys match without regard to case, so spellings that differ only in it are one key."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for cell, rows in sorted(column.counts.items()):
        key = key_of(cell).strip()
        counts[spellings.setdefault(key.casefold(), key)] += rows
    return dict(counts.most_common())


def _glob(cell: str, template: str) -> str:
    match = _NUMBERED.fullmatch(cell)
    return match.expand(template) if match and (match[1] or match[4]) else cell


def _numbered(column: RawColumn) -> LabelCandidate | None:
    """`Healthy 1`, `Healthy 2`, … as one key, in the plainest form under which no two keys overlap."""
    for template in (r"\1*\4", r"\1\2*\4"):
        keys = {cell: _glob(cell, template) for cell in column.counts}
        counts = _tally(column, keys.__getitem__)
        globs = [key.casefold() for key in counts if "*" in key]
        if len(counts) <= FEW_LEVELS and not any(
            glob != key.casefold() and fnmatchcase(cell.casefold(), glob.replace("[", "[[]"))
            for cell, key in keys.items()
            for glob in globs
        ):
            return LabelCandidate(column, counts)
    counts = _tally(column, lambda cell: extracted(_WITHOUT_NUMBER, cell) or "")
    return LabelCandidate(column, counts, _WITHOUT_NUMBER) if len(counts) <= FEW_LEVELS else None


def _candidate(column: RawColumn) -> LabelCandidate | None:
    if not column.stated or max(map(len, column.stated)) > _LONGEST_CELL:
        return None
    counts = _tally(column, str)
    found = LabelCandidate(column, counts) if len(counts) <= FEW_LEVELS else None
    all_differ = len(column.stated) == column.stated.total()
    if (found is None or all_differ) and not column.read.is_numeric:
        numbered = _numbered(column)
        if numbered and len(numbered.counts) < len(counts):
            return numbered if len(numbered.counts) > 1 else None
    return None if all_differ and len(counts) > 3 else found


def likeness(candidate: LabelCandidate, target: str) -> int:
    """How much the name and the values suggest a label; 0 for any other grouping."""
    column, values = candidate.column, " | ".join(candidate.counts).casefold()
    stems = {word[:6] for word in re.findall(r"[^\W\d_]{4,}", target.casefold())} - {"case", "status"}
    return (
        4 * (column.name.upper() in codebooks())
        + 3 * any(stem in column.word or stem in values for stem in stems)
        + 2 * bool(_LABEL_NAME.search(column.word))
        + 2 * any(says_control(key) for key in candidate.counts)
    )


def says_control(key: str) -> bool:
    specimen = classify(key)
    is_blank = specimen is not None and specimen.site in ("blank", "mock")
    return bool(_LABEL_WORD.search(key.casefold())) and not is_blank and not is_placeholder(key)


def label_candidates(
    columns: Sequence[RawColumn], taken: Collection[RawColumn], specimens: Collection[RawColumn], target: str
) -> list[LabelCandidate]:
    """Likeliest first. `taken` have another use; `specimens` count only if their values also suggest one."""
    found = []
    for column in columns:
        if column in taken or column.archive or not (candidate := _candidate(column)):
            continue
        groups = sum(not is_placeholder(key) for key in candidate.counts)
        # A study of cases alone has one value; so has GEO's `status`, which is a release date.
        is_named = _LABEL_NAME.search(column.word) and not column.is_named("status|label")
        if is_named or (groups > 1 and (likeness(candidate, target) or column not in specimens)):
            found.append(candidate)

    def merit(candidate: LabelCandidate) -> tuple[bool, int, bool]:
        numbered = len(candidate.counts) < len(candidate.column.counts)
        return len(candidate.counts) == 1, -likeness(candidate, target), numbered

    return sorted(found, key=merit)


def with_first(candidates: Sequence[LabelCandidate], column: RawColumn) -> list[LabelCandidate]:
    first = _candidate(column)
    return [*filter(None, [first]), *(other for other in candidates if other.column is not column)]
