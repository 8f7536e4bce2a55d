"""Each analysis finds what was planted, and not what was not."""

from dataclasses import replace

import numpy as np
import pytest

from tests.audits.simulated import Plan, audit, metrics, simulate, verdicts


def values(data, *only, **settings):
    return {key: metric.value for key, metric in metrics(audit(data, *only, **settings)).items()}


def test_case_rates_alone_give_a_high_pooled_auc_that_nothing_else_confirms():
    rates = {"A": 0.1, "B": 0.15, "C": 0.85, "D": 0.9}
    data = simulate(
        *(Plan(name, people=150, case_rate=rate, signal=0, batch=1.5) for name, rate in rates.items())
    )
    result = audit(data, "pooled", "loso", "permutation", "baselines", permutation={"shuffles": 19})
    found = metrics(result)
    assert found["pooled/all/auc"].low > 0.8
    assert found["permutation/all/p"].value > 0.1
    assert found["permutation/all/null_auc"].value > 0.8
    assert found["loso/macro/auc"].low < 0.5 < found["loso/macro/auc"].high
    assert found["baselines/all/auc/study"].value > 0.8
    assert found["pooled/all/auc/within studies"].low < 0.5 < found["pooled/all/auc/within studies"].high
    assert found["baselines/all/profile_adds"].low < 0
    assert {verdict.verdict for verdict in result.verdicts} == {"not shown"}


def test_a_true_signal_passes_the_permutation_test_at_its_floor():
    found = values(simulate(Plan("A"), Plan("B")), "permutation", permutation={"shuffles": 19})
    assert found["permutation/all/p"] == 1 / 20
    assert found["permutation/all/null_auc"] == pytest.approx(0.5, abs=0.05)


def test_repeated_samples_fake_a_signal_unless_they_share_a_unit():
    projects = [
        simulate(Plan("A", people=30, repeats=4, signal=0), features=60, seed=seed) for seed in range(8)
    ]
    together = [values(data, "pooled")["pooled/all/auc"] for data in projects]
    assert np.mean(together) == pytest.approx(0.5, abs=0.1)
    for data in projects[:3]:
        apart = replace(data, samples=data.samples.assign(unit=data.samples["sample"]))
        assert values(apart, "pooled")["pooled/all/auc"] > 0.85


def test_paired_sites_are_tested_within_the_person():
    found = values(simulate(Plan("A", people=20, paired=True)), "permutation", permutation={"shuffles": 19})
    assert found["permutation/all/p"] == 1 / 20


@pytest.mark.parametrize(("age_gap", "signal", "alarmed"), [(20, 0.4, True), (0, 1.5, False)])
def test_covariates_that_beat_the_profile_leave_it_no_added_value(age_gap, signal, alarmed):
    result = audit(simulate(Plan("A", people=300, age_gap=age_gap, signal=signal)), "baselines")
    (added,) = result.verdicts
    assert (added.verdict == "supported") != alarmed
    assert not alarmed or "from the covariates (age and sex) alone" in added.reason
    found = metrics(result)
    assert (found["baselines/all/profile_lead/covariates"].high < 0) == alarmed
    assert alarmed or found["baselines/all/profile_adds"].low > 0.2


def test_depth_that_follows_the_label_is_seen():
    data = simulate(Plan("A"), Plan("X", "benchmark"))
    reads = data.samples["reads"] * np.where(data.samples["label"] == "case", 10, 1)
    found = values(replace(data, samples=data.samples.assign(reads=reads)), "baselines")
    assert found["baselines/all/auc/depth"] == found["baselines/X/auc/transfer: depth"] == 1


def test_importance_on_features_that_a_study_never_observes():
    data = simulate(
        Plan("A", people=200, signal=2), Plan("X", "benchmark", never=(0, 1, 2, 3)), Plan("Y", "benchmark")
    )
    found = values(data, "transfer")
    assert found["transfer/X/vocabulary_never_observed"] == 4 / 20
    assert found["transfer/X/importance_never_observed"] > 0.5
    assert found["transfer/Y/importance_never_observed"] == 0


def test_the_matrix_leaves_linked_pairs_blank():
    found = values(simulate(Plan("A", linked=("B",)), Plan("B", linked=("A",)), Plan("C")), "loso")
    cells = {key for key in found if "matrix_auc" in key}
    assert cells == {
        f"loso/{scored}/matrix_auc/{source}" for scored, source in ("AA", "AC", "BB", "BC", "CA", "CB", "CC")
    }


def test_a_tie_keeps_all_features():
    data = simulate(Plan("A", signal=9), Plan("B", signal=9), Plan("C", signal=9), Plan("X", "benchmark"))
    choices = audit(data, "panel", panel={"size": 15}).tables["panel_choices"]
    assert (choices[["inner_auc_panel", "inner_auc_all"]] == 1).all(axis=None)
    assert not choices["panel_chosen"].any()


def test_the_panel_is_chosen_when_the_other_features_are_noise():
    data = simulate(
        *(Plan(name, people=40, signal=1.5) for name in "ABCD"), Plan("X", "benchmark"), features=150
    )
    result = audit(data, "panel")
    assert metrics(result)["panel/X/features_chosen"].value == 5
    panel = result.tables["panel_features"].query("in_panel and study == 'X'")["feature"]
    assert {"G000", "G001", "G002", "G003"} < set(panel)


def test_seeds_cut_only_the_largest_study_and_pair_their_fits():
    data = simulate(Plan("A", people=100, repeats=2), Plan("B"), Plan("X", "benchmark"))
    result = audit(data, "seeds", seeds={"seeds": 3, "rows": 50})
    trained = result.fit_members.query("purpose == 'train'")["member_set"]
    assert trained.value_counts().tolist() == [2, 2, 2]
    for rows in map(result.member_sets.get, trained):
        assert data.samples["study"].iloc[rows].value_counts().to_dict() == {"A": 50, "B": 60}
    runs = result.tables["seed_runs"]
    assert metrics(result)["seeds/X/wins/5"].value == (runs["auc_panel"] > runs["auc_all"]).sum()


def test_calibration_mends_the_sources_but_not_another_prevalence():
    data = simulate(
        Plan("A", people=1000, case_rate=0.1, signal=0.5), Plan("X", "benchmark", people=200, signal=0.5)
    )
    found = values(data, "calibration")
    assert found["calibration/all/ece"] < 0.06 < 0.25 < found["calibration/all/ece/raw"]
    assert found["calibration/X/ece"] > 0.2


def test_subgroups_use_out_of_fold_scores_and_the_declared_bins():
    data = simulate(Plan("A", people=200), Plan("X", "benchmark"))
    result = audit(data, "pooled", "subgroups", subgroups={"bins": {"age": [40, 55]}, "bootstrap": 100})
    scored = result.predictions.join(data.samples.join(data.covariates), on="row")
    cases = scored[scored["age"].between(40, 55, inclusive="left") & (scored["label"] == "case")]
    sensitivity = metrics(result)["subgroups/A/sensitivity/40<=age<55"]
    assert (sensitivity.value, sensitivity.n) == (pytest.approx((cases["score"] >= 0.5).mean()), len(cases))
    sizes = result.tables["subgroups"].query("cohort == 'A'").set_index("subgroup")["n"]
    assert sizes[["age<40", "40<=age<55", "age>=55"]].sum() == sizes[["sex=female", "sex=male"]].sum() == 200


def test_a_reversed_benchmark_is_seen_by_markers_and_mended_by_local_labels():
    sources = [Plan(name, people=100) for name in "ABCD"]
    data = simulate(
        *sources, Plan("X", "benchmark", people=100, signal=-1.5), Plan("Y", "benchmark", people=100)
    )
    result = audit(
        data, "transfer", "markers", "adaptation", adaptation={"seeds": 1, "labels": [0, 80], "pull": 0.1}
    )
    found = metrics(result)
    assert found["transfer/X/auc"].high < 0.5
    assert (
        found["markers/X/training_correlation"].value
        < -0.5
        < 0.5
        < found["markers/Y/training_correlation"].value
    )
    assert result.tables["markers"].set_index("feature").loc["G000":"G003", "flipper"].all()
    assert found["adaptation/X/auc/0"].value < 0.3 < 0.7 < found["adaptation/X/auc/80"].value


def test_noise_reverses_no_more_than_shuffled_labels():
    data = simulate(*(Plan(name, signal=0) for name in "ABCDE"), features=100)
    found = metrics(audit(data, "markers", markers={"shuffles": 100}))
    null = found["markers/all/reversal_share/shuffled"]
    assert 0.3 < null.low < found["markers/all/reversal_share"].value < null.high


def test_under_five_groups_skips_stability_and_portability():
    data = simulate(*(Plan(name, country="one" if name < "C" else name) for name in "ABCDE"))
    markers, portability = audit(data, "markers", "portability").sections
    assert "Stability is skipped" in markers.notes[0]
    assert "the project has 4" in portability.skipped


def test_ablation_drops_the_named_feature_and_names_an_unknown_one():
    data = simulate(
        Plan("A", people=200, signal=3, never=(1, 2, 3)), Plan("X", "benchmark", signal=3, never=(1, 2, 3))
    )
    assert metrics(audit(data, "ablation"))["ablation/X/auc"].note == "without G000"
    result = audit(data, "ablation", ablation={"features": ["g000", "G010", "Nowhere"]})
    found = metrics(result)
    assert found["ablation/X/auc_change"].high < -0.1
    assert abs(found["ablation/X/auc_change/G010"].value) < 0.05
    assert "nowhere" in result.sections[0].notes[0]


def test_shift_tells_a_batch_from_its_absence():
    data = simulate(
        Plan("A", people=200, batch=0), Plan("X", "benchmark", batch=2), Plan("Y", "benchmark", batch=0)
    )
    found = metrics(audit(data, "shift"))
    assert found["shift/X/auc"].low > 0.95
    assert found["shift/Y/auc"].low < 0.5
    assert found["shift/X/mahalanobis"].value > 3 * found["shift/Y/mahalanobis"].value


def test_rarefaction_starts_from_the_transfer_model_and_loses_signal_with_depth():
    data = simulate(Plan("A", people=200), Plan("X", "benchmark", people=200))
    found = values(data, "transfer", "rarefaction", rarefaction={"depths": [50_000, 2500, 3]})
    assert found["rarefaction/X/auc"] == found["transfer/X/auc"]
    assert "rarefaction/X/auc/50000" not in found
    assert found["rarefaction/X/auc/3"] + 0.1 < found["rarefaction/X/auc/2500"]


def test_pooling_helps_when_only_the_benchmarks_share_a_signal():
    plans = [Plan("X", "benchmark", people=150, signal=2), Plan("Y", "benchmark", people=150, signal=2)]
    assert (
        metrics(audit(simulate(Plan("A", signal=-0.3), *plans), "pooling"))["pooling/Y/auc_change/X"].low
        > 0.2
    )


def test_a_gain_over_chance_is_as_uncertain_as_its_auc():
    data = simulate(Plan("A", people=24, signal=9, age_gap=None))
    data = replace(data, samples=data.samples.assign(reads=[1000, 2000] * 12))
    gain = verdicts(audit(data, "baselines"))["added_value", "all"]
    assert (gain.with_profile, gain.without_profile, gain.value, gain.high) == (1, 0.5, 0.5, 0.5)
    assert gain.low < 0.35
