"""Reads that are no microbe's: the host's own, and those of chloroplasts and mitochondria."""

import re

from cohort_audit.contracts.taxonomy.lineages import name_at_rank, names_in
from cohort_audit.contracts.taxonomy.table import HOST_GENERA, HOST_NAMES
from cohort_audit.contracts.taxonomy.words import words

# Viruses are named after their hosts: `Mus musculus papillomavirus 1`.
_VIRUS = re.compile(r"vir(us|idae)", re.IGNORECASE)
_HOST_WORD = re.compile(rf"(?<![a-z])({'|'.join(sorted(HOST_NAMES | HOST_GENERA))})(?![a-z])", re.IGNORECASE)


def is_host(lineage: str) -> bool:
    if not _HOST_WORD.search(lineage) or _VIRUS.search(lineage):
        return False
    # A whole name must match: RDP's phylum `Cyanobacteria/Chloroplast` also holds true cyanobacteria.
    for name in names_in(lineage):
        if " ".join(word for word in words(name) if word not in ("unclassified", "ge")) in HOST_NAMES:
            return True
    # Only as a genus: `canis` and `felis` are also epithets of bacteria.
    return not HOST_GENERA.isdisjoint(words(name_at_rank(lineage, "genus") or "")[:1])
