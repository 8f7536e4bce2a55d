"""An input file, once it has been found and hashed."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs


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


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)
    folder.chmod(0o700)
    return folder


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cohort-audit-")
