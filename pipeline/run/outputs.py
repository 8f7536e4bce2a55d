"""Replaces a folder's warehouse and reports, so that a run stopped at any moment tears nothing.

Everything is first written whole to a staging folder. A marker then says that the outputs are being
replaced, each file is renamed into place, and the marker goes. Whoever finds the marker finishes the job.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.report.svg import FONT
from cohort_audit.registry.layout import REPORTS, WAREHOUSE
from cohort_audit.registry.warehouse.reading import require_replaceable

_WORK = ".cohort-audit"
_STAGING = f"{_WORK}/staging"
_FIGURE_LIST = "figures.txt"
MARKER = "INCOMPLETE.txt"
_SIGNATURES = {
    ".html": '<p class="eyebrow">cohort-audit report</p>',
    ".json": '"results_kept":',
    ".md": "The full report is `audit.html`.",
    ".svg": f'font-family="{FONT}"',
    ".xml": '<testsuites name="cohort-audit: ',
}
_MARKER_TEXT = (
    "A run was stopped while it replaced these reports and warehouse.duckdb, so they may be of two runs.\n"
    "Any cohort-audit command on this folder finishes the replacement.\n"
)


def _lock(out: Path) -> FileLock:
    return FileLock(out / _WORK / "lock", timeout=0)


def _move_into_place(out: Path) -> None:
    """Safe to repeat. Other files that the user keeps in reports/ are left alone."""
    staging, figure_list = out / _STAGING, out / _WORK / _FIGURE_LIST
    if (staging / WAREHOUSE).exists():
        # A log that an SQL client left would be replayed into the new file.
        (out / f"{WAREHOUSE}.wal").unlink(missing_ok=True)
        (staging / WAREHOUSE).replace(out / WAREHOUSE)
    for file in sorted((staging / REPORTS).rglob("*.*"), key=lambda path: len(path.parts)):
        target = out / REPORTS / file.relative_to(staging / REPORTS)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
    if (new_list := staging / _FIGURE_LIST).exists():
        old = figure_list.read_text("utf-8").split() if figure_list.exists() else []
        for name in set(old) - set(new_list.read_text("utf-8").split()):
            if _is_ours(stale := out / REPORTS / "figures" / Path(name).name, figure_list):
                stale.unlink(missing_ok=True)
        new_list.replace(figure_list)
    (out / REPORTS / MARKER).unlink()


def _is_ours(file: Path, figure_list: Path) -> bool:
    """By its content, since a fresh clone has reports and no record of who wrote them."""
    if file.suffix != ".csv":
        return file.is_file() and _SIGNATURES[file.suffix].encode() in file.read_bytes()
    if figure_list.exists():
        return file.name in figure_list.read_text("utf-8").split()
    return _is_ours(file.with_suffix(".svg"), figure_list)


def _require_ours(out: Path, names: Iterable[str | Path]) -> None:
    for target in (out / REPORTS / name for name in names):
        if target.exists() and not _is_ours(target, out / _WORK / _FIGURE_LIST):
            raise InputError(
                f"{target} was not written by cohort-audit, and a run would overwrite it. Move it away, or "
                "choose another --out."
            )


def _commit(out: Path) -> None:
    staging = out / _STAGING
    figures = sorted(path.name for path in (staging / REPORTS / "figures").iterdir())
    (staging / _FIGURE_LIST).write_text("\n".join(figures), "utf-8")
    (staging / MARKER).write_text(_MARKER_TEXT, "utf-8")
    for path in staging.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
    require_replaceable(out / WAREHOUSE)
    _require_ours(out, (path.relative_to(staging / REPORTS) for path in (staging / REPORTS).rglob("*.*")))
    (out / REPORTS / "figures").mkdir(parents=True, exist_ok=True)
    (staging / MARKER).replace(out / REPORTS / MARKER)
    _move_into_place(out)


def finish_interrupted(out: Path) -> None:
    """For commands that only read: completes a replacement that a stopped run left half done."""
    if (out / REPORTS / MARKER).exists():
        with suppress(Timeout), _lock(out):
            if (out / REPORTS / MARKER).exists():
                _move_into_place(out)


@contextmanager
def replacing_outputs(out: Path) -> Iterator[Path]:
    """Holds the folder for one run. What was staged replaces its outputs only if the body ends well."""
    staging, lock = out / _STAGING, _lock(out)
    finish_interrupted(out)
    require_replaceable(out / WAREHOUSE)
    _require_ours(out, ("audit.html", "audit.md", "junit.xml", "results.json"))  # before the long part
    staging.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from error
    try:
        shutil.rmtree(staging, ignore_errors=True)
        (staging / REPORTS).mkdir(parents=True)
        yield staging
        _commit(out)
    finally:
        if not (out / REPORTS / MARKER).exists():
            shutil.rmtree(staging, ignore_errors=True)
        lock.release()
