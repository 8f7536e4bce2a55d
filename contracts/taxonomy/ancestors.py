"""The nearest named ancestor of a taxon that has no name at the project's rank."""

from collections.abc import Iterator

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.taxonomy.lineages import names_in
from cohort_audit.contracts.taxonomy.spelling import harmonise
from cohort_audit.contracts.taxonomy.words import NO_GENUS, UNASSIGNED, is_latin_genus, ranks_of, words

_UPWARDS: tuple[Rank, ...] = ("species", "genus", "family", "order", "class", "phylum")
# Reads that are only known to be a eukaryote's are most likely the host's.
_MICROBIAL_DOMAINS = ("archaea", "bacteria", "fungi", "viruses")


def under(ancestor: str) -> str:
    """The feature for all that is known no further than `ancestor`."""
    return f"{ancestor} unclassified"


def nearest_ancestor(lineage: str, rank: Rank) -> str | None:
    return next(_ancestors(lineage, rank), None) if rank in _UPWARDS else None


def _ancestors(lineage: str, rank: Rank) -> Iterator[str]:
    names = names_in(lineage)
    # A filler may say what its neighbours do not: `Lachnospiraceae_unclassified`, `unknown Clostridiales`.
    told = [[word for word in words(name) if word not in UNASSIGNED | NO_GENUS][:1] for name in names[::-1]]
    firsts = [word for first in told for word in first]
    for higher in _UPWARDS[_UPWARDS.index(rank) + 1 :]:
        # A bare name that has no known ending could be of any rank.
        stated = len(names) > 1 or names[0] != lineage.strip() or higher == "genus"
        if stated and (name := harmonise(lineage, higher)):
            yield name
        for word in firsts:
            is_genus = higher == "genus" and len(names) == 1 and is_latin_genus(word)
            is_said = is_genus and not UNASSIGNED.isdisjoint(words(lineage))
            if (is_said or higher in ranks_of(word)) and (name := harmonise(word, higher)):
                yield name
    yield from (word.capitalize() for word in firsts if word in _MICROBIAL_DOMAINS)
