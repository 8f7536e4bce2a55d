"""`Project.run` with the user's own model, on simulated data."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import cohort_audit
from tests.pipeline.shipping.shipping import simulated_project


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.setattr("cohort_audit.project.cpu_count", lambda: 1)
    return cohort_audit.load(simulated_project(tmp_path / "project").folder)


def test_a_step_is_told_the_study_and_never_learns_from_the_benchmark(loaded):
    learned_from = set()

    class Listener(TransformerMixin, BaseEstimator):
        def fit(self, X, y, study):
            assert list(study) == list(X.index.get_level_values("study"))
            learned_from.update(study)
            return self

        def transform(self, X):
            return X

    with config_context(enable_metadata_routing=True):
        listener = Listener().set_fit_request(study=True)
    model = make_pipeline(listener, FunctionTransformer(np.cbrt), LogisticRegression())
    run = loaded.run(model, only="transfer")
    assert learned_from == {"A", "B"}
    assert run.passed and run.report.is_file()
    assert run.verdicts[["cohort", "verdict"]].to_numpy().tolist() == [["X", "supported"]]
    assert not hasattr(model[-1], "coef_")


def test_a_model_without_importances_gets_verdicts_and_the_panel_says_why_not(loaded):
    run = loaded.run(KNeighborsClassifier(), only=["transfer", "panel"])
    assert list(run.verdicts["verdict"]) == ["supported"]
    assert set(run.metrics["analysis"]) == {"transfer"}
    assert "the model has no `coef_`" in run.report.with_name("results.json").read_text("utf-8")


def test_what_cannot_be_fitted_afresh_is_refused(loaded):
    frozen = FrozenEstimator(LogisticRegression().fit([[0], [1]], [0, 1]))
    for model in (frozen, make_pipeline(StandardScaler(), frozen)):
        with pytest.raises(cohort_audit.InputError, match="FrozenEstimator"):
            loaded.run(model)
    with pytest.raises(cohort_audit.InputError, match="FrozenEstimator"):
        loaded.run(GridSearchCV(make_pipeline(LogisticRegression()), {"logisticregression": [frozen]}))
    with config_context(enable_metadata_routing=True):
        weighted = LogisticRegression().set_fit_request(sample_weight=True)
    with pytest.raises(cohort_audit.InputError, match="only `study` and `groups`"):
        loaded.run(weighted)
    for model in (LogisticRegression, StandardScaler()):
        with pytest.raises(cohort_audit.InputError, match="an instance of a scikit-learn classifier"):
            loaded.run(model)
