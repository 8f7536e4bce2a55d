"""The whole protocol on one simulated project."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score

from cohort_audit.audits.analyses.catalogue import ANALYSES
from cohort_audit.audits.evaluation.context import ONE_SAMPLE
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.run.analyses import QUICK_NOTE, run_analyses
from tests.audits.simulated import LOGISTIC, Plan, audit, metrics, paper_design, simulate, with_flipped_labels

DATA = paper_design()
TAXA = [
    analysis.name
    for analysis in ANALYSES
    if analysis.needs != "expression" and analysis.name not in ("review", "probe", "specificity")
]


@pytest.fixture(scope="module")
def result():
    return audit(DATA)


def members(result):
    for (analysis, fit), rows in result.fit_members.groupby(["analysis", "fit"]):
        sets = {
            row.purpose: DATA.samples.iloc[result.member_sets[row.member_set]] for row in rows.itertuples()
        }
        yield analysis, fit, sets


def test_every_analysis_runs_and_fills_its_section(result):
    sections = result.sections
    assert [section.analysis for section in sections] == TAXA
    for section in sections:
        assert section.skipped is None
        assert section.charts and section.summary and section.limits
        assert section.method or section.analysis == "cohorts"
        assert section.analysis in ("markers", "cohorts", "associations", "community") or any(
            m.metric == "auc" and not m.variant for m in section.metrics
        )
    found = metrics(result)
    assert len(found) == sum(len(section.metrics) for section in result.sections)
    assert {"pooled/all/auc", "transfer/X/auc", "within/Z/auc", "loso/A/auc", "loso/macro/auc"} <= set(found)


def fits_behind(result):
    """Each metric's key, with the names of its fits."""
    found = {}
    for *key, fit in result.tables["metric_fits"].itertuples(index=False):
        found.setdefault("/".join(filter(None, key)), set()).add(fit)
    return found


def test_every_figure_of_a_model_names_recorded_fits(result):
    unfitted = set(metrics(result)) - set(fits_behind(result))
    assert [
        key
        for key in unfitted
        if not key.startswith(("markers/", "associations/", "community/")) and "case_share" not in key
    ] == []
    named = result.tables["metric_fits"][["analysis", "fit"]]
    assert len(named.merge(result.fits)) == len(named)


@pytest.mark.parametrize(
    ("key", "fits"),
    [
        ("loso/C/auc", {"C"}),
        ("loso/macro/auc", set("ABCDE")),
        ("loso/C/matrix_auc/D", {"matrix/trained on D"}),
        ("panel/C/auc/5", {"C/outer/top 5"}),
        ("baselines/C/auc/loso: depth", {"loso/C/depth"}),
        ("calibration/all/ece", {f"all/fold {number}" for number in range(1, 6)}),
        ("permutation/all/auc", {f"all/fold {number}" for number in range(1, 6)}),
        ("pooling/X/auc/Y", {"X/with Y"}),
        ("pooling/X/auc_change/Y", {"X/with Y", "X"}),
        ("adaptation/Y/auc/0", {"Y"}),
        ("shift/Y/mahalanobis", {"Y/distance"}),
    ],
)
def test_a_figure_names_its_own_fits_and_no_others(result, key, fits):
    assert fits_behind(result)[key] == fits


def test_the_record_proves_independence(result):
    scopes = result.fits.set_index(["analysis", "fit"])["scope"]
    learners = set()
    for analysis, fit, sets in members(result):
        test = sets.pop("test")
        for learned in sets.values():
            assert not set(learned["unit"]) & set(test["unit"])
            if (learned["role"] == "benchmark").any():
                learners.add(analysis)
            if scopes[analysis, fit] == "external":
                for study in {*test["study"], *([fit.split("/")[0]] if analysis == "panel" else [])}:
                    assert not set(learned["study"]) & {study, *DATA.studies[study].linked}
    assert learners == {"within", "adaptation", "pooling", "portability", "shift"}


def test_headline_figures_are_those_of_the_stored_predictions(result):
    table = result.predictions.join(DATA.samples, on="row")
    for analysis, study in [
        ("pooled", None),
        ("transfer", "Y"),
        ("within", "D"),
        ("loso", "B"),
        ("panel", "X"),
    ]:
        own = table[(table["analysis"] == analysis) & ((table["study"] == study) if study else True)]
        assert own["row"].is_unique
        expected = roc_auc_score(own["label"] == "case", own["score"])
        assert metrics(result)[f"{analysis}/{study or 'all'}/auc"].value == pytest.approx(expected)


def test_flipping_a_benchmarks_labels_changes_none_of_its_scores(result, monkeypatch, tmp_path):
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path))
    names = ["transfer", "panel", "calibration", "portability", "diversity"]
    flipped = audit(with_flipped_labels(DATA, "Y"), *names)
    before, after = (
        run.predictions[run.predictions["analysis"].isin(names) & run.predictions["fit"].str.startswith("Y")]
        for run in (result, flipped)
    )
    assert set(before["analysis"]) == set(names)
    assert before["score"].tolist() == after["score"].tolist()
    assert metrics(flipped)["transfer/Y/auc"].value == pytest.approx(
        1 - metrics(result)["transfer/Y/auc"].value
    )


@pytest.mark.parametrize("name", ["subgroups", "ablation", "pooling", "permutation", "markers"])
def test_an_analysis_alone_gives_what_it_gives_among_the_others(result, name):
    assert audit(DATA, name).sections == [section for section in result.sections if section.analysis == name]


def test_figures_say_when_they_assume_one_sample_a_person(result):
    found = metrics(result)
    for key in ("pooled/all/auc", "within/C/auc", "loso/C/auc", "permutation/all/p"):
        assert ONE_SAMPLE in found[key].caveats
    assert found["within/D/auc"].note == found["transfer/Y/auc"].note == ""


def test_a_lifted_link_stands_beside_each_figure_that_it_affects():
    data = simulate(
        Plan("A", lifted=("X",)), Plan("B"), Plan("X", "benchmark", lifted=("A",)), Plan("Y", "benchmark")
    )
    result = audit(
        data, "transfer", "panel", "calibration", "adaptation", "ablation", "shift", "pooling", "seeds"
    )
    for metric in metrics(result).values():
        if metric.metric == "auc" and metric.cohort in ("X", "Y"):
            assert ("link lifted by a decision: A and X" in metric.note) == (metric.cohort == "X"), metric.key
    assert "A and X" in result.sections[0].summary[0]


def test_quick_lowers_the_repeats_and_says_so():
    result = run_analyses(DATA, LOGISTIC, AnalysisSettings(), ["permutation"], quick=True)
    assert metrics(result)["permutation/all/p"].n == 5
    assert QUICK_NOTE in result.sections[0].notes
    assert AnalysisSettings(bootstrap=200).quickened().bootstrap == 200


def test_an_unknown_analysis_is_named_with_the_nearest():
    with pytest.raises(InputError, match='Did you mean "pooled"'):
        audit(DATA, "poled")


def test_analyses_of_taxa_are_not_offered_for_genes():
    with pytest.raises(InputError, match="genes"):
        audit(replace(DATA, kind="genes"), "rarefaction")


@pytest.mark.parametrize(
    ("table", "values"),
    [
        (ModelSettings, {"estimator": "svm"}),
        (ModelSettings, {"learning_rate": np.nan}),
        (AnalysisSettings, {"folds": 1}),
        (AnalysisSettings, {"permutation": {"shuffles": 0}}),
        (AnalysisSettings, {"subgroups": {"bins": {"age": [55, 40]}}}),
    ],
)
def test_settings_out_of_range_are_refused(table, values):
    with pytest.raises(ValidationError):
        table.model_validate(values)
