"""The fixed table of synonyms, `reference/taxonomy.toml`."""

from cohort_audit.contracts import reference
from cohort_audit.contracts.taxonomy.epithets import stem

_TABLE = reference.table("taxonomy")

TABLE_VERSION: str = _TABLE["version"]

SYNONYMS: dict[tuple[str, str], str] = {
    (group["rank"], synonym.lower()): name
    for group in _TABLE["synonyms"]
    for name, synonyms in group["names"].items()
    for synonym in (name, *synonyms)
}
"""From a rank and a lower-case spelling to the feature's name."""

MOVED_SPECIES: dict[str, str] = {
    stem(spelling): name for name, former in _TABLE["moved_species"].items() for spelling in (name, *former)
}
"""From a species' name, without the ending of its gender, to its name today."""

HIGHER_TAXA: dict[str, frozenset[str]] = {
    rank: frozenset(name.lower() for name in names) for rank, names in _TABLE["higher_taxa"].items()
}
"""By rank, the names whose ending does not give their rank away."""

ORGANELLES = frozenset(name.lower() for name in _TABLE["hosts"]["organelles"])
ARTIFICIAL = frozenset(_TABLE["hosts"]["artificial"])
HOST_NAMES = frozenset(name.lower() for name in _TABLE["hosts"]["names"])
HOST_GENERA = frozenset(name.lower() for name in _TABLE["hosts"]["genera"])
