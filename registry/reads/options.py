"""Everything that decides the counts, besides the reads and the reference."""

import math
import re
from dataclasses import dataclass

from cohort_audit.contracts.errors import InputError


@dataclass(frozen=True)
class Options:
    """Each field is the command-line option of the same name."""

    forward_only: bool = False
    forward_primer: str | None = None
    reverse_primer: str | None = None
    trim_forward: int = 0
    trim_reverse: int = 0
    min_overlap: int = 10
    max_diffs: int = 10
    allow_stagger: bool = False
    truncate: int | None = None
    max_ee: float = 1.0
    min_length: int = 200
    max_quality: int = 50
    quality_offset: int = 33
    identity: float = 0.97
    min_coverage: float = 0.8
    first_hit: bool = False

    def __post_init__(self) -> None:
        ranges = {
            "trim_forward": (0, math.inf),
            "trim_reverse": (0, math.inf),
            "min_overlap": (5, math.inf),
            "max_diffs": (0, math.inf),
            "max_ee": (0.001, math.inf),
            "min_length": (1, math.inf),
            "truncate": (self.min_length, math.inf),
            "max_quality": (1, ord("~") - self.quality_offset),
            "identity": (0.5, 1),
            "min_coverage": (0, 1),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and low <= value <= high):
                allowed = f"{low} or more" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{flag(name)} is {value}; give a number {allowed}.")
        for name in ("forward_primer", "reverse_primer"):
            primer = getattr(self, name)
            if primer is not None and not re.fullmatch("(?!N+$)[ACGTRYSWKMBDHVN]{10,}", primer):
                raise InputError(
                    f"{flag(name)} is {primer!r}; give the primer's sequence, 5' to 3', "
                    "as 10 or more IUPAC letters."
                )


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")
