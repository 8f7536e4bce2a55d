"""Where a table has its samples, by the metadata's ids or, failing those, by its names and values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.identifiers import accessions_in_name
from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.cells.specimens import names_blank
from cohort_audit.registry.readers import columns
from cohort_audit.registry.readers.columns import FEATURE_HEADINGS, SAMPLE_HEADINGS, letters, shape
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.lineages import is_lineage, looks_like_feature
from cohort_audit.registry.readers.numbers import is_text

_LABELS_JUDGED = 500
_FEWEST_VALUES = 10  # fewer cannot show what a column is like
WIDEST_LONG_TABLE = 200
_LIMIT = re.compile(r"([lu]?lo[dq]|(lower |upper )?limit of|detection limit)(?![a-z\d])", re.I)


class IdColumn(NamedTuple):
    at: int
    cells: list[str]


def id_column(grid: Grid, request: Request) -> IdColumn | None:
    """The column that holds most of the ids or, without them, one that is headed as the samples'."""
    if any(request.names(heading) and is_text(heading) for heading in grid.columns[1:]):
        return None
    headed = {at for at, heading in enumerate(grid.columns) if letters(heading) in SAMPLE_HEADINGS}
    tried, shapes = set(headed), Counter(map(shape, grid.columns))
    for at, name in enumerate(grid.columns[:WIDEST_LONG_TABLE] if request.sample_ids else ()):
        # Counts equal numbered ids by chance, so a column of numbers needs its place or its heading too.
        is_placed = at < 2 and shapes[shape(name)] < 3
        if is_placed or any(map(is_text, grid.tops[at])) or columns.could_head_ids(name):
            tried |= set() if at and request.names(name) else {at}

    def merit(column: IdColumn) -> tuple[int, bool, bool, float, bool]:
        heading, distinct = letters(grid.columns[column.at]), set(column.cells)
        found, of_samples = set(filter(request.names, distinct)), heading.startswith("sample")
        if not found and 2 * len(distinct) < len(column.cells) and _share_of_ids([*distinct], request) > 0.5:
            found = distinct  # a long table that names its samples by their files
        share = len(found) / len(distinct)
        by_chance = not of_samples and not any(map(is_text, found)) and share <= (0.9 if column.at else 0.5)
        count = 0 if by_chance else len(found)
        return (
            count,
            of_samples and count > 0,
            column.at in headed,
            share,
            not columns.counts_rows(column.cells),
        )

    if len(grid.columns) > WIDEST_LONG_TABLE and any(request.names(c) and is_text(c) for c in grid.tops[0]):
        return IdColumn(0, list(grid.tops[0]))  # which saves a pass over a large file
    read = map(IdColumn, sorted(tried), grid.text(*sorted(tried))) if tried else ()
    best = max(read, key=merit, default=None)
    return best if best and (merit(best)[0] or best.at in headed) else None


def _share_of_ids(labels: Sequence[str], request: Request) -> float:
    """Ids that R or Excel rewrote count too. Serial numbers match by accident, unless most of them do."""
    found = set(filter(request.names, labels))
    # Spelling out every id is slow, and no lineage is one.
    if not found and (judged := [label for label in labels[:_LABELS_JUDGED] if not is_lineage(label)]):
        found = set(likely_pairs(judged, request.sample_ids))
    share = len(found) / len(set(labels))
    return share if share > 0.5 or not all(map(str.isdigit, labels)) else 0


def _feature_likeness(labels: Sequence[str]) -> float:
    judged = labels[:_LABELS_JUDGED]
    return sum(looks_like_feature(label) - bool(accessions_in_name(label)) for label in judged) / len(judged)


def samples_are_rows(
    grid: Grid, corner: str, rows: Sequence[str], tops: Sequence[str], request: Request
) -> bool:
    """The first sign that differs between the two sides tells. Each is positive for the rows."""
    in_rows, in_columns = _share_of_ids(rows, request), _share_of_ids(tops, request)
    likeness, features = _feature_likeness(tops) - _feature_likeness(rows), set(request.feature_ids)
    longest, shortest = max(len(rows), len(tops)), min(len(rows), len(tops))
    signs = (
        features.isdisjoint(rows) - features.isdisjoint(tops),
        bool(in_rows) - bool(in_columns),
        abs(likeness) >= 0.2 and likeness,
        max(in_rows, in_columns) >= 2 * min(in_rows, in_columns) and in_rows - in_columns,
        (letters(corner) in SAMPLE_HEADINGS) - (letters(corner) in FEATURE_HEADINGS),
        (in_rows == 1) - (in_columns == 1),
        "expression" in request.kind.traits and longest > max(2000, 5 * shortest) and len(tops) - len(rows),
    )
    if sign := next(filter(None, signs), 0):
        return sign > 0
    raise grid.file.error(
        "header",
        f'cannot tell whether the samples are the rows ("{rows[0][:40]}", …) or the columns '
        f'("{tops[0][:40]}", …), since {"both sides have" if in_rows else "neither side has"} known ids. '
        'Head the first column "sample" if it lists samples, or "feature" if it lists what was measured.',
    )


def families(pairs: Mapping[str, list[str]], ids: int) -> list[str]:
    """The forms, such as `Peptides *`, in which most of so many ids stand among other labels."""
    forms = Counter("*".join(s.rsplit(found[0], 1)) for s, found in pairs.items() if found[0] in s)
    return [form for form, count in forms.items() if count > max(1, ids / 2)]


def are_profiles(labels: Sequence[str], values: np.ndarray, request: Request) -> np.ndarray:
    """The samples that the metadata names, and others like them. `values` has a row for each label.

    The rest is annotation: `m/z`, a total, an assay's `LOD`, or the `Peptides S1` beside `Intensity S1`.
    """
    named = np.array([request.names(label) for label in labels])
    ids = {request.id_of(label) for label in compress(labels, named)}
    shape_of = {label: shape(label) for label in labels}
    usual = {shape_of[label] for label in compress(labels, named)}
    others = [label for label in labels if shape_of[label] not in usual]
    if not others:
        return np.ones(len(labels), dtype=bool)
    near = likely_pairs(others, request.sample_ids - ids)
    beside = [form.replace("[", "[[]") for form in families(likely_pairs(others, ids), len(ids))]
    shapes = Counter(shape_of[label] for label in set(labels) - set(others) or near or set(labels))
    serial = np.array([shapes[shape_of[label]] > (not ids and not near) for label in labels])
    sure = serial | [bool(s in near or accessions_in_name(s) or names_blank(s)) for s in labels]
    alike = _alike(values, serial if serial.any() else ~serial, request) if not sure.all() else sure
    beside += [form.replace("*", "").strip() for form in beside]  # their totals
    limits = {label for label in others if _LIMIT.match(label) and label not in near}
    apart = np.array([s in limits or any(fnmatchcase(s, form) for form in beside) for s in labels])
    return named | ((sure | alike) & ~apart)


def _alike(values: np.ndarray, usual: np.ndarray, request: Request) -> np.ndarray:
    """Profiles are of one size, and agree on which features are high. None is the others' sum or mean."""
    table = pd.DataFrame(values).replace(-np.inf, np.nan)
    alike = table.notna().any(axis=1)
    if table.shape[1] >= _FEWEST_VALUES:
        size = np.log10(table.abs().where(table != 0).median(axis=1))
        agreement = table.rank(axis=1).T.corrwith(table[usual].mean().rank()).fillna(0)
        least = agreement[usual].median() / 2
        fits = ((size - size[usual].median()).abs() < 1.5) & ((agreement > least) | (least < 0.3))
        # A sample of another body site agrees with none, but it lacks taxa, or one taxon fills it.
        is_uneven = (table == 0).any(axis=1) | (2 * table.max(axis=1) > table.sum(axis=1))
        alike &= fits | (request.kind.sparse & is_uneven)
    total, count = table[usual].sum(), usual.sum()
    for summary in (total, total / 2, total / count) if count > 1 and total.any() else ():
        alike &= ~np.isclose(table.fillna(0), summary, rtol=0.01).all(axis=1)
    return alike.to_numpy()
