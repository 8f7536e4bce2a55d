"""Linked studies are one block: none is dropped, and each person counts once."""

from collections.abc import Iterable, Sequence

import numpy as np

from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows, labels_of, layout_of
from cohort_audit.contracts.validated import Validated


def blocks(data: Validated, studies: Iterable[str]) -> list[list[str]]:
    """In each, the study with the most to say comes first."""
    chosen = set(studies)
    found = {frozenset({study, *data.studies[study].linked & chosen}) for study in chosen}
    ordered = (sorted(block, key=lambda study: (-_weight(data, study), study)) for block in found)
    return sorted(ordered, key=min)


def _weight(data: Validated, study: str) -> float:
    labels = labels_of(data)[layout_of(data).rows_of(study)]
    return float(labels.sum() * (~labels).sum() / len(labels))


def counted_once(data: Validated, rows: Rows) -> Rows:
    """A unit that linked studies share stays in the first of them that has both cases and controls."""
    layout, dropped = layout_of(data), [NO_ROWS]
    linked = (study for study in layout.studies_in(rows) if data.studies[study].linked)
    for block in blocks(data, linked):
        counted = NO_ROWS
        for study in block:
            own = np.intersect1d(rows, layout.rows_of(study))
            is_repeat = np.isin(layout.unit[own], counted)
            dropped.append(own[is_repeat])
            if len(np.unique(labels_of(data)[own[~is_repeat]])) == 2:
                counted = np.union1d(counted, layout.unit[own])
    return np.setdiff1d(rows, np.concatenate(dropped))


def is_capped(data: Validated, block: Sequence[str]) -> bool:
    """Whether it may weigh no more than its largest study, as nobody knows who else is in two."""
    return len(block) > 1 and not all(data.studies[study].overlap_known for study in block)
