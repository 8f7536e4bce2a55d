"""Sum a table's features into harmonised taxa."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.taxonomy.lineages import name_at_rank
from cohort_audit.contracts.taxonomy.spelling import feature_name
from cohort_audit.contracts.taxonomy.words import words


def collapse(profiles: Profiles, names: Sequence[str], rank: Rank) -> tuple[Profiles, pd.DataFrame]:
    """The profiles at `rank`, features sorted by name, and the fate of each distinct raw name.

    `names` holds a lineage or a taxon name for each feature. The frame is sorted by raw name and has the
    columns raw_name, spelled, feature (None if dropped), fate and total. A fate is `kept` (as spelled),
    `respelled` (case, punctuation or `Candidatus`), `merged` (into a broader or older name) or `unnamed`.
    """
    raw_of_column, raw_names = pd.factorize(np.asarray(names, dtype=object), sort=True)
    spelled = [name_at_rank(raw, rank) for raw in raw_names]
    harmonised = [feature_name(raw, name, rank) for raw, name in zip(raw_names, spelled, strict=True)]
    feature_of_raw, features = pd.factorize(np.asarray(harmonised, dtype=object), sort=True)

    values = sparse.csr_array(profiles.values)
    feature_of_column = feature_of_raw[raw_of_column]
    named = np.flatnonzero(feature_of_column >= 0)
    membership = sparse.csr_array(
        (np.ones(len(named)), (named, feature_of_column[named])), shape=(len(names), len(features))
    )
    summed = values @ membership
    summed.sort_indices()

    fates = pd.DataFrame(
        {
            "raw_name": pd.Series(raw_names, dtype="str"),
            "spelled": pd.Series(spelled, dtype=object),
            "feature": pd.Series(harmonised, dtype=object),
            "fate": pd.Series(map(_fate, spelled, harmonised), dtype="str"),
            "total": np.bincount(raw_of_column, weights=values.sum(axis=0), minlength=len(raw_names)),
        }
    )
    return Profiles(profiles.samples, tuple(features), summed), fates


def _fate(spelled: str | None, feature: str | None) -> str:
    if spelled is None or feature is None:
        return "unnamed"
    if spelled == feature:
        return "kept"
    return "respelled" if "".join(words(spelled)) == "".join(words(feature)) else "merged"
