"""Data that cannot support an analysis gives a reason, never a crash or a figure that is not finite."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tests.audits.simulated import SMALL_CATBOOST, Plan, audit, metrics, simulate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def filled_with(value):
    data = simulate(Plan("A", people=12), Plan("B", people=12), Plan("X", "benchmark", people=12))
    values = sparse.csr_array(np.full(data.profiles.values.shape, value))
    return replace(data, profiles=replace(data.profiles, values=values))


def without_rows():
    data = simulate(Plan("A"))
    return replace(
        data, samples=data.samples[:0], covariates=data.covariates[:0], profiles=data.profiles.take([])
    )


def without_covariates():
    data = simulate(Plan("A", people=20, counts=False))
    return replace(data, covariates=data.covariates[[]])


def small(name, role="source", **options):
    return Plan(name, role, **{"people": 14} | options)


# The data, analyses that must run on it, and analyses that must be skipped.
PROJECTS = {
    "twelve samples": (lambda: simulate(small("A", people=12)), "pooled within permutation", "transfer loso"),
    "four samples a study": (
        lambda: simulate(*(small(name, people=4) for name in "AB"), small("X", "benchmark", people=2)),
        "pooled transfer loso",
        "within adaptation",
    ),
    "one class": (
        lambda: simulate(small("A", case_rate=0), small("X", "benchmark", case_rate=1)),
        "shift",
        "pooled transfer within",
    ),
    "one class a study": (
        lambda: simulate(small("A", case_rate=0), small("B", case_rate=1), small("X", "benchmark")),
        "pooled transfer baselines",
        "loso permutation markers",
    ),
    "no source": (
        lambda: simulate(small("X", "benchmark"), small("Y", "benchmark")),
        "within",
        "pooled transfer markers",
    ),
    "no benchmark": (
        lambda: simulate(small("A"), small("B")),
        "loso panel shift ablation",
        "transfer seeds pooling",
    ),
    "all linked": (
        lambda: simulate(
            small("A", linked="BX"), small("B", linked="AX"), small("X", "benchmark", linked="AB")
        ),
        "pooled within",
        "transfer loso panel shift",
    ),
    "proportions alone": (without_covariates, "pooled", "baselines subgroups rarefaction"),
    "covariates in one study": (
        lambda: simulate(
            small("A", people=30), small("B", age_gap=None, counts=False), small("X", "benchmark")
        ),
        "baselines subgroups",
        "",
    ),
    "constant features": (lambda: filled_with(5.0), "pooled transfer", "ablation"),
    "no common feature": (lambda: filled_with(0.0), "", "panel markers"),
    "a vocabulary that the data lacks": (
        lambda: simulate(small("A"), small("X", "benchmark"), vocabulary=("G001", "Unseen")),
        "transfer",
        "panel",
    ),
    "no rows": (without_rows, "", "pooled transfer within loso markers shift"),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_awkward_data(name):
    make, running, skipped = PROJECTS[name]
    result = audit(make())
    reasons = {section.analysis: section.skipped for section in result.sections}
    assert [reasons[analysis] for analysis in running.split()] == [None] * len(running.split())
    assert all(reasons[analysis] for analysis in skipped.split())
    for metric in metrics(result).values():
        assert all(math.isfinite(x) for x in (metric.value, metric.low, metric.high) if x is not None)
    for section in result.sections:
        assert section.skipped or (section.summary and section.charts)
        assert "nan" not in " ".join(section.summary).split()


def test_constant_features_are_at_chance_with_catboost_too():
    found = metrics(audit(filled_with(5.0), "pooled", "transfer", model=SMALL_CATBOOST))
    assert found["pooled/all/auc"].value == found["transfer/X/auc"].value == 0.5


def test_a_hundred_studies():
    data = simulate(*(Plan(f"S{index:03d}", people=6) for index in range(100)), features=8)
    result = audit(data, "pooled", "permutation", "markers")
    assert metrics(result)["permutation/all/null_auc"].value < 0.6 < metrics(result)["pooled/all/auc"].value
    assert all(len(section.summary) < 15 for section in result.sections)


def test_many_sources_share_inner_folds():
    data = simulate(*(small(name) for name in "ABCDEF"))
    choices = audit(data, "panel", panel={"size": 5, "inner_folds": 2}).tables["panel_choices"]
    assert choices["inner_folds"].tolist() == [2] * 6
