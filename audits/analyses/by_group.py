"""A study's boxes, as plots may show them."""

from collections.abc import Iterator

import numpy as np

from cohort_audit.audits.evaluation.layout import Rows, labels_of, layout_of
from cohort_audit.audits.results import Box
from cohort_audit.audits.stats.mean_effects import known_means
from cohort_audit.audits.stats.rank_effects import Groups
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.validated import Validated


def boxes(data: Validated, rows: Rows, values: np.ndarray, label: str, heading: str = "") -> Iterator[Box]:
    """Of the units' means, for controls and cases. No box has under MIN_GROUP units, or an extreme."""
    groups = Groups.of(layout_of(data).unit[rows], labels_of(data)[rows])
    means = known_means(values[:, None], groups)[:, 0]
    for group, members in (("controls", ~groups.is_case), ("cases", groups.is_case)):
        if len(own := means[members & ~np.isnan(means)]) >= MIN_GROUP:
            percentiles = np.percentile(own, [10, 25, 50, 75, 90]).round(2).tolist()
            yield Box(heading=heading, label=label, group=group, units=len(own), percentiles=percentiles)
