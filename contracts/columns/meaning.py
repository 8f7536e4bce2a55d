"""What it means that a column follows the label: the diagnosis again, its picture, or a confounder."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from cohort_audit.contracts import headings
from cohort_audit.contracts.columns.column import NEARLY_ALL, Column
from cohort_audit.contracts.columns.leaning import FEW_LEVELS

_CIRCUMSTANCES = ("handling", "place", "time", "recruitment", "demography")
_HEALTHY = r"healthy|controls?|ctrl|hc|unaffected|cases?"
# Any heading may have these, so they tie no column to the label.
_GENERIC = r"group|type|status|state|categor|study|sample|subject|patient|host|class|label|versus|name|code"
_DATE_OR_ID = r"(19|20)\d\d(\d{4})?|\d{6,}"
_STEM = 6  # letters, which "diabetes" and "diabetic" share


def _stems(text: str) -> set[str]:
    words = {*headings.words(text).split(), *re.findall(r"[a-z]+\d[a-z\d]*", text.casefold())}  # also `T2D`
    return {word[:_STEM] for word in words if len(word) > 2 and not re.match(_GENERIC, word)}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """How a study spells its label."""

    is_case: np.ndarray
    cells: tuple[Collection[str], Collection[str]]
    """The cases' and the controls', in lower case."""
    names: Collection[str]
    """The label's columns, and what the project predicts."""

    @property
    def texts(self) -> list[str]:
        return [*self.names, *(cell for own in self.cells if len(own) <= FEW_LEVELS for cell in own)]

    def is_echoed_by(self, heading: str) -> bool:
        """As `Nugent_score_category` is by `Nugent_score`, and "Tumor" by `TUMOR_TYPE`.

        `control_source` is about recruitment, unless the label is too.
        """
        if (kind := _circumstance(heading)) and not any(headings.mentions(text, kind) for text in self.names):
            return False
        return not _stems(heading).isdisjoint(stem for text in self.texts for stem in _stems(text))

    def is_spelled_by(self, heading: str, column: Column, whole: bool = False) -> bool:
        """Whether one class's cells spell it out, as "Healthy gingiva" does; or are just that."""
        for rows, own in zip((self.is_case, ~self.is_case), self.cells, strict=True):
            spelled = [
                re.escape(w) for w in set(own) - {"yes", "true", "false"} if re.search("[a-z].[a-z]", w)
            ]
            pattern = "|".join([_HEALTHY, *(spelled if len(spelled) <= FEW_LEVELS else [])])
            says = f"^(?:{pattern})$" if whole else f"(?<![a-z])(?:{pattern})(?![a-z])"
            # `CD`, or `neg` for "negative", is too short to be sought inside a cell, but may be all of one.
            short = {w[:3] for w in own if re.fullmatch("[a-z]{2}|[a-z]{6,}", w)} - {"no"}
            named = column.where(
                np.array([text in short or bool(re.search(says, text)) for text in column.values], dtype=bool)
            )
            if named[rows].mean() >= NEARLY_ALL or heading.casefold() in own:
                return True
        return False


def _circumstance(heading: str) -> str | None:
    """What it is about, if that is how the samples were got and not the disease."""
    kinds = (kind for kind in _CIRCUMSTANCES if kind != "time" or not headings.mentions(heading, "course"))
    return next((kind for kind in kinds if headings.mentions(heading, kind)), None)


def measures_the_patient(heading: str, column: Column) -> bool:
    """Albumin, a pain score or hepatitis. A few whole numbers may be a batch, and so may ids and years."""
    if _circumstance(heading) or (headings.is_id(heading) and not column.has_fractions):
        return False
    if (is_illness := headings.mentions(heading, "illness")) or not column.is_numeric:
        return is_illness
    is_scale = column.has_fractions or headings.mentions(heading, "scale")
    # Batches are not numbered 0, 25, 50.
    if is_scale or (np.nanmin(column.numbers) == 0 and np.nanmax(column.numbers) > FEW_LEVELS):
        return len(column.values) > 2 and (column.has_fractions or not column.mostly(_DATE_OR_ID))
    return len(column.values) > FEW_LEVELS and not column.mostly(_DATE_OR_ID)
