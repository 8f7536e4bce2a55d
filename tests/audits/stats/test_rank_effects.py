"""The statistics of `associations`, against scipy and the single-feature summary."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cohort_audit.audits.stats.effect_summary import summarise
from cohort_audit.audits.stats.meta import random_effects
from cohort_audit.audits.stats.rank_effects import Effects, Groups, basis_of, rank_effects, rank_scores


def effects_of(values, labels, terms=None, units=None):
    groups = Groups.of(np.arange(len(labels)) if units is None else units, labels)
    terms = np.ones((len(labels), 1)) if terms is None else terms
    return rank_effects(rank_scores(values, groups), groups, basis_of(groups.means(terms)))


def table_of(*studies):
    return summarise(studies, pd.RangeIndex(len(studies[0].effect)))


def test_without_covariates_it_is_wilcoxons_test_with_ties_and_gaps():
    rng, labels = np.random.default_rng(0), np.arange(60) < 25
    values = rng.poisson(1 + labels[:, None], (60, 8)).astype(float)
    values[:, 4:][rng.random((60, 4)) < 0.2] = np.nan
    found = effects_of(values, labels)
    wilcoxon = stats.mannwhitneyu(values[labels], values[~labels], use_continuity=False, nan_policy="omit")
    assert 2 * stats.norm.sf(np.abs(found.effect) / np.sqrt(found.variance)) == pytest.approx(wilcoxon.pvalue)


def test_the_effect_is_a_log_odds_ratio_for_common_and_rare_features_and_with_repeats():
    rng, labels = np.random.default_rng(0), np.arange(40_000) % 2 == 0
    latent = rng.logistic(size=40_000) + 0.5 * labels
    assert effects_of(np.column_stack([latent, latent > 3]), labels).effect == pytest.approx(0.5, abs=0.07)
    visits = np.arange(40_000) // 8 * 2 + labels
    assert effects_of(latent[:, None], labels, units=visits).effect == pytest.approx(0.5, abs=0.07)


def test_a_feature_with_gaps_is_tested_as_if_those_samples_were_not_there():
    rng, labels = np.random.default_rng(0), np.arange(80) < 40
    terms, values = rng.normal(size=(80, 2)) + labels[:, None], rng.normal(size=(80, 2))
    kept = rng.random(80) < np.where(labels, 0.5, 0.9)
    values[~kept, 0] = np.nan
    whole, part = effects_of(values, labels, terms), effects_of(values[kept], labels[kept], terms[kept])
    assert np.array(whole)[:, 0] == pytest.approx(np.array(part)[:, 0])


def test_what_cannot_be_tested_has_no_effect():
    labels, plate = np.arange(40) % 2 == 0, np.arange(40.0) // 20
    cases_only = np.where(labels, np.arange(40.0), np.nan)
    values = np.column_stack([np.zeros(40), np.full(40, np.nan), cases_only, plate, np.arange(40.0)])
    assert list(table_of(effects_of(values, labels, plate[:, None])).index) == [4]


def test_a_few_carriers_in_the_rarer_label_are_not_overstated():
    labels, carried = np.arange(220) < 20, np.isin(np.arange(220), [0, 1, 2, 3, 100])
    exact = stats.hypergeom.sf(3, 220, 20, 5)
    assert stats.mannwhitneyu(1 * carried[labels], 1 * carried[~labels]).pvalue < exact / 1000
    assert exact / 2 < table_of(effects_of(1.0 * carried[:, None], labels))["p"][0] < exact * 10


def test_the_p_of_a_few_pairs_is_near_that_of_all_their_sign_flips():
    labels, units = np.arange(28) % 2 == 1, np.arange(28) // 2
    values = np.random.default_rng(0).normal(size=28) + 2 * labels
    ranks = stats.rankdata(values)
    flips = np.array(list(product((1, -1), repeat=14))) @ (ranks[labels] - ranks[~labels])
    exact, p = (
        np.mean(abs(flips) >= flips[0]),
        table_of(effects_of(values[:, None], labels, units=units))["p"][0],
    )
    assert exact / 2 < p < 0.6 * 2 * stats.norm.sf(flips[0] / flips.std())


def test_the_summary_is_dersimonian_and_lairds_over_the_studies_that_have_the_feature():
    effects, variances = np.array([0.1, 1.5, np.nan, 0.7]), np.array([0.05, 0.1, np.nan, 0.2])
    row = table_of(
        *(Effects(*np.array([[e], [v], [0], [0]])) for e, v in zip(effects, variances, strict=True))
    )
    single = random_effects(effects[[0, 1, 3]], variances[[0, 1, 3]])
    assert row.loc[0, ["effect", "studies"]].tolist() == pytest.approx([single.mean, 3])
    error = np.nansum(1 / (variances + single.tau2)) ** -0.5
    assert row["high"][0] - row["low"][0] == pytest.approx(2 * 1.96 * error, rel=1e-3)
