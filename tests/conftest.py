import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.projects import Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COHORT_AUDIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("COHORT_AUDIT_DATA")
    if not folder:
        pytest.skip("set COHORT_AUDIT_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def pytest_configure(config):
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))  # for workers and subprocesses
    gc.set_threshold(200_000)  # as the command does: the libraries' many objects make each collection slow
