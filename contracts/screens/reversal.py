"""Studies whose cases differ from their controls in the direction opposite to the others'."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from cohort_audit.contracts.screens.contrast import auc_and_z, rank_z, standard_ranks

_FALSE_ALARMS = 0.005  # a project's chance of one, shared among its studies
_MAX_AUC = 0.4
_AGREES = norm.isf(0.05)
_MAX_FEATURES = 2000


class Differences:
    """One study's features as ranks, and how each of them differs between its cases and its controls."""

    def __init__(self, features: list[str], values: np.ndarray, is_case: np.ndarray) -> None:
        spread = np.ma.masked_invalid(values).std(axis=0).filled(0)
        varied = np.argsort(-spread, kind="stable")[:_MAX_FEATURES]
        self.features = pd.Index(features)[varied]
        self.ranks, self.is_case = standard_ranks(values[:, varied]), is_case
        z = rank_z(self.ranks, is_case)
        # Scaled to one length, so that a large study has one vote like any other.
        self.direction = pd.Series(z / max(float(np.linalg.norm(z)), 1e-12), self.features)


class Agreement(NamedTuple):
    auc: float
    z: float


class Reversal(NamedTuple):
    study: str
    against: list[str]
    auc: float
    outvoted: bool
    """The others are more, and agree with each other. Otherwise either side may be the reversed one."""


class Panel:
    def __init__(self, studies: Mapping[str, Differences]) -> None:
        self.studies = studies
        self.directions = pd.concat({id: s.direction for id, s in studies.items()}, axis=1).fillna(0.0)

    def agreement(self, study: str, others: Collection[str]) -> Agreement:
        """How the others' differences, as weights, score the study.

        The weights owe nothing to its labels, so the test holds however its features are correlated.
        """
        own = self.studies[study]
        weights = self.directions.loc[own.features, sorted(others)].to_numpy().sum(axis=1)
        auc, z = auc_and_z((own.ranks @ weights)[:, None], own.is_case)
        return Agreement(float(auc[0]), float(z[0]))


def reversals(studies: Mapping[str, Differences], linked: Mapping[str, frozenset[str]]) -> list[Reversal]:
    """Sets the most contrary study aside until the rest hold no contradiction. Linked studies have no say."""
    panel, limit = Panel(studies), norm.ppf(_FALSE_ALARMS / len(studies))
    rest, contrary = set(studies), list[str]()

    def judged(study: str) -> Agreement:
        return panel.agreement(study, rest - {study} - linked[study])

    def opposes(found: Agreement) -> bool:
        return found.z < limit and found.auc <= _MAX_AUC

    while opposed := [(found.z, study) for study in sorted(rest) if opposes(found := judged(study))]:
        contrary.append(min(opposed)[1])
        rest.remove(contrary[-1])
    if not contrary:
        return []
    agreeing = sum(judged(study).z > _AGREES for study in rest)
    return [
        Reversal(study, sorted(rest - linked[study]), found.auc, agreeing > len(contrary))
        for study in sorted(contrary)
        if opposes(found := judged(study))
    ]
