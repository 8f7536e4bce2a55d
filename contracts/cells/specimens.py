"""Read what a depositor's free text says about a specimen, by `reference/specimens.toml`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from cohort_audit.contracts import headings, reference


@dataclass(frozen=True)
class Specimen:
    name: str
    """Canonical: `tongue`, `saliva`, `feces`, `oral`."""
    site: str
    """One of the five body sites, `blank`, `mock`, or `other` for a known specimen of none of them."""
    generic: bool
    """The text names the site alone, so it agrees with any specimen of that site."""


_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_LONGEST_PHRASE = 5  # words
_LONGEST_RUN = 60  # letters of words run together


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _key(phrase: str) -> str:
    return "".join(_tokens(phrase))


_DATA = reference.table("specimens")


def _phrases(section: str) -> dict[str, Specimen]:
    return {
        _key(phrase): Specimen(name, site, generic=name == site and site not in ("blank", "mock"))
        for site, names in _DATA[section].items()
        for name, phrases in names.items()
        for phrase in (phrases if section == "hints" else [name, *phrases])
    }


_NAMES, _HINTS = _phrases("names"), _phrases("hints")
_PLACEHOLDERS, _NEGATIONS, _CONDITIONS, _SILENT, _FILLERS = (
    frozenset(map(_key, _DATA[section]))
    for section in ("placeholders", "negations", "conditions", "silent", "fillers")
)
_KNOWN = frozenset({*_NAMES, *_HINTS, *_CONDITIONS, *_SILENT, *_FILLERS})

NO_BODY_SITE = frozenset({"blank", "mock", "other"})
"""These agree with each other: a mock community is rightly also filed as a culture, and a blank as water."""
MOUTH_LIKE = frozenset(_DATA["mouth_like"])
"""Names of gut specimens that hold swallowed mouth bacteria; the site screen must not judge them as stool."""


def is_placeholder(text: str) -> bool:
    """Whether the text stands for a missing value: empty, `NA`, `not provided`, `missing: control sample`."""
    if "+" in text:  # a positive test result, though it has no letters
        return False
    return _key(text) in _PLACEHOLDERS or _key(text.partition(":")[0]) == "missing"


def classify(text: str) -> Specimen | None:
    """The specimen that the text names; None if it names none that is known, or several sites."""
    named = specimens_named(text)
    return named[0] if len(named) == 1 else None


@lru_cache(maxsize=2**16)
def specimens_named(text: str) -> tuple[Specimen, ...]:
    """One specimen for each site that the text names, sorted by site. More than one is a conflict."""
    if is_placeholder(text):
        return ()
    terms = list(_affirmed(_terms(text)))
    named = {_NAMES[term] for term in terms if term in _NAMES}
    hinted = {_HINTS[term] for term in terms if term in _HINTS}
    sites = {specimen.site for specimen in named or hinted}
    return tuple(_most_specific(site, named, hinted) for site in sorted(sites))


def _most_specific(site: str, *tiers: set[Specimen]) -> Specimen:
    for tier in tiers:
        specific = [specimen for specimen in tier if specimen.site == site and not specimen.generic]
        if len(specific) == 1:
            return specific[0]
        if specific:
            break
    return Specimen(site, site, generic=True)


def _affirmed(terms: list[str]) -> Iterator[str]:
    padded = ["", *terms, ""]
    for before, term, after in zip(padded, terms, padded[2:], strict=False):
        if before not in _NEGATIONS and after not in _CONDITIONS:
            yield term


def _terms(text: str) -> list[str]:
    """The text as known phrases, longest first, and the words between them."""
    tokens = [
        word
        for token in _tokens(headings.CAMEL_CASE.sub(" ", text))
        for word in _pulled_apart(token) or [token]
    ]
    terms, start = [], 0
    while start < len(tokens):
        stops = range(min(start + _LONGEST_PHRASE, len(tokens)), start, -1)
        matches = ((known, stop) for stop in stops if (known := _known("".join(tokens[start:stop]))))
        term, start = next(matches, (tokens[start], start + 1))
        terms.append(term)
    return terms


def _known(key: str) -> str | None:
    if key in _KNOWN:
        return key
    return key[:-1] if key.endswith("s") and key[:-1] in _KNOWN else None


@lru_cache(maxsize=2**16)
def _pulled_apart(token: str) -> tuple[str, ...]:
    """The known words that make up the whole token, if any do: `coral` and `temporal` hold no `oral`."""
    if _known(token):
        return (token,)
    if len(token) <= _LONGEST_RUN:
        for cut in range(len(token) - 3, 2, -1):
            if (token[:cut] in _KNOWN or token[:cut] == "non") and (rest := _pulled_apart(token[cut:])):
                return (token[:cut], *rest)
    return ()


def names_blank(text: str) -> bool:
    return any(named.site == "blank" for named in specimens_named(text))
