"""Collects the cells that speak of each field of each sample."""

from collections.abc import Iterator, Mapping

from cohort_audit.contracts.cells.evidence import Evidence, Meaning, interpreter
from cohort_audit.contracts.declarations.study import Source
from cohort_audit.registry.metadata import JoinedMetadata
from cohort_audit.registry.project_files import DeclaredStudy

FieldEvidence = dict[str, list[Evidence]]


def _from_source(
    field: str, source: Source, study: DeclaredStudy, joined: JoinedMetadata, rows: list[int]
) -> Iterator[tuple[int, Evidence]]:
    where = f"covariates.{field}" if field in study.config.covariates else f"fields.{field}"
    interpret = interpreter(field, source, f"{study.file.name}: {where}")
    keys = joined.keys
    if source.value is not None:
        meaning = interpret((source.value.strip(),), False)
        for row in rows:
            yield (
                row,
                Evidence(meaning, source.value, study.file.name, study.file.sha256, None, None, keys[row]),
            )
        return
    holders = [joined.holders(name, where, source.table) for name in source.column_names]
    # One column that several tables hold is several sources; columns that are joined make one.
    readings = [[holder] for holder in holders[0]] if source.column else [[found[0] for found in holders]]
    for number, parts in enumerate(readings):
        block, positions = joined.blocks[parts[0][0]], joined.positions[parts[0][0]]
        spelled = {
            file.name: " | ".join(
                column.names.get(file.name) or min(column.names.values()) for _, column in parts
            )
            for file, _ in block.tables
        }
        columns = [(joined.positions[index], column.cells) for index, column in parts]
        for row in rows:
            cells = tuple("" if (p := places[row]) is None else texts[p] for places, texts in columns)
            if (position := positions[row]) is not None:
                file, line, decimal_comma = block.records[position]
                meaning, raw = interpret(cells, decimal_comma), " | ".join(cells)
                yield row, Evidence(meaning, raw, file.name, file.sha256, line, spelled[file.name], keys[row])
            elif number == 0:
                file, meaning = block.tables[0][0], interpret(cells, False)
                yield (
                    row,
                    Evidence(meaning, None, file.name, file.sha256, None, spelled[file.name], keys[row]),
                )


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
        by_sample = evidence.setdefault(field, {})
        for source in sources:
            for row, item in _from_source(field, source, study, joined, selected):
                by_sample.setdefault(sample_of[row], []).append(item)
    return evidence
