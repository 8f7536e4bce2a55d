"""Bracken's abundance table, for one sample or combined. Only the estimated reads are used."""

from dataclasses import replace

from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.lineages import PREFIXES
from cohort_audit.registry.readers.matrix import deposit_of


def read_bracken(grid: Grid, request: Request) -> Deposit | None:
    headings = [letters(name) for name in grid.columns]
    if headings[:3] != ["name", "taxonomyid", "taxonomylvl"]:
        return None
    single = "newestreads" in headings
    combined = [position for position, name in enumerate(grid.columns) if name.lower().endswith("_num")]
    reads = [headings.index("newestreads")] if single else combined
    if not reads:
        raise grid.file.error(
            "header", "a Bracken table needs `new_est_reads` or `_num` columns. Export it again."
        )
    scan = grid.scan([0, 2], reads, request.kind)
    levels = sorted({level.upper() for level in scan.text[2].to_pylist()})
    wanted = PREFIXES.get(request.rank, levels[0][:1]).upper()
    # Bracken gives no lineage. A species still names its genus, but no other rank implies another.
    if len(levels) > 1 or not (levels[0] == wanted or (wanted in "GS" and levels[0][:1] == "S")):
        raise grid.file.error(
            "column 3",
            f"the table is at level {' and '.join(levels)}, which does not give the {request.rank}. "
            f"Run Bracken with `-l {wanted}`, or give the Kraken-style reports.",
        )
    deposit = deposit_of(grid, scan, 0, reads, samples_in_rows=False)
    prefix = "" if wanted in "GS" else f"{wanted.lower()}__"
    return replace(
        deposit,
        samples=[sample[: -len("_num")] for sample in deposit.samples],
        places=[WHOLE_FILE] if single else deposit.places,
        names=[name if name.startswith(prefix) else prefix + name for name in deposit.features],
        value_unit="counts",
    )
