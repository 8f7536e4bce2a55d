"""A grid from rows of text, whether they came from a delimited file or a worksheet."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from cohort_audit.contracts.kinds import FeatureKind
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.blocks import profile_header
from cohort_audit.registry.readers.collector import Collector
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import HEAD_ROWS, Grid, Request, Scan
from cohort_audit.registry.readers.header import Row, find_header, units_in
from cohort_audit.registry.readers.numbers import Notation, joined

JOINT = "\0"
"""Between the cells of a record. One string a row is far cheaper than one a cell, and no text holds NUL."""

Records = Callable[[], Iterator[tuple[int, str]]]
"""Gives every row with its number, from the top each time that it is called."""

_BLOCK_CELLS = 100_000
_HEAD_CELLS = 100_000
_CONTENT = re.compile(r"[^\0\s]")
_DIRECTIVE = re.compile(r"#(q2:|sampleid\0)", re.I)
_END_MARK = re.compile(r"[^\0]+_END[\0\s]*")  # mwTab's, after which other tables follow
_QIIME_ID = re.compile(r"#(sample|otu) ?id|sample-id", re.I)


@dataclass(frozen=True)
class _Body:
    """The rows under a header."""

    file: File
    records: Records
    header: Row
    start: int
    """The number of the last row that is no record: the header, or its units."""
    least: int
    width: int
    row_word: str
    separator: str

    def rows(self) -> Iterator[tuple[int, str]]:
        """Each record, with exactly `width` cells."""
        last = self.start
        for number, record in self.records():
            if number <= self.start or not _CONTENT.search(record):
                continue
            if record[0] == "#" and _is_comment(record, self.header):
                continue
            count = record.count(JOINT) + 1
            if self.least > 1 and _END_MARK.fullmatch(record):
                return
            if number > last + 1 and 4 < self.least > count and record.rstrip(JOINT).count(JOINT) < 2:
                continue  # a note, set apart by a blank line
            last = number
            yield number, record if count == self.width else self._fitted(number, record, count)

    def _fitted(self, number: int, record: str, count: int) -> str:
        if self.least <= count < self.width:
            return record + JOINT * (self.width - count)
        if count > self.width:
            kept, *extra = record.rsplit(JOINT, count - self.width)
            if not "".join(extra).strip():
                return kept
        remedy = (
            "The row is cut short: complete it, or remove it if it is a note. If the file holds several "
            "tables, one below another, save the right one alone."
            if count < self.width
            else "Put quotes around a cell that holds the separator, or name the extra column."
        )
        raise self.file.error(
            f"{self.row_word} {number}",
            f"{count} {'cell' if count == 1 else 'cells'}, but the header "
            f"({self.row_word} {self.header.number}) calls for {self.least}. {remedy}",
        )

    def scan(self, text_columns: Sequence[int], number_columns: Sequence[int], kind: FeatureKind) -> Scan:
        rows: list[int] = []
        text: dict[int, list[pa.Array]] = {column: [] for column in text_columns}
        collector = Collector(self.file, len(number_columns), kind)
        notation = Notation(self.file, self.separator)
        is_wanted = np.isin(np.arange(self.width), number_columns)
        body = self.rows()
        while block := list(islice(body, max(len(text) // 4 + 1, _BLOCK_CELLS // self.width))):
            numbers, records = zip(*block, strict=True)
            rows += numbers
            limits.check_count(self.file.name, len(rows), limits.IDS, "rows")
            limits.check_count(self.file.name, len(rows) * len(text), limits.TEXT_CELLS)
            pieces, is_zero = _pieces(records)
            starts = np.arange(len(block)) * self.width
            for column, blocks in text.items():
                blocks.append(pieces.take(2 * (starts + column)))
            if len(number_columns):
                # Most cells of a taxon table are zeros, which need no parsing.
                parsed = ~is_zero.reshape(len(block), -1) & is_wanted
                positions = np.flatnonzero(parsed)
                raw = pieces.take(2 * positions)
                values = notation.numbers(raw, partial(self._place, numbers, positions))
                everywhere = len(positions) == len(block) * len(number_columns)
                collector.add(
                    len(block), None if everywhere else np.flatnonzero(parsed[:, is_wanted]), values, raw
                )
        columns = {column: joined(blocks) for column, blocks in text.items()}
        return Scan(np.array(rows), columns, collector.matrix(), collector.faults())

    def _place(self, numbers: Sequence[int], positions: np.ndarray, at: int) -> str:
        row, column = divmod(int(positions[at]), self.width)
        return f"{self.row_word} {numbers[row]}, column {column + 1}"


def _pieces(records: Sequence[str]) -> tuple[pa.Array, np.ndarray]:
    """Cells and joints in turn, as a view of the records' bytes; and for each cell, whether it is `0`."""
    text = np.frombuffer(JOINT.join([*records, ""]).encode(), dtype=np.uint8)
    ends = np.flatnonzero(text == 0)
    offsets = np.zeros(2 * len(ends) + 1, dtype=np.int64)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    is_zero = ends - offsets[:-1:2] == 1
    if is_zero.any():
        is_zero &= text[ends - 1] == ord("0")
    return pa.LargeStringArray.from_buffers(2 * len(ends), pa.py_buffer(offsets), pa.py_buffer(text)), is_zero


def _is_comment(record: str, header: Row) -> bool:
    """`#12` may well be a sample, so only QIIME's tables lose every row that starts with `#`."""
    if _DIRECTIVE.match(record) or record.startswith("# ") or _QIIME_ID.fullmatch(header.cells[0]):
        return True
    return header.extent > 1 and JOINT not in record


def _first_rows(file: File, records: Iterator[tuple[int, str]], most: int, most_cells: int) -> list[Row]:
    rows, cells = [], 0
    for number, record in records:
        if _CONTENT.search(record):
            limits.check_count(file.name, record.count(JOINT), limits.IDS, "columns")
            rows.append(Row(number, [cell.strip() for cell in record.split(JOINT)]))
            cells += len(rows[-1].cells)
            if len(rows) >= most or (len(rows) >= 12 and cells > most_cells):
                break
    return rows


def record_grid(
    file: File,
    records: Records,
    request: Request,
    *,
    row_word: str = "line",
    separator: str = "",
    short_rows: bool = False,
) -> Grid:
    """`short_rows` accepts rows that end early, as GEO's platform tables do."""
    # A file's preamble may have a line for each sample.
    first = _first_rows(file, records(), 2 * HEAD_ROWS + len(request.sample_ids), 4 * _HEAD_CELLS)
    if not first:
        raise file.error("", "the file is empty. Download or export it again.")
    plain = first[find_header(first[:HEAD_ROWS], request.key)]
    header, set_apart = profile_header(first, plain, request)
    header = header if request.of_profiles or any(set_apart) else plain
    below = [
        row
        for row in first
        if row.number > header.number
        if not (row.cells[0].startswith("#") and _is_comment(JOINT.join(row.cells), header))
    ]
    if not below:
        raise file.error(
            f"{row_word} {header.number}",
            "a header with no rows under it. Is this the right file, and whole?",
        )
    columns = ["", *header.cells] if _lacks_corner(header, below) else header.cells
    least = 1 if short_rows or columns[-1] == "additional_species" else Row(0, columns).extent
    units = [] if set_apart[1] else units_in(below)  # GCT counts its own rows of metadata
    start = below[0].number if units else header.number
    body = _Body(file, records, header, start, least, len(columns), row_word, separator)
    head = [row.cells for row in _first_rows(file, body.rows(), HEAD_ROWS, _HEAD_CELLS)]
    return Grid(file, tuple(columns), head, body.scan, row_word, separator, set_apart=set_apart, units=units)


def _lacks_corner(header: Row, below: Sequence[Row]) -> bool:
    """R writes row names without a heading, so that the header is one field short."""
    longer = [row for row in below if len(row.cells) == len(header.cells) + 1]
    overhanging = sum(row.extent == header.extent + 1 for row in longer)
    return bool(header.cells[0]) and 2 * overhanging > len(below)
