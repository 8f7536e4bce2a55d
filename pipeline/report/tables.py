"""The report's tables, built once for the page and for Markdown."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from cohort_audit.audits.results import Metric
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report import conclusions, contrasts, digest
from cohort_audit.pipeline.report.flow import by_reason, headings
from cohort_audit.pipeline.report.model import Results, RuleResult, Study
from cohort_audit.pipeline.report.wording import interval, point

MAX_ROWS = 200
_STYLES = {"supported": "pass", "not shown": "routine", "opposite": "fail", "withheld": "warn"}
_STATUS_STYLES = {"pass": "pass", "fail": "fail", "not checkable": "unknown", "not applicable": "routine"}


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Smaller, under the text."""
    style: str = ""
    """`code`, `strong`, `ours` (backticks mark code) or a status: `pass`, `fail`, `warn`, `unknown`."""


@dataclass(frozen=True)
class ShownTable:
    headers: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]
    omitted: int


def table(headers: Sequence[str], rows: Sequence[Sequence[Cell | str]], limit: int = MAX_ROWS) -> ShownTable:
    """A header that starts with `>` is of numbers. Columns with nothing in them are left out."""
    cells = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows[:limit]]
    used = [
        column for column in range(len(headers)) if any(r[column].text or r[column].detail for r in cells)
    ]
    return ShownTable(
        headers=[headers[column].removeprefix(">") for column in used],
        numeric=[headers[column].startswith(">") for column in used],
        rows=[[row[column] for column in used] for row in cells],
        omitted=len(rows) - len(cells),
    )


def overview(results: Results) -> ShownTable:
    """Contrasts by question; empty unless there are several."""
    rows: list[list[Cell | str]] = []
    parts = contrasts.parts(results)
    for part in parts if len(parts) > 1 else ():
        [contrast] = part.contrasts
        sizes = f"{contrast.in_words}: {contrast.case_samples:,} and {contrast.control_samples:,} samples"
        for line, verdicts in enumerate(zip_longest(*contrasts.by_question(part))):
            cells = [
                Cell(f"{v.verdict} {contrasts.place(v)}".strip(), conclusions.figure(v), _STYLES[v.verdict])
                if v
                else Cell("")
                for v in verdicts
            ]
            rows.append(["" if line else Cell(contrast.name, sizes, "strong"), *cells])
    return table(["Contrast", *map(str.capitalize, contrasts.QUESTIONS.values())], rows)


def verdicts(results: Results) -> ShownTable:
    rows: list[list[Cell | str]] = [
        [
            Cell(conclusions.question(verdict), verdict.reason, "strong"),
            Cell(verdict.verdict, style=_STYLES[verdict.verdict]),
            Cell(conclusions.figure(verdict), conclusions.p_value(verdict)),
        ]
        for verdict in conclusions.shown(results)
    ]
    return table(["Question", "Verdict", "95% interval, adjusted p"], rows)


def contracts(results: Results) -> ShownTable:
    rows: list[list[Cell | str]] = [
        [Cell(one.name, style="strong"), one.summary, Cell(one.status, style=_STATUS_STYLES[one.status])]
        for one in results.contracts
    ]
    return table(["Contract", "Requires", "Outcome"], rows)


def exclusions(results: Results) -> ShownTable:
    summaries = {rule.id: rule.summary for rule in results.rules}
    rows: list[list[Cell | str]] = []
    for found in by_reason(results.studies).values():
        where = listed([f"{study} ({exclusion.samples:,})" for study, exclusion in found], 4)
        first = found[0][1]
        why = "Excluded by a recorded decision" if first.by_decision else summaries.get(first.rule, "")
        rows.append([Cell(first.rule, why, "code"), where, f"{sum(one.samples for _, one in found):,}"])
    return table(["Excluded by", "From", ">Samples"], rows)


def standing(study: Study) -> str:
    if study.standing == "exploratory" and study.looks:
        return f"exploratory, {count(study.looks, 'look')}"
    return study.standing or ""


def studies(results: Results) -> ShownTable:
    groups = headings(results.studies)
    any_blocked = any(study.blocked for study in results.studies)
    rows: list[list[Cell | str]] = []
    for study in sorted(results.studies, key=lambda study: study.role != "source"):
        has = {"no profiles": study.has_profiles, "no subject ids": study.has_subjects}
        lacks = [text for text, present in has.items() if not present]
        rows.append(
            [
                Cell(study.id, " · ".join(filter(None, [study.country, *study.publications])), "strong"),
                Cell(study.role, standing(study)),
                study.condition or study.definition or "not stated",
                Cell(listed(study.specimens, 3), ", ".join(lacks)),
                f"{study.deposited:,}",
                f"{study.excluded:,}",
                f"{study.blocked:,}" if any_blocked else "",
                f"{study.validated:,}",
                *(f"{study.labelled.get(group, 0):,}" for group in groups),
            ]
        )
    counts = [">Deposited", ">Excluded", ">Blocked", ">Validated"]
    counts += [f">{name if results.contrasts else name.title()}" for name in groups.values()]
    return table(["Study", "Role", "A case is", "Specimens", *counts], rows, limit=1000)


def preparation(results: Results) -> ShownTable:
    alike = grouped(((s.preparation or "", s.processing or ""), s.id) for s in results.studies)
    rows = [[", ".join(names), *steps] for steps, names in alike.items() if any(steps)]
    return table(["Study", "Table and its preparation", "Made from reads by"], rows)


def _where(names: list[str], results: Results) -> str:
    others = [study.id for study in results.studies if study.id not in names]
    if len(names) > 2 * len(others) + 1:
        return f"every study but {listed(others, 4)}" if others else "every study"
    return listed(names, 4)


def _outcome(rule: RuleResult, results: Results) -> Cell:
    """Of a rule that fired."""
    where = _where([entry.study for entry in rule.studies if entry.status == "fail" and entry.study], results)
    severities = {group.severity for group in results.findings if group.rule == rule.id}
    if "error" in severities:
        return Cell("violation", where, "fail")
    if severities or rule.effect == "warning":
        return Cell("warning", where, "warn")
    what = "excluded samples" if rule.effect == "exclusion" else "settled by a decision"
    return Cell(what, where, "routine")


def _rules(outcomes: Sequence[tuple[RuleResult, Cell]]) -> ShownTable:
    rows = [[Cell(rule.id, style="code"), Cell(rule.summary, style="ours"), cell] for rule, cell in outcomes]
    return table(["Rule", "Fires when", "Outcome"], rows)


def fired_rules(results: Results) -> ShownTable:
    fired = [(rule, _outcome(rule, results)) for rule in results.rules if rule.status == "fail"]
    return _rules(sorted(fired, key=lambda entry: ("fail", "warn", "routine").index(entry[1].style)))


def unchecked_rules(results: Results) -> ShownTable:
    rows = []
    for rule in digest.not_fully_checked(results):
        for missing, names in (digest.unchecked(rule) or {"": []}).items():
            outcome = Cell("not checkable", _where(names, results), "unknown")
            rows.append([Cell(rule.id, rule.summary, "code"), Cell(missing, style="ours"), outcome])
    return table(["Rule", "What is missing", "Outcome"], rows)


def passed_rules(results: Results) -> ShownTable:
    def scope(rule: RuleResult) -> str:
        checked = sum(entry.status == "pass" for entry in rule.studies)
        return f"in only {checked} of {len(rule.studies)} studies" if digest.unchecked(rule) else ""

    return _rules([(r, Cell("pass", scope(r), "pass")) for r in results.rules if r.status == "pass"])


def inapplicable_rules(results: Results) -> ShownTable:
    rows = [
        [Cell(rule.id, style="code"), Cell(rule.studies[0].missing, style="ours")]
        for rule in results.rules
        if rule.status == "not applicable"
    ]
    return table(["Rule", "Why it does not apply"], rows)


def links(results: Results) -> ShownTable:
    ordered = sorted(results.links, key=lambda link: (not link.lifted, link.kind not in digest.SAMPLE_LINKS))
    pairs = grouped(((f"{link.study_a} and {link.study_b}", link.lifted), link) for link in ordered)
    rows: list[list[Cell | str]] = [
        [
            pair,
            Cell(
                ", ".join(map(digest.link_evidence, found)),
                "; ".join(link.detail for link in found if link.detail),
            ),
            Cell("lifted by a decision", style="strong") if lifted else "kept apart",
        ]
        for (pair, lifted), found in pairs.items()
    ]
    return table(["Studies", "Evidence", "Effect"], rows, limit=60)


def decisions(results: Results) -> ShownTable:
    rows: list[list[Cell | str]] = [
        [
            Cell(decision.rule, decision.file, "code"),
            f"set to {decision.value}" if decision.value else decision.action,
            listed(decision.targets, 4) or decision.study or "",
            f"{decision.matched:,}",
            decision.reason,
        ]
        for decision in results.decisions
    ]
    return table(["Rule", "Action", "Applies to", ">Matched", "Reason"], rows, limit=2000)


def coverage(results: Results) -> ShownTable:
    def percent(share: float | None) -> str:
        return "" if share is None else f"{share:.1%}"

    rows = [
        [
            c.study,
            f"{c.never_observed:,} of {c.vocabulary:,}",
            percent(c.zero_share),
            percent(c.reads_outside),
        ]
        for c in results.coverage
    ]
    headers = ["Study", ">Never observed in this study", ">Zero in this sample", ">Outside the vocabulary"]
    return table(headers, rows)


def claims(results: Results) -> ShownTable:
    rows: list[list[Cell | str]] = [
        [
            Cell(claim.metric, style="code"),
            claim.stated,
            digest.claim_found(claim),
            Cell(claim.status, claim.note, _STATUS_STYLES[claim.status]),
        ]
        for claim in results.claims
    ]
    return table(["Figure", ">Stated", ">This run", "Outcome"], rows)


def metrics(figures: Sequence[Metric], limit: int = MAX_ROWS) -> ShownTable:
    if len(figures) > limit:
        figures = sorted(figures, key=lambda m: (bool(m.variant), m.cohort not in ("all", "macro")))
    rows = [
        [m.cohort, m.metric, m.variant, point(m), interval(m), "" if m.n is None else f"{m.n:,}", m.note]
        for m in figures
    ]
    return table(["Cohort", "Metric", "Variant", ">Value", ">Interval", ">n", "Note"], rows, limit)


def skipped(results: Results) -> ShownTable:
    rows: list[list[Cell | str]] = [
        [Cell(", ".join(analyses), style="code"), Cell(reason, style="ours")]
        for reason, analyses in digest.skipped(results).items()
    ]
    return table(["Analysis", "Why it was skipped"], rows)


def inputs(results: Results) -> ShownTable:
    rows: list[list[Cell | str]] = [
        [
            Cell(file.name, file.url or ""),
            Cell(file.sha256, style="code"),
            "" if file.pinned else Cell("unpinned", style="warn"),
        ]
        for file in sorted(results.inputs, key=lambda file: file.pinned)
    ]
    return table(["File", "SHA-256", "Pin"], rows, limit=1000)


def settings(results: Results) -> ShownTable:
    rows = [[name, "; ".join(_assignments(value))] for name, value in results.settings.items()]
    return table(["Table", "Settings"], rows)


def _assignments(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _assignments(inner, f"{key}.{name}".lstrip("."))
    elif value is not None:
        yield f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}"
