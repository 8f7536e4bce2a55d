"""A plain table of numbers with ids along both sides, and perhaps some columns that describe them.

This covers classic BIOM text, DADA2, QIIME 2 collapsed tables, merged MetaPhlAn, CDC's NHANES
layout and gene tables.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from cohort_audit.registry.readers.clades import is_rank
from cohort_audit.registry.readers.columns import counts_rows, first_named, letters, shape
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit, fault_table
from cohort_audit.registry.readers.grid import Grid, Request, Scan
from cohort_audit.registry.readers.lineages import (
    PREFIXES,
    are_latin,
    is_lineage,
    is_opaque,
    is_unplaced,
    looks_like_feature,
)
from cohort_audit.registry.readers.names import (
    LINEAGE_HEADINGS,
    NUMBERED_RANK,
    SYMBOL_HEADINGS,
    name_columns,
    names_from,
)
from cohort_audit.registry.readers.numbers import is_number, is_text
from cohort_audit.registry.readers.orientation import FEATURE_HEADINGS, SAMPLE_HEADINGS, samples_are_rows
from cohort_audit.registry.readers.strays import PERSON_HEADINGS, metadata_blocks

_RANK_HEADINGS = (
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
_READS = (
    "unstranded",
    "expectedcount",
    "numreads",
    "estcounts",
    "estimatedcounts",
    "reads",
    "count",
    "counts",
)
_MEASURES = (*_READS, "relativeabundance", "abundance", "percent", "tpm")
_FEWEST_IDS = 10
"""Fewer counts could all be some sample's number by chance."""
_ASIDE = re.compile(r"eff(ective)?length|stranded\w+|(tpm|[fr]pkm)\w*|subspecies|species(sub)?group|clade")
# Columns that may well hold numbers, and yet are neither a sample nor a taxon.
_DESCRIPTIONS = frozenset({
    "ncbitaxid", "cladetaxid", "taxid", "taxonomyid", "confidence", "chr", "start", "end", "strand", "length",
    "entrezid", "entrezgeneid", "id", "rankid", "daughterlevels", "description", *_RANK_HEADINGS,
    *PERSON_HEADINGS, *PREFIXES, *LINEAGE_HEADINGS, *SYMBOL_HEADINGS, *SAMPLE_HEADINGS, *FEATURE_HEADINGS,
})  # fmt: skip


def read_matrix(grid: Grid, request: Request) -> Deposit:
    known = set(request.sample_ids)
    if (position := _row_of_ids(grid, known)) is not None:
        deposit = read_matrix(replace(grid, columns=tuple(grid.head[position])), request)
        return deposit.without_features(np.arange(len(deposit.features)) <= position, "metadata")
    described = _described_columns(grid, known)
    numbers = sorted(set(range(len(grid.columns))) - set(described))
    if not numbers:
        raise grid.file.error(
            "header",
            "no column holds numbers, so this is not a profile table. Is it the metadata or taxonomy?",
        )
    if not described:
        raise grid.file.error("header", "every column holds numbers. Add a first column that names each row.")
    if (value := _only_value_column(grid, numbers, known)) is not None:
        scan = grid.scan(described, [value], request.kind)
        deposit = replace(_by_features(grid, scan, described, [value], request), places=[WHOLE_FILE])
        # Estimated reads are fractions, which in one sample alone could not be told from intensities.
        return replace(deposit, value_unit="counts") if letters(grid.columns[value]) in _READS else deposit
    scan = grid.scan(described, numbers, request.kind)
    text = {column: cells.to_pylist() for column, cells in scan.text.items()}
    labels = [at for at in described if any(text[at])] or described
    for column in labels[1:]:
        if not grid.columns[column] and all(map(is_number, filter(None, text[column]))):
            raise grid.file.error(
                f"column {column + grid.first_column}", "it has values but no heading. Name it, or remove it."
            )
    # pandas and R put row numbers before the real ids.
    if len(labels) > 1 and not grid.columns[labels[0]] and counts_rows(text[labels[0]]):
        numbered, *labels = labels
        labels += [numbered] if known >= set(text[numbered]) else []
    best = max(labels, key=lambda at: _merit_as_ids(grid.columns[at], text[at], known))
    headings = [grid.columns[at] for at in numbers]
    genes = "expression" in request.kind.traits
    features = set(request.feature_ids)
    if features.isdisjoint(text[best]) != features.isdisjoint(headings):
        in_rows = features.isdisjoint(text[best])
    else:
        in_rows = samples_are_rows(grid.file, grid.columns[best], text[best], headings, known, genes)
    if in_rows:
        return deposit_of(grid, scan, best, numbers, samples_in_rows=True)
    return _by_features(grid, scan, labels, numbers, request)


def _merit_as_ids(heading: str, cells: Sequence[str], known: set[str]) -> tuple[int, bool, bool]:
    """Where the samples go by 1, 2, 3…, a column of row numbers holds all of their ids too."""
    found = len(known.intersection(cells))
    if not found:
        return 0, False, False
    return found, letters(heading).startswith("sample"), bool(heading) and not counts_rows(cells)


def _only_value_column(grid: Grid, numbers: Sequence[int], known: set[str]) -> int | None:
    """In one sample's table, the headings say what was measured: Salmon, kallisto, RSEM, the GDC, Emu."""
    headings = [grid.columns[at] for at in numbers]
    if not all(letters(name) in _MEASURES or _ASIDE.fullmatch(letters(name)) for name in headings):
        return None
    if any(letters(name) in SAMPLE_HEADINGS or name in known for name in grid.columns):
        return None
    best = first_named(headings, _MEASURES)
    return None if best is None or any(row[0] in known for row in grid.head) else numbers[best]


def _by_features(
    grid: Grid, scan: Scan, labels: Sequence[int], numbers: Sequence[int], request: Request
) -> Deposit:
    """A table with a row for each feature, named by its columns of text where they can."""
    if "abundances" in request.kind.traits and (ranked := _with_rank_column(grid, scan, labels, numbers)):
        return ranked
    if not request.kind.traits:
        return deposit_of(grid, scan, _measurement_names(scan, labels), numbers, samples_in_rows=False)
    deposit = deposit_of(grid, scan, labels[0], numbers, samples_in_rows=False)
    naming = name_columns(grid, request.kind, labels)
    if naming == labels[:1] and letters(grid.columns[naming[0]]) not in PREFIXES:
        naming = name_columns(grid, request.kind, labels[1:])
    if not naming and "abundances" in request.kind.traits and all(map(is_opaque, deposit.features)):
        naming = [at for at in labels[1:] if are_latin([row[at] for row in grid.head])][-1:]
    if naming and not (naming == labels[:1] and letters(grid.columns[naming[0]]) in ("genus", "species")):
        names = names_from(
            [grid.columns[at] for at in naming], [scan.text[at].to_pylist() for at in naming], request.kind
        )
        deposit = replace(deposit, names=names, features=names if labels[0] in naming else deposit.features)
    return deposit


def _measurement_names(scan: Scan, labels: Sequence[int]) -> int:
    """A sort order or a lab's own number would match other measurements in another study."""
    first, *others = (scan.text[at].to_pylist() for at in labels)
    if all(map(str.isdecimal, first)):
        for at, cells in zip(labels[1:], others, strict=True):
            if len(set(filter(is_text, cells))) > 0.9 * len(cells):
                return at
    return labels[0]


def _row_of_ids(grid: Grid, known: set[str]) -> int | None:
    """In a table for LEfSe, rows of classes stand above the row of ids."""
    if known.isdisjoint(grid.columns):
        for position, row in enumerate(grid.head[:20]):
            ids = known.intersection(row[1:])
            if len(ids) > max(1, len(row) / 2) and (letters(row[0]).endswith("id") or any(map(is_text, ids))):
                return position
    return None


def _with_rank_column(
    grid: Grid, scan: Scan, labels: Sequence[int], numbers: Sequence[int]
) -> Deposit | None:
    """A table that states each row's rank, as taxpasta's and mothur's summaries do."""
    headings = [grid.columns[at] for at in labels]
    rank, name, lineage = (
        first_named(headings, w) for w in (_RANK_HEADINGS, _NAME_HEADINGS, LINEAGE_HEADINGS)
    )
    if rank is None or len(labels) < 2 or not any(map(is_rank, ranks := scan.text[labels[rank]].to_pylist())):
        return None
    if name is None and lineage is None:
        name = next(
            (at for at, column in enumerate(labels) if at != rank and is_text(grid.head[0][column])), None
        )
    if (naming := name if name is not None else lineage) is None:
        return None
    deposit = deposit_of(grid, scan, labels[naming], numbers, samples_in_rows=False)
    lineages = deposit.features if lineage is None else scan.text[labels[lineage]].to_pylist()
    # Some tools end a lineage with the taxon itself, and others with its parent.
    names = [
        above if above.rstrip(";| ").endswith(own) else f"{above};{own}"
        for above, own in zip(lineages, deposit.features, strict=True)
    ]
    return replace(deposit, names=names, ranks=ranks)


def _described_columns(grid: Grid, known: set[str]) -> list[int]:
    """The columns that hold ids and descriptions, not abundances."""
    used = [at for at, name in enumerate(grid.columns) if name or any(row[at] for row in grid.head)]
    shapes = Counter(map(shape, grid.columns))
    described = {at for at in used[1:] if _describes(grid, at, known, shapes)}
    described |= set(range(len(grid.columns))) - set(used)
    if not _starts_with_values(grid, used[0], known, shapes):
        described.add(used[0])
    described |= {at for at in used[1:2] if _holds_numbered_ids(grid, at, known)}
    words = {at for at in described if any(is_text(row[at]) for row in grid.head)}
    others = [
        at for at in (used[1:] if used[0] in described else used[:-1]) if at in words or at not in described
    ]
    beside = compress(others, metadata_blocks([at in words for at in others]))
    described |= {at for at in beside if not _heads_values(grid.columns[at], known, shapes)}
    return sorted({*described, *_trailing_metadata(grid, described)})


def _holds_numbered_ids(grid: Grid, column: int, known: set[str]) -> bool:
    """Under any heading, after a column of row numbers."""
    if grid.columns[column] in known or len(grid.head) < _FEWEST_IDS:
        return False
    if not all(row[0].isdecimal() and row[column] in known for row in grid.head):
        return False
    (cells,) = grid.text(column)
    return len(known.intersection(cells)) == len(cells)


def _heads_values(heading: str, known: set[str], shapes: Counter[str]) -> bool:
    return heading in known or looks_like_feature(heading) or shapes[shape(heading)] > 2


def _describes(grid: Grid, column: int, known: set[str], shapes: Counter[str]) -> bool:
    heading = grid.columns[column]
    if heading and (heading in known or is_lineage(heading)):
        return False
    if letters(heading) in _DESCRIPTIONS or NUMBERED_RANK.fullmatch(letters(heading)):
        return True
    if heading and shapes[shape(heading)] > 2:
        return False
    cells = [row[column] for row in grid.head]
    return not any(map(is_number, cells)) and any(map(is_text, cells))


def _starts_with_values(grid: Grid, column: int, known: set[str], shapes: Counter[str]) -> bool:
    """The ids come first as a rule, and may be numbers; but someone may have moved them."""
    heading, cells = grid.columns[column], [row[column] for row in grid.head]
    if heading and heading in known and known.isdisjoint(cells):
        return True
    if not heading or letters(heading) in _DESCRIPTIONS or any(map(is_text, cells)):
        return False
    if heading in known or looks_like_feature(heading) or shapes[shape(heading)] > 1:
        return True
    # OTU numbers may stand before a trailing lineage, but not before a column that is headed as the ids.
    id_headings = (SAMPLE_HEADINGS | FEATURE_HEADINGS) - {"taxonomy", "lineage", *PREFIXES, *SYMBOL_HEADINGS}
    id_like = known.intersection(cells) or re.search(r"#|(id|otu|n[or]|number|index)$", heading, re.I)
    return not id_like and any(letters(other) in id_headings for other in grid.columns)


def _trailing_metadata(grid: Grid, described: set[int]) -> list[int]:
    """QIIME 2's bar plot export puts the study's metadata, numbers and all, after the lineages."""
    rest = sorted(set(range(len(grid.columns))) - described)
    lineages = [at for at in rest if is_lineage(grid.columns[at]) and ";" in grid.columns[at]]
    trailing = [at for at in rest if at > lineages[-1]] if lineages else []
    return [
        at for at in trailing if not (looks_like_feature(grid.columns[at]) or is_unplaced(grid.columns[at]))
    ]


def deposit_of(
    grid: Grid, scan: Scan, label: int, numbers: Sequence[int], *, samples_in_rows: bool
) -> Deposit:
    """`label` is the column that holds each row's id, and `numbers` are the columns that were scanned."""
    rows, columns = scan.text[label].to_pylist(), [grid.columns[at] for at in numbers]
    samples, features = (rows, columns) if samples_in_rows else (columns, rows)
    row, column = scan.faults["row"].to_numpy(), scan.faults["column"].to_numpy()
    sample, feature = (row, column) if samples_in_rows else (column, row)
    file_columns = np.asarray(numbers, dtype=int) + grid.first_column
    faults = fault_table(sample, feature, scan.faults["raw"], scan.rows[row], file_columns[column])
    if samples_in_rows:
        values, places = scan.values, [f"{grid.row_word} {number}" for number in scan.rows]
    else:
        values = scan.values.T if isinstance(scan.values, np.ndarray) else sparse.csr_array(scan.values.T)
        places = [f"column {number}" for number in file_columns]
    read = {label, *numbers}
    others = [name for at, name in enumerate(grid.columns) if name and at not in read]
    return Deposit(
        samples,
        features,
        values,
        places,
        faults=faults,
        row_word=grid.row_word,
        value_unit="percent" if _in_percent(grid, numbers) else None,
        left_out=dict.fromkeys(others, "metadata"),
    )


def _in_percent(grid: Grid, numbers: Sequence[int]) -> bool:
    cells = [
        row[at] for row in grid.head[:30] for at in numbers[:100] if row[at] != "0" and is_number(row[at])
    ]
    return 2 * sum(cell.endswith("%") for cell in cells) > len(cells)
