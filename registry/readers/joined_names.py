"""Taxon names that a script has pasted together. One alone proves nothing, so the whole table must agree."""

import re
from collections.abc import Callable
from dataclasses import replace

from cohort_audit.contracts.taxonomy.words import is_latin_genus, ranks_of
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.lineages import PREFIXES

_AFTER_SERIAL_ID = re.compile(r"(?i:z?otu|asv|sv)[_ ]?\d+[_:.;| -]+(?=[A-Z\[]|[a-z]__)(.+)")
_BEFORE_PREFIX = re.compile(r"(?:[ /:]+|(?<=[^_])_|(?<=__)_)(?=[pcofgs]__)")
_AFTER_DOMAIN = re.compile(r"(?:Bacteria|Archaea|Eukaryota|Fungi)([./:,] ?)[^;|]+")
# R writes a point for a space or a hyphen too, as in `Family.XI` and `Candidatus.Saccharimonas`.
_POINT_BETWEEN_RANKS = re.compile(r"(?<!Candidatus)\.(?=[A-Z][a-z])")
_TAXON_AND_GENUS = re.compile(r"([A-Z][a-z]+)[_:.;| ]+(([A-Z][a-z]+)[^;|]*)")
_NAMES_JUDGED = 500


def _without_serial_id(name: str) -> str:
    """`OTU12_Blautia`."""
    found = _AFTER_SERIAL_ID.fullmatch(name)
    return found[1] if found else name


def _with_semicolons(name: str) -> str:
    """`k__Bacteria_p__Firmicutes`, `Bacteria/Firmicutes`, `Bacteria.Firmicutes`."""
    if ";" in name or "|" in name:
        return name
    if "__" in name:
        return _BEFORE_PREFIX.sub(";", name) if re.match("[a-z]__", name) else name
    if found := _AFTER_DOMAIN.fullmatch(name):
        return _POINT_BETWEEN_RANKS.sub(";", name) if found[1] == "." else name.replace(found[1], ";")
    return name


def _with_ranks(name: str) -> str:
    """`Firmicutes;Blautia` and `Lachnospiraceae_Blautia`, as a plot's legend has them."""
    found = _TAXON_AND_GENUS.fullmatch(name)
    if not found or not is_latin_genus(found[3].lower()):
        return name
    ranks = ranks_of(found[1].lower())
    rank = next((rank for rank in ("phylum", "class", "order", "family") if rank in ranks), None)
    return f"{PREFIXES[rank]}__{found[1]};g__{found[2]}" if rank else name


def with_plain_lineages(deposit: Deposit) -> Deposit:
    steps: tuple[Callable[[str], str], ...] = (_without_serial_id, _with_semicolons, _with_ranks)
    for step in steps:
        names = deposit.names or deposit.features
        judged = sorted(set(names))[:: len(names) // _NAMES_JUDGED + 1]
        if 2 * sum(step(name) != name for name in judged) > len(judged):
            deposit = replace(deposit, names=list(map(step, names)))
    return deposit
