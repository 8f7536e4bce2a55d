"""Results of fits, kept under a hash of everything that decides them."""

import platform
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from cohort_audit import audits
from cohort_audit.audits.evaluation.fit import Arrays
from cohort_audit.audits.evaluation.guard import Job
from cohort_audit.audits.models.fingerprint import fingerprint
from cohort_audit.contracts import features, kinds
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.protocol.lock import FITTING_LIBRARIES
from cohort_audit.registry import cache as disk


@cache  # what this process has loaded does not change when the files do
def _own_code() -> str:
    folders = (Path(package.__path__[0]) for package in (audits, features, kinds))
    code = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    return fingerprint(code)[:16]


def software() -> dict[str, str]:
    """The library versions, and a hash of our own code that a fit can run."""
    return {name: version(name) for name in FITTING_LIBRARIES} | {"cohort-audit code": _own_code()}


def _content(data: Validated) -> str:
    values = data.profiles.values
    matrix = [values] if isinstance(values, np.ndarray) else [values.data, values.indices, values.indptr]
    tables = [
        (name, str(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy())
        for table in (data.samples, data.covariates)
        for name, column in table.items()
    ]
    units = {study: facts.value_unit for study, facts in data.studies.items()}
    settings = data.kind, data.max_features, data.vocabulary, data.usual
    return fingerprint([matrix, data.profiles.features, tables, units, *settings])


class FitCache:
    """A user's own model can depend on more than its key shows, so its results last for one run."""

    def __init__(self, unlabelled: Validated, on_disk: bool = True) -> None:
        self._software = fingerprint([software(), platform.machine()])
        self._data = _content(unlabelled)
        self._memory: dict[str, Arrays] | None = None if on_disk else {}

    def key(self, job: Job) -> str:
        return fingerprint([self._software, self._data, job])

    def load(self, key: str) -> Arrays | None:
        return disk.load("fits", key) if self._memory is None else self._memory.get(key)

    def store(self, key: str, arrays: Arrays) -> None:
        if self._memory is None:
            disk.store("fits", key, arrays)
        else:
            self._memory[key] = arrays

    def remember(self, inputs: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
        key = fingerprint([self._software, inputs])
        if (arrays := self.load(key)) is None:
            arrays = compute()
            self.store(key, arrays)
        return arrays
