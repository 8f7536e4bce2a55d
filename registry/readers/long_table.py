"""A long table, with a row for each sample and feature, as `psmelt`, Olink and qPCR machines write them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.headings import words
from cohort_audit.contracts.kinds import TAXA, FeatureKind
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.columns import FEATURE_HEADINGS, MEASURES, first_named, letters
from cohort_audit.registry.readers.deposit import Deposit, Matrix, fault_table
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.ids import WIDEST_LONG_TABLE, IdColumn
from cohort_audit.registry.readers.matrix import unit_shown
from cohort_audit.registry.readers.names import RANK_HEADINGS, name_columns, with_names
from cohort_audit.registry.readers.numbers import is_number, is_text
from cohort_audit.registry.readers.strays import matcher

_VALUE_HEADINGS = (*MEASURES, "value", "expression", "intensity", "concentration", "npx")
_CYCLES = ("ct", "cq", "cт", "crt")


def read_long_table(grid: Grid, request: Request, ids: IdColumn | None) -> Deposit | None:
    if not ids or len(grid.columns) > WIDEST_LONG_TABLE or 3 * len(set(ids.cells)) > 2 * len(ids.cells):
        return None
    kept = [at for at, name in enumerate(grid.columns) if name and at != ids.at]
    table = pd.DataFrame(grid.scan([ids.at, *kept], (), TAXA).text, dtype="str")
    # A column that describes the samples has one value for each of them.
    varying = [at for at, most in table.groupby(ids.at).nunique().max().items() if most > 1]
    numeric = [at for at in kept if any(map(is_number, grid.tops[at]))]
    numeric = [at for at in numeric if letters(grid.columns[at]) not in FEATURE_HEADINGS]
    parts = _naming(grid, request.kind, table, ids.at, [at for at in varying if at not in numeric])
    if not parts or (value := _value_column(grid, request, table, (ids.at, parts[0]), numeric)) is None:
        return None
    in_cycles = request.scale == "ct" or (not request.scale and letters(grid.columns[value]) in _CYCLES)
    scan = grid.scan((), [value], request.kind)
    is_sample = table[ids.at].duplicated(keep=False) & (table[ids.at] != "")
    table = table[is_sample | (table[[parts[0], value]] != "").all(axis=1)]  # not notes or empty wells
    pairs = pd.DataFrame({"id": table[ids.at], "column": table.groupby(parts, sort=False).ngroup()})
    # Wells are replicates. Any other second value is a second profile of that id, for the rules to judge.
    pairs["again"] = 0 if in_cycles else pairs.groupby(["id", "column"]).cumcount()
    again = pairs[pairs["again"] > 0]
    if 2 * again["id"].nunique() >= pairs["id"].nunique() or 2 * len(again) > len(pairs):
        sample, feature = table.loc[again.index[0], [ids.at, parts[0]]]
        raise grid.file.error(
            f"{grid.row_word} {scan.rows[again.index[0]]}",
            f'"{sample}" has a second value for "{feature}". Sum the rows, or add a column of feature ids. '
            'For replicate wells, set `scale` under [profiles] to "ct".',
        )
    pairs["row"] = pairs.groupby(["id", "again"], sort=False).ngroup()
    samples, features = (pairs.drop_duplicates(side).index for side in ("row", "column"))
    bad = scan.faults[scan.faults["row"].isin(pairs.index)]
    at_fault, column = pairs.loc[bad["row"]], value + grid.first_column
    text = {at: table.loc[features, at].tolist() for at in parts}
    deposit = Deposit(
        pairs.loc[samples, "id"].tolist(),
        text[parts[0]],
        _spread(grid, scan.values, pairs, in_cycles),
        [f"{grid.row_word} {row}" for row in scan.rows[samples]],
        faults=fault_table(at_fault["row"], at_fault["column"], bad["raw"], scan.rows[bad["row"]], column),
        row_word=grid.row_word,
        value_unit="ct" if in_cycles and not request.kind.sparse else unit_shown(grid, [value]),
        left_out={grid.columns[at]: "annotation" for at in kept if at not in (*parts, value)},
    )
    return with_names(deposit, grid, text, request)


def _naming(grid: Grid, kind: FeatureKind, table: pd.DataFrame, ids: int, among: list[int]) -> list[int]:
    """The column that best tells a sample's rows apart with the fewest values, then those of names."""
    headed = [at for at in among if letters(grid.columns[at]) in FEATURE_HEADINGS]
    among = [at for at in among if at in headed or any(map(is_text, grid.tops[at]))]
    ranks = [at for at in among if letters(grid.columns[at]) in RANK_HEADINGS]
    wells = [at for at in among if {"well", "pos", "position"} & set(words(grid.columns[at]).split())]
    pairs = table.groupby(ids)[[at for at in among if at not in (*ranks, *wells)]].nunique().sum()
    naming = name_columns(grid, kind, among)
    is_qpcr = wells and first_named(grid.columns, _CYCLES) is not None  # where labels number the replicates
    telling = headed if is_qpcr and headed else pairs.index[pairs == pairs.max()]
    best = sorted(telling, key=lambda at: (at in naming, table[at].nunique(), at not in headed))[:1]
    return best and list(dict.fromkeys([*best, *naming, *ranks]))


def _value_column(
    grid: Grid, request: Request, table: pd.DataFrame, sides: tuple[int, int], numeric: Sequence[int]
) -> int | None:
    """The one that is called so, or else the one that varies both by sample and by feature."""
    numeric = [at for at in numeric if not any(matcher(entry)(grid.columns[at]) for entry in request.ignore)]
    names = [grid.columns[at] for at in numeric]
    called = (*_CYCLES, *_VALUE_HEADINGS) if request.scale == "ct" else (*_VALUE_HEADINGS, *_CYCLES)
    if (named := first_named(names, called)) is not None or len(numeric) == 1:
        return numeric[named or 0]
    by_sample, by_feature = (table.groupby(side)[numeric].nunique().median() for side in sides)
    varying = [at for at in numeric if by_sample[at] > 1 and by_feature[at] > 1]
    if len(varying) > 1 and len(table) >= 3 * table[sides[0]].nunique():
        listed = ", ".join(f'"{grid.columns[at]}"' for at in varying[:12])
        raise grid.file.error(
            "header",
            f'a sample has a row for each "{grid.columns[sides[1]]}", but the values could be any of '
            f'{listed}. Head the right one "value", or list the others in `ignore` under [profiles].',
        )
    return varying[0] if len(varying) == 1 else None


def _spread(grid: Grid, values: Matrix, pairs: pd.DataFrame, in_cycles: bool) -> Matrix:
    """A pair that the table does not list is absent, in the kind's sense."""
    shape = (pairs["row"].max() + 1, pairs["column"].max() + 1)
    if not isinstance(values, np.ndarray):
        spread = sparse.csr_array((values.toarray()[pairs.index, 0], (pairs["row"], pairs["column"])), shape)
        spread.eliminate_zeros()
        return spread
    limits.check_count(grid.file.name, shape[0] * shape[1], limits.CELLS)
    cells = pd.Series(values[pairs.index, 0], pd.MultiIndex.from_frame(pairs[["row", "column"]]))
    if in_cycles:  # the middle well counts; one that never amplified is the latest
        cells = cells.replace(-np.inf, np.inf).groupby(level=[0, 1]).median().replace(np.inf, -np.inf)
    return cells.unstack().to_numpy(copy=True)
