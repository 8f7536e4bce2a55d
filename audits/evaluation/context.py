"""What an analysis is given: the data, the settings, and the fits and figures that analyses share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cohort_audit.audits.evaluation.fit import Arrays, Fit, Fitted
from cohort_audit.audits.evaluation.layout import Layout, Rows, labels_of, layout_of
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions, distinct, join
from cohort_audit.audits.evaluation.splits import (
    MIN_UNITS,
    Split,
    external_obstacle,
    external_training_rows,
    internal_splits,
)
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.models.selection import vocabulary_of
from cohort_audit.audits.results import Caveat
from cohort_audit.audits.stats.bootstrap import bootstrap_auc
from cohort_audit.audits.stats.intervals import auc_spread
from cohort_audit.audits.stats.resampling import enough_for_interval, rarer_class_units, stream
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.declarations.settings import AnalysisSettings
from cohort_audit.contracts.validated import Validated

FEW_UNITS = 10
ONE_SAMPLE = Caveat(kind="one sample", text="assumes one sample a person")
ROUGH = Caveat(kind="few units", text=f"fewer than {FEW_UNITS} independent cases or controls")
JOINED = Caveat(kind="descriptive", text="descriptive: joins the scores of different fits")
TOO_FEW = f"fewer than {MIN_UNITS} independent cases or controls"


class Unsupported(Exception):
    """The project's data cannot support the analysis. The message is the reason shown."""


@dataclass(frozen=True, eq=False)
class Context:
    data: Validated
    recipe: Recipe
    settings: AnalysisSettings
    remember: Callable[[Sequence[object], Callable[[], Arrays]], Arrays] = lambda _, compute: compute()
    """(all that a result depends on, how to compute it): lets a rerun skip a long bootstrap."""

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.data)

    @cached_property
    def labels(self) -> np.ndarray:
        return labels_of(self.data)

    @cached_property
    def sources(self) -> list[str]:
        return [study for study in self.layout.ids if self.data.studies[study].role == "source"]

    @cached_property
    def source_rows(self) -> Rows:
        return self.layout.rows_of(*self.sources)

    @cached_property
    def benchmarks(self) -> list[str]:
        return [study for study in self.layout.ids if self.data.studies[study].role == "benchmark"]

    @property
    def seed(self) -> int:
        return self.recipe.settings.seed

    def has_both_classes(self, rows: Rows) -> bool:
        return 0 < self.labels[rows].sum() < len(rows)

    def two_class(self, studies: Iterable[str]) -> list[str]:
        return [study for study in studies if self.has_both_classes(self.layout.rows_of(study))]

    def withheld(self, studies: Iterable[str]) -> list[str]:
        return [study for study in studies if self.data.studies[study].spoiled_by]

    def scorable(self, studies: Iterable[str]) -> list[str]:
        return [study for study in studies if external_obstacle(self.data, study) is None]

    def vocabulary(self, rows: Rows) -> tuple[str, ...]:
        return vocabulary_of(Samples(self.data, rows)) if len(rows) else ()

    def values(self, rows: Rows, names: tuple[str, ...]) -> np.ndarray:
        return Samples(self.data, rows).values(names).to_numpy()

    def splits(self, rows: Rows, labels: np.ndarray | None = None) -> list[Split]:
        """`labels` replace the rows' own."""
        return internal_splits(self.data, rows, self.settings.folds, self.seed, labels)

    def pooled_splits(self) -> list[Split]:
        if not self.sources:
            raise Unsupported("No source study has labelled profiles.")
        if splits := self.splits(self.source_rows):
            return splits
        raise Unsupported(f"The source studies have {TOO_FEW}.")

    def external_fit(self, name: str, study: str, description: str, **changes: Any) -> Fit:
        """The project's model, trained on every source independent of `study`; `changes` are Fit fields."""
        train = changes.get("train", external_training_rows(self.data, study))
        unseen = set(self.layout.ids).difference(self.layout.studies_in(train))
        fields = {
            "train": train,
            "test": self.layout.rows_of(study),
            "reach": self.layout.rows_of(*unseen),
            "estimator": self.recipe.pipeline(),
        }
        return Fit(name=name, description=description, scope="external", **fields | changes)

    def transfer_fit(self, study: str, *, keep_scores: bool = False) -> Fit:
        """The model that other analyses compare theirs with. Its name is the study's id."""
        estimator = self.recipe.pipeline(explained=self.settings.panel.shap_rows)
        description = f"All sources independent of {study}"
        return self.external_fit(study, study, description, estimator=estimator, keep_scores=keep_scores)

    def fold_fits(self, name: str, splits: Sequence[Split], description: str, **changes: Any) -> list[Fit]:
        """The project's model on each fold; `changes` are Fit fields."""
        fields: dict[str, Any] = {"estimator": self.recipe.pipeline()} | changes
        return [
            Fit(
                name=f"{name}/fold {number}",
                description=f"{description}, fold {number} of {len(splits)}",
                scope="internal",
                train=split.train,
                test=split.test,
                **fields,
            )
            for number, split in enumerate(splits, 1)
        ]

    def pooled_fits(self, *, keep_scores: bool = False) -> list[Fit]:
        return self.fold_fits("all", self.pooled_splits(), "All source studies", keep_scores=keep_scores)

    def measure(
        self, predictions: Predictions, draws: int | None = None, labels: np.ndarray | None = None
    ) -> Measured:
        """The AUC; NaN with one class. `labels` replace the rows' own."""
        rows, scores = predictions.rows, predictions.scores
        labels, units = self.labels[rows] if labels is None else labels, self.layout.unit[rows]
        studies, rarer = self.layout.studies_in(rows), rarer_class_units(labels, units)
        caveats = []
        if not all(self.data.studies[study].has_subjects for study in studies):
            caveats.append(ONE_SAMPLE)
        if rarer < FEW_UNITS:
            caveats.append(ROUGH)
        drawn, coarse = None, False
        if self.settings.interval == "conditional_bootstrap":
            drawn = self._bootstrap(rows, labels, scores, draws) if rarer > 1 else np.empty(0)
            coarse = rarer < 2 or not enough_for_interval(labels, self.layout.units_in(rows))
        return Measured(
            value=auc(labels, scores),
            n=len(rows),
            spread=auc_spread(labels, scores, units) if rarer else None,
            scored=frozenset(studies),
            teachers=frozenset(self.layout.studies_in(predictions.taught_by)),
            fits=predictions.fits,
            caveats=distinct([caveats, predictions.caveats]),
            draws=drawn,
            coarse=coarse,
        )

    def _bootstrap(self, rows: Rows, labels: np.ndarray, scores: np.ndarray, draws: int | None) -> np.ndarray:
        """The same rows always draw the same units, so differences are paired."""
        units, studies = self.layout.units_in(rows), self.layout.studies_in(rows)
        count, rng = draws or self.settings.bootstrap, stream(self.seed, "bootstrap", *studies)

        def compute() -> Arrays:
            return {"draws": bootstrap_auc(labels, scores, units, count, rng)}

        return self.remember((self.seed, studies, count, labels, scores, units), compute)["draws"]


def gather(fits: Iterable[Fit], done: Mapping[str, Fitted]) -> Predictions:
    return join([done[fit.name].predictions for fit in fits])
