"""A digest that tells any two estimators apart, as their `repr` does not."""

import copyreg
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
# Beside its parameters, a clone keeps what `set_output` and `set_fit_request` said.
_SETTINGS = ("_sklearn_output_config", "_metadata_request")


def fingerprint(value: object) -> str:
    """Estimators count by their class and parameters, the user's functions and classes by their code and
    all that it refers to, and any other object by what a pickle of it would hold."""
    hashed = hashlib.sha256()
    for part in _parts(value, ()):
        hashed.update(part + b"\0")
    return hashed.hexdigest()


def _parts(value: object, within: tuple[int, ...]) -> Iterator[bytes]:
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}".encode(), value.tobytes())
    elif id(value) in within:
        yield f"^{within.index(id(value))}".encode()
    else:
        inside = (*within, id(value))
        if isinstance(value, set | frozenset):
            items = sorted(b"\0".join(_parts(item, inside)) for item in value)
        else:
            items = _contents(value)
        yield f"[{len(items)}".encode()
        for item in items:
            yield from _parts(item, inside)


def _contents(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, FunctionType):
        return _of_function(value)
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, type):
        members = [_members(base) for base in value.__mro__ if not _is_library(base.__module__)]
        return [[f"{base.__module__}.{base.__qualname__}" for base in value.__mro__], members]
    if hasattr(value, "get_params"):
        return [type(value), value.get_params(deep=False), *(str(getattr(value, s, "")) for s in _SETTINGS)]
    if value is check_random_state(None):  # SciPy's distributions hold it, and it differs in each process
        return []
    return [type(value), getattr(value, "__wrapped__", None), _state(value)]


@cache
def _is_library(module: str) -> bool:
    """Its names stand for its code, which changes only with a version. The fit cache hashes our own."""
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None)
    known = package == "cohort_audit" or package in sys.stdlib_module_names
    return known or (package != "__main__" and any(map(Path(file or "").is_relative_to, _LIBRARIES)))


def _members(kind: type) -> dict[str, Any]:
    """Without what Python notes of a class, such as its first line."""
    return {
        name: member
        for name, member in vars(kind).items()
        if inspect.isfunction(member) or not name.endswith("__")
    }


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(c) for c in code.co_consts if isinstance(c, CodeType)))


def _of_function(function: FunctionType) -> list[Any]:
    known = [function.__module__, function.__qualname__, function.__code__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that was never assigned
            known.append(cell.cell_contents)
    scope = function.__globals__
    if not _is_library(scope.get("__name__", "")):
        known.append({name: scope[name] for name in _names_in(function.__code__) if name in scope})
    return [*known, function.__defaults__, function.__kwdefaults__]


def _state(value: Any) -> Any:
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except (TypeError, RuntimeError, PicklingError):  # a lock or an open file
        return None
    if isinstance(reduced, str):
        return [getattr(value, "__module__", ""), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
