import os
import signal
import socket
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.run import fit_cache, workers
from tests.audits.simulated import LOGISTIC, SMALL_CATBOOST, Plan, audit, simulate, with_flipped_labels

DATA = simulate(
    Plan("A", people=30),
    Plan("B", people=30),
    Plan("X", "benchmark", people=30),
    Plan("Y", "benchmark", people=30),
)
SOME = ("pooled", "transfer", "panel", "permutation", "calibration", "adaptation", "rarefaction")
ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def computed(monkeypatch):
    """The jobs that were really fitted in this process."""
    jobs, fit_model = [], workers.fit_model
    monkeypatch.setattr(workers, "fit_model", lambda job, data: jobs.append(job) or fit_model(job, data))
    return jobs


@pytest.fixture(scope="module")
def on_one_core():
    return audit(DATA, *SOME, model=SMALL_CATBOOST)


def assert_identical(first, second):
    assert first.sections == second.sections
    for name in ("fits", "fit_members", "predictions"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert list(first.member_sets) == list(second.member_sets)
    assert all(table.equals(second.tables[name]) for name, table in first.tables.items())


def test_two_workers_give_what_one_core_gives(on_one_core, computed):
    assert_identical(audit(DATA, *SOME, model=SMALL_CATBOOST, jobs=2), on_one_core)
    assert not computed


@pytest.mark.parametrize("category", [FutureWarning, DeprecationWarning])
def test_a_deprecation_in_a_worker_fails_the_tests(category):
    def outdated(X):
        warnings.warn("outdated", category, stacklevel=1)

    with pytest.raises(category, match="outdated"):
        audit(DATA, "transfer", own=make_pipeline(FunctionTransformer(outdated), GaussianNB()), jobs=2)


def test_a_dask_cluster_gives_what_one_core_gives(on_one_core, computed, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        assert_identical(
            audit(DATA, *SOME, model=SMALL_CATBOOST, scheduler=cluster.scheduler_address), on_one_core
        )
        assert not computed
        monkeypatch.setattr("cohort_audit.pipeline.run.workers.software", lambda: {"catboost": "0.1"})
        with pytest.raises(InputError, match="another version of catboost"):
            audit(DATA, "pooled", scheduler=cluster.scheduler_address)


def test_an_address_where_nothing_listens_is_an_input_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("cohort_audit.pipeline.run.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler"):
            audit(DATA, "pooled", scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


def test_a_missing_dask_extra_is_an_input_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"dask\[distributed\]"):
        audit(DATA, "pooled", scheduler="unused")


def test_identical_fits_are_computed_once(computed):
    result = audit(DATA, "pooled", "subgroups", "transfer")
    assert (len(result.fits), len(computed)) == (5 + 5 + 2, 5 + 1)


def test_an_unchanged_run_fits_nothing(computed):
    first = audit(DATA, *SOME)
    computed.clear()
    assert_identical(audit(DATA, *SOME), first)
    assert not computed


def test_a_change_of_data_labels_settings_or_library_is_never_served_from_the_cache(computed, monkeypatch):
    values = DATA.profiles.values.copy()
    values.data[0] += 1
    runs = [
        (DATA, LOGISTIC),
        (replace(DATA, profiles=replace(DATA.profiles, values=values)), LOGISTIC),
        (with_flipped_labels(DATA, "A"), LOGISTIC),
        (replace(DATA, max_features=10), LOGISTIC),
        (replace(DATA, vocabulary=("G001", "G002")), LOGISTIC),
        (replace(DATA, covariates=DATA.covariates.assign(age=1.0)), LOGISTIC),
        (DATA, ModelSettings(estimator="logistic", c=2)),
    ]
    for data, model in runs:
        audit(data, "transfer", model=model)
    monkeypatch.setattr(fit_cache, "version", lambda name: "0.0")
    audit(DATA, "transfer")
    monkeypatch.setattr(fit_cache, "_own_code", lambda: "edited")
    audit(DATA, "transfer")
    assert len(computed) == len(runs) + 2


@pytest.mark.parametrize("damage", [lambda entry: entry[:-20], lambda entry: b"", lambda entry: entry[::-1]])
def test_a_damaged_entry_is_computed_again(cache, computed, damage):
    first = audit(DATA, "transfer")
    for path in cache.glob("fits/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert_identical(audit(DATA, "transfer"), first)
    assert len(computed) == 2


def test_an_interrupted_run_resumes(computed, monkeypatch):
    counting = workers.fit_model

    def interrupted(job, data):
        if len(computed) == 3:
            raise KeyboardInterrupt
        return counting(job, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(workers, "fit_model", interrupted)
        audit(DATA, "pooled")
    audit(DATA, "pooled")
    assert len(computed) == 5


def python(code):
    prelude = "import sys; from tests.audits.simulated import *; data = simulate(Plan('A'))\n"
    return subprocess.Popen(
        [sys.executable, "-c", prelude + code],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_cached_run_starts_no_worker_and_prints_nothing():
    audit(simulate(Plan("A")), "pooled", model=SMALL_CATBOOST)
    run = python(
        "audit(data, 'pooled', model=SMALL_CATBOOST, jobs=2)\n"
        "import multiprocessing; print(multiprocessing.active_children())"
    )
    assert run.communicate(timeout=120) == ("[]\n", "")


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_workers_end_with_their_parent(name):
    run = python(
        "import signal; from cohort_audit.pipeline.run import fit_cache\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "fit_cache.FitCache.store = lambda *_: print('fitted', flush=True)\n"
        "audit(data, 'permutation', model=ModelSettings(estimator='catboost'), jobs=2, "
        "permutation={'shuffles': 10_000})"
    )
    with run:
        assert run.stdout.readline()
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(getattr(signal, name))
        run.communicate(timeout=60)  # the workers hold the pipes open for as long as they live
    assert len(children) >= 2
    _, alive = psutil.wait_procs(children, timeout=2)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
