"""What a word in a taxon's name can be. Every test here is on lower-case text."""

import re
from functools import lru_cache

from cohort_audit.contracts.taxonomy.table import HIGHER_TAXA

_WORD = re.compile(r"[^\W_]+")
_CANDIDATUS = re.compile(r"^\W*(candidatus[\W_]*|ca\.[ _]*)", re.IGNORECASE)
_ENDINGS = {
    "phylum": re.compile(r".{3}(ota|bacteria|archaea|mycetes|microbia|monadetes|phyta)$"),
    "class": re.compile(
        r".{3}(bacteria|archaea|mycetes|microbia|bacteriia|microbiia|monadia|phyceae|opsida|viricetes)$"
    ),
    "order": re.compile(r".{3}(ales|ineae)$"),
    "family": re.compile(r".{3}(aceae|viridae)$"),
}
_GENERA_LIKE_PHYLA = ("lepiota", "pholiota", "massilimicrobiota", "massiliomicrobiota")

# A name that holds one of these says that nothing was assigned at its rank.
UNASSIGNED = frozenset({
    "ambiguous", "environmental", "incertae", "incertaesedis", "metagenome", "noname", "norank",
    "unannotated", "unassigned", "unclassified", "uncultured", "undefined", "undetermined", "unidentified",
    "unknown", "unmapped", "unnamed",
})  # fmt: skip
# What stands in place of a name: R's and pandas' missing values, mothur's and QIIME's fillers, organelles.
FILLERS = frozenset({
    "", "chloroplast", "mitochondria", "na", "n a", "nan", "none", "not assigned", "null", "other", "others",
    "remainder", "root", "total", "low abundance", "minor", "no blast hit", "no hit", "no hits", "rare",
    "rest", "host", "human",
})  # fmt: skip
# These stand where an epithet would, in the name of an organism with no genus.
NO_GENUS = frozenset({
    "archaeon", "bacterium", "division", "endosymbiont", "eukaryote", "organism", "phylum", "symbiont",
    "taxon",
})  # fmt: skip
CLUSTER = frozenset({"clade", "cluster", "family", "genus", "group", "lineage", "order", "subgroup"})

_ROW_ID = re.compile(
    r"\d+|[0-9a-f]{32,}|[acgtn]{20,}"
    r"|(x|z?otu|[aer]?sv|rsv genus|denovo|seq|feature|tax(on|a)|sp|bin|mag|new .*otu) ?\d+( .*)?"
)


def words(name: str) -> list[str]:
    """The name in lower case, without punctuation or `Candidatus`."""
    return _WORD.findall(without_candidatus(name).lower())


def without_candidatus(name: str) -> str:
    return _CANDIDATUS.sub("", name)


@lru_cache(maxsize=2**16)
def ranks_of(word: str) -> frozenset[str]:
    """The ranks above genus that the word is known, or ends as if, to belong to."""
    known = frozenset(rank for rank, names in HIGHER_TAXA.items() if word in names)
    if word.endswith(_GENERA_LIKE_PHYLA):
        return known
    return known | {rank for rank, ending in _ENDINGS.items() if ending.search(word)}


def is_latin_genus(word: str) -> bool:
    """As against a higher taxon, a cluster's code or an English filler."""
    english = word in UNASSIGNED or word in NO_GENUS or word in CLUSTER
    return word.isalpha() and len(word) > 3 and not english and not ranks_of(word)


def is_row_id(parts: list[str]) -> bool:
    """`OTU_12`, `ASV3`, a hash or a sequence: an id that means nothing outside its own table."""
    return bool(_ROW_ID.fullmatch(" ".join(parts)))


def has_digit(parts: list[str]) -> bool:
    return not all(part.isalpha() for part in parts)
