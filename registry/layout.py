"""Where a project's files and outputs are. Light enough for commands that must start quickly."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from cohort_audit.contracts.errors import InputError

PROJECT_FILE = "audit.toml"
WAREHOUSE = "warehouse.duckdb"
REPORTS = "reports"


def find_project_file(project: Path) -> Path:
    file = project / PROJECT_FILE if project.is_dir() else project
    if not file.is_file():
        raise InputError(
            f"There is no {PROJECT_FILE} at {project}. Start a project with `cohort-audit init DIR`, "
            "or try the demo with `cohort-audit init --demo DIR`."
        )
    return Path(os.path.normpath(file.absolute()))


def matching_files(folder: Path, pattern: str) -> list[Path]:
    # glob.glob, unlike Path.glob, takes absolute patterns and skips editors' hidden files.
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(Path(os.path.normpath(folder / name)) for name in names if (folder / name).is_file())


def study_files(project_file: Path, patterns: Iterable[str]) -> list[Path]:
    found = {path for pattern in patterns for path in matching_files(project_file.parent, pattern)}
    return sorted(found - {project_file})


def relative_name(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()
