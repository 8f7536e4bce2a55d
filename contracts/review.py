"""Takes a project through the stages: infer, judge, decide."""

from collections.abc import Sequence
from dataclasses import dataclass

from cohort_audit.contracts import decide
from cohort_audit.contracts.findings import Finding, Findings, Rule
from cohort_audit.contracts.outside.result import OutsideResult
from cohort_audit.contracts.records import ProjectRecords
from cohort_audit.contracts.rules import KEEP_THE_FIGURES, STAGES, Stage
from cohort_audit.contracts.rules.results import review_results
from cohort_audit.contracts.state import ProjectState


@dataclass
class Review:
    """The record of a run's contracts. The gates and the pipeline add their own findings to it."""

    project: ProjectState
    findings: Findings
    results: tuple[OutsideResult, ...] = ()

    @property
    def blocking_rules(self) -> list[str]:
        """The broken rules that keep the data from any model."""
        return [rule for rule in self.findings.broken_rules if rule not in KEEP_THE_FIGURES]

    def block(self, rule: Rule, findings: Sequence[Finding]) -> list[tuple[str, str]]:
        """Blocks the validated samples that a gate's findings name, and returns them."""
        validated = {
            (s.id, sample) for s in self.project for sample in s.known if s.status(sample) == "validated"
        }
        named = [found for found in findings if (found.study, found.sample) in validated]
        self.project = decide.enforce(self.project, [(rule, [*named])])
        return sorted({(found.study or "", found.sample or "") for found in named})


def review(records: ProjectRecords, stages: Sequence[Stage] = STAGES) -> Review:
    project, findings = ProjectState.of(records), Findings()
    decide.refuse_summed_runs(project)
    dropping = [stage for stage in stages if stage.drops]
    last = {rule.id: stage for stage in dropping for rule in stage.rules} | {"": dropping[-1]}
    for stage in stages:
        if stage.infer:
            project = decide.overrule_ties(stage.infer(project))
        project, observed = _judged(stage, project)
        before, due = project.studies, {rule: own is stage for rule, own in last.items()}
        project = decide.exclude_and_set(project, observed, stage.sets, due)
        # A decision can settle other samples too: the partner in a conflict, the rest of a benchmark.
        if project.studies != before:
            project, observed = _judged(stage, project)
        for rule, observations in observed:
            findings.record(rule, observations)
        project = decide.enforce(project, observed)
    return Review(project, findings, review_results(project, records.results, findings))


def _judged(stage: Stage, project: ProjectState) -> tuple[ProjectState, decide.Observed]:
    return decide.keep_findings(
        project, [(rule, list(rule.check(project))) for rule in stage.rules if rule.check]
    )
