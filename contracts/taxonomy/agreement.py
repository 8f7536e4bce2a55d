"""The few names that one lineage cannot settle, because they depend on the project's other studies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.taxonomy.catalogues import split_id
from cohort_audit.contracts.taxonomy.lineages import name_at_rank
from cohort_audit.contracts.taxonomy.spelling import harmonise

# `p__Firmicutes_A` or `g__Blautia_A`; RDP's `Clostridium_XI` has a Roman numeral instead.
_GTDB_SUFFIX = re.compile(r"\b[pg]__[A-Z][a-z]+_(?![IVX]{2})[A-Z]{1,2}(_\d+)?\s*([;|]|$)")


def agreed_names(studies: Mapping[str, StudyProfiles], rank: Rank) -> frozenset[str]:
    """The features that `collapse` is to name otherwise than each study alone would."""
    if rank == "feature":
        _require_one_meaning(studies)
    if rank in ("species", "feature"):
        return frozenset(_one_label_for_each_id(list(studies.values())))
    lineages = [set(study.names) for study in studies.values()]
    if rank == "genus" and all(any(map(_GTDB_SUFFIX.search, own)) for own in lineages):
        return frozenset(_genera_of_other_families(set().union(*lineages)))
    return frozenset()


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
    families: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for lineage in lineages:
        feature, genus = harmonise(lineage, "genus"), name_at_rank(lineage, "genus")
        family = harmonise(lineage, "family")
        if feature and genus and family:
            families[feature][genus].add(family)
    for feature, by_genus in families.items():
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
