"""The objects of an `.rds` or `.RData` file, as rdata parses them, and R's tables as grids."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Grid
from cohort_audit.registry.readers.typed import TypedCells, typed_grid

_LATIN_1 = 1 << 2
_ROUND_NUMBER = re.compile(r"[1-9](\.\d{1,4})?e\+(0[5-9]|1[0-4])")  # R's name for the id 100000 is 1e+05
# Types that rdata lacks: raw vectors (as of Biostrings), an unbound value, the base namespace, a package.
_STORED_ALIKE = {24: 9, 252: 251, 250: 241, 248: 249}
_NA_INTEGER64 = -(2**63)


def parse(file: File) -> Any:
    from rdata.parser._parser import BYTECODE_SPECIAL_SET, DEFAULT_ALTREP_MAP
    from rdata.parser._xdr import ParserXDR

    class Parser(ParserXDR):
        def parse_R_object(self, *lists: Any, **given: Any) -> Any:
            if any(given.get("info_int") == kind.value for kind in BYTECODE_SPECIAL_SET):
                return super().parse_R_object(*lists, **given)
            with self.file.getbuffer() as content:
                at = self.file.tell() + 3
                content[at] = _STORED_ALIKE.get(content[at], content[at])
            return super().parse_R_object(*lists[:1])  # rdata would take it for part of enclosing byte code

    content = memoryview(file.path.read_bytes())[file.start.index(b"X\n") + 2 :]
    with warnings.catch_warnings(action="ignore"):
        try:
            parser = Parser(content, expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
            return parser.parse_all().object
        except NotImplementedError as error:
            raise file.error(
                "",
                f"the file holds a kind of R object that cannot be read ({error}). "
                "In R, save the tables alone with `saveRDS` or `write.csv`.",
            ) from error


def contents(item: Any) -> dict[str, Any]:
    """What a workspace, an environment or a list holds, by name."""
    item = item.referenced_object or item
    if item.info.type.name == "LIST":
        return pairs(item)
    if item.info.type.name == "ENV":
        buckets = [item.value.frame, *(item.value.hash_table.value or ())]
        return {name: value for bucket in buckets for name, value in pairs(bucket).items()}
    names = attributes(item).get("names")
    names = strings(names) if names else [str(number + 1) for number in range(len(item.value))]
    return dict(zip(names, (value.referenced_object or value for value in item.value), strict=True))


def attributes(item: Any) -> dict[str, Any]:
    return pairs(item.attributes)


def pairs(pair: Any) -> dict[str, Any]:
    """The items of a pairlist by tag. Those that R leaves NULL are left out."""
    found = {}
    while pair is not None and pair.info.type.name == "LIST":
        value = pair.value[0].referenced_object or pair.value[0]
        if value.info.type.name not in ("SYM", "NILVALUE"):
            found[(pair.tag.referenced_object or pair.tag).value.value.decode()] = value
        pair = pair.value[1]
    return found


def strings(vector: Any) -> list[str]:
    texts = [
        (item.value or b"").decode("latin-1" if item.info.gp & _LATIN_1 else "utf-8", "replace")
        for item in vector.value or ()
    ]
    return [str(int(float(text))) if _ROUND_NUMBER.fullmatch(text) else text for text in texts]


def _column(vector: Any) -> TypedCells:
    kind = vector.info.type.name
    if kind == "STR":
        return pa.array(strings(vector), pa.string())
    if kind not in ("INT", "REAL", "LGL"):
        return pa.nulls(len(vector.value) if kind == "VEC" else 0)
    about = attributes(vector)
    values = np.ma.filled(vector.value.astype(float, copy=False), np.nan)
    if "levels" in about:
        return pa.array(["", *strings(about["levels"])]).take(np.nan_to_num(values).astype(int))
    classes = strings(about["class"]) if "class" in about else []
    if "integer64" in classes:  # kept in the bits of a double
        return pa.array(values.view(np.int64), mask=values.view(np.int64) == _NA_INTEGER64)
    if "POSIXct" in classes:
        zone = "".join(strings(about["tzone"])[:1]) if "tzone" in about else ""
        times = pd.to_datetime(values, unit="s", utc=True).tz_convert(zone or "UTC")
        return pa.array(times.strftime("%Y-%m-%d %H:%M:%S"), from_pandas=True)
    if "Date" in classes:
        return pa.array(values, from_pandas=True).cast(pa.int32(), safe=False).cast(pa.date32())
    return pa.array(values == 1, mask=np.isnan(values)) if kind == "LGL" else values


def _matrix(file: File, item: Any) -> tuple[Sequence[str], Sequence[str], list[TypedCells]]:
    """The row names, column names and columns of a matrix, or of the Matrix package's sparse one."""
    about = attributes(item)
    height, width = map(int, (about.get("dim") or about["Dim"]).value)
    labels = about.get("dimnames") or about.get("Dimnames")
    rows, names = (strings(side) for side in labels.value) if labels else ([], [])
    if "p" in about:
        limits.check_count(file.name, height * width, limits.CELLS)
        parts = (about["x"].value, about["i"].value, about["p"].value)
        matrix = sparse.csc_array(tuple(map(np.asarray, parts)), shape=(height, width))
        matrix.check_format(full_check=True)
        cells = matrix.toarray(order="F").ravel(order="F")
    else:
        cells = _column(item)
    if height * width != len(cells) or not height:
        raise file.error("", "the R matrix is empty, or does not fit its dimensions. Save it again.")
    return rows, names, [cells[column * height : (column + 1) * height] for column in range(width)]


def as_grid(file: File, item: Any, rows: Sequence[str] = (), names: Sequence[str] = ()) -> Grid:
    """A matrix or data frame, with its row names as a first column without a heading.

    `rows` and `names` stand in for the object's own, which Bioconductor keeps apart.
    """
    about = attributes(item)
    own_rows: Sequence[str] = ()
    own_names: Sequence[str]
    if ("dim" in about and len(about["dim"].value) == 2) or "p" in about:
        own_rows, own_names, columns = _matrix(file, item)
    elif "listData" in about or ("names" in about and "row.names" in about):
        labels = about.get("rownames") or about.get("row.names")
        if labels and labels.info.type.name == "STR":
            own_rows = strings(labels)
        frame = about.get("listData", item)
        own_names = strings(attributes(frame)["names"]) if frame.value else []
        columns = [_column(column) for column in frame.value]
        # A column that is itself a table, or an S4 object, is left empty.
        height = len(rows or own_rows) or max(map(len, columns[:1]), default=0)
        columns = [column if len(column) == height else pa.nulls(height) for column in columns]
    else:
        raise file.error(
            "",
            "the R object is not a matrix, a data frame, or a phyloseq, ExpressionSet or "
            "SummarizedExperiment object. In R, save the table alone with `saveRDS` or `write.csv`.",
        )
    rows, names = rows or own_rows, names or own_names
    if rows:
        names, columns = ["", *names], [pa.array(rows), *columns]
    if len(names) != len(columns) or len({len(column) for column in columns}) > 1:
        raise file.error("", "the R table has unnamed or nested columns. Save it as a plain data frame.")
    return typed_grid(file, names, columns)
