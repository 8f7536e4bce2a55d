"""A long table, with a row for each sample and feature, as `psmelt` and `pivot_longer` give."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.kinds import TAXA, FeatureKind
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.clades import is_rank
from cohort_audit.registry.readers.columns import first_named, letters
from cohort_audit.registry.readers.deposit import Deposit, Matrix, fault_table
from cohort_audit.registry.readers.grid import Grid, Request
from cohort_audit.registry.readers.lineages import PREFIXES, looks_like_feature, rank_columns
from cohort_audit.registry.readers.names import name_columns, names_from
from cohort_audit.registry.readers.numbers import is_number, is_text
from cohort_audit.registry.readers.orientation import FEATURE_HEADINGS, SAMPLE_HEADINGS

# Counts come first, since they also tell the depth.
_VALUE_HEADINGS = (
    *("count", "counts", "reads", "readcount", "abundance", "value", "relativeabundance", "relabundance"),
    *("relabund", "percent", "percentage", "proportion", "expression", "tpm", "intensity", "concentration"),
)
_MOST_COLUMNS = 200


def _columns(grid: Grid, request: Request) -> tuple[int, list[int], int] | None:
    """The column of samples, those that could hold the features (the likeliest first), and that of values."""
    known, headings = set(request.sample_ids), [letters(name) for name in grid.columns]
    if not 3 <= len(headings) <= _MOST_COLUMNS or any(name in known for name in grid.columns):
        return None
    cells = [[row[at] for row in grid.head] for at in range(len(headings))]
    used = [at for at, name in enumerate(headings) if name]
    sample = max(
        used,
        key=lambda at: (
            2 * sum(cell in known for cell in cells[at]) > len(grid.head),
            headings[at] in SAMPLE_HEADINGS,
            headings[at].startswith("sample"),
            sum(cell in known for cell in cells[at]),
        ),
        default=None,
    )
    if sample is None or (headings[sample] not in SAMPLE_HEADINGS and known.isdisjoint(cells[sample])):
        return None
    used.remove(sample)
    features = [
        at
        for at in used
        if headings[at] in {*FEATURE_HEADINGS, *PREFIXES} or any(map(is_text, cells[at]))
        if not all(map(is_rank, cells[at])) or headings[at] in FEATURE_HEADINGS
    ]
    numeric = [at for at in used if any(map(is_number, cells[at])) and headings[at] not in FEATURE_HEADINGS]
    named = first_named([grid.columns[at] for at in numeric], _VALUE_HEADINGS)
    if named is None and len(numeric) > 1 and features:
        numeric = _varying_both_ways(grid, sample, features, numeric)
    if named is None and len(numeric) != 1:
        return None
    value = numeric[named or 0]
    features = [at for at in features if at != value]
    features.sort(key=lambda at: (headings[at] not in FEATURE_HEADINGS, not looks_like_feature(cells[at][0])))
    return (sample, features, value) if features else None


def _varying_both_ways(grid: Grid, sample: int, features: list[int], numeric: list[int]) -> list[int]:
    """The other numbers describe a sample, as its depth does, or a feature, as its detection limit does."""
    (samples,) = grid.text(sample)
    if 3 * len(set(samples)) > 2 * len(samples):
        return []
    table = pd.DataFrame(grid.scan(sorted({sample, *features, *numeric}), (), TAXA).text)
    feature = table[features].nunique().idxmax()
    within_sample, within_feature = (
        table.groupby(at)[numeric].nunique().median() for at in (sample, feature)
    )
    return [at for at in numeric if within_sample[at] > 1 and within_feature[at] > 1]


def read_long_table(grid: Grid, request: Request) -> Deposit | None:
    if (found := _columns(grid, request)) is None:
        return None
    sample, candidates, value = found
    rank = first_named(grid.columns, ("rank", "taxrank", "taxonomicrank", "level"))
    scan = grid.scan([sample, *candidates, *([] if rank is None else [rank])], [value], request.kind)
    rows, samples = pd.factorize(pd.array(scan.text[sample], dtype="str"))
    if 3 * len(samples) > 2 * len(rows):
        return None  # a row for each sample
    codes = {at: pd.factorize(pd.array(scan.text[at], dtype="str"))[0] for at in candidates}
    # A column that describes the samples has one value for each of them.
    varying = [at for at in candidates if len(np.unique(rows * len(rows) + codes[at])) > len(samples)]
    if not varying:
        return None
    naming = name_columns(grid, request.kind, varying) if request.kind.traits else []
    feature = max(varying, key=lambda at: (at not in naming, codes[at].max()))
    parts = {feature, *naming, *([] if rank is None else [rank])}
    columns = (
        pd.DataFrame({at: scan.text[at] for at in parts}).groupby([*parts], sort=False).ngroup().to_numpy()
    )
    repeated = pd.Series(rows * len(rows) + columns).duplicated()
    if repeated.any():
        again = int(repeated.argmax())
        raise grid.file.error(
            f"{grid.row_word} {scan.rows[again]}",
            f'"{samples[rows[again]]}" has a second value for "{scan.text[feature][again].as_py()}". '
            "Keep one row for each sample and feature: sum the rows, or add a column of feature ids.",
        )
    first = np.unique(columns, return_index=True)[1]
    text = {at: scan.text[at].take(first).to_pylist() for at in parts}
    faulty = scan.faults["row"].to_numpy()
    deposit = Deposit(
        samples.tolist(),
        text[feature],
        _spread(grid, scan.values, rows, columns, request.kind),
        [f"{grid.row_word} {row}" for row in scan.rows[np.unique(rows, return_index=True)[1]]],
        ranks=text[rank] if rank is not None and any(map(is_rank, text[rank])) else None,
        faults=fault_table(
            rows[faulty], columns[faulty], scan.faults["raw"], scan.rows[faulty], value + grid.first_column
        ),
        row_word=grid.row_word,
        value_unit="percent" if any(row[value].endswith("%") for row in grid.head) else None,
        left_out={name: "metadata" for at, name in enumerate(grid.columns) if name and at not in parts},
    )
    headings = [grid.columns[at] for at in naming]
    if not naming or (
        naming == [feature] and (not rank_columns(headings) or letters(headings[0]) in ("genus", "species"))
    ):
        return deposit
    names = names_from(headings, [text[at] for at in naming], request.kind)
    return replace(deposit, names=names, features=names if feature in naming else deposit.features)


def _spread(grid: Grid, values: Matrix, rows: np.ndarray, columns: np.ndarray, kind: FeatureKind) -> Matrix:
    """A pair that the table does not list is absent, in the kind's sense."""
    shape = (rows.max() + 1, columns.max() + 1)
    if not isinstance(values, np.ndarray):
        spread = sparse.csr_array((values.toarray().ravel(), (rows, columns)), shape=shape)
        spread.eliminate_zeros()
        return spread
    limits.check_count(grid.file.name, shape[0] * shape[1], limits.CELLS)
    matrix = np.full(shape, kind.absent)
    matrix[rows, columns] = values.ravel()
    return matrix
