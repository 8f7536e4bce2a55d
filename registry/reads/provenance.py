"""The record, kept beside a genus table, of how its reads were processed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads.options import Options
from cohort_audit.registry.sources import SourceFile

SUFFIX = ".provenance.json"


@dataclass(frozen=True, kw_only=True)
class Tracking:
    """What became of one sample's reads. For paired files, a read is a pair."""

    sample: str
    layout: Literal["paired", "single"]
    reads_in: int
    merged: int | None
    passed: int
    mapped: int
    unclassified: int
    """Mapped, but with no genus named."""
    primer_found: int | None
    out_of_step: int | None
    """Pairs whose two reads have different names."""
    too_different: int | None
    """Pairs that overlap, but with more mismatches than `max_diffs`."""
    staggered: int | None
    too_short: int
    median_length: int
    """Of the reads that reach the filter."""
    fastq: str
    """File names, joined by `;`."""
    fastq_sha256: str


@dataclass(frozen=True, kw_only=True)
class Record:
    """The provenance file."""

    format: Literal[1] = 1
    table_sha256: str
    vsearch_version: str
    reference: str
    reference_sha256: str
    taxonomy: str
    taxonomy_sha256: str
    options: Options
    samples: Sequence[Tracking]


class Provenance(NamedTuple):
    path: Path
    record: Record


def read_provenance(table: SourceFile) -> Provenance | None:
    """The record of this very table, found by its hash: the table may be renamed, but not edited."""
    own_name = table.path.stem + SUFFIX
    for path in sorted(table.path.parent.glob("*" + SUFFIX), key=lambda path: (path.name != own_name, path)):
        content = path.read_bytes()
        if table.sha256.encode() not in content:
            continue
        try:
            record = TypeAdapter(Record).validate_json(content)
        except (ValidationError, InputError) as error:
            raise InputError(
                f"{path.name}, beside {table.name}, is damaged or comes from a newer cohort-audit. "
                "Run `cohort-audit reads` again, or remove the file."
            ) from error
        if record.table_sha256 == table.sha256:
            return Provenance(path, record)
    return None


def tracking_frame(samples: Sequence[Tracking]) -> pd.DataFrame:
    """A row for each sample, a column for each field of `Tracking`; counts are nullable integers."""
    types = {name: "str" if kind is str else "Int64" for name, kind in Tracking.__annotations__.items()}
    types["layout"] = "str"
    return pd.DataFrame([asdict(sample) for sample in samples], columns=list(types)).astype(types)


def describe(record: Record) -> str:
    """Equal for two studies exactly when they were processed alike, so it names only what took effect."""
    options = record.options
    layouts = {sample.layout for sample in record.samples}
    steps = [f"VSEARCH {record.vsearch_version}"]
    if options.trim_forward:
        steps.append(f"first {options.trim_forward} nt cut from forward reads")
    if options.trim_reverse and "paired" in layouts:
        steps.append(f"first {options.trim_reverse} nt cut from reverse reads")
    if options.forward_primer or options.reverse_primer:
        steps.append(f"primers {options.forward_primer or 'none'}/{options.reverse_primer or 'none'} trimmed")
    if "paired" in layouts:
        stagger = ", staggered too" if options.allow_stagger else ""
        steps.append(
            f"pairs merged (overlap {options.min_overlap}, differences {options.max_diffs}{stagger})"
        )
    if "single" in layouts:
        steps.append("single-end reads")
    if options.truncate:
        steps.append(f"truncated to {options.truncate} nt")
    steps.append(
        f"maxee {float(options.max_ee)}, minimum length {options.min_length}, "
        f"Phred+{options.quality_offset} up to Q{options.max_quality}"
    )
    hits = "first hit" if options.first_hit else f"best hits covering {options.min_coverage * 100:.10g}%"
    steps.append(f"{hits} at {options.identity * 100:.10g}% identity")
    steps.append(f"reference {record.reference_sha256[:12]}, taxonomy {record.taxonomy_sha256[:12]}")
    return "; ".join(steps)
