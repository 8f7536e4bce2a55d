"""Which gene each row of an expression table measures."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cohort_audit.contracts.features.gene_names import ENSEMBL_ID, gene_name, known_gene

_NO_SYMBOL = frozenset({"", "-", "--", "---", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
_SEPARATOR = re.compile(r"/{2,}|[,;|]")
# The months that gene symbols collide with (MARCH1, SEPT2, DEC1…), as English and European Excel write them.
_MONTH = "(?:jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sep|sept|set|oct|okt|nov|dec|dez|dic)"
_MANGLED = re.compile(
    rf"\d{{1,2}}[-./ ]+{_MONTH}\.?(?:[-./ ]+\d{{2,4}})?"
    rf"|{_MONTH}[-. ]+\d\d"
    r"|\d{4}[-/]\d\d?[-/]\d\d?(?:[ T][\d:.]+)?"
    r"|\d\d?[-./]\d\d?[-./]\d{2,4}(?: [\d:]+)?"
    r"|\d(?:[.,]\d+)?E\+\d+",  # RIKEN's 2310009E13, read as a number
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[345]\d{4}(?:\.0)?")
_REWRITTEN_NUMBER = re.compile(r"X\d+|\d+\.0")  # by R, by pandas
_LEADING_MARK = re.compile(r"^(gene[:-]|')")
_ENSEMBL_GENE = r"ENS[A-Z]*G\d{6,}(?:\.\d+)?"
_ID_AND_SYMBOL = re.compile(rf"(?P<id>{_ENSEMBL_GENE})[_: ]+\(?(?P<symbol>[A-Za-z][\w.-]*)\)?")
_SYMBOL_AND_ID = re.compile(rf"(?P<symbol>[\w.-]+?)[_: ]+\(?(?P<id>{_ENSEMBL_GENE}|(?<=\()\d+)\)?")
# The header of a GENCODE transcript: its id, the gene's, two of Havana's, its name, the gene's, and more.
_GENCODE = re.compile(rf"ENS[A-Z]*T[^|]+\|(?P<id>{_ENSEMBL_GENE})(?:[^|]*\|){{4}}(?P<symbol>[^|]+)\|.*")
_TRANSCRIPT = re.compile(r"(transcript:|rna-)?(ENS[A-Z]*T|[NX][MR]_)\d+([.|].*)?")
_FEWEST_ROW_NUMBERS = 10


class GeneRow(NamedTuple):
    spelled: str
    gene: str | None
    fate: str
    """Should another row be chosen for the gene, or should there be no gene."""
    by_alias: bool = False


def is_transcript(id: str) -> bool:
    return _TRANSCRIPT.fullmatch(id) is not None


def read_rows(ids: Sequence[str], symbols: Sequence[str]) -> list[GeneRow]:
    cells = _cells(ids, symbols)
    named = [cell for cell in cells if cell.lower() not in _NO_SYMBOL]
    numbers = [cell for cell in named if cell.isdecimal()]
    # NCBI's ids are numbers too, so a number is a date only where most genes go by name.
    if 2 * len(numbers) < len(named):
        return [_read(cell, serials_are_dates=True) for cell in cells]
    if 2 * sum(known_gene(number) is not None for number in numbers) > len(numbers):
        return [_read(cell, serials_are_dates=False) for cell in cells]
    # Another organism's ids, or probes: the few that equal a human gene's id do so by chance.
    return [GeneRow(cell, cell, "outranked") if cell.isdecimal() else _read(cell, False) for cell in cells]


def _cells(ids: Sequence[str], symbols: Sequence[str]) -> list[str]:
    """A row's symbol, or its id where that names the gene better."""
    pairs = [(_undecorated(id), _undecorated(symbol)) for id, symbol in zip(ids, symbols, strict=True)]
    if all(_REWRITTEN_NUMBER.fullmatch(id) and symbol in ("", id) for id, symbol in pairs):
        numbers = [id.removeprefix("X").removesuffix(".0") for id, _ in pairs]
        if not _are_row_numbers(numbers):
            pairs = [(number, "") for number in numbers]
    annotated = any(symbol not in ("", id) for id, symbol in pairs)
    numbers_name_genes = not annotated and not _are_row_numbers([id for id, _ in pairs])

    def cell(id: str, symbol: str) -> str:
        if ENSEMBL_ID.fullmatch(id):
            better = symbol.lower() in _NO_SYMBOL or (known_gene(id) and not known_gene(symbol))
            return id if better else symbol
        return id if numbers_name_genes and id.isdecimal() else symbol

    return [cell(*pair) for pair in pairs]


def _undecorated(cell: str) -> str:
    """Without a GFF file's `gene:` or Excel's apostrophe, and with a bar between an id and its symbol."""
    cell = _LEADING_MARK.sub("", cell.strip())
    if ENSEMBL_ID.fullmatch(cell):
        return cell
    found = _GENCODE.fullmatch(cell) or _ID_AND_SYMBOL.fullmatch(cell) or _SYMBOL_AND_ID.fullmatch(cell)
    return f"{found['id']}|{found['symbol']}" if found else cell


def _are_row_numbers(ids: Sequence[str]) -> bool:
    """Some arrays number their probes 1, 2, 3…, and most small numbers are also some gene's id."""
    numbers = {int(id) for id in ids if id.isdecimal()}
    if len(numbers) < max(_FEWEST_ROW_NUMBERS, len(ids) / 2):
        return False
    return len(numbers) > 0.8 * (max(numbers) - min(numbers) + 1)


def _read(cell: str, serials_are_dates: bool) -> GeneRow:
    if _MANGLED.fullmatch(cell) or (serials_are_dates and _SERIAL.fullmatch(cell) and not known_gene(cell)):
        return GeneRow(cell, None, "date")
    names = {name for part in _SEPARATOR.split(cell) if (name := part.strip()).lower() not in _NO_SYMBOL}
    # In `ENSG00000141510|TP53` or `TP53|7157`, an id is not a second gene.
    symbols = {name for name in names if not name.isdecimal() and not ENSEMBL_ID.fullmatch(name)}
    if len(symbols) == 1 and len(names) == 2:
        names = {name for name in names if known_gene(name)} or symbols
    genes = set(map(gene_name, names))
    if len(genes) != 1:
        return GeneRow(cell, None, "several" if genes else "unnamed")
    (gene,) = genes
    if _MANGLED.fullmatch(gene):
        return GeneRow(cell, None, "date")
    return GeneRow(cell, gene, "outranked", by_alias=not any(map(known_gene, names)))
