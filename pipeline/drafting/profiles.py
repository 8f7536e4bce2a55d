"""A profile table beside its metadata: the column of its ids, and the file that names its features."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
from scipy import sparse

from cohort_audit.contracts.cells.evidence import extracted
from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.columns.column import NEARLY_ALL
from cohort_audit.contracts.declarations.base import Kind, Rank
from cohort_audit.contracts.errors import InputError, NotTaxa, ScaleInDoubt, SheetUnchosen
from cohort_audit.contracts.features.gene_names import known_gene
from cohort_audit.contracts.features.gene_rows import read_rows
from cohort_audit.contracts.headings import is_numbering
from cohort_audit.pipeline.drafting.columns import RawColumn, by_key_merit, columns_of
from cohort_audit.pipeline.drafting.rank import finest_rank
from cohort_audit.pipeline.files import source_file
from cohort_audit.registry.one_sheet import one_row_each
from cohort_audit.registry.readers import read_profiles
from cohort_audit.registry.readers.columns import SAMPLE_HEADINGS, could_head_ids, letters
from cohort_audit.registry.readers.files import unwrapped
from cohort_audit.registry.readers.formats import grid_of
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.ids import families
from cohort_audit.registry.readers.lineages import could_be_taxon, is_opaque, is_probe, reads_as_taxon
from cohort_audit.registry.readers.parsed import FeatureTable, Table

_NAMES_FILE = {
    "taxa": re.compile(r"tax|lineage|classif", re.I),
    "genes": re.compile(r"gpl|annot|platform", re.I),
}
_MAX_SIBLINGS = 6  # each is read whole
_MOST_CODES = 4
_HOUSEKEEPING = {"ACTB", "B2M", "GAPDH", "HPRT1", "PGK1", "TBP"}
_HEADING_ROWS = 5
_INTENSE = 1000  # the faintest genes have fewer reads than this
_SMALL = 10  # in expression that has zeros, the faintest genes lie just above them
# `protein_id` and `UniProt` are not among them, since tables of genes are annotated with these too.
_OF_AN_ASSAY = re.compile(
    r"protein[ ._]?(groups?|ids|accessions)|\b(peptides|lfq|ibaq|npx|olink ?id|seqid|m/z|spectral count)\b",
    re.I,
)


@dataclass(frozen=True)
class ProfileFacts:
    files: Sequence[Path]
    sheet: str | None
    ids: list[str]
    kind: Kind
    kind_note: str
    """Why it was taken for that, where the names of the features leave it open."""
    named: bool
    """The features have names, from the table itself or from `names`."""
    names: Path | None
    fitting: list[Path]
    """The files beside the table that name its features, where it had to be looked for."""
    scale_in_doubt: bool
    rank: Rank | None
    """For taxa: the finest rank that most features are named at."""
    is_at_rank: bool
    """Its rows are the taxa of that rank, as against ASVs or the clades of every rank."""
    features: Collection[str]
    """In the table's order."""
    is_one_sheet: bool
    """It is the metadata's own sheet."""
    in_columns: bool
    """Each sample is a column of the table."""


@dataclass(frozen=True)
class KeyMatch:
    column: RawColumn
    matched: int
    pairs: dict[str, str]
    """A profile's id to the one key that it may be a rewritten form of."""
    strays: list[str]
    """The other profiles, which have no row."""
    forms: list[str]
    """Where each sample has several columns, their headings: `Intensity *` and `Peptides *`."""

    @property
    def profiles(self) -> int:
        return self.matched + len(self.pairs) + len(self.strays)

    @property
    def is_rewritten_throughout(self) -> bool:
        """Nearly all profiles pair off. Numbers prove nothing: R counts `V1`, and Illumina `_S1`."""
        return len(self.pairs) > NEARLY_ALL * self.profiles and not self.column.read.mostly(r"s?\d+")


def _could_be_keys(columns: Sequence[RawColumn]) -> list[RawColumn]:
    ranked = by_key_merit(columns)
    return [column for column in ranked if column.is_varied] or ranked[:1]


@contextmanager
def sheet_option(option: str) -> Iterator[None]:
    """The readers speak of a study file's `sheet`; the command line has an option for each table."""
    try:
        yield
    except SheetUnchosen as error:
        raise InputError(str(error).replace("`sheet`", option)) from error


def _read(
    path: Path,
    ids: Collection[str],
    kind: Kind,
    sheet: str | None,
    names: Path | None = None,
    rank: Rank = "genus",
) -> tuple[FeatureTable, bool]:
    """The table, and whether it could be read only by assuming a scale."""
    names_file = source_file(names) if names else None
    read = partial(
        read_profiles, source_file(path), sample_ids=ids, names=names_file, sheet=sheet, kind=kind, rank=rank
    )
    try:
        return read(), False
    except ScaleInDoubt:
        return read(scale="log2"), True


def _holds_genes(table: FeatureTable) -> bool:
    # A number may be anything's id.
    features = [feature for feature in table.profiles.features if not feature.isdecimal()]
    genes = sum(is_probe(feature) or known_gene(feature.upper()) is not None for feature in features)
    return 2 * genes > len(table.names) or len(_HOUSEKEEPING & {name.upper() for name in features}) > 2


def _names_taxa(table: FeatureTable) -> bool:
    """One or two names for many features are those of the organism that was sampled."""
    names = {name or feature for feature, name in zip(table.profiles.features, table.names, strict=True)}
    taxa = sum(reads_as_taxon(name) and not is_opaque(name) for name in names)
    return 2 * taxa > len(names) >= min(3, len(table.names) / 4)


def _holds_reads(table: FeatureTable) -> bool:
    """Shares, or counts that lack some features or go by the ids of OTUs."""
    values, features = sparse.csr_array(table.profiles.values), table.profiles.features
    are_otus = 2 * sum(is_opaque(name) and not name.isdecimal() for name in features) > len(features)
    is_sparse = values.nnz < 0.8 * np.prod(values.shape)
    return are_otus or (is_sparse and (table.value_unit != "counts" or not (values.data % 1).any()))


def _headed_as(path: Path, sheet: str | None) -> Kind | None:
    """Proteins go by their genes' symbols, peaks by numbers as OTUs do, and few species' genes are known."""
    with suppress(InputError), unwrapped(source_file(path)) as file:
        grid = grid_of(file, Request(sheet=sheet), "profiles")
        headings = [*grid.columns, *(row[0] for row in grid.head[:_HEADING_ROWS])]
        if letters(headings[0]) == "protein" or any(map(_OF_AN_ASSAY.search, headings)):
            return "measurements"
        return "genes" if letters(headings[0]) == "geneid" else None
    return None


def _kind_of_symbols(table: FeatureTable) -> tuple[Kind, str]:
    """Proteins go by them too. As genes, whole intensities would pass for reads, and zeros for a level.

    Other values become much the same logarithms under either kind.
    """
    values = sparse.csr_array(table.profiles.values)
    faint = np.quantile(detected, 0.01) if len(detected := values.data[values.data > 0]) else 0
    taken = "kind: named by genes' symbols, but taken for measurements such as proteins, since"
    otherwise = 'If they are RNA, set kind = "genes" in audit.toml.'
    if faint > _INTENSE and not (detected % 1).any():
        return "measurements", f"{taken} even the lowest values are too high for reads. {otherwise}"
    if faint > _SMALL and values.nnz < 0.99 * np.prod(values.shape):
        return "measurements", f"{taken} they have zeros and no small value. {otherwise}"
    return "genes", (
        "kind: taken for gene expression, by the table's names alone. If they are proteins, set "
        'kind = "measurements" in audit.toml.'
    )


def _kind_of(path: Path, ids: Collection[str], sheet: str | None) -> tuple[Kind, str]:
    """A new project is one of taxa until its owner says otherwise, which they may not have done yet."""
    try:
        table = _read(path, ids, "taxa", sheet)[0]
        are_taxa = _names_taxa(table) or _holds_reads(table)
    except InputError as error:
        try:
            table = _read(path, ids, "measurements", sheet)[0]
        except InputError:
            # The trouble is met again, and told, when the table is read.
            return "measurements" if isinstance(error, NotTaxa) else "taxa", ""
        are_otus = all(map(is_opaque, table.names)) and not all(map(str.isdecimal, table.names))
        are_taxa = not isinstance(error, NotTaxa) and (_names_taxa(table) or are_otus)
    # A search engine names each protein's organism, and so lists a few taxa many times.
    lists_taxa = _names_taxa(table) and 4 * len(set(table.names)) > len(table.names)
    headed_as = None if lists_taxa else _headed_as(path, sheet)
    if headed_as == "measurements":
        return "measurements", ""
    if not (headed_as or _holds_genes(table)):
        return "taxa" if are_taxa else "measurements", ""
    are_probes = 2 * sum(map(is_probe, table.profiles.features)) > len(table.names)
    return ("genes", "") if are_probes else _kind_of_symbols(table)


def _could_name_samples(column: RawColumn) -> bool:
    """In a sheet that holds the profiles too, any other column of numbers is a measurement."""
    is_headed = not column.name or could_head_ids(column.name)
    is_numbered = is_numbering(column.name) and not column.read.has_fractions  # `Q96ID5` is a protein
    return is_headed or is_numbered or (not column.read.is_numeric and column.is_varied)


def _is_not_of_samples(column: RawColumn) -> tuple[bool, bool]:
    return letters(column.name) not in SAMPLE_HEADINGS, not column.is_named("sample.*|id")


def _is_named(table: FeatureTable, kind: Kind) -> bool:
    if kind == "genes":
        rows = read_rows(table.profiles.features, table.names)
        # Numbers that no gene has are probes.
        named = sum(row.gene is not None and not row.gene.isdecimal() for row in rows)
    else:
        named = sum(kind != "taxa" or could_be_taxon(name) for name in table.names if name)
    return 2 * named > len(table.names)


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
            if _is_named(named := _read(table, ids, kind, sheet, path)[0], kind):
                fitting[path] = named.names
    if not fitting:
        return None, []
    best = next(iter(fitting))
    # A letter or two in common is chance.
    alike = [p for p in fitting if shared_start(best) < 4 or shared_start(p) == shared_start(best)]
    return best if len({fitting[path] for path in alike}) == 1 else None, list(fitting)


def _is_at_one_rank(finest: FeatureTable, path: Path, ids: Collection[str], sheet: str | None) -> bool:
    features = finest.profiles.features
    if 2 * sum(map(is_opaque, features)) > len(features):
        return False
    with suppress(InputError):
        return _read(path, ids, "taxa", sheet)[0].profiles.features == features
    return True


def inspect_profiles(
    paths: Sequence[Path],
    metadata: Path,
    columns: Sequence[RawColumn],
    kind: Kind,
    names: Path | None,
    sheet: str | None,
    is_one_sheet: bool,
) -> ProfileFacts:
    # Which column is the key is not known yet, so the ids of all that could be tell the orientation.
    keys = _could_be_keys(columns)
    if is_one_sheet:
        keys = list(filter(_could_name_samples, by_key_merit(columns)))
        # A long table has ids of features too.
        keys = [key for key in keys if key.is_unique] or sorted(keys, key=_is_not_of_samples)[:1]
    if not keys:
        raise InputError(
            f'{metadata}: no column names the samples. Add one headed "sample", with an id in each row.'
        )
    likely = [
        c for c in keys if not c.read.is_numeric or c in (keys[0], columns[0]) or could_head_ids(c.name)
    ]
    ids = {cell for column in likely for cell in column.stated}
    kind, note = _kind_of(paths[0], ids, sheet) if kind == "taxa" and not names else (kind, "")
    first, in_doubt = _read(paths[0], ids, kind, sheet, names, "feature")
    is_named = _is_named(first, kind)
    fitting: list[Path] = []
    if kind in _NAMES_FILE and not names and not is_named:
        platforms = {cell for column in columns if column.is_named("platformid") for cell in column.stated}
        siblings = list(_siblings(paths[0], metadata, kind, platforms))
        names, fitting = _find_names(paths[0], siblings, ids, kind, sheet)
    others = (_read(path, ids, kind, sheet, rank="feature")[0] for path in paths[1:])
    samples = [*first.profiles.samples, *(sample for table in others for sample in table.profiles.samples)]
    rank = finest_rank(first) if kind == "taxa" and is_named else None
    return ProfileFacts(
        files=paths,
        sheet=sheet,
        ids=samples,
        kind=kind,
        kind_note=note,
        named=bool(names) or is_named,
        names=names,
        fitting=fitting,
        scale_in_doubt=in_doubt,
        rank=rank,
        is_at_rank=rank is not None and _is_at_one_rank(first, paths[0], ids, sheet),
        features=dict.fromkeys(first.profiles.features),
        is_one_sheet=is_one_sheet,
        in_columns=first.places[0].startswith("column"),
    )


def _match(column: RawColumn, ids: Sequence[str]) -> KeyMatch:
    unmatched = [sample for sample in dict.fromkeys(ids) if sample not in column.counts]
    likely = likely_pairs(unmatched, column.stated.keys() - set(ids)) if unmatched else {}
    wanted = Counter(key for keys in likely.values() for key in keys)
    pairs = {stray: keys[0] for stray, keys in likely.items() if len(keys) == 1 and wanted[keys[0]] == 1}
    forms = families(likely, len(wanted)) if len(pairs) < len(wanted) / 2 else []
    strays = [sample for sample in unmatched if sample not in (likely if forms else pairs)]
    return KeyMatch(column, len(set(ids)) - len(unmatched), pairs, strays, forms)


def _unexplained(match: KeyMatch) -> int:
    """A group's name is part of its samples' headings too, but it stands in several rows."""
    repeats = len(match.column.cells) - len(match.column.counts) if match.forms else 0
    return len(match.strays) + repeats


def match_key(columns: Sequence[RawColumn], ids: Sequence[str]) -> KeyMatch:
    """The column that accounts for most of the profiles' ids."""
    ranked, wanted = by_key_merit(columns), set(ids)
    # Where the samples go by 1, 2, 3…, the row numbers that R writes hold all of their ids too.
    exact = max(ranked, key=lambda c: (len(wanted & c.counts.keys()), bool(c.name) or not c.read.is_numeric))
    rivals = [] if wanted <= exact.counts.keys() else _could_be_keys(columns)
    matches = (_match(column, ids) for column in dict.fromkeys([exact, *rivals]))
    return min(matches, key=lambda match: (_unexplained(match), -match.matched))


def metadata_part(
    table: Table, facts: ProfileFacts, stated: Sequence[str | None], path: Path
) -> list[RawColumn]:
    """Of a sheet that holds the profiles too. A column of a few codes may yet be declared as the label."""
    key, declared = match_key(columns_of(table), facts.ids).column, list(filter(None, stated))
    return [
        column
        for column in columns_of(one_row_each(table, key.name, declared, str(path)))
        if column.name not in facts.features
        or column.name in declared
        or 1 < len(column.stated) <= _MOST_CODES
    ]


def rival_keys(columns: Sequence[RawColumn], key: RawColumn, ids: Sequence[str]) -> list[RawColumn]:
    """Those that hold the same ids of profiles in other rows, so that the ids cannot tell which is meant."""
    matched = set(ids) & key.counts.keys()
    others = (c for c in columns if c.name and c.is_unique and c.cells != key.cells)
    return [column for column in others if matched and matched <= column.counts.keys()]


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
