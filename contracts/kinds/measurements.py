"""Pathways, metabolites, proteins or any other numbers, under the names that they have.

A measurement that a study does not list is unknown there. Zero would be a claim: it is the mean of a scaled
table, and a feature that is zero throughout one study tells a model which study it is looking at.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles, ValueUnit
from cohort_audit.contracts.kinds.kind import FeatureKind
from cohort_audit.contracts.screens import array_duplicates

# The units of HUMAnN's tables, whose values mean something only beside the rest of their sample.
_PARTS_OF_A_WHOLE = ("counts", "proportions", "percent")


def _harmonise(
    deposited: Profiles, names: Sequence[str], value_unit: ValueUnit, rank: Rank
) -> tuple[Profiles, pd.DataFrame]:
    """A name that stands twice is left out, since nothing tells which of the two another study means."""
    values = np.asarray(deposited.values, dtype=float)
    times = Counter(names)
    measured = ~np.isnan(values).all(axis=0)
    fates = [
        "unnamed" if not name else "repeated" if times[name] > 1 else "kept" if has_values else "empty"
        for name, has_values in zip(names, measured, strict=True)
    ]
    kept = sorted((column for column, fate in enumerate(fates) if fate == "kept"), key=names.__getitem__)
    matrix = values[:, kept]
    if value_unit in _PARTS_OF_A_WHOLE:
        totals = np.nansum(matrix, axis=1, keepdims=True)
        matrix = 1e6 * matrix / np.where(totals > 0, totals, 1)
    frame = pd.DataFrame(
        {
            "raw_name": list(deposited.features),
            "spelled": list(names),
            "feature": pd.Series(
                [name if fate == "kept" else None for name, fate in zip(names, fates, strict=True)],
                dtype=object,
            ),
            "fate": fates,
            "total": np.nan,
        }
    )
    return Profiles(deposited.samples, tuple(names[column] for column in kept), matrix), frame


def _describe(profiles: StudyProfiles, rank: Rank) -> str:
    before, after = len(profiles.deposited.features), len(profiles.features.features)
    how = "scaled to parts per million" if profiles.value_unit in _PARTS_OF_A_WHOLE else "kept as they are"
    summary = f"values {how}; {before:,} features to {after:,} measurements"
    return "; ".join([summary, *map(str, profiles.losses)])


MEASUREMENTS = FeatureKind(
    title="measurements",
    traits=frozenset(),
    absent=math.nan,
    profile_keys=frozenset(),
    harmonise=_harmonise,
    harmonised_unit="linear",
    describe=_describe,
    find_duplicates=array_duplicates.find_duplicates,
    transform="none",
)
