"""A plain table of numbers with ids along both sides, and perhaps some columns that describe them.

This covers classic BIOM text, DADA2, QIIME 2 collapsed tables, merged MetaPhlAn, CDC's NHANES
layout and gene tables.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.readers.deposit import Deposit, fault_table
from cohort_audit.registry.readers.grid import Grid, Request, Scan
from cohort_audit.registry.readers.lineages import PREFIXES, is_lineage, looks_like_feature
from cohort_audit.registry.readers.names import (
    LINEAGE_HEADINGS,
    NUMBERED_RANK,
    SYMBOL_HEADINGS,
    name_columns,
    names_from,
)
from cohort_audit.registry.readers.numbers import is_number, is_text
from cohort_audit.registry.readers.orientation import FEATURE_HEADINGS, SAMPLE_HEADINGS, samples_are_rows

# Columns that may well hold numbers, and yet are neither a sample nor a taxon.
_DESCRIPTIONS = frozenset({
    "ncbitaxid", "cladetaxid", "taxid", "taxonomyid", "confidence", "chr", "start", "end", "strand", "length",
    "entrezid", "entrezgeneid", "age", "sex", "gender", "bmi", "group", "label", "status", "batch", "id",
    *PREFIXES, *LINEAGE_HEADINGS, *SYMBOL_HEADINGS, *SAMPLE_HEADINGS, *FEATURE_HEADINGS,
})  # fmt: skip
_UNASSIGNED = re.compile(r"(unassigned|unclassified|unknown|others?)\b", re.I)
_TOTALS = ("total", "totals", "sum", "grandtotal", "totalreads")


def read_matrix(grid: Grid, request: Request) -> Deposit:
    known = set(request.sample_ids)
    described = _described_columns(grid, known)
    numbers = sorted(set(range(len(grid.columns))) - set(described))
    if not numbers:
        raise grid.file.error(
            "header",
            "no column holds numbers, so this is not a profile table. Is it the metadata or taxonomy?",
        )
    if not described:
        raise grid.file.error("header", "every column holds numbers. Add a first column that names each row.")
    scan = grid.scan(described, numbers, request.kind)
    text = {column: cells.to_pylist() for column, cells in scan.text.items()}
    labels = [at for at in described if any(text[at])] or described
    for column in labels[1:]:
        if not grid.columns[column] and all(map(is_number, filter(None, text[column]))):
            raise grid.file.error(
                f"column {column + grid.first_column}", "it has values but no heading. Name it, or remove it."
            )
    # pandas and R put row numbers before the real ids.
    if len(labels) > 1 and not grid.columns[labels[0]] and _counts_rows(text[labels[0]]):
        numbered, *labels = labels
        labels += [numbered] if known >= set(text[numbered]) else []
    best = max(labels, key=lambda at: len(known.intersection(text[at])))
    headings = [grid.columns[at] for at in numbers]
    genes = "expression" in request.kind.traits
    in_rows = samples_are_rows(grid.file, grid.columns[best], text[best], headings, known, genes)
    if in_rows:
        return _without_totals(deposit_of(grid, scan, best, numbers, samples_in_rows=True), known)
    deposit = deposit_of(grid, scan, labels[0], numbers, samples_in_rows=False)
    naming = name_columns(grid, request.kind, labels)
    if naming == labels[:1] and letters(grid.columns[naming[0]]) not in PREFIXES:
        naming = name_columns(grid, request.kind, labels[1:])
    if naming and not (naming == labels[:1] and letters(grid.columns[naming[0]]) in ("genus", "species")):
        names = names_from([grid.columns[at] for at in naming], [text[at] for at in naming], request.kind)
        deposit = replace(deposit, names=names, features=names if labels[0] in naming else deposit.features)
    return _without_totals(deposit, known)


def _described_columns(grid: Grid, known: set[str]) -> list[int]:
    """The columns that hold ids and descriptions, not abundances."""
    used = [at for at, name in enumerate(grid.columns) if name or any(row[at] for row in grid.head)]
    shapes = Counter(map(_shape, grid.columns))
    described = {at for at in used[1:] if _describes(grid, at, known, shapes)}
    described |= set(range(len(grid.columns))) - set(used)
    if not _starts_with_values(grid, used[0], known, shapes):
        described.add(used[0])
    return sorted({*described, *_trailing_metadata(grid, described)})


def _shape(heading: str) -> str:
    """What serial ids such as `S1` and `S12` have in common."""
    return re.sub(r"\d+", "0", heading)


def _describes(grid: Grid, column: int, known: set[str], shapes: Counter[str]) -> bool:
    heading = grid.columns[column]
    if heading and (heading in known or is_lineage(heading)):
        return False
    if letters(heading) in _DESCRIPTIONS or NUMBERED_RANK.fullmatch(letters(heading)):
        return True
    if heading and shapes[_shape(heading)] > 2:
        return False
    cells = [row[column] for row in grid.head]
    return not any(map(is_number, cells)) and any(map(is_text, cells))


def _starts_with_values(grid: Grid, column: int, known: set[str], shapes: Counter[str]) -> bool:
    """The ids come first as a rule, and may be numbers; but someone may have moved them."""
    heading, cells = grid.columns[column], [row[column] for row in grid.head]
    if not heading or letters(heading) in _DESCRIPTIONS or any(map(is_text, cells)):
        return False
    if heading in known or looks_like_feature(heading) or shapes[_shape(heading)] > 1:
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
        at
        for at in trailing
        if not (looks_like_feature(grid.columns[at]) or _UNASSIGNED.match(grid.columns[at]))
    ]


def _counts_rows(cells: Sequence[str]) -> bool:
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in (0, 1))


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
        left_out=dict.fromkeys(others, "metadata"),
    )


def _without_totals(deposit: Deposit, known: set[str]) -> Deposit:
    """A spreadsheet's total row or column goes only if it is indeed the sum of the others."""
    for at in (at for at, name in enumerate(deposit.features) if len(name) < 13 and letters(name) in _TOTALS):
        if np.allclose(2 * deposit.values[:, [at]].sum(axis=1), deposit.values.sum(axis=1), rtol=1e-3):
            deposit = deposit.without_features(np.arange(len(deposit.features)) == at, "total")
            break
    *others, last = deposit.samples
    is_total = others and last not in known and letters(last) in _TOTALS
    if is_total and np.allclose(2 * deposit.values[-1:].sum(axis=0), deposit.values.sum(axis=0), rtol=1e-3):
        return deposit.without_samples(np.arange(len(deposit.samples)) == len(others), "total")
    return deposit
