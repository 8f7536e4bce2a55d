"""A profile table beside its metadata: the column of its ids, and the file that names its features."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from cohort_audit.contracts.cells.evidence import extracted
from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.drafting.columns import Column, by_key_merit
from cohort_audit.registry.readers import read_profiles
from cohort_audit.registry.readers.lineages import is_probe
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.sources import SourceFile, sha256_of

_NAMES_FILE = {
    "taxa": re.compile(r"tax|lineage|classif", re.I),
    "genes": re.compile(r"gpl|annot|platform", re.I),
}
_MAX_SIBLINGS = 6
_HOUSEKEEPING = {"ACTB", "B2M", "GAPDH", "HPRT1", "PGK1", "TBP"}


@dataclass(frozen=True)
class ProfileFacts:
    ids: list[str]
    kind: Kind
    named: bool
    """The features have names, from the table itself or from `names`."""
    names: Path | None
    fitting: list[Path]
    """The files beside the table that name its features, where it had to be looked for."""
    scale_in_doubt: bool


@dataclass(frozen=True)
class KeyMatch:
    column: Column
    matched: int
    pairs: dict[str, str]
    """A profile's id to the one key that it may be a rewritten form of."""
    strays: list[str]
    """The other profiles, which have no row."""


def source_file(path: Path) -> SourceFile:
    if not path.is_file():
        raise InputError(f"{path}: {'this is a folder, not a file' if path.is_dir() else 'no such file'}.")
    return SourceFile(path, str(path), sha256_of(path))


def _could_be_keys(columns: Sequence[Column]) -> list[Column]:
    varied = [column for column in by_key_merit(columns) if 4 * len(column.stated) > len(column.cells)]
    return varied or by_key_merit(columns)[:1]


def _read(
    path: Path, ids: Collection[str], kind: Kind, sheet: str | None, names: Path | None = None
) -> tuple[FeatureTable, bool]:
    """The table, and whether it could be read only by assuming a scale."""
    file, names_file = source_file(path), source_file(names) if names else None
    try:
        return read_profiles(file, sample_ids=ids, names=names_file, sheet=sheet, kind=kind), False
    except InputError as error:
        if kind == "taxa" or "the scale is in doubt" not in str(error):
            raise
    return read_profiles(file, sample_ids=ids, names=names_file, sheet=sheet, kind=kind, scale="log2"), True


def _holds_genes(table: FeatureTable) -> bool:
    features = table.profiles.features
    probes = sum(is_probe(feature) and not feature.isdecimal() for feature in features)
    return 2 * probes > len(features) or len(_HOUSEKEEPING & {name.upper() for name in features}) > 2


def _read_either_kind(
    path: Path, ids: Collection[str], kind: Kind, sheet: str | None
) -> tuple[FeatureTable, bool, Kind]:
    """A new project is one of taxa until its owner says otherwise, which they may not have done yet."""
    if kind == "genes":
        return *_read(path, ids, kind, sheet), kind
    try:
        table = _read(path, ids, "taxa", sheet)[0]
    except InputError:
        with suppress(InputError):
            table, in_doubt = _read(path, ids, "genes", sheet)
            if _holds_genes(table):
                return table, in_doubt, "genes"
        raise
    return (*_read(path, ids, "genes", sheet), "genes") if _holds_genes(table) else (table, False, "taxa")


def _is_named(table: FeatureTable) -> bool:
    return 2 * sum(map(bool, table.names)) > len(table.names)


def _siblings(table: Path, metadata: Path, kind: Kind, platforms: Collection[str]) -> Iterator[Path]:
    folders = (table.parent, metadata.parent, table.parent / ".." / "taxonomy")
    seen = {table.resolve(), metadata.resolve()}
    for path in (path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir())):
        platform = re.search(r"GPL\d+", path.name.upper())
        if platform and platforms and platform[0] not in platforms:
            continue
        if _NAMES_FILE[kind].search(path.name) and path.is_file() and path.resolve() not in seen:
            seen.add(path.resolve())
            yield path


def _find_names(
    table: Path, siblings: Sequence[Path], ids: Collection[str], kind: Kind, sheet: str | None
) -> tuple[Path | None, list[Path]]:
    """The one to use, and all that fit. `Otu1` is in every study's taxonomy, so a tie is left open."""

    def shared_start(path: Path) -> int:
        return sum(takewhile(bool, map(str.__eq__, path.name, table.name)))

    fitting: dict[Path, tuple[str, ...]] = {}
    for path in sorted(siblings, key=lambda p: (-shared_start(p), p.suffix == ".qza"))[:_MAX_SIBLINGS]:
        with suppress(InputError, OSError):
            if _is_named(named := _read(table, ids, kind, sheet, path)[0]):
                fitting[path] = named.names
    if not fitting:
        return None, []
    best = next(iter(fitting))
    # A letter or two in common is chance.
    alike = [p for p in fitting if shared_start(best) < 4 or shared_start(p) == shared_start(best)]
    return best if len({fitting[path] for path in alike}) == 1 else None, list(fitting)


def inspect_profiles(
    paths: Sequence[Path],
    metadata: Path,
    columns: Sequence[Column],
    kind: Kind,
    names: Path | None,
    sheet: str | None,
) -> ProfileFacts:
    # Which column is the key is not known yet, so the ids of all that could be tell the orientation.
    keys = _could_be_keys(columns)
    ids = {cell for c in keys if not c.is_numeric or c is keys[0] or c is columns[0] for cell in c.stated}
    if names:
        first, in_doubt = _read(paths[0], ids, kind, sheet, names)
    else:
        first, in_doubt, kind = _read_either_kind(paths[0], ids, kind, sheet)
    fitting: list[Path] = []
    if not names and not _is_named(first):
        platforms = {cell for column in columns if column.is_named("platformid") for cell in column.stated}
        siblings = list(_siblings(paths[0], metadata, kind, platforms))
        names, fitting = _find_names(paths[0], siblings, ids, kind, sheet)
    others = (_read(path, ids, kind, sheet)[0] for path in paths[1:])
    samples = [*first.profiles.samples, *(sample for table in others for sample in table.profiles.samples)]
    return ProfileFacts(samples, kind, bool(names) or _is_named(first), names, fitting, in_doubt)


def _match(column: Column, ids: Sequence[str]) -> KeyMatch:
    unmatched = [sample for sample in dict.fromkeys(ids) if sample not in column.counts]
    likely = likely_pairs(unmatched, column.stated.keys() - set(ids)) if unmatched else {}
    wanted = Counter(key for keys in likely.values() for key in keys)
    pairs = {stray: keys[0] for stray, keys in likely.items() if len(keys) == 1 and wanted[keys[0]] == 1}
    return KeyMatch(column, len(set(ids)) - len(unmatched), pairs, [s for s in unmatched if s not in pairs])


def match_key(columns: Sequence[Column], ids: Sequence[str]) -> KeyMatch:
    """The column that accounts for most of the profiles' ids."""
    ranked, wanted = by_key_merit(columns), set(ids)
    exact = max(ranked, key=lambda column: len(wanted & column.counts.keys()))
    rivals = [] if wanted <= exact.counts.keys() else _could_be_keys(columns)
    matches = (_match(column, ids) for column in dict.fromkeys([exact, *rivals]))
    return min(matches, key=lambda match: (len(match.strays), -match.matched))


def extract_pattern(match: KeyMatch) -> str | None:
    """One pattern that cuts every rewritten id down to its key, and leaves the matching ids alone."""
    if not match.pairs or not all(key in stray for stray, key in match.pairs.items()):
        return None
    stray, key = min(match.pairs.items())
    before, _, after = (re.escape(part) for part in stray.partition(key))
    wanted: Mapping[str, str] = {**{cell: cell for cell in match.column.counts}, **match.pairs}
    literal = f"^{before}(.+){after}$"
    for pattern in (literal, re.sub(r"\d+", r"\\d+", literal)):
        if all((extracted(pattern, typed) or typed) == sample for typed, sample in wanted.items()):
            return pattern
    return None
