"""The trail of one sample."""

from collections.abc import Iterator
from typing import Any

from cohort_audit.pipeline.explain.layout import Lines, section
from cohort_audit.pipeline.report.model import Results
from cohort_audit.registry.warehouse.reading import Reader

_MAX_NAMESAKES = 20
_NAMED = f"""
    SELECT * FROM samples s
    WHERE sample = $1 OR study || '/' || sample = $1 OR EXISTS (
        SELECT 1 FROM evidence e
        WHERE e.study = s.study AND e.sample = s.sample AND e.field IN ('id', 'alias', 'accession') AND (
            lower(e.value) = lower($1)
            OR e.field = 'accession'
               AND list_contains(regexp_split_to_array(lower(e.value), '[;,|\\s]+'), lower($1))))
    ORDER BY study, sample LIMIT {_MAX_NAMESAKES}"""
_OWN = "WHERE study = $1 AND sample = $2"
_LINKS = """
    SELECT study_b AS study, sample_b AS sample, kind FROM sample_links WHERE study_a = $1 AND sample_a = $2
    UNION ALL SELECT study_a, sample_a, kind FROM sample_links WHERE study_b = $1 AND sample_b = $2
    ORDER BY ALL"""
_FITS = f"""
    SELECT analysis, purpose, count(*) AS fits, list(fit ORDER BY fit)[:3] AS names
    FROM fit_samples {_OWN} GROUP BY ALL ORDER BY ALL"""
_PURPOSES = {
    "train": "trained",
    "rank": "ranked features for",
    "calibrate": "calibrated",
    "test": "was scored by",
}


def _evidence_line(row: dict[str, Any]) -> str:
    if row["source_column"] is None:
        origin = f'the constant "{row["raw_value"]}" in {row["file"]}'
    elif row["raw_value"] is None:
        origin = f"{row['file']}, which has no row for it"
    elif row["source_row"] is None:
        origin = f"a decision in {row['file']}, which overrides the rest"
    else:
        origin = (
            f'"{row["raw_value"]}" in {row["file"]}, row {row["source_row"]}, column {row["source_column"]}'
        )
    return f"{row['field']}: {row['value'] or 'nothing'}, from {origin} (sha256 {row['sha256'][:12]})"


def _rules_met(warehouse: Reader, results: Results, sample: dict[str, Any]) -> Lines:
    key = (sample["study"], sample["sample"])
    findings = warehouse.rows(f"SELECT * FROM findings {_OWN}", *key)
    yield from (f"{row['rule']} ({row['severity']}): {row['message']}" for row in findings)
    for row in warehouse.rows(f"SELECT * FROM exclusions {_OWN}", *key):
        yield f"{row['rule']} excluded it{' by a decision' if row['by_decision'] else ''}: {row['reason']}"
        yield "No later rule looked at it."
    if sample["status"] == "validated":
        statuses = {r.id: s.status for r in results.rules for s in r.studies if s.study == sample["study"]}
        fired = {row["rule"] for row in findings}
        quiet = [
            rule for rule, status in statuses.items() if status in ("pass", "fail") and rule not in fired
        ]
        yield f"Raised nothing under: {', '.join(quiet)}"
        if unchecked := [rule for rule, status in statuses.items() if status == "not checkable"]:
            yield f"Not checkable in its study: {', '.join(unchecked)}"


def _reads_lines(row: dict[str, Any]) -> Lines:
    merged = "" if row["merged"] is None else f"{row['merged']:,} merged, "
    yield f"{row['run']}: {row['reads_in']:,} in, {merged}{row['passed']:,} passed, {row['mapped']:,} mapped"
    yield f"from {row['fastq']} (sha256 {row['fastq_sha256']})"
    yield f"by VSEARCH {row['vsearch_version']}, reference sha256 {row['reference_sha256']}"
    yield f"with {row['options']}"


def _account(warehouse: Reader, results: Results, sample: dict[str, Any]) -> Lines:
    key = (sample["study"], sample["sample"])
    facts = [
        sample["label"],
        sample["specimen"],
        None if sample["reads"] is None else f"{sample['reads']:,} reads",
    ]
    described = ", ".join(filter(None, facts))
    yield f"Sample {key[1]} of {key[0]} is {sample['status']}" + (f": {described}." if described else ".")
    evidence = warehouse.rows(f"SELECT * FROM evidence {_OWN}", *key)
    yield from section("Evidence", map(_evidence_line, evidence), "none: it has no metadata row")
    tracking = warehouse.rows(f"SELECT * FROM read_tracking {_OWN}", *key)
    yield from section("Reads", (line for row in tracking for line in _reads_lines(row)))
    yield from section("Rules", _rules_met(warehouse, results, sample))
    decisions = warehouse.rows(
        "SELECT * FROM decisions WHERE study = $1 AND list_contains(matched, $2)", *key
    )
    said = (
        f"{d['action']} {d['value'] or 'it'} under {d['rule']}, in {d['file']}: {d['reason']}"
        for d in decisions
    )
    yield from section("Decisions", said, "none")
    links = (f"{row['sample']} of {row['study']}, by {row['kind']}" for row in warehouse.rows(_LINKS, *key))
    yield from section("Linked samples", links, "none")
    fits = (
        f"{row['analysis']}: {_PURPOSES[row['purpose']]} {row['fits']:,} "
        f"({'; '.join(row['names'])}{'; …' if row['fits'] > len(row['names']) else ''})"
        for row in warehouse.rows(_FITS, *key)
    )
    yield from section("Fits", fits, "none")
    if "review_scores" in (warehouse.run["analysis_tables"] or ()):
        outside = warehouse.rows(f"SELECT * FROM review_scores {_OWN} ORDER BY result", *key)
        yield from section("Outside results", (f"{row['result']}: {row['score']:.4g}" for row in outside))


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    return (_account(warehouse, results, sample) for sample in warehouse.rows(_NAMED, name))
