"""Excel and OpenDocument workbooks, through calamine."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.errors import SheetUnchosen
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.columns import folded
from cohort_audit.registry.readers.files import File, damage_reported
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.numbers import as_text
from cohort_audit.registry.readers.records import JOINT, record_grid

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def _grid(file: File, request: Request) -> Grid:
    from python_calamine import load_workbook

    with damage_reported(file, "Excel"), file.path.open("rb") as handle:
        _check_size(file)
        workbook = load_workbook(handle)
        sheet = _choose(file, workbook, request)
        top, left = sheet.start or (0, 0)
        limits.check_count(file.name, sheet.height * sheet.width, limits.TEXT_CELLS)
        records = [
            (number, JOINT.join(as_text(cell).replace(JOINT, "") for cell in row))
            for number, row in enumerate(sheet.to_python(), top + 1)
        ]
    if not records:
        raise file.error(f'sheet "{sheet.name}"', "the sheet is empty. Name another with `sheet`.")
    grid = record_grid(file, lambda: iter(records), request, row_word="row")
    return replace(grid, first_column=left + 1)


def _choose(file: File, workbook: Any, request: Request) -> Any:
    names = workbook.sheet_names
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    listed = ", ".join(f'"{name}"' for name in names)
    if request.sheet is not None:
        found = [name for name in names if folded(name) == folded(request.sheet)]
        if request.sheet not in names and len(found) != 1:
            raise file.error("", f'no sheet is called "{request.sheet}". Its sheets are {listed}.')
        return load(request.sheet if request.sheet in names else found[0])
    sheets = [load(name) for name in names]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets[:1]
    if len(tables) > 1:
        tables = [sheet for sheet in tables if _mentions(sheet, request)]
    if len(tables) != 1:
        raise SheetUnchosen(
            f"{file.name}: the workbook has several sheets: {listed}. Choose one with `sheet`."
        )
    return tables[0]


def _mentions(sheet: Any, request: Request) -> bool:
    """The metadata's key or, in a sheet of profiles, its ids."""
    cells = {cell for row in sheet.to_python(nrows=20) for cell in row if isinstance(cell, str)}
    if request.key:
        return folded(request.key) in map(folded, cells)
    return any(map(request.names, cells)) or bool(likely_pairs(cells, request.sample_ids))


def _check_size(file: File) -> None:
    limits.check_bytes(file.name, file.path.stat().st_size, limits.WORKBOOK_BYTES)
    if not file.start.startswith(_ZIP):
        return
    with zipfile.ZipFile(file.path) as archive:
        limits.check_bytes(
            file.name, sum(part.file_size for part in archive.infolist()), limits.WORKBOOK_BYTES
        )
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                # calamine allocates the whole rectangle, so one stray cell far away could exhaust memory.
                with archive.open(part) as xml:
                    stated = _EXTENT.findall(xml.read(4096))
                if not stated or _area(stated) > limits.TEXT_CELLS:
                    area = _area(cell.groups() for cell in _FILLED_CELL.finditer(archive.read(part)))
                    limits.check_count(file.name, area, limits.TEXT_CELLS, "cells between a sheet's corners")


def _area(cells: Iterable[Sequence[bytes]]) -> int:
    height, last = 0, b""
    for column, row in cells:
        height, last = max(height, int(row)), max(last, column.rjust(3, b"@"))
    return height * sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))


FORMAT = Format("Excel", lambda file: file.start.startswith((_ZIP, _OLD_EXCEL)), grid=_grid)
