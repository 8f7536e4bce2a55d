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
_FLAGGED = """
    SELECT study, sample, message FROM findings WHERE rule = $1
    UNION ALL SELECT study, sample, 'excluded: ' || reason FROM exclusions WHERE rule = $1 ORDER BY ALL"""


def _account(warehouse: Reader, results: Results, rule: RuleResult) -> Lines:
    yield f"Rule {rule.id}: {rule.summary}"
    yield _KEEPS if rule.id in KEEP_THE_FIGURES else _EFFECTS[rule.effect]
    statuses = (
        f"{status.study or 'the project'}: {status.status}"
        + (f" ({status.missing})" if status.missing else "")
        for status in rule.studies
    )
    yield from section("Outcome", statuses)
    flagged = (": ".join(filter(None, row.values())) for row in warehouse.rows(_FLAGGED, rule.id))
    yield from section("Flagged", flagged, "nothing")
    yield from section("Remedy", {group.remedy for group in results.findings if group.rule == rule.id})
    yield from section("Decisions", (decision_line(d) for d in results.decisions if d.rule == rule.id))


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    return (_account(warehouse, results, rule) for rule in results.rules if rule.id == name.lower())
