"""SAS transport files, through pyreadstat. (`pandas.read_sas` reads 0 as 5.4e-79.)"""

import re

import numpy as np
import pyarrow as pa

from cohort_audit.registry.readers.files import File, damage_reported
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.typed import typed_grid

_CARD = 80
_RECORDS_START = re.compile(rb"HEADER RECORD\*{7}OBS(V8)? +HEADER RECORD")


def _grid(file: File, request: Request) -> Grid:
    import pyreadstat

    with damage_reported(file, "SAS transport"):
        try:
            frame, about = pyreadstat.read_xport(file.path)
        except UnicodeDecodeError:  # the format does not record its encoding
            frame, about = pyreadstat.read_xport(file.path, encoding="WINDOWS-1252")
    _check_whole(file, len(frame), sum(about.variable_storage_width.values()))
    columns = [
        column.to_numpy() if column.dtype == np.float64 else pa.array(column.to_list(), from_pandas=True)
        for _, column in frame.items()
    ]
    return typed_grid(file, list(frame.columns), columns, "record")


def _check_whole(file: File, records: int, record_bytes: int) -> None:
    """The format states no row count, but it ends on a whole record, padded with blanks to a whole card."""
    with file.path.open("rb") as handle:
        while (card := handle.read(_CARD)) and not _RECORDS_START.match(card):
            pass
        handle.seek(records * record_bytes, 1)
        left_over = handle.read(record_bytes + _CARD).strip(b" \0")
    if left_over or file.path.stat().st_size % _CARD:
        raise file.error(f"record {records + 1}", "the file is cut short. Download it again.")


FORMAT = Format("SAS transport", lambda file: file.start.startswith(b"HEADER RECORD*******LIB"), grid=_grid)
