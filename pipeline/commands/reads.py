"""`cohort-audit reads`: FASTQ files to genus counts."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict, fields
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.files import reads_folder
from cohort_audit.registry.reads.options import Options, flag

if TYPE_CHECKING:
    from cohort_audit.registry.reads.samples import Sample
    from cohort_audit.registry.reads.workflow import CountedReads
    from cohort_audit.registry.sources import SourceFile

HELP = "turn 16S FASTQ files into a genus table, with VSEARCH"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("fastq_dir", nargs="?", type=Path, metavar="FASTQ_DIR", help="a folder of demultiplexed FASTQ files")
    add("--study", metavar="ID", help="instead, download this study's runs from ENA")
    add("--project", type=Path, default=Path(), metavar="DIR", help="the project of --study (default: here)")
    add("--out", type=Path, metavar="DIR", help="default: here; with --study, reads/ID in the project")
    add("--reference", metavar="FASTA", help="default: HOMD v16.03, downloaded")
    add("--taxonomy", metavar="FILE", help="the reference's ids and lineages")
    add(
        "--mirror", type=Path, action="append", default=[], metavar="DIR", help="look here before downloading"
    )
    add("--ena-url", metavar="URL", help="default: COHORT_AUDIT_ENA_URL, or https://www.ebi.ac.uk/ena")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all); the counts do not depend on it")
    add("--one-file-per-sample", action="store_true", help="do not pair files: x_1 and x_2 are two samples")

    group = parser.add_argument_group("processing")

    def switch(name: str, text: str) -> None:
        group.add_argument(flag(name), action="store_true", help=text)

    def setting(name: str, kind: Callable[[str], object], metavar: str, text: str) -> None:
        default = getattr(Options, name)
        text += f" (default: {default})" if default else ""
        group.add_argument(flag(name), type=kind, default=default, metavar=metavar, help=text)

    switch("forward_only", "leave out the reverse reads")
    setting("forward_primer", str.upper, "SEQ", "cut this primer, and what precedes it, from the reads")
    setting("reverse_primer", str.upper, "SEQ", "likewise; written 5' to 3', as ordered")
    setting("trim_forward", int, "N", "cut this many bases from the start of forward reads")
    setting("trim_reverse", int, "N", "likewise for reverse reads")
    setting("min_overlap", int, "N", "shortest overlap of mates")
    setting("max_diffs", int, "N", "most mismatches in the overlap")
    switch("allow_stagger", "merge mates that run past each other's start")
    setting("truncate", int, "N", "cut longer reads to this length, after merging")
    setting("max_ee", float, "X", "most expected errors in a read")
    setting("min_length", int, "N", "shortest read, after merging")
    setting("max_quality", int, "Q", "highest quality score accepted")
    group.add_argument("--quality-offset", type=int, choices=(33, 64), default=33, help="default: 33")
    setting("identity", float, "X", "least identity with the reference")
    setting("min_coverage", float, "X", "least share of a read that a best hit must align")
    switch("first_hit", "take the first acceptable hit, not the genus on which the best hits agree")


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.registry.reads import vsearch

    if (args.fastq_dir is None) == (args.study is None):
        raise InputError("Give either a folder of FASTQ files or --study ID.")
    if (args.reference is None) != (args.taxonomy is None):
        raise InputError("Give --reference and --taxonomy together, or neither for HOMD v16.03.")
    if args.jobs is not None and args.jobs < 1:
        raise InputError(f"--jobs is {args.jobs}; give a number 1 or more.")
    for mirror in args.mirror:
        if not mirror.is_dir():
            raise InputError(f"--mirror {mirror}: no such folder.")
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    _require_packages(options)
    vsearch.version()
    try:
        _process(args, options)
    except OSError as error:
        raise InputError(f"{error.filename or args.out or 'reads'}: {error.strerror or error}.") from error
    return 0


def _require_packages(options: Options) -> None:
    needed = ["dnaio", "cutadapt"] if options.forward_primer or options.reverse_primer else ["dnaio"]
    if missing := " ".join(name for name in needed if find_spec(name) is None):
        raise InputError(f"`reads` needs packages of the `reads` extra. Install them: pip install {missing}")


def _process(args: argparse.Namespace, options: Options) -> None:
    from joblib import cpu_count

    from cohort_audit.registry.reads.reference import HOMD_FASTA, HOMD_TAXONOMY
    from cohort_audit.registry.reads.workflow import count_genera

    samples, left_out = _study_samples(args) if args.study else _folder_samples(args)
    if left_out and not samples:
        raise InputError(f"{args.fastq_dir}: no file holds a sample's reads ({', '.join(left_out)}).")
    for name, reason in left_out.items():
        print(f"Left out {name}: {reason}.", file=sys.stderr)
    fasta = _reference_file(args.reference, HOMD_FASTA, args.mirror)
    taxonomy = _reference_file(args.taxonomy, HOMD_TAXONOMY, args.mirror)
    out, download = args.out or Path(), None
    if args.study:
        from cohort_audit.registry.reads.archive import downloader

        project = args.project.parent if args.project.is_file() else args.project
        out = args.out or reads_folder(project, args.study)
        download = downloader(args.mirror)
    jobs = min(args.jobs or cpu_count(), 256)
    _report(count_genera(samples, fasta, taxonomy, options, out, jobs=jobs, download=download), out)


def _folder_samples(args: argparse.Namespace) -> tuple[list["Sample"], dict[str, str]]:
    from cohort_audit.registry.reads.samples import list_fastq, one_sample_per_file, pair

    files = list_fastq(args.fastq_dir)
    if args.one_file_per_sample:
        return one_sample_per_file(files), {}
    return pair(files, forward_only=args.forward_only)


def _study_samples(args: argparse.Namespace) -> tuple[list["Sample"], dict[str, str]]:
    from cohort_audit.pipeline.run.selection import wanted_runs
    from cohort_audit.registry.reads.archive import archive_samples

    runs = wanted_runs(args.project, args.study, args.mirror)
    if runs.empty:
        raise InputError(f"{args.study}: the metadata excludes every run. `cohort-audit check` says why.")
    return archive_samples(runs, forward_only=args.forward_only, base_url=args.ena_url)


def _reference_file(given: str | None, default_url: str, mirrors: list[Path]) -> "SourceFile":
    from cohort_audit.contracts.declarations.base import RemoteFile
    from cohort_audit.registry.fetch import locate

    if given and not Path(given).is_file():
        raise InputError(f"{given}: no such file.")
    return locate(given or RemoteFile(url=default_url), beside=Path(), root=Path(), mirrors=mirrors)


def _report(outcome: "CountedReads", out: Path) -> None:
    from cohort_audit.contracts.values.read_loss import losses
    from cohort_audit.registry.reads.outputs import TABLE
    from cohort_audit.registry.reads.provenance import describe, tracking_frame

    record = outcome.record
    tracking = tracking_frame(record.samples)
    for sample, message in losses(tracking, asdict(record.options)):
        print(f"Warning, reads.lost, {sample}: {message}")
    if tracking["layout"].nunique() > 1:
        single = ", ".join(tracking.loc[tracking["layout"] == "single", "sample"].head(5))
        print(f"Warning: some samples are paired and some single-end ({single}). Is a mate file missing?")
    reads, passed, mapped, unnamed = tracking[["reads_in", "passed", "mapped", "unclassified"]].sum()
    print(describe(record))
    print(f"Samples: {len(tracking):,}, of which {outcome.resumed:,} from an earlier run.")
    print(f"Reads: {reads:,} in, {passed:,} passed, {mapped:,} mapped ({unnamed:,} of them Unclassified).")
    print(f"Wrote {out / TABLE}. Name it as `file` under [profiles] in the study file.")
