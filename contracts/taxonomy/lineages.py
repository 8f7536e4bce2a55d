"""Find the name at one rank in a lineage, or in a bare name, as the file spells it."""

import re
from functools import lru_cache

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.taxonomy.catalogues import split_id, with_id
from cohort_audit.contracts.taxonomy.table import HIGHER_TAXA
from cohort_audit.contracts.taxonomy.words import (
    CLUSTER,
    FILLERS,
    NO_GENUS,
    UNASSIGNED,
    has_digit,
    is_latin_genus,
    is_row_id,
    ranks_of,
    without_candidatus,
    words,
)

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species")
_BY_PREFIX = {prefix: rank for depth, rank in enumerate(RANKS) for prefix in (rank, rank[0], f"d_{depth}")}

# Before a prefix, a comma (SINTAX) or a dot (R's make.names) separates ranks too.
_SEPARATOR = re.compile(r"[;|]|[.,](?=\s*(?:[a-z]|d_\d)__)|,(?=[a-z]:)", re.IGNORECASE)
_PREFIX = re.compile(
    rf"(d_\d+|sk|kingdom|{'|'.join(RANKS)}|[a-z])(?:__|:|(?<=^[dkpcofgs])_(?![0-9]))", re.IGNORECASE
)
_OUTER_PREFIX = re.compile(r"^[a-z]__(?=[a-z]__)", re.IGNORECASE)
# `un_f_Lachnospiraceae`, `norank_o__RF39`. A long word may be a genus: `Clostridium_P_perfringens`.
_PLACEHOLDER = re.compile(
    rf"([a-z]__)?(?:(?:[a-z]{{2,3}}|{'|'.join(sorted(UNASSIGNED))})[_ .]([dkpcofg])[_ .]+)+([a-z\[].*)",
    re.IGNORECASE,
)
_UNCLASSIFIED = re.compile(r"[_ .]unclassified$", re.IGNORECASE)
# A family of uncertain place is a family all the same: `Clostridiales Family XIII. Incertae Sedis`.
_NUMBERED_FAMILY = re.compile(
    r"(?:(\w+ales)[_ ]?)?(?:family|incertae.?sedis)[_ .]?([ivx]+)(?:[_ .]*incertae.?sedis)?", re.IGNORECASE
)
_CONFIDENCE = re.compile(r"\([\d.]+\)$")
_SPACE_AND_QUOTES = " \t\r\n\xa0\"'"
# Anaerolineae and Caldilineae are classes, though they end like a suborder.
_INTERMEDIATE = re.compile(r"(root|cellular organisms|.* group|\w+(ati|idae|(?<!l)ineae))$", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[^\W_][^\s_.]*")
# R turns `[Eubacterium]` into `X.Eubacterium.`; NCBI has `uncultured Prevotella sp.`.
_NOT_OF_THE_NAME = re.compile(r"^(x\.(?=[a-z]+\.)|uncultured[ _](?=\w+[ _]sp\b))", re.IGNORECASE)
_UNKNOWN_SPECIES_OF = re.compile(r"^(unknown|uncultured)[ _.]", re.IGNORECASE)  # mOTUs
_HOMD_GROUP = re.compile(r".+[\[ ]g-?\d+\]", re.IGNORECASE)
# DADA2 lists every epithet that fits, as `mitis/oralis`; the others are SILVA's genera.
_NO_ONE_SPECIES = re.compile(r"^[a-z]+(/[a-z]+)+$|(sensu.stricto.?\d*|\].\w+.group)$", re.IGNORECASE)
# `Olsenella uli`, as against a code (`CAG`, `UBA`, `OTU`) or a numeral (`III`).
_SHORT_EPITHET = re.compile(r"(?!uba|[ivxl]+[ab]?$)[a-z]{2}[aeimsx]")
_GTDB_CODE = re.compile(r"cag|uba\d+")


@lru_cache(maxsize=2**16)
def name_at_rank(lineage: str, rank: Rank) -> str | None:
    """The name that a lineage or a bare name gives at `rank`, as spelled; None if it gives none."""
    if rank == "feature":
        return None if _is_remainder(lineage) else lineage.strip()
    lineage, catalogue_id = split_id(lineage)
    if catalogue_id is None:
        return _name_in_lineage(lineage, rank)
    if rank != "species":
        return _name_in_lineage(_UNKNOWN_SPECIES_OF.sub("", lineage), rank)
    species = _name_in_lineage(lineage, rank)
    if species and (catalogue_id in species or _has_epithet(words(species))):
        return species
    lowest = [name for name in names_in(lineage) if name and name != "NA"][-1:]
    return with_id("".join(lowest).replace("_", " "), catalogue_id)


def names_in(lineage: str) -> list[str]:
    """Each rank's name, without its prefix."""
    return [part[found.end() :] if (found := _PREFIX.match(part)) else part for part in _parts(lineage)]


def _parts(lineage: str) -> list[str]:
    """Each rank's text. A placeholder gives way to the ancestor that it names."""
    parts = [_trimmed(part) for part in _SEPARATOR.split(lineage)]
    for at, part in enumerate(parts):
        if found := _PLACEHOLDER.fullmatch(part):
            by_position = len(parts) > 1 and not found[1]
            parts[at] = "" if by_position else f"{found[2]}__{_UNCLASSIFIED.sub('', found[3])}"
    return parts


def _is_remainder(id: str) -> bool:
    """The row in which a profiler puts all that it could not assign; mOTUs calls it `-1`."""
    name = " ".join(words(id))
    return name in FILLERS or name in UNASSIGNED or id.strip() == "-1"


def _has_epithet(parts: list[str]) -> bool:
    return _is_binomial(parts) and parts[1].isalpha() and parts[1] != "sp"


def _name_in_lineage(lineage: str, rank: Rank) -> str | None:
    parts = _parts(lineage)
    names = _by_prefix(parts) or _by_position(parts)
    if rank == "species":
        return _species(names) if names else _species({"species": parts[0]})
    if not names:
        return _bare_genus(parts[0]) if rank == "genus" else _bare_higher(parts[0], rank)
    if rank == "genus" and "genus" not in names:
        return _bare_genus(names.get("species", ""), is_species=len(names) == 1)
    name = names.get(rank, "")
    if rank == "family" and (numbered := _NUMBERED_FAMILY.fullmatch(name)):
        name = f"{numbered[1] or ''} Family {numbered[2]}".lstrip()
    if rank == "genus" and _only_ends_like_a_phylum(names):
        return name
    if not _is_named(name, rank) or _repeats_parent(names, rank):
        return None
    if rank == "family" and words(name)[0] == "family" and _is_named(names.get("order", ""), "order"):
        return f"{names['order']} {name}"  # Bacillales and Clostridiales each have a Family XI
    return name


def _trimmed(part: str) -> str:
    return _CONFIDENCE.sub("", part.strip(_SPACE_AND_QUOTES)).strip(_SPACE_AND_QUOTES)


def _by_prefix(parts: list[str]) -> dict[str, str]:
    # Kraken's rank code gives one prefix, and a database built from GTDB has another in the name.
    parts = [_OUTER_PREFIX.sub("", part) for part in parts]
    matches = filter(None, map(_PREFIX.match, parts))
    return {
        _BY_PREFIX.get(match[1].lower(), "domain"): match.string[match.end() :].strip(_SPACE_AND_QUOTES)
        for match in matches
    }


def _by_position(parts: list[str]) -> dict[str, str]:
    """Ranks by counting from the domain or, in a lineage of another depth, from the family or order."""
    if not any(parts[1:]):
        return {}
    # NCBI and RDP put kingdoms, clades, subclasses and suborders between the main ranks.
    family = _first_of(parts, "family")
    above = len(parts) - 1 if family is None else family
    if family is not None or len(parts) > len(RANKS) or _INTERMEDIATE.match(parts[0]):
        parts = [part for part in parts[:above] if not _INTERMEDIATE.match(part)] + parts[above:]
    names = dict(zip(RANKS, parts, strict=False))
    from_domain = parts[0].lower() in HIGHER_TAXA["domain"]
    for anchor in ("family", "order", "class", "phylum"):
        place = _first_of(parts, anchor)
        if place is None:
            continue
        shift = RANKS.index(anchor) - place
        if from_domain and shift >= 0:
            return names
        shifted = {rank: parts[at] for at, rank in enumerate(RANKS, -shift) if 0 <= at < len(parts)}
        return shifted | {"phylum": parts[1]} if from_domain else shifted
    return names


def _first_of(parts: list[str], rank: str) -> int | None:
    """The place of the first name that is plainly of this rank."""
    for place, part in enumerate(parts):
        if part.isalpha() and ranks_of(part.lower()) == {rank}:
            return place
    return None


def _is_named(name: str, rank: str) -> bool:
    parts = words(name)
    if " ".join(parts) in FILLERS or not UNASSIGNED.isdisjoint(parts):
        return False
    if rank == "phylum":
        return parts[0] not in HIGHER_TAXA["domain"]
    if not NO_GENUS.isdisjoint(parts):
        return False
    ranks = ranks_of(parts[0])
    if not ranks or rank in ranks or (rank == "class" and "phylum" in ranks):
        return True
    # A higher taxon's name counts only with a cluster's code: `Lachnospiraceae_UCG-004`, `[G-2]`.
    code = words(re.sub(r"\(.*?\)", "", name))[1:]
    is_filler = " ".join(code) in RANKS or not {"sp", "cyanobacterium"}.isdisjoint(code)  # `Bacillales Order`
    return not is_filler and (has_digit(code) or not CLUSTER.isdisjoint(code))


def _only_ends_like_a_phylum(names: dict[str, str]) -> bool:
    """A phylum's name fills the genus only where the family is unknown, too."""
    genus, family = names["genus"].lower(), names.get("family", "").lower()
    like_a_phylum = genus.isalpha() and genus.endswith("ota")
    return like_a_phylum and family.endswith("aceae") and genus != names.get("phylum", "").lower()


def _repeats_parent(names: dict[str, str], rank: str) -> bool:
    """SILVA, as QIIME 2 ships it, fills unnamed ranks with the name above. GTDB repeats codes on purpose."""
    if rank in ("phylum", "class"):
        return False
    name = words(names[rank])
    return name == words(names.get(RANKS[RANKS.index(rank) - 1], "")) and not _GTDB_CODE.fullmatch(name[0])


def _bare_genus(name: str, is_species: bool = False) -> str | None:
    name = _NOT_OF_THE_NAME.sub("", name)
    # The genus is all that precedes it in `Prevotella_9_unclassified`. A bare code may be of any rank.
    if is_species or any(map(is_latin_genus, words(name)[:1])):
        name = _UNCLASSIFIED.sub("", name)
    parts = words(name)
    if not parts or is_row_id(parts) or " ".join(parts) in FILLERS:
        return None
    if group := _HOMD_GROUP.match(name):
        return group[0]
    if _is_binomial(parts):
        plain = without_candidatus(name)
        first = _FIRST_WORD.search(plain)
        return name[: len(name) - len(plain) + first.end()] if first else None
    return name if _is_named(name, "genus") and "sp" not in parts[1:] else None


def _is_binomial(parts: list[str]) -> bool:
    """`Rothia_aeria` or `GGB1022_SGB1315`, as against `Prevotella_7` or `[Eubacterium]_brachy_group`."""
    if len(parts) < 2 or parts[1] in NO_GENUS or parts[1] == "sensu" or CLUSTER & {parts[1], parts[-1]}:
        return False
    if re.fullmatch(r"sgb\d+|sp\d{6,}", parts[1]):
        return not ranks_of(parts[0])
    is_epithet = parts[1] == "sp" or (parts[1].isalpha() and not re.fullmatch(r"..?|[ivxl]+[ab]?", parts[1]))
    return is_latin_genus(parts[0]) and is_epithet


def _bare_higher(name: str, rank: str) -> str | None:
    parts = words(name)
    if not _is_named(name, rank) or is_row_id(parts):
        return None
    if _is_binomial(parts) or (len(parts) > 1 and not NO_GENUS.isdisjoint(parts) and parts[0] != "candidate"):
        return None
    ranks = ranks_of(parts[0])
    if len(parts) > 1:
        return name if rank in ranks or has_digit(parts) or not CLUSTER.isdisjoint(parts) else None
    return name if rank in ranks or not (ranks or is_latin_genus(parts[0])) else None


def _species(names: dict[str, str]) -> str | None:
    """A binomial, also where the lineage holds the epithet alone, or a name with a strain's code."""
    name, genus = names.get("species", ""), names.get("genus", "")
    parts = words(name)
    if " ".join(parts) in FILLERS or is_row_id(parts) or _NO_ONE_SPECIES.search(name):
        return None
    if not UNASSIGNED.isdisjoint(parts):
        return name if re.fullmatch(r"sgb\d+", parts[-1]) else None
    if _is_named(genus, "genus") and parts[0] != words(genus)[0] and _lacks_genus(parts):
        name = f"{genus} {name}"
        parts = words(name)
    if len(parts) < 2 or parts[0] in ("human", "mouse", "gut"):
        return None
    if ranks_of(parts[0]) or "sp" in parts or "spp" in parts or not NO_GENUS.isdisjoint(parts):
        return name if has_digit(parts[1:]) else None
    return name if any(len(part) > 3 for part in parts[1:]) or _SHORT_EPITHET.fullmatch(parts[1]) else None


def _lacks_genus(parts: list[str]) -> bool:
    """Greengenes and HOMD write `s__mitis`, `s__sp._HMT_223` and `s__oralis_subsp._dentisani`."""
    return (
        len(parts) == 1
        or parts[0] in ("sp", "bacterium")
        or parts[1] in ("subsp", "clade", "hmt", "not", "nvp")
    )
