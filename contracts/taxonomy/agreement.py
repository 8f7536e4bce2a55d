"""The few names that one lineage cannot settle, because they depend on the project's other studies."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.taxonomy.catalogues import split_id
from cohort_audit.contracts.taxonomy.lineages import name_at_rank
from cohort_audit.contracts.taxonomy.spelling import harmonise

# `p__Firmicutes_A` or `g__Blautia_A`; RDP's `Clostridium_XI` has a Roman numeral instead.
_GTDB_SUFFIX = re.compile(r"\b[pg]__[A-Z][a-z]+_(?![IVX]{2})[A-Z]{1,2}(_\d+)?\s*([;|]|$)")
Families = dict[str, dict[str, set[str]]]
"""For each genus of a table and each family that holds it, how it is spelled there."""


def agreed_names(
    studies: Mapping[str, StudyProfiles], rank: Rank, sources: Collection[str]
) -> frozenset[str]:
    """The features that `collapse` is to name otherwise than each lineage alone would."""
    if rank == "feature":
        _require_one_meaning(studies)
    lineages = {study: set(profiles.names) for study, profiles in studies.items()}
    agreed: set[str] = set()
    if rank in ("species", "feature"):
        agreed.update(_one_label_for_each_id(list(studies.values())))
    if rank == "genus" and all(any(map(_GTDB_SUFFIX.search, own)) for own in lineages.values()):
        agreed.update(_genera_of_other_families(set().union(*lineages.values())))
    if rank in ("genus", "species"):
        agreed.update(_namesakes({study: _families(own, agreed) for study, own in lineages.items()}, sources))
    return frozenset(agreed)


def in_family(genus: str | None, family: str | None) -> str:
    return f"{genus} ({family})"


def _families(lineages: Iterable[str], settled: Collection[str] = ()) -> Families:
    found: Families = defaultdict(lambda: defaultdict(set))
    for lineage in lineages:
        feature, family = harmonise(lineage, "genus"), harmonise(lineage, "family")
        if feature and family and (genus := name_at_rank(lineage, "genus")) and genus not in settled:
            found[feature][family].add(genus)
    return found


def _namesakes(tables: Mapping[str, Families], sources: Collection[str]) -> Iterator[str]:
    """Genera of one name that a table puts in different families, as Greengenes does *Ruminococcus*.

    One keeps the plain name: the sources' before a benchmark's, so that adding a benchmark renames nothing;
    then the one that is spelled plainly, and the one that its family is named after.
    """
    for table in tables.values():
        for genus, families in table.items():
            claims = sorted(
                (
                    not any(family in tables[study].get(genus, ()) for study in tables if study in sources),
                    genus not in spellings,
                    not family.startswith(genus[:-2]),
                    family,
                )
                for family, spellings in (families.items() if len(families) > 1 else ())
            )
            yield from (in_family(genus, claim[-1]) for claim in claims[1:])


def _one_label_for_each_id(studies: Sequence[StudyProfiles]) -> Iterator[str]:
    labels = defaultdict(set)
    for feature in {feature for study in studies for feature in study.features.features}:
        if catalogue_id := split_id(feature)[1]:
            labels[catalogue_id].add(feature)
    for names in labels.values():
        if len(names) > 1:
            yield min(names, key=lambda name: (-name.count(" "), name))


def _genera_of_other_families(lineages: set[str]) -> Iterator[str]:
    """GTDB's genera that would be summed with those of another family, such as `Eubacterium_R`."""
    for feature, by_family in _families(lineages).items():
        genera = set().union(*by_family.values())
        by_genus = {genus: {f for f, held in by_family.items() if genus in held} for genus in genera}
        if not set.intersection(*by_genus.values()):
            home = by_genus.get(feature, set())
            yield from (genus for genus, own in by_genus.items() if own.isdisjoint(home))


def _require_one_meaning(studies: Mapping[str, StudyProfiles]) -> None:
    """`ASV1` is whatever came first in one run of the profiler. The lineages show when two runs are mixed."""
    first: dict[str, tuple[str, str]] = {}
    for study, profiles in sorted(studies.items()):
        genus_of = {name: harmonise(name, "genus") for name in set(profiles.names)}
        pairs = zip(profiles.deposited.features, profiles.names, strict=True)
        genera = {id: genus for id, name in pairs if (genus := genus_of[name])}
        shared = sorted(genera.keys() & first.keys())
        differing = [id for id in shared if first[id][1] != genera[id]]
        if 2 * len(differing) > len(shared):
            id = differing[0]
            raise InputError(
                f'features.rank = "feature" matches studies by their ids, but "{id}" is {genera[id]} in '
                f"{study} and {first[id][1]} in {first[id][0]}, and {len(differing):,} of {len(shared):,} "
                'shared ids differ so. Set rank = "genus", or give tables whose ids are the sequences.'
            )
        first = {id: (study, genus) for id, genus in genera.items()} | first
