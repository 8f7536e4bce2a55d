"""A stored model gives the scores of the pipeline that it was made from."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from pydantic import TypeAdapter

from cohort_audit.audits.evaluation.layout import labels_of, layout_of
from cohort_audit.audits.models.presets import ESTIMATORS, Recipe
from cohort_audit.audits.models.samples import Samples
from cohort_audit.contracts.declarations.base import Transform
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.pipeline.shipping.calibration import calibrate
from cohort_audit.pipeline.shipping.convert import stored_scorer, stored_step
from cohort_audit.pipeline.shipping.scorers import Scorer
from cohort_audit.pipeline.shipping.steps import Step, transformed
from tests.audits.simulated import Plan, simulate

STORED = TypeAdapter(tuple[list[Step], Scorer])


def data_of(kind):
    data = simulate(Plan("A"), Plan("B"), Plan("X", "benchmark", never=(7,)))
    if kind == "taxa":
        return data
    values = data.profiles.values.toarray()
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    values[layout_of(data).rows_of("X"), 2] = np.nan
    values = np.log2(values + 1) if kind == "genes" else values
    return replace(data, kind=kind, profiles=replace(data.profiles, values=values))


@pytest.mark.parametrize(
    ("kind", "transform", "estimator"),
    [(kind, transform, "logistic") for kind in KINDS for transform in get_args(Transform)]
    + [("taxa", None, estimator) for estimator in ESTIMATORS]
    + [("measurements", "none", "catboost"), ("genes", "log", "random_forest")],
)
def test_a_new_study_gets_the_pipelines_scores(kind, transform, estimator):
    data = data_of(kind)
    train, new = (Samples(data, layout_of(data).rows_of(*studies)) for studies in ("AB", "X"))
    settings = ModelSettings(estimator=estimator, transform=transform, trees=20, iterations=20)
    pipeline = Recipe(settings, KINDS[kind]).pipeline().fit(train, labels_of(data)[train.rows])
    names = pipeline[0].names_
    steps = [stored_step(step, len(names)) for _, step in pipeline.steps[1:-1]]
    steps, scorer = STORED.validate_json(STORED.dump_json((steps, stored_scorer(pipeline[-1].estimator_))))
    scorer.check(len(names))
    scores = scorer.probabilities(transformed(steps, new.values(names, pipeline[0].logged).to_numpy()))
    assert len(set(scores)) > 5
    assert scores == pytest.approx(pipeline.predict_proba(new)[:, 1], abs=1e-12)


@pytest.mark.parametrize("strength", [-2, 0, 1, 30])
def test_calibration_keeps_every_rank(strength):
    rng = np.random.default_rng(0)
    labels = rng.random(400) < 0.3
    calibration = calibrate(labels, 1 / (1 + np.exp(strength * (0.5 - labels) + rng.normal(size=400))), 0.0)
    scores = np.array([0, 1e-40, 1e-30, 1e-9, 0.2, 0.5, 0.5001, 1 - 1e-9, 1 - 2**-53, 1])
    assert (np.diff(calibration.apply(scores)) > 0).all()


def test_calibration_mends_overconfident_scores():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 1, 20_000)
    calibration = calibrate(
        rng.random(20_000) < 1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(-4 * odds - 2)), 0.0
    )
    assert (calibration.slope, calibration.intercept) == pytest.approx((0.25, -0.5), abs=0.04)
