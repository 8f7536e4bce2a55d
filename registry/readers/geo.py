"""GEO's series matrix (sample descriptions, then perhaps a data table) and its platform files."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile

from cohort_audit.contracts.declarations.base import narrowed
from cohort_audit.registry.readers.delimited import text_grid
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File, Lines
from cohort_audit.registry.readers.grid import Format, Grid, Request, text_table
from cohort_audit.registry.readers.matrix import deposit_of
from cohort_audit.registry.readers.parsed import Table

_KEY = "geo_accession"
_BEGIN, _END = (re.compile(rf'"?!(series_matrix|platform)_table_{edge}') for edge in ("begin", "end"))


def geo_lines(file: File) -> Lines:
    """GEO lets through a carriage return that a submitter pasted into a cell."""
    if b"\n" not in file.start:
        return file.lines()
    return ((number, line.replace("\r", " ")) for number, line in file.lines(newline="\n"))


def _data_lines(file: File) -> Lines:
    lines = geo_lines(file)
    if not any(_BEGIN.match(line) for _, line in lines):
        return
    number = 0
    for number, line in lines:
        if _END.match(line):
            return
        yield number, line
    raise file.error(
        f"line {number}" if number else "",
        "the data table has no end mark: the file is cut short. Download it again.",
    )


def _table(file: File, request: Request) -> Table:
    above = takewhile(lambda line: not _BEGIN.match(line[1]), geo_lines(file))
    rows: list[tuple[int, str, list[str]]] = []
    publications = []
    for number, line in above:
        if line.lstrip('"').startswith("!Series_pubmed_id"):
            publications += [f"pmid:{pmid}" for pmid in re.findall(r"\d+", line)]
        elif line.lstrip('"').startswith("!Sample_"):
            name, *cells = _cells(line)
            rows.append((number, name.removeprefix("!Sample_"), cells))
    accessions = next((cells for _, name, cells in rows if name == _KEY), [])
    count = len([accession for accession in accessions if accession])
    if not count or not any(_BEGIN.match(line) for _, line in geo_lines(file)):
        raise file.error("", "the series matrix ends before its samples are described. Download it again.")
    return sample_table(file, rows, count, range(2, count + 2), publications)


def sample_table(
    file: File,
    rows: Sequence[tuple[int, str, list[str]]],
    count: int,
    places: Sequence[int],
    publications: list[str],
) -> Table:
    """`rows` hold a line's number, what it describes, and a cell for each sample."""
    columns: dict[str, list[str]] = {_KEY: []}
    characteristics: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    for number, name, cells in rows:
        if len(cells) < count or any(cells[count:]):
            raise file.error(f"line {number}", f"{len(cells)} values for {count} samples. Download it again.")
        if name.startswith("characteristics"):
            _spread(name, cells[:count], characteristics)
        else:
            seen[name] += 1
            columns[name if seen[name] == 1 else f"{name}.{seen[name] - 1}"] = cells[:count]
    for key, cells in characteristics.items():
        columns[f"{key} (characteristic)" if key in columns else key] = cells
    return text_table(list(columns), list(columns.values()), places, publications=sorted(set(publications)))


def _cells(line: str) -> list[str]:
    # GEO puts quotes around each cell, and does not escape those inside it.
    cells = (cell.strip() for cell in line.split("\t"))
    return [cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _spread(row_name: str, cells: list[str], characteristics: dict[str, list[str]]) -> None:
    """Each `key: value` goes to its key's column, on whichever line the sample lists it."""
    channel = "" if row_name.endswith("_ch1") else row_name.removeprefix("characteristics")
    spellings = {key.casefold(): key for key in characteristics}
    for sample, cell in enumerate(cells):
        if not cell:
            continue
        key, colon, value = (narrowed(part.strip()) for part in cell.partition(":"))
        key, value = (key + channel, value) if colon and key else (row_name, narrowed(cell))
        column = characteristics.setdefault(spellings.setdefault(key.casefold(), key), [""] * len(cells))
        column[sample] = f"{column[sample]}; {value}" if column[sample] not in ("", value) else value


def has_data_table(file: File) -> bool:
    return len(list(islice((line for _, line in _data_lines(file) if line.strip()), 2))) == 2


def check_values(file: File, request: Request, has_values: bool) -> None:
    if not has_values:
        raise file.error(
            "",
            "this GEO file has no data table, as is usual for sequencing studies. Keep it as metadata, "
            "and give the count table from the series' supplementary files under [profiles].",
        )
    if request.kind.sparse:
        raise file.error("", 'a GEO series holds gene expression. Set `kind = "genes"` under [features].')


def _profiles(file: File, request: Request) -> Deposit:
    check_values(file, request, has_data_table(file))
    grid = text_grid(file, lambda: _data_lines(file), Request("ID_REF"))
    arrays = [position for position, name in enumerate(grid.columns) if name and position]
    return deposit_of(grid, grid.scan([0], arrays, request.kind), 0, arrays, samples_in_rows=False)


def platform_grid(file: File, request: Request) -> Grid:
    if any(_BEGIN.match(line) for _, line in geo_lines(file)):
        return text_grid(file, lambda: _data_lines(file), Request("ID"), short_rows=True)

    def lines() -> Lines:
        return ((number, line) for number, line in geo_lines(file) if not line.startswith(("#", "!", "^")))

    if not any(line.strip() for _, line in lines()):
        raise file.error("", "the GEO file holds no table of probes. Give the platform's own file.")
    return text_grid(file, lines, Request("ID"), short_rows=True)


SERIES = Format(
    "GEO series matrix",
    lambda file: file.opening.lstrip('"').startswith(("!Series_", "!Sample_")),
    table=_table,
    profiles=_profiles,
    holds=lambda file, request: "genes" if has_data_table(file) else None,
)
PLATFORM = Format(
    "GEO platform",
    lambda file: file.opening.startswith(("^Annotation", "^PLATFORM", "!platform_", "#ID =")),
    grid=platform_grid,
)
