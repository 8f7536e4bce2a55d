"""Short lists that a project names: a vocabulary, and a published gene signature."""

import re
from itertools import takewhile

from scipy.special import logit

from cohort_audit.contracts.features.gene_names import gene_name
from cohort_audit.contracts.features.signature import Signature
from cohort_audit.contracts.kinds import TAXA
from cohort_audit.registry.readers import delimited
from cohort_audit.registry.readers.columns import first_named, letters
from cohort_audit.registry.readers.delimited import find_separator, refuse_other_formats, split_records
from cohort_audit.registry.readers.files import File, unwrapped
from cohort_audit.registry.readers.formats import format_of, grid_of
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.names import SYMBOL_HEADINGS
from cohort_audit.registry.readers.numbers import is_number
from cohort_audit.registry.readers.records import JOINT
from cohort_audit.registry.sources import SourceFile

_LIST_HEADINGS = frozenset(
    {"name", "names", "taxon", "taxa", "genus", "genera", "species", "feature", *SYMBOL_HEADINGS}
)
_DIRECTION_HEADINGS = ("direction", "regulation", "sign", "updown", "expression", "change", "trend")
_LOG_HEADINGS = ("log2foldchange", "log2fc", "logfc", "lfc", "logfoldchange")
_COEFFICIENT = re.compile(r".*(coef|weight|beta).*|estimate|s[01]|lambda(min|1se)|β")
_INTERCEPTS = ("intercept", "constant", "const")
_CUTOFFS = ("cutoff", "threshold")
_PROBABILITY = "probabilitycutoff"
_RATIO_HEADINGS = ("foldchange", "fc")
_WORDS = {
    **dict.fromkeys(("up", "upregulated", "increased", "higher", "overexpressed", "positive", "+", "↑"), 1),
    **dict.fromkeys(
        ("down", "downregulated", "decreased", "lower", "underexpressed", "negative", "-", "−", "↓"), -1
    ),
}


def read_names(source: SourceFile) -> list[str]:
    """One name a line, in order and without repeats. Blank lines, comments and a heading are skipped."""
    with unwrapped(source) as file:
        names = _rows(file, "a list of names", split=False)
    for place, cells in names:
        if any(cells[1:]):
            raise file.error(place, "more than one column. A vocabulary has one name a line.")
    listed = [cells[0] for _, cells in names]
    if listed and letters(listed[0]) in _LIST_HEADINGS | {"x"}:
        del listed[0]
    if not listed:
        raise file.error("", "the list is empty. Write one name a line.")
    return list(dict.fromkeys(listed))


def read_signature(source: SourceFile) -> Signature:
    """Numbers are coefficients where their heading or an intercept says so, and otherwise give directions."""
    with unwrapped(source) as file:
        rows = _rows(file, "a signature", split=True)
    titles = list(takewhile(lambda row: len(list(filter(None, row[1]))) < 2, rows))
    # Above a header, a lone cell is a title; above a gene, it may be a gene that lacks its direction.
    if len(titles) == len(rows) or not _is_gene_row(rows[len(titles)][1]):
        rows = rows[len(titles) :]
    if not rows:
        raise file.error("", "no genes with directions. Write a gene and `up` or `down` on each line.")
    gene_at, direction_at, heading, sign_at = 0, 1, "", None
    if not _is_gene_row(rows[0][1]):
        place, header = rows.pop(0)
        if rows and len(header) == len(rows[0][1]) - 1:  # R's row names
            header = ["", *header]
        gene_at = first_named(header, SYMBOL_HEADINGS) or 0
        weights = tuple(filter(_COEFFICIENT.fullmatch, map(letters, header)))
        named = first_named(header, weights + _DIRECTION_HEADINGS + _LOG_HEADINGS + _RATIO_HEADINGS)
        sign_at = first_named(header, _DIRECTION_HEADINGS)
        if not rows or (
            named is None and (len(list(filter(None, header))) > 2 or not _is_heading(header[gene_at]))
        ):
            raise file.error(
                place, 'expected a gene and its direction, or the headings "gene" and "direction".'
            )
        direction_at = int(gene_at == 0) if named is None else named
        heading = letters(header[direction_at])
    entries = [(place, _cell(cells, gene_at), _cell(cells, direction_at)) for place, cells in rows]
    if _COEFFICIENT.fullmatch(heading) or any(letters(gene) in _INTERCEPTS for _, gene, _ in entries):
        signs = [None if sign_at is None else _direction(_cell(cells, sign_at)) for _, cells in rows]
        return _coefficients(file, entries, signs)
    return Signature(_directions(file, entries, heading))


def _cell(cells: list[str], position: int) -> str:
    return cells[position] if position < len(cells) else ""


def _is_heading(cell: str) -> bool:
    return letters(cell) in _LIST_HEADINGS | {"", "id", "genes", "geneid"}


def _is_gene_row(cells: list[str]) -> bool:
    return len(cells) > 1 and (is_number(cells[1]) or (letters(cells[1]) or cells[1]) in _WORDS)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace("−", "-").replace(",", ".")) if is_number(cell) else None
    except ValueError:
        return None


def _direction(cell: str) -> int | None:
    number = _number(cell)
    return (1 if number > 0 else -1) if number else _WORDS.get(letters(cell) or cell)


def _coefficients(file: File, entries: list[tuple[str, str, str]], signs: list[int | None]) -> Signature:
    """`signs` are from a column of directions beside the coefficients, which may then be sizes alone."""
    weights: dict[str, float] = {}
    intercept, cutoff = 0.0, None
    for (place, gene, cell), sign in zip(entries, signs, strict=True):
        number = 0.0 if cell == "." else _number(cell)  # glmnet's zero
        if not gene or number is None or (letters(gene) == _PROBABILITY and not 0 < number < 1):
            raise file.error(place, f'expected a gene and its coefficient, but found "{gene}", "{cell}".')
        if letters(gene) in _INTERCEPTS:
            intercept = number
        elif letters(gene) in (*_CUTOFFS, _PROBABILITY):
            cutoff = float(logit(number)) if letters(gene) == _PROBABILITY else number
        elif letters(gene) == "total" or gene_name(gene) in weights:
            raise file.error(place, f"{gene} is a total, or is listed twice. Keep one row for each gene.")
        elif number:
            weights[gene_name(gene)] = -number if number > 0 and sign == -1 else number
    if not weights:
        raise file.error("", "no gene has a coefficient other than 0. Is this the fitted model?")
    return Signature(weights, True, intercept, cutoff)


def _directions(file: File, entries: list[tuple[str, str, str]], heading: str) -> dict[str, int]:
    numbers = [number for *_, cell in entries if (number := _number(cell)) is not None]
    if numbers and heading not in _LOG_HEADINGS and 0 < min(numbers) < 1:
        raise file.error(
            "",
            f"every change is positive, so {min(numbers):g} could be a ratio (down) or a logarithm (up). "
            'Write `up` and `down`, or head a column of logarithms "log2FC".',
        )
    signature: dict[str, int] = {}
    for place, gene, cell in entries:
        if not gene or (direction := _direction(cell)) is None:
            raise file.error(
                place, f'expected a gene and `up`, `down` or a signed change, but found "{gene}", "{cell}".'
            )
        if letters(gene) == "total":
            raise file.error(place, "a total is not a gene. Remove the row.")
        if signature.setdefault(gene_name(gene), direction) != direction:
            raise file.error(place, f"{gene} is listed as both up and down. Keep one of the two.")
    return signature


def _rows(file: File, wanted_as: str, *, split: bool) -> list[tuple[str, list[str]]]:
    """Every row, the first too, since these lists need no header."""
    if format_of(file) is not delimited.FORMAT:
        grid = grid_of(file, Request(), wanted_as)
        scan = grid.scan(range(len(grid.columns)), (), TAXA)
        records = zip(scan.rows, *(column.to_pylist() for column in scan.text.values()), strict=True)
        return [
            ("header", list(grid.columns)),
            *((f"{grid.row_word} {row}", cells) for row, *cells in records),
        ]
    refuse_other_formats(file)
    lines = [(number, line) for number, line in file.lines() if line.strip() and not line.startswith("#")]
    separator = find_separator([line for _, line in lines[:60]]) if split and lines else "\t"
    if split and not any(separator in line for _, line in lines):
        separator = " "
    rows = ((number, record.split(JOINT)) for number, record in split_records(file, iter(lines), separator))
    return [
        (f"line {number}", [cell.strip() for cell in cells])
        for number, cells in rows
        if "".join(cells).strip()
    ]
