"""What an analysis is given: the data, the settings, and the fits and figures that analyses share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cohort_audit.audits.evaluation.fit import Arrays, Fit, Fitted
from cohort_audit.audits.evaluation.layout import Layout, Rows, labels_of, layout_of
from cohort_audit.audits.evaluation.splits import (
    MIN_UNITS,
    Split,
    external_training_rows,
    internal_splits,
    linked_with,
)
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.models.taxa import Ranks
from cohort_audit.audits.stats.auc import Measured, auc, bootstrap_auc
from cohort_audit.audits.stats.resampling import enough_for_interval, rarer_class_units, stream
from cohort_audit.audits.wording import listing
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.validated import Validated

ONE_SAMPLE = "assumes one sample a person"
FEW_UNITS = 10
ROUGH = f"fewer than {FEW_UNITS} independent cases or controls, so intervals are rough"
SHORT_INTERVALS = (
    "The intervals hold each fold's model fixed, so with few samples they are too short: "
    "a cross-validated AUC passes 0.5 by luck more often than they suggest."
)
TOO_FEW = f"fewer than {MIN_UNITS} independent cases or controls"


class Unsupported(Exception):
    """The project's data cannot support the analysis. The message is the reason shown."""


@dataclass(frozen=True, eq=False)
class Context:
    data: Validated
    model: ModelSettings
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
    def benchmarks(self) -> list[str]:
        return [study for study in self.layout.ids if self.data.studies[study].role == "benchmark"]

    @property
    def importance_text(self) -> str:
        forest = self.model.estimator == "random_forest"
        return "mean absolute path contribution" if forest else "mean absolute SHAP value"

    def has_both_classes(self, rows: Rows) -> bool:
        return 0 < self.labels[rows].sum() < len(rows)

    def obstacle(self, study: str) -> str | None:
        """Why a study cannot be given an external AUC."""
        train = external_training_rows(self.data, study)
        if not self.has_both_classes(self.layout.rows_of(study)):
            return "it has one class only"
        if not len(train):
            return "no source study is independent of it"
        if not self.has_both_classes(train):
            return "the sources independent of it have one class only"
        return None

    def scorable(self, studies: Iterable[str]) -> list[str]:
        return [study for study in studies if self.obstacle(study) is None]

    def splits(self, rows: Rows) -> list[Split]:
        return internal_splits(self.data, rows, self.settings.folds, self.model.seed, self.labels[rows])

    def pooled_splits(self) -> list[Split]:
        if not self.sources:
            raise Unsupported("No source study has labelled profiles.")
        if splits := self.splits(self.layout.rows_of(*self.sources)):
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
            "features": Ranks(),
            "learner": Estimator(self.model, self.settings.panel.shap_rows),
        }
        return Fit(name=name, description=description, scope="external", **fields | changes)

    def fold_fits(self, name: str, splits: Sequence[Split], description: str, **changes: Any) -> list[Fit]:
        """The project's model on each fold; `changes` are Fit fields."""
        fields: dict[str, Any] = {"features": Ranks(), "learner": Estimator(self.model)} | changes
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

    def measure(
        self, rows: Rows, scores: np.ndarray, draws: int | None = None, labels: np.ndarray | None = None
    ) -> Measured:
        """The AUC with its bootstrap. The same rows always draw the same units, so differences are paired."""
        labels, units = self.labels[rows] if labels is None else labels, self.layout.units_in(rows)
        if rarer_class_units(labels, units) < 2:
            return Measured(auc(labels, scores), np.empty(0), len(rows))
        count = draws or self.settings.bootstrap
        seed, studies = self.model.seed, self.layout.studies_in(rows)
        found = self.remember(
            (seed, studies, count, labels, scores, units),
            lambda: {
                "draws": bootstrap_auc(labels, scores, units, count, stream(seed, "bootstrap", *studies))
            },
        )
        return Measured(auc(labels, scores), found["draws"], len(rows), enough_for_interval(labels, units))

    def caveats(self, *fits: Fit, rows: Rows | None = None) -> str:
        """What must stand beside a figure from these fits, measured on `rows` or on all that they score."""
        rows = np.unique(np.concatenate([fit.test for fit in fits])) if rows is None else rows
        notes = []
        if not all(self.data.studies[study].has_subjects for study in self.layout.studies_in(rows)):
            notes.append(ONE_SAMPLE)
        if rarer_class_units(self.labels[rows], self.layout.units_in(rows)) < FEW_UNITS:
            notes.append(ROUGH)
        if lifted := sorted({pair for fit in fits for pair in self._lifted_links(fit)}):
            notes.append(f"link lifted by a decision: {listing([' and '.join(pair) for pair in lifted], 99)}")
        return "; ".join(notes)

    def _lifted_links(self, fit: Fit) -> list[tuple[str, ...]]:
        """Lifted links without which the fit could not have learned from what it did."""
        if fit.scope == "internal" and not len(fit.rank):
            return []
        learning = (
            fit.rank if fit.scope == "internal" else np.concatenate([fit.train, fit.rank, fit.calibrate])
        )
        teachers = set(self.layout.studies_in(learning))
        return [
            tuple(sorted((near, far)))
            for near in linked_with(self.data, *self.layout.studies_in(fit.test)) & self.data.studies.keys()
            for far in self.data.studies[near].lifted
            if far in teachers or (far in self.data.studies and self.data.studies[far].linked & teachers)
        ]


def gather(fits: Sequence[Fit], done: dict[str, Fitted], version: int = 0) -> tuple[Rows, np.ndarray]:
    """The rows that these fits score between them, and each row's score."""
    rows = np.concatenate([fit.test for fit in fits])
    order = np.argsort(rows, kind="stable")
    return rows[order], np.concatenate([done[fit.name].versions[version] for fit in fits])[order]
