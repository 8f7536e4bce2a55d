"""Changes to a project's files that keep their comments and layout."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    """The document, which replaces the file as a whole or not at all."""
    target = path.resolve()
    document = tomlkit.parse(target.read_bytes().decode("utf-8-sig"))
    yield document
    partial = target.with_name(f".{target.name}.partial")
    partial.write_bytes(document.as_string().encode())
    shutil.copymode(target, partial)
    partial.replace(target)


def write_role(path: Path, column: str, role: str) -> None:
    with editing(path) as document:
        document.setdefault("columns", tomlkit.table())[column] = role


def write_decision(path: Path, block: str, reason: str) -> None:
    [decision] = tomlkit.parse(f"{block}\n")["decisions"].body
    decision["reason"] = reason
    with editing(path) as document:
        decisions = document.setdefault("decisions", tomlkit.aot())
        decisions.append(decision if isinstance(decisions, tomlkit.items.AoT) else decision.unwrap())
