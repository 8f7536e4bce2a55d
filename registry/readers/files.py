"""An input file with its wrapping taken off: gzip, bzip2, xz, zip or a QIIME 2 artifact."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.readers import limits
from cohort_audit.registry.sources import SourceFile, scratch_folder

_BLOCK = 2**20
_MOST_WRAPPINGS = 3
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, b"\xfd7zXZ\0": lzma}
_ARTIFACT_DATA = re.compile(r"[^/]+/data/[^/]+\.(biom|tsv)")
_UNDECODED = re.compile("[\udc80-\udcff]")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

Lines = Iterator[tuple[int, str]]
"""Lines without their endings, numbered from 1."""


@dataclass(frozen=True)
class File:
    path: Path
    name: str

    @cached_property
    def start(self) -> bytes:
        """Enough to recognise the format by."""
        with self.path.open("rb") as handle:
            return handle.read(2**16)

    @cached_property
    def opening(self) -> str:
        """The ASCII characters of the first lines, which are the same in every encoding that is read."""
        return self.start[:8192].decode("ascii", "ignore").replace("\0", "").lstrip()

    @cached_property
    def encoding(self) -> str:
        """Judged on the first block that is not plain ASCII, so that a large file is never held whole."""
        with self.path.open("rb") as handle:
            while (block := handle.read(_BLOCK)) and block.isascii():
                pass
            block += handle.readline(limits.LINE_BYTES)
        readings = charset_normalizer.from_bytes(
            block + b"\0" * (len(block) % 2),  # UTF-16 needs whole pairs
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            threshold=float("inf"),
            preemptive_behaviour=False,
        )
        if not readings:
            raise self.not_text()
        return min(readings, key=lambda reading: reading.encoding == "cp1252").encoding

    def lines(self, newline: str | None = None) -> Lines:
        """`newline` is the one ending that counts, as for `open`."""
        with self.path.open(encoding=self.encoding, errors="surrogateescape", newline=newline) as handle:
            for number in count(1):
                try:
                    line = handle.readline(limits.LINE_BYTES + 1)
                except UnicodeError as error:
                    raise self.error(
                        f"after line {number - 1}", "the text is cut short or damaged."
                    ) from error
                if not line:
                    return
                if len(line) > limits.LINE_BYTES:
                    limits.check_bytes(self.name, len(line), limits.LINE_BYTES, f"line {number}")
                if "\0" in line:
                    raise self.not_text(f"line {number}")
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise self.not_text(f"line {number}")
                    line = unicodedata.normalize("NFC", line.lstrip("\ufeff"))
                yield number, line.rstrip("\r\n")

    def error(self, place: str, problem: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.name}, {place}: {problem}" if place else f"{self.name}: {problem}")

    def not_text(self, place: str = "") -> InputError:
        return self.error(
            place,
            "this is neither text (UTF-8, UTF-16 with a byte-order mark, Windows-1252) nor a known binary "
            "format. Save the table again as CSV UTF-8.",
        )


@contextmanager
def damage_reported(file: File, format_name: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything at all on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        detail = " ".join(str(error).replace(str(file.path), file.name).split())[:200]
        raise file.error(
            "",
            f"not a whole {format_name} file ({detail or type(error).__name__}). "
            "It may be cut short or damaged: download or export it again.",
        ) from error


@contextmanager
def unwrapped(source: SourceFile) -> Iterator[File]:
    """Compressed content goes to a temporary file, so that every reader gets a plain path."""
    file = File(source.path, source.name)
    with ExitStack() as scratch:
        try:
            limits.check_bytes(file.name, file.path.stat().st_size, limits.FILE_BYTES)
            for _ in range(_MOST_WRAPPINGS):
                with ExitStack() as stack:
                    if (content := _content(file, stack)) is None:
                        break
                    folder = scratch.enter_context(scratch_folder())
                    file = _copy(content, File(Path(folder, "content"), file.name))
            if not file.start.strip():
                raise file.error("", "the file is empty. Download or export it again.")
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
            raise file.error(
                "",
                f"cannot be unpacked ({getattr(error, 'strerror', None) or error}). "
                "It may be cut short or damaged: download or export it again.",
            ) from error
        yield file


def _content(file: File, stack: ExitStack) -> IO[bytes] | None:
    for magic, module in _COMPRESSIONS.items():
        if re.match(magic, file.start):
            return stack.enter_context(module.open(file.path))
    if not file.start.startswith(b"PK\x03\x04"):
        return None
    archive = stack.enter_context(zipfile.ZipFile(file.path))
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if _WORKBOOK_PARTS & set(names):
        return None
    tables = names if len(names) == 1 else [name for name in names if _ARTIFACT_DATA.fullmatch(name)]
    if len(tables) != 1:
        raise file.error(
            "",
            f"the archive holds {len(names)} files, and no single table. Give a QIIME 2 artifact of type "
            "FeatureTable or FeatureData[Taxonomy], or unpack the archive and name the table itself.",
        )
    limits.check_bytes(file.name, archive.getinfo(tables[0]).file_size, limits.FILE_BYTES)
    return stack.enter_context(archive.open(tables[0]))


def _copy(content: IO[bytes], target: File) -> File:
    with target.path.open("wb") as handle:
        while block := content.read(_BLOCK):
            limits.check_bytes(target.name, handle.tell() + len(block), limits.FILE_BYTES)
            handle.write(block)
    return target
