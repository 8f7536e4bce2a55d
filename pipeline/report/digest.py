"""What a run comes to: its status, its marks and the three findings that matter most."""

from dataclasses import dataclass

from cohort_audit.audits.results import Metric, Section
from cohort_audit.contracts import manual
from cohort_audit.contracts.rules import KEEP_THE_FIGURES
from cohort_audit.contracts.rules.results import inflated
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report.findings import merged
from cohort_audit.pipeline.report.flow import sample_flow
from cohort_audit.pipeline.report.model import Claim, FindingGroup, Link, Results, RuleResult
from cohort_audit.pipeline.report.wording import sentence

CLAIMS_RULE = "claims.mismatch"
DISCREPANCY_RULE = "counts.published"
LINK_RULE = "independence.linked"
SAMPLE_LINKS = ("accession", "subject", "profile")
MAIN = ("pooled", "transfer", "loso", "within", "signature")
_WHOLE = ("all", "macro")
MOST_LEADING = 2  # of each kind, so that the verdicts stay on the first screen
_HEAVY = 0.1
_UNASKED = {"profile.depth": "for too few reads", "identity.no_profile": "for lack of a profile"}
MARKS = {
    "SIMULATED DATA": "The samples are simulated. No figure here describes real people.",
    "QUICK RUN": "Fewer repeats than the protocol asks for. Do not quote these figures.",
}


@dataclass(frozen=True)
class RunStatus:
    title: str
    detail: str


@dataclass(frozen=True)
class KeyPoint:
    weight: int
    topic: str
    text: str
    anchor: str


def marks(results: Results) -> list[str]:
    return [mark for mark, applies in zip(MARKS, (results.simulated, results.quick), strict=True) if applies]


def violations(results: Results) -> list[FindingGroup]:
    return merged([group for group in results.findings if group.severity == "error"])


def warnings(results: Results) -> list[FindingGroup]:
    return merged([group for group in results.findings if group.severity == "warning"])


def is_blocked(results: Results) -> bool:
    """A mismatched claim or a faulty outside result fails the run, but keeps its results."""
    broken = set(results.broken_rules)
    return not results.passed and not (broken and broken <= KEEP_THE_FIGURES)


def publishable(results: Results) -> Results:
    return results.model_copy(update={"analyses": [], "verdicts": []}) if is_blocked(results) else results


def completed(results: Results) -> list[Section]:
    return [section for section in results.analyses if section.skipped is None]


def title(section: Section) -> str:
    return f"{section.contrast}: {section.title}" if section.contrast else section.title


def probed(results: Results) -> list[str]:
    """What `probe` found, where it ran."""
    return [text for section in results.analyses if section.analysis == "probe" for text in section.summary]


def skipped(results: Results) -> dict[str, list[str]]:
    """Each reason, with the analyses skipped for it."""
    reasons: dict[str, list[str]] = {}
    ran = {section.analysis for section in completed(results)}
    for section in results.analyses:
        if section.skipped is not None:
            only = f" ({section.contrast})" if section.contrast and section.analysis in ran else ""
            reasons.setdefault(section.skipped, []).append(section.analysis + only)
    return {reason: list(dict.fromkeys(analyses)) for reason, analyses in reasons.items()}


def withheld(results: Results) -> dict[str, list[str]]:
    """The studies that can support no verdict, each with the rules that say so."""
    return grouped(dict.fromkeys((g.study, g.rule) for g in results.findings if g.spoils and g.study))


def leading(results: Results) -> list[str]:
    """The warnings that no reader may miss."""
    groups = [group for group in results.findings if group.leads]
    if results.verdicts:  # otherwise every finding is shown anyway
        groups += [group for group in results.findings if group.spoils and not group.leads][:MOST_LEADING]
    told = []
    for group in groups:  # an RO-Crate has no examples, since they may quote a cell
        what = group.examples[0].message if group.examples else manual.title(group.rule)
        told.append(f"{' in '.join(filter(None, [group.rule, group.study]))}: {what}")
    return [sentence(text) for text in (*told, *_heavy_exclusions(results)[:MOST_LEADING])]


def _heavy_exclusions(results: Results) -> list[str]:
    """Of the samples that the user chose to compare; the largest first."""
    told = []
    for study in results.studies:
        unasked = [one for one in study.exclusions if one.rule in _UNASKED and not one.by_decision]
        chosen = study.validated + study.blocked + sum(one.samples for one in unasked)
        for one in (one for one in unasked if one.samples > _HEAVY * chosen):
            lost = f"{study.id} loses {one.samples:,} of its {chosen:,} samples"
            told.append((-one.samples, f"{lost} {_UNASKED[one.rule]} ({one.rule})"))
    return [text for _, text in sorted(told)]


def headline_metrics(section: Section) -> list[Metric]:
    """For a main analysis, the verdict's figure and each AUC. The point of any other is not its bare AUC."""
    own = [metric for metric in section.metrics if section.analysis in MAIN and not metric.variant]
    judged = [metric for metric in own if metric.metric in ("signal", "transfer") and metric.cohort in _WHOLE]
    same = {(metric.cohort, round(metric.value, 9)) for metric in judged}
    aucs = [m for m in own if m.metric == "auc" and (m.cohort, round(m.value, 9)) not in same]
    several = sum(metric.cohort not in _WHOLE for metric in aucs) > 1
    return [*judged, *(metric for metric in aucs if several or metric.cohort != "macro")]


def unchecked(rule: RuleResult) -> dict[str, list[str]]:
    """What the rule lacks, with the studies that lack it."""
    lacking: dict[str, list[str]] = {}
    for entry in rule.studies:
        if entry.status == "not checkable":
            lacking.setdefault(entry.missing, []).extend([entry.study] if entry.study else [])
    return lacking


def not_fully_checked(results: Results) -> list[RuleResult]:
    return [rule for rule in results.rules if rule.status == "not checkable" or unchecked(rule)]


def link_evidence(link: Link) -> str:
    if link.kind == "declared":
        return "declared as related"
    noun = "duplicate profile" if link.kind == "profile" else f"shared {link.kind}"
    return count(link.shared, noun)


def status(results: Results) -> RunStatus:
    errors = violations(results)
    if is_blocked(results):
        errors = [group for group in errors if group.rule not in KEEP_THE_FIGURES]
        rules = len({group.rule for group in errors})
        return RunStatus(
            "Contracts broken",
            f"{count(sum(group.count for group in errors), 'violation')} of {count(rules, 'rule')}. "
            "There are no model results until each is mended at its source or settled by a decision.",
        )
    if inflation := [group.examples[0].message for group in errors if group.rule == inflated.id]:
        return RunStatus("The result is inflated", f"Under `probe`, {inflation[0]}.")
    if faults := sorted({group.rule for group in errors} - {CLAIMS_RULE}):
        costs = "The figures are kept, with what each fault cost."
        if not any(section.analysis == "review" for section in results.analyses):
            costs = "`cohort-audit run --only review` shows what each fault cost."
        return RunStatus(
            "An outside result does not hold",
            f"The data contracts hold, but scores made elsewhere break {listed(faults)}. {costs}",
        )
    if not results.passed:
        return RunStatus(
            "Claims do not match",
            f"The data contracts hold, but the run does not bear out "
            f"{count(sum(group.count for group in errors), 'stated figure')}. The results are kept.",
        )
    flow = sample_flow(results.studies)
    parts = [
        f"{flow.validated:,} of {count(flow.deposited, 'deposited sample')} in "
        f"{count(len(results.studies), 'study', 'studies')} passed validation."
    ]
    if warned := {group.rule for group in warnings(results)}:
        parts.append(f"{count(len(warned), 'rule')} raised a warning.")
    if not results.verdicts and (spoiled := withheld(results)):
        why = listed(sorted({rule for own in spoiled.values() for rule in own}))
        parts.append(f"A run will withhold verdicts from {listed(list(spoiled), 3)}, because of {why}.")
    if results.results_kept:
        parts.append("The analyses come from an earlier run on the same inputs.")
    elif results.command == "check":
        parts.append("Only the contracts were checked; no model was fitted.")
    if completed(results):
        parts.append("That clears the data for analysis; only the verdicts say whether a model works.")
    return RunStatus("Contracts hold", " ".join(parts))


def key_points(results: Results) -> list[KeyPoint]:
    """The three heaviest, with at most one from each rule or other topic."""
    points = _finding_points(results) + _link_points(results.links)
    if lacking := [rule.id for rule in not_fully_checked(results)]:
        text = f"The project lacks what is needed to check {listed(lacking, 3)} in full. That is not a pass."
        points.append(KeyPoint(20, "Not checkable", text, "rules"))
    flow = sample_flow(results.studies)
    if flow.exclusions:
        reason, samples = max(flow.exclusions.items(), key=lambda entry: entry[1])
        text = f"{flow.excluded:,} of {flow.deposited:,} samples were excluded, {samples:,} for {reason}."
        points.append(KeyPoint(25, "Exclusions", text, "flow"))
    return sorted(points, key=lambda point: -point.weight)[:3]


def _finding_points(results: Results) -> list[KeyPoint]:
    by_rule = grouped(((g.rule, g.severity), g) for g in results.findings if g.rule != LINK_RULE)
    points = []
    for (rule, severity), groups in by_rule.items():
        text = _finding_sentence(groups)
        if severity == "error":
            points.append(KeyPoint(200, f"Violation of {rule}", text, "violations"))
        elif rule == DISCREPANCY_RULE:
            points.append(KeyPoint(55, "Open discrepancy", text, "discrepancies"))
        else:
            weight = 150 if any(group.leads or group.spoils for group in groups) else 40
            points.append(KeyPoint(weight, f"Warning from {rule}", text, "warnings"))
    return points


def _finding_sentence(groups: list[FindingGroup]) -> str:
    total = sum(group.count for group in groups)
    studies = listed(list(dict.fromkeys(group.study for group in groups if group.study)), 3)
    tally = f"{count(total, 'finding')} in {studies or 'the project'}."
    if not (first := groups[0]).examples:
        return tally
    example = first.examples[0]
    place = " in ".join(filter(None, [example.sample, first.study]))
    told = sentence(": ".join(filter(None, [place, example.message])))
    return told if total == 1 else f"{tally} For example, {told}"


def _link_points(links: list[Link]) -> list[KeyPoint]:
    points = []
    if standing := [link for link in links if not link.lifted]:
        top = max(standing, key=lambda link: (link.kind in SAMPLE_LINKS, link.shared))
        others = len({frozenset((link.study_a, link.study_b)) for link in standing}) - 1
        text = (
            f"{top.study_a} and {top.study_b} are not independent ({link_evidence(top)}), so neither may "
            "train a model that is scored on the other as an external study."
        )
        if others:
            text += f" {count(others, 'other pair is', 'other pairs are')} linked too."
        points.append(KeyPoint(75 if top.kind in SAMPLE_LINKS else 54, "Linked studies", text, "links"))
    if lifted := [f"{link.study_a} and {link.study_b}" for link in links if link.lifted]:
        others = len(lifted) - 1
        text = f"{lifted[0]} share a publication. The authors lifted that link by a decision."
        if others:
            text += f" The same holds for {count(others, 'other pair')}."
        points.append(KeyPoint(60, "Lifted link", text, "links"))
    return points


def claim_found(claim: Claim) -> str:
    """With more digits than the claim, so that a near miss can be seen."""
    decimals = max(3, len(claim.stated.partition(".")[2]) + 1)
    return "" if claim.found is None else f"{claim.found:.{decimals}f}"


def processing_note(results: Results) -> str:
    """Said whenever the tables are not all known to come from one pipeline with one set of settings."""
    profiled = [study for study in results.studies if study.has_profiles]
    pipelines = {study.processing for study in profiled}
    if len(pipelines) > 1:
        return (
            "The studies were processed differently, so a difference between them may come from the "
            "processing and not from the participants."
        )
    if len(profiled) > 1 and pipelines == {None}:
        return (
            "Each table was used as it was deposited. The studies may have been processed differently, and "
            "a difference between them may come from that."
        )
    return ""
