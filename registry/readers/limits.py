"""How large an input may be. Sizes are those after decompression; docs/reference.md lists them."""

from cohort_audit.contracts.errors import InputError

FILE_BYTES = 2 * 2**30
WORKBOOK_BYTES = 512 * 2**20
LINE_BYTES = 64 * 2**20
CELLS = 250_000_000
"""Values held in memory: every cell of a dense table, the non-zero ones of a sparse one."""
TEXT_CELLS = 50_000_000
"""Cells of a metadata table or a worksheet."""
IDS = 10_000_000
"""Rows or columns of one table."""


def in_words(size: int) -> str:
    return f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"


def check_bytes(file: str, size: int, limit: int, what: str = "it") -> None:
    if size > limit:
        raise InputError(
            f"{file}: {what} is over the limit of {in_words(limit)} after decompression. "
            "Split the table, or save it as HDF5 BIOM or Parquet."
        )


def check_count(file: str, count: int, limit: int, what: str = "cells") -> None:
    if count > limit:
        raise InputError(f"{file}: it is over the limit of {limit:,} {what}. Split or filter the table.")
