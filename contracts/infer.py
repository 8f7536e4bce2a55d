"""What the files do not say: who is one person, and how each column lies against the label.

Each step takes the project and gives a new one. The rules only read the result.
"""

from dataclasses import replace

import numpy as np

from cohort_audit.contracts import headings
from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.columns import batches
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.leaning import GIVES_AWAY, PARTLY, RECORDED, SLIGHTLY, Lean, leans, marks
from cohort_audit.contracts.columns.meaning import Diagnosis, measures_the_patient
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.graph import Bar, Tie, by_study, unit_numbers
from cohort_audit.contracts.people.declared import declared_ties
from cohort_audit.contracts.state import Leans, ProjectState, StudyState

_HARMLESS = ("outcome", "ignore")
_NOT_TAKEN = r"0|0\.0|n|no|false|never|neg(ative)?|absent|un(treated|medicated)|no\W.*|.*na[iï]ve"


def with_declared_ties(project: ProjectState) -> ProjectState:
    return replace(project, ties=tuple(declared_ties(project)))


def with_leans(project: ProjectState) -> ProjectState:
    # Groups of like profiles may be the very batches that are looked for, so they do not count here.
    ties = by_study(tie for tie in project.ties if (tie.bar, tie.kind) != (Bar.FOLD, "profile"))
    studies = {
        study.id: _with_leans(study, ties.get(study.id, []), project.config.target) for study in project
    }
    return replace(project, studies=studies)


def _with_leans(study: StudyState, ties: list[Tie], target: str) -> StudyState:
    samples = study.labelled
    is_case = np.array([study.label(sample) == "case" for sample in samples], dtype=bool)
    if is_case.all() or not is_case.any():
        return study
    labels = Labels(is_case, unit_numbers([(study.id, sample) for sample in samples], ties))
    table, roles = study.columns(samples), dict(study.roles)
    raw = np.array([(study.evidence("label", sample)[0].raw_value or "").casefold() for sample in samples])
    own = study.config.columns_of("label")
    diagnosis = Diagnosis(is_case, (set(raw[is_case]), set(raw[~is_case])), [target, *own])

    def columns(role: str, kind: str = "") -> dict[str, Column]:
        return {h: Column.of(table[h]) for h, found in sorted(roles.items()) if found[:2] == (role, kind)}

    overruled = {heading.casefold() for heading in study.config.columns}
    technical = columns("batch") | {
        f"the batch named in {heading}": part
        for heading, found in sorted(roles.items())
        if found.role == "ignore" and heading.casefold() not in overruled
        if (part := batches.named_in(heading, table[heading]))
    }
    of_batches = leans(labels, technical)
    for lean in of_batches:
        is_open = lean.auc >= SLIGHTLY and lean.name in roles and not roles[lean.name].declared
        # A date that one label alone has, as of an intubation, is an event of the illness.
        is_event = is_open and lean.one_class and technical[lean.name].is_date
        if is_event and not headings.is_technical(lean.name):
            roles[lean.name] = ColumnRole("outcome", "one class")
            del technical[lean.name]
        elif is_open and diagnosis.is_spelled_by(lean.name, technical[lean.name], whole=True):
            roles[lean.name] = ColumnRole("outcome")
            del technical[lean.name]
    of_batches = [lean for lean in of_batches if lean.name in technical]
    if all(lean.auc < PARTLY for lean in of_batches):
        of_batches += [lean for lean in leans(labels, batches.derived(technical)) if lean.auc >= PARTLY]

    traits = {heading: column for heading, column in columns("trait").items() if not roles[heading].declared}
    of_traits, signs = leans(labels, traits), columns("outcome")
    for lean in of_traits:
        name, is_open = lean.name, roles[lean.name] == ColumnRole("trait")
        if lean.one_class:
            roles[name] = roles[name]._replace(role="outcome", kind="one class")
        elif is_open and _numbers_the_units(name, traits[name], labels):
            roles[name] = ColumnRole("ignore")
        elif is_open and (lean.auc >= PARTLY or lean.one_sided):
            if diagnosis.is_echoed_by(name) or diagnosis.is_spelled_by(name, traits[name]):
                roles[name] = ColumnRole("outcome")
            elif lean.auc >= GIVES_AWAY and measures_the_patient(name, traits[name]):
                roles[name], signs[name] = ColumnRole("outcome"), traits[name]
    signs = {h: c for h, c in signs.items() if not roles[h].declared and measures_the_patient(h, c)}
    covariates = _of_covariates(replace(study, roles=roles), labels, columns("batch", "depth"))
    if _is_about_weight(diagnosis, covariates):
        covariates = [lean for lean in covariates if not headings.mentions(lean.name, "weight")]
        weights = (h for h in traits if headings.is_covariate(h, "bmi"))
        roles |= {heading: roles[heading]._replace(role="outcome") for heading in weights}

    of_signs = [lean for lean in leans(labels, signs) if lean.how != RECORDED]
    answered = overruled - {name.casefold() for name in own}
    waived = {
        h: Column.of(table[h])
        for h in sorted(roles)
        if h.casefold() in answered and roles[h].role in _HARMLESS
    }
    drugs = columns("outcome", "medication")
    drugs = {h: c for h, c in drugs.items() if not diagnosis.is_spelled_by(h, c)}
    study = replace(study, roles=roles)
    found = Leans(
        batches=of_batches,
        unexplained=[lean for lean in of_traits if roles[lean.name] == ColumnRole("trait")],
        covariates=covariates,
        medication=_taken_by_cases(labels, drugs),
        picture=[lean for lean in (*leans(labels, waived), *of_signs) if lean.auc >= GIVES_AWAY],
    )
    return replace(study, leans=found)


def _numbers_the_units(heading: str, column: Column, labels: Labels) -> bool:
    """A second id of each person. Like the first, it may well run through the cases first."""
    if not headings.is_id(heading):
        return False
    pairs = set(zip(column.codes, labels.unit, strict=True))
    return len(pairs) == len(column.values) == len(set(labels.unit))


def _is_about_weight(diagnosis: Diagnosis, covariates: list[Lean]) -> bool:
    """BMI defines the label if the label says so, or if one cut through it gives the label."""
    is_cut = any(lean.auc == 1 and headings.mentions(lean.name, "weight") for lean in covariates)
    return is_cut or any(headings.mentions(text, "weight") for text in diagnosis.texts)


def _of_covariates(study: StudyState, labels: Labels, depths: dict[str, Column]) -> list[Lean]:
    """With the specimen and the depth, and without those that are judged as batches."""
    samples = study.labelled
    technical = {heading.casefold() for heading, found in study.roles.items() if found[:2] == ("batch", "")}
    read = {
        name: {column.casefold() for column in study.config.columns_of(name)}
        for name in study.config.covariates
    }
    table = study.covariates(samples).drop(columns=[name for name in read if read[name] & technical])
    table["specimen"] = [study.specimen_name(sample) for sample in samples]
    table["depth"] = [study.reads(sample) for sample in samples]
    columns = {str(name): Column.of(cells) for name, cells in table.items()}
    return leans(labels, columns | ({} if columns["depth"].varies else depths))


def _taken_by_cases(labels: Labels, columns: dict[str, Column]) -> list[str]:
    """The columns of drugs that cases take twice as often, or of which some value marks the cases."""

    def marks_cases(column: Column) -> bool:
        takes = column.where(~column.values.str.fullmatch(_NOT_TAKEN))
        return marks(labels, takes, len(columns), times=2)[0]

    one_sided = {lean.name for lean in leans(labels, columns) if lean.one_sided}
    return [heading for heading, column in columns.items() if marks_cases(column) or heading in one_sided]
