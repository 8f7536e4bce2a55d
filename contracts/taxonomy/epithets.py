"""An epithet that is an adjective takes the gender of its genus: `parvula` becomes `parvulum`."""

import re

_MASCULINE, _FEMININE, _NEUTER = range(3)
_ENDINGS = (
    *((f"{stem}is", f"{stem}is", f"{stem}e") for stem in ("al", "ar", "il", "ens", "form")),
    ("us", "a", "um"),
)
_ANY_ENDING = re.compile(r"(us|a|um|is|e)$")


def stem(epithet: str) -> str:
    return _ANY_ENDING.sub("", epithet)


def agreeing(epithet: str, old_genus: str, new_genus: str) -> str:
    """An epithet that does not agree with its old genus is a noun, such as `megaterium`, and stays."""
    old, new = _gender(old_genus.lower()), _gender(new_genus.lower())
    for endings in _ENDINGS:
        if epithet.endswith(endings[old]) and not epithet.endswith("cola"):
            return epithet.removesuffix(endings[old]) + endings[new]
    return epithet


def _gender(genus: str) -> int:
    if genus == "bacteroides" or genus.endswith("cola"):
        return _MASCULINE
    if genus.endswith(("um", "plasma", "nema", "oides")):
        return _NEUTER
    return _FEMININE if genus.endswith(("a", "opsis", "monas")) else _MASCULINE
