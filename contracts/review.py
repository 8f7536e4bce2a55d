"""Takes a project through the stages: infer, judge, decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cohort_audit.contracts import decide
from cohort_audit.contracts.cells.evidence import meaning_of
from cohort_audit.contracts.declarations.contrasts import Contrast
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import Finding, Findings, Rule, is_violation
from cohort_audit.contracts.outside.result import OutsideResult
from cohort_audit.contracts.records import ProjectRecords
from cohort_audit.contracts.rules import KEEP_THE_FIGURES, STAGES, Stage
from cohort_audit.contracts.rules.results import review_results
from cohort_audit.contracts.state import ProjectState
from cohort_audit.contracts.wording import listed


@dataclass
class Review:
    """The record of a run's contracts. The gates and the pipeline add their own findings to it."""

    project: ProjectState
    findings: Findings
    results: tuple[OutsideResult, ...] = ()
    contrasts: Mapping[str, ProjectState] = field(default_factory=dict)
    """The project as each of its [[contrasts]] sees it."""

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
    contrasts: dict[str, ProjectState] = {}
    for stage in stages:
        if stage.by_contrast and project.config.contrasts:
            project, contrasts = _judge_contrasts(stage, project, findings)
            continue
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
    return Review(project, findings, review_results(project, records.results, findings), contrasts)


def _require_specimens(project: ProjectState, contrast: Contrast) -> None:
    names = {name for study in project for sample in study.known if (name := study.specimen_name(sample))}
    for text in (text for text in contrast.specimens if meaning_of("specimen", text).value not in names):
        raise InputError(
            f'{project.records.file}: contrast "{contrast.name}": no sample has the specimen "{text}". '
            f"They have {listed(sorted(names), 12) or 'none; state `specimen` under [fields]'}."
        )


def _judge_contrasts(
    stage: Stage, project: ProjectState, findings: Findings
) -> tuple[ProjectState, dict[str, ProjectState]]:
    """Each contrast; and its cases against each group that it leaves out, on which only specificity rests."""
    judged: dict[object, tuple[ProjectState, decide.Observed]] = {}

    def judge(contrast: Contrast) -> tuple[ProjectState, decide.Observed]:
        nonlocal project
        key = frozenset(map(frozenset, (contrast.cases, contrast.controls))), frozenset(contrast.specimens)
        if contrast.name or key not in judged:
            view = project.within(contrast)
            judged[key] = _judged(stage, stage.infer(view) if stage.infer else view)
            project = replace(project, rulings=judged[key][0].rulings)
        return judged[key]

    views = {}
    for contrast in project.config.contrasts:
        _require_specimens(project, contrast)
        views[contrast.name], observed = judge(contrast)
        for rule, seen in observed:
            findings.record(
                rule, (replace(s, contrast=contrast.name) if isinstance(s, Finding) else s for s in seen)
            )
    for contrast in project.config.contrasts:
        for group in project.left_out_of(contrast):
            between = f"for specificity, between {listed(contrast.cases)} and {group}"
            for rule, seen in judge(contrast.model_copy(update={"name": "", "controls": [group]}))[1]:
                barring = (s for s in seen if isinstance(s, Finding) and (s.spoils or is_violation(rule, s)))
                findings.record(rule, (_on_specificity(s, between, contrast.name, group) for s in barring))
    return project, views


def _on_specificity(found: Finding, between: str, contrast: str, group: str) -> Finding:
    message, published = (text and f"{between}: {text}" for text in (found.message, found.published))
    return Finding(
        found.study,
        None,
        message,
        published=published,
        columns=found.columns,
        contrast=contrast,
        against=group,
    )


def _judged(stage: Stage, project: ProjectState) -> tuple[ProjectState, decide.Observed]:
    return decide.keep_findings(
        project, [(rule, list(rule.check(project))) for rule in stage.rules if rule.check]
    )
