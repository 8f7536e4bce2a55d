"""Publishes the reviewed records, then holds the published views to pandera, Great Expectations and SQL."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from cohort_audit.contracts.declarations.project import Assertion
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import Checked, Finding, Status
from cohort_audit.contracts.gates import expectations, founding, schemas
from cohort_audit.contracts.gates.expectations import Suite
from cohort_audit.contracts.gates.founding import Contract
from cohort_audit.contracts.review import Review
from cohort_audit.contracts.rules.counts import COUNTED_AFTER
from cohort_audit.contracts.rules.outcome import expectations_failed
from cohort_audit.registry.sources import SourceFile
from cohort_audit.registry.warehouse.frames import finding_frames, record_frames
from cohort_audit.registry.warehouse.reading import Reader, open_for_gate, open_warehouse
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
# A `set` decision stands in place of the sample's other cells.
_RAW_CELLS = """
    SELECT study, sample, field, coalesce(label, '') AS label, coalesce(raw_value, '') AS raw_value,
           coalesce(source_column, '') AS source_column
    FROM validated.samples JOIN evidence USING (study, sample) WHERE field IN ('label', 'specimen')
    QUALIFY (source_column IS NOT DISTINCT FROM 'decisions' AND source_row IS NULL)
        = bool_or(source_column IS NOT DISTINCT FROM 'decisions' AND source_row IS NULL)
          OVER (PARTITION BY study, sample, field)"""
# The recorded links, and any archive accession that two studies' validated samples share, through chains.
_LINKED = r"""
    WITH RECURSIVE accessions AS (
        SELECT DISTINCT study,
            unnest(regexp_extract_all(upper(value), '\b([SED]RR|SAM[NDE]A?|GSM)\d{4,}')) AS id
        FROM validated.samples JOIN evidence USING (study, sample) WHERE field IN ('id', 'accession')
    ), direct AS (
        SELECT study_a AS study, study_b AS other FROM study_links WHERE NOT lifted
        UNION SELECT study_b, study_a FROM study_links WHERE NOT lifted
        UNION SELECT a.study, b.study FROM accessions a JOIN accessions b USING (id) WHERE a.study <> b.study
    ), chained AS (
        FROM direct UNION SELECT c.study, d.other FROM chained c JOIN direct d ON d.study = c.other
    ) FROM chained"""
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
    is_suite = isinstance(listed, list) and all(isinstance(e, dict) and "type" in e for e in listed)
    if not listed or not is_suite:
        raise InputError(f'{file.name}: it needs a list of "expectations", each with a "type". {remedy}')
    return list(listed)


def _groups(review: Review) -> list[str]:
    decided = {
        item.meaning.value or "" for s in review.project for item in s.settled.get("label", {}).values()
    }
    return sorted(decided.union(*(study.config.groups for study in review.project)))


def _counts(warehouse: Reader, review: Review) -> pd.DataFrame:
    found = {row["study"]: row for row in warehouse.rows(_COUNTS, list(COUNTED_AFTER))}
    rows = [
        (study.id, found.get(study.id, {}).get(name, 0), expected)
        for study in review.project
        for name, expected in study.config.expect or ()
        if expected is not None and (name == "samples" or name.removesuffix("s") in study.config.groups)
    ]
    return pd.DataFrame(rows, columns=["study", "found", "required"])


def _assertion_findings(warehouse: Reader, assertion: Assertion) -> Iterator[Finding]:
    try:
        columns, rows = warehouse.user_query(assertion.sql)
        offending = [dict(zip(columns, row, strict=True)) for row in islice(rows, _MAX_ASSERTION_ROWS)]
    except InputError as error:
        problem = f'the assertion "{assertion.name}" cannot run'
        yield Finding(None, None, f"{problem}. {error}", published=problem)  # the error may quote a cell
        return
    for row in offending:
        study, sample = (None if row.get(key) is None else str(row[key]) for key in ("study", "sample"))
        yield Finding(study, sample, f'the assertion "{assertion.name}" returns a row', detail=str(row))


def _contract_rows(warehouse: Reader, review: Review) -> dict[Contract, pd.DataFrame]:
    config, studies = review.project.config, {study.id: study.config for study in review.project}
    cells = warehouse.frame(_RAW_CELLS)
    labels = cells[cells["field"] == "label"]
    rows = {
        founding.LABELS: founding.label_rows(labels, studies),
        founding.CODEBOOK: founding.codebook_rows(labels, config, studies),
        founding.EXCLUSIONS: founding.exclusion_rows(
            warehouse.frame("SELECT study, sample, status FROM samples"), config, studies
        ),
    }
    if site := config.eligibility.site:
        rows[founding.SITE] = founding.site_rows(cells[cells["field"] == "specimen"], studies, site)
    return rows


class Gate:
    """Holds a staged warehouse to the contracts. Its `validated.*` views stay closed until they hold."""

    def __init__(self, path: Path, review: Review, process: Executor | None = None) -> None:
        self._path, self._review, self._process = path, review, process
        self.statuses: dict[Contract, Status] = dict.fromkeys(founding.CONTRACTS, "not applicable")

    def publish(self, own_suites: OwnSuites) -> None:
        """Writes the records, adds `expectations.failed` to the review's findings, and opens or blocks."""
        review, frames = self._review, record_frames(self._review)
        findings = list(
            schemas.schema_findings(schemas.registered_samples(_groups(review)), frames["samples"])
        )
        with write_warehouse(self._path) as writer:
            writer.create()
            writer.insert({**frames, **finding_frames(review.findings), "spoiled": _spoiled(review)})
            for study_id, own in (
                frames["samples"].query("status == 'validated' and has_profile").groupby("study")
            ):
                profiles = review.project.studies[study_id].profiles(own["sample"])
                writer.insert_profiles(study_id, profiles.features, own["sample_id"].to_numpy())
        with open_for_gate(self._path) as warehouse:
            findings += self._view_findings(warehouse, own_suites)
        newly_blocked = review.block(expectations_failed, findings)
        review.findings.record(expectations_failed, findings or [Checked(None)])
        with write_warehouse(self._path) as writer:
            if newly_blocked:
                writer.block_samples(pd.DataFrame(newly_blocked, columns=["study", "sample"]))
            if review.blocking_rules:
                writer.block(review.blocking_rules)
            else:
                writer.open_validated()

    def check_results(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Before they enter the warehouse."""
        with open_warehouse(self._path) as warehouse:
            rows = founding.independence_rows(_teachers(tables), warehouse.frame(_LINKED))
        findings = [
            *schemas.schema_findings(schemas.metrics(), tables["metrics"]),
            *self._hold({founding.INDEPENDENCE: rows}),
        ]
        self._review.findings.record(expectations_failed, findings)

    def _run(self, suites: Sequence[Suite]) -> list[Finding]:
        if self._process is None:
            return expectations.suite_findings(suites)
        try:
            return self._process.submit(expectations.suite_findings, suites).result()
        except BrokenExecutor:
            return [Finding(None, None, "Great Expectations cannot run: its process was killed")]

    def _hold(self, contracts: Mapping[Contract, pd.DataFrame]) -> Iterator[Finding]:
        for contract, rows in contracts.items():
            if len(rows):
                suite = Suite(contract.name, rows.reset_index(drop=True), expectations.found_as_required())
                found = [
                    *schemas.schema_findings(schemas.found_as_required(suite.name), suite.frame),
                    *self._run([suite]),
                ]
                self.statuses[contract] = "fail" if found else "pass"
                yield from found

    def _view_findings(self, warehouse: Reader, own_suites: OwnSuites) -> Iterator[Finding]:
        review, config = self._review, self._review.project.config
        statuses = [study.status(sample) for study in review.project for sample in study.samples]
        suites = [Suite("samples", warehouse.frame(_SAMPLES), expectations.on_samples(len(statuses)))]
        # Once a rule has fired, these would only say the same again.
        if review.blocking_rules:
            self.statuses = dict.fromkeys(self.statuses, "not checkable")
        else:
            validated = warehouse.frame(_VALIDATED)
            labelled = [study.id for study in review.project if study.config.fields.label]
            yield from schemas.schema_findings(
                schemas.validated_samples(config, labelled, _groups(review)), validated
            )
            yield from self._hold(_contract_rows(warehouse, review))
            checks = expectations.on_validated(config, statuses.count("validated"), _groups(review))
            suites.append(Suite("validated.samples", validated, checks))
            if len(counts := _counts(warehouse, review)):
                suites.append(Suite("[expect]", counts, expectations.found_as_required()))
        yield from _own_suites(warehouse, own_suites, suites)
        yield from self._run(suites)
        for assertion in config.assertions:
            yield from _assertion_findings(warehouse, assertion)


def _own_suites(warehouse: Reader, own_suites: OwnSuites, suites: list[Suite]) -> Iterator[Finding]:
    """Adds those that can run to `suites`, and finds the others."""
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


def _spoiled(review: Review) -> pd.DataFrame:
    pairs = {
        (study, rule.id)
        for rule, finding in review.findings.items
        if finding.spoils and not finding.contrast
        for study in ([finding.study] if finding.study else review.project.studies)
    }
    return pd.DataFrame(sorted(pairs), columns=["study", "rule"])


def _teachers(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each study that an external fit scores, with each study that such a fit learned from."""
    external = tables["fits"].query("scope == 'external'").merge(tables["fit_members"])
    sets = tables["member_sets"][tables["member_sets"]["member_set"].isin(external["member_set"])]
    studies = sets.assign(study=tables["fit_rows"]["study"].to_numpy()[sets["row"]])[["member_set", "study"]]
    members = external.merge(studies.drop_duplicates().astype("str"))[["analysis", "fit", "purpose", "study"]]
    scored, taught = members[members["purpose"] == "test"], members[members["purpose"] != "test"]
    pairs = scored.merge(taught.rename(columns={"study": "teacher"}), on=["analysis", "fit"])
    return pairs[["study", "teacher"]].drop_duplicates()
