"""BIOM 1.0 (JSON) and 2.1 (HDF5), through biom-format. QIIME 2's feature tables hold the latter."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from scipy import sparse

from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.collector import HUGE
from cohort_audit.registry.readers.columns import first_named
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File, damage_reported
from cohort_audit.registry.readers.grid import Format, Request, text_table
from cohort_audit.registry.readers.lineages import joined_ranks, rank_columns
from cohort_audit.registry.readers.names import LINEAGE_HEADINGS
from cohort_audit.registry.readers.numbers import as_text
from cohort_audit.registry.readers.parsed import Table

_HDF5 = b"\x89HDF\r\n\x1a\n"
_JSON = re.compile(
    rb'\W*\{\s*"(id|format|format_url|type|generated_by|date|rows|columns|matrix_\w+|shape|data|comment)"\s*:'
)


def _load(file: File) -> Any:
    import biom
    import h5py

    # A repeated id is for the identity rules to report.
    lenient = biom.err.errstate(obsdup="ignore", sampdup="ignore")
    with damage_reported(file, "BIOM"), lenient, warnings.catch_warnings(action="ignore"):
        if file.start.startswith(_HDF5):
            with h5py.File(file.path, "r") as hdf5:
                sizes: list[int] = []
                hdf5.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
                limits.check_bytes(file.name, sum(sizes), limits.FILE_BYTES)
                table = biom.Table.from_hdf5(hdf5)
        else:
            table = biom.Table.from_json(json.loads(file.path.read_text(file.encoding).lstrip("\ufeff")))
        table.matrix_data.check_format()
    if table.is_empty():
        raise file.error("", "the BIOM table has no samples or no features. Export it again.")
    return table


def _ids(table: Any, axis: str) -> list[str]:
    return [as_text(name).strip() for name in table.ids(axis)]


def _described(records: Sequence[Mapping[str, Any] | None] | None) -> dict[str, list[str]]:
    filled = [record or {} for record in records or ()]
    keys = dict.fromkeys(key for record in filled for key in record)
    return {key: [as_text(record.get(key)).strip() for record in filled] for key in keys}


def _table(file: File, request: Request) -> Table:
    table = _load(file)
    about = _described(table.metadata(axis="sample"))
    if not about:
        raise file.error("", "the BIOM table holds no sample metadata. Give the study's metadata table.")
    ids = _ids(table, "sample")
    return text_table(["sample_id", *about], [ids, *about.values()], range(1, len(ids) + 1))


def _profiles(file: File, request: Request) -> Deposit:
    table = _load(file)
    samples, features = _ids(table, "sample"), _ids(table, "observation")
    about = _described(table.metadata(axis="observation"))
    keys, columns = list(about), list(about.values())
    lineage = first_named(keys, LINEAGE_HEADINGS)
    ranked = joined_ranks(keys, columns) if rank_columns(keys) else []
    names = ranked if lineage is None else columns[lineage]
    values = sparse.csr_array(table.matrix_data.T, dtype=float)
    places = [f"column {number}" for number in range(1, len(samples) + 1)]
    if len(samples) == 1 and re.fullmatch(r"Metaphlan\d?_Analysis", samples[0], re.I):
        places = [WHOLE_FILE]
    deposit = Deposit(samples, features, values, places, names if any(names) else None, row_word="row")
    if not request.kind.sparse:
        limits.check_count(file.name, len(samples) * len(features), limits.CELLS)
        return replace(deposit, values=values.toarray())
    cells = values.tocoo()
    bad = ~((cells.data >= 0) & (cells.data < HUGE))
    deposit = deposit.with_faults_at(cells.row[bad], cells.col[bad])
    faults = deposit.faults
    return replace(deposit, faults=faults.assign(row=faults["feature"] + 1, column=faults["sample"] + 1))


def _recognises(file: File) -> bool:
    return file.start.startswith(_HDF5) or _JSON.match(file.start) is not None


FORMAT = Format("BIOM", _recognises, table=_table, profiles=_profiles, holds=lambda file, request: "taxa")
