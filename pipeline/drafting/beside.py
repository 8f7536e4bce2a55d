"""A label that stands in the profile table, while the metadata is a file of its own."""

from collections.abc import Sequence
from contextlib import suppress

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.drafting.columns import RawColumn
from cohort_audit.pipeline.drafting.fields import likeliest_label
from cohort_audit.pipeline.drafting.labels import label_candidates
from cohort_audit.pipeline.drafting.profiles import ProfileFacts, match_key, metadata_part
from cohort_audit.pipeline.files import source_file
from cohort_audit.registry.readers import holds_profiles, read_table


def _sheet(facts: ProfileFacts, stated: str | None) -> list[RawColumn]:
    """The table's columns that describe its samples, if it can be read as metadata."""
    file = source_file(facts.files[0])
    with suppress(InputError):
        if len(facts.files) == 1 and (not facts.in_columns or holds_profiles(file, facts.sheet)):
            return metadata_part(read_table(file, sheet=facts.sheet), facts, [stated], file.path)
    return []


def columns_beside(
    columns: Sequence[RawColumn], facts: ProfileFacts, stated: str | None, target: str
) -> tuple[str | None, list[RawColumn]]:
    """The table's key, and its columns in the metadata's rows; neither, unless the label may be there."""
    known = {column.name.casefold() for column in columns}
    if (stated and stated.casefold() in known) or not (sheet := _sheet(facts, stated)):
        return None, []
    key, ids = match_key(sheet, facts.ids).column, match_key(columns, facts.ids).column.cells
    rows = {id: row for row, id in enumerate(key.cells)}
    added = [
        RawColumn(column.name, [column.cells[rows[id]] if id in rows else "" for id in ids])
        for column in sheet
        if column is not key and column.name and column.name.casefold() not in known
    ]
    label = stated or likeliest_label([column for column in (*columns, *added) if column.name], target)
    added = [column for column in added if column.name not in facts.features or column.name == label]
    if label:
        is_needed = label.casefold() in (column.name.casefold() for column in added)
    else:
        is_needed = bool(label_candidates(added, [], [], target))
    return (key.name, added) if is_needed else (None, [])
