"""mothur's shared file: `label`, `Group`, `numOtus`, then one column for each OTU."""

from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.matrix import deposit_of


def read_shared(grid: Grid, request: Request) -> Deposit | None:
    headings = [letters(name) for name in grid.columns[:3]]
    if headings[:2] != ["label", "group"] or not headings[-1].startswith("num"):
        return None
    otus = [position for position, name in enumerate(grid.columns) if name][3:]
    scan = grid.scan([0, 1], otus, request.kind)
    labels = scan.text[0].to_pylist()
    for label, row in zip(labels, scan.rows, strict=True):
        if label != labels[0]:
            raise grid.file.error(
                f"{grid.row_word} {row}",
                f'the file holds OTUs at several distances ("{labels[0]}", "{label}"). '
                "Keep the rows of one label.",
            )
    return deposit_of(grid, scan, 1, otus, samples_in_rows=True)
