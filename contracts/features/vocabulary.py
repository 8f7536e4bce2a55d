"""Which taxa a model sees, decided from its training samples alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.profiles import Profiles

MIN_PREVALENCE = 0.02  # a model learns nothing from a taxon that hardly anyone has
MIN_PREVALENCE_WITH_CAP = 0.05
"""A cap asks for the common taxa, as the audited paper's recipe did."""


def prevalence(profiles: Profiles) -> pd.Series:
    """The share of samples in which each feature is above zero."""
    present = np.asarray((profiles.values > 0).sum(axis=0)).ravel()
    return pd.Series(present / max(len(profiles.samples), 1), index=pd.Index(profiles.features, dtype="str"))


def choose_vocabulary(studies: Iterable[Profiles], max_features: int | None) -> tuple[str, ...]:
    """The features of highest mean per-study prevalence (ties by name), sorted by name."""
    shares = [prevalence(study) for study in studies]
    return most_prevalent(pd.concat(shares, axis=1), max_features) if shares else ()


def most_prevalent(shares: pd.DataFrame, max_features: int | None) -> tuple[str, ...]:
    """The same choice from a table of prevalences: features in rows, studies in columns."""
    # Rounded so that the order of summation cannot break a tie or cross the threshold.
    mean = shares.fillna(0.0).mean(axis=1).round(12)
    floor = MIN_PREVALENCE if max_features is None else MIN_PREVALENCE_WITH_CAP
    if len(common := mean[mean >= floor]) > (max_features or len(mean)):
        common = common.sort_index().sort_values(ascending=False, kind="stable")
    return tuple(sorted(common.index[:max_features].tolist()))
