"""Reading the field's files. `formats.py` lists what can be read, and the reference describes it."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

from cohort_audit import contracts
from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.registry.cache import load, store
from cohort_audit.registry.readers import stored
from cohort_audit.registry.readers.deposit import WHOLE_FILE
from cohort_audit.registry.readers.files import unwrapped
from cohort_audit.registry.readers.formats import format_of, grid_of
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.lists import read_names, read_signature
from cohort_audit.registry.readers.metadata import as_pcl, grid_table, has_features_in_rows, turned_table
from cohort_audit.registry.readers.parsed import FeatureTable, Table
from cohort_audit.registry.readers.profiles import parse_profiles
from cohort_audit.registry.sources import SourceFile

__all__ = ["holds_profiles", "read_names", "read_profiles", "read_signature", "read_table"]

_LIBRARIES = (
    *("biom-format", "charset-normalizer", "h5py", "numpy", "pandas", "pyarrow", "pyreadstat"),
    *("python-calamine", "rdata", "scipy"),
)
_EXTENSIONS = re.compile(
    r"(\.(gz|bz2|xz|zip|txt|tsv|csv|tab|out|biom|[bk]?2?report2?|kraken2?|bracken|metaphlan[\w-]*|mpa|profile"
    r"|htseq|counts?|ReadsPerGene|genes|isoforms|results|quant|sf|sylphmpa|krakenuniq)|_rel-abundance)+$",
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
    if not has_features_in_rows(turned := as_pcl(grid)):
        return None
    # The row of ids need not be the first, and `key` would make it the header.
    whole = replace(request, key=None)
    return turned_table(as_pcl(grid_of(grid.file, whole, "metadata")) if request.key else turned)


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
    kind: Kind = "taxa",
    **options: Any,
) -> FeatureTable:
    """`names` is a taxonomy or a probe annotation, and `options` are the other fields of a `Request`."""
    request = Request(sample_ids=frozenset(sample_ids) - {""}, kind=KINDS[kind], of_profiles=True, **options)
    asked = {key: sorted(v) if isinstance(v, set | frozenset) else v for key, v in vars(request).items()}
    key = [_reader_version(), source.sha256, names and names.sha256, asked | {"kind": kind}]
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
    if (arrays := load("tables", digest)) is not None:
        table = stored.unpack_features(arrays)
    else:
        table = parse_profiles(source, names, request)
        store("tables", digest, stored.pack_features(table))
    if table.places != (WHOLE_FILE,):
        return table
    # Named only now: files with the same content share a cache entry.
    return table.of_sample(_EXTENSIONS.sub("", PurePosixPath(source.name).name))


@cache
def _reader_version() -> list[str]:
    """The readers also lean on what the contracts know of ids, specimens and names."""
    paths = (path for file in (__file__, contracts.__file__) for path in sorted(Path(file).parent.rglob("*")))
    code = b"".join(path.read_bytes() for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return [hashlib.sha256(code).hexdigest(), *map(version, _LIBRARIES)]
