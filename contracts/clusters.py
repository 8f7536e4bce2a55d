"""Samples that stay in one fold, though no accession or declared subject joins them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from cohort_audit.contracts.columns import headings
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.people import could_be_people, find_person_part, hold_together, parts_of
from cohort_audit.contracts.columns.roles import MIN_UNITS, ColumnRole
from cohort_audit.contracts.links import Group, components
from cohort_audit.contracts.screens.confounding import MIN_AUC, auc_by_size
from cohort_audit.contracts.screens.repeats import screen_repeats
from cohort_audit.contracts.state import Cluster, Origin, StudyState

Joining = TypeVar("Joining", bound=Group | Cluster)
_FILLER_SHARE, _FILLER_TIMES = 0.2, 5
_FILLER = r"\D+|(0+|9+|-\d+)(\.0+)?"
_ONE_LABEL = 0.9
_GLANCE = 300
_LOOK_ALIKES = 0.005  # the share of strangers that the profile screens join to another
_RARELY = 0.01


class Grouping(NamedTuple):
    """What one kind of undeclared evidence does to a study."""

    kind: str
    samples: int
    """How many share a cluster with another."""
    units: int
    applied: bool
    """False where it would leave too few units."""
    shares_labels: bool
    by_chance: bool
    """No more profiles pair up than among strangers."""


class Units:
    """The units of one study's active samples, while the evidence is taken in, the strongest first."""

    def __init__(self, study: StudyState, groups: Iterable[Group | Cluster]) -> None:
        self.study = study
        self.samples = study.active
        self.clusters: list[Cluster] = []
        self.groupings: list[Grouping] = []
        self._row = {(study.id, sample): row for row, sample in enumerate(self.samples)}
        self.codes = self._joined(np.arange(len(self.samples)), groups)

    def _rows(self, group: Group | Cluster) -> list[int]:
        return [self._row[key] for key in group.members if key in self._row]

    def _joined(self, codes: np.ndarray, groups: Iterable[Group | Cluster]) -> np.ndarray:
        renamed = np.arange(len(codes))
        for unit in components(codes[rows].tolist() for rows in map(self._rows, groups) if rows):
            renamed[list(unit)] = min(unit)
        return renamed[codes]

    def take(self, clusters: Sequence[Cluster]) -> None:
        """Joins the samples by clusters of one kind, unless that is unasked and leaves too few units."""
        if not clusters:
            return
        joined = self._joined(self.codes, clusters)
        before, after = len(np.unique(self.codes)), len(np.unique(joined))
        asked = clusters[0].origin == "declared"
        applied = asked or after >= MIN_UNITS or after == before
        if after < before and not asked:
            rows = sorted({row for cluster in clusters for row in self._rows(cluster)})
            labels = pd.Series([self.study.label(self.samples[row]) for row in rows])
            alike = labels.groupby(joined[rows]).transform("nunique") == 1
            shares_labels = 2 * len(rows) >= len(self.samples) and alike.mean() >= _ONE_LABEL
            usual = pdtrc(before - after - 1, _LOOK_ALIKES * before) > _RARELY
            by_chance = clusters[0].origin == "profiles" and bool(usual)
            self.groupings.append(
                Grouping(clusters[0].kind, len(rows), after, applied, shares_labels, by_chance)
            )
        if applied:
            self.codes = joined
            self.clusters += clusters

    def take_equal(self, names: Iterable[Hashable | None], kind: str, origin: Origin = "metadata") -> None:
        """Joins the samples that have one name; None joins nothing."""
        members: dict[Hashable, list[tuple[str, str]]] = {}
        for sample, name in zip(self.samples, names, strict=True):
            if name is not None:
                members.setdefault(name, []).append((self.study.id, sample))
        self.take([Cluster(tuple(keys), kind, origin) for keys in members.values() if len(keys) > 1])

    def take_column(self, column: Column, kind: str, origin: Origin = "metadata") -> None:
        shared = (column.sizes > 1) & (column.values != "none")
        if origin != "declared" and len(column.values) >= MIN_UNITS:
            # A word or a code that is far commoner than the others stands for "none". `P07` never does.
            usual = max(_FILLER_TIMES * np.median(column.sizes), _FILLER_SHARE * len(column.codes))
            shared &= (column.sizes <= usual) | ~column.values.str.fullmatch(_FILLER)
        if shared.any():
            self.take_equal(np.where(column.where(shared), column.codes, np.array(None)), kind, origin)


def by_study(groups: Iterable[Joining]) -> dict[str, list[Joining]]:
    """Each group, under every study that it has a sample of."""
    found: dict[str, list[Joining]] = {}
    for group in groups:
        for study in {study for study, _ in group.members}:
            found.setdefault(study, []).append(group)
    return found


def _kept_by_people(study: StudyState, samples: list[str]) -> list[list[str | None]]:
    """The values that do not change between a person's samples."""
    sex = study.covariate_named("sex")
    traits = [[study.value(sex, sample) for sample in samples]] if sex else []
    if study.config.label_of == "subject":
        traits.append([study.label(sample) for sample in samples])
    return traits


def _unnamed_clusters(study: StudyState, table: pd.DataFrame) -> Iterator[str]:
    """Columns whose heading says nothing, but whose many small groups each have one label."""
    unexplained = [heading for heading, found in study.roles.items() if found == ColumnRole("trait")]
    label = None
    for heading in sorted(unexplained):
        column = Column.of(table[heading])
        if not could_be_people(column) or column.where(column.sizes > 1).mean() < 0.5:
            continue
        if column.has_fractions or headings.covariate_named(heading):
            continue
        label = label or Column.of([study.label(sample) for sample in table.index])
        if len(label.values) < 2 or not hold_together(column, [label]):
            continue
        # Equal scores also share a label, where a high score is the diagnosis.
        if not column.is_numeric or auc_by_size(label.codes == 0, column) < MIN_AUC:
            yield heading


def _take_columns(units: Units, table: pd.DataFrame) -> None:
    study = units.study
    for heading in list(_unnamed_clusters(study, table)):
        study.roles[heading] = ColumnRole("cluster")
    asked = {heading.casefold() for heading in study.config.columns}
    read = {name.casefold() for field in ("subject", "cluster") for name in study.config.columns_of(field)}
    naming = [h for h, found in study.roles.items() if found.role in ("person", "cluster")]
    for heading in sorted(
        naming, key=lambda h: (h.casefold() not in asked, study.roles[h].role != "person", h)
    ):
        if heading.casefold() in asked:
            units.take_column(Column.of(table[heading]), f"the column {heading}", "declared")
        elif heading.casefold() not in read:
            units.take_column(Column.of(table[heading]), f"the column {heading}")


def _free_names(study: StudyState, table: pd.DataFrame, traits: list[list[str | None]]) -> Iterator[str]:
    """File names and descriptions that hold the person as an id does, by a glance at both ends of each."""
    for heading, found in sorted(study.roles.items()):
        if found == ColumnRole("ignore") and table[heading].nunique() > MIN_UNITS:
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
                parts_of(cells, part.extract), f"a part of {name} that seems to name the person"
            )


def _take_repeats(units: Units) -> None:
    """Looks at one sample of each unit, so that strangers of one age are not joined once people are known."""
    study = units.study
    _, firsts = np.unique(units.codes, return_index=True)
    samples = [units.samples[row] for row in firsts]
    covariates = study.covariates(samples)
    if covariates.empty:
        return
    study.repeats = screen_repeats(covariates.assign(label=[study.label(sample) for sample in samples]))
    if study.repeats and study.repeats.fired:
        combinations = study.repeats.combinations
        names = dict(zip(firsts[combinations.index], combinations, strict=True))
        units.take_equal(map(names.get, range(len(units.samples))), "repeated covariates")


def group_study(study: StudyState, groups: Iterable[Group], by_profiles: Iterable[Cluster]) -> Units:
    """Takes in what the study file declares, then columns, ids, covariates and profiles."""
    units = Units(study, groups)
    if study.config.fields.cluster:
        stated = (study.value("cluster", sample) for sample in units.samples)
        units.take_equal((name and name.casefold() for name in stated), "`cluster`", "declared")
    table = study.columns(units.samples)
    _take_columns(units, table)
    # A `subject` that differs for every sample is often just the sample's id.
    people = [person for sample in units.samples if (person := study.person(sample))]
    if len(set(people)) == len(people):
        _take_id_parts(units, table)
    if not study.config.fields.subject:
        _take_repeats(units)
    by_kind: dict[str, list[Cluster]] = {}
    for cluster in by_profiles:
        by_kind.setdefault(cluster.kind, []).append(cluster)
    for kind in sorted(by_kind):
        units.take(by_kind[kind])
    return units
