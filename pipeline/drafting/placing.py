"""What a new study is called, and where its files go."""

import csv
import io
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cohort_audit.contracts.cells.identifiers import PROJECT_ACCESSION
from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.drafting.columns import RawColumn, project_columns
from cohort_audit.registry.layout import study_files
from cohort_audit.registry.spreadsheet import as_cell

_ACCESSION_IN_NAME = re.compile(rf"{PROJECT_ACCESSION.pattern}|GSE\d+")
_SAYS_NOTHING = re.compile(
    r"[\W_]*((sample)?[\W_]?(meta(data)?|info|sheet|s)|sraruntable|s?r?a?runinfo|map(ping)?)$", re.I
)


def default_id(metadata: Path, columns: Sequence[RawColumn]) -> str:
    """The accession in the file's name or rows; else the file's name or, for `metadata.tsv`, the folder's."""
    projects = [min(column.stated) for column in project_columns(columns) if len(column.stated) == 1]
    in_name = _ACCESSION_IN_NAME.findall(metadata.name)
    stem = metadata.name.partition(".")[0]
    generic = _SAYS_NOTHING.match(stem) is not None
    names = [*in_name, *projects, "" if generic else re.sub(r"[\W_]metadata$", "", stem)]
    return next(filter(None, [*names, metadata.resolve().parent.name]), "study")


def _study_path(project_file: Path, patterns: Sequence[str], study: str) -> Path:
    """Where the project's first glob would find the study; in studies/ if it has none."""
    stem = re.sub(r"[^\w.-]+", "_", study).strip("._-")[:60] or "study"
    globs = (pattern.replace("**/", "") for pattern in patterns if "*" in pattern)
    usable = (glob for glob in globs if not re.search(r"[?\[]", glob))
    pattern = next(usable, "studies/*.toml")
    name = re.sub(r"\*+", lambda _: stem, pattern)
    return project_file.parent / (f"{name}.toml" if pattern.endswith("*") else name)


def free_paths(project_file: Path, patterns: Sequence[str], studies: Sequence[str]) -> list[Path]:
    """The file for each new study."""
    targets = [_study_path(project_file, patterns, study) for study in studies]
    taken: dict[str, str] = {}
    for study, target in zip(studies, targets, strict=True):
        _require_free(project_file, patterns, study, target)
        if (other := taken.setdefault(str(target).casefold(), study)) != study:
            raise InputError(
                f"The studies {other!r} and {study!r} would both be {target}. Make their names in the table "
                "differ in a letter or digit."
            )
    return targets


def _require_free(project_file: Path, patterns: Sequence[str], study: str, target: Path) -> None:
    if not study or study.lower() in ("all", "macro") or not study.isprintable():
        raise InputError(f"{study!r} cannot be a study's id. Choose another with --id.")
    if target.exists() or target.is_symlink():
        raise InputError(
            f"{target} exists already, and add overwrites nothing. Delete it, or give another --id."
        )
    for path in study_files(project_file, patterns):
        with suppress(ValueError):  # `check` reports a file that is not TOML
            if tomllib.loads(path.read_text("utf-8-sig")).get("id") == study:
                raise InputError(f'{path} already has the id "{study}". Give another with --id.')


def write_all(texts: Mapping[Path, str]) -> None:
    """All of the files or none, even if the disk is full. It never replaces one."""
    written = []
    try:
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as handle:
                written.append(path)
                handle.write(text.encode())
    except BaseException as error:
        for path in written:
            path.unlink()
        if isinstance(error, UnicodeEncodeError):
            raise InputError(
                "A file's name is not UTF-8, so no study file can name it. Rename it."
            ) from error
        raise


def save_run_table(accession: str, base_url: str | None, path: Path) -> None:
    from cohort_audit.registry.ena import fetch_run_table

    table = fetch_run_table(accession, base_url)
    text = io.StringIO()
    writer = csv.writer(text, dialect="excel-tab", lineterminator="\n")
    for row in (table.columns, *table.itertuples(index=False)):
        writer.writerow(cell if re.fullmatch(r"[-+][\d.]+", cell) else as_cell(cell) for cell in row)
    if not path.exists():
        write_all({path: text.getvalue()})
    elif path.read_bytes() != text.getvalue().encode():
        raise InputError(
            f"{path} exists and differs from ENA's table of today; add overwrites nothing. "
            "Delete it, or give its path instead of the accession."
        )
