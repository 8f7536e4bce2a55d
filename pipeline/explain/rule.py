"""What one rule is, and what it found."""

from collections.abc import Iterator

from cohort_audit.contracts import manual
from cohort_audit.contracts.findings import Rule
from cohort_audit.contracts.rules import RULES
from cohort_audit.pipeline.explain.layout import Lines, decision_line, section, status_line
from cohort_audit.pipeline.report.model import Results, RuleResult
from cohort_audit.pipeline.report.wording import wrapped
from cohort_audit.registry.warehouse.reading import Reader

_EFFECTS = {
    "violation": "A violation: the run ends with exit 1.",
    "exclusion": "An exclusion: the run goes on without the sample.",
    "warning": "A warning.",
}
_EXCLUDED = "SELECT study, sample, 'excluded: ' || reason AS message FROM exclusions WHERE rule = $1"
_FLAGGED = f"SELECT * EXCLUDE (rule, severity) FROM findings WHERE rule = $1 UNION ALL BY NAME {_EXCLUDED}"


def described(rule: Rule) -> list[str]:
    """A heading, a message, what it means and what to do. The manual has the same paragraphs."""
    entry = manual.entries()[rule.id]
    meaning = f"{_EFFECTS[rule.effect]} {entry.means}"
    return [f"{rule.id}: {entry.title}", entry.example, meaning, f"What to do: {rule.remedy}"]


def in_general(rule: Rule) -> Lines:
    heading, example, *paragraphs = described(rule)
    yield f"Rule {heading}"
    for paragraph in (f"For example: {example}", *paragraphs):
        yield from ("", *wrapped(paragraph))


def _account(warehouse: Reader, results: Results, rule: RuleResult) -> Lines:
    yield from in_general(RULES[rule.id])
    statuses = (status_line(status.study or "the project", status) for status in rule.studies)
    yield from section("Outcome", statuses)
    shown = {None, *(contrast.name for contrast in results.contrasts)}
    flagged = (
        ": ".join(filter(None, map(row.get, ("contrast", "study", "sample", "message"))))
        for row in warehouse.rows(f"FROM ({_FLAGGED}) ORDER BY ALL", rule.id)
        if row.get("contrast") in shown
    )
    yield from section("Flagged", flagged, "nothing")
    yield from section("Decisions", (decision_line(d) for d in results.decisions if d.rule == rule.id))


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    return (_account(warehouse, results, rule) for rule in results.rules if rule.id == name.lower())
