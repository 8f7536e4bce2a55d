"""Collects the cells that speak of each field of each sample."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from cohort_audit.contracts.cells.evidence import Evidence, Meaning, column_meanings, usual_spelling
from cohort_audit.contracts.cells.numbers import Cell
from cohort_audit.contracts.columns.roles import declared_covariates
from cohort_audit.contracts.declarations.study import Source
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.metadata import JoinedMetadata, PooledColumn
from cohort_audit.registry.project_files import DeclaredStudy

FieldEvidence = dict[str, list[Evidence]]
Parts = list[tuple[int, PooledColumn]]


def _from_columns(
    field: str, source: Source, where: str, joined: JoinedMetadata, parts: Parts, rows: list[int]
) -> Iterator[tuple[int, Evidence]]:
    """`parts` are the columns that are joined into one cell, each with its block."""
    block, positions = joined.blocks[parts[0][0]], joined.positions[parts[0][0]]
    spelled = {
        file.name: " | ".join(
            column.names.get(file.name) or min(column.names.values()) for _, column in parts
        )
        for file, _ in block.tables
    }
    columns = [(joined.positions[index], column.cells) for index, column in parts]
    units = block.units(source.column or "")
    raws, cells = [], []
    for row in rows:
        texts = ["" if (p := places[row]) is None else own[p] for places, own in columns]
        raws.append(" | ".join(texts))
        text, position = raws[-1] if any(texts) else "", positions[row]
        cells.append(
            Cell(text)
            if position is None
            else Cell(text, units[position], block.records[position].decimal_comma)
        )
    meanings, keys = column_meanings(field, source, where, cells), joined.keys
    for row, raw, cell in zip(rows, raws, cells, strict=True):
        position = positions[row]
        file, line = (block.tables[0][0], None) if position is None else block.records[position][:2]
        held = None if position is None else raw
        yield row, Evidence(meanings[cell], held, file.name, file.sha256, line, spelled[file.name], keys[row])


def _from_source(
    field: str, source: Source, study: DeclaredStudy, joined: JoinedMetadata, rows: list[int]
) -> Iterator[tuple[int, Evidence]]:
    key = f"covariates.{field}" if field in study.config.covariates else f"fields.{field}"
    where, keys, file = f"{study.file.name}: {key}", joined.keys, study.file
    if source.value is not None:
        cell = Cell(source.value.strip())
        meaning = column_meanings(field, source, where, [cell])[cell]
        for row in rows:
            yield row, Evidence(meaning, source.value, file.name, file.sha256, None, None, keys[row])
        return
    holders = [joined.holders(name, key, source.table) for name in source.column_names]
    # One column that several tables hold is several sources; columns that are joined make one.
    readings = [[holder] for holder in holders[0]] if source.column else [[found[0] for found in holders]]
    for number, parts in enumerate(readings):
        for row, item in _from_columns(field, source, where, joined, parts, rows):
            if number == 0 or item.source_row is not None:
                yield row, item


def _by_sample(items: Iterable[tuple[int, Evidence]], sample_of: Mapping[int, str]) -> FieldEvidence:
    by_sample: FieldEvidence = {}
    for row, item in items:
        by_sample.setdefault(sample_of[row], []).append(item)
    return by_sample


def every_label(study: DeclaredStudy, joined: JoinedMetadata) -> dict[str, str]:
    """By key, also of the rows that `select` leaves out."""
    rows, sources = list(range(len(joined.keys))), study.config.fields.label[:1]
    with suppress(InputError):  # a map need only suit the selected rows
        items = (item for source in sources for _, item in _from_source("label", source, study, joined, rows))
        return {item.run: item.meaning.value or "" for item in items if item.meaning.matched}
    return {}


def found_evidence(
    study: DeclaredStudy,
    joined: JoinedMetadata,
    selected: Mapping[int, str],
    found: Mapping[str, tuple[int, str]],
) -> dict[str, FieldEvidence]:
    """For the covariates that join unasked. `found` gives each one's block and heading."""
    rows, evidence = sorted(selected, key=joined.keys.__getitem__), {}
    for name, (index, heading) in found.items():
        block = joined.blocks[index]
        column = PooledColumn({file.name: heading for file, _ in block.tables}, block.frame[heading].tolist())
        source = Source.model_construct(column=heading)
        items = _from_columns(name, source, study.file.name, joined, [(index, column)], rows)
        if name in ("sex", "country"):
            items = ((row, item._replace(meaning=usual_spelling(name, item.meaning))) for row, item in items)
        evidence[name] = _by_sample(items, selected)
    country = study.config.country
    if country and "country" not in found and "country" not in declared_covariates(study.config):
        evidence["country"] = _by_sample(
            _from_source("country", Source(value=country), study, joined, rows), selected
        )
    return evidence


def gather_evidence(
    study: DeclaredStudy, joined: JoinedMetadata, sample_of: Mapping[int, str]
) -> dict[str, FieldEvidence]:
    """By field, then by sample. Of a row that `select` leaves out, only the key is kept."""
    first = joined.blocks[0]
    evidence: dict[str, FieldEvidence] = {"id": {}}
    # Sorted by key, so that the order of a file's rows cannot decide which summed run comes first.
    ordered = sorted(sample_of, key=first.keys.__getitem__)
    for row in ordered:
        file, line, _ = first.records[row]
        key, column = first.keys[row], first.key.names[file.name]
        item = Evidence(Meaning(key), first.key.cells[row], file.name, file.sha256, line, column, key)
        evidence["id"].setdefault(sample_of[row], []).append(item)
    selected = [row for row in ordered if row not in joined.unselected]
    for field, sources in {**dict(study.config.fields), **study.config.covariates}.items():
        items = (item for source in sources for item in _from_source(field, source, study, joined, selected))
        evidence[field] = _by_sample(items, sample_of)
    return evidence
