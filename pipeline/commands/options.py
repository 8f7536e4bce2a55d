"""Arguments that several commands take."""

import argparse
from pathlib import Path


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of 1 or more')
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {text}")
    return Path(text)


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project",
        nargs="?",
        type=Path,
        metavar="PROJECT",
        help="a folder with audit.toml, or that file (default: the current folder)",
    )


def add_project_option(parser: argparse.ArgumentParser) -> None:
    """Every command takes `--project`. `add` and `reads`, which have no other way, define their own."""
    if parser.get_default("project") is None:
        parser.add_argument(
            "--project", dest="project_option", type=Path, metavar="DIR", help="the project's folder"
        )


def apply_project_option(args: argparse.Namespace) -> None:
    """Puts `--project` where the command looks for its project or its folders."""
    project: Path | None = getattr(args, "project_option", None)
    if project is None:
        return
    for name in vars(args).keys() & {"project", "folder"}:
        if getattr(args, name) not in (None, Path(), project):
            args.parser.error(f"two projects are named, {getattr(args, name)} and {project}. Name one.")
        setattr(args, name, project)
    for name in vars(args).keys() & {"before", "after"}:
        if not getattr(args, name).exists():
            setattr(args, name, (project.parent if project.is_file() else project) / getattr(args, name))


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="folder of warehouse.duckdb and reports/ (default: the project's)",
    )


def add_mirror(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mirror",
        action="append",
        default=[],
        type=_folder,
        metavar="DIR",
        help="search this folder and its subfolders for a file before downloading it (repeatable)",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="fits at a time (default: one a core)")


def add_script(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--script", metavar="COMMAND", help='the model of every fit, such as "Rscript model.R"'
    )


def add_contrast(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--contrast", metavar="NAME", help="that one of the project's [[contrasts]] alone")
