"""Results kept on disk as plain arrays, never as pickles. An entry that is damaged is made again."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from cohort_audit.registry.sources import cache_folder, cache_root

Arrays = dict[str, np.ndarray]
MAX_BYTES = 10 * 2**30
_PURPOSES = ("downloads", "fits", "references", "tables", "workers")
_IN_USE_SECONDS = 3600


def load(purpose: str, digest: str) -> Arrays | None:
    # Absent, cut short or failing the zip's checksums: whatever is wrong, the remedy is the same.
    with suppress(Exception), (cache_root() / purpose / f"{digest}.npz").open("rb") as handle:
        arrays = dict(np.load(handle, allow_pickle=False))
        if arrays.pop("key") == digest:
            return arrays
    return None


def store(purpose: str, digest: str, arrays: Arrays) -> None:
    # A full disk costs a later run time, and nothing else.
    with (
        suppress(OSError),
        tempfile.TemporaryDirectory(dir=cache_folder(purpose), prefix="partial-") as scratch,
    ):
        partial = Path(scratch, f"{digest}.npz")
        np.savez(partial, key=digest, **arrays)  # type: ignore[arg-type]
        partial.replace(partial.parents[1] / partial.name)


def prune(limit: int = MAX_BYTES) -> None:
    """Deletes the files longest unused until the cache fits. Another run may still need the newest."""
    files = []
    # Unlike `rglob`, `os.walk` passes over a folder that another run has just removed.
    folders = (found for purpose in _PURPOSES for found in os.walk(cache_root() / purpose))
    for path in (Path(folder, name) for folder, _, names in folders for name in names):
        with suppress(OSError):
            facts = path.stat()
            files.append((max(facts.st_atime, facts.st_mtime), facts.st_size, path))
    excess = sum(size for _, size, _ in files) - limit
    for used, size, path in sorted(files):
        if excess <= 0 or used > time.time() - _IN_USE_SECONDS:
            break
        with suppress(OSError):
            path.unlink()
            excess -= size
