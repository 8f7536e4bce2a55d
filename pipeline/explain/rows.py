"""Writes a query's rows as a table, CSV or JSON."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

from cohort_audit.contracts.cells.maps import as_number
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.spreadsheet import as_cell

Rows = Iterable[Sequence[Any]]
MAX_TABLE_ROWS = 100_000


def printable(text: str) -> str:
    """Control characters in users' text must not drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _shown(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return printable(str(value).lower() if isinstance(value, bool) else str(value))


def write_table(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    lines = [[printable(name) for name in columns]]
    for row in rows:
        lines.append([_shown(value) for value in row])
        if len(lines) > MAX_TABLE_ROWS + 1:
            raise InputError(
                f"The result has over {MAX_TABLE_ROWS:,} rows. Add a LIMIT, or use --format csv."
            )
    widths = [max(len(line[index]) for line in lines) for index in range(len(columns))]
    lines.insert(1, ["-" * min(width, 100) for width in widths])
    for line in lines:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip(),
            file=stream,
        )


def _cell(value: Any) -> Any:
    return as_cell(value) if isinstance(value, str) and as_number(value) is None else value


def write_csv(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def _plain(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def write_json(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    keys = [
        f"{name}_{n}" if (n := columns[:index].count(name)) else name for index, name in enumerate(columns)
    ]
    opening = "["
    for row in rows:
        stream.write(f"{opening}\n {json.dumps(dict(zip(keys, _plain(row), strict=True)), default=str)}")
        opening = ","
    stream.write("[]\n" if opening == "[" else "\n]\n")


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}
