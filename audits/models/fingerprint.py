"""A digest that tells any two estimators apart, as their `repr` does not."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from types import CodeType, FunctionType

import joblib
import numpy as np


def fingerprint(value: object) -> str:
    """Estimators count by their class and every parameter, functions and classes by their code."""
    hashed = hashlib.sha256()
    for part in _parts(value):
        hashed.update(part + b"\0")
    return hashed.hexdigest()


def _parts(value: object) -> Iterator[bytes]:
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}".encode(), value.tobytes())
    elif isinstance(value, type):
        yield _class_digest(value)
    elif isinstance(value, CodeType):
        yield from _parts([value.co_code, value.co_names, value.co_consts])
    elif isinstance(value, FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or () if cell.cell_contents is not value]
        yield from _parts([value.__module__, value.__qualname__, value.__code__, value.__defaults__, closure])
    elif isinstance(value, partial):
        yield from _parts([value.func, value.args, value.keywords])
    elif hasattr(value, "get_params"):
        requests = getattr(value, "_metadata_request", None)  # what `set_fit_request` asked for
        yield from _parts([type(value), value.get_params(deep=False), str(requests)])
    elif is_dataclass(value):
        yield from _parts([type(value).__name__, *(getattr(value, field.name) for field in fields(value))])
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, set | frozenset):
        yield from _parts(sorted(map(fingerprint, value)))
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _parts(item)
    else:
        yield joblib.hash(value).encode()


@cache
def _class_digest(kind: type) -> bytes:
    # scikit-learn wraps `transform`, and keeps the author's function as `__wrapped__`.
    methods = [
        getattr(member, "__wrapped__", member) for base in kind.__mro__ for member in vars(base).values()
    ]
    code = [method.__code__ for method in methods if isinstance(method, FunctionType)]
    return fingerprint([kind.__module__, kind.__qualname__, code]).encode()
