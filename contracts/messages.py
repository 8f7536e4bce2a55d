"""Pieces of error messages."""

import difflib
import types
import typing
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

_MAX_LISTED = 12  # names that fit a line or two


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest known name, or the first few of them."""
    names = {candidate.casefold(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.casefold(), names, n=1):
        return f'Did you mean "{names[close[0]]}"?'
    more = ", …" if len(names) > _MAX_LISTED else ""
    return f"Known: {', '.join(list(names.values())[:_MAX_LISTED]) or 'none'}{more}."


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and not isinstance(annotation, types.GenericAlias):
        return [annotation] if issubclass(annotation, BaseModel) else []
    return [model for argument in typing.get_args(annotation) for model in models_in(argument)]


def _keys_at(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = next(iter(models_in(model.model_fields[step].annotation)), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def explain_invalid(error: ValidationError, model: type[BaseModel], file: str) -> str:
    """One line for each problem: the file, the key and the remedy."""
    lines = []
    for problem in error.errors():
        location = [step for step in problem["loc"] if not str(step).startswith("<")]
        key = "".join(f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in location).lstrip(".")
        if problem["type"] == "extra_forbidden":
            text = f"unknown key. {suggestion(str(location[-1]), _keys_at(model, location[:-1]))}"
        elif problem["type"] == "missing":
            text = "this key is required; add it."
        elif problem["type"] == "too_short":
            text = "this list is empty; add an entry, or remove the key."
        elif problem["type"] == "string_type" and isinstance(problem["input"], dict):
            text = 'must be text, not a table. A key with a dot in it needs quotes, as "1.5".'
        elif problem["type"] == "string_type":
            text = "must be text; put it in quotes."
        elif problem["type"] == "list_type":
            text = "must be a list: write [a, b], or [[double brackets]] around a table's name."
        elif problem["type"] in ("model_type", "dict_type"):
            text = 'must be a table, such as { column = "name" } or a [section] of its own.'
        else:
            text = problem["msg"].removeprefix("Value error, ").rstrip(".") + "."
        lines.append(f"{file}: {key}: {text}" if key else f"{file}: {text}")
    return "\n".join(lines)
