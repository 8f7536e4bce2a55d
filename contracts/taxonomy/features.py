"""Sum a table's features into harmonised taxa."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.declarations.base import Rank, Unnamed
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.taxonomy.agreement import in_family
from cohort_audit.contracts.taxonomy.ancestors import nearest_ancestor, under
from cohort_audit.contracts.taxonomy.catalogues import split_id, with_id
from cohort_audit.contracts.taxonomy.hosts import is_host
from cohort_audit.contracts.taxonomy.lineages import name_at_rank
from cohort_audit.contracts.taxonomy.spelling import feature_name, harmonise
from cohort_audit.contracts.taxonomy.words import words


def collapse(
    profiles: Profiles,
    names: Sequence[str],
    rank: Rank,
    agreed: Collection[str] = (),
    unnamed: Unnamed = "drop",
) -> tuple[Profiles, pd.DataFrame]:
    """The profiles at `rank`, features sorted by name, and the fate of each distinct raw name.

    `names` holds a lineage or a taxon name for each feature, and `agreed` the features that the studies
    name together (see `agreed_names`). The frame is sorted by raw name and has the columns raw_name, spelled,
    feature (None if dropped), fate and total. A fate is `kept` (as spelled), `respelled` (case, punctuation
    or `Candidatus`), `merged` (into a broader or older name), `split` (from its namesake in another family),
    `ancestor` (kept under that), `host` or `unnamed`.
    """
    of_column = raw_names(profiles.features, names, rank)
    raw_of_column, raws = pd.factorize(np.asarray(of_column, dtype=object), sort=True)
    hosts = {raw for raw, host in zip(of_column, host_columns(profiles.features, names), strict=True) if host}
    spelled = [None if raw in hosts else name_at_rank(raw, rank) for raw in raws]
    by_key = {_key(name): name for name in agreed}
    split = {name.partition(" (")[0] for name in agreed}

    def told_apart(raw: str, name: str | None) -> str | None:
        return (
            both if name in split and (both := in_family(name, harmonise(raw, "family"))) in agreed else name
        )

    def feature_of(raw: str, name: str | None) -> str | None:
        if feature := name and (by_key.get(_key(name)) or told_apart(raw, feature_name(raw, name, rank))):
            return feature
        ancestor = unnamed == "keep" and raw not in hosts and told_apart(raw, nearest_ancestor(raw, rank))
        return under(ancestor) if ancestor else None

    harmonised = list(map(feature_of, raws, spelled))
    feature_of_raw, features = pd.factorize(np.asarray(harmonised, dtype=object), sort=True)

    values = sparse.csr_array(profiles.values)
    feature_of_column = feature_of_raw[raw_of_column]
    named = np.flatnonzero(feature_of_column >= 0)
    membership = sparse.csr_array(
        (np.ones(len(named)), (named, feature_of_column[named])), shape=(len(names), len(features))
    )
    summed = values @ membership
    summed.sort_indices()

    fate = [
        "host" if raw in hosts else _fate(name, feature)
        for raw, name, feature in zip(raws, spelled, harmonised, strict=True)
    ]
    fates = pd.DataFrame(
        {
            "raw_name": pd.Series(raws, dtype="str"),
            "spelled": pd.Series(spelled, dtype=object),
            "feature": pd.Series(harmonised, dtype=object),
            "fate": pd.Series(fate, dtype="str"),
            "total": np.bincount(raw_of_column, weights=values.sum(axis=0), minlength=len(raws)),
        }
    )
    return Profiles(profiles.samples, tuple(features), summed), fates


def raw_names(ids: Sequence[str], names: Sequence[str], rank: Rank) -> list[str]:
    """The text by which each of a table's features is harmonised."""
    pairs = list(zip(ids, names, strict=True))
    if rank == "feature":
        # Two stacked tables may each have an `Otu1` of their own.
        meanings = Counter(id for id, _ in set(pairs))
        return [id if meanings[id] == 1 else f"{id} ({name})" for id, name in pairs]
    if rank == "species":
        return [_with_catalogue_id(id, name) for id, name in pairs]
    return list(names)


def host_columns(ids: Sequence[str], names: Sequence[str]) -> np.ndarray:
    texts = [name or id for id, name in zip(ids, names, strict=True)]
    hosts = set(filter(is_host, set(texts)))
    return np.array([text in hosts for text in texts], dtype=bool)


def _with_catalogue_id(id: str, name: str) -> str:
    """A taxonomy file gives the lineage, and leaves the catalogue's id in the table."""
    catalogue_id = split_id(id)[1]
    return with_id(name, catalogue_id) if catalogue_id and not split_id(name)[1] else name


def _key(name: str) -> str:
    return split_id(name)[1] or name


def _fate(spelled: str | None, feature: str | None) -> str:
    if feature is None:
        return "unnamed"
    if spelled is None or feature.endswith(under("")):
        return "ancestor"
    if feature != spelled and feature.endswith(")"):
        return "split"
    if spelled == feature:
        return "kept"
    return "respelled" if "".join(words(spelled)) == "".join(words(feature)) else "merged"
