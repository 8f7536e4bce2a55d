"""Parquet, through pyarrow."""

from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.files import File, damage_reported
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.typed import typed_grid


def _grid(file: File, request: Request) -> Grid:
    import pyarrow.parquet as pq

    with damage_reported(file, "Parquet"), pq.ParquetFile(file.path) as parquet:
        about = parquet.metadata
        limits.check_count(file.name, about.num_rows, limits.IDS, "rows")
        limits.check_count(file.name, about.num_rows * about.num_columns, limits.CELLS)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_bytes(file.name, size, limits.FILE_BYTES)
        table = parquet.read()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    # pandas stores its index last, and that is where the ids are.
    names = table.column_names
    order = sorted(range(len(names)), key=lambda position: names[position] not in index)
    headings = ["" if names[position].startswith("__index_level_") else names[position] for position in order]
    return typed_grid(file, headings, [table.column(position).combine_chunks() for position in order])


FORMAT = Format("Parquet", lambda file: file.start.startswith(b"PAR1\x15"), grid=_grid)
