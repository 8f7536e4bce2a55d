"""A plain table of numbers with ids along both sides, and perhaps some columns that describe them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.profiles import ValueUnit
from cohort_audit.contracts.headings import is_technical, mentions, names, words
from cohort_audit.registry.readers import columns
from cohort_audit.registry.readers.columns import FEATURE_HEADINGS, SAMPLE_HEADINGS, letters, shape
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit, fault_table
from cohort_audit.registry.readers.grid import HEAD_ROWS, Grid, Request, Scan
from cohort_audit.registry.readers.ids import WIDEST_LONG_TABLE, IdColumn, are_profiles, samples_are_rows
from cohort_audit.registry.readers.lineages import PREFIXES, is_lineage, looks_like_feature
from cohort_audit.registry.readers.names import LINEAGE_HEADINGS, RANK_HEADINGS, SYMBOL_HEADINGS, with_names
from cohort_audit.registry.readers.numbers import is_number, is_text
from cohort_audit.registry.readers.refusals import check_one_set_of_values
from cohort_audit.registry.readers.strays import are_words, metadata_blocks

_NAMING = {"taxonomy", "lineage", *PREFIXES, *SYMBOL_HEADINGS}
_ID_HEADINGS = {*SAMPLE_HEADINGS, *FEATURE_HEADINGS, "assay", "olinkid"} - _NAMING
# Columns that may well hold numbers, and yet are neither a sample nor a feature.
_DESCRIPTIONS = frozenset({
    "ncbitaxid", "taxid", "taxonomyid", "chr", "start", "end", "strand", "length", "id", "rankid",
    "daughterlevels", "confidence", "entrezid", "entrezgeneid", *RANK_HEADINGS, *PREFIXES, *LINEAGE_HEADINGS,
    *SYMBOL_HEADINGS, *SAMPLE_HEADINGS, *FEATURE_HEADINGS,
})  # fmt: skip


def read_matrix(grid: Grid, request: Request, ids: IdColumn | None) -> Deposit:
    if ids:  # a row without an id, such as one of units or classes, says nothing of what a column holds
        grid = replace(grid, head=[row for row in grid.head if row[ids.at]] or grid.head)
    used = [at for at, name in enumerate(grid.columns) if name or any(grid.tops[at])]
    # Bracken gives each sample a column of reads and one of shares.
    if shares := {at for at in used[1:] if grid.columns[at] == grid.columns[at - 1][:-4] + "_frac"}:
        grid = replace(grid, columns=tuple(name.removesuffix("_num") for name in grid.columns))
        used = [at for at in used if at not in shares]
    shapes = Counter(map(shape, grid.columns))
    labels = [at for at in used if (ids and at == ids.at) or _describes(grid, at, used[0], request, shapes)]
    numbers = sorted(set(used) - set(labels))
    if not numbers:
        raise grid.file.error("header", "no column holds numbers. Is this the metadata or the taxonomy?")
    if not labels:
        raise grid.file.error("header", "no column names the samples or features. Add a first one that does.")
    headings = [grid.columns[at] for at in numbers]
    # pandas and R put row numbers before the real ids.
    if len(labels) > 1 and not grid.columns[labels[0]] and columns.counts_rows(grid.tops[labels[0]]):
        del labels[0]
    if not ids and (value := _only_value_column(headings, request)) is not None:
        deposit = replace(_by_features(grid, labels, [numbers[value]], request), places=[WHOLE_FILE])
        # Estimated reads are fractions, which in one sample alone could not be told from intensities.
        return replace(deposit, value_unit="counts") if letters(headings[value]) in columns.READS else deposit
    is_plain = any(map(request.names, headings)) or not set(request.feature_ids).isdisjoint(headings)
    label, rows = ids or (labels[0], grid.tops[labels[0]] if is_plain else grid.text(labels[0])[0])
    if samples_are_rows(grid, grid.columns[label], rows, headings, request):
        features = _without_metadata(grid, label, labels, numbers, shapes)
        return replace(_by_samples(grid, label, features, request), guessed=len(numbers) - len(features))
    cells = pd.Series([cell.replace(",", ".").rstrip("%") for at in numbers for cell in grid.tops[at]])
    tops = pd.to_numeric(cells, errors="coerce").to_numpy(float, copy=True).reshape(len(numbers), -1)
    if named := [at for at in numbers if request.names(grid.columns[at])]:
        # What stands among the descriptions, or shares its heading, is no sample by its values alone.
        edge, times = max((at for at in labels if at < named[0]), default=0), Counter(headings)
        tops[[at < edge or (times[grid.columns[at]] > 1 and at not in named) for at in numbers]] = np.nan
    samples = list(compress(numbers, are_profiles(headings, tops, request))) or numbers
    annotation = sorted(set(numbers) - set(samples)) if not request.kind.traits else []
    deposit = _by_features(grid, labels + annotation[:20], samples, request)
    check_one_set_of_values(grid.file, deposit, request)
    return deposit


def _describes(grid: Grid, column: int, first: int, request: Request, shapes: Counter[str]) -> bool:
    """The ids come first as a rule, and may be numbers; but someone may have moved them."""
    heading, cells = grid.columns[column], grid.tops[column][grid.set_apart[1] :]
    if request.names(heading) or is_lineage(heading):
        return column == first and not any(map(is_number, cells)) and any(map(is_text, cells))
    if column < grid.set_apart[0] or letters(heading) in _DESCRIPTIONS:
        return True
    if column != first:
        is_sample = shapes[shape(heading)] > 2 and len(set(cells)) == 1 and heading != ""
        return are_words(cells) and not is_sample and 10 * sum(map(is_number, cells)) < sum(map(bool, cells))
    if not heading or any(map(is_text, cells)):
        return True
    # OTU numbers may stand before a trailing lineage, but not before a column that is headed as the ids.
    is_moved = any(letters(other) in _ID_HEADINGS for other in grid.columns)
    if is_moved and not re.search(r"#|(id|otu|n[or]|number|index)$", heading, re.I):
        return False
    return not looks_like_feature(heading) and shapes[shape(heading)] == 1


def _only_value_column(headings: Sequence[str], request: Request) -> int | None:
    """In one sample's table, the headings say what was measured: Salmon, RSEM, MetaPhlAn, Emu, Bracken."""
    if len(headings) > 9 or any(request.names(name) or looks_like_feature(name) for name in headings):
        return None
    return None if columns.are_serial(headings) else columns.first_named(headings, columns.MEASURES)


def _without_metadata(
    grid: Grid, label: int, labels: Sequence[int], numbers: Sequence[int], shapes: Counter[str]
) -> list[int]:
    """Columns of numbers that stand among those of words describe the samples too."""
    worded = {at for at in labels if at != label and any(map(is_text, grid.tops[at]))}
    worded |= {at for at in numbers[:WIDEST_LONG_TABLE] if _is_of_the_run(grid.columns[at])}
    both = sorted({*worded, *numbers})
    beside = {at: grid.columns[at] for at in compress(both, metadata_blocks([at in worded for at in both]))}

    def is_feature(at: int, name: str) -> bool:
        is_described = at in worded or mentions(name, "handling")  # `Sample volume` is shaped like a species
        return shapes[shape(name)] > 2 or (looks_like_feature(name) and not is_described)

    return [at for at in numbers if at not in beside or is_feature(at, beside[at])]


def _is_of_the_run(heading: str) -> bool:
    """`Run number` or `Injection order`. One word alone may be a gene, as `KIT` is."""
    return " " in words(heading) and (is_technical(heading) or names(heading, "order"))


def _by_samples(grid: Grid, label: int, numbers: Sequence[int], request: Request) -> Deposit:
    scan = grid.scan([label], numbers, request.kind)
    deposit = deposit_of(grid, scan, label, numbers, samples_in_rows=True)
    tops = deposit.values[:, :HEAD_ROWS]
    tops = tops.copy() if isinstance(tops, np.ndarray) else tops.toarray()
    faults = deposit.faults[deposit.faults["feature"] < HEAD_ROWS]
    tops[faults["sample"], faults["feature"]] = np.nan
    return deposit.without_samples(~are_profiles(deposit.samples, tops, request), "annotation")


def _by_features(grid: Grid, labels: Sequence[int], numbers: Sequence[int], request: Request) -> Deposit:
    scan = grid.scan(labels, numbers, request.kind)
    deposit = deposit_of(grid, scan, labels[0], numbers, samples_in_rows=False)
    deposit = with_names(deposit, grid, {at: scan.text[at].to_pylist() for at in labels}, request)
    return deposit.without_features(np.arange(len(deposit.features)) < grid.set_apart[1], "annotation")


def deposit_of(
    grid: Grid, scan: Scan, label: int, numbers: Sequence[int], *, samples_in_rows: bool
) -> Deposit:
    """`label` is the column that holds each row's id, and `numbers` are the columns that were scanned."""
    rows, headings = scan.text[label].to_pylist(), [grid.columns[at] for at in numbers]
    samples, features = (rows, headings) if samples_in_rows else (headings, rows)
    row, column = scan.faults["row"].to_numpy(), scan.faults["column"].to_numpy()
    sample, feature = (row, column) if samples_in_rows else (column, row)
    file_columns = np.asarray(numbers, dtype=int) + grid.first_column
    faults = fault_table(sample, feature, scan.faults["raw"], scan.rows[row], file_columns[column])
    if samples_in_rows:
        values, places = scan.values, [f"{grid.row_word} {number}" for number in scan.rows]
    else:
        values = scan.values.T if isinstance(scan.values, np.ndarray) else sparse.csr_array(scan.values.T)
        places = [f"column {number}" for number in file_columns]
    others = filter(None, np.delete(np.array(grid.columns, dtype=object), [label, *numbers]))
    return Deposit(
        samples,
        features,
        values,
        places,
        faults=faults,
        row_word=grid.row_word,
        value_unit=unit_shown(grid, numbers),
        left_out=dict.fromkeys(others, "metadata" if samples_in_rows else "annotation"),
    )


def unit_shown(grid: Grid, numbers: Sequence[int]) -> ValueUnit | None:
    cells = [cell for at in numbers[:100] for cell in grid.tops[at][:30] if cell != "0" and is_number(cell)]
    return "percent" if 2 * sum(cell.endswith("%") for cell in cells) > len(cells) else None
