"""R's `.rds` and `.RData`, through rdata: a phyloseq object, a matrix (as DADA2 saves) or a data frame."""

import struct
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File, damage_reported
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.lineages import joined_ranks
from cohort_audit.registry.readers.matrix import deposit_of, read_matrix
from cohort_audit.registry.readers.metadata import grid_table
from cohort_audit.registry.readers.names import look_up
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.readers.typed import Column, typed_grid

_STRING = 9
_LATIN_1 = 1 << 2


def _parse(file: File) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, RObject
    from rdata.parser._parser import parse_r_object_info
    from rdata.parser._xdr import ParserXDR

    flags: dict[int, Any] = {}

    class Parser(ParserXDR):
        """Nearly all objects of a large table are strings, on which rdata's general path is slow."""

        def _parse_vector_value(self, *context: Any) -> list[Any]:
            items = []
            for _ in range(self.parse_int()):
                start = self.file.read(8)
                if len(start) < 8 or start[3] != _STRING or start[2] & 0x0F:
                    self.file.seek(-len(start), 1)
                    items.append(self.parse_R_object(*context))
                    continue
                bits, length = struct.unpack(">ii", start)
                info = flags.get(bits) or flags.setdefault(bits, parse_r_object_info(bits))
                items.append(RObject(info, self.file.read(length) if length >= 0 else None, None))
            return items

    with warnings.catch_warnings(action="ignore"):
        data = memoryview(file.path.read_bytes())[file.start.index(b"X\n") + 2 :]
        return Parser(data, expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP).parse_all().object


def _attributes(item: Any) -> dict[str, Any]:
    return _pairs(item.attributes)


def _pairs(pair: Any) -> dict[str, Any]:
    """The items of a pairlist by tag. Those that R leaves NULL are left out."""
    found = {}
    while pair is not None and pair.info.type.name == "LIST":
        value = pair.value[0].referenced_object or pair.value[0]
        if value.info.type.name not in ("SYM", "NILVALUE"):
            found[(pair.tag.referenced_object or pair.tag).value.value.decode()] = value
        pair = pair.value[1]
    return found


def _strings(vector: Any) -> list[str]:
    return [
        (item.value or b"").decode("latin-1" if item.info.gp & _LATIN_1 else "utf-8", "replace")
        for item in vector.value or ()
    ]


def _members(item: Any) -> dict[str, Any] | None:
    """The objects of a workspace or a named list; None for a table."""
    if item.info.type.name == "LIST":
        return _pairs(item)
    about = _attributes(item)
    if item.info.type.name == "VEC" and "names" in about and "row.names" not in about:
        return dict(zip(_strings(about["names"]), item.value, strict=True))
    return None


def _chosen(file: File, sheet: str | None) -> Any:
    """The object that `sheet` names, as R would: `results$counts`. A lone object needs no name."""
    item, steps = _parse(file), sheet.split("$") if sheet else []
    path: list[str] = []
    while (members := _members(item)) is not None:
        name = steps.pop(0) if steps else next(iter(members)) if len(members) == 1 else None
        if name not in members:
            choices = ", ".join(f'"{"$".join([*path, member])}"' for member in members)
            raise file.error("", f"name the R object to read as `sheet`. There is {choices or 'none'}.")
        item = members[name]
        path.append(name)
    if steps:
        raise file.error("", f'"{"$".join(path)}" is a table, with no "{steps[0]}" inside. Correct `sheet`.')
    return item


def _column(vector: Any) -> Column:
    kind = vector.info.type.name
    if kind == "STR":
        return pa.array(_strings(vector), pa.string())
    if kind == "VEC":
        return pa.nulls(len(vector.value))
    about = _attributes(vector)
    values = np.ma.filled(vector.value.astype(float, copy=False), np.nan)
    if "levels" in about:
        return pa.array(["", *_strings(about["levels"])]).take(np.nan_to_num(values).astype(int))
    if "class" in about and "Date" in _strings(about["class"]):
        return pa.array(values, from_pandas=True).cast(pa.int32(), safe=False).cast(pa.date32())
    return pa.array(values == 1, mask=np.isnan(values)) if kind == "LGL" else values


def _as_grid(file: File, item: Any) -> Grid:
    """A matrix or data frame, with its row names as a first column without a heading."""
    about = _attributes(item)
    if "dim" in about and "dimnames" in about and len(about["dim"].value) == 2:
        height, width = map(int, about["dim"].value)
        rows, names = (_strings(labels) for labels in about["dimnames"].value)
        cells = _column(item)
        if height * width != len(cells) or not height:
            raise file.error("", "the R matrix is empty, or does not fit its dimensions. Save it again.")
        columns = [cells[column * height : (column + 1) * height] for column in range(width)]
    elif "names" in about and "row.names" in about:
        names, columns = _strings(about["names"]), [_column(column) for column in item.value]
        rows = _strings(about["row.names"]) if about["row.names"].info.type.name == "STR" else []
    else:
        raise file.error("", "the R object is not a phyloseq object, a data frame or a matrix with names.")
    if len(names) != len(columns) or len({len(column) for column in columns}) > 1:
        raise file.error("", "the R table has unnamed or nested columns. Save it as a plain data frame.")
    return (
        typed_grid(file, ["", *names], [pa.array(rows), *columns])
        if rows
        else typed_grid(file, names, columns)
    )


def _part(file: File, slot: str, sheet: str | None = None) -> Grid:
    """The whole object, or the named part of a phyloseq object."""
    with damage_reported(file, "R data"):
        item = _chosen(file, sheet)
        slots = _attributes(item)
        if "otu_table" in slots and slot not in slots:
            raise file.error(
                "", f"the phyloseq object has no `{slot}`. Give that table as a file of its own."
            )
        return _as_grid(file, slots.get(slot, item))


def _table(file: File, request: Request) -> Table:
    grid = _part(file, "sam_data", request.sheet)
    if not grid.columns[0] and "sample_id" not in grid.columns:
        grid = replace(grid, columns=("sample_id", *grid.columns[1:]))
    return grid_table(grid)


def _profiles(file: File, request: Request) -> Deposit:
    with damage_reported(file, "R data"):
        item = _chosen(file, request.sheet)
        slots = _attributes(item)
        counts = slots.get("otu_table", item)
        grid = _as_grid(file, counts)
        taxa_are_rows = _attributes(counts).get("taxa_are_rows")
        taxonomy = _as_grid(file, slots["tax_table"]) if "tax_table" in slots else None
    if taxa_are_rows is None:
        return read_matrix(grid, request)
    columns = range(1, len(grid.columns))
    scan = grid.scan([0], columns, request.kind)
    deposit = deposit_of(grid, scan, 0, columns, samples_in_rows=not taxa_are_rows.value[0])
    if taxonomy is None:
        return deposit
    ids, *ranks = taxonomy.text(*range(len(taxonomy.columns)))
    lineages = dict(zip(ids, joined_ranks(taxonomy.columns[1:], ranks), strict=True))
    return replace(deposit, names=look_up(deposit, lineages, file.name, file.name, request.kind))


FORMAT = Format(
    "R data",
    lambda file: file.start.startswith((b"X\n\0\0\0", b"RDX2\n", b"RDX3\n")),
    grid=lambda file, request: _part(file, "tax_table"),
    table=_table,
    profiles=_profiles,
)
