"""The lines of a draft that say which samples belong together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.graph import FEWEST_UNITS
from cohort_audit.contracts.people.names import find_person_part
from cohort_audit.pipeline.drafting import toml
from cohort_audit.pipeline.drafting.columns import RawColumn
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.pipeline.grouping import grouped

_FEWEST_PAIRS = 6  # fewer rows pair up by chance


@dataclass(frozen=True)
class Subject:
    column: RawColumn
    people: int
    extract: str | None = None


def subject_column(columns: Sequence[RawColumn], roles: Mapping[str, ColumnRole]) -> RawColumn | None:
    """The fullest of those that name people."""
    named = [c for c in columns if roles[c.name].role == "person" and roles[c.name].kind != "sample"]
    return min(named, key=lambda column: (-column.stated.total(), len(column.stated)), default=None)


def subject_in_ids(ids: Sequence[RawColumn], traits: Sequence[RawColumn]) -> Subject | None:
    for column in ids:
        if part := find_person_part(column.cells, [trait.cells for trait in traits]):
            return Subject(column, part.people, part.extract)
    return None


def draft_subject(draft: Draft, subject: Subject | None) -> None:
    if subject is None:
        draft.lines += toml.comment(
            "If anyone gave several samples, name the person, so that they share a fold:"
        )
        draft.lines += toml.disabled(f"subject = {toml.column_source('COLUMN')}")
        draft.found.append("subject: no column found, so each sample counts as another person")
        return
    extract = f", extract = {toml.pattern_text(subject.extract)}" if subject.extract else ""
    people = f"{subject.people:,} people"
    draft.lines.append(f"subject = {{ column = {toml_text(subject.column.name)}{extract} }}  # {people}")
    draft.found.append(f"subject: {'a part of ' if extract else ''}{subject.column.name} ({people})")


def pairing_column(columns: Sequence[RawColumn], label: RawColumn) -> RawColumn | None:
    """Each of its values has one sample of each label: a patient's tumour and healthy tissue, or a match."""
    rows, labels = len(label.cells), len(label.counts)
    for column in columns:
        fits = (
            len(column.stated) >= _FEWEST_PAIRS
            and len(column.stated) * labels == rows == column.stated.total()
        )
        if fits and labels > 1 and len(set(zip(column.cells, label.cells, strict=True))) == rows:
            return column
    return None


def draft_clusters(
    draft: Draft, columns: Sequence[RawColumn], roles: Mapping[str, ColumnRole], pairs: RawColumn | None
) -> list[RawColumn]:
    """Returns the columns that it declared."""
    named = [c for c in columns if roles[c.name].role == "cluster" and len(c.stated) < c.stated.total()]
    shared = [column for column in columns if column in named or column is pairs]
    # The widest grouping. A few large groups would leave too few units to cross-validate.
    usable = (c for c in shared if len(c.stated) >= FEWEST_UNITS or c is pairs)
    chosen = sorted(usable, key=lambda c: len(c.stated))[:1]
    for column in shared:
        what = "groups with one sample of each label" if column is pairs else "groups"
        groups = f"{len(column.stated):,} {what}"
        line = f"cluster = {toml.column_source(column.name)}  # {groups}, each kept in one fold"
        draft.lines += [line] if column in chosen else toml.disabled(line)
        if column in chosen:
            draft.found.append(f"cluster: {column.name} ({groups})")
    return chosen


def label_varies_within(subject: RawColumn, label: RawColumn) -> bool:
    """Whether most people with several samples have several labels, as with a tumour and healthy tissue."""
    pairs = zip(subject.cells, label.cells, strict=True)
    labels = grouped(
        (person, value) for person, value in pairs if person in subject.stated and value in label.stated
    )
    repeated = [values for values in labels.values() if len(values) > 1]
    return 2 * sum(len(set(values)) > 1 for values in repeated) > len(repeated)
