import tomllib

from cohort_audit.pipeline.report.terminal import summary
from tests.pipeline.report import examples


def pasted(text):
    start = text.index("\n[[decisions]]")
    return tomllib.loads(text[start : text.index("\n\n", start)])["decisions"][0]


def test_a_run_shows_its_flow_findings_and_results_within_100_columns():
    text = summary(examples.typical())
    rows = [line.split() for line in text.splitlines()]
    assert ["SIM-SURVEY", "source", "1,230", "30", "0", "1,200", "130", "1,070"] in rows
    assert "Remedy: Ask the authors" in text
    assert "0.687  (0.627 to 0.747)" in text
    assert "assumes one sample a person" in text
    assert "portability skipped: Needs five groups" in text
    assert text.endswith("PASS: Contracts hold. [SIMULATED DATA]")
    assert max(map(len, text.splitlines())) <= 100


def test_a_blocked_run_offers_its_decision_and_shows_no_result():
    text = summary(examples.blocked())
    assert "FAIL: Contracts broken" in text and "0.687" not in text
    assert "paste this into studies/tongue.toml" in text
    assert pasted(text)["samples"] == [f"SIM-TONGUE-{number}" for number in range(9)]


def test_control_characters_are_neutralised_yet_the_decision_names_the_same_samples():
    name = "a\x1b[2J\x9b\u202e\r\nb"
    text = summary(examples.blocked(("one", name, "three", "four")))
    assert text.replace("\n", "").isprintable()
    assert pasted(text)["samples"][0] == f"{name}-0"


def test_a_remedy_is_said_once_for_a_rule_but_each_study_keeps_its_decision():
    results = examples.blocked()
    elsewhere = [examples.changed(group, study="SIM-SURVEY") for group in results.findings]
    elsewhere[1] = examples.changed(elsewhere[1], decision_file="studies/survey.toml")
    text = summary(examples.changed(results, findings=results.findings + elsewhere))
    assert text.count("Remedy: Ask the authors") == 1
    assert "SIM-SURVEY: The publication" in text and "SIM-TONGUE: The publication" in text
    assert text.count("\n[[decisions]]") == 2


def test_a_rare_kind_of_finding_is_not_lost_among_a_common_one():
    results = examples.blocked()
    common = results.findings[-1].examples * 8
    rare = examples.changed(common[0], message="A blank is filed as tongue")
    group = examples.changed(results.findings[-1], examples=[*common, rare], count=25)
    text = summary(examples.changed(results, findings=[group]))
    assert "A blank is filed as tongue" in text and "lists all 25" in text
