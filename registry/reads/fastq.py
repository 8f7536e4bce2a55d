"""Checking a sample's FASTQ files, and copying them, trimmed, to where VSEARCH reads them.

VSEARCH exits 0 on an empty file and on mates of different samples, so every record is read here first.
"""

import bz2
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import dnaio
from dnaio import SequenceRecord

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads.options import Options
from cohort_audit.registry.reads.primers import trimmer
from cohort_audit.registry.reads.samples import RUN_ACCESSION, Fastq, Sample, listing

FORWARD, REVERSE = "forward.fastq", "reverse.fastq"

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_BLANK_LAST_LINES = re.compile(r"incomplete final record was: '(\\r|\\n)+'")
_MATE_NUMBER = re.compile(r"/([12])(?:\s|$)|\s([12]):[YN]:")

Pair = tuple[SequenceRecord, SequenceRecord | None]


@dataclass(frozen=True)
class Staged:
    reads: int
    paired: bool
    primer_found: int | None
    out_of_step: int


def stage(sample: Sample, options: Options, folder: Path) -> Staged:
    """Writes FORWARD and REVERSE in `folder`, with all lanes joined."""
    trim = trimmer(options)
    reads = mates = primer_found = out_of_step = 0
    with (folder / FORWARD).open("wb") as forward_out, (folder / REVERSE).open("wb") as reverse_out:
        for forward_file, reverse_file in zip_longest(sample.forward, sample.reverse):
            for number, (read, mate) in enumerate(_pairs(forward_file, reverse_file), start=1):
                reads += 1
                if mate is not None and not options.forward_only:
                    mates += 1
                    if not read.is_mate(mate):
                        _require_same_run(read, mate, number, (forward_file, reverse_file or forward_file))
                        out_of_step += 1
                    if options.trim_reverse:
                        mate = mate[options.trim_reverse :]
                    if trim:
                        mate, _ = trim(mate)
                    reverse_out.write(mate.fastq_bytes())
                if options.trim_forward:
                    read = read[options.trim_forward :]
                if trim:
                    read, found = trim(read)
                    primer_found += found
                forward_out.write(read.fastq_bytes())
    if not reads:
        raise InputError(f"{listing(sample.files)}: empty, with no reads. Fetch it again, or leave it out.")
    if 0 < mates < reads:
        raise InputError(f"{listing(sample.files)}: some files are paired and some not. Use --forward-only.")
    return Staged(reads, mates > 0, primer_found if trim else None, out_of_step)


def has_reads(file: Fastq) -> bool:
    return next(_records(file), None) is not None


def _pairs(forward: Fastq, reverse: Fastq | None) -> Iterator[Pair]:
    reads = _records(forward)
    if reverse:
        mates = _records(reverse)
    else:
        first = list(islice(reads, 2))
        reads = chain(first, reads)
        if not _interleaved(first):
            yield from ((read, None) for read in reads)
            return
        mates = reads
    for done, (read, mate) in enumerate(zip_longest(reads, mates)):
        if read is None or mate is None:
            other = reverse or forward
            shorter, longer = (forward, other) if read is None else (other, forward)
            raise InputError(
                f"unequal mates: {shorter.name} ends after {done:,} pairs, but {longer.name} "
                "has more reads. Fetch both files again, or use --forward-only."
            )
        yield read, mate


def _interleaved(first: list[SequenceRecord]) -> bool:
    numbers = [match[1] or match[2] for read in first if (match := _MATE_NUMBER.search(read.name))]
    return numbers == ["1", "2"] and first[0].is_mate(first[1])


def _records(file: Fastq) -> Iterator[SequenceRecord]:
    assert file.path
    try:
        # Told by content, because browsers unpack a file and keep its `.gz`.
        with file.path.open("rb") as handle:
            opener = _OPENERS.get(handle.read(2), open)
        with opener(file.path, "rb") as content, dnaio.FastqReader(content) as reader:
            yield from reader
    except dnaio.FileFormatError as error:
        if _BLANK_LAST_LINES.search(error.message):
            return
        place = "" if error.line is None else f", line {error.line + 1}"
        # The library quotes the file after a colon, and the file may be binary.
        reason = ascii(error.message.partition(":")[0][:80])[1:-1]
        raise InputError(f"{file.name}{place}: not FASTQ, or cut short ({reason}). Replace it.") from error
    except (EOFError, zlib.error, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{file.name}: cannot be read ({error.strerror}).") from error
        raise InputError(
            f"{file.name}: the compressed file is truncated or damaged ({error}). Fetch it again."
        ) from error


def _require_same_run(
    read: SequenceRecord, mate: SequenceRecord, number: int, files: tuple[Fastq, Fastq]
) -> None:
    """Names that differ mean two samples, unless both start with one archive run's accession."""
    run, mate_run = (RUN_ACCESSION.match(record.name) for record in (read, mate))
    if not (run and mate_run and run[0] == mate_run[0]):
        raise InputError(
            f"{listing(files)}: not mates. Read {number:,} is {read.id[:80]!r} in one and {mate.id[:80]!r} "
            "in the other, so they come from different samples or were filtered apart. Correct the file "
            "names, or use --forward-only or --one-file-per-sample."
        )
