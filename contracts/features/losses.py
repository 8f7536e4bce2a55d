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
_TRANSCRIPTS = "to sum them to genes, set `annotation` under [profiles] to a table of transcript and gene"


class _Unsummed(Loss):
    """The rows stay, but the genes that they are parts of are lost."""

    def __str__(self) -> str:
        return f"{self.features:.0%} of features are transcripts, which stay unsummed ({self.reason})"


def account_by_row(profiles: StudyProfiles, fates: pd.DataFrame, rank: Rank) -> StudyProfiles:
    """`fates` has a row for each deposited feature, in their order."""
    reads = np.nansum(profiles.deposited.values, axis=0) if profiles.value_unit == "counts" else None
    losses = []
    for fate in sorted(set(fates.loc[fates["feature"].isna(), "fate"])):
        dropped = (fates["fate"] == fate).to_numpy()
        share = None if reads is None else float(reads[dropped].sum() / max(reads.sum(), 1))
        losses.append(Loss(_REASONS.get(fate, fate), float(dropped.mean()), share))
    if (unsummed := _Unsummed(_TRANSCRIPTS, float((fates["fate"] == "transcript").mean()), None)).large:
        losses.append(unsummed)
    return replace(profiles, losses=tuple(losses))
