"""The columns that speak of the specimen, and which of them can be held against each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.specimens import NO_BODY_SITE, classify
from cohort_audit.pipeline.drafting.columns import RawColumn

_LONGEST_CELL = 300  # a longer one is a protocol
_MOST_WORDS = 4  # in the name of a specimen


@dataclass(frozen=True)
class SpecimenSource:
    column: RawColumn
    doubt: str = ""
    """Why the draft leaves it commented out."""
    disputed: int = 0
    """Rows in which it names another site than the active sources do."""


def _sites(column: RawColumn) -> list[str | None]:
    named = {cell: classify(cell) for cell in column.stated if len(cell) <= _LONGEST_CELL}
    return [specimen.site if (specimen := named.get(cell)) else None for cell in column.cells]


def _states(column: RawColumn) -> bool:
    return headings.names(column.name, "specimen") or headings.names(column.name, "organism")


def _disputed(sites: Sequence[str | None], agreed: Sequence[set[str]]) -> int:
    """A row on which the earlier sources already disagree is not counted again."""
    return sum(
        site is not None and bool(others) and site not in others and not {site, *others} <= NO_BODY_SITE
        for site, others in zip(sites, agreed, strict=True)
    )


def _mostly_specimens(column: RawColumn, sites: Sequence[str | None]) -> bool:
    """By rows and by values: most births are vaginal, but `caesarean` is no specimen."""
    naming = [cell for cell, site in zip(column.cells, sites, strict=True) if site]
    return 2 * len(naming) > len(sites) and 2 * len(set(naming)) > len(column.stated)


def specimen_sources(columns: Sequence[RawColumn], is_stated: bool = False) -> list[SpecimenSource]:
    """A conflict between two accounts of the specimen is what `check` is for, so it is never drafted away.

    Left inactive is text about something else that happens to name a body site: a device, a protocol, a
    checklist, or a description of the whole study.
    """
    naming = [
        (c, sites) for c in columns if not c.read.is_numeric and not c.archive and any(sites := _sites(c))
    ]
    naming.sort(key=lambda pair: (not _states(pair[0]), not headings.names(pair[0].name, "description")))
    agreed: list[set[str]] = [set() for _ in naming[0][1]] if naming else []
    sources = []
    for column, sites in naming:
        disputed, doubt = _disputed(sites, agreed), ""
        if _states(column):
            pass
        elif headings.names(column.name, "description"):
            if disputed and (len(column.stated) == 1 or disputed == len(sites)):
                doubt = "it seems to describe the study, not each specimen"
        elif is_stated or any(agreed) or not _mostly_specimens(column, sites):
            doubt = "its name says that it is about something else"
        elif all(len(cell.split()) > _MOST_WORDS for cell in column.stated):
            doubt = "it holds a sentence, such as a paper's title"
        sources.append(SpecimenSource(column, doubt, disputed))
        if not doubt:
            for site, others in zip(sites, agreed, strict=True):
                others.update(filter(None, [site]))
    return sources


def body_sites(sources: Sequence[SpecimenSource]) -> list[str]:
    named = {site for source in sources if not source.doubt for site in _sites(source.column) if site}
    return sorted(named - NO_BODY_SITE)


def unread_specimen_columns(columns: Sequence[RawColumn]) -> list[RawColumn]:
    """Those that are named for the specimen, but hold no name that is known."""
    named = [c for c in columns if headings.names(c.name, "specimen")]
    return [column for column in named if column.stated and not any(_sites(column))]
