"""Gives each part of a user's model the metadata that it asks for, or says why it cannot.

scikit-learn's own routing drops a request without a word: beside AdaBoost, behind a `fit_transform` that
is inherited, and where a search predicts. So a pipeline is taken a step at a time, and only what lies
within a step is left to scikit-learn.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd
from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.feature_selection import RFECV
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter

from cohort_audit.contracts.errors import InputError

# What a part may ask for, and the level of the index that holds it.
_OFFERED = {"study": "study", "groups": "unit"}
_FITTING = ("fit", "split", "score")
_APPLYING = ("transform", "predict", "predict_proba", "decision_function")
_SEARCHES = (GridSearchCV, RandomizedSearchCV, RFECV)
"""These also take `groups` without routing, and so around an estimator that has none."""


class Request(NamedTuple):
    part: Any
    method: str
    parameter: str
    name: str
    """The parameter's, unless it has an alias."""


def parts(model: Any) -> Iterator[Any]:
    """The model and all that its parameters hold: steps, splitters, scorers, a search's candidates."""
    yield model
    if hasattr(model, "get_params") and not isinstance(model, type):
        model = model.get_params(deep=False)
    if isinstance(model, Mapping | list | tuple):
        for inner in model.values() if isinstance(model, Mapping) else model:
            yield from parts(inner)


def _routing(part: Any) -> Any:
    """None for the few of scikit-learn's own that have none, and for whatever holds one of them."""
    with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
        return part.get_metadata_routing()
    return None


def _own_requests(part: Any) -> MetadataRequest | None:
    routing = _routing(part)
    return routing._self_request if isinstance(routing, MetadataRouter) else routing


def _routable(model: Any) -> list[Any]:
    return [p for p in parts(model) if hasattr(p, "get_metadata_routing") and not isinstance(p, type)]


def _requests(model: Any) -> list[Request]:
    return [
        Request(part, method, parameter, parameter if alias is True else alias)
        for part in _routable(model)
        if (own := _own_requests(part)) is not None
        for method in (*_FITTING, *_APPLYING)
        for parameter, alias in getattr(own, method).requests.items()
        if alias is True or (isinstance(alias, str) and alias.isidentifier())
    ]


def _steps(model: Any) -> list[Any]:
    """A subclass of Pipeline may do more than chain its steps, as those that resample do."""
    if type(model) is not Pipeline:
        return [model]
    return [step for _, inner in model.steps if inner not in (None, "passthrough") for step in _steps(inner)]


def _has_own_fit_transform(part: Any) -> bool:
    inherited = TransformerMixin.fit_transform
    return getattr(type(part), "fit_transform", inherited) is not inherited


def _reaches(request: Request, step: Any, method: str) -> bool:
    """Each estimator on the way must pass it on: that the step takes it may be for another part's sake."""
    if request.method == "transform" and not _has_own_fit_transform(request.part):
        return False
    on_the_way = [
        holder
        for holder in _routable(step)[1:]
        if holder is not request.part and any(part is request.part for part in parts(holder))
    ]
    calls = [(step, method), *((holder, "fit") for holder in on_the_way if request.method in _FITTING)]
    return all(
        (routing := _routing(holder)) is not None and routing.consumes(name, [request.name])
        for holder, name in calls
    )


def _arguments(step: Any, method: str) -> tuple[dict[str, str], bool]:
    """The metadata for each argument of a call, and whether scikit-learn is to route it further."""
    concerned = (_FITTING if method.startswith("fit") else ()) + (() if method == "fit" else _APPLYING)
    requests = [request for request in _requests(step) if request.method in concerned]
    called = ("fit", "transform") if method == "fit_transform" else (method,)
    own = {r.parameter: r.name for r in requests if r.part is step and r.method in called}
    inner = [request for request in requests if request.part is not step]
    for request in inner:
        if _reaches(request, step, method):
            continue
        if all(other.part is getattr(step, "cv", None) for other in inner) and isinstance(step, _SEARCHES):
            return own | {"groups": "groups"}, False
        raise InputError(
            f"model: {type(request.part).__name__} asks for `{request.name}` in `{request.method}`, but "
            f"scikit-learn does not pass that on through this {type(step).__name__}. Move what asks for "
            "it to a step of the outermost Pipeline."
        )
    return own | {request.name: request.name for request in inner}, bool(inner)


def _call(step: Any, method: str, index: pd.Index, *data: Any) -> Any:
    names, routed = _arguments(step, method)
    given = {argument: index.get_level_values(_OFFERED[name]).to_numpy() for argument, name in names.items()}
    with config_context(enable_metadata_routing=routed):
        return getattr(step, method)(*data, **given)


def call(model: Any, method: str, X: pd.DataFrame, *labels: Any) -> Any:
    """Calls one of the model's methods. `X` is indexed by study, sample and unit."""
    *before, last = _steps(model) if _requests(model) else [model]
    values = X
    for step in before:
        if method != "fit":
            values = _call(step, "transform", X.index, values)
        elif _has_own_fit_transform(step):
            values = _call(step, "fit_transform", X.index, values, *labels)
        else:
            _call(step, "fit", X.index, values, *labels)
            values = _call(step, "transform", X.index, values)
    return _call(last, method, X.index, values, *labels)


def require_answerable(model: Any) -> None:
    """Refuses a request before anything is fitted."""
    for request in _requests(model):
        if request.name not in _OFFERED:
            raise InputError(
                f"model: {type(request.part).__name__} asks for `{request.name}` in `{request.method}`, and "
                "only `study` and `groups` can be given. Withdraw the request, or name the one that it "
                f'means: set_{request.method}_request({request.parameter}="study").'
            )
    *before, last = _steps(model)
    for step in before:
        _arguments(step, "fit_transform" if _has_own_fit_transform(step) else "fit")
        _arguments(step, "transform")
    _arguments(last, "fit")
    _arguments(last, "predict_proba" if hasattr(last, "predict_proba") else "decision_function")
