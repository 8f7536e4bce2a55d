"""Which groups are compared."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cohort_audit.contracts.declarations.base import NAME, Declared, Names
from cohort_audit.contracts.wording import listed


class Contrast(Declared):
    """One comparison. With any, a label's map gives group names of your choosing, or `exclude`."""

    name: str = Field(pattern=NAME)
    cases: Names = Field(min_length=1)
    controls: Names = Field(min_length=1)
    specimens: Names = []
    """Left out: any."""

    @model_validator(mode="after")
    def _two_sides(self) -> Self:
        cases, controls = ({group.casefold() for group in side} for side in (self.cases, self.controls))
        if both := cases & controls:
            raise ValueError(f'"{min(both)}" is among both the cases and the controls')
        if "exclude" in cases | controls:
            raise ValueError('"exclude" is no group; give those samples a name in the label\'s map')
        return self

    @property
    def in_words(self) -> str:
        where = f" in {listed(self.specimens)}" if self.specimens else ""
        return f"{listed(self.cases)} against {listed(self.controls)}{where}"

    def side(self, group: str | None) -> Literal["case", "control"] | None:
        return "case" if group in self.cases else "control" if group in self.controls else None


CASE_CONTROL = Contrast.model_construct(name="", cases=["case"], controls=["control"], specimens=[])
"""What a project without [[contrasts]] compares."""
