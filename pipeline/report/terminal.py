"""The summary that a run prints."""

from collections.abc import Sequence
from itertools import zip_longest

from cohort_audit.audits.results import Section, Verdict
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report import conclusions, contrasts, digest
from cohort_audit.pipeline.report.findings import example_line, few
from cohort_audit.pipeline.report.flow import by_reason, headings
from cohort_audit.pipeline.report.model import FindingGroup, Results
from cohort_audit.pipeline.report.wording import interval, plain, plain_block, point, shorten, wrapped

MAX_EXAMPLES = 6
MAX_METRICS = 12
GIST_SENTENCES = 3


def summary(results: Results, verbose: bool = False) -> str:
    """With results, one screen. The long form closes with the status too, so that it is in view."""
    results = digest.publishable(results)
    status = digest.status(results)
    outcome = f"{'PASS' if results.passed else 'FAIL'}: {status.title}"
    tags = "".join(f" [{mark}]" for mark in digest.marks(results))
    blocks = [
        _wrap(f"{results.name} ({results.target}){tags}", f"{outcome}. {status.detail}", hanging=0),
        _wrap(*(f"WARNING {text}" for text in digest.leading(results)), _losses(results), _scales(results)),
        _wrap(*results.scores_read),
        _wrap(*digest.probed(results)) if results.passed else [],
        *_answers(results, verbose),
    ]
    violations = [_finding(group) for group in digest.violations(results)]
    if results.verdicts and not verbose:
        blocks += violations
    else:
        warnings = [_finding(group) for group in digest.warnings(results)]
        blocks += [
            _flow(results),
            *violations,
            *warnings,
            _unchecked(results),
            _results(results, tags),
            _claims(results),
            [f"{outcome}.{tags}", *_wrap(conclusions.settle_step(results), hanging=0)],
        ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _losses(results: Results) -> str:
    losing = [study for study in results.studies if study.large_losses]
    if not losing:
        return ""
    others = f", and much in {count(len(losing) - 1, 'other study', 'other studies')}" if losing[1:] else ""
    return f"In {losing[0].id}, {listed(losing[0].large_losses)}{others}. See the feature_names view."


def _scales(results: Results) -> str:
    studies = grouped((study.inferred_scale, study.id) for study in results.studies if study.inferred_scale)
    taken = "; ".join(f"{scale} in {listed(names, 3)}" for scale, names in studies.items())
    return taken and f"The scale was taken to be {taken}. If it is not, set `scale` under [profiles]."


def _answers(results: Results, verbose: bool) -> list[list[str]]:
    parts = contrasts.parts(results)
    blocks = [_overview(parts), _wrap(" ".join(contrasts.notes(results)))]
    for part in parts if verbose or len(parts) == 1 else ():
        blocks += [_verdicts(part), *_conclusions(part)]
    steps = enumerate(conclusions.next_steps(results) if results.verdicts else (), 1)
    lines = _wrap(*(f"{number}. {step}" for number, step in steps), indent=2, hanging=3)
    return [*blocks, ["Next steps", *lines] if lines else []]


def _overview(parts: Sequence[Results]) -> list[str]:
    if len(parts) < 2 or not any(part.verdicts for part in parts):
        return []

    def cell(verdict: Verdict | None) -> str:
        if verdict is None:
            return ""
        form = "+.2f" if verdict.question == "added_value" else ".2f"
        value = "" if verdict.value is None else f"{verdict.value:{form}}"
        return " ".join(filter(None, [verdict.verdict, value, shorten(contrasts.place(verdict), 15)]))

    rows = [["contrast", "samples", *contrasts.QUESTIONS.values()]]
    for part in parts:
        [one] = part.contrasts
        for line, verdicts in enumerate(zip_longest(*contrasts.by_question(part))):
            first = (
                ["", ""] if line else [shorten(one.name, 20), f"{one.case_samples:,}/{one.control_samples:,}"]
            )
            rows.append([*first, *map(cell, verdicts)])
    used = list(zip(*(column for column in zip(*rows, strict=True) if any(column[1:])), strict=True))
    return [
        "Verdicts and their AUCs (samples are cases/controls; p is adjusted for all verdicts)",
        *_columns(used, "<" * len(used[0]), 2),
        "Claim only what is supported. The report and --verbose give intervals, reasons and sentences.",
    ]


def _verdicts(results: Results) -> list[str]:
    verdicts = conclusions.shown(results)
    own = [verdict for verdict in verdicts if not verdict.result]
    outside = [verdict for verdict in verdicts if verdict.result]
    kept = own[:MAX_METRICS] + outside[:MAX_METRICS]
    if not kept:
        return []
    cells = [
        [shorten(conclusions.question(v), 36), v.verdict, conclusions.figure(v), conclusions.p_value(v)]
        for v in kept
    ]
    family = "[NAME] is an outside result, with p adjusted apart" if outside else "p adjusted for all of them"
    of = f" on {shorten(results.contrasts[0].name, 30)}" if results.contrasts else ""
    lines = [f"Verdicts{of} (95% intervals; {family})"]
    for verdict, row in zip(kept, _columns(cells, "<<<<", 2), strict=True):
        lines += [row, *_wrap(verdict.reason, indent=6, hanging=0)]
    if len(verdicts) > len(kept):
        lines.append(f"  ... and {len(verdicts) - len(kept):,} more in the verdicts view")
    return lines


def _conclusions(results: Results) -> list[list[str]]:
    if not results.verdicts:
        return []
    abstract = conclusions.abstract(results)
    return [
        _wrap(f"You may write: {abstract}") if abstract else [],
        _wrap(f"You may not claim: {'; '.join(conclusions.forbidden(results))}."),
    ]


def _wrap(*texts: str, indent: int = 0, hanging: int = 2) -> list[str]:
    """A paragraph for each text."""
    return [line for text in texts for line in wrapped(plain(text), " " * indent, " " * (indent + hanging))]


def _columns(rows: Sequence[Sequence[str]], alignment: str, indent: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(alignment, widths, strict=True))
    return [(" " * indent + layout.format(*row)).rstrip() for row in rows]


def _flow(results: Results) -> list[str]:
    groups = headings(results.studies)
    rows = [["study", "role", "deposited", "excluded", "blocked", "validated", *groups.values()]]
    counts = [
        [s.deposited, s.excluded, s.blocked, s.validated, *(s.labelled.get(group, 0) for group in groups)]
        for s in results.studies
    ]
    for study, own in zip(results.studies, counts, strict=True):
        rows.append([shorten(study.id, 28), study.role, *(f"{n:,}" for n in own)])
    if len(counts) > 1:
        rows.append(["all", "", *(f"{sum(column):,}" for column in zip(*counts, strict=True))])
    lines = ["Sample flow", *_columns(rows, "<<" + ">" * (4 + len(groups)), 2)]
    for found in by_reason(results.studies).values():
        shares = listed([f"{one.samples:,} in {study}" for study, one in found], 4)
        rule = found[0][1].rule + " (by decision)" * found[0][1].by_decision
        lines += _wrap(f"{sum(one.samples for _, one in found):,} excluded by {rule}: {shares}", indent=2)
    if unselected := sum(study.unselected for study in results.studies):
        lines += _wrap(
            f"The files have {count(unselected, 'more row')}, which `select` passes over.", indent=2
        )
    return lines


def _finding(group: FindingGroup) -> list[str]:
    label = "VIOLATION" if group.severity == "error" else "Warning"
    place = f" in {group.study}" if group.study else ""
    lines = _wrap(f"{label} {group.rule}{place} ({count(group.count, 'finding')})")
    examples = few(group, MAX_EXAMPLES)
    lines += _wrap(*map(example_line, examples), indent=2)
    if group.count > len(examples):
        lines.append(f"  The findings view lists all {group.count:,}.")
    if group.remedy:
        lines += _wrap(f"Remedy: {group.remedy}", indent=2)
    if group.decision:
        target = group.decision_file or "the project file"
        lines += _wrap(
            f"To settle it by a decision, paste this into {target} and give your reason:", indent=2
        )
        lines += ["", plain_block(group.decision.rstrip("\n"))]
    return lines


def _unchecked(results: Results) -> list[str]:
    rules = [rule.id for rule in digest.not_fully_checked(results)]
    heading = "Not checkable in some or all studies (the report says what is missing)"
    return [heading, *_wrap(", ".join(rules), indent=2, hanging=0)] if rules else []


def _results(results: Results, tags: str) -> list[str]:
    lines = [line for section in digest.completed(results) for line in _analysis(section)]
    for reason, analyses in digest.skipped(results).items():
        lines += _wrap(f"{', '.join(analyses)} skipped: {reason}", indent=2)
    return [f"Results{tags}", *lines] if lines else []


def _analysis(section: Section) -> list[str]:
    lines = _wrap(f"{section.analysis}: {digest.title(section)}", indent=2)
    metrics = digest.headline_metrics(section)
    if not metrics:
        first, rest = section.summary[:GIST_SENTENCES], section.summary[GIST_SENTENCES:]
        ending = [f"The full report has {len(rest)} more results."] if len(rest) > 1 else rest
        return lines + _wrap(*first, *ending, indent=4)
    # The summaries over studies must survive the cut.
    shown = sorted(metrics, key=lambda metric: metric.cohort not in ("all", "macro"))[:MAX_METRICS]
    notes = list(dict.fromkeys(metric.note for metric in shown if metric.note))
    rows = [
        [
            shorten(metric.cohort, 28),
            shorten(metric.metric, 24),
            point(metric),
            f"({interval(metric)})" if interval(metric) else "",
            "" if metric.n is None else f"n={metric.n:,}",
            f"[{notes.index(metric.note) + 1}]" if metric.note else "",
        ]
        for metric in shown
    ]
    lines += _columns(rows, "<<><<<", 4)
    if len(metrics) > len(shown):
        lines.append(f"    ... and {len(metrics) - len(shown):,} more in the metrics view")
    return lines + _wrap(*(f"[{at}] {note}" for at, note in enumerate(notes, 1)), indent=4, hanging=4)


def _claims(results: Results) -> list[str]:
    lines = []
    for claim in results.claims:
        found = "" if claim.found is None else f", found {digest.claim_found(claim)}"
        note = f" ({claim.note})" if claim.note else ""
        lines += _wrap(f"{claim.status}: {claim.metric} stated as {claim.stated}{found}{note}", indent=2)
    return ["Claims", *lines] if lines else []
