"""What makes one kind of feature differ from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.features.losses import account_by_row
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles, ValueUnit

Trait = Literal["abundances", "expression"]
"""What a rule or an analysis may need of the features, whichever kind has it."""


@dataclass(frozen=True)
class FeatureKind:
    title: str
    traits: frozenset[Trait]
    absent: float
    """What stands for a feature that a study does not list: 0 (a sparse matrix) or NaN (a dense one)."""
    profile_keys: frozenset[str]
    """The keys under [profiles] that go with this kind only."""
    harmonise: Callable[[Profiles, Sequence[str], ValueUnit, FeatureSettings], tuple[Profiles, pd.DataFrame]]
    """From a deposited table and its names to what models see, and the fate of each name."""
    harmonised_unit: Callable[[ValueUnit], ValueUnit]
    """From the deposited table's unit."""
    describe: Callable[[StudyProfiles, Rank], str]
    """What was deposited and what was done to it."""
    account: Callable[[StudyProfiles, pd.DataFrame, Rank], StudyProfiles] = account_by_row
    """The profiles with their `losses`, given the fates that `harmonise` returned."""

    @property
    def sparse(self) -> bool:
        return self.absent == 0
