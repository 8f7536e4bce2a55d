"""One sample, from its files to its distinct sequences: merge, filter, dereplicate."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads import vsearch
from cohort_audit.registry.reads.fastq import FORWARD, REVERSE, has_reads, stage
from cohort_audit.registry.reads.options import Options
from cohort_audit.registry.reads.provenance import Tracking
from cohort_audit.registry.reads.samples import Sample, listing

MERGED, PASSED = "merged.fastq", "passed.fasta"


@dataclass(frozen=True)
class Prepared:
    sequences: Counter[bytes]
    tracking: Tracking
    """With nothing mapped yet."""


def prepare(sample: Sample, hashes: list[str], options: Options, folder: Path, threads: int) -> Prepared:
    staged = stage(sample, options, folder)
    _refuse_copies(sample, hashes)
    try:
        report = _merge(options, folder, threads) if staged.paired else ""
        source = MERGED if staged.paired else FORWARD
        _filter(source, options, folder)
    except InputError as error:
        hint = ""
        if "qmax" in str(error):
            hint = ". Raise --max-quality or, for old Illumina files, use --quality-offset 64."
        elif "qmin" in str(error):
            hint = ". Check --quality-offset."
        raise InputError(f"{listing(sample.files)}: {error}{hint}") from error

    with (folder / source).open("rb") as lines:
        lengths = Counter(len(line) - 1 for line in islice(lines, 1, None, 4))
    with (folder / PASSED).open("rb") as lines:
        sequences = Counter(line.rstrip().upper() for line in islice(lines, 1, None, 2))
    tracking = Tracking(
        sample=sample.name,
        layout="paired" if staged.paired else "single",
        reads_in=staged.reads,
        merged=lengths.total() if staged.paired else None,
        passed=sequences.total(),
        mapped=0,
        unclassified=0,
        primer_found=staged.primer_found,
        out_of_step=staged.out_of_step if staged.paired else None,
        too_different=_reported(report, "too many differences") if staged.paired else None,
        staggered=_reported(report, "staggered read pairs") if staged.paired else None,
        too_short=sum(count for length, count in lengths.items() if length < options.min_length),
        median_length=median_low(lengths.elements()) if lengths else 0,
        fastq=";".join(file.name for file in sample.files),
        fastq_sha256=";".join(hashes),
    )
    return Prepared(sequences, tracking)


def _refuse_copies(sample: Sample, hashes: list[str]) -> None:
    for digest, count in Counter(hashes).items():
        copies = [file for file, other in zip(sample.files, hashes, strict=True) if other == digest]
        if count > 1 and has_reads(copies[0]):
            raise InputError(f"{listing(copies)}: these are copies of one file. Fetch the right ones.")


def _merge(options: Options, folder: Path, threads: int) -> str:
    report = vsearch.run(
        folder,
        fastq_mergepairs=FORWARD,
        reverse=REVERSE,
        fastqout=MERGED,
        fastq_ascii=options.quality_offset,
        fastq_qmax=options.max_quality,
        fastq_qmaxout=min(41, options.max_quality),
        fastq_minovlen=options.min_overlap,
        fastq_maxdiffs=options.max_diffs,
        fastq_allowmergestagger=options.allow_stagger,
        threads=threads,
        no_progress=True,
    )
    (folder / FORWARD).unlink()
    (folder / REVERSE).unlink()
    return report


def _filter(source: str, options: Options, folder: Path) -> None:
    vsearch.run(
        folder,
        fastq_filter=source,
        fastaout=PASSED,
        fasta_width=0,
        fastq_ascii=options.quality_offset,
        fastq_qmax=options.max_quality,
        fastq_trunclen_keep=options.truncate,
        fastq_maxee=options.max_ee,
        fastq_minlen=options.min_length,
        quiet=True,
    )


def _reported(report: str, reason: str) -> int:
    """VSEARCH lists a reason for not merging only if some pair had it."""
    match = re.search(rf"(\d+) +{reason}", report)
    return int(match[1]) if match else 0
