"""What a leak is worth: the project's model on a result's own splits, less the same on honest ones."""

from dataclasses import replace

import numpy as np

from cohort_audit.audits.analyses.review.scored import Scored
from cohort_audit.audits.evaluation.context import Context, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import Split, external_training_rows, internal_splits, linked_with

MAX_FITS = 10


def replay(scored: Scored) -> Steps[tuple[Predictions, Predictions] | None]:
    """Of the same rows, on their splits and on honest ones. None where the data allows no such pair."""
    context, name = scored.project, scored.result.name
    theirs = trainable(context, their_splits(scored))
    honest = trainable(context, _honest_splits(scored, _tested(theirs), len(theirs))) if theirs else []
    rows = _tested(honest)
    if not context.has_both_classes(rows):
        return None

    leaky = fits_on(context, theirs, f"{name}/their splits", f"the splits of {name}, leaks and all")
    leaky = [replace(fit, replays=True) for fit in leaky]
    sound = fits_on(context, honest, f"{name}/honest splits", f"the rows of {name}, split without a leak")
    done = yield [*leaky, *sound]
    return gather(leaky, done).only(rows), gather(sound, done)


def fits_on(context: Context, splits: list[Split], name: str, description: str) -> list[Fit]:
    return [
        Fit(
            name=f"{name}/{number}",
            description=f"The project's model on {description}, {number} of {len(splits)}",
            scope="inflation",
            train=split.train,
            test=split.test,
            estimator=context.recipe.pipeline(),
        )
        for number, split in enumerate(splits, 1)
    ]


def _tested(splits: list[Split]) -> Rows:
    return np.unique(np.concatenate([NO_ROWS, *(split.test for split in splits)]))


def trainable(context: Context, splits: list[Split]) -> list[Split]:
    return [split for split in splits if len(split.test) and context.has_both_classes(split.train)]


def their_splits(scored: Scored) -> list[Split]:
    """Each sample once, in the first fold that scored it. Many small folds are joined."""
    design = scored.result.design
    usable = scored.eligible & (scored.project_row[design.member] >= 0)
    members, first = np.unique(design.member[usable], return_index=True)
    fold = design.fold[usable][first]
    folds, sizes = np.unique(fold, return_counts=True)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:MAX_FITS])
    if 2 * sizes[largest].sum() >= len(members):
        groups = [folds[[position]] for position in largest]
    else:
        dealt = np.random.default_rng(scored.project.seed).permutation(folds)
        groups = [dealt[start::MAX_FITS] for start in range(MAX_FITS)]
    return [
        Split(scored.in_project(design.taught_all(group)), scored.in_project(members[np.isin(fold, group)]))
        for group in groups
    ]


def _honest_splits(scored: Scored, rows: Rows, their_folds: int) -> list[Split]:
    """A held-out study stays held out. The other rows are dealt into new folds, of whole units."""
    context, design = scored.project, scored.result.design
    row_of_score = scored.project_row[design.member]

    def teachers_of(tested: Rows) -> Rows:
        return scored.in_project(design.taught_any(np.unique(design.fold[np.isin(row_of_score, tested)])))

    splits, held_out = [], sorted(scored.result.external)
    for study in held_out:
        if len(test := np.intersect1d(rows, context.layout.rows_of(study))):
            train = purged(context, teachers_of(test), test)
            if not context.has_both_classes(train):
                train = purged(context, external_training_rows(context.data, study), test)
            splits.append(Split(train, test))
    if len(inside := np.setdiff1d(rows, context.layout.rows_of(*held_out))):
        # As many folds as theirs, so that the honest models do not lose by learning from less.
        folds = their_folds if their_folds > 1 else context.settings.folds
        pool = np.union1d(teachers_of(inside), inside)
        for split in internal_splits(context.data, inside, folds, context.seed):
            splits.append(Split(purged(context, pool, split.test), split.test))
    return splits


def purged(context: Context, train: Rows, test: Rows) -> Rows:
    layout = context.layout
    train = train[~np.isin(layout.unit[train], layout.unit[test])]
    held_out = set(layout.studies_in(test)).difference(layout.studies_in(train))
    return np.setdiff1d(train, layout.rows_of(*linked_with(context.data, *held_out)))
