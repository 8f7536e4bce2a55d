"""Samples that stay in one fold by their metadata, though no accession or declared subject joins them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from cohort_audit.contracts import headings
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.leaning import GIVES_AWAY
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.declarations.study import Role
from cohort_audit.contracts.graph import FEWEST_UNITS, Bar, Grouping, SampleKey, Tie, components
from cohort_audit.contracts.people.lookalikes import LOOK_ALIKES
from cohort_audit.contracts.people.names import (
    AGREEMENT,
    agree,
    could_be_people,
    find_person_part,
    hold_together,
    parts_of,
)
from cohort_audit.contracts.people.repeats import screen_repeats
from cohort_audit.contracts.state import StudyState

_FILLER = r"\D+|(0+|9+|-\d+)(\.0+)?"
_GLANCE = 300  # rows at each end of a sorted column, which show whether all of it is worth searching


class Units:
    """The units of one study's active samples, while the evidence is taken in, the strongest first."""

    def __init__(self, study: StudyState, known: Iterable[Tie]) -> None:
        self.study = study
        self.samples = study.active
        self.ties: list[Tie] = []
        self.groupings: list[Grouping] = []
        self._row = {(study.id, sample): row for row, sample in enumerate(self.samples)}
        self.codes = self._joined(np.arange(len(self.samples)), known)

    def _rows(self, keys: Iterable[SampleKey]) -> list[int]:
        return [self._row[key] for key in keys if key in self._row]

    def numbers_of(self, keys: Iterable[SampleKey]) -> np.ndarray:
        return self.codes[self._rows(keys)]

    def _joined(self, codes: np.ndarray, ties: Iterable[Tie]) -> np.ndarray:
        renamed = np.arange(len(codes))
        for unit in components(codes[rows].tolist() for tie in ties if (rows := self._rows(tie.members))):
            renamed[list(unit)] = min(unit)
        return renamed[codes]

    def take(self, ties: Sequence[Tie], asked: bool = False) -> None:
        """Joins the samples by ties of one kind, unless that is unasked and leaves too few units."""
        joined = self._joined(self.codes, ties) if ties else self.codes
        before, after = len(np.unique(self.codes)), len(np.unique(joined))
        applied = asked or after >= FEWEST_UNITS or after == before
        if after < before and not asked:
            rows = sorted({row for tie in ties for row in self._rows(tie.members)})
            labels = pd.Series([self.study.label(self.samples[row]) for row in rows])
            alike = labels.groupby(joined[rows]).transform("nunique") == 1
            shares_labels = 2 * len(rows) >= len(self.samples) and alike.mean() >= AGREEMENT
            by_chance = (
                ties[0].kind == "profile" and pdtrc(before - after - 1, LOOK_ALIKES * before) > A_SCREEN
            )
            self.groupings.append(
                Grouping(ties[0].how, len(rows), after, applied, shares_labels, bool(by_chance))
            )
        if applied:
            self.codes = joined
            self.ties += ties

    def take_equal(self, names: Iterable[Hashable | None], how: str, role: Role, asked: bool = False) -> None:
        """Joins the samples that have one name; None joins nothing."""
        members: dict[Hashable, list[SampleKey]] = {}
        for sample, name in zip(self.samples, names, strict=True):
            if name is not None:
                members.setdefault(name, []).append((self.study.id, sample))
        tie = Tie((), Bar.FOLD, "metadata" if role == "person" else "cluster", how)
        self.take([tie._replace(members=tuple(keys)) for keys in members.values() if len(keys) > 1], asked)

    def take_column(self, column: Column, how: str, role: Role, asked: bool = False) -> None:
        shared = column.sizes > 1
        if not asked and len(column.values) >= FEWEST_UNITS:
            # A word or a code that is far commoner than the others stands for "none". `P07` never does.
            usual = max(5 * np.median(column.sizes), len(column.codes) / 5)
            shared &= (column.sizes <= usual) | ~column.values.str.fullmatch(_FILLER)
        if shared.any():
            self.take_equal(np.where(column.where(shared), column.codes, np.array(None)), how, role, asked)


def _kept_by_people(study: StudyState, samples: list[str]) -> list[list[str | None]]:
    """The values that do not change between a person's samples."""
    sex = study.covariate_named("sex")
    traits = [[study.value(sex, sample) for sample in samples]] if sex else []
    if study.config.label_of == "subject":
        traits.append([study.label(sample) for sample in samples])
    return traits


def _names_a_cluster(heading: str, cells: pd.Series, units: Units) -> bool:
    """Its heading says nothing, but its many small groups each have one label.

    A known unit counts once. Otherwise a mother's age would pass, as it repeats with each of her samples.
    """
    column = Column.of(cells)
    if not could_be_people(column) or column.has_fractions or headings.covariate_named(heading):
        return False
    if headings.mentions(heading, "demography"):  # such as age bands within each label
        return False
    label = Column.of([units.study.label(sample) for sample in units.samples])
    rows = np.unique(np.column_stack([units.codes, column.codes, label.codes]), axis=0, return_index=True)[1]
    column, label = (replace(one, codes=one.codes[rows]) for one in (column, label))
    if headings.is_id(heading) and agree(column, label):
        return True  # an id, though perhaps only the cases came again
    if (
        len(label.values) < 2
        or column.where(column.sizes > 1).mean() < 0.5
        or not hold_together(column, [label])
    ):
        return False
    # Equal scores also share a label, where a high score is the diagnosis.
    known = ~np.isnan(column.by_row)
    return not abs(auc(label.codes[known] == 0, column.by_row[known]) - 0.5) >= GIVES_AWAY - 0.5


def _take_columns(units: Units, table: pd.DataFrame, roles: dict[str, ColumnRole]) -> None:
    config = units.study.config
    asked = {heading.casefold() for heading in config.columns}
    read = {name.casefold() for field in ("subject", "cluster") for name in config.columns_of(field)}
    naming = [heading for heading, found in roles.items() if found.role in ("person", "cluster")]
    for heading in sorted(naming, key=lambda h: (h.casefold() not in asked, roles[h].role != "person", h)):
        if heading.casefold() in asked or heading.casefold() not in read:
            column, how = Column.of(table[heading]), f"the column {heading}"
            units.take_column(column, how, roles[heading].role, heading.casefold() in asked)


def _free_names(study: StudyState, table: pd.DataFrame, traits: list[list[str | None]]) -> Iterator[str]:
    """File names and descriptions that hold the person as an id does, by a glance at both ends of each."""
    for heading, found in sorted(study.roles.items()):
        if found == ColumnRole("ignore") and table[heading].nunique() > FEWEST_UNITS:
            order = table[heading].argsort().to_numpy()
            rows = np.union1d(order[:_GLANCE], order[-_GLANCE:])
            if find_person_part(
                table[heading].iloc[rows].tolist(), [[t[row] for row in rows] for t in traits]
            ):
                yield heading


def _take_id_parts(units: Units, table: pd.DataFrame) -> None:
    named = sorted(heading for heading, found in units.study.roles.items() if found.kind == "sample")
    ids = {"the sample ids": pd.Series(units.samples, dtype="str"), **{h: table[h] for h in named}}
    traits = _kept_by_people(units.study, units.samples)
    if any(len(set(trait) - {None}) > 1 for trait in traits):
        ids |= {heading: table[heading] for heading in _free_names(units.study, table, traits)}
    for name, cells in ids.items():
        if part := find_person_part(cells.tolist(), traits):
            units.take_column(
                parts_of(cells, part.extract), f"a part of {name} that seems to name the person", "person"
            )


def _take_repeats(units: Units) -> str | None:
    """Looks at one row of each unit, so that strangers of one age are not joined once people are known."""
    study = units.study
    covariates = study.covariates(units.samples)
    if covariates.empty:
        return None
    covariates["label"] = [study.label(sample) for sample in units.samples]
    ordered = covariates.sort_values(list(covariates))  # so that no id decides which row
    found = screen_repeats(ordered[~pd.Index(units.codes[ordered.index]).duplicated()])
    if found and found.message:
        units.take_equal(
            map(found.combinations.to_dict().get, range(len(units.samples))), "repeated covariates", "person"
        )
    return found.message if found else None


def by_metadata(units: Units) -> StudyState:
    """Takes in what the study file declares, then columns, ids and covariates. Returns the study, with the
    roles that this settles."""
    study = units.study
    if study.config.fields.cluster:
        stated = (study.value("cluster", sample) for sample in units.samples)
        units.take_equal((name and name.casefold() for name in stated), "`cluster`", "cluster", asked=True)
    table = study.columns(units.samples)
    roles = dict(study.roles)
    _take_columns(units, table, roles)
    unexplained = sorted(heading for heading, found in roles.items() if found == ColumnRole("trait"))
    for heading in sorted(unexplained, key=lambda heading: -table[heading].nunique()):
        if _names_a_cluster(heading, table[heading], units):
            roles[heading] = ColumnRole("cluster")
            units.take_column(Column.of(table[heading]), f"the column {heading}", "cluster")
    # A `subject` that differs for every sample is often just the sample's id.
    people = [person for sample in units.samples if (person := study.person(sample))]
    if len(set(people)) == len(people):
        _take_id_parts(units, table)
    return replace(study, roles=roles, repeats="" if study.config.fields.subject else _take_repeats(units))
