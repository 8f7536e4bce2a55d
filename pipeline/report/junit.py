"""junit.xml: a suite for each rule, with a case for each study."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report import digest
from cohort_audit.pipeline.report.findings import example_line
from cohort_audit.pipeline.report.flow import exclusion_reason
from cohort_audit.pipeline.report.model import FindingGroup, Results, RuleResult, StudyStatus
from cohort_audit.pipeline.report.wording import plain, plain_block

PROJECT_CASE = "(project)"


def junit_xml(results: Results) -> str:
    tags = "".join(f" [{mark}]" for mark in digest.marks(results))
    root = Element("testsuites", name=plain(f"cohort-audit: {results.name}{tags}"))
    rules = {rule.id: rule for rule in results.rules}
    # Findings add cases of their own, so that no violation can be missing from a CI dashboard.
    for rule_id in dict.fromkeys([*rules, *(group.rule for group in results.findings)]):
        suite = SubElement(root, "testsuite", name=plain(rule_id + tags))
        properties = SubElement(suite, "properties")
        SubElement(properties, "property", name="run_id", value=plain(results.run_id))
        _add_cases(suite, rule_id, rules.get(rule_id), results)
        _tally(suite)
    _tally(root)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _add_cases(suite: Element, rule_id: str, rule: RuleResult | None, results: Results) -> None:
    entries = (rule.studies or [StudyStatus(study=None, status=rule.status)]) if rule else []
    statuses = {entry.study: entry for entry in entries}
    findings = grouped((group.study, group) for group in results.findings if group.rule == rule_id)
    exclusions = {study.id: study.exclusions for study in results.studies}
    for study in dict.fromkeys([*statuses, *findings]):
        case = SubElement(suite, "testcase", classname=plain(rule_id), name=plain(study or PROJECT_CASE))
        groups = findings.get(study, [])
        if errors := [group for group in groups if group.severity == "error"]:
            message = count(sum(group.count for group in errors), "violation")
            if errors[0].examples:
                message += f": {errors[0].examples[0].message}"
            failure = SubElement(case, "failure", message=plain(message), type=plain(rule_id))
            failure.text = "\n".join(map(_described, errors))
        elif study in statuses and statuses[study].status in ("not checkable", "not applicable"):
            SubElement(case, "skipped", message=plain(f"{statuses[study].status}: {statuses[study].missing}"))
        output = [_described(group) for group in groups if group.severity == "warning"]
        output += [
            plain(f"{count(exclusion.samples, 'sample')} excluded for {exclusion_reason(exclusion)}")
            for exclusion in exclusions.get(study or "", [])
            if exclusion.rule == rule_id
        ]
        if output:
            SubElement(case, "system-out").text = "\n".join(output)


def _described(group: FindingGroup) -> str:
    lines = [count(group.count, "violation" if group.severity == "error" else "warning")]
    lines += [plain(example_line(example)) for example in group.examples]
    lines.append(plain(f"Remedy: {group.remedy}"))
    if group.decision:
        lines += [plain(f"Or paste into {group.decision_file}:"), plain_block(group.decision)]
    return "\n".join(lines)


def _tally(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set("errors", "0")
