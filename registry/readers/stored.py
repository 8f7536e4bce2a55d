"""Parsed profile tables as plain arrays, for the cache."""

import json
from dataclasses import astuple

import numpy as np
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.registry.cache import Arrays
from cohort_audit.registry.readers.parsed import BadCell, FeatureTable


def pack_features(table: FeatureTable) -> Arrays:
    plain = {name: getattr(table, name) for name in ("value_unit", "left_out", "guessed")}
    lists = [
        table.profiles.samples,
        table.profiles.features,
        table.names,
        table.places,
        sorted(table.matched),
    ]
    about = json.dumps([plain, lists, [astuple(cell) for cell in table.bad_cells]])
    arrays = {"about": np.frombuffer(about.encode(), dtype=np.uint8), "totals": table.totals}
    if isinstance(values := table.profiles.values, np.ndarray):
        return arrays | {"dense": values}
    return arrays | {"data": values.data, "indices": values.indices, "starts": values.indptr}


def unpack_features(arrays: Arrays) -> FeatureTable:
    plain, lists, cells = json.loads(arrays["about"].tobytes())
    samples, features, names, places, matched = map(tuple, lists)
    values = arrays.get("dense")
    if values is None:
        entries = (arrays["data"], arrays["indices"], arrays["starts"])
        values = sparse.csr_array(entries, shape=(len(samples), len(features)))
    plain |= {"bad_cells": tuple(BadCell(*cell) for cell in cells), "matched": frozenset(matched)}
    return FeatureTable(Profiles(samples, features, values), names, places, arrays["totals"], **plain)
