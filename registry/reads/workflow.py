"""All samples, from FASTQ files to the output folder."""

import hashlib
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads import outputs, vsearch
from cohort_audit.registry.reads.assign import UNCLASSIFIED, Assigner
from cohort_audit.registry.reads.options import Options
from cohort_audit.registry.reads.outputs import Counted
from cohort_audit.registry.reads.prepare import Prepared, prepare
from cohort_audit.registry.reads.provenance import Record
from cohort_audit.registry.reads.reference import load_reference
from cohort_audit.registry.reads.samples import Fastq, Sample, listing
from cohort_audit.registry.sources import SourceFile, sha256_of
from cohort_audit.registry.spreadsheet import as_cell

METHOD = 1
"""Raised whenever a change to the code can change counts, so that no earlier sample is reused."""
LARGEST_BATCH = 8
"""Samples whose sequences are in memory, and whose working files are on disk, at one time."""

Download = Callable[[Fastq, Path], Path]
"""Brings a file from the archive into the folder given, and returns where it is."""


@dataclass(frozen=True)
class CountedReads:
    record: Record
    resumed: int


@dataclass(frozen=True)
class _Run:
    options: Options
    settings: str
    """All that the counts depend on, apart from the reads."""
    state: Path
    download: Download | None


def count_genera(
    samples: Sequence[Sample],
    fasta: SourceFile,
    taxonomy: SourceFile,
    options: Options,
    out: Path,
    *,
    jobs: int = 1,
    download: Download | None = None,
) -> CountedReads:
    """Writes the table only if every sample succeeds; otherwise InputError names each that failed."""
    version = vsearch.version()
    reference = load_reference(fasta, taxonomy, keep_order=options.first_hit, vsearch_version=version)
    settings = json.dumps([METHOD, version, fasta.sha256, taxonomy.sha256, asdict(options)])
    with _claim(out) as state:
        outputs.set_aside(out)
        run = _Run(options, settings, state, download)
        assigner = Assigner(reference, options, state / "work", jobs)
        counted, failed, resumed = _count_all(samples, run, assigner, jobs)
        if failed:
            raise InputError(
                f"{len(failed)} of {len(samples)} samples failed, so {outputs.TABLE} was not written.\n"
                + "".join(f"  {name}: {failed[name]}\n" for name in sorted(failed))
                + "Finished samples are kept: run the command again to go on."
            )
        counted.sort(key=lambda sample: sample.tracking.sample)
        table = outputs.table_of(counted)
        record = Record(
            table_sha256=hashlib.sha256(table).hexdigest(),
            vsearch_version=version,
            reference=Path(fasta.name).name,
            reference_sha256=fasta.sha256,
            taxonomy=Path(taxonomy.name).name,
            taxonomy_sha256=taxonomy.sha256,
            options=options,
            samples=[sample.tracking for sample in counted],
        )
        outputs.write(out, table, record)
    return CountedReads(record, resumed)


@contextmanager
def _claim(out: Path) -> Iterator[Path]:
    """The folder for finished samples, locked, with an empty `work` folder in it."""
    state = out.resolve() / ".cohort-audit-reads"
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state / "lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{out}: another `reads` is writing here. Wait, or choose another --out.") from error
    with lock:
        (state / ".gitignore").write_text("*\n")
        shutil.rmtree(state / "work", ignore_errors=True)  # what a killed run left
        (state / "work").mkdir()
        try:
            yield state
        finally:
            shutil.rmtree(state / "work", ignore_errors=True)


def _count_all(
    samples: Sequence[Sample], run: _Run, assigner: Assigner, jobs: int
) -> tuple[list[Counted], dict[str, str], int]:
    """A batch of samples is prepared side by side; then their new sequences are searched on all cores."""
    counted, failed, resumed = [], {}, 0
    size = 1 if run.download else min(jobs, LARGEST_BATCH)
    with ThreadPoolExecutor(size) as pool, tqdm(total=len(samples), unit="sample", disable=None) as bar:
        for start in range(0, len(samples), size):
            batch = samples[start : start + size]
            steps: list[Callable[[], tuple[Path, Counted | Prepared]]] = [
                partial(_start, sample, run, jobs // len(batch)) for sample in batch
            ]
            # A lone sample stays in this thread, where Ctrl-C stops its download at once.
            if len(batch) > 1:
                steps = [pool.submit(step).result for step in steps]
            waiting = []
            for sample, step in zip(batch, steps, strict=True):
                try:
                    saved_at, result = step()
                except InputError as error:
                    failed[sample.name if sample.name.isprintable() else ascii(sample.name)] = str(error)
                    continue
                if isinstance(result, Counted):
                    counted.append(_named(result, sample))
                    resumed += 1
                else:
                    waiting.append((sample, saved_at, result))
            genera = assigner.genera({sequence for *_, result in waiting for sequence in result.sequences})
            for sample, saved_at, prepared in waiting:
                try:
                    finished = _tally(sample, prepared, genera)
                except InputError as error:
                    failed[sample.name] = str(error)
                    continue
                outputs.save_finished(saved_at, finished)
                counted.append(_named(finished, sample))
            bar.update(len(batch))
    return counted, failed, resumed


def _start(sample: Sample, run: _Run, threads: int) -> tuple[Path, Counted | Prepared]:
    """Where the sample's counts are saved; and those counts, or else its sequences."""
    if sample.problem:
        raise InputError(sample.problem)
    if not (sample.name + listing(sample.files)).isprintable():
        raise InputError("the name holds a control character or is not UTF-8. Rename it.")
    # An archive file is known by its MD5, so that a finished sample is not downloaded again.
    identities = [file.md5 or _sha256(file) for file in sample.files]
    key = hashlib.sha256(json.dumps([run.settings, len(sample.forward), identities]).encode()).hexdigest()
    saved_at = run.state / f"{key}.json"
    if finished := outputs.load_finished(saved_at):
        return saved_at, finished
    with tempfile.TemporaryDirectory(dir=run.state / "work") as scratch:
        folder, hashes = Path(scratch), identities
        if download := run.download:
            forward, reverse = (
                tuple(replace(file, path=download(file, folder)) for file in side)
                for side in (sample.forward, sample.reverse)
            )
            sample = Sample(sample.name, forward, reverse)
            hashes = [_sha256(file) for file in sample.files]
        return saved_at, prepare(sample, hashes, run.options, folder, threads)


def _sha256(file: Fastq) -> str:
    assert file.path
    try:
        return sha256_of(file.path)
    except OSError as error:
        raise InputError(f"{file.name}: cannot be read ({error.strerror}).") from error


def _tally(sample: Sample, prepared: Prepared, genus_of: dict[bytes, str]) -> Counted:
    genera: Counter[str] = Counter()
    for sequence, reads in prepared.sequences.items():
        if sequence in genus_of:
            genera[genus_of[sequence]] += reads
    tracking = replace(prepared.tracking, mapped=genera.total(), unclassified=genera[UNCLASSIFIED])
    # Unrelated reads merge when they happen to be alike, which favours common taxa and makes chimeras.
    if tracking.out_of_step and tracking.mapped:
        raise InputError(
            f"{listing(sample.files)}: the mates are out of step, with {tracking.out_of_step:,} pairs whose "
            "reads have different names. Use the files as sequenced, or --forward-only."
        )
    return Counted(tracking, dict(genera))


def _named(counted: Counted, sample: Sample) -> Counted:
    """Saved counts are found by content, so their files may have had other names."""
    names = ";".join(file.name for file in sample.files)
    return replace(counted, tracking=replace(counted.tracking, sample=as_cell(sample.name), fastq=names))
