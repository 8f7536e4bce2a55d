"""`cohort-audit init`."""

import argparse
import shlex
from pathlib import Path

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.layout import PROJECT_FILE

HELP = "start a project, or copy the simulated demo"

_DEMO = Path(__file__).parent.parent / "demo"
_DEMO_FILES = (".toml", ".csv", ".tsv", ".R", ".py")
_PROJECT = """\
name = {name}
target = {target}       # what is predicted, such as "diabetes status"
studies = "studies/*.toml"   # `cohort-audit add` drafts these

[eligibility]
# site = "oral"              # oral | gut | skin | airway | urogenital; left out: any
min_reads = 1000             # applies to counts only

[features]
# kind = "taxa"              # taxa | genes | measurements; left out, the first table sets it
"""
_IGNORED = """\
# Rebuilt by every run. Do commit audit.lock and audit.ledger.
warehouse.duckdb*
reports/
export/
.cohort-audit/
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    parser.add_argument("--demo", action="store_true", help="a small simulated project that runs offline")


def _files(folder: Path, demo: bool, target: str) -> dict[Path, bytes]:
    if demo:
        shipped = sorted(path for path in _DEMO.rglob("*") if path.suffix in _DEMO_FILES)
        return {folder / path.relative_to(_DEMO): path.read_bytes() for path in shipped}
    from cohort_audit.contracts.declarations.decisions import toml_text

    text = _PROJECT.format(name=toml_text(folder.resolve().name or "project"), target=toml_text(target))
    return {folder / PROJECT_FILE: text.encode()}


def _ignore(gitignore: Path) -> None:
    """The warehouse holds each sample's label, so it must not reach a repository by accident."""
    held = gitignore.read_bytes() if gitignore.exists() else b""
    lines = [line for line in _IGNORED.encode().splitlines() if line not in held.splitlines()]
    with gitignore.open("ab") as file:
        file.write(b"\n" if lines and held and not held.endswith(b"\n") else b"")
        file.writelines(line + b"\n" for line in lines)


def start_project(folder: Path, demo: bool = False, target: str = "case status") -> None:
    files = _files(folder, demo, target)
    if taken := [path for path in files if path.exists()]:
        raise InputError(f"{taken[0]} exists already, and init overwrites nothing. Choose another folder.")
    (folder / "studies").mkdir(parents=True, exist_ok=True)
    _ignore(folder / ".gitignore")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def execute(args: argparse.Namespace) -> int:
    folder, name = args.folder, shlex.quote(str(args.folder))
    start_project(folder, args.demo)
    if args.demo:
        print(f"Copied the demo, whose data is simulated, to {folder}. Next:\n  cohort-audit run {name}")
    else:
        print(f"Wrote {folder / PROJECT_FILE}. Next:\n  cohort-audit add METADATA PROFILES --project {name}")
    return 0
