"""Opens the outputs of an earlier run, and says when they no longer match the project."""

import json
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cohort_audit.contracts.declarations.base import as_list
from cohort_audit.pipeline.run.outputs import finish_interrupted
from cohort_audit.registry.layout import (
    PROJECT_FILE,
    REPORTS,
    WAREHOUSE,
    find_project_file,
    matching_files,
    relative_name,
    study_files,
)
from cohort_audit.registry.sources import sha256_of
from cohort_audit.registry.warehouse.reading import Reader, open_warehouse

_MAX_NAMED = 5


def _declarations(project_file: Path) -> dict[str, object]:
    try:
        return tomllib.loads(project_file.read_text("utf-8-sig"))
    except ValueError:
        return {}  # its hash will show that it changed


def _changed_inputs(warehouse: Reader, project_file: Path) -> list[str]:
    root = project_file.parent
    built = warehouse.rows("SELECT location, sha256 FROM store.inputs WHERE location IS NOT NULL")
    hashes = {row["location"]: row["sha256"] for row in built}
    changed = [
        name for name, h in hashes.items() if not (root / name).is_file() or sha256_of(root / name) != h
    ]
    patterns = as_list(_declarations(project_file).get("studies", "studies/*.toml"))
    studies = study_files(project_file, map(str, patterns))
    current = (relative_name(path, root) for study in studies for path in (study, *_globbed(study)))
    return [*changed, *(name for name in dict.fromkeys(current) if name not in hashes)]


def _globbed(study_file: Path) -> Iterator[Path]:
    """The data files that a study file's globs match today."""
    declared = _declarations(study_file)
    for table in (*as_list(declared.get("metadata")), declared.get("profiles")):
        for name in as_list(table.get("file")) if isinstance(table, dict) else ():
            if isinstance(name, str) and "*" in name:
                yield from matching_files(study_file.parent, name)


def _project_file(warehouse: Reader, out: Path) -> Path | None:
    """Without PROJECT, an audit.toml at hand counts only if it is the project that was built."""
    candidates = (folder / PROJECT_FILE for folder in (Path(), out))
    name = warehouse.run["project"]
    return next(
        (f.absolute() for f in candidates if f.is_file() and _declarations(f).get("name") == name), None
    )


def _notes(warehouse: Reader, project_file: Path | None, out: Path) -> Iterator[str]:
    if project_file and (changed := _changed_inputs(warehouse, project_file)):
        more = f" and {len(changed) - _MAX_NAMED} more" if len(changed) > _MAX_NAMED else ""
        yield (
            f"warning: inputs have changed since this warehouse was built: {', '.join(changed[:_MAX_NAMED])}"
            f"{more}. Run `cohort-audit check` or `run` again."
        )
    run, results = warehouse.run, out / REPORTS / "results.json"
    if results.is_file() and json.dumps(run["run_id"]).encode() not in results.read_bytes():
        yield "warning: the reports beside this warehouse come from another run."
    if run["simulated"]:
        yield "note: the data is simulated."
    if run["quick"]:
        yield "note: the results come from a --quick run, with fewer repeats."


@contextmanager
def open_built(project: Path | None, out: Path | None) -> Iterator[Reader]:
    project_file = find_project_file(project or Path()) if project or not out else None
    folder = out or (project_file.parent if project_file else Path())
    finish_interrupted(folder)
    with open_warehouse(folder / WAREHOUSE) as warehouse:
        for note in _notes(warehouse, project_file or _project_file(warehouse, folder), folder):
            print(note, file=sys.stderr)
        yield warehouse
