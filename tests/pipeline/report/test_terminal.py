import tomllib

from cohort_audit.pipeline.report.terminal import summary
from tests.pipeline.report import examples


def pasted(text):
    start = text.index("\n[[decisions]]")
    return tomllib.loads(text[start : text.index("\n\n", start)])["decisions"][0]


def test_a_run_shows_its_flow_findings_and_results_within_100_columns():
    text = summary(examples.typical(), verbose=True)
    rows = [line.split() for line in text.splitlines()]
    assert ["SIM-SURVEY", "source", "1,230", "30", "0", "1,200", "130", "1,070"] in rows
    assert "Remedy: Ask the authors" in text
    assert "0.687  (0.627 to 0.747)" in text
    assert "assumes one sample a person" in text
    assert "portability skipped: Needs five groups" in text
    assert text.endswith("PASS: Contracts hold. [SIMULATED DATA]")
    assert max(map(len, text.splitlines())) <= 100


def test_a_run_with_verdicts_says_what_may_be_claimed_and_leaves_the_rest_to_verbose():
    text = " ".join(summary(examples.typical()).split())
    assert "Signal within studies supported AUC 0.66 (0.60 to 0.72) p = 0.010" in text
    assert text.count("a batch in SIM-TONGUE") == 1
    written, forbidden = text.split("You may write:")[1].split("You may not claim:")
    assert "simulated data" in written and "were not shown to transfer to SIM-CLINIC" in written
    assert "that the model works in a new study" in forbidden and "any figure from SIM-TONGUE" in forbidden
    assert "tells cases from controls" not in forbidden and "0.687" not in text


def test_a_leading_warning_comes_before_the_verdicts_and_heads_the_next_steps():
    results = examples.typical()
    warning = examples.changed(results.findings[0], rule="label.reversed", severity="warning", leads=True)
    text = summary(examples.changed(results, findings=[*results.findings, warning]))
    assert (
        text.index("WARNING label.reversed") < text.index("Verdicts") < text.index("1. See whether label.rev")
    )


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
