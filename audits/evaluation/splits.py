"""Who trains and who is scored. Splits are values, made apart from fitting."""

from typing import NamedTuple

import numpy as np

from cohort_audit.audits.evaluation.layout import Rows, labels_of, layout_of
from cohort_audit.audits.stats.resampling import rarer_class_units, stream, unit_kinds
from cohort_audit.contracts.validated import Validated

MIN_UNITS = 3
"""Cross-validation needs this many units with a case, and as many with a control."""


class Split(NamedTuple):
    train: Rows
    test: Rows


def linked_with(data: Validated, *studies: str) -> set[str]:
    """The studies themselves and all that are linked to one of them."""
    return set(studies).union(*(data.studies[study].linked for study in studies))


def external_training_rows(data: Validated, *scored: str) -> Rows:
    """The source rows that may teach a model which scores these studies."""
    barred = linked_with(data, *scored)
    sources = (study for study, facts in data.studies.items() if facts.role == "source")
    return layout_of(data).rows_of(*(study for study in sources if study not in barred))


def external_obstacle(data: Validated, study: str) -> str | None:
    """Why a study cannot be given an external AUC."""
    labels, train = labels_of(data), external_training_rows(data, study)
    if len(np.unique(labels[layout_of(data).rows_of(study)])) < 2:
        return "it has one class only"
    if not len(train):
        return "no source study is independent of it"
    if len(np.unique(labels[train])) < 2:
        return "the sources independent of it have one class only"
    return None


def internal_splits(
    data: Validated, rows: Rows, folds: int, seed: int, labels: np.ndarray | None = None
) -> list[Split]:
    """Folds of whole units, stratified by label and study; each has both classes.

    There are fewer folds where a class has fewer units, and none where it has under MIN_UNITS.
    `labels`, one for each of `rows`, replaces the samples' own.
    """
    labels = labels_of(data)[rows] if labels is None else labels
    available = rarer_class_units(labels, layout_of(data).units_in(rows))
    if available < MIN_UNITS:
        return []
    folds = min(folds, available)
    fold = _turns(data, rows, labels, stream(seed, "folds")) % folds
    return [Split(rows[fold != index], rows[fold == index]) for index in range(folds)]


def hold_out(data: Validated, rows: Rows, labels: np.ndarray, share: float, seed: int) -> Split:
    """One stratified split of whole units, with `share` of them on the test side."""
    turn = _turns(data, rows, labels, stream(seed, "hold out"))
    held = np.floor((turn + 1) * share + 0.5) > np.floor(turn * share + 0.5)
    return Split(rows[~held], rows[held])


def take_units(data: Validated, rows: Rows, limit: int, rng: np.random.Generator) -> Rows:
    """Whole units at random, without replacement, while they fit in `limit` rows; at least one."""
    units = layout_of(data).units_in(rows)
    sizes = np.bincount(units)
    order = rng.permutation(len(sizes))
    fitting = np.searchsorted(np.cumsum(sizes[order]), limit, "right")
    return rows[np.isin(units, order[: max(fitting, 1)])]


def _turns(data: Validated, rows: Rows, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's unit's turn in the deal.

    Case units come first, then mixed, then control units, so the units that have a given class are
    consecutive and reach every fold.
    """
    layout = layout_of(data)
    units = layout.units_in(rows)
    study = layout.study[rows][np.unique(units, return_index=True)[1]]
    order = np.lexsort((rng.random(len(study)), -np.bincount(units), study, unit_kinds(labels, units)))
    return np.argsort(order)[units]
