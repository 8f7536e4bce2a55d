"""Publishes the reviewed records, then holds the published views to pandera, Great Expectations and SQL."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from cohort_audit.contracts.declarations.project import Assertion
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import Checked, Finding
from cohort_audit.contracts.gates import expectations, schemas
from cohort_audit.contracts.gates.expectations import Suite
from cohort_audit.contracts.records import SampleKey
from cohort_audit.contracts.review import Review
from cohort_audit.contracts.rules.counts import COUNTED_AFTER
from cohort_audit.contracts.rules.outcome import expectations_failed
from cohort_audit.pipeline.run.gate_process import RunSuites, run_here
from cohort_audit.registry.sources import SourceFile
from cohort_audit.registry.warehouse.frames import finding_frames, record_frames
from cohort_audit.registry.warehouse.reading import Reader, open_warehouse
from cohort_audit.registry.warehouse.writing import write_warehouse

OwnSuites = Mapping[tuple[str, str], list[dict[str, Any]]]
"""A project's own expectations, by file and view."""
_MAX_ASSERTION_ROWS = 10_000
_SAMPLES = """
    SELECT study, sample, status, status = 'excluded' AS is_excluded, rule IS NOT NULL AS has_exclusion
    FROM samples LEFT JOIN exclusions USING (study, sample)"""
_VALIDATED = """
    SELECT study, sample, role, label, unit, site, reads::DOUBLE AS reads, has_profile, lowest_value,
           cells IS NOT NULL AS has_values,
           coalesce(list_contains(labels, label), label IS NULL AND labels IS NULL) AS label_has_evidence
    FROM validated.samples
    LEFT JOIN (SELECT study, sample, min(value) AS lowest_value, count(*) AS cells
               FROM validated.profiles GROUP BY ALL) USING (study, sample)
    LEFT JOIN (SELECT study, sample, list(coalesce(value, '')) AS labels
               FROM evidence WHERE field = 'label' GROUP BY ALL) USING (study, sample)"""
_COUNTS = """
    SELECT study, count(*) FILTER (label = 'case') AS cases, count(*) FILTER (label = 'control') AS controls,
           count(*) AS samples
    FROM samples LEFT JOIN exclusions USING (study, sample)
    WHERE rule IS NULL OR NOT list_contains(?, split_part(rule, '.', 1) || '.') GROUP BY study"""


def read_suite(file: SourceFile) -> list[dict[str, Any]]:
    remedy = "Save the suite as JSON, as `suite.to_json_dict()` gives it."
    try:
        document = json.loads(file.path.read_bytes())
    except ValueError as error:
        raise InputError(f"{file.name}: not valid JSON: {error}. {remedy}") from error
    listed = document.get("expectations") if isinstance(document, dict) else None
    if (
        not listed
        or not isinstance(listed, list)
        or not all(isinstance(e, dict) and "type" in e for e in listed)
    ):
        raise InputError(f'{file.name}: it needs a list of "expectations", each with a "type". {remedy}')
    return listed


def _counts(warehouse: Reader, review: Review) -> pd.DataFrame:
    found = {row["study"]: row for row in warehouse.rows(_COUNTS, list(COUNTED_AFTER))}
    rows = [
        (study.id, found.get(study.id, {}).get(name, 0), expected)
        for study in review.project
        for name, expected in study.config.expect or ()
        if expected is not None
    ]
    return pd.DataFrame(rows, columns=["study", "found", "expected"])


def _assertion_findings(warehouse: Reader, assertion: Assertion) -> Iterator[Finding]:
    try:
        columns, rows = warehouse.user_query(assertion.sql)
        offending = [dict(zip(columns, row, strict=True)) for row in islice(rows, _MAX_ASSERTION_ROWS)]
    except InputError as error:
        yield Finding(None, None, f'the assertion "{assertion.name}" cannot run. {error}')
        return
    for row in offending:
        study, sample = (None if row.get(key) is None else str(row[key]) for key in ("study", "sample"))
        yield Finding(study, sample, f'the assertion "{assertion.name}" returns a row', detail=str(row))


def view_findings(
    warehouse: Reader, review: Review, own_suites: OwnSuites, run_suites: RunSuites
) -> Iterator[Finding]:
    config = review.project.config
    statuses = [study.status(sample) for study in review.project for sample in study.samples]
    suites = [Suite("samples", warehouse.frame(_SAMPLES), expectations.on_samples(len(statuses)))]
    validated = warehouse.frame(_VALIDATED)
    # Once a rule has fired, these would only say the same again.
    if not review.findings.broken_rules:
        labelled = [study.id for study in review.project if study.config.fields.label]
        yield from schemas.schema_findings(schemas.validated_samples(config, labelled), validated)
        checks = expectations.on_validated(config, statuses.count("validated"))
        suites.append(Suite("validated.samples", validated, checks))
        if len(counts := _counts(warehouse, review)):
            suites.append(Suite("[expect]", counts, expectations.on_counts()))
    for (name, view), checks in own_suites.items():
        try:
            frame = warehouse.view(view)
        except InputError as error:
            yield Finding(None, None, f"{name} cannot run on {view}. {error}")
            continue
        if frame.empty and not any("table_row_count" in str(check["type"]) for check in checks):
            yield Finding(None, None, f"{name} cannot run: {view} has no rows, so nothing could fail")
        else:
            suites.append(Suite(name, frame, checks))
    yield from run_suites(suites)
    for assertion in config.assertions:
        yield from _assertion_findings(warehouse, assertion)


def _block(review: Review, finding: Finding) -> SampleKey | None:
    """Blocks the sample that a finding names, if it stood as validated."""
    study, sample = review.project.studies.get(finding.study or ""), finding.sample or ""
    if study is None or sample not in study.records.evidence["id"] or study.status(sample) != "validated":
        return None
    study.blocked[sample] = expectations_failed.id
    return study.id, sample


def publish_and_gate(
    path: Path, review: Review, own_suites: OwnSuites, run_suites: RunSuites = run_here
) -> None:
    """Writes the records to a new warehouse, and adds `expectations.failed` to the review's findings."""
    frames = record_frames(review)
    findings = list(schemas.schema_findings(schemas.registered_samples(), frames["samples"]))
    samples = frames["samples"].query("status == 'validated' and has_profile")
    with write_warehouse(path) as writer:
        writer.create()
        writer.insert({**frames, **finding_frames(review.findings)})
        for study_id, own in samples.groupby("study"):
            profiles = review.project.studies[study_id].profiles(own["sample"])
            writer.insert_profiles(study_id, profiles.features, own["sample_id"].to_numpy())
    with open_warehouse(path) as warehouse:
        findings += view_findings(warehouse, review, own_suites, run_suites)
    newly_blocked = [key for finding in findings if (key := _block(review, finding))]
    review.findings.record(expectations_failed, findings or [Checked(None)])
    if newly_blocked:
        with write_warehouse(path) as writer:
            writer.block_samples(pd.DataFrame(newly_blocked, columns=["study", "sample"]))
