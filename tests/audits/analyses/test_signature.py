from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from cohort_audit.audits.analyses.signature.charts import MAX_POINTS
from cohort_audit.audits.analyses.signature.fits import Trial, published_signature, score_fit
from cohort_audit.audits.evaluation.guard import Guard
from cohort_audit.audits.stats.differential import benjamini_hochberg, welch
from cohort_audit.audits.stats.thresholds import denominators, youden_threshold
from cohort_audit.contracts.errors import LeakError
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.features.signature import Signature
from tests.audits import simulated
from tests.audits.simulated import Plan, context_of, metrics, simulate, with_flipped_labels

THRESHOLDS_OFF = {"fdr": 1, "log2_fold_change": 0}
SOURCE, BENCHMARK = Plan("A", signal=2), Plan("X", "benchmark", signal=0.5)


def arrays(*plans, genes=300, seed=0, signature=None, **options):
    """Simulated log2 values. In cases the first ten genes rise by the signal, and the next five fall."""
    data, rng = simulate(*plans, seed=seed, **options), np.random.default_rng(seed)
    samples = data.samples
    person, _ = pd.factorize(samples["unit"])
    values = rng.normal(8, 1, (person.max() + 1, genes))[person] + rng.normal(0, 0.1, (len(samples), genes))
    for plan in plans:
        own = (samples["study"] == plan.id).to_numpy()
        values[own] += rng.normal(0, plan.batch, genes)
        values[own & (samples["label"] == "case"), :15] += plan.signal * np.repeat([1, -1], [10, 5])
        values[np.ix_(own, list(plan.never))] = np.nan
    names = tuple(f"G{index:04d}" for index in range(genes))
    signature = Signature(signature) if isinstance(signature, dict) else signature
    return replace(
        data, kind="genes", profiles=Profiles(data.profiles.samples, names, values), signature=signature
    )


def audit(data, **settings):
    return simulated.audit(data, "signature", **settings)


def figures(result):
    return {key.removeprefix("signature/"): metric for key, metric in metrics(result).items()}


def members(result, fit, purpose):
    sets = result.fit_members.query("fit == @fit and purpose == @purpose")["member_set"]
    return {row for name in sets for row in result.member_sets[name]}


def scores_of(result, fit):
    return result.predictions.query("fit == @fit")["score"].to_numpy()


def test_welch_and_its_adjustment_agree_with_scipy_around_missing_values():
    rng = np.random.default_rng(0)
    labels, values = np.arange(17) < 6, rng.normal(8, 1, (17, 40))
    values[labels] *= 1.2
    values[0, 5] = values[9, 6] = np.nan
    values[:, 0] = 0.1
    values[1:6, 1] = np.nan
    change, p = welch(values, labels, np.zeros(17))
    cases, controls = values[labels, 2:], values[~labels, 2:]
    expected = stats.ttest_ind(cases, controls, equal_var=False, nan_policy="omit").pvalue
    assert np.isnan(p[:2]).all()
    assert p[2:] == pytest.approx(expected)
    assert change[2:] == pytest.approx(np.nanmean(cases, axis=0) - np.nanmean(controls, axis=0))
    assert benjamini_hochberg(p)[2:] == pytest.approx(stats.false_discovery_control(expected))


def test_a_batch_that_goes_with_the_case_mix_is_no_signal():
    data = arrays(Plan("A", case_rate=0.85, signal=0, batch=3), Plan("B", case_rate=0.15, signal=0, batch=3))
    result = audit(data)
    assert result.tables["signature"].empty
    assert stats.kstest(result.tables["signature_tests"]["p_value"], "uniform").pvalue > 0.01


def test_youden_threshold_is_a_best_cut_and_lies_between_scores():
    rng = np.random.default_rng(0)
    labels = rng.random(80) < 0.3
    scores = (rng.normal(size=80) + labels).round(1)
    false, true, _ = roc_curve(labels, scores)
    called = scores >= youden_threshold(labels, scores)
    found = {name: (called == labels)[among].mean() for name, among in denominators(labels, called).items()}
    assert found["sensitivity"] + found["specificity"] - 1 == pytest.approx(max(true - false))
    assert youden_threshold(np.array([False, False, True]), np.array([0.0, 1, 3])) == 2
    assert np.isnan(youden_threshold(labels, np.zeros(80)))


def test_external_figures_match_a_direct_calculation_without_the_absent_genes():
    data = arrays(SOURCE, replace(BENCHMARK, never=(0, 1, 12), case_rate=0.3))
    result = audit(data)
    found, signature = figures(result), result.tables["signature"].set_index("gene")["direction"]
    assert signature.sort_index().tolist() == [1] * 10 + [-1] * 5

    table = pd.DataFrame(data.profiles.values, columns=data.profiles.features)[signature.index]
    z = table.groupby(data.samples["study"]).transform(lambda gene: (gene - gene.mean()) / gene.std())
    scores, case = (z * signature).mean(axis=1).to_numpy(), (data.samples["label"] == "case").to_numpy()
    assert scores_of(result, "X") == pytest.approx(scores[60:])
    assert found["X/auc"].value == pytest.approx(roc_auc_score(case[60:], scores[60:]))
    called = scores[60:] >= youden_threshold(case[:60], scores[:60])
    assert found["X/sensitivity"].value == pytest.approx(called[case[60:]].mean())
    assert found["X/specificity"].value == pytest.approx(1 - called[~case[60:]].mean())
    assert found["X/ppv"].value == pytest.approx(case[60:][called].mean())
    assert found["X/npv"].value == pytest.approx(1 - case[60:][~called].mean())
    assert (found["X/genes_absent"].value, found["X/genes/logistic"].value) == (3, 12)


def test_noise_stays_at_chance_unless_the_genes_are_fixed_before_the_folds():
    runs = [
        figures(audit(arrays(Plan("A", signal=0), genes=2000, seed=seed), signature=THRESHOLDS_OFF))
        for seed in range(10)
    ]
    assert np.mean([found["all/auc"].value for found in runs]) == pytest.approx(0.5, abs=0.08)
    assert min(found["all/auc/optimistic"].value for found in runs) > 0.95
    assert runs[0]["all/auc/optimistic"].note.startswith("optimistic")


def test_a_persons_sites_stay_in_one_fold():
    data = arrays(Plan("A", repeats=4))
    result = audit(data)
    for fold in range(1, 6):
        tested = data.samples["unit"][list(members(result, f"all/fold {fold}", "test"))]
        chose = data.samples["unit"][list(members(result, f"all/fold {fold}/genes", "train"))]
        assert len(tested) + len(chose) == 240
        assert not set(tested) & set(chose)


def test_the_optimistic_fit_claims_no_held_out_sample():
    result = audit(arrays(SOURCE))
    assert len(members(result, "all/optimistic", "rank")) == 60
    assert not members(result, "all/optimistic", "test")


@pytest.mark.parametrize("signature", [None, {"G0000": 1}])
def test_the_guard_still_refuses_to_score_training_rows(signature):
    data = arrays(SOURCE, signature=signature)
    context, rows = context_of(data), np.arange(60)
    fit = score_fit(
        context, Trial("all", "", "internal", rows, rows), published_signature(Signature({"G0000": 1}))
    )
    with pytest.raises(LeakError, match="after learning from"):
        Guard(data).admit("signature", fit)


def test_neither_a_benchmarks_labels_nor_a_linked_source_reach_its_scores():
    data = arrays(SOURCE, Plan("B", signal=2, linked=("X",)), replace(BENCHMARK, linked=("B",)))
    result = audit(data)
    assert members(result, "X/genes", "train") == set(range(60))
    assert members(result, "all/genes", "train") == set(range(120))
    for study in "BX":
        flipped = audit(with_flipped_labels(data, study))
        for fit in ("X", "X/logistic"):
            assert np.array_equal(scores_of(flipped, fit), scores_of(result, fit))


def test_each_source_is_standardised_by_itself():
    data = arrays(SOURCE, Plan("B", signal=2), BENCHMARK)
    shifted = data.profiles.values + 5 * (data.samples["study"] == "B").to_numpy()[:, None]
    moved = audit(replace(data, profiles=replace(data.profiles, values=shifted)))
    assert moved.predictions["score"].to_numpy() == pytest.approx(audit(data).predictions["score"], abs=1e-6)


def test_an_empty_signature_scores_no_benchmark():
    result = audit(arrays(Plan("A", signal=0), BENCHMARK))
    assert figures(result)["all/genes"].value == 0
    assert {key: metric.value for key, metric in figures(result).items() if "auc" in key} == {
        "all/auc": 0.5,
        "all/auc/logistic": 0.5,
    }
    assert result.sections[0].summary[0].startswith("The signature is empty")
    assert result.predictions.empty


def test_folds_in_which_no_gene_passes_are_named():
    data = arrays(SOURCE)
    best = audit(data).tables["signature"]["fdr"].min()
    found = figures(audit(data, signature={"fdr": best * 1.01}))
    assert "no gene passes in" in found["all/auc"].note


def test_a_published_signature_needs_no_source():
    result = audit(arrays(replace(BENCHMARK, signal=2), signature={"G0000": 1, "G0012": -1, "ABSENT": 1}))
    found = figures(result)
    assert found["X/auc"].low > 0.8
    assert found["X/genes_absent"].value == 1
    assert "X/sensitivity" not in found
    assert result.fit_members["purpose"].tolist() == ["test"]


def test_sources_give_a_published_signature_its_threshold_but_not_its_genes():
    result = audit(arrays(SOURCE, BENCHMARK, signature={"G0000": -1}))
    found = figures(result)
    assert found["all/auc"].high < 0.5
    assert "X/threshold" in found
    assert "all/auc/optimistic" not in found


def test_a_sample_without_any_signature_gene_is_left_out_not_imputed():
    data = arrays(SOURCE, BENCHMARK)
    data.profiles.values[-1, :15] = np.nan
    result = audit(data)
    assert figures(result)["X/auc"].n == 59
    assert "X/auc/logistic" not in figures(result)
    assert any("having no signature gene: 1 sample" in note for note in result.sections[0].notes)


@pytest.mark.parametrize(
    ("plans", "reason"),
    [
        ([BENCHMARK], "To score a published signature"),
        ([Plan("A", case_rate=1), Plan("B", case_rate=0)], "Every source has fewer than 2"),
        ([SOURCE, replace(BENCHMARK, case_rate=1)], "one class only"),
        ([SOURCE, replace(BENCHMARK, never=tuple(range(15)))], "have no signature gene"),
        ([SOURCE, Plan("B", case_rate=1)], "Not learned from"),
        ([Plan("A", people=4, signal=50)], "Not cross-validated"),
    ],
)
def test_what_cannot_be_done_is_said(plans, reason):
    result = audit(arrays(*plans))
    section = result.sections[0]
    assert reason in " ".join([section.skipped or "", *section.notes])
    assert "X/auc" not in figures(result)


def test_charts_are_small_aggregates():
    result = audit(arrays(SOURCE, BENCHMARK, genes=8000))
    charts = {chart.title.split(" (")[0]: chart for chart in result.sections[0].charts}
    others, chosen = charts["Differential expression in the sources"].series
    assert MAX_POINTS / 2 < len(others.x) <= MAX_POINTS
    assert len(chosen.x) == len(result.tables["signature"])
    assert [sum(series.y) for series in charts["Signature scores: X"].series] == [30, 30]
    curve = charts["ROC curves of the signature score"].series[0]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(figures(result)["X/auc"].value, abs=0.01)


def test_cross_validation_does_not_depend_on_whether_all_the_data_choose_a_gene():
    data = arrays(Plan("A", signal=0))
    largest = audit(data).tables["signature_tests"]["log2_fold_change"].abs().max()
    found = figures(audit(data, signature={"fdr": 1, "log2_fold_change": largest * 1.01}))
    assert found["all/genes"].value == 0 and "all/auc" in found


@pytest.mark.parametrize(
    ("genes", "moved", "verdict"), [(1000, 15, "supported"), (1000, 1000, "not shown"), (40, 40, "supported")]
)
def test_a_signature_must_do_better_than_random_genes_unless_all_were_picked(genes, moved, verdict):
    data = arrays(replace(BENCHMARK, signal=0), genes=genes, signature={"G0000": 1, "G0001": 1, "G0002": 1})
    data.profiles.values[(data.samples["label"] == "case").to_numpy(), :moved] += 1.2
    result = audit(data)
    assert figures(result)["X/auc"].low > 0.7
    assert result.verdicts[0].verdict == verdict
    assert ("random sets of 3 genes do as well" in result.verdicts[0].reason) == (verdict == "not shown")


@pytest.mark.parametrize(("signal", "fails"), [(4, False), (0.1, True)])
def test_a_threshold_that_fails_is_said_to(signal, fails):
    result = audit(
        arrays(
            Plan("A", signal=1.5, people=200, case_rate=0.85),
            replace(BENCHMARK, signal=signal, case_rate=0.85),
        )
    )
    assert any("the training threshold fails" in line for line in result.sections[0].summary) == fails


WEIGHTS = {"G0000": 0.5, "G0001": 0.25, "G0012": -2.0}


@pytest.mark.parametrize("scale", ["log2", "z_scores"])
def test_coefficients_intercept_and_cutoff_are_used_as_given(scale):
    intercept = 10.0 if scale == "log2" else 0.0
    data = arrays(replace(BENCHMARK, signal=1), signature=Signature(WEIGHTS, True, intercept, cutoff=0.7))
    result = audit(data, signature={"coefficients_on": scale})
    values, is_case = data.profiles.dense(list(WEIGHTS)), (data.samples["label"] == "case").to_numpy()
    expected = (values if scale == "log2" else stats.zscore(values, ddof=1)) @ [*WEIGHTS.values()] + intercept
    assert scores_of(result, "X") == pytest.approx(expected)
    assert figures(result)["X/sensitivity"].value == np.mean(expected[is_case] >= 0.7)


def test_no_intercept_or_cutoff_applies_without_every_gene():
    data = arrays(replace(BENCHMARK, signal=2, never=(1,)), signature=Signature(WEIGHTS, True, 10.0, 0.7))
    result = audit(data)
    assert scores_of(result, "X") == pytest.approx(data.profiles.dense(["G0000", "G0012"]) @ [0.5, -2])
    assert not {"X/threshold", "X/sensitivity"} & figures(result).keys()
    assert result.verdicts[0].verdict == "supported"


@pytest.mark.parametrize(
    ("never", "why"), [((12,), "73% of the signature's weight"), ((0, 1), "every gene that is up in cases")]
)
def test_a_signature_that_lacks_too_much_supports_no_verdict(never, why):
    result = audit(arrays(replace(BENCHMARK, signal=2, never=never), signature=Signature(WEIGHTS, True)))
    assert figures(result)["X/auc"].low > 0.7
    assert (result.verdicts[0].verdict, result.verdicts[0].reason) == ("withheld", f"X lacks {why}")
