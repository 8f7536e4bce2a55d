"""What each rule means, in a biologist's words."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Entry(NamedTuple):
    title: str
    example: str
    means: str


@cache
def entries() -> dict[str, Entry]:
    text = files("cohort_audit.contracts").joinpath("reference/rules.toml").read_text("utf-8")
    return {rule: Entry(**entry) for rule, entry in tomllib.loads(text).items()}


def title(rule: str) -> str:
    return entries()[rule].title if rule in entries() else rule
