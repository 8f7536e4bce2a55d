"""GEO's family SOFT file: a record for each sample, perhaps with its values, after the platform's table."""

from collections.abc import Iterator
from dataclasses import replace

from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.geo import check_values, geo_lines, platform_grid, sample_table
from cohort_audit.registry.readers.grid import Format, Request
from cohort_audit.registry.readers.ids import IdColumn
from cohort_audit.registry.readers.long_table import read_long_table
from cohort_audit.registry.readers.names import name_columns, read_name_table
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.readers.records import JOINT, record_grid


def _table(file: File, request: Request) -> Table:
    samples: list[dict[tuple[str, int], str]] = []
    places, publications, listed = [], [], set()
    for number, line in geo_lines(file):
        if not line.startswith(("^", "!")):
            continue
        name, _, value = (part.strip() for part in line.partition("="))
        if name == "^SAMPLE":
            samples.append({("geo_accession", 0): value})
            places.append(number)
        elif name == "!Series_pubmed_id":
            publications.append(f"pmid:{value}")
        elif name == "!Series_sample_id":
            listed.add(value)
        elif samples and name.startswith("!Sample_") and name != "!Sample_geo_accession":
            field = name.removeprefix("!Sample_")
            samples[-1][field, sum(earlier == field for earlier, _ in samples[-1])] = value
    if not samples:
        raise file.error(
            "", "the SOFT file describes no sample. Give the series' family file or series matrix."
        )
    if lacking := listed - {sample["geo_accession", 0] for sample in samples}:
        raise file.error(
            "", f"the series lists {min(lacking)}, but the file ends before it. Download it again."
        )
    fields = dict.fromkeys(field for sample in samples for field in sample)
    rows = [(0, field[0], [sample.get(field, "") for sample in samples]) for field in fields]
    return sample_table(file, rows, len(samples), places, publications)


def _values(file: File) -> Iterator[tuple[int, str]]:
    """Every sample's table, as the records of one long table."""
    yield 0, JOINT.join(["sample", "ID_REF", "value"])
    sample, lines = "", geo_lines(file)
    for _, line in lines:
        if line.startswith("^SAMPLE"):
            sample = line.partition("=")[2].strip()
        elif line.startswith("!sample_table_begin"):
            number, header = next(lines, (0, ""))
            headings = header.upper().split("\t")
            if "VALUE" not in headings:
                raise file.error(f"line {number}", f"the table of {sample} has no VALUE. Download it again.")
            column = headings.index("VALUE")
            for number, row in lines:
                if row.startswith("!sample_table_end"):
                    break
                cells = row.split("\t")
                yield number, JOINT.join([sample, cells[0], cells[column] if column < len(cells) else ""])
            else:
                raise file.error(f"line {number}", "the file is cut short. Download it again.")


def _holds(file: File, request: Request) -> Kind | None:
    return "genes" if any(line.startswith("!sample_table_begin") for _, line in geo_lines(file)) else None


def _profiles(file: File, request: Request) -> Deposit:
    check_values(file, request, _holds(file, request) is not None)
    values = record_grid(file, lambda: _values(file), Request("sample"))
    deposit = read_long_table(values, request, IdColumn(0, *values.text(0)))
    if deposit is None:
        raise file.error("", "each sample has one value only. Download the file again.")
    deposit = replace(deposit, faults=deposit.faults.assign(column=0), left_out={})
    platforms = sum(line.startswith("!platform_table_begin") for _, line in geo_lines(file))
    grid = platform_grid(file, request) if platforms == 1 else None
    if grid is None or not name_columns(grid, request.kind, range(1, len(grid.columns))):
        return deposit
    symbols = read_name_table(grid, request.kind, deposit.features)
    return replace(deposit, names=[symbols.get(probe, "") for probe in deposit.features])


FORMAT = Format(
    "GEO family SOFT",
    lambda file: file.opening.startswith(("^DATABASE", "^SERIES", "^SAMPLE")),
    grid=platform_grid,
    table=_table,
    profiles=_profiles,
    holds=_holds,
)
