"""A study's columns beside its labels."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cohort_audit.contracts.clusters import Units, by_study
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.links import Group, sample_groups
from cohort_audit.contracts.screens.confounding import (
    MIN_AUC,
    Confounder,
    screen_confounding,
)
from cohort_audit.contracts.state import Cluster, ProjectState, StudyState

_NEARLY_ALL = 0.8
MAX_LEVELS = 12
_HEALTHY = r"healthy|controls?|ctrl|hc|unaffected|cases?"


@dataclass(frozen=True)
class Labelled:
    """One sample of each unit under each label, since the screens take rows to be independent."""

    study: StudyState
    samples: list[str]
    is_case: np.ndarray

    @property
    def has_both(self) -> bool:
        return bool(self.is_case.any() and not self.is_case.all())

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.study.columns(self.samples)

    def columns(self, role: str, kind: str = "") -> dict[str, Column]:
        """Those of one role that vary, if only in whether they are recorded."""
        chosen = [
            h for h, found in sorted(self.study.roles.items()) if (found.role, found.kind) == (role, kind)
        ]
        return varying({heading: Column.of(self.table[heading]) for heading in chosen})

    def screen(self, columns: Mapping[str, Column], min_auc: float = MIN_AUC) -> list[Confounder]:
        return screen_confounding(self.is_case, columns, min_auc)

    def restates(self, heading: str, column: Column, whole: bool = False) -> bool:
        """Whether one class's cells spell out the diagnosis, as "Healthy gingiva" does; or are just that."""
        for rows in (self.is_case, ~self.is_case):
            own = (self.study.evidence("label", self.samples[row])[0] for row in np.flatnonzero(rows)[:1000])
            raw = {(item.raw_value or "").casefold() for item in own}
            spelled = [
                re.escape(text) for text in raw - {"yes", "true", "false"} if re.search(r"[a-z].[a-z]", text)
            ]
            pattern = "|".join([_HEALTHY, *(spelled if len(spelled) <= MAX_LEVELS else [])])
            says = re.compile(f"^({pattern})$" if whole else f"(?<![a-z])({pattern})(?![a-z])")
            named = column.where(np.array([bool(says.search(value)) for value in column.values], dtype=bool))
            if named[rows].mean() >= _NEARLY_ALL or heading.casefold() in raw:
                return True
        return False


def varying(columns: Mapping[str, Column]) -> dict[str, Column]:
    return {name: c for name, c in columns.items() if len(c.values) + (not c.known.all()) > 1}


def labelled_studies(project: ProjectState) -> Iterator[Labelled]:
    # Groups of like profiles may be the very batches that are looked for, so they do not count here.
    known: list[Group | Cluster] = [cluster for cluster in project.clusters if cluster.origin != "profiles"]
    groups = by_study([*sample_groups(project, lambda study: study.active), *known])
    for study in project:
        units = Units(study, groups.get(study.id, []))
        rows = pd.DataFrame({"unit": units.codes, "label": [study.label(sample) for sample in units.samples]})
        rows = rows[rows["label"].isin(["case", "control"])].drop_duplicates()
        yield Labelled(
            study, [units.samples[row] for row in rows.index], (rows["label"] == "case").to_numpy()
        )
