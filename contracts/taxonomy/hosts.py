"""Reads that are no microbe's: those of the host, of chloroplasts and mitochondria, and of no organism."""

import re

from cohort_audit.contracts.taxonomy.lineages import name_at_rank, names_in
from cohort_audit.contracts.taxonomy.table import ARTIFICIAL, HOST_GENERA, HOST_NAMES, ORGANELLES
from cohort_audit.contracts.taxonomy.words import words

# Viruses are named after their hosts: `Mus musculus papillomavirus 1`.
_VIRUS = re.compile(r"vir(us|idae)", re.IGNORECASE)
# A domain, or a family's ending that no animal's has. Under it, `human` says where a microbe was found.
_MICROBIAL = re.compile(r"bacteria|archaea|\w+aceae")


def _any_of(names: frozenset[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({'|'.join(sorted(names)).replace(' ', '.')})(?![a-z])", re.IGNORECASE)


_HOST_WORD, _ARTIFICIAL = _any_of(HOST_NAMES | HOST_GENERA | ORGANELLES), _any_of(ARTIFICIAL)


def is_host(lineage: str) -> bool:
    artificial = bool(_ARTIFICIAL.search(lineage))
    if not artificial and (not _HOST_WORD.search(lineage) or _VIRUS.search(lineage)):
        return False
    # A whole name must match: RDP's phylum `Cyanobacteria/Chloroplast` also holds true cyanobacteria.
    names = {
        " ".join(w for w in words(name) if w not in ("unclassified", "ge")) for name in names_in(lineage)
    }
    microbial = any(map(_MICROBIAL.fullmatch, names))
    if names & ORGANELLES or (not microbial and (artificial or names & HOST_NAMES)):
        return True
    # Only as a genus: `canis` and `felis` are also epithets of bacteria.
    return not HOST_GENERA.isdisjoint(words(name_at_rank(lineage, "genus") or "")[:1])
