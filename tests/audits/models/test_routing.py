"""Metadata for the parts of a user's model, on simulated data."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from cohort_audit.audits.models.classifier import Classifier
from cohort_audit.audits.models.routing import require_answerable
from cohort_audit.contracts.errors import InputError

ROWS = np.arange(48)
INDEX = pd.MultiIndex.from_arrays(
    [np.where(ROWS < 24, "A", "B"), ROWS, ROWS // 2], names=["study", "sample", "unit"]
)
Y = ROWS // 2 % 3 == 1
X = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 3)) + 2 * Y[:, None], INDEX, list("abc"))
LINEAR, BOOSTED = LogisticRegression(), AdaBoostClassifier(n_estimators=3)
heard = set()


class Learns(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    __metadata_request__fit = {"study": True}

    def fit(self, X, y=None, study=None):
        assert len(study) == len(X) and set(study) <= {"A", "B"}
        heard.add("study")
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X):
        return X


class Centres(Learns):
    __metadata_request__transform = {"batch": "study"}

    def transform(self, X, batch=None):
        assert list(batch) == list(INDEX.get_level_values("study"))
        heard.add("batch")
        return X


class WholeUnits(GroupKFold):
    def split(self, X, y=None, groups=None):
        assert set(np.bincount(groups)) <= {0, 2}
        heard.add("groups")
        return super().split(X, y, groups)


def searched(model, **settings):
    return GridSearchCV(model, {}, **{"cv": WholeUnits(2), "error_score": "raise"} | settings)


def by_study(y, called, study=None):
    assert len(study) == len(y)
    heard.add("scorer")
    return 1.0


with config_context(enable_metadata_routing=True):
    WEIGHTED = LogisticRegression().set_fit_request(sample_weight=True)
    SCORER = make_scorer(by_study).set_score_request(study=True)


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        (make_pipeline(Learns(), BOOSTED), "study"),
        (make_pipeline(StandardScaler(), Centres(), "passthrough", LINEAR), "study batch"),
        (make_pipeline(make_pipeline(Centres()), searched(BOOSTED)), "study batch groups"),
        (RFECV(BOOSTED, cv=WholeUnits(2)), "groups"),
        (RidgeClassifierCV(), ""),
        (RFECV(LINEAR, cv=WholeUnits(2)), "groups"),
        (make_pipeline(StandardScaler(), RFECV(LINEAR, cv=WholeUnits(2)), BOOSTED), "groups"),
        (make_pipeline(SequentialFeatureSelector(LINEAR, cv=WholeUnits(2)), LINEAR), "groups"),
        (make_pipeline(make_union(Learns(), StandardScaler()), BOOSTED), "study"),
        (searched(make_pipeline(Learns(), LINEAR)), "study groups"),
        (searched(LINEAR, scoring=SCORER), "scorer groups"),
        (CalibratedClassifierCV(LINEAR, cv=WholeUnits(2)), "groups"),
        (make_pipeline(StandardScaler(), BOOSTED), ""),
    ],
)
def test_a_request_is_honoured(model, asked):
    heard.clear()
    require_answerable(model)
    assert Classifier(model, explained=10, as_frame=True).fit(X, Y).predict_proba(X).shape == (48, 2)
    assert heard == set(asked.split())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WEIGHTED, "`sample_weight` in `fit`, and only"),
        (searched(make_pipeline(Centres(), LINEAR)), "Centres asks for `study` in `transform`"),
        (make_pipeline(make_union(Centres()), LINEAR), "through this FeatureUnion"),
        (searched(make_pipeline(Learns(), BOOSTED)), "through this GridSearchCV"),
        (searched(make_pipeline(RFECV(LINEAR, cv=WholeUnits(2)), LINEAR)), "WholeUnits asks for `groups`"),
        (StackingClassifier([("one", LINEAR)], cv=WholeUnits(2)), "through this StackingClassifier"),
        (
            GridSearchCV(make_pipeline(StandardScaler(), LINEAR), {"standardscaler": [Learns()]}),
            "Learns asks for `study`",
        ),
    ],
)
def test_a_request_that_would_be_dropped_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        require_answerable(model)
