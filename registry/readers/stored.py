"""Parsed tables as plain arrays, for the cache."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.registry.cache import Arrays
from cohort_audit.registry.readers.parsed import BadCell, FeatureTable, Table


def _json(**values: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(values).encode(), dtype=np.uint8)


def pack_table(table: Table) -> Arrays:
    columns = [pa.array(column, pa.large_string()) for _, column in table.cells.items()]
    cells = pa.table(columns, names=[str(position) for position in range(len(columns))])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, cells.schema) as stream:
        stream.write_table(cells)
    about = _json(columns=table.columns, decimal_comma=table.decimal_comma, publications=table.publications)
    return {"about": about, "rows": table.rows, "cells": np.frombuffer(sink.getvalue(), dtype=np.uint8)}


def unpack_table(arrays: Arrays) -> Table:
    about = json.loads(arrays["about"].tobytes())
    columns = pa.ipc.open_stream(pa.py_buffer(arrays["cells"])).read_all().columns
    cells = pd.DataFrame({position: pd.array(column, dtype="str") for position, column in enumerate(columns)})
    return Table(
        tuple(about["columns"]), cells, arrays["rows"], about["decimal_comma"], tuple(about["publications"])
    )


def pack_features(table: FeatureTable) -> Arrays:
    about = _json(
        samples=table.profiles.samples,
        features=table.profiles.features,
        names=table.names,
        places=table.places,
        value_unit=table.value_unit,
        bad_cells=[astuple(cell) for cell in table.bad_cells],
    )
    values = table.profiles.values
    if isinstance(values, np.ndarray):
        return {"about": about, "totals": table.totals, "dense": values}
    return {
        "about": about,
        "totals": table.totals,
        "data": values.data,
        "indices": values.indices,
        "starts": values.indptr,
    }


def unpack_features(arrays: Arrays) -> FeatureTable:
    about = json.loads(arrays["about"].tobytes())
    samples, features = tuple(about["samples"]), tuple(about["features"])
    values = arrays.get("dense")
    if values is None:
        entries = (arrays["data"], arrays["indices"], arrays["starts"])
        values = sparse.csr_array(entries, shape=(len(samples), len(features)))
    return FeatureTable(
        Profiles(samples, features, values),
        tuple(about["names"]),
        tuple(about["places"]),
        arrays["totals"],
        about["value_unit"],
        tuple(BadCell(*cell) for cell in about["bad_cells"]),
    )
