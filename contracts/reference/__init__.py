"""Knowledge of particular diseases, sites and names, kept in the files beside this one."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

FOLDER = files(__name__)


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8"))
