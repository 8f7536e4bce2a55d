"""An outside result's scores as predictions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.guard import lifted_caveats
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.contracts.outside.result import UNKNOWN_STUDY, OutsideResult


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows are the result's members, which may be ineligible or lack a profile: they are measured in
    `context`, and only those that `project` has too can enter a fit."""

    result: OutsideResult
    context: Context
    project: Context

    @cached_property
    def faults(self) -> np.ndarray:
        """For each score, why its sample is ineligible."""
        return self.result.members["fault"].to_numpy()[self.result.design.member]

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.result.members["label"].notna().to_numpy()[self.result.design.member]

    @cached_property
    def eligible(self) -> np.ndarray:
        return self.labelled & (self.faults == "")

    @cached_property
    def clean(self) -> np.ndarray:
        return self.eligible & (self.result.leaks == "")

    @cached_property
    def studies(self) -> list[str]:
        return [study for study in self.result.scored_studies if study != UNKNOWN_STUDY]

    @cached_property
    def project_row(self) -> np.ndarray:
        """For each member, its row in the project's data; -1 if it is not validated with a profile."""
        ours, theirs = (
            pd.MultiIndex.from_frame(frame[["study", "sample"]])
            for frame in (self.project.data.samples, self.result.members)
        )
        return ours.get_indexer(theirs)

    def in_project(self, members: np.ndarray) -> Rows:
        """`members` are positions, or true and false."""
        rows = self.project_row[members]
        return np.unique(rows[rows >= 0])

    @cached_property
    def _teachers(self) -> Rows:
        everyone = np.ones(len(self.result.members), dtype=bool)
        return np.flatnonzero(everyone if self.result.unchecked else self.result.design.teachers)

    def predictions(self, kept: np.ndarray) -> Predictions:
        """Each sample's mean over those of its scores that are `kept`."""
        member = self.result.design.member[kept]
        times = np.bincount(member)
        rows = np.flatnonzero(times)
        return Predictions(
            rows, np.bincount(member, self.result.scores[kept])[rows] / times[rows], self._teachers
        )

    def of_study(self, predictions: Predictions, study: str) -> Predictions:
        layout, rows = self.context.layout, self.context.layout.rows_of(study)
        own = predictions.only(rows)
        if study not in self.result.external:
            return own
        own = replace(own, taught_by=np.setdiff1d(own.taught_by, rows))
        lifted = self.context.data.studies[study].lifted.intersection(layout.studies_in(own.taught_by))
        return own.noting(*lifted_caveats((study, other) for other in lifted))

    def for_project(self, predictions: Predictions) -> Predictions:
        """The same scores, on the project's rows."""
        rows = self.project_row[predictions.rows]
        kept = np.flatnonzero(rows >= 0)
        kept = kept[np.argsort(rows[kept])]
        return Predictions(rows[kept], predictions.scores[kept], self.in_project(predictions.taught_by))


def score_table(scored: Scored) -> pd.DataFrame:
    """A row for each scored sample."""
    result = scored.result
    scores = pd.DataFrame({"score": result.scores, "member": result.design.member})
    scores["clean_score"] = scores["score"].where(scored.clean & (not result.unchecked))
    scores["leak"] = pd.Series(result.leaks, dtype="str").where(result.leaks != "")
    table = scores.groupby("member").agg({"score": "mean", "clean_score": "mean", "leak": "first"})
    members = result.members.loc[table.index]
    table["ineligible"] = members["fault"].where(members["fault"] != "")
    return members[["study", "sample"]].join(table).assign(result=result.name).reset_index(drop=True)
