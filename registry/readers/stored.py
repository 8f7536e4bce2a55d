"""Parsed profile tables as plain arrays, for the cache."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.registry.cache import Arrays
from cohort_audit.registry.readers.parsed import BadCell, FeatureTable


def _json(**values: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(values).encode(), dtype=np.uint8)


def pack_features(table: FeatureTable) -> Arrays:
    about = _json(
        samples=table.profiles.samples,
        features=table.profiles.features,
        names=table.names,
        places=table.places,
        value_unit=table.value_unit,
        bad_cells=[astuple(cell) for cell in table.bad_cells],
        left_out=table.left_out,
        matched=sorted(table.matched),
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
        about["left_out"],
        frozenset(about["matched"]),
    )
