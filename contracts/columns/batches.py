"""Batches that no column holds as its plain values: inside names, in stretches of time, across columns."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohort_audit.contracts import headings
from cohort_audit.contracts.columns.column import NEARLY_ALL, Column

PROFILE_FILE = "the file of the profile"
"""The heading of a column that is added where a study stacks several tables."""
# `plate3_S12`, `runB/S12.fastq`, and an Illumina run folder such as `190312_M00123`.
_IN_A_NAME = (
    r"(?:^|[\W_])((?:run|plate|batch|lane|pool|chip|lot)[ _-]?(?:\d+|[a-z])"
    r"|\d{6}_[a-z]{1,3}\d{3,})(?:[\W_]|$)"
)
# `P3-B07` on a plate, `2041_R01C02` on a slide.
_BEFORE_A_WELL = r"^(.+)[\W_](?:[a-h](?:0?[1-9]|1[0-2])|r\d\dc\d\d)$"
_PER_BATCH = 10  # samples, so that a share of cases means something
_MOST_STRETCHES = 50  # so that a large study's stretches are long


def named_in(heading: str, cells: pd.Series) -> Column | None:
    """The batch that a column of sample names, files or wells spells out."""
    for pattern in (_IN_A_NAME, _BEFORE_A_WELL) if headings.is_technical(heading) else (_IN_A_NAME,):
        found = cells.str.extract(pattern, flags=re.IGNORECASE, expand=False)
        share = found.notna().mean()
        if share > (0 if pattern == _IN_A_NAME else NEARLY_ALL):
            return Column.of(found)
    return None


def derived(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Dates and run orders cut into stretches, as the cases may lie between two lots of controls; and the
    columns of large batches as one, as plates are numbered anew in each run."""
    found = {}
    for heading, column in columns.items():
        count = min(column.known.sum() // _PER_BATCH, _MOST_STRETCHES)
        if column.is_ordered and count >= 3 and len(column.values) > 2 * count:
            found[f"{heading}, in stretches,"] = Column.of(pd.Series(column.in_stretches(count)))
    coarse = {
        h: c.codes for h, c in columns.items() if c.varies and _PER_BATCH * len(c.values) <= len(c.codes)
    }
    if len(coarse) > 1:
        _, batch = np.unique(np.column_stack(list(coarse.values())), axis=0, return_inverse=True)
        found[f"the combination of {' and '.join(coarse)}"] = Column.of([f"batch {n}" for n in batch])
    return found
