"""Finding a declared file: beside the project, in a mirror, among earlier downloads, or at its URL."""

import hashlib
import os
import re
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

from cohort_audit.contracts.declarations.base import RemoteFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.layout import relative_name
from cohort_audit.registry.readers import limits
from cohort_audit.registry.sources import SourceFile, cache_folder, cache_root, sha256_of

STALL_SECONDS = 30.0
SLOWEST_BYTES_A_SECOND = 1000

_TOO_SLOW = "the server is silent or too slow"
_WEB_PAGE = re.compile(rb"\W*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|h1|title)\b", re.I | re.S)

# For each mirror: when each of its folders last changed, and its files by name.
_mirrors: dict[Path, tuple[dict[str, int | None], dict[str, list[Path]]]] = {}


def locate(ref: str | RemoteFile, *, beside: Path, root: Path, mirrors: Sequence[Path]) -> SourceFile:
    """`beside` is the folder of the file that names `ref`; `root` is the project folder."""
    if isinstance(ref, RemoteFile):
        return _remote(ref, mirrors)
    if re.match(r"(https?|ftp)://", ref):
        raise InputError(f'{ref}: write a URL as {{ url = "{ref}", sha256 = "…" }}.')
    given = Path(os.path.expanduser(ref))  # noqa: PTH111 - Path.expanduser raises on `~name.csv`
    path = beside / given
    name = given.name if given.is_absolute() else relative_name(path, root)
    try:
        if path.is_file():
            return SourceFile(path.resolve(), name, sha256_of(path))
        problem = "this is a folder, not a file" if path.is_dir() else "no such file"
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from error
    raise InputError(f"{name}: {problem}. Paths are relative to the file that names them.")


def _remote(ref: RemoteFile, mirrors: Sequence[Path]) -> SourceFile:
    try:
        address = urlsplit(ref.url)
    except ValueError as error:
        raise InputError(f"{ref.url}: not a URL ({error}).") from error
    name = PurePosixPath(unquote(address.path)).name or address.hostname or "download"
    wanted = ref.sha256 and ref.sha256.lower()

    def found(path: Path, digest: str) -> SourceFile:
        return SourceFile(path, name, digest, ref.url, pinned=bool(wanted))

    namesakes: dict[str, Path] = {}
    try:
        for path in (path for mirror in mirrors for path in in_mirror(mirror, name)):
            digest = sha256_of(path)
            if digest == wanted:
                return found(path, digest)
            namesakes.setdefault(digest, path)
    except OSError as error:
        raise InputError(f"{name}: the copy in the mirror cannot be read ({error.strerror}).") from error
    if not wanted and len(namesakes) > 1:
        choices = "; ".join(f"{digest} in {path.parent.name}/" for digest, path in namesakes.items())
        raise InputError(f"{name}: the mirrors hold different files of this name. Add `sha256`: {choices}.")
    if not wanted and namesakes:
        ((digest, path),) = namesakes.items()
        return found(path, digest)
    try:
        return found(*_download(ref.url, wanted))
    except (OSError, _Refused) as error:
        failure = f"The download of {ref.url} failed: {_cause(error)}."
        if namesakes:
            raise InputError(
                f"{name}: wrong hash. The mirror's copy has sha256 {' or '.join(namesakes)}, but {wanted} "
                f"is declared. Replace the copy or correct `sha256`. {failure}"
            ) from error
        raise InputError(
            f"{name}: {failure} Nothing was kept. Try again, or put the file in a folder and pass --mirror."
        ) from error


def _changed_at(folder: str) -> int | None:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return None


def in_mirror(mirror: Path, name: str) -> list[Path]:
    if not mirror.is_dir():
        raise InputError(f"--mirror {mirror}: no such folder.")
    mirror = mirror.resolve()
    stamps, files = _mirrors.get(mirror, ({}, {}))
    if not stamps or any(_changed_at(folder) != stamp for folder, stamp in stamps.items()):
        stamps, files = _mirrors[mirror] = _walk(mirror)
    return [path for path in files.get(name, []) if path.is_file()]


def _walk(mirror: Path) -> tuple[dict[str, int | None], dict[str, list[Path]]]:
    stamps: dict[str, int | None] = {}
    files = defaultdict(list)
    # File clocks tick coarsely: a folder that changed just now may change again under the same stamp.
    settled = time.time_ns() - 50_000_000
    seen = set()
    for folder, subfolders, names in os.walk(mirror, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(set(subfolders) - {".git"})
        stamp = _changed_at(folder)
        stamps[folder] = stamp if stamp is not None and stamp < settled else -1
        for name in names:
            files[name].append(Path(folder, name))
    return stamps, files


class _Refused(Exception):
    """What arrived is not the file."""


def _download(url: str, wanted: str | None) -> tuple[Path, str]:
    """Downloads are stored under their hash, so a damaged one is noticed and fetched again."""
    kept, last_seen = cache_root() / "downloads", f"{hashlib.sha256(url.encode()).hexdigest()}.url"
    with suppress(OSError):
        known = wanted or (kept / last_seen).read_text(errors="replace")
        if re.fullmatch("[0-9a-f]{64}", known) and sha256_of(kept / known) == known:
            return kept / known, known
    folder = cache_folder("downloads")
    with tempfile.TemporaryDirectory(dir=folder, prefix="partial-") as scratch:
        partial = Path(scratch, "file")
        _transfer(url, partial)
        digest = sha256_of(partial)
        if wanted and digest != wanted:
            raise _Refused(f"wrong hash, it has sha256 {digest} but {wanted} is declared")
        partial.replace(folder / digest)
    (folder / last_seen).write_text(digest)
    return folder / digest, digest


def _transfer(url: str, target: Path) -> None:
    import pooch

    kind = pooch.FTPDownloader if url.startswith("ftp:") else pooch.HTTPDownloader
    download = kind(progressbar=sys.stderr.isatty(), timeout=STALL_SECONDS, chunk_size=8192)
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            outcome.set_result(download(url, handle, None))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's timeout never fires on a server that trickles, so the progress is watched from outside.
    # Closing the file ends an abandoned thread at its next write.
    with target.open("wb") as handle:
        threading.Thread(target=work, daemon=True).start()
        _watch(outcome, handle)
    if error := outcome.exception():
        raise _Refused(_cause(error)) from error
    with target.open("rb") as arrived:
        start = arrived.read(2048)
    if not start:
        raise _Refused("the server sent an empty file")
    if _WEB_PAGE.match(start):
        raise _Refused("the server sent an HTML page, not the file; use the address of the raw file")


def _watch(outcome: Future[None], handle: BinaryIO) -> None:
    since, size_then = time.monotonic(), 0
    while True:
        finished = wait([outcome], timeout=0.1).done
        if handle.tell() > limits.FILE_BYTES:
            raise _Refused(f"it is over the limit of {limits.in_words(limits.FILE_BYTES)}")
        if finished:
            return
        if (waited := time.monotonic() - since) > STALL_SECONDS:
            if handle.tell() - size_then < waited * SLOWEST_BYTES_A_SECOND:
                raise _Refused(_TOO_SLOW)
            since, size_then = time.monotonic(), handle.tell()


def _cause(error: BaseException) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.Timeout | TimeoutError) or "timed out" in str(error):
        return _TOO_SLOW
    if isinstance(error, requests.exceptions.ChunkedEncodingError | EOFError):
        return "the connection was cut"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate could not be verified"
    if isinstance(error, requests.ConnectionError):
        return "the server cannot be reached"
    return getattr(error, "strerror", None) or str(error)
