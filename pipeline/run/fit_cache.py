"""Results of fits, kept under a hash of everything that decides them."""

import contextlib
import hashlib
import io
import platform
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from cohort_audit import audits
from cohort_audit.audits.evaluation.fit import Arrays
from cohort_audit.audits.evaluation.guard import Job
from cohort_audit.contracts import features
from cohort_audit.contracts.validated import Validated
from cohort_audit.registry.sources import cache_folder

LIBRARIES = ("catboost", "numpy", "pandas", "scikit-learn", "scipy")
_CHECKSUM_BYTES = 32


def digest(parts: Iterable[object]) -> str:
    """Arrays count by their content, dataclasses by their type and fields, anything else by its repr."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode())
            hashed.update(np.ascontiguousarray(part).data)
        elif is_dataclass(part):
            hashed.update(
                digest([repr(type(part)), *(getattr(part, field.name) for field in fields(part))]).encode()
            )
        else:
            hashed.update(repr(part).encode() + b"\0")
    return hashed.hexdigest()


@cache  # what this process has loaded does not change when the files do
def _own_code() -> str:
    files = sorted(Path(audits.__file__).parent.rglob("*.py"))
    files += [Path(features.__file__).with_name(name) for name in ("profiles.py", "vocabulary.py")]
    return digest(path.read_text(encoding="utf-8") for path in files)[:16]


def software() -> dict[str, str]:
    """The library versions, and a hash of our own code that a fit can run."""
    return {name: version(name) for name in LIBRARIES} | {"cohort-audit code": _own_code()}


def _content(data: Validated) -> str:
    values = data.profiles.values
    matrix = [values] if isinstance(values, np.ndarray) else [values.data, values.indices, values.indptr]
    tables = [
        part
        for table in (data.samples, data.covariates)
        for name, column in table.items()
        for part in (name, str(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy())
    ]
    studies = [(study, facts.role, facts.value_unit) for study, facts in sorted(data.studies.items())]
    chosen = (data.kind, data.max_features, data.vocabulary, sorted((data.signature or {}).items()))
    return digest([*matrix, data.profiles.features, *tables, studies, chosen])


class FitCache:
    """An entry is a checksum and an .npz file. One that is missing or damaged is computed again."""

    def __init__(self, unlabelled: Validated) -> None:
        self._folder = cache_folder("fits")
        self._software = digest([software(), platform.machine()])
        self._data = _content(unlabelled)

    def key(self, job: Job) -> str:
        return digest([self._software, self._data, job])

    def load(self, key: str) -> Arrays | None:
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        body = entry[_CHECKSUM_BYTES:]
        if entry[:_CHECKSUM_BYTES] != hashlib.sha256(key.encode() + body).digest():
            return None
        with np.load(io.BytesIO(body), allow_pickle=False) as arrays:
            return dict(arrays)

    def store(self, key: str, arrays: Arrays) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)  # type: ignore[arg-type]
        body, path = buffer.getvalue(), self._path(key)
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        # A full or read-only disk costs a later run its head start, not this run its results.
        with contextlib.suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            try:
                partial.write_bytes(hashlib.sha256(key.encode() + body).digest() + body)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def remember(self, inputs: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
        key = digest([self._software, *inputs])
        if (arrays := self.load(key)) is None:
            arrays = compute()
            self.store(key, arrays)
        return arrays

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key
