"""One sample's values without an ordinary header, as MetaPhlAn, HTSeq and STAR write them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from cohort_audit.registry.readers.delimited import find_separator, refuse_other_formats, split_records
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.matrix import deposit_of
from cohort_audit.registry.readers.numbers import is_number
from cohort_audit.registry.readers.records import JOINT, record_grid

_FIRST_FEATURE = re.compile(r"[kd]__.+|unclassified|unknown|[\w.:-]*\d[\w.:-]*", re.I)
_LONGEST_LINE = 2000


def _value_column(comments: Sequence[str], first: Sequence[str], request: Request) -> int | None:
    """`first` is the first row of several cells."""
    for headings in (line.split("\t") for line in comments):
        if headings[0] == "#clade_name" and "relative_abundance" in headings:
            return headings.index("relative_abundance")
    # A comment of several cells is the header of an ordinary table, unless MetaPhlAn wrote it.
    if any(re.search("[\t,;]", line) and not line.startswith(("#SampleID", "#mpa")) for line in comments):
        return None
    if len(first) == 4 and first[0] == "N_unmapped":
        return 1
    is_record = len(first) == 2 and _FIRST_FEATURE.fullmatch(first[0]) and is_number(first[1])
    return 1 if is_record and not any(cell in request.sample_ids for cell in first) else None


def read_one_sample(file: File, request: Request) -> Deposit | None:
    refuse_other_formats(file)
    top = [(number, line[:_LONGEST_LINE]) for number, line in islice(file.lines(), 30) if line.strip()]
    comments = [line for _, line in top if line.startswith("#")]
    body = [(number, line) for number, line in top if not line.startswith("#")]
    if not body:
        return None
    separator = find_separator([line for _, line in body])
    rows = (
        (number, [cell.strip(' "') for cell in line.rstrip(separator).split(separator)])
        for number, line in body
    )
    filled = ((number, cells) for number, cells in rows if any(cells[1:]))
    start, first = next(filled, (0, []))
    # A GCT file states its size in two cells above the header.
    if len(first) == 2 and all(map(str.isdecimal, first)) and len(next(filled, (0, []))[1]) > 2:
        return None
    if (column := _value_column(comments, first, request)) is None:
        return None

    def records() -> Iterator[tuple[int, str]]:
        yield 0, f"feature{JOINT}value"
        below = islice(file.lines(), max(0, start - 1), None)
        lines = ((number, line) for number, line in below if line.strip() and not line.startswith("#"))
        for number, record in split_records(file, lines, separator):
            cells = record.split(JOINT)
            if len(cells) <= column:
                raise file.error(f"line {number}", "the row has no value; is the file cut short?")
            yield number, cells[0] + JOINT + cells[column]

    grid = record_grid(file, records, "feature", separator=separator)
    deposit = deposit_of(grid, grid.scan([0], [1], request.kind), 0, [1], samples_in_rows=False)
    deposit = replace(deposit, places=[WHOLE_FILE], faults=deposit.faults.assign(column=column + 1))
    is_metaphlan = "abundances" in request.kind.traits and bool(comments)
    return replace(deposit, value_unit="percent") if is_metaphlan else deposit
