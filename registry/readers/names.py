"""Naming features: from a taxonomy file, a platform annotation, or the table's own columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.gene_rows import is_transcript
from cohort_audit.contracts.kinds import FeatureKind
from cohort_audit.registry.readers.clades import is_rank
from cohort_audit.registry.readers.columns import counts_rows, first_named, letters
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.lineages import (
    PREFIXES,
    are_latin,
    is_lineage,
    is_opaque,
    is_probe,
    joined_ranks,
    rank_columns,
    reads_as_taxon,
)
from cohort_audit.registry.readers.numbers import MISSING, is_number, is_text

LINEAGE_HEADINGS = (
    "taxonomy",
    "taxon",
    "consensuslineage",
    "lineage",
    "taxonomicassignment",
    "classification",
)
SYMBOL_HEADINGS = (
    *("genesymbol", "genesymbols", "symbol", "hgncsymbol", "mgisymbol", "externalgenename", "ilmngene"),
    *("geneassignment", "genename", "genenames", "gene"),
)
RANK_HEADINGS = (
    "rank",
    "taxrank",
    "taxonrank",
    "taxonomicrank",
    "level",
    "taxlevel",
    "taxonomylvl",
    "lvltype",
)
_NAME_HEADINGS = ("name", "taxonname", "taxname", "scientificname", "taxon", "taxa")
_SYMBOL = re.compile(r"(?!chr|[NX][MR]_\d)[A-Za-z][A-Za-z0-9.@-]{1,15}")
DECOY = re.compile(r"(REV|CON)__|(DECOY|rev|contam)_")  # a search engine's false proteins and reagents
_REMARKS = re.compile(r"\b(comment|remark|note|result|spectrum)s?\b", re.I)
_NUMBERED_RANK = re.compile(r"(rank|ta|taxonomy)\d")

# How much a names file may lack before it is taken for the wrong file. Annotations often list only
# the probes that have a gene, but a taxonomy is made from the table and lacks next to nothing.
_MOST_UNNAMED_TAXA, _MOST_UNNAMED_PROBES = 0.05, 0.5
_MOST_UNNAMED_ABUNDANCE = 0.01


def with_names(deposit: Deposit, grid: Grid, text: Mapping[int, list[str]], request: Request) -> Deposit:
    """`text` has the columns that describe the features, that of their ids first."""
    kind, labels = request.kind, list(text)
    if not kind.traits:
        return replace(deposit, features=_measurement_names(grid, text, request))
    if "abundances" in kind.traits and (ranked := _with_rank_column(deposit, grid, text)):
        return ranked
    naming = name_columns(grid, kind, labels)
    if naming == labels[:1] and letters(grid.columns[naming[0]]) not in PREFIXES:
        naming = name_columns(grid, kind, labels[1:])
    if not naming and "abundances" in kind.traits and all(map(is_opaque, deposit.features)):
        naming = [at for at in labels[1:] if are_latin(grid.tops[at])][-1:]
    elif not naming and letters(grid.columns[labels[0]]) == "transcriptid":
        naming = [at for at in labels if letters(grid.columns[at]) == "geneid"]
    if not naming or (naming == labels[:1] and letters(grid.columns[naming[0]]) in ("genus", "species")):
        return deposit
    names = names_from([grid.columns[at] for at in naming], [text[at] for at in naming], kind)
    return replace(deposit, names=names, features=names if labels[0] in naming else deposit.features)


def _measurement_names(grid: Grid, text: Mapping[int, list[str]], request: Request) -> list[str]:
    """Each row's first cell that no other row has. Numbers come last: a sort order matches by chance."""
    table = pd.DataFrame(text, dtype="str")
    own = table.where(~table.apply(pd.Series.duplicated, keep=False) & (table != ""))
    known = own.isin(set(request.feature_ids)).sum()
    useful = [at for at in text if own[at].count() >= len(own) / 10 or grid.columns[at].endswith(" name")]
    useful = [at for at in useful if at == table.columns[0] or not _REMARKS.search(grid.columns[at])]
    numeric = {at: counts_rows(text[at]) + (not _mostly_words(text[at])) for at in useful}
    marks = {at: len(text) > 1 and any(map(DECOY.match, text[at])) for at in useful}
    order = sorted(useful, key=lambda at: (not known[at], not marks[at], numeric[at]))
    return reduce(pd.Series.fillna, [*(own[at] for at in order), table.iloc[:, 0]]).tolist()


def _mostly_words(cells: Sequence[str]) -> bool:
    judged = cells[:: len(cells) // 1000 + 1]
    return sum(map(is_text, judged)) > sum(map(is_number, judged))


def _with_rank_column(deposit: Deposit, grid: Grid, text: Mapping[int, list[str]]) -> Deposit | None:
    """A table that states each row's rank, as those of Bracken, taxpasta and mothur's summaries do."""
    headings, columns = [grid.columns[at] for at in text], list(text.values())
    rank, name, lineage = (
        first_named(headings, w) for w in (RANK_HEADINGS, _NAME_HEADINGS, LINEAGE_HEADINGS)
    )
    if rank is None or not any(map(is_rank, columns[rank])):
        return None
    worded = (at for at, cells in enumerate(columns) if at != rank and is_text(cells[0]))
    if (naming := next((at for at in (name, lineage, *worded) if at is not None), None)) is None:
        return None
    # Some tools end a lineage with the taxon itself, and others with its parent.
    names = [
        above if above.rstrip(";| ").endswith(own) else f"{above};{own}"
        for above, own in zip(columns[naming if lineage is None else lineage], columns[naming], strict=True)
    ]
    return replace(deposit, features=columns[naming], names=names, ranks=columns[rank])


def name_columns(grid: Grid, kind: FeatureKind, among: Sequence[int]) -> list[int]:
    """The one column that names the features, or one for each rank."""
    headings = [grid.columns[position] for position in among]
    if "abundances" not in kind.traits:
        symbols = first_named(headings, SYMBOL_HEADINGS) if "expression" in kind.traits else None
        return [] if symbols is None else [among[symbols]]
    named = first_named(headings, LINEAGE_HEADINGS)
    nested = {at: [cell for cell in grid.tops[at] if ";" in cell or "|" in cell] for at in among}
    lineages = [at for at in among if 2 * sum(map(is_lineage, nested[at])) > len(grid.head)]
    ranks = [among[position] for position in rank_columns(headings)]
    if len(ranks) == 1:
        cells = set(grid.tops[ranks[0]]) - {""}
        if 2 * sum(map(reads_as_taxon, cells)) < len(cells):
            ranks = []  # lipids have a class too
    if named is not None and (among[named] in lineages or not (ranks or lineages)):
        return [among[named]]
    numbered = [at for at in among if _NUMBERED_RANK.fullmatch(letters(grid.columns[at]))]
    return ranks if len(ranks) > 1 else lineages[:1] or ranks or numbered


def names_from(headings: Sequence[str], columns: Sequence[Sequence[str]], kind: FeatureKind) -> list[str]:
    if "abundances" in kind.traits:
        are_ranks = len(columns) > 1 or rank_columns(headings)
        return joined_ranks(headings, columns) if are_ranks else list(columns[0])
    cells = map(_assigned_symbols, columns[0]) if letters(headings[0]) == "geneassignment" else columns[0]
    return ["" if cell.lower() in MISSING or cell == "---" else cell for cell in cells]


def _assigned_symbols(cell: str) -> str:
    """Affymetrix writes `transcript // symbol // description /// transcript // …`."""
    transcripts = (transcript.split("//") for transcript in cell.split("///"))
    symbols = (parts[1].strip() for parts in transcripts if len(parts) > 1)
    return " /// ".join(dict.fromkeys(symbol for symbol in symbols if symbol != "---"))


def _symbol_column(grid: Grid, known: set[str]) -> list[int]:
    """For a table without a header: the first column of varied, short words that are no ids."""
    for column, cells in enumerate(grid.tops):
        symbols = {
            cell for cell in cells if _SYMBOL.fullmatch(cell) and not is_probe(cell) and cell not in known
        }
        if 3 * len(symbols) > len(cells):
            return [column]
    return []


def read_name_table(grid: Grid, kind: FeatureKind, features: Sequence[str]) -> dict[str, str]:
    """Feature id to name. The ids are in whichever column holds most of `features`."""
    positions = range(len(grid.columns))
    naming = name_columns(grid, kind, positions[1:]) or name_columns(grid, kind, positions[:1])
    if not naming and len([column for column in grid.columns if column]) <= 2 and len(positions) > 1:
        naming = [1]
    known = {*features, *map(_unversioned, features)}
    if not naming and "expression" in kind.traits and any(is_probe(c) or c in known for c in grid.columns):
        naming = _symbol_column(grid, known)
    if not naming or len(naming) == len(positions):
        wanted = '"Gene Symbol"' if "expression" in kind.traits else '"Taxon", or one for each rank'
        raise grid.file.error(
            "header",
            f"expected a column of feature ids and one called {wanted}, but found: "
            f"{', '.join(grid.columns[:12])[:300]}.",
        )
    others = [position for position in positions if position not in naming]
    key = max(others, key=lambda position: sum(_unversioned(row[position]) in known for row in grid.head))
    scan = grid.scan([key, *naming], (), kind)
    headings = [grid.columns[position] for position in naming]
    ids, rows = scan.text[key].to_pylist(), scan.rows.tolist()
    names = names_from(headings, [scan.text[position].to_pylist() for position in naming], kind)
    # Reference taxonomies and some annotations have no header: their first line is a feature too.
    found = {grid.columns[key]: headings[0]} if grid.columns[key] in known and len(naming) == 1 else {}
    for feature, name, row in zip(ids, names, rows, strict=True):
        earlier = found.setdefault(feature, name)
        if earlier == name or feature not in known:
            continue
        if "abundances" in kind.traits:
            raise grid.file.error(
                f"{grid.row_word} {row}", f'"{feature}" has a second, different lineage. Keep one of them.'
            )
        found[feature] = " /// ".join(sorted({*earlier.split(" /// "), name} - {""}))
    return found


def _unversioned(id: str) -> str:
    """A transcript is the same under another version, and under GENCODE's long name."""
    return re.split(r"[.|]", id)[0] if is_transcript(id) else id


def look_up(
    deposit: Deposit, names: Mapping[str, str], table: str, names_file: str, kind: FeatureKind
) -> list[str]:
    names = {**{_unversioned(id): name for id, name in names.items()}, **names}
    ids = [feature if feature in names else _unversioned(feature) for feature in deposit.features]
    absent = np.array([id not in names for id in ids])
    most = _MOST_UNNAMED_TAXA if "abundances" in kind.traits else _MOST_UNNAMED_PROBES
    too_many = absent.sum() > most * len(absent)
    if "abundances" in kind.traits and absent.any():
        abundance = deposit.values.sum(axis=0)
        too_many = too_many or abundance[absent].sum() > _MOST_UNNAMED_ABUNDANCE * abundance.sum()
    if too_many:
        what = "annotation of this platform" if "expression" in kind.traits else "taxonomy of this table"
        lacking, listed = deposit.features[int(absent.argmax())], next(iter(names), "")
        raise InputError(
            f"{names_file}: it lacks {absent.sum():,} of the {len(absent):,} features of {table}, such as "
            f'"{lacking[:60]}"; its own ids look like "{listed[:60]}". Give the whole {what}.'
        )
    return [names.get(id, "") for id in ids]
