"""The order of a run: contracts, then analyses, then reports."""

import sys
from concurrent.futures import Executor
from pathlib import Path

import pandas as pd

from cohort_audit.contracts.rules.outcome import claims_mismatch
from cohort_audit.pipeline.protocol import ledger
from cohort_audit.pipeline.protocol.claims import claim_findings, judge_claim
from cohort_audit.pipeline.protocol.lock import recipe_hint
from cohort_audit.pipeline.report.build import build_results, describe_studies
from cohort_audit.pipeline.report.files import write_reports
from cohort_audit.pipeline.report.model import Claim, Results
from cohort_audit.pipeline.report.privacy import published
from cohort_audit.pipeline.run.examine import Examined, examine
from cohort_audit.pipeline.run.fitting import RunOptions, analyse
from cohort_audit.pipeline.run.gate import Gate
from cohort_audit.pipeline.run.model_results import ModelResults, kept_results
from cohort_audit.pipeline.run.outputs import replacing_outputs
from cohort_audit.pipeline.scripts.command import parse_command
from cohort_audit.registry import cache
from cohort_audit.registry.layout import REPORTS, WAREHOUSE, relative_name
from cohort_audit.registry.warehouse.frames import finding_frames
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.writing import write_warehouse


def _why_unchecked(
    metric: str, contrast: str | None, models: ModelResults, options: RunOptions, blocked: bool
) -> str | None:
    analysis = metric.partition("/")[0]
    if blocked:
        return "a contract is broken, so no model was fitted"
    if analysis == "probe" and not options.shuffles:
        return "only `probe` gives it"
    if options.command == "check" and not models.kept:
        return "`check` fits no model"
    if models.quick:
        return "--quick uses fewer repeats"
    from cohort_audit.audits.analyses.catalogue import NAMES

    ran = {section.analysis for section in models.sections if section.contrast == contrast}
    is_partial = models.kept or options.only is not None or options.contrast not in (None, contrast)
    return (
        "the run left its analysis out" if is_partial and analysis in NAMES and analysis not in ran else None
    )


def _judge_claims(examined: Examined, models: ModelResults, options: RunOptions) -> list[Claim]:
    findings, blocked = examined.review.findings, bool(examined.review.blocking_rules)
    config, claims = examined.declared.config, []
    for claim in config.claims:
        contrast = config.contrast(claim.contrast).name or None
        sections = [section for section in models.sections if section.contrast == contrast]
        claims.append(
            judge_claim(claim, sections, _why_unchecked(claim.metric, contrast, models, options, blocked))
        )
    findings.record(claims_mismatch, claim_findings(claims, recipe_hint(examined.declared.config)))
    return claims


def _looks_taken(examined: Examined, models: ModelResults) -> dict[str, list[str]]:
    """The protocols under which this run used each study's labels. Each outside result is one of its own."""
    if models.kept:
        return {}
    project, used = examined.review.project, models.studies_used
    taken = {study.id: [examined.protocol_id] for study in project if study.fittable and study.id in used}
    for result in examined.review.results if models.reviewed else ():
        for study in project.studies.keys() & result.scored_studies:
            taken.setdefault(study, []).append(f"result {result.digest(study)}")
    return {study: list(dict.fromkeys(protocols)) for study, protocols in taken.items()}


def _record_looks(examined: Examined, models: ModelResults) -> dict[str, ledger.Standing]:
    """Enters this run in the ledger before anyone can see its figures; returns the benchmarks' standing."""
    protocol, frozen = examined.protocol_id, examined.lock is not None
    taken = _looks_taken(examined, models)
    studies = [
        s for s in examined.review.project if s.id in taken or (s.fittable and s.config.role != "source")
    ]
    if not studies or not (taken or examined.ledger):
        return {}
    contents = {study.id: ledger.content_of(study, examined.review.project) for study in studies}
    candidates = (
        ledger.new_look(study, contents[study.id], by, frozen and by == protocol, examined.ledger)
        for study in studies
        for by in taken.get(study.id, ())
    )
    looks = list(filter(None, candidates))
    try:
        ledger.append_looks(examined.declared.root, looks)
    except OSError as error:
        print(
            f"{ledger.LEDGER_FILE} cannot be written ({error.strerror}): nothing is confirmatory.",
            file=sys.stderr,
        )
        frozen = False
    return {
        study.id: ledger.standing(
            ledger.looks_at(contents[study.id], [*examined.ledger, *looks]), protocol, frozen
        )
        for study in studies
        if study.config.role == "benchmark"
    }


def _finish_warehouse(
    warehouse: Path, examined: Examined, models: ModelResults, results: Results, blocking: list[str]
) -> None:
    root = examined.declared.root
    inputs = [
        (file.name, file.sha256, file.url, file.pinned, None if file.url else relative_name(file.path, root))
        for file in examined.inputs.files
    ]
    with write_warehouse(warehouse) as writer:
        writer.replace(finding_frames(examined.review.findings))
        writer.insert(
            {"inputs": pd.DataFrame(inputs, columns=["name", "sha256", "url", "pinned", "location"])}
        )
        writer.insert(models.tables)
        writer.add_analysis_tables(models.analysis_tables)
        if blocking:
            writer.block(blocking)
        writer.seal(
            run_id=results.run_id,
            created=results.created,
            project=results.name,
            simulated=results.simulated,
            quick=results.quick,
            fingerprint=examined.fingerprint,
            results=results.model_dump_json(),
        )


def audit_project(options: RunOptions, gate_process: Executor | None = None) -> tuple[Results, Path]:
    """Replaces the warehouse and reports; returns what they say and the folder that holds them."""
    command = None if options.script is None else parse_command(options.script)
    if options.shuffles:  # the script's result comes later, since it is made of the validated data
        examined = examine(options.project, options.mirrors, result=lambda _: ())
    elif options.command == "check" or options.result:
        examined = examine(options.project, options.mirrors, result=options.result)
    else:
        script = command.identity if command else None
        examined = examine(options.project, options.mirrors, own_model=options.own_model, script=script)
    if options.contrast is not None:
        examined.declared.config.contrast(options.contrast)
    out = options.out or examined.declared.root
    with replacing_outputs(out) as staging:
        gate = Gate(staging / WAREHOUSE, examined.review, gate_process)
        gate.publish(examined.suites)
        if examined.review.blocking_rules:
            models = ModelResults()
        elif options.command == "run":
            models = analyse(examined, staging / WAREHOUSE, options, command)
        else:
            models = kept_results(out / WAREHOUSE, examined.fingerprint)
        if models.tables:
            gate.check_results(models.tables)
        if blocking := examined.review.blocking_rules:
            models = ModelResults()
        claims = _judge_claims(examined, models, options)
        with open_warehouse(staging / WAREHOUSE) as warehouse:
            studies = describe_studies(warehouse, examined.review.project, _record_looks(examined, models))
        results = build_results(examined, options.command, models, claims, studies, gate.statuses)
        _finish_warehouse(staging / WAREHOUSE, examined, models, results, blocking)
        write_reports(published(results, examined.review), staging / REPORTS)
    cache.prune()
    return results, out
