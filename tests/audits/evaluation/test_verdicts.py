import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.strata import technical_strata
from cohort_audit.audits.writeup import figure
from cohort_audit.contracts.declarations.settings import ModelSettings
from tests.audits.simulated import Plan, audit, context_of, metrics, simulate, verdicts

LOGS = ModelSettings(estimator="logistic", transform="log", c=0.01)
CORE = ("pooled", "transfer", "loso", "baselines")


def outcomes(result):
    return {key: verdict.verdict for key, verdict in verdicts(result).items()}


def spoiled(data, *studies):
    facts = {
        s: replace(f, spoiled_by=("label.batch",)) if s in studies else f for s, f in data.studies.items()
    }
    return replace(data, studies=facts)


def test_each_kind_of_verdict():
    benchmarks = [Plan(name, "benchmark", signal=signal) for name, signal in (("X", 1), ("Y", 0), ("Z", -1))]
    result = audit(simulate(Plan("A"), Plan("B"), Plan("W", "benchmark", people=6), *benchmarks), *CORE)
    assert outcomes(result) == {
        ("signal", "all"): "supported",
        ("transfer", "macro"): "supported",
        ("transfer", "W"): "not shown",
        ("transfer", "X"): "supported",
        ("transfer", "Y"): "not shown",
        ("transfer", "Z"): "opposite",
        ("added_value", "all"): "supported",
    }
    found = verdicts(result)
    assert found["added_value", "all"].baselines == ["age", "sex", "sequencing depth"]
    assert "too small to tell" in found["transfer", "W"].reason
    assert found["transfer", "Y"].reason.startswith("the interval includes 0.5")
    own = metrics(result)["transfer/X/auc"]
    assert (found["transfer", "X"].value, found["transfer", "X"].low) == pytest.approx((own.value, own.low))
    assert 0.6 < metrics(result)["transfer/Y/smallest_auc_shown"].value < 0.7


def test_a_run_has_the_verdicts_of_its_analyses_adjusted_together():
    data = simulate(Plan("A"), Plan("X", "benchmark", signal=0.5), Plan("Y", "benchmark", signal=0))
    alone, together = (verdicts(audit(data, *names)) for names in (["transfer"], CORE))
    assert list(alone) == [("transfer", "X"), ("transfer", "Y")]
    assert together["transfer", "X"].p_adjusted >= alone["transfer", "X"].p_adjusted
    assert not audit(data, "within").verdicts


def test_a_spoiled_study_is_withheld_and_cannot_carry_the_others():
    data = simulate(Plan("A", people=200, signal=2), Plan("B", signal=0), Plan("X", "benchmark"))
    assert outcomes(audit(data, "pooled"))["signal", "all"] == "supported"
    found = verdicts(audit(spoiled(data, "A", "X"), *CORE))
    assert found["signal", "all"].verdict == "not shown"
    assert "leaves out A (label.batch)" in found["signal", "all"].reason
    for key in (("signal", "A"), ("transfer", "X")):
        assert (found[key].verdict, found[key].value) == ("withheld", None) and "label.batch" in found[
            key
        ].reason
    assert set(outcomes(audit(spoiled(data, "A", "B"), "pooled", "loso", "baselines")).values()) == {
        "withheld"
    }


@pytest.mark.parametrize(("doubted", "verdict"), [(slice(0), "supported"), (slice(30), "not shown")])
def test_a_verdict_must_hold_without_the_doubted_samples(doubted, verdict):
    data = simulate(Plan("A", people=100, signal=0, counts=False))
    odd = np.flatnonzero(data.samples["label"] == "case")[:30]
    values = data.profiles.values.toarray()
    values[odd, :5] *= 100
    keys = frozenset(("A", sample) for sample in data.samples["sample"][odd[doubted]])
    data = replace(data, profiles=replace(data.profiles, values=sparse.csr_array(values)), doubted=keys)
    assert outcomes(audit(data, "pooled"))["signal", "all"] == verdict


def test_a_mean_does_not_hide_a_study_that_points_the_other_way():
    data = simulate(*(Plan(name) for name in "ABCD"), Plan("E", signal=-1))
    assert "the scores run the other way in E" in verdicts(audit(data, "loso"))["transfer", "macro"].reason


def test_a_benchmark_that_cannot_be_scored_is_not_passed_over():
    data = simulate(Plan("A"), Plan("X", "benchmark"), Plan("Y", "benchmark", case_rate=1))
    found = verdicts(audit(data, "transfer"))
    assert (found["transfer", "Y"].verdict, found["transfer", "Y"].reason) == (
        "withheld",
        "it has one class only",
    )
    assert found["transfer", "X"].verdict != "withheld"


@pytest.mark.parametrize("seed", range(4))
def test_a_baseline_under_chance_does_not_swell_the_gain(seed):
    result = audit(simulate(Plan("A"), Plan("B"), seed=seed), "pooled", "baselines")
    added = verdicts(result)["added_value", "all"]
    with_profile, alone = map(float, re.findall(r"\d\.\d\d", added.reason)[-2:])
    assert added.value == pytest.approx(with_profile - max(alone, 0.5), abs=0.011)


def sequenced(signal, ratio, spread):
    """Cases are `ratio` times deeper, so more of their rare taxa are seen."""
    data, rng = simulate(Plan("A", people=300, signal=signal), features=80), np.random.default_rng(0)
    shares = data.profiles.values.toarray() * np.r_[np.ones(10), np.full(70, 0.002)]
    reads = 1500 * np.exp(rng.normal(0, spread, 300)) * np.where(data.samples["label"] == "case", ratio, 1)
    counts = rng.multinomial(reads.astype(int), shares / shares.sum(axis=1, keepdims=True)).astype(float)
    profiles = replace(data.profiles, values=sparse.csr_array(counts))
    return replace(data, samples=data.samples.assign(reads=counts.sum(axis=1)), profiles=profiles)


@pytest.mark.parametrize(
    ("signal", "ratio", "spread", "verdict", "why"),
    [
        (0, 4, 0.7, "not shown", "does not hold at equal depth"),
        (1, 4, 0.7, "supported", "depth follows the label in A"),
        (0, 10, 0.05, "withheld", "no case and control are alike in depth"),
    ],
)
def test_where_depth_follows_the_label_a_verdict_must_hold_at_equal_depth(
    signal, ratio, spread, verdict, why
):
    result = audit(sequenced(signal, ratio, spread), "pooled", model=LOGS)
    assert metrics(result)["pooled/all/auc"].low > 0.55
    assert (result.verdicts[0].verdict, why in result.verdicts[0].reason) == (verdict, True)


def plated(signal, studies, people, lean):
    """The share `lean` of each label is on a plate of its own, and the plates differ in four genera."""
    data = simulate(*(Plan(f"S{n:02}", people=people, signal=signal) for n in range(studies)))
    place = data.samples.groupby(["study", "label"]).cumcount() / (people / 2)
    plate = ((place < lean) == (data.samples["label"] == "case")).to_numpy()
    values = data.profiles.values.toarray()
    values[plate, 10:14] *= 20
    profiles = replace(data.profiles, values=sparse.csr_array(values))
    return replace(data, profiles=profiles, batches=pd.DataFrame({"plate": plate.astype(str)}))


@pytest.mark.parametrize(("studies", "people", "lean"), [(3, 300, 0.68), (16, 50, 0.6)])
def test_a_batch_that_leans_to_one_label_earns_no_verdict(studies, people, lean):
    data = plated(0, studies, people, lean)
    unrecorded = replace(data, batches=pd.DataFrame())
    assert audit(unrecorded, "pooled", model=LOGS).verdicts[0].verdict == "supported"
    (found,) = audit(data, "pooled", model=LOGS).verdicts
    assert found.verdict == "not shown" and re.search(r"does not hold at equal [a-z ]*plate", found.reason)


def test_a_signal_stands_beside_a_batch_that_leans():
    found = audit(plated(1, 2, 200, 0.68), "pooled", "loso", model=LOGS).verdicts
    assert [verdict.verdict for verdict in found] == ["supported", "supported"]
    assert "plate follows the label in S00 and S01" in found[0].reason


def test_only_batches_that_lean_may_cost_many_pairs():
    data = simulate(Plan("A", people=100, repeats=3))
    person = np.arange(300) // 3
    batches = pd.DataFrame({"run": [f"r{n}" for n in range(300)], "box": [f"b{n}" for n in person]})
    assert not technical_strata(context_of(replace(data, batches=batches)), ["A"]).held_equal
    days = person + 40 * (data.samples["label"] == "case")
    batches["day"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")).astype(str)
    assert technical_strata(context_of(replace(data, batches=batches)), ["A"]).following == {"day": ["A"]}


def test_cross_validation_has_wider_intervals_than_the_conditional_bootstrap_and_verdicts_keep_them():
    data = simulate(Plan("A", people=200, signal=0.3))
    ours, theirs = audit(data, "pooled"), audit(data, "pooled", interval="conditional_bootstrap")
    widths = [
        metrics(run)["pooled/all/auc"].high - metrics(run)["pooled/all/auc"].low for run in (ours, theirs)
    ]
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(2), rel=0.15)
    assert ours.verdicts == theirs.verdicts


def test_only_verdicts_judge():
    result = audit(simulate(Plan("A"), Plan("B"), Plan("X", "benchmark")))
    text = " ".join(sentence for section in result.sections for sentence in section.summary)
    assert not [word for word in ("above chance", "beats", "distinguishable") if word in text]


def test_a_bound_close_to_chance_is_not_rounded_onto_it():
    assert "0.503 to" in figure(Measured(0.6, 50, None, draws=np.repeat([0.503, 0.7], 50)))
