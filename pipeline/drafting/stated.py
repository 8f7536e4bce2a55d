"""What the command line says of the label and the specimen, so that a draft need not guess."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cohort_audit.contracts.cells.maps import ValueMap
from cohort_audit.contracts.cells.specimens import classify
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion
from cohort_audit.pipeline.drafting.columns import RawColumn


class StatedLabel(NamedTuple):
    column: str
    map: dict[str, str]

    def of(self, cell: str) -> str | None:
        return ValueMap(self.map, "--case and --control").get(cell)


@dataclass(frozen=True)
class Stated:
    label: StatedLabel | None = None
    specimen: str | None = None

    def __post_init__(self) -> None:
        if self.specimen and not classify(self.specimen):
            raise InputError(
                f'--specimen: "{self.specimen}" names no one specimen. Give one such as stool or saliva, '
                "or leave the option out."
            )


def stated_label(
    columns: Sequence[RawColumn], name: str, cases: Sequence[str], controls: Sequence[str], file: Path
) -> StatedLabel:
    named = sorted((c for c in columns if c.name.casefold() == name.casefold()), key=lambda c: c.name != name)
    if not named:
        raise InputError(
            f'--label: {file} has no column "{name}". {suggestion(name, [c.name for c in columns])}'
        )
    column, entries = named[0], dict[str, str]()
    for label, values in (("case", cases), ("control", controls)):
        for value in values:
            if value in entries:
                raise InputError(f'--{label}: "{value}" is given twice. A value has one label.')
            if not any(map(StatedLabel(name, {value: label}).of, column.counts)):
                raise InputError(
                    f'--{label}: no cell of {column.name} is "{value}". {suggestion(value, column.stated)}'
                )
            entries[value] = label
    return StatedLabel(column.name, entries)
