import warnings

import pytest

from cohort_audit.pipeline.report.files import write_reports
from tests.pipeline.report import examples


def _written(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        write_reports(results, folder)
    return folder


@pytest.fixture
def write(tmp_path_factory):
    return lambda results: _written(results, tmp_path_factory)


@pytest.fixture(scope="session")
def typical(tmp_path_factory):
    return _written(examples.changed(examples.typical(), quick=True), tmp_path_factory)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return _written(examples.typical(examples.HOSTILE), tmp_path_factory)


@pytest.fixture(scope="session")
def hostile_blocked(tmp_path_factory):
    return _written(examples.blocked(examples.HOSTILE), tmp_path_factory)


@pytest.fixture(scope="session")
def huge(tmp_path_factory):
    return _written(examples.huge(), tmp_path_factory)
