"""Where every deposited sample went."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cohort_audit.contracts import manual
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report.model import Exclusion, Study

FAMILY_ORDER = ("identity", "specimen", "label", "metadata", "profile")


@dataclass(frozen=True)
class Arm:
    """The analysable samples of the sources, or of the benchmarks."""

    role: str
    studies: int
    labelled: Counter[str]


@dataclass(frozen=True)
class Flow:
    deposited: int
    exclusions: dict[str, int]
    """Samples by reason, in the order in which the rules run."""
    blocked: int
    validated: int
    arms: list[Arm]

    @property
    def excluded(self) -> int:
        return sum(self.exclusions.values())

    @property
    def analysable(self) -> int:
        """Validated samples with both a label and a profile."""
        return sum(arm.labelled.total() for arm in self.arms)


def tally(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for own in counts:
        total.update(own)
    return total


def headings(studies: Sequence[Study]) -> dict[str, str]:
    """Each group, with what a column of its counts is called."""
    groups = tally(study.groups for study in studies)
    return {group: group for group in groups} or {"case": "cases", "control": "controls"}


def in_words(labelled: Mapping[str, int]) -> list[str]:
    return [
        count(n, name) if name in ("case", "control") else f"{n:,} {name}" for name, n in labelled.items()
    ]


def exclusion_reason(exclusion: Exclusion) -> str:
    return manual.title(exclusion.rule) + " (by decision)" * exclusion.by_decision


def by_reason(studies: Sequence[Study]) -> dict[str, list[tuple[str, Exclusion]]]:
    """Each reason's exclusions with their studies, in the order in which the rules run."""
    found = [(study.id, one) for study in studies for one in study.exclusions]
    found.sort(key=lambda pair: _running_order(pair[1]))
    return grouped((exclusion_reason(one), (study, one)) for study, one in found)


def sample_flow(studies: Sequence[Study]) -> Flow:
    reasons = {why: sum(one.samples for _, one in found) for why, found in by_reason(studies).items()}
    arms = []
    for role in ("source", "benchmark"):
        if fitted := [s for s in studies if s.role == role and s.has_profiles and any(s.labelled.values())]:
            arms.append(Arm(role, len(fitted), tally(s.labelled for s in fitted)))
    return Flow(
        deposited=sum(study.deposited for study in studies),
        exclusions=reasons,
        blocked=sum(study.blocked for study in studies),
        validated=sum(study.validated for study in studies),
        arms=arms,
    )


def _running_order(exclusion: Exclusion) -> tuple[int, str, bool]:
    family = exclusion.rule.partition(".")[0]
    return (*FAMILY_ORDER, family).index(family), exclusion.rule, exclusion.by_decision
