"""The user's own files: naming them, and changing them whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.sources import SourceFile, sha256_of


def near(path: Path) -> Path:
    """As the user would type it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def source_file(path: Path) -> SourceFile:
    if path.is_dir():
        raise InputError(f'{path}: this is a folder, not a file. For all its files, write "{path}"/*.')
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    return SourceFile(path, str(path), sha256_of(path))


def reads_folder(root: Path, study: str) -> Path:
    """Where `reads --study` writes."""
    return root / "reads" / "_".join(Path(study).parts).lstrip("./")


def replace_file(path: Path, text: str) -> None:
    """Through a symbolic link, and with the permissions that the file had."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(text.encode())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    """A TOML file's document, which keeps its comments and layout."""
    document = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
    yield document
    replace_file(path, document.as_string())
