"""Expression as a model sees it, and the learners of a gene signature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.fit import Arrays, Design
from cohort_audit.audits.evaluation.layout import Rows, layout_of
from cohort_audit.audits.evaluation.splits import Split
from cohort_audit.audits.models.probes import Probe
from cohort_audit.audits.stats.differential import benjamini_hochberg, welch, z_scores
from cohort_audit.audits.stats.thresholds import youden_threshold
from cohort_audit.contracts.validated import Validated


def expression(data: Validated, rows: Rows, genes: tuple[str, ...]) -> np.ndarray:
    """Log2 values; NaN for a gene that the data lacks."""
    columns = pd.Index(data.profiles.features).get_indexer(pd.Index(genes, dtype="str"))
    values = np.full((len(rows), len(genes)), np.nan)
    values[:, columns >= 0] = data.profiles.values[np.ix_(rows, columns[columns >= 0])]
    return values


def cohort_z_scores(data: Validated, rows: Rows, train: Rows, genes: tuple[str, ...]) -> np.ndarray:
    """Each study by the mean and SD of its training rows or, if it has none, by its own."""
    study = layout_of(data).study
    scores = expression(data, rows, genes)
    for position in np.unique(study[rows]):
        own, taught = study[rows] == position, train[study[train] == position]
        scores[own] = z_scores(scores[own], expression(data, taught, genes) if len(taught) else scores[own])
    return scores


@dataclass(frozen=True)
class AllGenes:
    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        values = data.profiles.values
        return Design(data.profiles.features, values[train], values[scored])


@dataclass(frozen=True)
class ZScores:
    genes: tuple[str, ...]

    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        return Design(
            self.genes, *(cohort_z_scores(data, rows, train, self.genes) for rows in (train, scored))
        )


@dataclass(frozen=True, eq=False)
class ZScoresByFold:
    """Each training row by the mean and SD of the other folds."""

    genes: tuple[str, ...]
    fold: np.ndarray
    """For each training row."""

    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        scores = np.empty((len(train), len(self.genes)))
        for number in np.unique(self.fold):
            held = self.fold == number
            scores[held] = cohort_z_scores(data, train[held], train[~held], self.genes)
        return Design(self.genes, scores, cohort_z_scores(data, scored, train, self.genes))


def fold_numbers(rows: Rows, splits: list[Split]) -> np.ndarray:
    fold = np.empty(len(rows), dtype=int)
    for number, split in enumerate(splits):
        fold[np.searchsorted(rows, split.test)] = number
    return fold


@dataclass(frozen=True, eq=False)
class WelchTests:
    """Scores nothing. Returns each gene's `change` (log2), `p` and `fdr`."""

    studies: np.ndarray
    """For each training row."""

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        change, p = welch(design.train, labels, self.studies)
        return {"scores": np.empty(0), "change": change, "p": p, "fdr": benjamini_hochberg(p)}


@dataclass(frozen=True)
class SignedMean:
    """The mean of direction × z-score over the genes that a sample has; NaN if it has none.

    An empty signature scores every sample 0. Also returns `apparent`, the training rows' own scores, the
    `threshold` that they give, and whether each gene is `present` in the scored rows.
    """

    directions: tuple[int, ...]

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        apparent = self._score(design.train)
        known = ~np.isnan(apparent)
        return {
            "scores": self._score(design.scored),
            "apparent": apparent,
            "threshold": np.array([youden_threshold(labels[known], apparent[known])]),
            "present": ~np.isnan(design.scored).all(axis=0),
        }

    def _score(self, scores: np.ndarray) -> np.ndarray:
        if not self.directions:
            return np.zeros(len(scores))
        genes = np.count_nonzero(~np.isnan(scores), axis=1)
        return np.nansum(scores * self.directions, axis=1) / np.where(genes > 0, genes, np.nan)


@dataclass(frozen=True)
class SharedLogistic:
    """Balanced L2 logistic regression on the genes that every training and scored row has.

    Also returns `apparent` scores and which genes are `shared`. With none, every score is 0.5.
    """

    c: float

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        rows = np.vstack([design.train, design.scored])
        shared = ~np.isnan(rows).any(axis=0)
        names = tuple(name for name, kept in zip(design.names, shared, strict=True) if kept)
        scores = Probe(self.c)(Design(names, design.train[:, shared], rows[:, shared]), labels)["scores"]
        return {"scores": scores[len(labels) :], "apparent": scores[: len(labels)], "shared": shared}
