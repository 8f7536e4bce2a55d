"""An input file, once it has been found and hashed."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str
    """How messages, evidence and reports call it: relative to the project, never an absolute path."""
    sha256: str
    url: str | None = None
    pinned: bool = True
    """False for a URL declared without its hash."""


def sha256_of(path: Path) -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def cache_root() -> Path:
    return Path(os.environ.get("COHORT_AUDIT_CACHE") or platformdirs.user_cache_dir("cohort-audit"))


def cache_folder(purpose: str) -> Path:
    """Where to write downloads, parsed tables or fits: private, and temporary if the cache is read-only."""
    try:
        return _private(cache_root() / purpose)
    except OSError:
        return _private(Path(_scratch().name) / purpose)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the cache, since a killed process cannot clean up. The next caller deletes what it left."""
    root = cache_folder("in-use")
    for left in filter(Path.is_dir, root.glob("cohort-audit-*")):
        with suppress(OSError), _holding(left):  # the lock of a folder in use times out
            pass
    with _holding(root / f"cohort-audit-{uuid.uuid4().hex}") as folder:
        folder.mkdir()
        yield folder


@contextmanager
def _holding(folder: Path) -> Iterator[Path]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)
    folder.chmod(0o700)
    return folder


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cohort-audit-")
