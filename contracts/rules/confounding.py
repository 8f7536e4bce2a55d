"""Does something other than the condition give the label away?"""

from collections.abc import Iterator, Mapping

import numpy as np

from cohort_audit.contracts.columns import batches, headings
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.declarations.decisions import decision_block, toml_text
from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, NotCheckable, Observation, rule
from cohort_audit.contracts.labelled import MAX_LEVELS, Labelled, labelled_studies, varying
from cohort_audit.contracts.rules.sampling import compared
from cohort_audit.contracts.screens.confounding import (
    MIN_AUC,
    RECORDED,
    Confounder,
    differs,
)
from cohort_audit.contracts.screens.site import screen_sites
from cohort_audit.contracts.state import ProjectState, StudyState

_SLIGHTLY = 0.6
_PARTLY = 0.7
"""From this AUC on, a column is enough to make a model of noise look useful."""
_NOT_TAKEN = r"0|0\.0|n|no|none|false|never|neg(ative)?|absent|un(treated|medicated)|no\W.*|.*na[iï]ve"
_GENERIC_WORDS = {
    "disease",
    "status",
    "state",
    "label",
    "group",
    "versus",
    "control",
    "controls",
    "condition",
}


def _batches_in_names(labelled: Labelled) -> dict[str, Column]:
    """In ids, file names and wells, which as wholes tell nothing."""
    study = labelled.study
    overruled = {heading.casefold() for heading in study.config.columns}
    names = [
        h for h, found in study.roles.items() if found.role == "ignore" and h.casefold() not in overruled
    ]
    parts = {f"the batch named in {h}": batches.named_in(h, labelled.table[h]) for h in sorted(names)}
    return varying({name: part for name, part in parts.items() if part})


def _following_batches(labelled: Labelled, columns: dict[str, Column]) -> list[Confounder]:
    """Drops from `columns` those that only restate the diagnosis."""
    roles, following = labelled.study.roles, []
    for found in labelled.screen(columns, _SLIGHTLY):
        is_open = found.name in roles and not roles[found.name].declared
        if is_open and labelled.restates(found.name, columns[found.name], True):
            roles[found.name] = ColumnRole("outcome")
            del columns[found.name]
        else:
            following.append(found)
    if any(found.auc >= _PARTLY for found in following):
        return following
    parts = {f"{heading}, in stretches,": batches.stretches(column) for heading, column in columns.items()}
    derived = {name: part for name, part in parts.items() if part} | batches.combined(columns)
    return labelled.screen(derived, _PARTLY) or following


def _batch_findings(
    labelled: Labelled, project: ProjectState, columns: dict[str, Column]
) -> Iterator[Finding]:
    study, following = labelled.study, _following_batches(labelled, columns)
    risk = "so a model may learn the batch instead of the condition"
    strong = [found for found in following if found.auc >= _PARTLY]
    keeps = project.keeps(study.id, "label.batch")
    for found in strong:
        for ruling in keeps:
            ruling.matched.add(found.name)
        message = f"{found.message}, {risk}"
        if found.auc >= MIN_AUC and found.how != RECORDED and not keeps:
            offer = decision_block("label.batch", "keep")
            yield Finding(study.id, None, message, escalated=True, spoils=True, offer=offer)
        else:
            yield Finding(study.id, None, message, spoils=True)
    if strong:
        return
    one_sided = [
        name
        for name, column in columns.items()
        for rows in (labelled.is_case, ~labelled.is_case)
        if _alone_hold(rows, column, 2 * len(columns))
    ]
    for name in dict.fromkeys(one_sided):
        message = (
            f"one value of {name} holds a fifth or more of one label and hardly any of the other, {risk}"
        )
        for ruling in keeps:
            ruling.matched.add(name)
        yield Finding(study.id, None, message, spoils=True)
    for found in following:
        if found.name not in one_sided:
            yield Finding(study.id, None, f"{found.message}, so that much of a model's AUC may be the batch")


@rule(
    "label.batch",
    "warning",
    "Something technical (plate, kit, run, date, centre, project, instrument, read length) follows the "
    "label. It is a violation where it all but gives the label away.",
    'Use only batches that hold both labels, or decide action = "keep": the run goes on, but the study '
    'supports no verdict. If the column is not technical, give its role under [columns]: NAME = "outcome".',
)
def batch(project: ProjectState) -> Iterator[Observation]:
    for labelled in labelled_studies(project):
        study = labelled.study
        if not labelled.has_both:
            yield NotApplicable(study.id, "it takes both cases and controls")
        elif columns := labelled.columns("batch") | _batches_in_names(labelled):
            yield Checked(study.id)
            yield from _batch_findings(labelled, project, columns)
        elif any(headings.mentions(heading, "batch") for heading in study.roles):
            yield Checked(study.id)  # one plate, one instrument: nothing can follow the label
        else:
            yield NotCheckable(study.id, "the metadata has no column of plates, kits, runs, dates or centres")


def _only_one_class(labelled: Labelled, columns: Mapping[str, Column]) -> Iterator[str]:
    """The columns that are filled in for cases alone, or for controls alone."""
    gapped = {heading: column for heading, column in columns.items() if not column.known.all()}
    for heading, column in gapped.items():
        shares = [column.known[rows].mean() for rows in (labelled.is_case, ~labelled.is_case)]
        fuller = labelled.is_case if shares[0] > shares[1] else ~labelled.is_case
        times = 5 if max(shares) - min(shares) >= 2 * MIN_AUC - 1 else 10
        if differs(fuller, column.known, len(gapped), times):
            yield heading


def _alone_hold(rows: np.ndarray, column: Column, tests: int) -> bool:
    """Whether some of its few values are common in these rows, and all but unknown in the others."""
    if len(column.values) > MAX_LEVELS:
        return False
    values = (column.codes == code for code in range(len(column.values)))
    return any(differs(rows, holds, tests * len(column.values)) for holds in values)


def _medication(labelled: Labelled) -> Iterator[Finding]:
    columns = labelled.columns("outcome", "medication")
    for heading, column in columns.items():
        takes = column.where(~column.values.str.fullmatch(_NOT_TAKEN))
        if differs(labelled.is_case, takes, len(columns), 2) or _alone_hold(
            labelled.is_case, column, len(columns)
        ):
            message = (
                f"{heading} looks like medication, which far more cases than controls take, so a model may "
                "learn the drug instead of the condition. It joins the baselines only if it is declared"
            )
            yield Finding(labelled.study.id, None, message)


def _undeclared(labelled: Labelled, project: ProjectState) -> Iterator[Finding]:
    """Settles the role of each undeclared trait by how it lies against the label."""
    study = labelled.study
    columns = {h: column for h, column in labelled.columns("trait").items() if not study.roles[h].declared}
    one_class = list(_only_one_class(labelled, columns))
    for heading in one_class:
        study.roles[heading] = study.roles[heading]._replace(role="outcome", kind="one class")
    if one_class:
        message = f"recorded under one label only, and so left out of the baselines: {', '.join(one_class)}"
        yield Finding(study.id, None, message)

    others = {h: column for h, column in columns.items() if study.roles[h] == ColumnRole("trait")}
    stems = {
        word[:6]
        for word in set(headings.words(project.config.target).split()) - _GENERIC_WORDS
        if len(word) > 4
    }
    leaning = {found.name: found for found in labelled.screen(others, _PARTLY)}
    separating, partly = [], []
    for heading, column in others.items():
        if heading not in leaning and not _alone_hold(labelled.is_case, column, len(others)):
            continue
        if any(stem in heading.casefold() for stem in stems) or labelled.restates(heading, column):
            study.roles[heading] = ColumnRole("outcome")
        elif heading in leaning and leaning[heading].auc >= MIN_AUC:
            separating.append(leaning[heading])
        else:
            partly.append(f"{heading} (AUC {leaning[heading].auc:.2f})" if heading in leaning else heading)
    if separating:
        name = toml_text(separating[0].name)
        message = (
            f"{'; '.join(found.message for found in separating)}. Say under [columns] whether such a column "
            f'restates the diagnosis ({name} = "outcome") or confounds it ({name} = "trait")'
        )
        yield Finding(study.id, None, message, spoils=True)
    if partly:
        message = (
            f"partly following the label, and in no baseline: {', '.join(partly)}. Under [columns], "
            '"trait" adds a column to the baselines, and "outcome" says that it is part of the diagnosis'
        )
        yield Finding(study.id, None, message)


def _two_body_sites(study: StudyState) -> Iterator[Finding]:
    """Where no specimen is stated, `profile.site` has nothing to hold the profiles against."""
    table = study.records.profiles
    if table is None or table.genera is None or any(map(study.named_specimens, study.active)):
        return
    if (chosen := compared(study)) is None:
        return
    profiles = study.profiles(chosen.samples)

    def looks_like(site: str, and_not: str) -> np.ndarray:
        assert profiles.genera is not None
        declared, counts = [and_not] * len(chosen.samples), profiles.value_unit == "counts"
        return (
            screen_sites(profiles.genera, declared, profiles.totals, counts)["likely_site"] == site
        ).to_numpy()

    gut, oral = looks_like("gut", "oral"), looks_like("oral", "gut")
    if any(
        differs(rows, gut, 2, 2) and differs(~rows, oral, 2, 2) for rows in (chosen.is_case, ~chosen.is_case)
    ):
        message = (
            "the profiles of one label look like stool and those of the other like the mouth, so a model may "
            "learn the body site instead of the condition. State `specimen` under [fields]"
        )
        yield Finding(study.id, None, message, spoils=True)


def _predictors(labelled: Labelled) -> Iterator[Observation]:
    """The covariates, the specimen type and the depth."""
    study, samples = labelled.study, labelled.samples
    technical = {heading.casefold() for heading, found in study.roles.items() if found[:2] == ("batch", "")}
    of_batches = [
        name
        for name in study.config.covariates
        if {c.casefold() for c in study.config.columns_of(name)} & technical
    ]
    table = study.covariates(samples).drop(columns=of_batches)
    table["specimen"] = [study.specimen_name(sample) for sample in samples]
    table["depth"] = [study.reads(sample) for sample in samples]
    columns = varying({str(name): Column.of(cells) for name, cells in table.items()})
    depths = {} if "depth" in columns else labelled.columns("batch", "depth")
    harmless = {"depth", *depths}
    if "specimen" in columns and not all((s := study.specimen(name)) and not s.generic for name in samples):
        harmless.add("specimen")  # "tumour" against "normal" is the diagnosis, and "oral" may be any specimen
    if columns or depths or any(found.role == "trait" for found in study.roles.values()):
        yield Checked(study.id)
    else:
        yield NotCheckable(study.id, "no covariate, specimen type or depth varies")
    for found in labelled.screen(columns | depths):
        message = f"{found.message}, so a model may learn {found.name} instead of the condition"
        yield Finding(study.id, None, message, spoils=found.name not in harmless)


@rule(
    "label.confounded",
    "warning",
    "A study has one class only, or a covariate, medication, specimen type, depth or any other column "
    "follows the label.",
    "Read the study's AUC beside the `baselines` analysis: the model may be learning this instead. If an "
    'undeclared column is part of the diagnosis, say so under [columns]: NAME = "outcome".',
)
def confounded(project: ProjectState) -> Iterator[Observation]:
    for labelled in labelled_studies(project):
        study = labelled.study
        if not labelled.samples:
            yield NotApplicable(study.id, "no sample has a label")
        elif not labelled.has_both:
            count = sum(study.label(sample) in ("case", "control") for sample in study.active)
            message = f"all {count:,} samples have one label, so the study's identity gives it away"
            yield Finding(study.id, None, message, spoils=True)
        else:
            yield from _undeclared(labelled, project)
            yield from _medication(labelled)
            yield from _predictors(labelled)
            yield from _two_body_sites(study)
