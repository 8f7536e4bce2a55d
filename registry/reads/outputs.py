"""The output folder: the table, its provenance, and the finished samples from which a run resumes."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

from cohort_audit.registry.reads.assign import UNCLASSIFIED
from cohort_audit.registry.reads.provenance import SUFFIX, Record, Tracking
from cohort_audit.registry.spreadsheet import as_cell

TABLE, TRACKING, PROVENANCE = "genus-counts.tsv", "read-tracking.tsv", f"genus-counts{SUFFIX}"
STALE = ".stale"


@dataclass(frozen=True)
class Counted:
    tracking: Tracking
    genera: dict[str, int]


def save_finished(path: Path, counted: Counted) -> None:
    _replace(path, json.dumps(asdict(counted)).encode())


def load_finished(path: Path) -> Counted | None:
    try:
        saved = json.loads(path.read_bytes())
        return Counted(Tracking(**saved["tracking"]), saved["genera"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def set_aside(out: Path) -> None:
    """An earlier run's table must not pass for this run's, should this one fail."""
    for name in (TABLE, TRACKING, PROVENANCE):
        if (out / name).exists():
            (out / name).replace(out / (name + STALE))


def table_of(samples: Sequence[Counted]) -> bytes:
    genera = sorted({genus for sample in samples for genus in sample.genera}) or [UNCLASSIFIED]
    return _tsv(
        ["genus", *(sample.tracking.sample for sample in samples)],
        ([genus, *(sample.genera.get(genus, 0) for sample in samples)] for genus in genera),
    )


def write(out: Path, table: bytes, record: Record) -> None:
    """The table comes last: where it exists, the run is complete."""
    _replace(out / TRACKING, _tsv([field.name for field in fields(Tracking)], map(astuple, record.samples)))
    _replace(out / PROVENANCE, f"{json.dumps(asdict(record), indent=1)}\n".encode())
    _replace(out / TABLE, table)
    for name in (TABLE, TRACKING, PROVENANCE):
        (out / (name + STALE)).unlink(missing_ok=True)


def _tsv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows)
    )
    return text.getvalue().encode()


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
