"""Reads audit.toml and its study files, and checks that they fit together."""

import hashlib
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from cohort_audit.contracts.declarations.decisions import Decision
from cohort_audit.contracts.declarations.project import ProjectFile, ResultFile
from cohort_audit.contracts.declarations.study import StudyFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.messages import explain_invalid, suggestion
from cohort_audit.contracts.rules import RULES, results
from cohort_audit.registry.groups import Groups
from cohort_audit.registry.layout import find_project_file, relative_name, study_files
from cohort_audit.registry.sources import SourceFile

Model = TypeVar("Model", bound=BaseModel)
FORMAT_VERSION = 1


@dataclass(frozen=True)
class DeclaredStudy:
    file: SourceFile
    config: StudyFile


@dataclass(frozen=True)
class DeclaredProject:
    file: SourceFile
    config: ProjectFile
    studies: tuple[DeclaredStudy, ...]

    @property
    def root(self) -> Path:
        return self.file.path.parent


def read_document(path: Path, root: Path) -> tuple[SourceFile, dict[str, Any]]:
    name, content = relative_name(path, root), path.read_bytes()
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: not valid TOML: {error}. Mend that line; text needs quotes.") from error
    version = document.get("format", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{name}: format {version} is newer than this release reads. Upgrade cohort-audit.")
    return SourceFile(path, name, hashlib.sha256(content).hexdigest()), document


def parse_document(file: SourceFile, document: dict[str, Any], model: type[Model]) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(explain_invalid(error, model, file.name)) from error


def _read(path: Path, root: Path, model: type[Model]) -> tuple[SourceFile, Model]:
    file, document = read_document(path, root)
    return file, parse_document(file, document, model)


def read_project_file(project: Path) -> tuple[SourceFile, ProjectFile]:
    """audit.toml alone, whatever the state of its study files."""
    path = find_project_file(project)
    return _read(path, path.parent, ProjectFile)


def load_project(project: Path) -> DeclaredProject:
    file, config = read_project_file(project)
    for pattern in config.studies:
        if not study_files(file.path, [pattern]):
            raise InputError(
                f'{file.name}: studies: no file matches "{pattern}". '
                "Draft a study file with `cohort-audit add METADATA [PROFILES]`."
            )
    groups = Groups(config)
    read = (_read(path, file.path.parent, StudyFile) for path in study_files(file.path, config.studies))
    studies = [DeclaredStudy(own, groups.in_study(study, own.name)) for own, study in read]
    config = groups.in_project(config, file.name)
    declared = DeclaredProject(file, config, tuple(sorted(studies, key=lambda study: study.config.id)))
    _check_references(declared)
    return declared


def _check_references(project: DeclaredProject) -> None:
    files: dict[str, str] = {}
    for study in project.studies:
        if (other := files.setdefault(study.config.id, study.file.name)) != study.file.name:
            raise InputError(
                f'{study.file.name}: id: "{study.config.id}" is also the id in {other}. Give each its own.'
            )

    for study in project.studies:
        _require_studies(study.config.related, project, f"{study.file.name}: related")
        _check_profile_keys(study, project.config)
        for number, decision in enumerate(study.config.decisions, 1):
            where = f"{study.file.name}: decisions[{number}]"
            _check_rule(decision, where)
            if decision.studies:
                raise InputError(f"{where}: a decision with `studies` belongs in {project.file.name}.")
    for number, result in enumerate(project.config.results, 1):
        check_result(result, project, f"{project.file.name}: results[{number}]")
    for number, claim in enumerate(project.config.claims, 1):
        project.config.contrast(claim.contrast, f"{project.file.name}: claims[{number}].contrast")
    for number, decision in enumerate(project.config.decisions, 1):
        where = f"{project.file.name}: decisions[{number}]"
        _check_rule(decision, where)
        _require_studies(decision.studies, project, where)
        if not decision.studies:
            raise InputError(f"{where}: move it into the study's file, or name the study under `studies`.")


def _require_studies(names: Iterable[str], project: DeclaredProject, where: str, remedy: str = "") -> None:
    known = [study.config.id for study in project.studies]
    for name in names:
        if name not in known:
            raise InputError(f'{where}: no study has the id "{name}". {suggestion(name, known)}{remedy}')


def check_result(result: ResultFile, project: DeclaredProject, where: str) -> None:
    project.config.contrast(result.contrast, f"{where}: contrast")
    remedy = " A study that is not in the project cannot be checked: add it, or leave it out here."
    for key in ("trained_on", "scored_on"):
        _require_studies(getattr(result, key) or (), project, f"{where}: {key}", remedy)


def _check_rule(decision: Decision, where: str) -> None:
    if decision.rule in [rule.id for rule in results.RULES]:
        raise InputError(
            f"{where}: no decision settles {decision.rule}, since none changes what the model learned. "
            "Remove the decision, and make the result again without the fault."
        )
    if decision.rule not in RULES:
        raise InputError(f'{where}: there is no rule "{decision.rule}". {suggestion(decision.rule, RULES)}')


def _check_profile_keys(study: DeclaredStudy, project: ProjectFile) -> None:
    kind = project.features.kind
    special = {key for other in KINDS.values() for key in other.profile_keys}
    for key in sorted(special - KINDS[kind].profile_keys):
        if getattr(study.config.profiles, key, None) is not None:
            raise InputError(
                f'{study.file.name}: profiles.{key} does not go with kind = "{kind}". Taxa take `taxonomy`; '
                "genes take `annotation` and `scale`, and measurements `scale`. "
                "Set `kind` under [features] in audit.toml."
            )
