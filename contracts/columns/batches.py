"""Batches that no column holds as its plain values: inside names, in stretches of time, across columns."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohort_audit.contracts.columns import headings
from cohort_audit.contracts.columns.column import Column

# `plate3_S12`, `runB/S12.fastq`, and an Illumina run folder such as `190312_M00123`.
_IN_A_NAME = (
    r"(?:^|[\W_])((?:run|plate|batch|lane|pool|chip|lot)[ _-]?(?:\d+|[a-z])"
    r"|\d{6}_[a-z]{1,3}\d{3,})(?:[\W_]|$)"
)
# `P3-B07` on a plate, `2041_R01C02` on a slide.
_BEFORE_A_WELL = r"^(.+)[\W_](?:[a-h](?:0?[1-9]|1[0-2])|r\d\dc\d\d)$"
_NEARLY_ALL = 0.8
_PER_BATCH, _MOST_STRETCHES = 10, 50


def named_in(heading: str, cells: pd.Series) -> Column | None:
    """The batch that a column of sample names, files or wells spells out."""
    for pattern in (_IN_A_NAME, _BEFORE_A_WELL) if headings.is_technical(heading) else (_IN_A_NAME,):
        found = cells.str.extract(pattern, flags=re.IGNORECASE, expand=False)
        share = found.notna().mean()
        if share > (0 if pattern == _IN_A_NAME else _NEARLY_ALL):
            return Column.of(found)
    return None


def stretches(column: Column) -> Column | None:
    """Dates or a run order, cut into consecutive parts: the cases may lie between two lots of controls."""
    count = min(column.known.sum() // _PER_BATCH, _MOST_STRETCHES)
    if not (column.is_numeric or column.is_date) or count < 3 or len(column.values) <= 2 * count:
        return None
    numbers = pd.Series(np.append(column.numbers, np.nan)[column.codes])
    return Column.of(np.ceil(numbers.rank(pct=True) * count))


def combined(columns: Mapping[str, Column]) -> dict[str, Column]:
    """The columns of large batches as one, if there are several: plates are numbered anew in each run."""
    coarse = {h: c.codes for h, c in columns.items() if _PER_BATCH * len(c.values) <= len(c.codes)}
    if len(coarse) < 2:
        return {}
    _, batch = np.unique(np.column_stack(list(coarse.values())), axis=0, return_inverse=True)
    return {f"the combination of {' and '.join(coarse)}": Column.of([f"batch {n}" for n in batch])}
