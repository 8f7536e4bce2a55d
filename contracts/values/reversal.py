"""Studies whose cases differ from their controls in the direction opposite to the others'."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.association import Association, Labels
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.leaning import SLIGHTLY

_MAX_FEATURES = 2000  # those that vary most; the rest add only time


class Differences:
    """One study's features as ranks, and how each of them differs between its cases and its controls."""

    def __init__(self, features: list[str], values: np.ndarray, labels: Labels) -> None:
        table = pd.DataFrame(values, columns=features, copy=False)
        ranks = table[table.std().nlargest(_MAX_FEATURES).index].rank()
        self.ranks, self.labels = ((ranks - ranks.mean()) / ranks.std()).fillna(0.0), labels
        higher = self.ranks[labels.is_case].sum()
        # Scaled to one length, so that a large study has one vote like any other.
        self.direction = higher / max(float(np.linalg.norm(higher)), 1e-12)


class Reversal(NamedTuple):
    study: str
    against: list[str]
    auc: float
    outvoted: bool
    """The others are more, and agree with each other. Otherwise either side may be the reversed one."""


def reversals(studies: Mapping[str, Differences], linked: Mapping[str, frozenset[str]]) -> list[Reversal]:
    """Sets the most contrary study aside until the rest hold no contradiction. Linked studies have no say.

    A study is scored with the others' differences as weights. Those owe nothing to its labels, so the test
    holds however its features are correlated.
    """
    directions = pd.concat({id: study.direction for id, study in studies.items()}, axis=1).fillna(0.0)
    rest, contrary = set(studies), list[str]()

    def judged(id: str) -> Association:
        study = studies[id]
        weights = directions.loc[study.ranks.columns, sorted(rest - {id} - linked[id])].to_numpy().sum(axis=1)
        return study.labels.of_values(study.ranks.to_numpy() @ weights)

    def opposes(found: Association) -> bool:
        return found.p * len(studies) < A_SCREEN and found.auc <= 1 - SLIGHTLY

    while opposed := [(found.p, found.auc, id) for id in sorted(rest) if opposes(found := judged(id))]:
        contrary.append(min(opposed)[-1])
        rest.remove(contrary[-1])
    agreeing = sum(found.auc > 0.5 and found.p < 0.1 for found in map(judged, rest if contrary else ()))
    return [
        Reversal(id, sorted(rest - linked[id]), found.auc, agreeing > len(contrary))
        for id in sorted(contrary)
        if opposes(found := judged(id))
    ]
