"""A grid from columns that already have types: Parquet, SAS and R."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cohort_audit.contracts.kinds import FeatureKind
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.collector import Collector
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import HEAD_ROWS, Grid, Scan
from cohort_audit.registry.readers.header import Row, units_in
from cohort_audit.registry.readers.numbers import Notation, as_text, joined

_BLOCK_CELLS = 4_000_000
_HEAD_CELLS = 50_000

TypedCells: TypeAlias = pa.Array | np.ndarray
"""A NumPy column holds numbers, with NaN for missing."""


def column_text(column: TypedCells) -> pa.Array:
    if isinstance(column, np.ndarray):
        column = pa.array(column, from_pandas=True)
    kind = column.type
    is_string = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    if pa.types.is_floating(kind):
        values = column.to_numpy(zero_copy_only=False)
        whole = (values == np.floor(values)) & (np.abs(values, dtype=float) < 2.0**63)
        integers = pc.cast(pa.array(np.where(whole, values, 0).astype(np.int64)), pa.string())
        fractions = pc.cast(pa.array(values, mask=whole | np.isnan(values)), pa.string())
        text = pc.if_else(whole, integers, fractions)
    elif pa.types.is_integer(kind) or (is_string and not pc.invert(pc.string_is_ascii(column)).true_count):
        text = column
    else:
        text = pa.array([as_text(cell) for cell in column.to_pylist()], pa.string())
    return joined([pc.cast(text, pa.large_string()).fill_null("")])


def _numbers(column: TypedCells) -> np.ndarray | None:
    if isinstance(column, np.ndarray):
        return column
    numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return column.to_numpy(zero_copy_only=False) if numeric else None


def _head(columns: Sequence[TypedCells]) -> list[list[str]]:
    tops = [column[: min(HEAD_ROWS, max(5, _HEAD_CELLS // len(columns)))] for column in columns]
    cells = [(top if (values := _numbers(top)) is None else values).tolist() for top in tops]
    return [[as_text(cell).strip() for cell in row] for row in zip(*cells, strict=True)]


def typed_grid(
    file: File, names: Sequence[str], columns: Sequence[TypedCells], row_word: str = "row"
) -> Grid:
    if not columns or not len(columns[0]):
        raise file.error("", "the table has no rows. Is this the right file, and whole?")
    head, first = _head(columns), 1
    if units := units_in([Row(0, cells) for cells in head]):
        columns, head, first = [column[1:] for column in columns], head[1:], 2
    height = len(columns[0])
    numbers = [_numbers(column) for column in columns]

    def scan(text_columns: Sequence[int], number_columns: Sequence[int], kind: FeatureKind) -> Scan:
        limits.check_count(file.name, height * len(text_columns), limits.TEXT_CELLS)
        collector = Collector(file, len(number_columns), kind)
        notation = Notation(file, "")
        spelled = {
            slot: column_text(columns[column])
            for slot, column in enumerate(number_columns)
            if numbers[column] is None
        }
        wanted: list[Any] = [numbers[column] for column in number_columns]
        for slot, cells in spelled.items():
            wanted[slot] = notation.numbers(cells, lambda row: f"{row_word} {row + first}")
        step = max(1, _BLOCK_CELLS // max(1, len(wanted)))
        for start in range(0, height if wanted else 0, step):
            block = np.array([column[start : start + step] for column in wanted], dtype=float)
            raw, rows = None, block.shape[1]
            if spelled:
                blank = pa.nulls(rows, pa.large_string())
                texts = [
                    spelled[s][start : start + step] if s in spelled else blank for s in range(len(wanted))
                ]
                raw = pa.concat_arrays(texts).take(np.arange(block.size).reshape(block.shape).T.ravel())
            collector.add(rows, None, block.T.ravel(), raw)
        text = {column: column_text(columns[column]) for column in text_columns}
        return Scan(np.arange(height) + first, text, collector.matrix(), collector.faults())

    return Grid(file, tuple(as_text(name).strip() for name in names), head, scan, row_word, units=units)
