import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from cohort_audit.audits.stats.bootstrap import bootstrap_auc
from cohort_audit.audits.stats.intervals import (
    auc_interval,
    auc_spread,
    auc_z,
    holm,
    mean_interval,
    weighted_sum,
)
from cohort_audit.audits.stats.meta import random_effects
from cohort_audit.audits.stats.reliability import (
    calibration_line,
    error_by_chance,
    expected_calibration_error,
)
from cohort_audit.contracts.association import auc


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def interval(labels, scores, units=None):
    units = np.arange(len(labels)) if units is None else units
    return auc_interval(auc(labels, scores), auc_spread(labels, scores, units), 1)


@pytest.mark.parametrize(("cases", "controls", "true"), [(5, 35, 0.5), (5, 35, 0.85), (40, 40, 0.7)])
def test_the_interval_covers_in_small_and_lopsided_studies(rng, cases, controls, true):
    labels, shift = np.arange(cases + controls) < cases, np.sqrt(2) * stats.norm.ppf(true)
    found = [interval(labels, rng.normal(labels * shift)) for _ in range(500)]
    assert 0.93 <= np.mean([low <= true <= high for low, high in found]) <= 0.99


def test_under_the_null_it_is_the_mann_whitney_test(rng):
    labels, scores = np.arange(30) < 12, np.arange(30.0)[rng.permutation(30)]
    spread = auc_spread(labels, scores, np.arange(30))
    z = auc_z(auc(labels, scores), 0.5, spread, 1) * np.sqrt(spread.excess(auc(labels, scores)))
    theirs = stats.mannwhitneyu(scores[labels], scores[~labels], method="asymptotic")
    assert 2 * stats.norm.sf(z) == pytest.approx(theirs.pvalue)


def test_the_observed_variance_is_the_bootstraps(rng):
    units = np.repeat(np.arange(200), 2)
    labels = units < 80
    scores = rng.normal(labels[::2], 1)[units] + rng.normal(0, 0.5, 400)
    drawn = bootstrap_auc(labels, scores, units, 4000, rng)
    assert auc_spread(labels, scores, units).observed == pytest.approx(drawn.var(), rel=0.1)


@pytest.mark.parametrize("shift", [0.5, 9])
def test_copies_of_a_person_do_not_narrow_it_and_a_perfect_auc_has_width(rng, shift):
    labels = np.arange(40) < 20
    scores, copies = rng.normal(labels * shift), np.repeat(np.arange(40), 5)
    once, repeated = interval(labels, scores), interval(labels[copies], scores[copies], copies)
    assert repeated == pytest.approx(once, abs=0.015) and once[0] < 0.95


def test_a_mean_of_two_figures_on_the_same_people_is_no_surer_than_one(rng):
    labels, scores = np.arange(40) < 20, rng.normal(size=40)
    one, strangers = (auc_spread(labels, scores, np.arange(40) + start) for start in (0, 40))
    assert weighted_sum([one, one], [0.5, 0.5]).observed == pytest.approx(one.observed)
    assert weighted_sum([one, strangers], [0.5, 0.5]).observed == pytest.approx(one.observed / 2)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("right", [0, 4, 13])
def test_a_proportions_interval_is_wilsons(right):
    theirs = stats.binomtest(right, 13).proportion_ci(method="wilson")
    assert mean_interval(np.arange(13) < right, np.arange(13)) == pytest.approx(tuple(theirs), abs=1e-9)


def test_the_reference_error_is_what_perfect_probabilities_show(rng):
    scores = rng.random(40)
    shown = [expected_calibration_error(rng.random(40) < scores, scores, 10) for _ in range(300)]
    assert error_by_chance(scores, 10) == pytest.approx(np.mean(shown), abs=0.01)


def test_slope_and_intercept_are_recovered_and_separated_classes_have_no_slope(rng):
    odds, units = rng.normal(0, 1, 5000), np.arange(5000)
    labels = rng.random(5000) < expit(odds)
    assert calibration_line(labels, expit(2 * odds), units)["slope"][0] == pytest.approx(0.5, abs=0.06)
    assert calibration_line(labels, expit(odds + 1), units)["intercept"][0] == pytest.approx(-1, abs=0.1)
    assert list(calibration_line(odds > 0, expit(odds), units)) == ["intercept"]


def test_a_new_study_is_less_sure_than_the_mean_and_needs_three():
    summary = random_effects(np.array([0.0, 2.0, 4.0]), np.ones(3))
    assert summary.new_study[1] == pytest.approx(2 + stats.t.ppf(0.975, 1) * np.sqrt(3 + 4 / 3))
    assert random_effects(np.array([0.0, 2.0]), np.ones(2)).new_study is None
