"""A rule is a name, an effect and a function that yields the offending rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cohort_audit.contracts.state import ProjectState, StudyState

Effect = Literal["violation", "exclusion", "warning"]
Status = Literal["pass", "fail", "not checkable", "not applicable"]


@dataclass(frozen=True)
class Finding:
    study: str | None
    sample: str | None
    message: str
    """Goes to the terminal and, unless `published` is given, into the reports. It tells no sample's label."""
    detail: str = ""
    """The part that does: it stays in the warehouse."""
    anonymous: bool = False
    """Naming the sample beside this message would give its label away, so reports only count it."""
    escalated: bool = False
    """A violation, though the rule's usual effect is a warning."""
    doubts: bool = False
    """Only a warning, but every verdict must also hold without its sample."""
    spoils: bool = False
    """While it stands, its study supports no verdict."""
    leads: bool = False
    """A warning that the report must give first."""
    if_kept: Literal["", "goes", "warns", "spoils"] = ""
    """What a `keep` decision makes of it; "" where none can cover it."""
    kept: bool = False
    contrast: str = ""
    """The one contrast in which it holds."""
    against: str = ""
    """A group that the contrast leaves out, if the finding lies between it and the cases."""
    columns: tuple[str, ...] = ()
    """Those whose roles, stated under [columns], would settle it."""
    offer: str = ""
    """A `[[decisions]]` block that would settle it, other than excluding the sample."""
    offer_file: str = ""
    published: str = ""
    """What the reports say instead of a message that quotes a cell or gives a place.

    A file may be named `cases/MRN123.bracken`, and rows may be sorted by label.
    """


@dataclass(frozen=True)
class NotCheckable:
    """The fault could be there, and the user could supply what it takes to see it."""

    study: str | None
    missing: str


@dataclass(frozen=True)
class NotApplicable:
    """The fault cannot arise here, as a gene rule's cannot in taxa. It asks nothing of the user."""

    study: str | None
    why: str


@dataclass(frozen=True)
class Checked:
    """The rule had something to look at. Without this, silence is never read as a pass."""

    study: str | None


Observation = Finding | NotCheckable | NotApplicable | Checked
Check = Callable[[ProjectState], Iterable[Observation]]


@dataclass(frozen=True)
class Rule:
    id: str
    effect: Effect
    summary: str
    """When it fires."""
    remedy: str
    check: Check | None = None
    """None for a rule that needs the warehouse or the results; the pipeline records its outcome."""


def rule(id: str, effect: Effect, summary: str, remedy: str) -> Callable[[Check], Rule]:
    return lambda check: Rule(id, effect, summary, remedy, check)


def each_study(check: Callable[[StudyState, ProjectState], Iterable[Observation]]) -> Check:
    """Runs a check on every study. One that does not say otherwise has checked the study."""

    def on_all(project: ProjectState) -> Iterator[Observation]:
        for study in project:
            observations = list(check(study, project))
            yield from observations
            if not any(isinstance(seen, NotCheckable | NotApplicable) for seen in observations):
                yield Checked(study.id)

    return on_all


class Outcome(NamedTuple):
    status: Status
    missing: str = ""


_PRECEDENCE: tuple[Status, ...] = ("fail", "pass", "not checkable", "not applicable")


def _outcome(seen: Observation) -> Outcome:
    if isinstance(seen, NotCheckable):
        return Outcome("not checkable", seen.missing)
    if isinstance(seen, NotApplicable):
        return Outcome("not applicable", seen.why)
    return Outcome("fail" if isinstance(seen, Finding) else "pass")


@dataclass
class Findings:
    """Every rule's findings and its outcome in each study."""

    items: list[tuple[Rule, Finding]] = field(default_factory=list)
    outcomes: dict[str, dict[str | None, Outcome]] = field(default_factory=dict)

    def record(self, rule: Rule, observations: Iterable[Observation]) -> None:
        outcomes = self.outcomes.setdefault(rule.id, {})
        for seen in observations:
            outcome = _outcome(seen)
            earlier = outcomes.get(seen.study, outcome)
            outcomes[seen.study] = min(earlier, outcome, key=lambda one: _PRECEDENCE.index(one.status))
            if isinstance(seen, Finding) and (rule.effect != "exclusion" or seen.escalated):
                self.items.append((rule, seen))

    def status(self, rule_id: str) -> Status:
        statuses = [outcome.status for outcome in self.outcomes.get(rule_id, {}).values()]
        return min(statuses, key=_PRECEDENCE.index, default="not applicable")

    @property
    def broken_rules(self) -> list[str]:
        return list(dict.fromkeys(rule.id for rule, finding in self.items if is_violation(rule, finding)))


def is_violation(rule: Rule, finding: Finding) -> bool:
    return (rule.effect == "violation" or finding.escalated) and not (finding.kept or finding.doubts)


def severity(rule: Rule, finding: Finding) -> Literal["error", "warning"]:
    return "error" if is_violation(rule, finding) else "warning"
