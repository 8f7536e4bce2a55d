"""Gene expression, as log2 values. A gene that a study's platform lacks is unknown there."""

import math
from collections.abc import Sequence

import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.features.expression import CONVERSIONS, to_genes
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles, ValueUnit
from cohort_audit.contracts.kinds.kind import FeatureKind


def _harmonise(
    deposited: Profiles, names: Sequence[str], value_unit: ValueUnit, settings: FeatureSettings
) -> tuple[Profiles, pd.DataFrame]:
    return to_genes(deposited, names, value_unit)


def _describe(profiles: StudyProfiles, rank: Rank) -> str:
    before, after = len(profiles.deposited.features), len(profiles.features.features)
    how = CONVERSIONS[profiles.value_unit]
    summary = f"{profiles.value_unit} values, {how}; {before:,} rows to {after:,} genes"
    return "; ".join([summary, *map(str, profiles.losses)])


GENES = FeatureKind(
    title="gene expression",
    traits=frozenset({"expression"}),
    absent=math.nan,
    profile_keys=frozenset({"annotation", "scale"}),
    harmonise=_harmonise,
    harmonised_unit=lambda _: "log2",
    describe=_describe,
)
