"""Sentences and methods say what ran, and no more than the data allows."""

import pytest

from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.pipeline.run.model_results import Part, from_audits
from tests.audits.simulated import Plan, audit, metrics, paper_design, simulate

ONE_SOURCE = simulate(Plan("A", age_gap=None), Plan("X", "benchmark"))


def section(data, name, **settings):
    return audit(data, name, **settings).sections[0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("baselines", "study identity"),
        ("baselines", "the covariates"),
        ("panel", "inner folds"),
        ("transfer", "random effects"),
    ],
)
def test_a_method_names_a_step_only_if_it_ran(name, words):
    assert words in section(paper_design(), name).method
    assert words not in section(ONE_SOURCE, name).method


def test_calibration_names_benchmarks_only_if_there_are_some():
    assert "benchmark" in section(ONE_SOURCE, "calibration").method
    assert "benchmark" not in section(simulate(Plan("A")), "calibration").method


def test_seeds_says_whether_a_study_was_cut():
    cut, whole = (section(ONE_SOURCE, "seeds", seeds={"seeds": 2, "rows": rows}) for rows in (30, 500))
    assert "cut to" in cut.method and not cut.notes
    assert "cut to" not in whole.method and "the same under every seed" in whole.notes[0]


def test_rarefaction_names_the_depths_that_thinned_a_sample():
    method = section(ONE_SOURCE, "rarefaction", rarefaction={"depths": [50_000, 2000, 50]}).method
    assert "to 2,000 / 50 reads" in method


def test_a_forest_is_not_said_to_use_shap():
    forest = ModelSettings(estimator="random_forest", trees=5)
    assert "SHAP" in section(ONE_SOURCE, "panel").method
    assert "path contribution" in section(ONE_SOURCE, "panel", model=forest).method


def test_a_perfect_auc_that_luck_could_give_is_not_above_chance():
    # Three cases and three controls fall in perfect order once in 20; four and four, once in 70.
    sizes = {"X": 6, "Y": 8}
    plans = (Plan(name, "benchmark", people=people, signal=6) for name, people in sizes.items())
    result = audit(simulate(Plan("A", signal=6), *plans), "transfer")
    found, (transfer,) = metrics(result), result.sections
    assert [found[f"transfer/{name}/auc"].value for name in sizes] == [1, 1]
    assert (
        found["transfer/X/auc"].low < 0.5 < found["transfer/Y/auc"].low < found["transfer/macro/auc"].low < 1
    )
    assert any("in X and Y rest on fewer than 10" in note for note in transfer.notes)


@pytest.mark.parametrize(("name", "used"), [("markers", True), ("pooled", False)])
def test_the_ledger_hears_of_labels_read_without_a_fit(name, used):
    data = simulate(Plan("A", linked=("X",)), Plan("X", "benchmark", linked=("A",)))
    assert ("X" in from_audits([Part("", data, audit(data, name))], False).studies_used) == used
