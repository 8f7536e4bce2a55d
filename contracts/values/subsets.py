"""The samples and values on which a whole study is screened."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.state import ProjectState, StudyState

MIN_PER_CLASS = 4  # fewer can show nothing beyond chance
MAX_PER_CLASS = 300  # enough to place an AUC within 0.05, so a larger study costs no more
TOO_FEW = f"fewer than {MIN_PER_CLASS} cases or controls have a profile"


class Compared(NamedTuple):
    samples: list[str]
    labels: Labels

    def one_of_each_unit(self) -> np.ndarray:
        """Rows, under each label, for a test that takes samples to be independent."""
        return np.sort(np.unique(2 * self.labels.unit + self.labels.is_case, return_index=True)[1])


def evenly(study: StudyState, samples: list[str], at_most: int = 2 * MAX_PER_CLASS) -> list[str]:
    """In an order that follows from their values, so that the spelling of ids has no say."""
    if study.records.profiles is None:
        return []
    marks = study.records.profiles.marks[[study.records.profile_row[sample] for sample in samples]]
    chosen = np.linspace(0, len(samples) - 1, min(at_most, len(samples))).astype(int)
    return [samples[row] for row in np.argsort(marks, kind="stable")[chosen]]


def compared(study: StudyState, project: ProjectState) -> Compared | None:
    """None if there are too few cases or controls."""
    by_label = [[s for s in study.screened if study.label(s) == label] for label in ("case", "control")]
    if min(map(len, by_label)) < MIN_PER_CLASS:
        return None
    cases, controls = (evenly(study, samples, MAX_PER_CLASS) for samples in by_label)
    keys = [(study.id, sample) for sample in (*cases, *controls)]
    unit = pd.factorize(pd.Series([project.unit_of.get(key, key) for key in keys]))[0]
    return Compared([*cases, *controls], Labels(np.arange(len(keys)) < len(cases), unit))


def common_features(profiles: Profiles, at_most: int | None = None) -> tuple[list[str], np.ndarray]:
    """The sorted features that a twentieth of the samples or more have, and their values, dense."""
    values = profiles.values
    present = np.isfinite(values) if isinstance(values, np.ndarray) else values != 0
    common = np.flatnonzero(present.sum(axis=0) >= max(2, len(profiles.samples) / 20)).tolist()
    columns = sorted(common, key=profiles.features.__getitem__)
    columns = columns[:: len(columns) // at_most + 1] if at_most else columns
    chosen = values[:, columns]
    dense = chosen if isinstance(chosen, np.ndarray) else chosen.toarray()
    return [profiles.features[column] for column in columns], dense.astype(float, copy=False)
