"""What the readers need to know of taxon names: whether a text is one, and how ranks are joined."""

import re
from collections.abc import Sequence

from cohort_audit.registry.readers.columns import letters

PREFIXES = {
    "domain": "d",
    "superkingdom": "d",
    "kingdom": "k",
    "phylum": "p",
    "class": "c",
    "order": "o",
    "family": "f",
    "genus": "g",
    "species": "s",
}

PREFIX = re.compile(r"([a-z]|sk|D_\d+)__")
_LINEAGE = re.compile(r"(^|[;|.] ?)([dkpcofgs]|D_\d+)__|^(Bacteria|Archaea|Eukaryota|Fungi|Root)\b.*[;|]")
_OPAQUE = re.compile(
    r"[ACGTUN]{30,}|[0-9a-f]{32,40}|X[0-9a-f]{32}|X?\d+(\.\d+\.\d+)?"
    r"|(z?otu|asv|r?sv|seq|denovo|feature)[_ .-]?\d+|RSV_[a-z]+\d+|OTU_\d+\.\d+|New\.\w*OTU\d+",
    re.I,
)
_PROBE = re.compile(r"\S+_(at|st)|AFFX-\S+|ILMN_\d+|A_\d+_P\d+|ENS[A-Z]*[GT]\d+(\.\d+)?|\d+")
_LATIN = re.compile(
    r"[A-Z][a-z]+(coccus|ella|bacter|bacterium|bacillus|monas|myces|oides|ia|aceae|ales|philus|nema|spira|ium)\b"
    r"|[A-Z][a-z]{4,}[_ ][a-z]{4,}$"
)
_UNPLACED = re.compile(
    r"(un(assigned|classified|known|identified|annotated|cultured|mapped)|others?|rest|remainder|-1|"
    r"no[ _]hits?|archaea|eukaryot|fungi|viruses|chloroplast|host|human|homo)(?![a-z]{2})",
    re.I,
)
# The first word, or a capitalised one, with the ending of a Latin noun.
_LATIN_WORD = re.compile(
    r"(^[^A-Za-z0-9]*[a-z]|[A-Z])[a-z]{2,}(a|ae|u[sm]|[aeio]s|[eo]r|[aei]x|io|on|[ae]ns)(?![a-z])|virus|phage"
)
_SHORT_CODE = re.compile(r"[A-Za-z]{1,2}[_ ]?\d{0,4}")


def is_unplaced(text: str) -> bool:
    """A row for the reads that got no finer name, which are part of a sample all the same."""
    return _UNPLACED.match(text) is not None


def reads_as_taxon(text: str) -> bool:
    """A generous test, which about one in ten names of metabolites or genes passes too."""
    latin = _LATIN_WORD.search(text.capitalize() if text.isupper() and text.isalpha() else text)
    return bool(latin or is_lineage(text) or is_unplaced(text))


def could_be_taxon(text: str) -> bool:
    return reads_as_taxon(text) or bool(_SHORT_CODE.fullmatch(text)) or is_opaque(text)


def are_latin(names: Sequence[str]) -> bool:
    """Many plainly name a taxon. The commonest endings are borne by only about half of the genera."""
    return 3 * sum(_LATIN.match(name) is not None for name in names) > len(names)


def is_lineage(text: str) -> bool:
    return _LINEAGE.search(text) is not None


def is_opaque(feature: str) -> bool:
    """An id that names no taxon: a sequence, its hash, or a serial number."""
    return _OPAQUE.fullmatch(feature) is not None


def is_probe(feature: str) -> bool:
    """An id that is no gene symbol."""
    return _PROBE.fullmatch(feature) is not None


def looks_like_feature(text: str) -> bool:
    if text.lstrip("X").replace(".", "").isdigit():
        return False
    return is_lineage(text) or is_opaque(text) or is_probe(text) or _LATIN.match(text) is not None


def rank_columns(columns: Sequence[str]) -> list[int]:
    """The columns that are named after a rank, from the highest rank down."""
    order = list(PREFIXES)
    found = [(order.index(name), at) for at, name in enumerate(map(letters, columns)) if name in PREFIXES]
    return [position for _, position in sorted(found)]


def joined_ranks(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> list[str]:
    """One lineage for each row of a table that has a column for each rank."""
    ranks = rank_columns(headings)
    if ranks:
        prefixes = [PREFIXES[letters(headings[position])] for position in ranks]
    else:  # phyloseq's Rank1, Rank2, …
        ranks = list(range(min(7, len(columns))))
        prefixes = list("kpcofgs"[: len(ranks)])
    return [
        ";".join(_prefixed(prefix, name) for prefix, name in zip(prefixes, row, strict=True))
        for row in zip(*(columns[position] for position in ranks), strict=True)
    ]


def _prefixed(prefix: str, name: str) -> str:
    return name if PREFIX.match(name) else f"{prefix}__{'' if name == 'NA' else name}"
