"""Abundances of microbial taxa. A taxon that a study does not list has none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.features.profiles import Loss, Profiles, StudyProfiles, ValueUnit
from cohort_audit.contracts.kinds.kind import FeatureKind
from cohort_audit.contracts.taxonomy import collapse
from cohort_audit.contracts.taxonomy.features import raw_names

_ROUNDING = 1e-4  # of a total, which a file's decimals may add


def _harmonise(
    deposited: Profiles, names: Sequence[str], value_unit: ValueUnit, settings: FeatureSettings
) -> tuple[Profiles, pd.DataFrame]:
    return collapse(deposited, names, settings.rank, unnamed=settings.unnamed)


def _depths(profiles: StudyProfiles, host: np.ndarray) -> np.ndarray:
    totals = profiles.totals
    microbial = np.maximum(totals - host, 0)
    # A rarefied table's depth was chosen, often at `min_reads`: one chloroplast read must not cost a sample.
    rarefied = profiles.value_unit == "counts" and len(totals) > 1 and np.ptp(totals) == 0
    return np.where(microbial >= totals / 2, totals, microbial) if rarefied else microbial


def _account(profiles: StudyProfiles, fates: pd.DataFrame, rank: Rank) -> StudyProfiles:
    deposited, total = profiles.deposited, profiles.totals.sum()
    fate_of = dict(zip(fates["raw_name"], fates["fate"], strict=True))
    fate = np.array(
        [fate_of[raw] for raw in raw_names(deposited.features, profiles.names, rank)], dtype=object
    )
    host = deposited.values @ (fate == "host").astype(float)
    # The totals also hold what a profiler left unclassified at this rank, for which it lists no feature.
    unnamed = total - host.sum() - profiles.features.values.sum()
    steps = (
        ("host, organelle or artificial", "host", host.sum()),
        ("unassigned" if rank == "feature" else f"no name at {rank} rank", "unnamed", unnamed),
    )
    losses = []
    for reason, dropped, reads in steps:
        features = np.count_nonzero(fate == dropped) / max(len(fate), 1)
        share = max(float(reads / total), 0.0) if total else 0.0
        if features or share > _ROUNDING:
            losses.append(Loss(reason, float(features), share))
    return replace(profiles, totals=_depths(profiles, host), losses=tuple(losses))


def _describe(profiles: StudyProfiles, rank: Rank) -> str:
    before, after = len(profiles.deposited.features), len(profiles.features.features)
    level = "under their own ids" if rank == "feature" else f"at {rank} rank, synonyms summed"
    summary = f"{profiles.value_unit}; {before:,} features to {after:,} {level}"
    return "; ".join([summary, *map(str, profiles.losses)])


TAXA = FeatureKind(
    title="microbial taxa",
    traits=frozenset({"abundances"}),
    absent=0.0,
    profile_keys=frozenset({"taxonomy"}),
    harmonise=_harmonise,
    harmonised_unit=lambda unit: unit,
    describe=_describe,
    account=_account,
)
