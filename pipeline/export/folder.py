"""An export is a folder that appears whole, and replaces nothing but an earlier export."""

import json
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.sources import sha256_of

MANIFEST = ".cohort-audit-export.json"
_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db")


def _hashes(folder: Path) -> dict[str, str]:
    files = (p for p in sorted(folder.rglob("*")) if p.name not in (MANIFEST, *_LEFT_BY_FILE_MANAGERS))
    return {
        path.relative_to(folder).as_posix(): sha256_of(path) if path.is_file() else ""
        for path in files
        if path.is_symlink() or not path.is_dir()
    }


def _require_replaceable(destination: Path) -> None:
    remedy = "Name a new or empty folder with --to."
    if destination.resolve() == Path.cwd().resolve():
        raise InputError(f"An export replaces its folder, which cannot be the current one. {remedy}")
    if not destination.exists():
        return
    if not destination.is_dir():
        raise InputError(f"{destination} is a file, and an export is a folder. {remedy}")
    try:
        written = dict(json.loads((destination / MANIFEST).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        written = {}
    if not written and any(path.name not in _LEFT_BY_FILE_MANAGERS for path in destination.iterdir()):
        raise InputError(f"{destination} holds files that no export wrote. {remedy}")
    if own := [name for name, sha256 in _hashes(destination).items() if written.get(name) != sha256]:
        raise InputError(
            f"{destination / own[0]} was added or changed after the last export, and a new one would destroy "
            "it. Move it away, or name another folder with --to."
        )


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these end the process at once, and would leave samples in a hidden folder."""
    numbers = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if name in signal.Signals.__members__]
    earlier = {number: signal.signal(number, lambda number, _: sys.exit(128 + number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def replacing_folder(destination: Path) -> Iterator[Path]:
    """Yields an empty folder, which becomes `destination` unless the block raises."""
    _require_replaceable(destination)
    final = destination.resolve()
    # On the destination's own file system, yet without making folders for an export that may fail.
    nearest = next(parent for parent in final.parents if parent.exists())
    with _unwinding_on_signals(), tempfile.TemporaryDirectory(prefix=".export-", dir=nearest) as name:
        new, old = Path(name) / "new", Path(name) / "old"
        new.mkdir()
        Path(name, ".gitignore").write_text("*\n")  # should SIGKILL leave the folder behind
        yield new
        (new / MANIFEST).write_text(json.dumps(_hashes(new), indent=1) + "\n", "utf-8")
        _require_replaceable(destination)
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            if final.exists():
                final.rename(old)
            new.rename(final)
        finally:
            if old.exists() and not final.exists():
                old.rename(final)
