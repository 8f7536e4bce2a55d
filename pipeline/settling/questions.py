"""What is open in a project, as questions with their evidence."""

import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from cohort_audit.contracts.cells.evidence import extracted
from cohort_audit.contracts.cells.maps import ValueMap
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.leaning import FEW_LEVELS
from cohort_audit.contracts.declarations.base import as_list
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import UNCHOSEN, StudyFile
from cohort_audit.contracts.state import StudyState
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.drafting.columns import RawColumn
from cohort_audit.pipeline.drafting.labels import LabelCandidate, label_candidates
from cohort_audit.pipeline.drafting.toml import shown, tally
from cohort_audit.pipeline.files import editing
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report.build import finding_groups
from cohort_audit.pipeline.report.findings import example_line, few
from cohort_audit.pipeline.run.examine import examine
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.layout import study_files
from cohort_audit.registry.metadata import join_metadata
from cohort_audit.registry.project_files import (
    DeclaredStudy,
    parse_document,
    read_document,
    read_project_file,
)

_EXCLUDE = {"exclude": "its samples are left out"}
_ROLES = {
    "outcome": "it restates the diagnosis, or follows from it; verdicts stand",
    "trait": "it is a confounder of the people; it joins the baselines",
    "batch": "it is technical: where, when or how samples were handled",
    "ignore": "it has no bearing on the profiles; verdicts stand",
}


@dataclass(frozen=True)
class Question:
    text: str
    """Studies that share a question have the same text."""
    evidence: str
    choices: Mapping[str, str]
    """Each with its meaning. With none, the answer is the user's own words."""
    write: Callable[[str], None]


def _unchosen(document: Mapping[str, Any]) -> bool:
    label = document.get("fields", {}).get("label", [])
    maps = (source.get("map", {}) for source in as_list(label) if isinstance(source, dict))
    return label == UNCHOSEN or any(UNCHOSEN in own.values() for own in maps)


def _write_column(path: Path, candidates: Mapping[str, LabelCandidate], name: str) -> None:
    chosen, label = candidates[name], tomlkit.inline_table()
    label.update({"column": name} | ({"extract": chosen.extract} if chosen.extract else {}))
    label["map"] = tomlkit.inline_table()
    label["map"].update(dict.fromkeys(chosen.counts, UNCHOSEN))
    with editing(path) as document:
        document["fields"]["label"] = label


def _write_label(path: Path, source: int, value: str, label: str) -> None:
    with editing(path) as document:
        as_list(document["fields"]["label"])[source]["map"][value] = label


def _write_role(path: Path, column: str, role: str) -> None:
    with editing(path) as document:
        document.setdefault("columns", tomlkit.table())[column] = role


def _write_decision(path: Path, block: str, reason: str) -> None:
    [decision] = tomlkit.parse(f"{block}\n")["decisions"].body
    decision["reason"] = reason
    with editing(path) as document:
        decisions = document.setdefault("decisions", tomlkit.aot())
        decisions.append(decision if isinstance(decisions, tomlkit.items.AoT) else decision.unwrap())


def _of_label(path: Path, root: Path, mirrors: Sequence[Path], project: ProjectFile) -> Iterator[Question]:
    file, document = read_document(path, root)
    if not _unchosen(document):
        return
    label = document["fields"].pop("label")
    study = DeclaredStudy(file, parse_document(file, document, StudyFile))
    inputs, profiles = Inputs(root, mirrors), study.config.profiles
    joined = join_metadata(
        study, inputs, inputs.many(profiles.file, file, "profiles.file") if profiles else ()
    )
    rows = [row for row in range(len(joined.keys)) if row not in joined.unselected]
    if label == UNCHOSEN:
        columns = [RawColumn(str(name), list(cells)) for name, cells in joined.every_column(rows)[0].items()]
        found = {one.column.name: one for one in label_candidates(columns, [], [], project.target)}
        choices = {name: tally(one.counts) for name, one in found.items()}
        if choices:
            text = f"Which column of {study.config.id} holds the label?"
            yield Question(text, "", choices, partial(_write_column, path, found))
        return
    for number, source in enumerate(as_list(label)):
        cells = joined.cells(source["column"], "fields.label") if "column" in source else []
        cells = [extracted(source.get("extract", "(.*)"), cells[row]) or "" for row in rows if cells]
        for value in (value for value, said in source.get("map", {}).items() if said == UNCHOSEN):
            matches = ValueMap({value: value or "empty"}, file.name)
            evidence = f"{study.config.id}: {count(sum(bool(matches.get(cell)) for cell in cells), 'sample')}"
            text = f"What is {shown(value)} in the column {source.get('column', 'of labels')}?"
            groups = {group: "" for one in project.comparisons for group in (*one.cases, *one.controls)}
            if project.contrasts and value.strip() and not set(value) & set("*?<>"):
                groups.setdefault(value, "a group of its own, which no contrast compares")
            yield Question(text, evidence, groups | _EXCLUDE, partial(_write_label, path, number, value))


def _against_label(study: StudyState, heading: str) -> str:
    cells = study.columns(study.labelled)[heading].reset_index(drop=True).rename(None)
    labels, column = pd.Series(list(map(study.label, study.labelled))), Column.of(cells)
    if column.is_numeric and len(column.values) > FEW_LEVELS:
        table = pd.Series(column.by_row).groupby(labels).agg(["min", "median", "max"]).T
    else:
        table = pd.crosstab(cells.map(shown), labels).rename_axis(index=None, columns=None)
        is_shown = table.sum(axis=1).rank(method="first", ascending=False) <= FEW_LEVELS
        table = table.groupby(table.index.where(is_shown, "other values")).sum()
    return f"{study.id}:\n{table.to_string()}"


def _of_findings(project: Path, mirrors: Sequence[Path]) -> Iterator[Question]:
    examined = examine(project, mirrors, enforce_lock=False)
    root, state, findings = examined.declared.root, examined.review.project, examined.review.findings.items
    asked = ((one.study or "", heading) for _, one in findings if not one.kept for heading in one.columns)
    for id, heading in dict.fromkeys(asked):
        write = partial(_write_role, root / state.studies[id].records.file, heading)
        text = f"The column {heading} follows the label. What is it?"
        yield Question(text, _against_label(state.studies[id], heading), _ROLES, write)
    # One decision settles a finding in every contrast.
    offers = {(group.decision_file, group.decision): group for group in finding_groups(findings, state)}
    for group in (group for group in offers.values() if group.decision):
        [decision] = tomllib.loads(group.decision)["decisions"]
        what = "exclude these samples" if decision["action"] == "exclude" else "go on as it is"
        evidence = [f"{group.study} ({count(group.count, 'finding')}):", *map(example_line, few(group, 6))]
        write = partial(_write_decision, root / group.decision_file, group.decision)
        yield Question(f"{group.rule}: to {what}, give your reason.", "\n".join(evidence), {}, write)


def open_questions(project: Path, mirrors: Sequence[Path]) -> list[list[Question]]:
    """Those that several studies share stand together. Without every label, no rule can be asked about."""
    file, config = read_project_file(project)
    paths = study_files(file.path, config.studies)
    found = [one for path in paths for one in _of_label(path, file.path.parent, mirrors, config)]
    return list(grouped((one.text, one) for one in found or _of_findings(project, mirrors)).values())
