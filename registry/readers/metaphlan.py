"""MetaPhlAn's profile of one sample, and Kraken's report in that style. Merged tables are plain matrices."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cohort_audit.contracts.features.profiles import ValueUnit
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Format, Request
from cohort_audit.registry.readers.matrix import deposit_of
from cohort_audit.registry.readers.records import JOINT, record_grid

_START = re.compile(
    r"(#.*\n)*#clade_name\t\w+\trelative_abundance"
    r"|(#.*\n)*#SampleID\t[^\t\n]*\n(?=([kd]__\w+|unclassified)\t[\d.]+\r?$)"
    r"|[kd]__\w+\t[\d.]+\r?\n",
    re.M,
)


def _profiles(file: File, request: Request) -> Deposit:
    column = 2 if "\trelative_abundance" in file.opening else 1

    def records() -> Iterator[tuple[int, str]]:
        yield 0, f"clade{JOINT}abundance"
        for number, line in file.lines():
            if line.strip() and not line.startswith("#"):
                cells = line.split("\t")
                if len(cells) <= column:
                    raise file.error(f"line {number}", "the clade has no abundance; is the file cut short?")
                yield number, cells[0] + JOINT + cells[column]

    grid = record_grid(file, records, "clade")
    deposit = deposit_of(grid, grid.scan([0], [1], request.kind), 0, [1], samples_in_rows=False)
    value_unit: ValueUnit | None = "percent" if file.opening.startswith("#") else None
    return replace(
        deposit, places=[WHOLE_FILE], faults=deposit.faults.assign(column=0), value_unit=value_unit
    )


FORMAT = Format("MetaPhlAn profile", lambda file: _START.match(file.opening) is not None, profiles=_profiles)
