"""The samples and values on which a whole study is screened."""

from typing import NamedTuple

import numpy as np

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.rules.profile import usable_profiles
from cohort_audit.contracts.state import StudyState

MIN_PER_CLASS = 4
# Enough to place an AUC within 0.05, and it keeps the screens' cost from growing with the study.
MAX_PER_CLASS = 300
TOO_FEW = f"fewer than {MIN_PER_CLASS} cases or controls have a profile"
_MIN_PREVALENCE = 0.05


class Compared(NamedTuple):
    samples: list[str]
    is_case: np.ndarray


def evenly(samples: list[str], at_most: int = 2 * MAX_PER_CLASS) -> list[str]:
    if len(samples) <= at_most:
        return samples
    return [samples[at] for at in np.linspace(0, len(samples) - 1, at_most).astype(int)]


def compared(study: StudyState) -> Compared | None:
    """Cases and controls, taken evenly along their sorted ids; None if there are too few of either."""
    by_label: dict[str | None, list[str]] = {"case": [], "control": []}
    for sample in usable_profiles(study):
        by_label.setdefault(study.label(sample), []).append(sample)
    cases, controls = (evenly(by_label[label], MAX_PER_CLASS) for label in ("case", "control"))
    if min(len(cases), len(controls)) < MIN_PER_CLASS:
        return None
    return Compared([*cases, *controls], np.arange(len(cases) + len(controls)) < len(cases))


def common_features(profiles: Profiles) -> tuple[list[str], np.ndarray]:
    """The sorted features that a twentieth of the samples or more have, and their values, dense."""
    values = profiles.values
    present = np.isfinite(values) if isinstance(values, np.ndarray) else values != 0
    common = np.flatnonzero(present.sum(axis=0) >= max(2, _MIN_PREVALENCE * len(profiles.samples)))
    columns = sorted(common, key=profiles.features.__getitem__)
    chosen = values[:, columns]
    dense = chosen if isinstance(chosen, np.ndarray) else chosen.toarray()
    return [profiles.features[column] for column in columns], dense.astype(float, copy=False)
