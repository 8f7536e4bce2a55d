"""What a feature's name says that it is, by `reference/not_features.toml`."""

import re
from functools import lru_cache

from cohort_audit.contracts import reference

_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]+")
_LINEAGE = re.compile(r"__|[;|]")
_LATIN = re.compile(r"[a-z]{3,}(a|ae|[aeiou]s|[ae]ns|um|[cs]ter|[fg]er|ctor|on|io|[aeiy]x)")
_NAMED_AFTER_DISEASES = ("virus", "viroid", "phage", "plasma", "bacterium")
_LONGEST_HEADING = 4  # words; a longer name describes a gene or a pathway
_LISTS = {key: frozenset(words) for key, words in reference.table("not_features").items()}


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).casefold())


def _heading_words(name: str) -> list[str]:
    words = _words(name)
    is_organism = is_lineage(name) or any(word.endswith(_NAMED_AFTER_DISEASES) for word in words)
    return [] if is_organism or len(words) > _LONGEST_HEADING else words


@lru_cache(maxsize=2**16)
def names_outcome(name: str) -> bool:
    words = _heading_words(name)
    return " ".join(words) in _LISTS["whole_outcomes"] or not _LISTS["outcomes"].isdisjoint(words)


@lru_cache(maxsize=2**16)
def names_clinical_value(name: str) -> bool:
    return not _LISTS["clinical"].isdisjoint(_heading_words(name))


def is_lineage(name: str) -> bool:
    return bool(_LINEAGE.search(name))


@lru_cache(maxsize=2**16)
def looks_latin(name: str) -> bool:
    return any(_LATIN.fullmatch(word) for word in _words(name))
