"""What harmonising left out of a table whose rows are kept or dropped one by one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.features.profiles import Loss, StudyProfiles

_REASONS = {
    "unnamed": "no name",
    "several": "several genes",
    "date": "a symbol turned into a date",
    "outranked": "another row stands for the gene",
    "repeated": "a name that stands twice",
    "empty": "no values",
}


def account_by_row(profiles: StudyProfiles, fates: pd.DataFrame, rank: Rank) -> StudyProfiles:
    """`fates` has a row for each deposited feature, in their order."""
    reads = np.nansum(profiles.deposited.values, axis=0) if profiles.value_unit == "counts" else None
    losses = []
    for fate in sorted(set(fates.loc[fates["feature"].isna(), "fate"])):
        dropped = (fates["fate"] == fate).to_numpy()
        share = None if reads is None else float(reads[dropped].sum() / max(reads.sum(), 1))
        losses.append(Loss(_REASONS.get(fate, fate), float(dropped.mean()), share))
    return replace(profiles, losses=tuple(losses))
