import pytest

from cohort_audit.pipeline.report import digest
from cohort_audit.pipeline.report.checklists import checklist
from cohort_audit.pipeline.report.flow import sample_flow
from cohort_audit.pipeline.report.methods import methods
from cohort_audit.pipeline.report.overview import overview
from cohort_audit.pipeline.report.wording import number
from tests.pipeline.report import examples
from tests.pipeline.report.examples import changed, study


def topics(results):
    return [point.topic for point in digest.key_points(results)]


def test_the_three_points_go_by_weight():
    assert topics(examples.typical(with_analyses=False)) == [
        "Linked studies",
        "Lifted link",
        "Open discrepancy",
    ]
    assert topics(examples.mismatched())[0] == "Violation of claims.mismatch"


def test_with_little_to_say_the_unchecked_rules_are_said():
    assert "Not checkable" in topics(changed(examples.typical(with_analyses=False), links=[]))


def test_a_claim_beside_another_violation_blocks_the_results():
    claim = examples.mismatched()
    assert not digest.is_blocked(claim)
    assert digest.is_blocked(changed(claim, findings=claim.findings + examples.blocked().findings))


def test_the_flow_accounts_for_every_sample():
    unfitted = [
        study("no profiles", has_profiles=False),
        study("no labels", cases=0, controls=0, validated=7),
    ]
    flow = sample_flow([*examples.blocked().studies, *unfitted])
    assert flow.deposited == flow.excluded + flow.blocked + flow.validated == 1646
    assert (flow.validated, flow.analysable) == (1607, 1500)
    assert list(flow.exclusions) == ["a diagnosis outside the comparison", "too few reads"]


@pytest.mark.parametrize(
    ("pipelines", "said"),
    [
        (["a", "a"], ""),
        ([None], ""),
        (["a", "b"], "were processed"),
        (["a", None], "were processed"),
        ([None, None], "may have been"),
    ],
)
def test_different_processing_is_noted(pipelines, said):
    note = digest.processing_note(
        changed(examples.typical(), studies=[study("s", processing=p) for p in pipelines])
    )
    assert said in note and bool(note) == bool(said)


def test_methods_and_checklists_speak_only_of_what_ran():
    ran, checked = examples.typical(), examples.typical(with_analyses=False)
    assert "Of 1,581 deposited samples, 81 were excluded" in methods(ran)[0]
    assert "7 folds" in methods(ran)[1]
    assert len(methods(checked)) == 1
    answered = {row[0].text for row in checklist(ran).rows}
    assert "Performance" in answered and "Calibration" not in answered
    assert "Performance" not in {row[0].text for row in checklist(checked).rows}
    assert "STORMS" not in checklist(changed(ran, kind="genes")).headers


def test_the_overview_never_calls_the_joined_benchmarks_the_sources():
    joined = [examples.auc(analysis, "all", 0.6) for analysis in ("transfer", "signature")]
    sections = [examples.forest_section(metric.analysis, metric.analysis, [metric]) for metric in joined]
    heading, row = overview(changed(examples.typical(), analyses=sections)).rows
    assert (heading, row.label, row.group) == ("signature", "All pairs", "internal estimate")


def test_the_overview_puts_baselines_and_notes_beside_their_auc():
    found = overview(examples.typical())
    assert [(row.label, row.value) for row in found.rows[1:4]] == [
        ("All pairs", 0.687),
        ("– covariates alone", 0.8),
        ("– depth alone", 0.52),
    ]
    assert [row.label for row in found.rows[5:]] == ["SIM-REPEAT [1]", "– depth alone", "SIM-CLINIC [1]"]
    assert found.notes == ["assumes one sample a person"]


@pytest.mark.parametrize(
    ("value", "written"),
    [(0.6874, "0.687"), (0.0001, "1.0e-04"), (-0.0, "0.000"), (12345.6, "12,346"), (float("nan"), "n/a")],
)
def test_numbers(value, written):
    assert number(value) == written
