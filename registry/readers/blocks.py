"""Which lines of a file are its table of profiles, where the header alone does not say."""

import re
from collections.abc import Sequence
from itertools import compress

from cohort_audit.registry.readers.columns import MEASURES, could_head_ids, first_named
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.header import Row
from cohort_audit.registry.readers.numbers import is_number, is_text

_ID = re.compile(r"[kd]__.+|unclassified|unknown|[\w.:-]*\d[\w.:-]*", re.I)


def profile_header(rows: Sequence[Row], guess: Row, request: Request) -> tuple[Row, tuple[int, int]]:
    """The header, and how many of the first columns and records the file itself sets apart as metadata."""
    if rows[0].cells[0] == "#1.3" and len(rows) > 2 and sum(map(str.isdecimal, rows[1].cells)) == 4:  # GCT
        _, samples, columns, records = map(int, filter(str.isdecimal, rows[1].cells))
        header = next((row for row in rows[2:] if row.filled >= columns + samples), guess)
        return header, (1 + columns, records)
    guess = next((row for row in rows[:30] if row.cells[0].lstrip("#") == "clade_name"), guess)
    cells = guess.cells[: guess.extent]
    if len(cells) == 2 and cells[0] == "#SampleID":  # MetaPhlAn 2
        return guess._replace(cells=["clade", "abundance"]), (0, 0)
    if _is_record(cells, request):  # HTSeq, STAR
        headings = ["count", "", ""] if cells[0] == "N_unmapped" else [*["gene"] * (len(cells) - 2), "count"]
        return Row(guess.number - 1, ["feature", *(name or "stranded" for name in headings)]), (0, 0)
    if first_named(cells, MEASURES) is not None:
        return guess, (0, 0)
    listing = [guess, *(row for row in rows if _lists_ids(row, request))]
    best = max(listing, key=lambda row: sum(map(request.names, set(row.cells))))
    return (best, (0, 0)) if sum(map(request.names, best.cells)) > 1 else _of_several_rows(rows, guess)


def _is_record(cells: Sequence[str], request: Request) -> bool:
    """One sample's values may come without any header."""
    if len(cells) < 2 or any(map(request.names, cells[: 1 if len(cells) > 2 else 2])):
        return False
    has_one_value = is_number(cells[-1]) and not any(is_number(c) or request.names(c) for c in cells[1:-1])
    return cells[0] == "N_unmapped" or (has_one_value and len(cells) <= 5 and bool(_ID.fullmatch(cells[0])))


def _lists_ids(row: Row, request: Request) -> bool:
    ids = set(filter(request.names, set(row.cells)))
    are_no_counts = any(map(is_text, ids)) or could_head_ids(row.cells[0])
    return len(ids) > max(2, min(row.filled, len(request.sample_ids) or row.filled) / 2) and are_no_counts


def _of_several_rows(rows: Sequence[Row], guess: Row) -> tuple[Row, tuple[int, int]]:
    """Above the first numbers, one row may give each feature's panel, the next its name, the next its id."""
    numeric = (row.cells[0] != "" and sum(map(is_number, row.cells)) > row.filled / 2 > 1 for row in rows)
    above = rows[: next(compress(range(len(rows)), numeric), 0)]
    names = [len({cell for cell in row.cells if not is_number(cell)}) for row in above]
    # The headings of the samples' own columns may stand lower, to the left of the features' names.
    is_stepped = bool(above) and above[-1].filled > 1 and not any(guess.cells[: above[-1].extent])
    if max(names, default=0) <= 2 * len(set(guess.cells)) and not is_stepped:
        return guess, (0, 0)
    best = next(row for row, count in zip(above, names, strict=True) if count > 0.9 * max(names))
    start = next(at for at, cell in enumerate(best.cells) if cell)
    return Row(above[-1].number, [*above[-1].cells[:start], *best.cells[start:]]), (start and start + 1, 0)
