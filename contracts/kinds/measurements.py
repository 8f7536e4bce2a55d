"""Pathways, metabolites, proteins or any other numbers, under the names that they have.

A measurement that a study does not list is unknown there. Zero would be a claim: it is the mean of a scaled
table, and a feature that is zero throughout one study tells a model which study it is looking at.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles, ValueUnit
from cohort_audit.contracts.features.scales import PARTS_OF_A_WHOLE
from cohort_audit.contracts.kinds.kind import FeatureKind

_READ_AS = {
    "linear": "amounts, whose logarithms are modelled",
    "log": "logarithms or scores, modelled as they are",
    "log2": "logarithms, modelled as they are",
    "log10": "logarithms, modelled as they are",
    "ct": "qPCR cycles, negated so that a higher value means more",
}


def _harmonise(
    deposited: Profiles, names: Sequence[str], value_unit: ValueUnit, settings: FeatureSettings
) -> tuple[Profiles, pd.DataFrame]:
    values = np.asarray(deposited.values, dtype=float)
    measured = ~np.isnan(values).all(axis=0)
    kept = sorted(np.flatnonzero(measured).tolist(), key=names.__getitem__)
    matrix = values.take(kept, axis=1)
    if value_unit in PARTS_OF_A_WHOLE:  # such values mean something only beside the rest of their sample
        totals = np.nansum(matrix, axis=1, keepdims=True)
        matrix = 1e6 * matrix / np.where(totals > 0, totals, 1)
    frame = pd.DataFrame({"raw_name": list(deposited.features), "spelled": list(names), "fate": "kept"})
    frame = frame.assign(feature=frame["spelled"].where(measured), total=np.nan)
    frame.loc[~measured, "fate"] = "empty"
    return Profiles(deposited.samples, tuple(names[column] for column in kept), matrix), frame


def _describe(profiles: StudyProfiles, rank: Rank) -> str:
    before, after = len(profiles.deposited.features), len(profiles.features.features)
    how = _READ_AS.get(profiles.value_unit, "parts of a whole, scaled to parts per million")
    summary = f"read as {how}; {before:,} features to {after:,} measurements"
    return "; ".join([summary, *map(str, profiles.losses)])


MEASUREMENTS = FeatureKind(
    title="measurements",
    traits=frozenset(),
    absent=math.nan,
    profile_keys=frozenset({"scale"}),
    harmonise=_harmonise,
    harmonised_unit=lambda unit: "linear" if unit in PARTS_OF_A_WHOLE else "log2" if unit == "ct" else unit,
    describe=_describe,
)
