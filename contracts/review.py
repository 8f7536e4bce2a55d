"""Runs the rules in order and applies the user's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import Finding, Findings, Observation, Rule, is_violation
from cohort_audit.contracts.links import Group, Links, derive_links, sample_groups
from cohort_audit.contracts.outside.result import OutsideResult
from cohort_audit.contracts.records import ProjectRecords
from cohort_audit.contracts.rules import KEEP_THE_FIGURES, STAGES
from cohort_audit.contracts.rules.identity import duplicate_key
from cohort_audit.contracts.rules.results import no_results, review_results
from cohort_audit.contracts.state import Excluded, ProjectState, Ruling, StudyState

Observed = list[tuple[Rule, list[Observation]]]
Flags = list[tuple[Rule, Finding]]
# Rules that run after the last stage at which a sample can still be dropped.
_LAST_EXCLUDING_RULE = "independence.leak"


@dataclass(frozen=True)
class Review:
    project: ProjectState
    findings: Findings
    results: tuple[OutsideResult, ...] = ()

    @property
    def blocking_rules(self) -> list[str]:
        """The broken rules that keep the data from any model."""
        return [rule for rule in self.findings.broken_rules if rule not in KEEP_THE_FIGURES]

    @cached_property
    def links(self) -> Links:
        return derive_links(self.project)

    @cached_property
    def all_groups(self) -> list[Group]:
        """As `links.groups`, with the samples that decisions dropped: the record keeps why they went."""
        return sample_groups(self.project, lambda study: study.members)


def review(records: ProjectRecords, stages: Sequence[tuple[Rule, ...]] = STAGES) -> Review:
    project, findings = ProjectState(records), Findings()
    due = _due_stages(stages)
    _refuse_summed_runs(project)
    for index, stage in enumerate(stages):
        observed = _observe(stage, project)
        flags = _by_study(observed)
        changed = [
            _apply(ruling, project.studies[ruling.study], flags.get(ruling.study, []), stage, due, index)
            for ruling in project.rulings
            if ruling.study is not None and ruling.decision.action != "keep"
        ]
        # A decision can settle other samples too: the partner in a conflict, the rest of a benchmark.
        if any(changed):
            observed = _observe(stage, project)
        for rule, observations in observed:
            findings.record(rule, observations)
        for study_id, study_flags in _by_study(observed).items():
            _enforce(project.studies[study_id], study_flags)
    reviewed = Review(project, findings)
    if not records.results:
        no_results(findings)
        return reviewed
    return replace(reviewed, results=review_results(project, reviewed.all_groups, reviewed.links, findings))


def _refuse_summed_runs(project: ProjectState) -> None:
    """A decision on one run would do nothing, and its reads would stay in the sum."""
    for study in project:
        sample_of = {item.run: s for s, items in study.records.evidence["id"].items() for item in items}
        for ruling in project.rulings:
            for run in ruling.decision.ids if ruling.study == study.id else ():
                if run in sample_of and run not in study.known:
                    raise InputError(
                        f'{ruling.file}: a decision names "{run}", a run that `sum_by` adds into '
                        f'"{sample_of[run]}". Name that sample, or leave the run out with `select`.'
                    )


def _observe(stage: tuple[Rule, ...], project: ProjectState) -> Observed:
    return [(rule, list(rule.check(project))) for rule in stage if rule.check]


def _by_study(observed: Observed) -> dict[str, Flags]:
    flags: dict[str, Flags] = {}
    for rule, observations in observed:
        for seen in observations:
            if isinstance(seen, Finding) and seen.study is not None and seen.sample is not None:
                flags.setdefault(seen.study, []).append((rule, seen))
    return flags


def _due_stages(stages: Sequence[tuple[Rule, ...]]) -> dict[str, int]:
    """For each rule, the last stage at which it can flag a sample that a decision then excludes."""
    due = {}
    for index, stage in enumerate(stages):
        due.update({rule.id: index for rule in stage})
        if _LAST_EXCLUDING_RULE in due:
            break
    return due


def _apply(
    ruling: Ruling, study: StudyState, flags: Flags, stage: tuple[Rule, ...], due: dict[str, int], index: int
) -> bool:
    """Applies an `exclude` or `set` decision as far as this stage concerns it; True if that took effect."""
    decision, known = ruling.decision, study.known
    under_rule = {finding.sample or "" for rule, finding in flags if rule.id == decision.rule}
    violating = {finding.sample or "" for rule, finding in flags if is_violation(rule, finding)}
    if decision.action == "set":
        if not stage[0].id.startswith(f"{decision.field}."):
            return False
        is_due, flagged = True, {finding.sample or "" for _, finding in flags}
    else:
        is_due, flagged = due.get(decision.rule, max(due.values())) == index, under_rule | violating

    if decision.samples == ["*"] or (decision.rule == "identity.no_metadata" and not decision.ids):
        targets = matched = decision.matching(under_rule, known)
    else:
        matched = decision.matching(flagged, known)
        targets = matched | (decision.matching(study.active, known) if is_due else set())
    # These rules come later, and could only have flagged the samples had they been left as they were.
    unverifiable = decision.rule not in due or (decision.action, decision.rule) == ("set", "profile.site")
    ruling.matched |= targets if unverifiable else matched

    targets = targets - study.excluded.keys()
    ruling.applied |= targets
    for sample in targets:
        if decision.action == "set":
            study.settle(ruling, sample)
        else:
            study.excluded[sample] = Excluded(decision.rule, decision.reason, by_decision=True)
    return bool(targets)


def _enforce(study: StudyState, flags: Flags) -> None:
    for rule, finding in flags:
        if is_violation(rule, finding):
            study.blocked.setdefault(finding.sample or "", rule.id)
        if rule is duplicate_key:
            study.withdrawn.add(finding.sample or "")
    for rule, finding in flags:
        if rule.effect == "exclusion" and finding.sample is not None:
            if finding.sample in study.blocked:
                study.withdrawn.add(finding.sample)
            else:
                study.excluded.setdefault(finding.sample, Excluded(rule.id, finding.message))
