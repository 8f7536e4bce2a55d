"""What harmonising left out of a table whose rows are kept or dropped one by one."""

from dataclasses import replace

import pandas as pd

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.features.profiles import Loss, StudyProfiles
from cohort_audit.contracts.features.scales import LOGARITHMIC

_REASONS = {
    "unnamed": "no name",
    "several": "several genes",
    "date": "a symbol turned into a date",
    "outranked": "another row stands for the gene",
    "empty": "no values",
}
_TRANSCRIPTS = "to sum them to genes, set `annotation` under [profiles] to a table of transcript and gene"


class _Unsummed(Loss):
    """The rows stay, but the genes that they are parts of are lost."""

    def __str__(self) -> str:
        return f"{self.features:.0%} of features are transcripts, which stay unsummed ({self.reason})"


def account_by_row(profiles: StudyProfiles, fates: pd.DataFrame, rank: Rank) -> StudyProfiles:
    """`fates` has a row for each deposited feature, in their order."""
    values, unit = profiles.deposited.values, profiles.value_unit
    reads = None if unit in LOGARITHMIC else values.sum(axis=0, where=values > 0)
    losses, signal = [], "reads" if unit == "counts" else "the signal"
    for fate in sorted(set(fates.loc[fates["feature"].isna(), "fate"])):
        dropped = (fates["fate"] == fate).to_numpy()
        share = None if reads is None else float(reads[dropped].sum() / (reads.sum() or 1))
        losses.append(Loss(_REASONS.get(fate, fate), float(dropped.mean()), share, signal))
    if (unsummed := _Unsummed(_TRANSCRIPTS, float((fates["fate"] == "transcript").mean()), None)).large:
        losses.append(unsummed)
    return replace(profiles, losses=tuple(losses))
