"""Every format and layout that can be read. A new one is a module and a line here."""

from collections.abc import Callable

from cohort_audit.registry.readers import (
    biom_file,
    bracken,
    delimited,
    excel,
    geo,
    geo_family,
    kraken,
    long_table,
    mothur,
    parquet,
    rds,
    xpt,
)
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Format, Grid, Request

# Files are recognised by their content, never by their name. The first match wins.
FORMATS: tuple[Format, ...] = (
    biom_file.FORMAT,
    excel.FORMAT,
    parquet.FORMAT,
    xpt.FORMAT,
    rds.FORMAT,
    geo.SERIES,
    geo_family.FORMAT,
    geo.PLATFORM,
    kraken.FORMAT,
    mothur.FORMAT,
    delimited.FORMAT,
)

# Profile tables with columns of their own, in any format that gives a grid. None means "not mine".
LAYOUTS: tuple[Callable[[Grid, Request], Deposit | None], ...] = (
    mothur.read_shared,
    bracken.read_bracken,
    long_table.read_long_table,
)


def format_of(file: File) -> Format:
    return next(known for known in FORMATS if known.recognises(file))


def grid_of(file: File, request: Request, wanted_as: str) -> Grid:
    known = format_of(file)
    if known.grid is None:
        raise file.error(
            "", f"this is a {known.name} file, which cannot serve as {wanted_as}. Give the right file."
        )
    return known.grid(file, request)
