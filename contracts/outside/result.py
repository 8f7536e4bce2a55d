"""An outside result once it has been held against the project."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.contracts.outside.design import Design
from cohort_audit.contracts.outside.trial import Trial

UNKNOWN_STUDY = "(unknown)"
UNKNOWN, UNLABELLED, RELABELLED = "unknown", "no label", "another label"
"""Why a sample is ineligible, where no rule excludes it."""
TRAINED_ON, SHARED, ALIKE, LINKED = "trained on", "shared unit", "alike profile", "linked study"
LEAKS = (TRAINED_ON, SHARED, ALIKE, LINKED)
"""A score that leaks in several ways goes by the first."""


@dataclass(frozen=True, eq=False)
class OutsideResult:
    name: str
    file: str
    read_as: str
    """Which columns were taken for what."""
    members: pd.DataFrame
    """Every sample that was scored or taught the model, sorted. Columns: study, sample, label (the
    result's own, else the project's), unit (a number), reads, fault ("" if it is eligible), and stated
    (false where only `trained_on` implies it)."""
    design: Design
    scores: np.ndarray
    """Higher for a case. A sample has one for each fold that scored it."""
    leaks: np.ndarray
    """For each score, one of LEAKS, or ""."""
    external: frozenset[str]
    """The scored studies of which the scoring models saw no sample."""
    unchecked: str
    """Why its leaks cannot be told; "" where they can."""
    broken_rules: tuple[str, ...] = ()
    contrast: str = ""
    trial: Trial | None = None
    """Where `probe` ran the script that made it."""

    @property
    def is_cleared(self) -> bool:
        return self.trial is not None and self.trial.clears

    @property
    def scored_studies(self) -> list[str]:
        return sorted(self.members["study"].iloc[np.unique(self.design.member)].unique())

    def digest(self, study: str) -> str:
        """Of its scores in one study, under whatever name."""
        own = (self.members["study"] == study).to_numpy()[self.design.member]
        return hashlib.sha256(self.scores[own].astype("<f4").tobytes()).hexdigest()[:16]
