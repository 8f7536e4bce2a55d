"""Abundances of microbial taxa. A taxon that a study does not list has none."""

from collections.abc import Sequence

import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles, ValueUnit
from cohort_audit.contracts.kinds.kind import FeatureKind
from cohort_audit.contracts.screens import duplicates
from cohort_audit.contracts.taxonomy import collapse


def _harmonise(
    deposited: Profiles, names: Sequence[str], value_unit: ValueUnit, rank: Rank
) -> tuple[Profiles, pd.DataFrame]:
    return collapse(deposited, names, rank)


def _describe(profiles: StudyProfiles, rank: Rank) -> str:
    before, after = len(profiles.deposited.features), len(profiles.features.features)
    return f"{profiles.value_unit}; {before:,} features to {after:,} at {rank} rank"


TAXA = FeatureKind(
    title="microbial taxa",
    traits=frozenset({"abundances"}),
    absent=0.0,
    profile_keys=frozenset({"taxonomy"}),
    harmonise=_harmonise,
    harmonised_unit=None,
    describe=_describe,
    find_duplicates=duplicates.find_duplicates,
    transform="rank",
)
