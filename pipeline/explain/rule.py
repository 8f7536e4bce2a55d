"""What one rule is, and what it found."""

from collections.abc import Iterator

from cohort_audit.contracts.rules import KEEP_THE_FIGURES
from cohort_audit.pipeline.explain.layout import Lines, decision_line, section
from cohort_audit.pipeline.report.model import Results, RuleResult
from cohort_audit.registry.warehouse.reading import Reader

_EFFECTS = {
    "violation": "It is a violation: the run stops with exit 1.",
    "exclusion": "It is an exclusion: the sample is left out, and the run goes on.",
    "warning": "It is a warning: it is reported, and the run goes on.",
}
_KEEPS = "It is a violation: the run ends with exit 1, and keeps its figures."
_EXCLUDED = "SELECT study, sample, 'excluded: ' || reason AS message FROM exclusions WHERE rule = $1"
_FLAGGED = f"SELECT * EXCLUDE (rule, severity) FROM findings WHERE rule = $1 UNION ALL BY NAME {_EXCLUDED}"


def _account(warehouse: Reader, results: Results, rule: RuleResult) -> Lines:
    yield f"Rule {rule.id}: {rule.summary}"
    yield _KEEPS if rule.id in KEEP_THE_FIGURES else _EFFECTS[rule.effect]
    statuses = (
        f"{status.study or 'the project'}: {status.status}"
        + (f" ({status.missing})" if status.missing else "")
        for status in rule.studies
    )
    yield from section("Outcome", statuses)
    shown = {None, *(contrast.name for contrast in results.contrasts)}
    rows = (
        row
        for row in warehouse.rows(f"FROM ({_FLAGGED}) ORDER BY ALL", rule.id)
        if row.get("contrast") in shown
    )
    flagged = (
        ": ".join(filter(None, map(row.get, ("contrast", "study", "sample", "message")))) for row in rows
    )
    yield from section("Flagged", flagged, "nothing")
    yield from section("Remedy", {group.remedy for group in results.findings if group.rule == rule.id})
    yield from section("Decisions", (decision_line(d) for d in results.decisions if d.rule == rule.id))


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    return (_account(warehouse, results, rule) for rule in results.rules if rule.id == name.lower())
