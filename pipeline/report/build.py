"""Gathers what a run found into `Results`, leaving out whatever would give a sample's label away."""

import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from cohort_audit.contracts.declarations.decisions import decision_block
from cohort_audit.contracts.findings import Finding, Findings, Rule, severity
from cohort_audit.contracts.links import publications
from cohort_audit.contracts.rules import RULES
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.pipeline.protocol import lock as protocol
from cohort_audit.pipeline.protocol.ledger import Standing
from cohort_audit.pipeline.report import model
from cohort_audit.pipeline.run.examine import Examined
from cohort_audit.pipeline.run.model_results import ModelResults

_MAX_EXAMPLES = 25
_MAX_IDS_IN_DECISION = 400


def _study(study: StudyState, project: ProjectState, standing: Standing | None) -> model.Study:
    config, records, samples = study.config, study.records, study.samples
    rank = project.config.features.rank
    validated = [sample for sample in samples if study.status(sample) == "validated"]
    labels = Counter(study.label(sample) for sample in validated)
    exclusions = Counter((excluded.rule, excluded.by_decision) for excluded in study.excluded.values())
    return model.Study(
        **config.model_dump(include={"id", "role", "aliases", "country", "condition"}),
        publications=publications(study, project),
        specimens=sorted({name for sample in validated if (name := study.specimen_name(sample))}),
        deposited=len(samples),
        exclusions=[
            model.Exclusion(rule=rule, samples=exclusions[rule, decided], by_decision=decided)
            for rule, decided in sorted(exclusions, key=lambda key: (list(RULES).index(key[0]), key[1]))
        ],
        blocked=len(study.blocked),
        validated=len(validated),
        cases=labels["case"],
        controls=labels["control"],
        has_profiles=records.profiles is not None,
        has_subjects=study.has_subjects,
        preparation=project.kind.describe(records.profiles, rank) if records.profiles else None,
        processing=records.processing.description if records.processing else None,
        **(standing._asdict() if standing and standing.standing else {}),
    )


def _rules(findings: Findings) -> Iterator[model.RuleResult]:
    for rule in RULES.values():
        outcomes = findings.outcomes.get(rule.id, {}).items()
        studies = [model.StudyStatus(study=study, **outcome._asdict()) for study, outcome in outcomes]
        nothing = model.StudyStatus(
            study=None, status="not applicable", missing="no study has what it looks at"
        )
        yield model.RuleResult(
            id=rule.id,
            summary=rule.summary,
            effect=rule.effect,
            status=findings.status(rule.id),
            studies=sorted(studies, key=lambda status: status.study or "") or [nothing],
        )


def _offer(rule: Rule, findings: Sequence[Finding]) -> str:
    if findings[0].offer or severity(rule, findings[0]) != "error":
        return findings[0].offer
    samples = sorted({finding.sample for finding in findings if finding.sample is not None})
    if not samples or (len(samples) > _MAX_IDS_IN_DECISION and rule.check is None):
        return ""
    listed = len(samples) <= _MAX_IDS_IN_DECISION and not any(finding.anonymous for finding in findings)
    return decision_block(rule.id, "exclude", samples=samples if listed else ["*"])


def _examples(findings: Sequence[Finding]) -> list[model.Example]:
    unnamed = Counter(finding.message for finding in findings if finding.anonymous and finding.sample)
    shown = [(None, f"{message} ({n:,} sample{'s' * (n > 1)})") for message, n in sorted(unnamed.items())]
    named = {(f.sample, f.message): None for f in findings if not (f.anonymous and f.sample)}
    # One example of each kind of message first, so that a rare value is not lost among a common one's.
    ordered = sorted(named, key=lambda pair: pair[0] or "")
    kinds = {message.partition(" (")[0]: (sample, message) for sample, message in reversed(ordered)}
    chosen = dict.fromkeys([*shown, *sorted(kinds.values(), key=lambda pair: pair[0] or ""), *ordered])
    first = sorted([*chosen][:_MAX_EXAMPLES], key=lambda pair: pair[0] or "")
    return [model.Example(sample=sample, message=message) for sample, message in first]


def _finding_groups(findings: Findings, project: ProjectState) -> Iterator[model.FindingGroup]:
    groups: dict[tuple[str, str, str | None, str], list[Finding]] = {}
    for rule, finding in findings.items:
        groups.setdefault((severity(rule, finding), rule.id, finding.study, finding.offer), []).append(
            finding
        )
    order = list(RULES)
    for key in sorted(groups, key=lambda key: (key[0], order.index(key[1]), key[2] or "", key[3])):
        rule, members, study = RULES[key[1]], groups[key], project.studies.get(key[2] or "")
        offer = _offer(rule, members) if study else ""
        yield model.FindingGroup(
            rule=rule.id,
            severity=severity(rule, members[0]),
            study=key[2],
            count=len(members),
            examples=_examples(members),
            remedy=rule.remedy,
            decision=offer,
            decision_file=(members[0].offer and members[0].offer_file) or study.records.file
            if offer and study
            else "",
        )


def _decisions(project: ProjectState) -> Iterator[model.Decision]:
    for ruling in project.rulings:
        said = ruling.decision
        yield model.Decision(
            **said.model_dump(include={"rule", "action", "reason"}),
            file=ruling.file,
            study=ruling.study,
            value=None if said.field == "label" else said.value,
            targets=said.samples or said.studies,
            matched=len(ruling.matched | ruling.applied),
        )


def build_results(
    examined: Examined,
    command: Literal["run", "check"],
    models: ModelResults,
    claims: list[model.Claim],
    standings: Mapping[str, Standing],
) -> model.Results:
    project, findings = examined.review.project, examined.review.findings
    config = project.config
    return model.Results(
        run_id=uuid.uuid4().hex[:16],
        created=protocol.now(),
        command=command,
        name=config.name,
        target=config.target,
        kind=config.features.kind,
        site=config.eligibility.site,
        simulated=config.simulated,
        quick=models.quick,
        results_kept=models.kept,
        frozen=examined.lock is not None,
        passed=not findings.broken_rules,
        studies=[_study(study, project, standings.get(study.id)) for study in project],
        rules=list(_rules(findings)),
        findings=list(_finding_groups(findings, project)),
        links=[model.Link(**link._asdict()) for link in examined.review.links.studies],
        decisions=list(_decisions(project)),
        coverage=[
            model.Coverage(**{name: getattr(found, name) for name in model.Coverage.model_fields})
            for found in project.coverage
        ],
        claims=claims,
        analyses=models.sections,
        settings=protocol.settings(project),
        inputs=[
            model.InputFile(name=file.name, sha256=file.sha256, url=file.url, pinned=file.pinned)
            for file in examined.inputs.files
        ],
        versions=protocol.versions(),
    )
