"""One name for one human gene: its approved symbol, by the table `reference/genes.tsv.gz`."""

import gzip
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from cohort_audit.contracts import reference

GENE_TABLE_VERSION = "1"

# Model-compiled: highly expressed in any tissue, and no neighbours in a sorted list.
HOUSEKEEPING = frozenset({
    "ACTB", "B2M", "CALM2", "CFL1", "COX4I1", "EEF1A1", "EEF2", "FAU", "FTH1", "FTL", "GAPDH", "HSP90AB1",
    "LDHA", "MYL6", "NACA", "OAZ1", "PABPC1", "PFN1", "PPIA", "PTMA", "SERF2", "TMSB10", "TPT1", "UBB",
})  # fmt: skip
ENSEMBL_ID = re.compile(r"(ENS[A-Z]*[GT]\d{6,})(?:\.\d+)?(?:_\d+)?(?:_PAR_Y)?")
_NCBI_ID = re.compile(r"(?:LOC)?(\d+)")
_CAPITAL_ORF = re.compile(r"(?<=^C)(\d+|X|Y)ORF(?=\d)")


@dataclass(frozen=True)
class GeneTable:
    certain: Mapping[str, str]
    """From an approved or former symbol, an NCBI id or an Ensembl id to the approved symbol."""
    aliases: Mapping[str, str]


@cache
def gene_table() -> GeneTable:
    packed = (reference.FOLDER / "genes.tsv.gz").read_bytes()
    _, *rows = (line for line in gzip.decompress(packed).decode().splitlines() if not line.startswith("#"))
    certain, aliases = {}, {}
    for row in rows:
        *names, other_names = row.split("\t")
        certain.update(dict.fromkeys(" ".join(names).split(), names[0]))
        aliases.update(dict.fromkeys(other_names.split(), names[0]))
    return GeneTable(certain, aliases)


def known_gene(name: str) -> str | None:
    """The approved symbol for a symbol, former symbol or id. Aliases are less sure, and do not count."""
    certain = gene_table().certain
    if name in certain:
        return certain[name]
    if found := ENSEMBL_ID.fullmatch(name) or _NCBI_ID.fullmatch(name):
        return certain.get(found[1])
    # R writes `HLA-DRA` as `HLA.DRA`.
    return certain.get(_CAPITAL_ORF.sub(r"\1orf", name).replace(".", "-"))


def gene_name(name: str) -> str:
    """The approved symbol. A name that the table lacks stays as it is, but for Ensembl's version."""
    if symbol := known_gene(name) or gene_table().aliases.get(name):
        return symbol
    found = ENSEMBL_ID.fullmatch(name)
    return found[1] if found else name
