import re
import subprocess
import sys
import threading
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cohort_audit.audits.models.fingerprint import fingerprint

NOTEBOOK = """
import logging, numpy as np
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import RandomizedSearchCV
FACTOR, log = 1, logging.getLogger()
def helper(X): return X + 2
class Step(TransformerMixin, BaseEstimator):
    power = 3
    def __init__(self, tol=0): super().__init__(); self.tol = tol
    @staticmethod
    def shift(): return 4
    @property
    def scale(self): return 5
    def transform(self, X, *, by=6):
        log.info("x")
        return [helper(np.log(row) * FACTOR) for row in X]
model = RandomizedSearchCV(Step(), {"tol": loguniform(7, 99)}, scoring=make_scorer(lambda y, p: 8))
"""


class Holder:
    def __init__(self, value):
        self.value, self.itself = value, self

    def __call__(self, X):
        return X


class Locked(BaseEstimator):
    def __init__(self, lock):
        self.lock = lock


def of_notebook(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return fingerprint(scope["model"])


def test_any_part_has_a_fingerprint_of_its_own():
    def searched(**settings):
        return GridSearchCV(LogisticRegression(), {}, **settings)

    def variants(n):
        return [
            searched(scoring=make_scorer(lambda y, called: n)),
            searched(scoring={"f": make_scorer(fbeta_score, beta=n)}),
            searched(cv=KFold(n)),
            SelectKBest(partial(mutual_info_classif, n_neighbors=n)),
            FunctionTransformer(Holder(lambda: n)),
            FunctionTransformer(Holder(n).__call__),
            FunctionTransformer(cache(lambda X: n)),
            FunctionTransformer(np.vectorize(lambda x: n)),
            FunctionTransformer(kw_args={"table": pd.DataFrame({"a": ["x", str(n)]})}),
            FunctionTransformer(kw_args={"names": {re.compile(str(n)), "b"}}),
            LogisticRegression(random_state=np.random.RandomState(n)),
        ]

    different = [
        *variants(2),
        *variants(3),
        StandardScaler(),
        StandardScaler().set_output(transform="pandas"),
    ]
    assert len(set(map(fingerprint, different))) == len(different)
    assert [fingerprint(clone(one)) for one in variants(2)] == list(map(fingerprint, variants(2)))
    assert fingerprint(Locked(threading.Lock())) == fingerprint(Locked(threading.Lock()))


def test_each_edit_of_the_users_code_counts_and_its_place_does_not():
    edits = [NOTEBOOK.replace(digit, "10") for digit in "12345678"]
    assert len(set(map(of_notebook, [NOTEBOOK, *edits]))) == 9
    assert of_notebook("\n\n" + NOTEBOOK) == of_notebook(NOTEBOOK)


def test_another_process_finds_the_same():
    script = f"{NOTEBOOK}\nfrom {fingerprint.__module__} import fingerprint\nprint(fingerprint(model))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == of_notebook(NOTEBOOK)
