from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from cohort_audit.audits.models.classifier import Classifier
from cohort_audit.audits.models.fingerprint import fingerprint
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.kinds import KINDS
from tests.audits.analyses.test_signature import arrays
from tests.audits.simulated import Plan, audit, metrics, simulate, verdicts

DATA = simulate(Plan("A", people=30, repeats=2), Plan("B"), Plan("X", "benchmark"), Plan("Y", "benchmark"))


def frame(rng, rows, columns):
    index = pd.MultiIndex.from_arrays(
        [["A"] * rows, range(rows), range(rows)], names=["study", "sample", "unit"]
    )
    return pd.DataFrame(rng.normal(size=(rows, columns)), index, [f"f{n}" for n in range(columns)])


@pytest.mark.parametrize("estimator", get_args(ModelSettings.model_fields["estimator"].annotation))
def test_each_estimator_finds_the_feature_that_matters(estimator):
    X, settings = (
        frame(np.random.default_rng(0), 200, 4),
        ModelSettings(estimator=estimator, iterations=20, trees=20),
    )
    labels = X["f2"].to_numpy() > 0.5
    model = Recipe(settings, KINDS["taxa"]).classifier(explained=50).fit(X[:150], labels[:150])
    assert auc(labels[150:], model.predict_proba(X[150:])[:, 1]) > 0.95
    assert model.importance_[2] > 0.6 * model.importance_.sum()


def test_catboost_is_the_papers():
    from catboost import CatBoostClassifier

    rng = np.random.default_rng(0)
    X, labels = frame(rng, 80, 3), rng.random(80) < 0.3
    settings = {"iterations": 200, "depth": 4, "learning_rate": 0.1, "auto_class_weights": "Balanced"}
    theirs = CatBoostClassifier(
        **settings, random_seed=42, thread_count=1, allow_writing_files=False, verbose=False
    )
    theirs.fit(X[:60].to_numpy(), labels[:60].astype(int))
    ours = Recipe(ModelSettings(estimator="catboost"), KINDS["taxa"]).classifier().fit(X[:60], labels[:60])
    assert ours.predict_proba(X[60:]) == pytest.approx(theirs.predict_proba(X[60:].to_numpy()))


def test_the_key_tells_apart_what_repr_does_not():
    def long(last):
        return VotingClassifier(
            [(f"m{n}", LogisticRegression(tol=last if n == 38 else 1)) for n in range(40)]
        )

    def scaled(factor):
        return make_pipeline(FunctionTransformer(lambda X: X * factor), LogisticRegression())

    assert repr(long(2)) == repr(long(3))
    different = [
        long(2),
        long(3),
        scaled(1),
        scaled(2),
        FunctionTransformer(np.log1p),
        FunctionTransformer(np.sqrt),
    ]
    different += [FunctionTransformer(lambda X: X + 1), FunctionTransformer(lambda X: X - 1)]
    assert len(set(map(fingerprint, different))) == len(different)
    assert [fingerprint(clone(one)) for one in different] == [fingerprint(one) for one in different]


class OneStudyAtATime(TransformerMixin, BaseEstimator):
    """Centres each study, as a batch correction would."""

    def fit(self, X, y=None):
        self.trained_ = set(X.index.get_level_values("study"))
        return self

    def transform(self, X):
        studies = set(X.index.get_level_values("study"))
        assert len(studies) == 1 or studies == self.trained_
        return X - X.groupby(level="study").transform("mean")


def test_a_scored_study_is_never_transformed_together_with_another():
    own = make_pipeline(OneStudyAtATime(), StandardScaler(), LogisticRegression())
    together = audit(DATA, "transfer", own=own)
    kept = np.flatnonzero(DATA.samples["study"] != "Y")
    alone = replace(
        DATA,
        samples=DATA.samples.iloc[kept],
        covariates=DATA.covariates.iloc[kept],
        profiles=DATA.profiles.take(kept),
    )
    scores = [
        run.predictions.query("fit == 'X'")["score"].tolist()
        for run in (together, audit(alone, "transfer", own=own))
    ]
    assert scores[0] == scores[1]


class NeedsTheStudy(TransformerMixin, BaseEstimator):
    __metadata_request__fit = {"study": True}
    __metadata_request__transform = {"study": True}

    def fit(self, X, y=None, study=None):
        assert set(study) == {"A", "B"}
        return self

    def fit_transform(self, X, y=None, study=None):
        return self.fit(X, y, study).transform(X, study)

    def transform(self, X, study=None):
        return X - X.groupby(study).transform("mean")


@pytest.mark.parametrize(
    "own",
    [
        make_pipeline(NeedsTheStudy(), StandardScaler(), LogisticRegression()),
        GridSearchCV(LogisticRegression(), {"fit_intercept": [True, False]}, cv=GroupKFold(3)),
        LinearSVC(),
        AdaBoostClassifier(n_estimators=20),
    ],
    ids=["asks for the study", "asks for groups", "has no probabilities", "takes no routing"],
)
def test_a_users_model_runs_and_is_left_unfitted(own):
    assert verdicts(audit(DATA, "transfer", own=own))["transfer", "X"].verdict == "supported"
    assert not hasattr(own, "classes_")


@pytest.mark.parametrize(
    ("own", "ranks"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), True),
        (make_pipeline(PCA(3), LogisticRegression()), False),
        (KNeighborsClassifier(), False),
    ],
)
def test_an_analysis_that_needs_importances_says_if_the_model_has_none(own, ranks):
    result = audit(DATA, "transfer", "baselines", "panel", "ablation", own=own)
    skipped = {section.analysis: section.skipped for section in result.sections if section.skipped}
    assert list(skipped) == ([] if ranks else ["panel", "ablation"])
    assert all("importance" in reason for reason in skipped.values())
    assert ("added_value", "all") in verdicts(result)


def test_nothing_to_learn_scores_one_half():
    X = frame(np.random.default_rng(0), 10, 2)
    assert (Classifier(LogisticRegression()).fit(X, np.ones(10, bool)).predict_proba(X) == 0.5).all()


@pytest.mark.parametrize("kind", ["genes", "measurements"])
@pytest.mark.parametrize("transform", [None, "rank", "clr", "none"])
def test_dense_kinds_run_every_model_analysis_across_platforms_with_gaps(kind, transform):
    plans = (
        Plan("A", batch=1),
        Plan("B", batch=1, never=(0, 17)),
        Plan("X", "benchmark", batch=1, never=(1, 18)),
    )
    data = replace(arrays(*plans, genes=60), kind=kind)
    data.profiles.values[3, 5] = np.nan
    names = ["transfer"] if transform else []
    result = audit(data, *names, model=ModelSettings(estimator="logistic", transform=transform))
    skipped = {section.analysis for section in result.sections if section.skipped}
    assert skipped <= {"pooling", "portability"}
    assert metrics(result)["transfer/X/auc"].value > 0.9


def test_the_default_for_expression_takes_out_a_platforms_offsets_and_scale():
    data = arrays(Plan("A"), Plan("X", "benchmark"), genes=40)
    other = data.profiles.values.copy()
    other[60:] = other[60:] * 1.7 + np.arange(40)
    runs = [
        audit(one, "transfer") for one in (data, replace(data, profiles=replace(data.profiles, values=other)))
    ]
    assert runs[0].predictions["score"].to_numpy() == pytest.approx(runs[1].predictions["score"].to_numpy())
