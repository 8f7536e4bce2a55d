"""Whether a grouping of samples is one of people, and which part of an id names the person."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.graph import FEWEST_UNITS

AGREEMENT = 0.9
"""Among one person's samples. Records have slips, and a few people fall ill between visits."""
_TRIED = 10  # about so many columns and parts of ids are tried in a study
_MAX_FIELDS = 5  # further fields of an id are a lane, a read or a file's extension
_MOST_BY_FORM = 24  # larger groups are more likely plates
_POOL = r"[sed]r[rx]\d+|[acgt]{6,}"  # a run or an index that several samples share was multiplexed
_FIELD, _GAP = r"[^\W_]+", r"[\W_]+"


class PersonPart(NamedTuple):
    extract: str
    """A regular expression whose groups, joined, name the person: a source's `extract`."""
    people: int


class _Agreement(NamedTuple):
    further: int
    """The samples beyond the first of each group."""
    agreeing: int
    """Those of them that have their group's commonest value."""
    chance: float

    @property
    def can_tell(self) -> bool:
        """Not if it is recorded once for each group, or if all who are repeated have one value."""
        return self.further > 0 and self.chance < 1


def _agreement(groups: Column, trait: Column) -> _Agreement:
    # Among the repeated samples alone: a column that only the cases fill in shows nothing by holding cases.
    rows = groups.where(groups.sizes > 1) & trait.known
    width = len(trait.values)
    pairs, counts = np.unique(groups.codes[rows] * width + trait.codes[rows], return_counts=True)
    commonest = np.zeros(len(groups.values), dtype=int)
    np.maximum.at(commonest, pairs // width, counts)
    firsts = np.count_nonzero(commonest)
    chance = np.bincount(trait.codes[rows]).max() / rows.sum() if rows.any() else 1.0
    return _Agreement(int(rows.sum() - firsts), int(commonest.sum() - firsts), chance)


def could_be_people(groups: Column) -> bool:
    """Many small groups, some of several samples."""
    many = len(groups.values) >= FEWEST_UNITS and not groups.is_unique
    return many and groups.sizes.max() <= 2 * len(groups.codes) / FEWEST_UNITS


def agree(groups: Column, trait: Column) -> bool:
    """Whether the samples of a group share its value, by chance or not."""
    further, agreeing, _ = _agreement(groups, trait)
    return agreeing >= AGREEMENT * further > 0


def hold_together(groups: Column, traits: Sequence[Column]) -> bool:
    """Whether the samples of a group share what a person keeps, such as sex and label, beyond chance."""
    by_chance = 1.0
    for further, agreeing, chance in (_agreement(groups, trait) for trait in traits):
        if agreeing < AGREEMENT * further:
            return False
        # Where one value is the rule, most samples agree anyway: few of the expected misses may be left.
        if further - agreeing < (1 - chance) * further / 4:
            by_chance *= bdtrc(agreeing - 1, further, chance)
    return by_chance < A_SCREEN / _TRIED


def _patterns(ids: pd.Series) -> Iterator[str]:
    """The parts to try, the plainest first."""
    fields = min(int(ids.str.count(r"[A-Za-z0-9]+").max()), _MAX_FIELDS)

    def several(count: int) -> str:
        return _GAP.join([_FIELD] * count)

    for count in range(1, fields):
        yield f"^({several(count)})"
        yield f"({several(count)})$"
    for count in range(1, fields - 1):
        yield f"^{several(count)}{_GAP}({_FIELD})"
        yield f"^({several(count)}{_GAP}){_FIELD}{_GAP}(.+)$"
    # Without a separator: `P12v2`, `P12b`, `v2P12`.
    if ids.str.contains(r"\d[A-Za-z]").any():
        yield r"^(\D*\d+)"
        yield r"^(\D*\d+\D+\d+)"
        yield r"([A-Za-z]+\d+)$"


def parts_of(ids: pd.Series, extract: str) -> Column:
    found = ids.str.extract(extract)
    return Column.of(found[0] if found.shape[1] == 1 else found[0] + found[1])


def find_person_part(ids: Sequence[str], traits: Sequence[Sequence[str | None]] = ()) -> PersonPart | None:
    """The part that several ids share because they are one person's, as `P07` in `P07_week2`.

    `traits` are columns that a person keeps, in the order of `ids`. A part must agree with them beyond
    chance. Where none can tell, the form must do: letters and a number, shared by most of the ids.
    """
    texts = pd.Series(ids, dtype="str").fillna("")
    if len(texts) <= FEWEST_UNITS:
        return None
    varying = [column for column in map(Column.of, traits) if len(column.values) > 1]
    found = []
    for pattern in _patterns(texts):
        parts = parts_of(texts, pattern)
        # A short number at the end counts the samples of each group anew: `mild_3`, `severe_3`.
        if not could_be_people(parts) or (parts.mostly(r"\d\d?") and not pattern.startswith("^(")):
            continue
        if parts.mostly(_POOL):
            continue
        if any(_agreement(parts, trait).can_tell for trait in varying):
            convincing = hold_together(parts, varying)
        else:
            repeated = parts.where((parts.sizes > 1) & (parts.sizes <= _MOST_BY_FORM)).mean()
            convincing = repeated > 0.5 and parts.mostly(r".*[a-z].*\d\d.*")
        if convincing:
            found.append(PersonPart(pattern, len(parts.values) + int((~parts.known).sum())))
    return min(found, key=lambda part: part.people, default=None)
