"""The fixed table of synonyms, `reference/taxonomy.toml`."""

import tomllib
from importlib.resources import files

_TABLE = tomllib.loads(
    (files("cohort_audit.contracts") / "reference" / "taxonomy.toml").read_text(encoding="utf-8")
)

TABLE_VERSION: str = _TABLE["version"]

SYNONYMS: dict[tuple[str, str], str] = {
    (group["rank"], synonym.lower()): name
    for group in _TABLE["synonyms"]
    for name, synonyms in group["names"].items()
    for synonym in (name, *synonyms)
}
"""From a rank and a lower-case spelling to the feature's name."""

HIGHER_TAXA: dict[str, frozenset[str]] = {
    rank: frozenset(name.lower() for name in names) for rank, names in _TABLE["higher_taxa"].items()
}
"""By rank, the names whose ending does not give their rank away."""
