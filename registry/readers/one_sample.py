"""What a profiler or read counter writes for one sample, and which takes its name from the file.

This covers MetaPhlAn, Kraken's reports in that style, HTSeq, STAR, RSEM, Salmon and kallisto.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from cohort_audit.registry.readers.columns import first_named, letters
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.matrix import deposit_of
from cohort_audit.registry.readers.records import JOINT, record_grid

_ID_HEADINGS = ("cladename", "geneid", "name", "targetid")
_VALUE_HEADINGS = ("relativeabundance", "unstranded", "expectedcount", "numreads", "estcounts")
_CLADE_LINE = re.compile(r"([kd]__[^\t]+|unclassified|unknown)\t[\d.]+(e-?\d+)?", re.I)
_GENE_LINE = re.compile(r"[\w.:-]*\d[\w.:-]*\t\d+|N_unmapped(\t\d+){3}")


def _layout(file: File) -> tuple[int, bool] | None:
    """The column of values, and whether a header that is no comment stands above them."""
    lines = [line.rstrip() for line in file.opening.splitlines() if line.strip()]
    comments = [line for line in lines if line.startswith("#")]
    first = next((line for line in lines if not line.startswith("#")), "")
    for line in (*comments, first):
        headings = line.split("\t")
        column = first_named(headings, _VALUE_HEADINGS)
        if (
            column
            and letters(headings[0]) in _ID_HEADINGS
            and not any("sample" in h.lower() for h in headings)
        ):
            return column, line is first
    # A comment of two cells is the header of an ordinary table, unless MetaPhlAn wrote it.
    headed = any("\t" in line and not line.startswith(("#SampleID", "#mpa")) for line in comments)
    is_bare = _CLADE_LINE.fullmatch(first) or _GENE_LINE.fullmatch(first)
    return (1, False) if is_bare and not headed else None


def read_one_sample(file: File, request: Request) -> Deposit | None:
    if (layout := _layout(file)) is None:
        return None
    column, has_header = layout

    def records() -> Iterator[tuple[int, str]]:
        yield 0, f"feature{JOINT}value"
        lines = ((number, line) for number, line in file.lines() if line.strip() and not line.startswith("#"))
        if has_header:
            next(lines)
        for number, line in lines:
            cells = line.split("\t")
            if len(cells) <= column:
                raise file.error(f"line {number}", "the row has no value; is the file cut short?")
            yield number, cells[0] + JOINT + cells[column]

    grid = record_grid(file, records, "feature")
    deposit = deposit_of(grid, grid.scan([0], [1], request.kind), 0, [1], samples_in_rows=False)
    deposit = replace(deposit, places=[WHOLE_FILE], faults=deposit.faults.assign(column=column + 1))
    if "abundances" in request.kind.traits:
        return replace(deposit, value_unit="percent" if file.opening.startswith("#") else None)
    # Estimated reads are fractions, which in one sample alone could not be told from intensities.
    return replace(deposit, value_unit="counts" if has_header else None)
