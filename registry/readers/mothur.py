"""mothur's shared file: `label`, `Group`, `numOtus`, then one column for each OTU."""

import numpy as np

from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.readers.delimited import text_grid
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.matrix import deposit_of


def read_shared(grid: Grid, request: Request) -> Deposit | None:
    headings = [letters(name) for name in grid.columns[:3]]
    if headings[:2] != ["label", "group"] or not headings[-1].startswith("num"):
        return None
    otus = [position for position, name in enumerate(grid.columns) if name][3:]
    scan = grid.scan([0, 1, 2], otus, request.kind)
    labels = scan.text[0].to_pylist()
    if others := [at for at, label in enumerate(labels) if label != labels[0]]:
        listed = ", ".join(f'"{label}"' for label in list(dict.fromkeys(labels))[:8])
        raise grid.file.error(
            f"{grid.row_word} {scan.rows[others[0]]}",
            f"the file holds OTUs at several distances, with the labels {listed}. "
            "Keep the header and the rows of one label.",
        )
    deposit = deposit_of(grid, scan, 1, otus, samples_in_rows=True)
    # The header is as wide as the file's widest label, also once that label's rows are gone.
    stated = scan.text[2][0].as_py()
    blanks = deposit.faults.loc[deposit.faults["raw"] == "", "feature"]
    unused = np.bincount(blanks, minlength=len(otus)) == len(labels)
    deposit = deposit.keep_features(
        ~unused | (np.arange(len(otus)) < (int(stated) if stated.isdigit() else 0))
    )
    if len(short := deposit.faults[deposit.faults["raw"] == ""]):
        raise grid.file.error(
            f"{grid.row_word} {short['row'].iloc[0]}",
            "the row is cut short. Download or export the file again.",
        )
    return deposit


FORMAT = Format(
    "mothur shared",
    lambda file: file.opening.startswith("label\tGroup\tnum"),
    grid=lambda file, request: text_grid(file, file.lines, request, short_rows=True),
)
