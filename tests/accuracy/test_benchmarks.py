"""Seeded parts of the benchmarks, with floors on what is caught and ceilings on false alarms."""

import numpy as np
import pytest

from benchmarks import duplicate_people, faults, leaks, null
from benchmarks.leak_kinds import LEAKS
from benchmarks.populations import hmp_visits, populations
from cohort_audit.contracts.declarations.settings import ModelSettings


@pytest.fixture(scope="module")
def everyone(real_data):
    return populations(real_data)


def test_planted_faults_are_caught_and_clean_tables_pass(real_data, tmp_path):
    tally = faults.fault_tally(real_data, 1, tmp_path)
    assert tally["all faults"][0] >= len(faults.FAULTS) - 1
    assert tally["false alarms on clean tables"][0] == 0


def test_planted_leaks_claim_no_signal(real_data, everyone, tmp_path):
    people = [*everyone, hmp_visits(real_data)]
    draws = [(leaks.planted(name, people, n), leak) for name, leak in LEAKS.items() for n in range(2)]
    assert sum(leaks.unaudited_auc(draw) > leaks.SIGNAL for draw, _ in draws) >= 0.75 * len(draws)
    assert [leaks.outcome(draw, leak, tmp_path)[0] for draw, leak in draws].count("claims signal") <= 2


def test_clean_resamples_keep_their_verdicts(everyone, tmp_path):
    draws = (leaks.clean_draw(everyone[n % len(everyone)], np.random.default_rng(n)) for n in range(20))
    found = [leaks.reviewed(draw, tmp_path).findings for draw in draws]
    assert not any(findings.broken_rules for findings in found)
    assert sum(any(finding.spoils for _, finding in findings.items) for findings in found) <= 2


def test_rounded_real_counts_are_no_leak(everyone, tmp_path):
    """Scaling to one depth and rounding piles many samples onto the same few values."""
    stopped = 0
    for number in range(20):
        draw = leaks.clean_draw(everyone[number % 3], np.random.default_rng(number))
        for study in draw.studies:
            study.table = (2000 * study.table.div(study.table.sum(axis=1), axis=0)).round()
        stopped += "profile.leak" in leaks.reviewed(draw, tmp_path).findings.broken_rules
    assert stopped == 0


def test_twins_of_the_hmp_share_a_unit_and_few_strangers_do(real_data):
    found = duplicate_people.twin_counts(real_data)
    assert found.together >= 0.65 * found.twins
    assert found.strangers <= 0.07 * found.pairs


@pytest.mark.parametrize(("signal", "fewest", "most"), [(0, 0, 1), (1, 4, 4)])
def test_noise_is_seldom_supported_and_a_signal_is(signal, fewest, most):
    projects = range(4 if signal else 12)
    verdicts = [null.trial(seed, signal, ModelSettings(estimator="logistic"))[1] for seed in projects]
    assert fewest <= sum(any(one["verdict"] == "supported" for one in own) for own in verdicts) <= most
