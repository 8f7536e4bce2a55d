"""Turn a name as spelled into the one name that its taxon has here."""

import re
from functools import lru_cache

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.taxonomy.catalogues import split_id
from cohort_audit.contracts.taxonomy.epithets import agreeing, stem
from cohort_audit.contracts.taxonomy.hosts import is_host
from cohort_audit.contracts.taxonomy.lineages import name_at_rank, names_in
from cohort_audit.contracts.taxonomy.table import MOVED_SPECIES, SYNONYMS
from cohort_audit.contracts.taxonomy.words import CLUSTER, NO_GENUS, is_latin_genus, ranks_of, words

_HOMD_GROUP = re.compile(r"(?P<parent>[a-z]+) (?:.*? )??(?:f ?(?P<family>\d+) )?g ?(?P<genus>\d+)")
_ORAL_TAXON = re.compile(r"\b(?:hmt|hot|oral taxon) ?(\d+)")
_GTDB_SUFFIX = re.compile(r"[a-z]|([a-z] )?\d{4,}")  # Greengenes2 adds the number
_SPLIT_GENUS = re.compile(r"^([a-z]+)( sensu stricto| [a-z]{1,2}(?<!sp)| \d+)+(?= [a-z]{2})")
_ROMAN = re.compile(r"[ivx]+|xlv[ab]")
# A phage is named after its host, and is not of the host's genus.
_VIRUS = re.compile(r"[ _](pro)?(phage|virus)([ _]|$)", re.IGNORECASE)


@lru_cache(maxsize=2**16)  # a project's studies share most of their lineages
def harmonise(lineage: str, rank: Rank) -> str | None:
    """The feature that a lineage or a bare name belongs to at `rank`; None if it is unnamed there.

    The result depends on this one name and the fixed table alone, never on the other names of a study.
    """
    return None if is_host(lineage) else feature_name(lineage, name_at_rank(lineage, rank), rank)


def feature_name(lineage: str, spelled: str | None, rank: Rank) -> str | None:
    """As `harmonise`, given what `name_at_rank` found."""
    if spelled is None or rank == "feature" or split_id(spelled)[1]:
        return spelled
    parts = words(spelled)
    if rank == "genus":
        return None if _is_phage_of(parts[0], lineage) else _genus_moved_to(lineage) or _genus(parts)
    if rank == "species":
        species = _species(parts)
        return _listed("species", MOVED_SPECIES.get(stem(species), species))
    if rank in ranks_of(parts[0]) and _GTDB_SUFFIX.fullmatch(" ".join(parts[1:])):
        parts = parts[:1]
    return _listed(rank, _written(parts))


def _is_phage_of(genus: str, lineage: str) -> bool:
    return not genus.endswith("virus") and bool(_VIRUS.search(lineage))


def _genus_moved_to(lineage: str) -> str | None:
    """For a species' name alone. A lineage that states its genus is taken at its word."""
    species = name_at_rank(lineage, "species") if len(names_in(lineage)) == 1 else None
    moved = species and MOVED_SPECIES.get(stem(_species(words(species))))
    return moved.split()[0] if moved else None


def _listed(rank: str, name: str) -> str:
    return SYNONYMS.get((rank, name.lower()), name)


def _genus(parts: list[str]) -> str:
    group = _HOMD_GROUP.fullmatch(" ".join(parts))
    if group and ranks_of(group["parent"]):
        family = f"[F-{group['family']}]" if group["family"] else ""
        return _listed("genus", f"{group['parent'].capitalize()} {family}[G-{group['genus']}]")
    whole = _written(parts)
    if ("genus", whole.lower()) in SYNONYMS or not _is_part_of_genus(parts):
        return _listed("genus", whole)
    return _listed("genus", parts[0].capitalize())


def _is_part_of_genus(parts: list[str]) -> bool:
    """`Prevotella_7`, `Haemophilus_D` or `[Eubacterium]_brachy_group`, but not `AEGEAN-169_marine_group`."""
    if not is_latin_genus(parts[0]):
        return False
    if CLUSTER.isdisjoint(parts):
        return True
    return len(parts) == 3 and parts[1].isalpha() and parts[1] not in CLUSTER and parts[2] == "group"


def _species(parts: list[str]) -> str:
    text = _ORAL_TAXON.sub(r"hmt \1", " ".join(parts))
    group = _HOMD_GROUP.match(text)
    if group and ranks_of(group["parent"]) and text[group.end() :].startswith(" "):
        genus, rest = _genus(group[0].split()), text[group.end() :].replace("bacterium hmt", "sp hmt").split()
    else:
        head, *rest = _SPLIT_GENUS.sub(r"\1", text).split()
        if not is_latin_genus(head) or rest[0] in NO_GENUS or rest[0] in ("phage", "virus"):
            return _written(text.split())
        genus = _genus([head])
        rest[0] = agreeing(rest[0], head, genus)
    if rest[0] == "sp":
        return f"{genus} sp. {_written(rest[1:], capital=False)}".rstrip()
    is_epithet = rest[0].isalpha() and rest[0] not in ("hmt", "genomosp")
    return f"{genus} {rest[0] if is_epithet else _written(rest, capital=False)}"


def _written(parts: list[str], capital: bool = True) -> str:
    """One way to write any name, whatever its case and punctuation: `Ruminococcaceae UCG-014`."""
    text = ""
    for part in parts:
        is_code = (
            not part.isalpha() or (len(part) < 4 and part not in ("gut", "sp")) or _ROMAN.fullmatch(part)
        )
        word = part.upper() if is_code else part.capitalize() if capital and not text else part
        text += ("-" if part.isdigit() else " ") + word if text else word
    return text
