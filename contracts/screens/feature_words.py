"""What a feature's name says that it is, by `reference/not_features.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files

_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]+")
_LINEAGE = re.compile(r"__|[;|]")
_LATIN = re.compile(r"[a-z]{3,}(a|ae|[aeiou]s|[ae]ns|um|er|or|on|io|[aeiy]x)")
_LONGEST_HEADING = 4  # words; a longer name describes a gene or a pathway


@cache
def _lists() -> dict[str, frozenset[str]]:
    text = (files("cohort_audit.contracts") / "reference" / "not_features.toml").read_text(encoding="utf-8")
    return {key: frozenset(words) for key, words in tomllib.loads(text).items()}


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).casefold())


def _heading_words(name: str) -> list[str]:
    words = _words(name)
    is_organism = _LINEAGE.search(name) or any(word.endswith(("virus", "phage")) for word in words)
    return [] if is_organism or len(words) > _LONGEST_HEADING else words


def names_outcome(name: str) -> bool:
    words = _heading_words(name)
    return " ".join(words) in _lists()["whole_outcomes"] or not _lists()["outcomes"].isdisjoint(words)


def names_clinical_value(name: str) -> bool:
    return not _lists()["clinical"].isdisjoint(_heading_words(name))


def looks_like_taxon(name: str) -> bool:
    """A lineage, or a name with a word that ends as Latin names do."""
    return bool(_LINEAGE.search(name)) or any(_LATIN.fullmatch(word) for word in _words(name))
