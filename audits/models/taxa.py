"""Abundances as a model sees them: each sample's ranks within the training rows' vocabulary."""

from dataclasses import dataclass

import numpy as np

from cohort_audit.audits.evaluation.fit import Design
from cohort_audit.audits.evaluation.layout import Rows, layout_of
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.features.vocabulary import choose_vocabulary
from cohort_audit.contracts.validated import Validated


def profiles_of(data: Validated, rows: Rows) -> Profiles:
    """Like `Profiles.take`, without the cost of looking up each sample's name."""
    return Profiles(("",) * len(rows), data.profiles.features, data.profiles.values[rows])


def vocabulary_of(data: Validated, rows: Rows) -> tuple[str, ...]:
    if data.vocabulary is not None:
        return tuple(sorted(set(data.vocabulary)))
    study = layout_of(data).study[rows]
    return choose_vocabulary(
        (profiles_of(data, rows[study == position]) for position in np.unique(study)), data.max_features
    )


def abundances(data: Validated, rows: Rows, names: tuple[str, ...]) -> np.ndarray:
    """A feature that the data lacks is zero."""
    return profiles_of(data, rows).dense(names)


def scaled_ranks(values: np.ndarray) -> np.ndarray:
    """Within each row, the average rank divided by the number of columns."""
    width = values.shape[1]
    if not values.size:
        return values
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    opens_tie = np.ones(values.shape, dtype=bool)
    opens_tie[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(opens_tie)
    lengths = np.diff(starts, append=values.size)
    average = (starts % width + (lengths + 1) / 2) / width
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, np.repeat(average, lengths).reshape(values.shape), axis=1)
    return ranks


@dataclass(frozen=True)
class Ranks:
    vocabulary: tuple[str, ...] | None = None
    """An earlier fit's. By default it is chosen from the training rows."""
    keep: tuple[str, ...] | None = None
    """The model sees only these columns, still ranked among the whole vocabulary."""
    drop: str | None = None
    """Leaves the vocabulary before ranking, so that the other ranks cannot give it away."""

    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        vocabulary = vocabulary_of(data, train) if self.vocabulary is None else self.vocabulary
        names = tuple(name for name in vocabulary if name != self.drop)
        ranks = scaled_ranks(abundances(data, np.concatenate([train, scored]), names))
        if self.keep is not None:
            ranks = ranks[:, np.isin(np.array(names, dtype=str), self.keep)]
            names = tuple(name for name in names if name in self.keep)
        return Design(names, ranks[: len(train)], ranks[len(train) :])
