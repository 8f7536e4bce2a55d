"""One sample's values without an ordinary header, as MetaPhlAn, HTSeq and STAR write them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.matrix import deposit_of
from cohort_audit.registry.readers.records import JOINT, record_grid

_CLADE_LINE = re.compile(r"([kd]__[^\t]+|unclassified|unknown)\t[\d.]+(e-?\d+)?", re.I)
_GENE_LINE = re.compile(r"[\w.:-]*\d[\w.:-]*\t\d+|N_unmapped(\t\d+){3}")


def _value_column(file: File) -> int | None:
    lines = [line.rstrip() for line in file.opening.splitlines() if line.strip()]
    comments = [line for line in lines if line.startswith("#")]
    for headings in (line.split("\t") for line in comments):
        if headings[0] == "#clade_name" and "relative_abundance" in headings:
            return headings.index("relative_abundance")
    # A comment of two cells is the header of an ordinary table, unless MetaPhlAn wrote it.
    headed = any("\t" in line and not line.startswith(("#SampleID", "#mpa")) for line in comments)
    first = next((line for line in lines if not line.startswith("#")), "")
    return 1 if not headed and (_CLADE_LINE.fullmatch(first) or _GENE_LINE.fullmatch(first)) else None


def read_one_sample(file: File, request: Request) -> Deposit | None:
    if (column := _value_column(file)) is None:
        return None

    def records() -> Iterator[tuple[int, str]]:
        yield 0, f"feature{JOINT}value"
        lines = ((number, line) for number, line in file.lines() if line.strip() and not line.startswith("#"))
        for number, line in lines:
            cells = line.split("\t")
            if len(cells) <= column:
                raise file.error(f"line {number}", "the row has no value; is the file cut short?")
            yield number, cells[0] + JOINT + cells[column]

    grid = record_grid(file, records, "feature")
    deposit = deposit_of(grid, grid.scan([0], [1], request.kind), 0, [1], samples_in_rows=False)
    deposit = replace(deposit, places=[WHOLE_FILE], faults=deposit.faults.assign(column=column + 1))
    is_metaphlan = "abundances" in request.kind.traits and file.opening.startswith("#")
    return replace(deposit, value_unit="percent" if is_metaphlan else None)
