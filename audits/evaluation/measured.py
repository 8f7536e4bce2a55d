"""A figure, its uncertainty, and what must stand beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cohort_audit.audits.evaluation.predictions import distinct
from cohort_audit.audits.results import Caveat
from cohort_audit.audits.stats import intervals
from cohort_audit.audits.stats.intervals import Interval, Spread

CHANCE = 0.5
CROSS_TRAINED_VARIANCE = 2.0
"""Where scored rows also train one another, a chance likeness of two rows is counted from both sides."""


@dataclass(frozen=True, eq=False)
class Measured:
    """An AUC, a mean of AUCs or a paired difference."""

    value: float
    n: int
    spread: Spread | None
    """None where a class is missing."""
    scored: frozenset[str] = frozenset()
    teachers: frozenset[str] = frozenset()
    """The studies that were scored, and those that the models learned from."""
    fits: frozenset[str] = frozenset()
    caveats: tuple[Caveat, ...] = ()
    reference: float = CHANCE
    """What no effect would give: 0 for a difference."""
    draws: np.ndarray | None = None
    """Of the conditional bootstrap, where the project asks for that interval."""
    coarse: bool = False
    """The draws are too few in kind to stand alone, though they may serve in a mean."""
    of_auc: "Measured | None" = None
    """For a gain over chance: the AUC, which has the same uncertainty."""

    @property
    def inflation(self) -> float:
        return CROSS_TRAINED_VARIANCE if self.scored & self.teachers else 1.0

    @cached_property
    def interval(self) -> Interval | None:
        """The 95% interval that verdicts rest on."""
        if self.spread is None:
            return None
        if self.of_auc and (limits := self.of_auc.interval):
            return limits[0] - CHANCE, limits[1] - CHANCE
        if self.reference == CHANCE:
            return intervals.auc_interval(self.value, self.spread, self.inflation)
        reach = intervals.Z * intervals.difference_error(self.spread, self.inflation)
        return max(self.value - reach, -1.0), min(self.value + reach, 1.0)

    @property
    def shown(self) -> tuple[float | None, float | None]:
        """The interval that the project asks for."""
        if self.draws is None:
            return self.interval or (None, None)
        if self.coarse or not len(self.draws):
            return None, None
        low, high = np.percentile(self.draws, [2.5, 97.5]).tolist()
        return low, high

    @property
    def p(self) -> float:
        """Two-sided, against the reference."""
        if self.spread is None:
            return 1.0
        if self.of_auc:
            return self.of_auc.p
        if self.reference == CHANCE:
            return intervals.two_sided_p(intervals.auc_z(self.value, CHANCE, self.spread, self.inflation))
        return intervals.two_sided_p(self.value / intervals.difference_error(self.spread, self.inflation))

    @property
    def smallest_shown(self) -> float:
        """The lowest AUC whose interval would lie above chance in these samples; NaN if none would."""
        if self.spread is None:
            return np.nan
        variance = self.inflation * self.spread.excess(self.value) * self.spread.modelled(CHANCE)
        lowest = CHANCE + self.spread.per_pair / 2 + intervals.Z * float(np.sqrt(variance))
        return lowest if lowest <= 1 else np.nan

    def over_chance(self) -> "Measured":
        return replace(self, value=self.value - CHANCE, reference=0, draws=None, of_auc=self)

    def minus(self, other: "Measured") -> "Measured":
        """The paired difference from a figure on the same rows."""
        return replace(_combined([self, other], [1, -1]), n=self.n, reference=0, coarse=self.coarse)


def mean_of(parts: Sequence[Measured]) -> Measured:
    """Its interval is for these very studies, and says nothing of another."""
    mean = _combined(parts, [1 / len(parts)] * len(parts))
    # Small studies add up to a mean that is not rough.
    caveats = tuple(caveat for caveat in mean.caveats if len(parts) == 1 or caveat.kind != "few units")
    return replace(mean, caveats=caveats, coarse=len(parts) == 1 and parts[0].coarse)


def _combined(parts: Sequence[Measured], weights: Sequence[float]) -> Measured:
    spreads = [part.spread for part in parts if part.spread is not None]
    draws = None
    if (drawn := [part.draws for part in parts if part.draws is not None]) and len(drawn) == len(parts):
        draws = np.dot(weights, drawn) if all(map(len, drawn)) else np.empty(0)
    return Measured(
        value=round(float(np.dot(weights, [part.value for part in parts])), 14),
        n=sum(part.n for part in parts),
        spread=intervals.weighted_sum(spreads, weights) if len(spreads) == len(parts) else None,
        scored=frozenset().union(*(part.scored for part in parts)),
        teachers=frozenset().union(*(part.teachers for part in parts)),
        fits=frozenset().union(*(part.fits for part in parts)),
        caveats=distinct(part.caveats for part in parts),
        reference=parts[0].reference,
        draws=draws,
    )
