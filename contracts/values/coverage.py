"""How much of what a model would look at each study has ever observed."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.features.vocabulary import most_prevalent, prevalence
from cohort_audit.contracts.state import ProjectState


class Coverage(NamedTuple):
    study: str
    vocabulary: int
    never_observed: int
    zero_share: float | None
    reads_outside: float | None
    origin: str
    """Where the vocabulary came from."""


def _observed(profiles: StudyProfiles, sparse: bool) -> pd.Series:
    features = profiles.features
    if sparse:
        return prevalence(features)
    known = np.isfinite(features.values).sum(axis=0, dtype=np.int32) / len(features.samples)
    return pd.Series(known, pd.Index(features.features, dtype="str"))


def _outside(profiles: StudyProfiles, vocabulary: tuple[str, ...]) -> float | None:
    features = profiles.features
    inside = features.values @ pd.Index(features.features, dtype="str").isin(vocabulary).astype(float)
    counted = profiles.totals > 0
    shares = inside[counted] / profiles.totals[counted]
    return round(max(0.0, 1 - float(shares.mean())), 10) if counted.any() else None


def coverage(project: ProjectState) -> Iterator[Coverage]:
    """Each study against the vocabulary that would score it: that of the sources not linked to it."""
    sparse = project.kind.sparse
    studies = [study for study in project if study.profiled]
    if not studies:
        return
    observed = {study.id: _observed(study.profiles(study.profiled), sparse) for study in studies}
    shares = pd.concat(observed, axis=1).fillna(0.0)
    sources = frozenset(study.id for study in studies if study.config.role == "source" and study.fittable)
    signature = project.records.signature
    fixed = tuple(signature.weights if signature else project.records.vocabulary or ())

    @cache
    def learned(training: frozenset[str]) -> tuple[str, ...]:
        limit = project.config.features.max_features if sparse else len(shares)
        return most_prevalent(shares[sorted(training)], limit)

    for study in studies:
        training = sources - project.linked[study.id] - {study.id} or sources
        if not (fixed or training):
            continue
        vocabulary = fixed or learned(training)
        seen = shares[study.id].reindex(list(vocabulary)).fillna(0.0)
        present = seen[seen > 0]
        origin = ", ".join(sorted(training)) if len(training) < 4 else f"{len(training)} source studies"
        yield Coverage(
            study=study.id,
            vocabulary=len(vocabulary),
            never_observed=len(vocabulary) - len(present),
            zero_share=None if not sparse or present.empty else round(1 - float(present.mean()), 10),
            reads_outside=_outside(study.profiles(study.profiled), vocabulary) if sparse else None,
            origin="the project's fixed list" if fixed else origin,
        )
