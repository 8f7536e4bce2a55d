"""Does something other than the condition give the label away?"""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from cohort_audit.contracts import headings
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.batches import PROFILE_FILE
from cohort_audit.contracts.columns.leaning import GIVES_AWAY, PARTLY, RECORDED, SLIGHTLY, marks
from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.findings import (
    Finding,
    NotApplicable,
    NotCheckable,
    Observation,
    each_study,
    rule,
)
from cohort_audit.contracts.site.judge import apparent_sites
from cohort_audit.contracts.state import Leans, ProjectState, StudyState
from cohort_audit.contracts.values.subsets import compared
from cohort_audit.contracts.wording import listed

_RISK = "so a model may learn the batch instead of the condition"


def _way_out(study: StudyState, heading: str) -> str:
    """The line that keeps the batches which hold both labels."""
    cells = study.columns(study.labelled)[heading].fillna("")
    if heading == PROFILE_FILE:
        return f"The files are {listed(sorted(set(cells) - {''}))}"
    labels = pd.Series(list(map(study.label, study.labelled)), cells.index)
    batch = cells.str.casefold()
    rarer = pd.crosstab(batch, labels).min(axis=1)
    if not rarer.any():
        return "No batch holds both labels"
    kept, which = rarer.index[rarer > 0], "batches that hold"
    if rarer.all():  # to keep them all would change nothing
        kept, which = [rarer.idxmax()], "batch that has most of"
    chosen = study.config.select | {heading: sorted(set(cells[batch.isin(kept)]))}
    entries = (
        f"{toml_text(name)} = [{', '.join(map(toml_text, values))}]" for name, values in chosen.items()
    )
    return f"To use only the {which} both labels: select = {{ {', '.join(entries)} }}"


def _of_batch(study: StudyState, name: str, what: str) -> Finding:
    message, is_column = f"{what}, {_RISK}", name in study.roles
    told = f"{message}. {_way_out(study, name)}" if is_column else message
    columns = (name,) if is_column and name != PROFILE_FILE and not study.roles[name].declared else ()
    is_private = name != PROFILE_FILE or study.records.personal
    published = message if is_private else ""
    return Finding(study.id, None, told, spoils=True, if_kept="spoils", columns=columns, published=published)


@rule(
    "label.batch",
    "warning",
    "Something technical (plate, kit, run, date, centre, project, instrument, read length) follows the "
    "label. It is a violation where it all but gives the label away.",
    'Use only batches that hold both labels, or decide action = "keep": the run goes on, but the study '
    'supports no verdict. If the column is not technical, give its role under [columns]: NAME = "outcome".',
)
@each_study
def batch(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.leans is None:
        yield NotApplicable(study.id, "it takes both cases and controls")
        return
    batches = study.leans.batches
    if not batches and not any(headings.mentions(heading, "batch") for heading in study.roles):
        yield NotCheckable(study.id, "the metadata has no column of plates, kits, runs, dates or centres")
    strong = [lean for lean in batches if lean.auc >= PARTLY]
    for lean in strong:
        is_sure = lean.p * len(project.studies) < A_SCREEN
        stops = lean.auc >= GIVES_AWAY and lean.how != RECORDED and is_sure
        yield replace(_of_batch(study, lean.name, lean.message), escalated=stops)
    for lean in () if strong else batches:
        if lean.one_sided:
            message = (
                f"one value of {lean.name} holds a fifth or more of one label and hardly any of the other"
            )
            yield _of_batch(study, lean.name, message)
        elif lean.auc >= SLIGHTLY:
            yield Finding(study.id, None, f"{lean.message}, so that much of a model's AUC may be the batch")


def _undeclared(study: StudyState, leans: Leans) -> Iterator[Finding]:
    if one_class := sorted(heading for heading, found in study.roles.items() if found.kind == "one class"):
        message = f"recorded under one label only, and so left out of the baselines: {', '.join(one_class)}"
        yield Finding(study.id, None, message)
    if separating := [lean for lean in leans.unexplained if lean.auc >= GIVES_AWAY]:
        name = toml_text(separating[0].name)
        message = (
            f"{'; '.join(lean.message for lean in separating)}. Say under [columns] whether such a column "
            f'restates the diagnosis ({name} = "outcome") or confounds it ({name} = "trait")'
        )
        yield Finding(study.id, None, message, spoils=True, columns=tuple(lean.name for lean in separating))
    partly = [
        f"{lean.name} (AUC {lean.auc:.2f})" if lean.auc >= PARTLY else lean.name
        for lean in leans.unexplained
        if lean.auc < GIVES_AWAY and (lean.auc >= PARTLY or lean.one_sided)
    ]
    if partly:
        message = (
            f"partly following the label, and in no baseline: {', '.join(partly)}. Under [columns], "
            '"trait" adds a column to the baselines, and "outcome" says that it is part of the diagnosis'
        )
        yield Finding(study.id, None, message)
    for heading in leans.medication:
        message = (
            f"{heading} looks like medication, and differs widely between cases and controls, so a model may "
            "learn the drug instead of the condition. It joins the baselines only if it is declared"
        )
        yield Finding(study.id, None, message)


def _two_countries(study: StudyState) -> str | None:
    name, countries = study.covariate_named("country") or "", dict[str | None, set[str]]()
    for sample in study.labelled:
        countries.setdefault(study.label(sample), set()).add((study.value(name, sample) or "").title())
    cases, controls = (sorted(filter(None, countries[label])) for label in ("case", "control"))
    if not (cases and controls) or set(cases) & set(controls):
        return None
    return f"the cases all come from {listed(cases, 3)} and the controls from {listed(controls, 3)}"


def _covariates(study: StudyState, leans: Leans) -> Iterator[Finding]:
    # Verdicts hold depth equal. "Tumour" against "normal" is the diagnosis, and "oral" may be any specimen.
    harmless = {"depth", *(heading for heading, found in study.roles.items() if found.kind == "depth")}
    if not all((specimen := study.specimen(sample)) and not specimen.generic for sample in study.labelled):
        harmless.add("specimen")
    for lean in leans.covariates:
        if lean.auc >= GIVES_AWAY:
            what = _two_countries(study) if lean.name == study.covariate_named("country") else None
            message = f"{what or lean.message}, so a model may learn {lean.name} instead of the condition"
            yield Finding(study.id, None, message, spoils=lean.name not in harmless)


def _two_body_sites(study: StudyState, project: ProjectState) -> Iterator[Finding]:
    """Where no specimen is stated, `profile.site` has nothing to hold the profiles against."""
    table = study.records.profiles
    if not table or not table.genera or any(map(study.named_specimens, study.active)):
        return
    if chosen := compared(study, project):
        sites = apparent_sites(study.profiles(chosen.samples))
        gut, oral = (marks(chosen.labels, (sites == site).to_numpy(), 2, times=2) for site in ("gut", "oral"))
        if any(gut) and gut == oral[::-1]:
            message = (
                "the profiles of one label look like stool and those of the other like the mouth, so a model "
                "may learn the body site instead of the condition. State `specimen` under [fields]"
            )
            yield Finding(study.id, None, message, spoils=True)


@rule(
    "label.confounded",
    "warning",
    "A study has one class only, or a covariate, medication, specimen type, depth or any other column "
    "follows the label.",
    "Read the study's AUC beside the `baselines` analysis: the model may be learning this instead. If an "
    'undeclared column is part of the diagnosis, say so under [columns]: NAME = "outcome".',
)
@each_study
def confounded(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if not study.labelled:
        yield NotApplicable(study.id, "no sample has a label")
    elif (leans := study.leans) is None:
        message = f"all {len(study.labelled):,} samples have one label, so the study's identity gives it away"
        yield Finding(study.id, None, message, spoils=True)
    else:
        yield from (*_undeclared(study, leans), *_covariates(study, leans), *_two_body_sites(study, project))
        if not leans.covariates and not any(found.role == "trait" for found in study.roles.values()):
            yield NotCheckable(study.id, "no covariate, specimen type or depth varies")
