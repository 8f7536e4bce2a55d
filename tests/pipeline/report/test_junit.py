from xml.etree import ElementTree

from cohort_audit.pipeline.report.junit import junit_xml
from tests.pipeline.report import examples


def cases(results):
    root = ElementTree.fromstring(junit_xml(results))
    return root, {(case.get("classname"), case.get("name")): case for case in root.iter("testcase")}


def test_each_rule_and_study_is_a_case_and_only_a_violation_fails():
    root, found = cases(examples.blocked())
    tags = {key: [child.tag for child in case] for key, case in found.items()}
    assert (root.get("tests"), root.get("failures"), root.get("skipped")) == ("32", "1", "5")
    assert tags["specimen.conflict", "SIM-TONGUE"] == ["failure"]
    assert tags["specimen.conflict", "SIM-SURVEY"] == []
    assert tags["counts.published", "SIM-TONGUE"] == ["system-out"]
    assert (
        found["profile.depth", "SIM-SURVEY"].findtext("system-out") == "14 samples excluded for too few reads"
    )
    assert "no `subject` field" in found["identity.repeats", "SIM-REPEAT"].find("skipped").get("message")


def test_a_passing_run_has_no_failure():
    assert cases(examples.typical())[0].get("failures") == "0"


def test_a_violation_of_the_whole_project_fails_too():
    assert cases(examples.mismatched())[1]["claims.mismatch", "(project)"].find("failure") is not None


def test_characters_that_xml_forbids_are_spelled_out():
    names = {name for _, name in cases(examples.blocked(examples.HOSTILE))[1]}
    assert {*examples.HOSTILE[:2], 'bell\\u0007\\u001b[2J\\u202e\\uffff id="a" url(#b) 口腔'} < names
