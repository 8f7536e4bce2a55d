"""Every format that can be read. A new one is a module and a line here."""

from cohort_audit.registry.readers import (
    biom_file,
    delimited,
    excel,
    geo,
    geo_family,
    kraken,
    mothur,
    parquet,
    rds,
    xpt,
)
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


def format_of(file: File) -> Format:
    return next(known for known in FORMATS if known.recognises(file))


def grid_of(file: File, request: Request, wanted_as: str) -> Grid:
    known = format_of(file)
    if known.grid is None:
        raise file.error(
            "", f"this is a {known.name} file, which cannot serve as {wanted_as}. Give the right file."
        )
    return known.grid(file, request)
