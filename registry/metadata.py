"""Stacks and joins a study's metadata tables, without losing where any cell came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import pandas as pd

from cohort_audit.contracts.cells.maps import ValueMap
from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.cells.numbers import Cell, read_numbers
from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.declarations.study import Metadata
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.headings import unit_heading
from cohort_audit.contracts.messages import suggestion
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.one_sheet import one_row_each
from cohort_audit.registry.project_files import DeclaredStudy
from cohort_audit.registry.readers import read_table
from cohort_audit.registry.readers.columns import find_column, folded
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.sources import SourceFile

_MAX_PLACES = 5


class Record(NamedTuple):
    """Where one row of a stack of tables stands."""

    file: SourceFile
    row: int
    decimal_comma: bool


class PooledColumn(NamedTuple):
    names: dict[str, str]
    """Its spelling in each file."""
    cells: list[str]


def _unused(heading: str, taken: Collection[str]) -> str:
    numbered = (f"{heading} ({number})" for number in count(2))
    return next(name for name in chain([heading], numbered) if name not in taken)


class Block:
    """One `[[metadata]]` block: its files, stacked."""

    def __init__(self, config: Metadata, tables: list[tuple[SourceFile, Table]], where: str) -> None:
        self.config = config
        self.where = where
        self.tables = tables
        self.name = ", ".join(file.name for file, _ in tables)
        self.records = [
            Record(file, row, table.decimal_comma)
            for file, table in self.tables
            for row in table.rows.tolist()
        ]
        key = self.column(config.key)
        if key is None:
            raise self._absent(config.key, *self.tables[0])
        self.key = key
        self.keys = [config.rename.get(cell, cell) for cell in key.cells]

    def column(self, name: str) -> PooledColumn | None:
        found = [(file, table, find_column(table.columns, name, file.name)) for file, table in self.tables]
        if all(position is None for _, _, position in found):
            return None
        column = PooledColumn({}, [])
        for file, table, position in found:
            if position is None:
                raise self._absent(name, file, table)
            column.names[file.name] = table.columns[position]
            column.cells.extend(table.cells.iloc[:, position].tolist())
        return column

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Every column. Files may spell a heading differently; one that lacks it gives empty cells."""
        spelled: dict[str, str] = {}
        parts = []
        for _, table in self.tables:
            own: list[str] = []
            for name in table.columns:
                earlier = spelled.setdefault(folded(name), name)
                own.append(_unused(name if earlier in table.columns else earlier, own))
            parts.append(table.cells.set_axis(own, axis=1))
        return pd.concat(parts, ignore_index=True).fillna("")

    def units(self, name: str) -> list[str]:
        """For each row, what a column such as `age_unit`, or else a row of units, says of `name`."""
        if heading := unit_heading(name, self.frame):
            return self.frame[heading].tolist()
        units = []
        for _, table in self.tables:
            stated = {folded(column): unit for column, unit in table.units.items()}
            units += [stated.get(folded(name), "")] * len(table.rows)
        return units

    def _absent(self, name: str, file: SourceFile, table: Table) -> InputError:
        return InputError(
            f'{self.where}: {file.name} has no column "{name}". {suggestion(name, table.columns)}'
        )

    def places(self, positions: Sequence[int]) -> str:
        by_file: dict[str, list[str]] = {}
        for file, row, _ in (self.records[position] for position in positions[:_MAX_PLACES]):
            by_file.setdefault(file.name, []).append(f"row {row}")
        more = f" and {len(positions) - _MAX_PLACES:,} more" if len(positions) > _MAX_PLACES else ""
        return "; ".join(f"{name}, {' and '.join(rows)}" for name, rows in by_file.items()) + more


@dataclass
class JoinedMetadata:
    """All lists and numeric keys here go by the rows of the first block."""

    file: str
    blocks: list[Block] = field(default_factory=list)
    positions: list[list[int | None]] = field(default_factory=list)
    """For each block, its row that belongs to each row of the first."""
    unselected: dict[int, str] = field(default_factory=dict)
    repeated: dict[int, str] = field(default_factory=dict)
    misjoined: dict[int, str] = field(default_factory=dict)
    misselected: dict[int, tuple[str, str]] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        return self.blocks[0].keys

    @property
    def selected(self) -> dict[int, str]:
        """The keys of the rows that `select` takes."""
        return {row: key for row, key in enumerate(self.keys) if row not in self.unselected}

    @property
    def tables(self) -> list[tuple[SourceFile, Table]]:
        return [table for block in self.blocks for table in block.tables]

    def holders(self, name: str, where: str, table: int | None = None) -> list[tuple[int, PooledColumn]]:
        """The blocks that have a column, by index. A later block's key only repeats what it joins on."""
        indices = [index for index in range(len(self.blocks)) if table in (None, index + 1)]
        found = [(index, column) for index in indices if (column := self.blocks[index].column(name))]
        if not found:
            blocks = [self.blocks[index] for index in indices]
            known = [column for block in blocks for _, parsed in block.tables for column in parsed.columns]
            files = ", ".join(block.name for block in blocks) or f"[[metadata]] block {table}"
            raise InputError(
                f'{self.file}: {where}: no column "{name}" in {files}. {suggestion(name, known)}'
            )
        return found[:1] + [
            (i, column) for i, column in found[1:] if column.names != self.blocks[i].key.names
        ]

    def cells(self, name: str, where: str) -> list[str]:
        index, column = self.holders(name, where)[0]
        return ["" if position is None else column.cells[position] for position in self.positions[index]]

    def every_column(
        self, rows: Sequence[int], features: Collection[str] = ()
    ) -> tuple[pd.DataFrame, dict[str, tuple[int, str]]]:
        """The cells of some rows, but for `features`, and each column's block and heading there.

        A later block's column of the same heading is numbered, or left out if it adds nothing.
        """
        columns: dict[str, pd.Series] = {}
        origins = {}
        for index, (block, positions) in enumerate(zip(self.blocks, self.positions, strict=True)):
            places = [-1 if positions[row] is None else positions[row] for row in rows]
            own = block.frame.loc[:, ~block.frame.columns.isin(features)]
            aligned = own.reindex(places).fillna("").reset_index(drop=True)
            for heading in own:
                cells = aligned[heading]
                if heading not in columns or not ((cells == columns[heading]) | (cells == "")).all():
                    name = _unused(heading, columns)
                    columns[name], origins[name] = cells, (index, heading)
        return pd.DataFrame(columns), origins


def rename_hint(pairs: Mapping[str, str], table: str) -> str:
    entries = ", ".join(f"{toml_text(stray)} = {toml_text(sample)}" for stray, sample in pairs.items())
    return f"If so, add under {table}: rename = {{ {entries} }}"


def _choose(block: Block, name: str, column: PooledColumn, wanted: ValueMap) -> list[str | None]:
    """For each row of a block: None if `select` leaves it out, else any doubt about its number."""
    commas = (record.decimal_comma for record in block.records)
    cells = list(map(Cell, column.cells, block.units(name), commas))
    numbers = read_numbers(cells, name)
    outcomes: dict[Cell, str | None] = {}
    for cell in set(cells):
        number = numbers.get(cell)
        if wanted.get(cell.text, cell.decimal_comma, number.value if number else None) is None:
            outcomes[cell] = None
        else:
            outcomes[cell] = number.doubt if number and not wanted.names(cell.text, number.value) else ""
    return [outcomes[cell] for cell in cells]


def _passing(block: Block, choices: Mapping[str, ValueMap]) -> list[bool]:
    passing = [True] * len(block.records)
    for name, wanted in choices.items():
        if column := block.column(name):
            for position, outcome in enumerate(_choose(block, name, column, wanted)):
                passing[position] &= outcome is not None
    return passing


def _join(joined: JoinedMetadata, block: Block, choices: Mapping[str, ValueMap]) -> None:
    wanted = joined.cells(block.config.on, "metadata.on") if block.config.on else joined.keys
    # Where a person has a row for each visit, `select` says which one is meant.
    chosen: dict[str, list[int]] = {}
    fallback: dict[str, int] = {}
    for position, (key, passes) in enumerate(zip(block.keys, _passing(block, choices), strict=True)):
        if key:
            fallback.setdefault(key, position)
            if passes:
                chosen.setdefault(key, []).append(position)
    joined.blocks.append(block)
    joined.positions.append([chosen[key][0] if key in chosen else fallback.get(key) for key in wanted])

    unjoined = {key for key in wanted if key and key not in fallback}
    pairs = likely_pairs(fallback.keys() - set(wanted), unjoined) if unjoined else {}
    near = {key: stray for stray, keys in sorted(pairs.items()) for key in keys}
    if not near and fallback.keys().isdisjoint(wanted):
        raise InputError(
            f'{block.where}: no value of "{block.config.key}" in {block.name} '
            f'(such as "{min(fallback, default="")}") '
            f'matches a sample (such as "{min(wanted, default="")}"). Check `key` and `on`.'
        )
    for row, key in enumerate(wanted):
        if len(chosen.get(key, ())) > 1:
            joined.repeated[row] = f'the key "{key}" is repeated: {block.places(chosen[key])}'
        elif key in near:
            hint = rename_hint({near[key]: key}, "its [[metadata]]")
            joined.misjoined[row] = f'{block.name} has no "{key}", but its "{near[key]}" may be that. {hint}'


def _select(joined: JoinedMetadata, choices: Mapping[str, ValueMap]) -> None:
    for name, wanted in choices.items():
        index, column = joined.holders(name, "select")[0]
        block = joined.blocks[index]
        outcomes = _choose(block, name, column, wanted)
        for row, position in enumerate(joined.positions[index]):
            cell = "" if position is None else column.cells[position]
            if (wanted.get("") if position is None else outcomes[position]) is None:
                joined.unselected.setdefault(row, f'{name} is "{cell}", which `select` does not list')
            elif position is not None and outcomes[position]:
                message = (
                    f"{name} ({block.places([position])}) holds {outcomes[position]}, and `select` takes it"
                )
                joined.misselected[row] = message, f'It holds "{cell}".'
    # A row whose join went astray was not left out by choice.
    if any(joined.blocks[0].column(name) is None for name in choices):
        for row in joined.misjoined:
            joined.unselected.pop(row, None)


def _find_repeats(joined: JoinedMetadata) -> None:
    first = joined.blocks[0]
    by_key: dict[str, list[int]] = {}
    for row, key in joined.selected.items():
        by_key.setdefault(key, []).append(row)
    if "" in by_key:
        raise InputError(
            f'{first.places(by_key[""])}: "{first.config.key}" is empty. Fill it in or delete the row.'
        )
    for key, positions in by_key.items():
        if len(positions) > 1:
            joined.repeated[positions[0]] = f'the key "{key}" is repeated: {first.places(positions)}'


def _read(
    file: SourceFile, config: Metadata, study: DeclaredStudy, profiles: Collection[SourceFile]
) -> Table:
    table = read_table(file, key=config.key, sheet=config.sheet)
    is_same_sheet = study.config.profiles is not None and study.config.profiles.sheet == config.sheet
    if not is_same_sheet or all(file.sha256 != other.sha256 for other in profiles):
        return table
    return one_row_each(table, config.key, study.config.used_columns, file.name)


def join_metadata(
    study: DeclaredStudy, inputs: Inputs, profiles: Collection[SourceFile] = ()
) -> JoinedMetadata:
    joined = JoinedMetadata(study.file.name)
    select, where = study.config.select, f"{study.file.name}: select"
    choices = {name: ValueMap(dict.fromkeys(keys, "use"), where) for name, keys in select.items()}
    for number, config in enumerate(study.config.metadata, 1):
        key = f"metadata[{number}]"
        files = inputs.many(config.file, study.file, key)
        tables = [(file, _read(file, config, study, profiles)) for file in files]
        block = Block(config, tables, f"{study.file.name}: {key}")
        if number > 1:
            earlier = {name for name in choices if any(b.column(name) for b in joined.blocks)}
            _join(joined, block, {name: choices[name] for name in choices.keys() - earlier})
        elif config.on is not None:
            raise InputError(f"{block.where}: the first block defines the samples, so it takes no `on`.")
        else:
            joined.blocks.append(block)
            joined.positions.append(list(range(len(block.records))))
    _select(joined, choices)
    _find_repeats(joined)
    return joined
