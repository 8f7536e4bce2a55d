"""Reading the field's files. `formats.py` lists what can be read, and docs/formats.md describes it."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from cohort_audit.contracts.declarations.base import Kind, Rank, Scale
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.registry.cache import cached
from cohort_audit.registry.readers import stored
from cohort_audit.registry.readers.deposit import WHOLE_FILE
from cohort_audit.registry.readers.files import unwrapped
from cohort_audit.registry.readers.formats import format_of, grid_of
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.lists import read_names, read_signature
from cohort_audit.registry.readers.metadata import (
    grid_table,
    has_features_in_rows,
    turned_table,
    with_names_first,
)
from cohort_audit.registry.readers.parsed import FeatureTable, Table
from cohort_audit.registry.readers.profiles import parse_profiles
from cohort_audit.registry.sources import SourceFile

__all__ = ["holds_profiles", "read_names", "read_profiles", "read_signature", "read_table"]

_LIBRARIES = (
    *("biom-format", "charset-normalizer", "h5py", "numpy", "pandas", "pyarrow", "pyreadstat"),
    *("python-calamine", "rdata", "scipy"),
)
_EXTENSIONS = re.compile(
    r"(\.(gz|bz2|xz|zip|txt|tsv|csv|tab|out|biom|k?2?report2?|kraken2?|bracken|metaphlan[\w-]*|mpa|profile"
    r"|htseq|counts?|ReadsPerGene|genes|results|quant|sf|krakenuniq)|_rel-abundance)+$",
    re.I,
)


def read_table(source: SourceFile, *, key: str | None = None, sheet: str | None = None) -> Table:
    """A metadata table. `key`, the name of one of its columns, helps to find the header under titles.

    It is never cached, since it may hold names and other private text.
    """
    request = Request(key=key, sheet=sheet)
    with unwrapped(source) as file:
        if read := format_of(file).table:
            return read(file, request)
        grid = grid_of(file, request, "metadata")
        return _rows_above_features(grid, request) or grid_table(grid)


def _rows_above_features(grid: Grid, request: Request) -> Table | None:
    if not has_features_in_rows(with_names_first(grid)):
        return None
    # The row of ids need not be the first, and `key` would make it the header.
    whole = grid_of(grid.file, replace(request, key=None), "metadata") if request.key else grid
    return turned_table(with_names_first(whole))


def holds_profiles(source: SourceFile, sheet: str | None = None) -> Kind | None:
    """The likely kind of the profiles that a metadata file holds itself, if it holds any."""
    request = Request(sheet=sheet)
    with unwrapped(source) as file:
        if holds := format_of(file).holds:
            return holds(file, request)
        return "taxa" if _rows_above_features(grid_of(file, request, "metadata"), request) else None


def read_profiles(
    source: SourceFile,
    *,
    sample_ids: Collection[str],
    names: SourceFile | None = None,
    sheet: str | None = None,
    kind: Kind = "taxa",
    rank: Rank = "genus",
    scale: Scale | None = None,
    ignore: Sequence[str] = (),
    declared: Collection[str] = (),
    feature_ids: Sequence[str] = (),
) -> FeatureTable:
    """A table of taxa, genes or measurements.

    `sample_ids` and `feature_ids` only tell the orientation: nothing is dropped for being unknown. `names`
    is a taxonomy or a probe annotation. `rank` picks the rows of a table that lists every rank at once. Rows
    and columns that `ignore` matches are left out, and so are features named as a `declared` column is.
    """
    ids = sorted(set(sample_ids))
    request = Request(None, sheet, ids, KINDS[kind], rank, scale, ignore, sorted(declared), feature_ids)
    options = [ids, sheet, kind, rank, scale, sorted(ignore), sorted(declared), sorted(feature_ids)]
    table = cached(
        "tables",
        ["profiles", _reader_version(), source.sha256, names and names.sha256, *options],
        lambda: parse_profiles(source, names, request),
        stored.pack_features,
        stored.unpack_features,
    )
    if table.places != (WHOLE_FILE,):
        return table
    # Named only now: files with the same content share a cache entry.
    return table.of_sample(_EXTENSIONS.sub("", PurePosixPath(source.name).name))


@cache
def _reader_version() -> list[str]:
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return [hashlib.sha256(code).hexdigest(), *map(version, _LIBRARIES)]
