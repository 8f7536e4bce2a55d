"""A role for each column, from its heading and its cells. No label is needed, so `add` can draft from it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.identifiers import PROJECT_ACCESSION
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.declarations.study import Role, StudyFile
from cohort_audit.contracts.graph import FEWEST_UNITS

Kind = Literal["", "sample", "depth", "medication", "one class"]
_MAX_VISITS = 6  # the typical sample of a study of people shares its person with no more
_ARCHIVE_SAMPLE = r"(sam[ned][a-z]?|[sed]rs)\d+"
_INSTRUMENT = r".*(illumina|(mi|hi|nova|next)seq|ion torrent|454 gs|pacbio|minion|nanopore).*"


class ColumnRole(NamedTuple):
    role: Role
    kind: Kind = ""
    """`sample`: it names samples. `depth`: it counts reads. `one class`: only one label has it."""
    covariate: str | None = None
    """The name under which it joins the baselines without an entry in `[covariates]`."""
    declared: bool = False


def _holds_names(column: Column) -> bool:
    """`patient` may as well hold yes and no, and `pt` a clotting time."""
    return not column.has_fractions and (len(column.values) > 3 or column.mostly(r".*(\D\d|\d\d).*"))


def _has_many_small_groups(column: Column) -> bool:
    """The typical sample shares its value with a few others at most."""
    return (
        len(column.values) >= FEWEST_UNITS and np.median(np.repeat(column.sizes, column.sizes)) <= _MAX_VISITS
    )


def _is_serial(heading: str, column: Column) -> bool:
    """Ids and row numbers. They often run through the cases first, which says nothing about the samples."""
    if not column.is_unique or column.is_date or column.has_fractions or len(column.values) < 4:
        return False
    if column.is_numeric and headings.names(heading, "order"):
        return False
    if not column.is_numeric or headings.is_numbering(heading) or headings.words(heading) in ("", "x", "run"):
        return True
    return bool(np.nanmax(column.numbers) - np.nanmin(column.numbers) < 1.5 * len(column.values))


def _is_batch(heading: str, column: Column) -> bool:
    # `study_id` and `hospital_number` as often number the people.
    numbering = headings.is_numbering(heading) and not headings.mentions(heading, "batch")
    if numbering and _has_many_small_groups(column):
        return False
    if headings.names(heading, "order"):
        return True
    if (
        headings.is_technical(heading)
        or column.mostly(PROJECT_ACCESSION.pattern.lower())
        or column.mostly(_INSTRUMENT)
    ):
        return True
    return column.is_date and not headings.mentions(heading, "clinical")


def _role(heading: str, column: Column) -> ColumnRole:
    if headings.covariate_named(heading) and len(column.values):
        return ColumnRole("trait")
    if not column.varies:
        return ColumnRole("ignore")
    if headings.names(heading, "person") and _holds_names(column):
        return ColumnRole("person")
    if _holds_names(column) and (
        headings.names(heading, "cluster")
        or (headings.numbers(heading, "cluster") and _has_many_small_groups(column))
    ):
        return ColumnRole("cluster")
    if headings.names(heading, "sample") or column.mostly(_ARCHIVE_SAMPLE):
        if column.is_unique:
            return ColumnRole("ignore", "sample")
        if _has_many_small_groups(column):  # several runs of one specimen
            return ColumnRole("person", "sample")
    # `tcga_case_id` is probably the person, and `fmt_donor_id` is not. Either way, its samples share a fold.
    if headings.numbers(heading, "person") and _has_many_small_groups(column) and not column.is_unique:
        return ColumnRole("cluster")
    if headings.names(heading, "depth") and len(column.values) > 2:
        return ColumnRole("batch", "depth")
    if _is_serial(heading, column) and column.known.mean() > 0.9:
        return ColumnRole("ignore")
    if headings.mentions(heading, "medication") and not headings.mentions(heading, "batch"):
        return ColumnRole("outcome", "medication")
    if _is_batch(heading, column):
        return ColumnRole("batch")
    if headings.names(heading, "outcome") or headings.mentions(heading, "outcome"):
        return ColumnRole("outcome")
    return ColumnRole("trait")


def _with_covariates(
    roles: dict[str, ColumnRole], columns: Mapping[str, Column], taken: set[str]
) -> dict[str, ColumnRole]:
    """Names the best column for each usual covariate that is not `taken`."""
    rivals: dict[str, list[tuple[bool, bool, int, str]]] = {}
    for heading, found in roles.items():
        if found.role == "trait" and (named := headings.covariate_named(heading)):
            name, rank = named
            column = columns[heading]
            sparse, coded = column.known.mean() < 0.5, name == "sex" and column.is_numeric
            rivals.setdefault(name, []).append((bool(sparse), coded, rank, heading))
    best = {min(ranked)[-1]: name for name, ranked in rivals.items() if name not in taken}
    return {heading: found._replace(covariate=best.get(heading)) for heading, found in roles.items()}


def find_roles(columns: Mapping[str, Column]) -> dict[str, ColumnRole]:
    """By heading. A column that nothing else explains is a `trait`."""
    return _with_covariates({h: _role(h, column) for h, column in columns.items()}, columns, set())


def declared_covariates(config: StudyFile) -> set[str]:
    """The usual covariates that the study file already reads under some name, or makes its label of."""
    read = (name for field in ("label", *config.covariates) for name in config.columns_of(field))
    return {named[0] for name in (*config.covariates, *read) if (named := headings.covariate_named(name))}


def _declared_roles(config: StudyFile, found: Mapping[str, ColumnRole]) -> dict[str, Role]:
    """By the names that the study file uses, as is `found`. A later entry overrules an earlier."""
    roles: dict[str, Role] = {name: found[name].role for name in config.used_columns}
    for block in config.metadata:
        roles[block.key] = "person" if found[block.key].role == "person" else "ignore"
    for covariate in sorted(config.covariates):
        for name in config.columns_of(covariate):
            technical = headings.is_technical(covariate) or found[name].role == "batch"
            roles[name] = "batch" if technical else "trait"
    roles |= {s.column: "cluster" for s in config.fields.cluster if s.column and not s.extract}
    roles |= {s.column: "person" for s in config.fields.subject if s.column and not s.extract}
    for name in config.columns_of("label"):
        roles[name] = "outcome"
    return roles | config.columns


def study_roles(table: pd.DataFrame, config: StudyFile, spelled: Mapping[str, str]) -> dict[str, ColumnRole]:
    """As `find_roles`, under what the study file says. `spelled` gives the heading for each name in it."""
    columns = {str(heading): Column.of(cells) for heading, cells in table.items()}
    roles = {heading: _role(heading, column) for heading, column in columns.items()}
    found = {name: roles[heading] for name, heading in spelled.items()}
    for name, role in _declared_roles(config, found).items():
        is_kept = role == found[name].role and name not in (*config.columns, *config.columns_of("label"))
        roles[spelled[name]] = ColumnRole(role, found[name].kind if is_kept else "", declared=True)

    taken = declared_covariates(config)
    countries = (c for h, c in columns.items() if headings.is_covariate(h, "country"))
    if config.country and all(len(column.values) < 2 for column in countries):
        taken.add("country")  # as the study file spells it
    roles = _with_covariates(roles, columns, taken)
    read = {spelled[name] for covariate in config.covariates for name in config.columns_of(covariate)}
    for name, role in config.columns.items():
        heading = spelled[name]
        if role == "trait" and heading not in read and roles[heading].covariate is None:
            roles[heading] = roles[heading]._replace(covariate=config.free_name(heading))
    return roles
