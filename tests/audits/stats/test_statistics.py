import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.spatial.distance import mahalanobis
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cohort_audit.audits.analyses import directions
from cohort_audit.audits.models.estimators import penalty
from cohort_audit.audits.models.probes import CentroidDistance, PulledProbe
from cohort_audit.audits.models.samples import thinned
from cohort_audit.audits.models.transforms import alpha_diversity, ranks
from cohort_audit.audits.stats.bootstrap import bootstrap_auc
from cohort_audit.audits.stats.meta import logit_auc, random_effects
from cohort_audit.audits.stats.reliability import expected_calibration_error, reliability
from cohort_audit.audits.stats.resampling import permutation_p, shuffle_labels
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.declarations.settings import MarkersSettings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_auc_is_scikit_learns_with_ties(rng):
    labels = rng.random(200) < 0.3
    scores = rng.integers(0, 6, 200) + labels
    assert auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    assert np.isnan(auc(labels[labels], scores[labels]))


def test_each_bootstrap_draw_is_the_auc_of_the_units_taken(rng):
    units = np.repeat(np.arange(9), [1, 2, 3] * 3)
    labels = units < 3
    labels[(units >= 3) & (units < 6)] = [False, True, False, True, False, False]
    scores = rng.integers(0, 5, len(units)).astype(float)
    strata = [[0, 1, 2], [4, 5], [3, 6, 7, 8]]  # cases, mixed, controls

    replay = np.random.default_rng(7)
    taken = np.hstack(
        [np.array(members)[replay.integers(0, len(members), (50, len(members)))] for members in strata]
    )
    rows = [np.concatenate([np.flatnonzero(units == unit) for unit in draw]) for draw in taken]
    expected = [roc_auc_score(labels[draw], scores[draw]) for draw in rows]
    assert bootstrap_auc(labels, scores, units, 50, np.random.default_rng(7)) == pytest.approx(expected)


def test_copies_of_a_person_do_not_narrow_the_interval(rng):
    labels = np.arange(40) < 20
    scores, people = rng.normal(labels, 1), np.arange(40)
    once = bootstrap_auc(labels, scores, people, 2000, rng).std()
    copies = np.repeat(people, 5)
    assert bootstrap_auc(labels[copies], scores[copies], copies, 2000, rng).std() == pytest.approx(
        once, rel=0.1
    )
    assert bootstrap_auc(labels[copies], scores[copies], np.arange(200), 2000, rng).std() < 0.6 * once


def test_a_shuffle_moves_whole_units_within_studies_and_mixed_labels_within_units(rng):
    units, studies = np.repeat(np.arange(24), 2), np.repeat([0, 1, 2], 16)
    labels = np.r_[np.arange(16) < 4, np.arange(16) < 12, np.arange(16) % 2 == 0]
    shuffles = np.array([shuffle_labels(labels, units, studies, rng) for _ in range(30)])
    pairs = shuffles.reshape(30, 24, 2)
    assert (pairs[:, :16, 0] == pairs[:, :16, 1]).all()
    assert (pairs[:, 16:, 0] != pairs[:, 16:, 1]).all()
    assert (shuffles.reshape(30, 3, 16).sum(axis=2) == [4, 12, 8]).all()
    assert (shuffles != labels).any(axis=0).all()


def test_p_counts_ties_and_is_never_zero():
    assert permutation_p(0.7, np.array([0.5, 0.7, 0.8, 0.6])) == 3 / 5
    assert permutation_p(0.9, np.full(100, 0.5)) == 1 / 101


@given(arrays(float, st.tuples(st.integers(1, 5), st.integers(1, 8)), elements=st.integers(0, 3)))
def test_ranks_are_scipys_over_the_width(values):
    assert ranks(pd.DataFrame(values)).to_numpy() == pytest.approx(
        stats.rankdata(values, axis=1) / values.shape[1]
    )


def test_calibration_error_by_hand_with_a_score_of_one():
    labels, scores = np.array([False, True, True, False]), np.array([0.0, 0.3, 0.9, 1.0])
    assert reliability(labels, scores, 10)["low"].tolist() == [0.0, 0.3, 0.9]
    assert expected_calibration_error(labels, scores, 10) == pytest.approx((0 + 0.7 + 2 * 0.45) / 4)


def test_reliability_is_scikit_learns(rng):
    scores = rng.random(500)
    labels = rng.random(500) < scores**2
    shares, means = calibration_curve(labels, scores, n_bins=10, strategy="uniform")
    table = reliability(labels, scores, 10)
    assert table["case_share"].to_numpy() == pytest.approx(shares)
    assert table["mean_score"].to_numpy() == pytest.approx(means)


def test_random_effects_by_hand():
    # Q = 8 on 2 degrees of freedom, and Σw − Σw²/Σw = 2.
    summary = random_effects(np.array([0.0, 2.0, 4.0]), np.ones(3))
    assert (summary.mean, summary.tau2, summary.i2) == pytest.approx((2, 3, 0.75))
    assert summary.high == pytest.approx(2 + stats.t.ppf(0.975, 2) * np.sqrt(4 / 3))
    alike = random_effects(np.array([1.0, 1.0]), np.array([1.0, 2.0]))
    assert (alike.tau2, alike.i2) == (0, 0)


def test_the_variance_of_a_chance_auc_is_that_of_mann_whitney():
    assert logit_auc(0.5, 10, 20) == pytest.approx((0, 31 / (12 * 200) * 16))
    assert np.isfinite([*logit_auc(1.0, 5, 5), *logit_auc(0.0, 1, 1)]).all()


def test_directions_are_scipys_point_biserial(rng):
    values, labels = rng.poisson(3, (40, 6)).astype(float), np.arange(40) < 15
    expected = [
        stats.pointbiserialr(labels, column).statistic for column in ranks(pd.DataFrame(values)).to_numpy().T
    ]
    assert directions.correlation([directions.moments(values, labels[None])])[0] == pytest.approx(expected)


def test_a_feature_never_observed_casts_no_vote_though_its_rank_tracks_richness(rng):
    labels = np.arange(60) < 30
    values = (rng.random((60, 20)) < np.where(labels, 0.8, 0.3)[:, None]).astype(float)
    values[:, 0] = 0
    assert abs(stats.pointbiserialr(labels, ranks(pd.DataFrame(values)).to_numpy()[:, 0]).statistic) > 0.8
    r = directions.correlation([directions.moments(values, labels[None])])[0]
    assert np.isnan(r[0]) and np.isfinite(r[1:]).all()


def test_stable_and_flipper_rules_by_hand():
    r = np.array(
        [
            [0.1, 0.1, 0.1, 0.1, -0.1, 0.0],  # four of five votes
            [0.1, 0.1, 0.1, 0.1, -0.1, -0.1],  # four of six
            [0.3, 0.3, 0.3, 0.3, 0.04, np.nan],  # four votes
            [0.15, -0.15, 0, 0, 0, 0],
        ]
    ).T
    assert directions.stable(r, MarkersSettings()).tolist() == [True, False, False, False]
    informative, flippers = directions.reversals(r, MarkersSettings())
    assert informative.tolist() == [False, False, True, True]
    assert flippers.tolist() == [False, False, False, True]


def test_diversity_by_hand():
    found = alpha_diversity(pd.DataFrame([[2.0, 1, 1, 0], [0, 0, 0, 0]])).to_numpy()
    assert found == pytest.approx(np.array([[stats.entropy([2, 1, 1]), 0.625, 3], [0, 0, 0]]))


def test_thinning_counts_reads_outside_the_vocabulary_and_leaves_shallow_samples(rng):
    counts = np.array([[30_000.0, 20_000, 0], [5, 3, 1]])
    found = thinned(counts, np.array([100_000.0, 9]), 10_000, rng)
    assert found[0] == pytest.approx([3000, 2000, 0], rel=0.1)
    assert found[1].tolist() == [5, 3, 1]


def test_the_pulled_probe_is_ridge_regression_about_its_prior(rng):
    matrix = rng.normal(size=(50, 3))
    labels, design = matrix[:, 0] + rng.normal(size=50) > 0, pd.DataFrame(matrix)
    ridge = LogisticRegression(**penalty(1 / 2), fit_intercept=False, tol=1e-8).fit(
        np.c_[matrix, np.ones(50)], labels
    )
    assert PulledProbe(np.zeros(4), 2).fit(design, labels).coefficients_ == pytest.approx(
        ridge.coef_[0], abs=1e-3
    )
    prior = np.array([-1.0, 2, 3, 4])
    assert PulledProbe(prior, 1e6).fit(design, labels).coefficients_ == pytest.approx(prior, abs=1e-3)


def test_the_centroid_distance_is_scipys(rng):
    train, scored = rng.normal(size=(50, 3)), rng.normal(1, 1, (20, 3))
    inverse = np.linalg.inv(np.cov(train.T) + 0.1 * np.eye(3))
    found = CentroidDistance(0.1).fit(pd.DataFrame(train)).decision_function(pd.DataFrame(scored))
    assert found[0] == pytest.approx(mahalanobis(scored.mean(axis=0), train.mean(axis=0), inverse))
