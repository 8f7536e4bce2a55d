"""Do equal ids in two studies name the same people? What their profiles, ages and sexes say."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

_POWER = 0.4  # one person's other sample is among the nearest share u of the candidates with chance u ** 0.4
_TOP = 4
_FIRST_BY_CHANCE = 0.02
_DISAGREE = -2.0
_FOLLOW_UP, _AGE_SLACK = 15, 5  # years


class Agreement(NamedTuple):
    evidence: float
    """The logarithm of the likelihood ratio of one person to two strangers, summed over the ids."""
    personal: bool
    """The partner is the very nearest, and not only one of a kind: ids often run by site or stage."""

    def beyond(self, chance: float) -> bool:
        """Strangers reach a likelihood ratio of 1 / chance at most that often."""
        return self.personal and self.evidence >= -np.log(chance)

    @property
    def contradicts(self) -> bool:
        return self.evidence <= _DISAGREE


def profile_agreement(people: np.ndarray, candidates: np.ndarray, strata: np.ndarray) -> Agreement:
    """Each point of `people` has the id of the candidate in the same row. Further candidates are decoys.

    A partner is ranked among the candidates of its own stratum, so that a shared disease is no evidence.
    """
    cosines = people @ candidates.T
    rivals = strata[: len(people), None] == strata
    rank = (rivals & (cosines >= cosines.diagonal()[:, None])).sum(axis=1)
    among = rivals.sum(axis=1)
    likelihood = (rank / among) ** _POWER - ((rank - 1) / among) ** _POWER
    top = (rank <= _TOP) & (among >= _TOP)
    first = (rank[top] == 1).sum()
    personal = first > 0 and bdtrc(first - 1, top.sum(), 1 / _TOP) <= _FIRST_BY_CHANCE
    return Agreement(float(np.log(likelihood * among).sum()), bool(personal))


def sexes_contradict(sexes: list[tuple[str, str]]) -> bool:
    """More differ than slips of the pen explain."""
    return sum(first != second for first, second in sexes) > len(sexes) / 5


def ages_contradict(ages: np.ndarray) -> bool:
    """`ages` has a row for each id, and a column for each study."""
    return len(ages) > 0 and _share_in_step(ages[:, 0], ages[:, 1], _AGE_SLACK) < 2 / 3


def ages_confirm(ages: np.ndarray) -> bool:
    """The ages agree, and would not if the people were paired otherwise."""
    first, second = ages[np.argsort(ages[:, 0], kind="stable")].T
    if len(ages) < 4 or _share_in_step(first, second, 1) < 0.8:
        return False
    return _share_in_step(first, np.roll(second, len(ages) // 2), 1) < 0.6


def _share_in_step(first: np.ndarray, second: np.ndarray, slack: float) -> float:
    """Everyone may have aged between the studies, but by about as much."""
    aged = second - first
    usual = np.clip(np.median(aged), -_FOLLOW_UP, _FOLLOW_UP)
    return float((np.abs(aged - usual) <= slack).mean())
