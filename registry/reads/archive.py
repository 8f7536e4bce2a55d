"""A study's samples as files in the archive."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry import ena
from cohort_audit.registry.fetch import in_mirror
from cohort_audit.registry.reads.samples import RUN_ACCESSION, Fastq, Sample, listing, pair

_RUN_LIST = rf"{RUN_ACCESSION.pattern}([;,| ]+{RUN_ACCESSION.pattern})*"


def archive_samples(
    runs: pd.DataFrame, *, forward_only: bool, base_url: str | None
) -> tuple[list[Sample], dict[str, str]]:
    """A sample for each row of metadata, and the reason why each remaining file is left out.

    Files come from the columns `fastq_ftp` and `fastq_md5`, or else from asking ENA about the row's runs.
    """
    run_column = _run_column(runs)
    if run_column is None and not {"fastq_ftp", "fastq_md5"} <= set(runs.columns):
        raise InputError(
            "The study's first metadata table has no column of run accessions (SRR…, ERR…, DRR…), and no "
            "`fastq_ftp` and `fastq_md5`. Add one, or give `reads` a folder of FASTQ files."
        )
    samples = []
    left_out: dict[str, str] = {}
    for _, row in runs.sort_values("sample").iterrows():
        listed = [(row.get("fastq_ftp", ""), row.get("fastq_md5", ""))]
        try:
            if not all(listed[0]) and run_column is not None:
                replies = [ena.fetch_runs(run, base_url) for run in RUN_ACCESSION.findall(row[run_column])]
                listed = [
                    cells for one in replies for cells in zip(one.fastq_ftp, one.fastq_md5, strict=True)
                ]
        except ena.NotFound as error:
            samples.append(Sample(row["sample"], problem=f"{error} Or exclude it with a decision."))
            continue
        try:
            files = [file for cells in listed or [("", "")] for file in _files(*cells, base_url)]
        except InputError as error:
            samples.append(Sample(row["sample"], problem=str(error)))
            continue
        parts, unused = pair(files, forward_only=forward_only)
        samples.append(_join(row["sample"], parts))
        left_out |= unused
    return samples, left_out


def _run_column(runs: pd.DataFrame) -> str | None:
    for column in sorted(runs.columns, key=lambda name: name.lower() not in ("run", "run_accession")):
        filled = [cell for cell in runs[column] if isinstance(cell, str) and cell]
        if filled and all(re.fullmatch(_RUN_LIST, cell) for cell in filled):
            return column
    return None


def _files(locations: str, md5s: str, base_url: str | None) -> list[Fastq]:
    places, digests = (
        [part.strip() for part in cell.split(";") if part.strip()] for cell in (locations, md5s)
    )
    if not places:
        raise InputError("no FASTQ file is listed for it. Exclude it with a decision.")
    if len(places) != len(digests) or not all(re.fullmatch("[0-9a-fA-F]{32}", md5) for md5 in digests):
        raise InputError("`fastq_md5` does not hold one MD5 for each file in `fastq_ftp`. Correct the row.")
    return [
        Fastq(place.rpartition("/")[2], url=ena.file_url(place, base_url), md5=md5.lower())
        for place, md5 in dict.fromkeys(zip(places, digests, strict=True))
    ]


def _join(name: str, runs: Sequence[Sample]) -> Sample:
    """Several runs of one sample are pooled, as lanes are."""
    forward = tuple(file for run in runs for file in run.forward)
    reverse = tuple(file for run in runs for file in run.reverse)
    problem = next((run.problem for run in runs if run.problem), None)
    if not problem and reverse and len(reverse) != len(forward):
        problem = f"{listing(forward + reverse)}: some files are paired and some not. Use --forward-only."
    return Sample(name, forward, reverse, problem)


def downloader(mirrors: Sequence[Path]) -> Callable[[Fastq, Path], Path]:
    def download(file: Fastq, folder: Path) -> Path:
        for path in (path for mirror in mirrors for path in in_mirror(mirror, file.name)):
            with path.open("rb") as handle:
                if (
                    hashlib.file_digest(handle, partial(hashlib.md5, usedforsecurity=False)).hexdigest()
                    == file.md5
                ):
                    return path
        # The archive's name for the file never becomes a path.
        target = folder / file.md5
        ena.download(file.url, file.md5, target, file.name)
        return target

    return download
