"""What each rule means, in a biologist's words."""

from functools import cache
from typing import NamedTuple

from cohort_audit.contracts import reference


class Entry(NamedTuple):
    title: str
    example: str
    means: str


@cache
def entries() -> dict[str, Entry]:
    return {rule: Entry(**entry) for rule, entry in reference.table("rules").items()}


def title(rule: str) -> str:
    return entries()[rule].title if rule in entries() else rule
