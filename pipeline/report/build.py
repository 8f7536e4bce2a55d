"""Gathers what a run found into `Results`, as the terminal and the warehouse have it."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from cohort_audit.contracts.declarations.decisions import decision_block
from cohort_audit.contracts.findings import Finding, Findings, Rule, Status, severity
from cohort_audit.contracts.gates.founding import Contract
from cohort_audit.contracts.graph import SampleKey, units
from cohort_audit.contracts.outside.result import OutsideResult
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.rules import KEEP_THE_FIGURES, RULES
from cohort_audit.contracts.rules.identity import not_selected
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.coverage import coverage
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.protocol import lock as protocol
from cohort_audit.pipeline.protocol.ledger import Standing
from cohort_audit.pipeline.report import model
from cohort_audit.pipeline.run.examine import Examined
from cohort_audit.pipeline.run.model_results import ModelResults
from cohort_audit.registry.warehouse.reading import Reader

_MAX_EXAMPLES = 25
_MAX_IDS_IN_DECISION = 400
_FLOW = f"""
    SELECT study, count(sample) AS deposited, count(*) FILTER (status = 'blocked') AS blocked,
           count(*) FILTER (status = 'validated') AS validated,
           count(*) FILTER (status = 'validated' AND label = 'case') AS cases,
           count(*) FILTER (status = 'validated' AND label = 'control') AS controls,
           coalesce(list_sort(list_distinct(list(specimen) FILTER (status = 'validated' AND shown))), [])
               AS specimens
    FROM studies LEFT JOIN (
        -- A specimen that is not known is a raw cell, which may be anything.
        SELECT *, site IS NOT NULL OR count(DISTINCT unit) OVER (PARTITION BY study, status, specimen)
            >= {MIN_GROUP} AS shown FROM store.samples
    ) USING (study) GROUP BY study"""
_GROUPS = """
    SELECT study, label, count(*) AS samples FROM samples
    WHERE status = 'validated' AND label IS NOT NULL GROUP BY ALL ORDER BY ALL"""
_EXCLUSIONS = """
    SELECT study, rule, by_decision, count(*) AS samples FROM exclusions
    GROUP BY study, rule, by_decision ORDER BY list_position(?, rule), by_decision"""


def _definition(study: StudyState) -> str:
    """What makes a case and a control. A key that few people have may be somebody's id, and is not quoted."""
    source = next((one for one in study.config.fields.label if one.map and one.column), None)
    if source is None or not source.map:
        return ""
    cells = {
        (study.person(s) or s, (study.evidence("label", s)[0].raw_value or "").casefold())
        for s in study.labelled
    }
    people = Counter(cell for _, cell in cells)
    keys = grouped(
        (group, f"“{key}”")
        for key, group in source.map.items()
        if group != "exclude" and (people[key.casefold()] >= MIN_GROUP or key.startswith(("<", ">")))
    )
    meant = [f"{' or '.join(own)} ({group})" for group, own in keys.items()]
    return f"{source.column} was {' or '.join(meant)}" if len(keys) > 1 else ""


def describe_studies(
    warehouse: Reader, project: ProjectState, standings: Mapping[str, Standing]
) -> list[model.Study]:
    """The counts are the warehouse's, so that a report cannot disagree with a query."""
    flows = {row.pop("study"): row for row in warehouse.rows(_FLOW)}
    lost = grouped(
        (row.pop("study"), model.Exclusion(**row)) for row in warehouse.rows(_EXCLUSIONS, list(RULES))
    )
    groups = grouped((row["study"], (row["label"], row["samples"])) for row in warehouse.rows(_GROUPS))
    studies, kind, rank = [], project.kind, project.config.features.rank
    for study in project:
        profiles, processing = study.records.profiles, study.records.processing
        standing = standings.get(study.id)
        is_inferred = "scale" in kind.profile_keys and not getattr(study.config.profiles, "scale", None)
        unselected = sum(one.samples for one in lost.get(study.id, []) if one.rule == not_selected.id)
        flows[study.id]["deposited"] -= unselected
        studies.append(
            model.Study(
                **study.config.model_dump(include={"id", "role", "aliases", "country", "condition"}),
                **flows[study.id],
                publications=project.publications(study),
                exclusions=[one for one in lost.get(study.id, []) if one.rule != not_selected.id],
                unselected=unselected,
                definition=_definition(study),
                groups=dict(groups.get(study.id, ())) if project.config.contrasts else {},
                has_profiles=profiles is not None,
                has_subjects=study.has_subjects,
                preparation=kind.describe(profiles, rank) if profiles else None,
                inferred_scale=profiles.value_unit if profiles and is_inferred else None,
                large_losses=[str(loss) for loss in profiles.losses if loss.large] if profiles else [],
                processing=processing.description if processing else None,
                **(standing._asdict() if standing and standing.standing else {}),
            )
        )
    return studies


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
    if rule.id in KEEP_THE_FIGURES:
        return ""
    if findings[0].offer or severity(rule, findings[0]) != "error":
        return findings[0].offer
    samples = sorted({finding.sample for finding in findings if finding.sample is not None})
    listed = len(samples) <= _MAX_IDS_IN_DECISION and not any(finding.anonymous for finding in findings)
    if not samples or (not listed and rule.check is None):
        return ""
    return decision_block(rule.id, "exclude", samples=samples if listed else ["*"])


def _examples(findings: Sequence[Finding]) -> list[model.Example]:
    findings = [replace(f, message=f"in {f.contrast}, {f.message}") if f.contrast else f for f in findings]
    unnamed = Counter(finding.message for finding in findings if finding.anonymous and finding.sample)
    shown = [(None, f"{message} ({count(n, 'sample')})") for message, n in sorted(unnamed.items())]
    named = {(f.sample, f.message): None for f in findings if not (f.anonymous and f.sample)}
    # One example of each kind of message first, so that a rare value is not lost among a common one's.
    ordered = sorted(named, key=lambda pair: pair[0] or "")
    kinds = {message.partition(" (")[0]: (sample, message) for sample, message in reversed(ordered)}
    chosen = dict.fromkeys([*shown, *sorted(kinds.values(), key=lambda pair: pair[0] or ""), *ordered])
    first = sorted([*chosen][:_MAX_EXAMPLES], key=lambda pair: pair[0] or "")
    return [model.Example(sample=sample, message=message) for sample, message in first]


def finding_groups(
    findings: Iterable[tuple[Rule, Finding]], project: ProjectState
) -> Iterator[model.FindingGroup]:
    groups = grouped(
        ((severity(rule, f), rule.id, f.study, not f.spoils, f.offer, f.contrast), f) for rule, f in findings
    )
    order = list(RULES)
    for key in sorted(groups, key=lambda key: (key[0], order.index(key[1]), key[2] or "", *key[3:])):
        rule, members, study = RULES[key[1]], groups[key], project.studies.get(key[2] or "")
        offer = _offer(rule, members) if study else ""
        yield model.FindingGroup(
            rule=rule.id,
            severity=severity(rule, members[0]),
            study=key[2],
            contrast=members[0].contrast or None,
            count=len(members),
            examples=_examples(members),
            remedy=rule.remedy,
            spoils=any(finding.spoils for finding in members),
            leads=any(finding.leads for finding in members),
            asks=bool(offer) or any(finding.columns and not finding.kept for finding in members),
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


def _contrasts(examined: Examined) -> Iterator[model.Contrast]:
    lock = examined.lock
    for contrast in examined.declared.config.contrasts:
        view = examined.review.contrasts[contrast.name]
        sides = Counter(study.label(sample) for study in view for sample in study.active)
        yield model.Contrast(
            **contrast.model_dump(),
            case_samples=sides["case"],
            control_samples=sides["control"],
            sitting_out=[study.id for study in view if not study.active],
            after_freeze=bool(lock and contrast.name not in lock.protocol.get("contrasts", ())),
        )


def _scores_read(results: Sequence[OutsideResult]) -> list[str]:
    alike = grouped((result.read_as, result) for result in results)
    return [
        f"[{', '.join(r.name for r in own)}] In {listed(sorted({r.file for r in own}))}, {text}."
        for text, own in alike.items()
    ]


def _groups_among_analysable(project: ProjectState, group_of: Mapping[SampleKey, SampleKey]) -> int:
    keys = ((one.id, s) for one in project if one.fittable for s in one.profiled if s not in one.blocked)
    return len({group_of.get(key, key) for key in keys})


def build_results(
    examined: Examined,
    command: Literal["run", "check"],
    models: ModelResults,
    claims: list[model.Claim],
    studies: list[model.Study],
    contracts: Mapping[Contract, Status],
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
        contrasts=list(_contrasts(examined)),
        verdicts=models.verdicts,
        studies=studies,
        contracts=[model.ContractResult(**one._asdict(), status=status) for one, status in contracts.items()],
        own_model=examined.own_model.name if examined.own_model else None,
        script=examined.script["name"] if examined.script else None,
        scores_read=_scores_read(examined.review.results),
        people=_groups_among_analysable(project, units(t for t in project.standing_ties if t.is_one_person)),
        units=_groups_among_analysable(project, project.unit_of),
        rules=list(_rules(findings)),
        findings=list(finding_groups(findings.items, project)),
        links=[model.Link(**link._asdict()) for link in project.links],
        decisions=list(_decisions(project)),
        coverage=[
            model.Coverage(**{name: getattr(found, name) for name in model.Coverage.model_fields})
            for found in coverage(project)
        ],
        claims=claims,
        analyses=models.sections,
        settings=protocol.settings(project, examined.own_model),
        inputs=[
            model.InputFile(name=file.name, sha256=file.sha256, url=file.url, pinned=file.pinned)
            for file in examined.inputs.files
        ],
        versions=protocol.versions() | protocol.table_versions(project),
    )
