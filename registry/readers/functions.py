"""Tables of pathways and gene families, as HUMAnN writes them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.lineages import is_lineage, is_opaque
from cohort_audit.registry.readers.units import abundance_unit

_UNPLACED = frozenset({"UNMAPPED", "UNINTEGRATED", "UNGROUPED", "READS_UNMAPPED"})
_SAMPLE_SUFFIX = re.compile(r"_Abundance(-RPKs|-CPM|-RELAB)?$")


def _is_stratum(feature: str) -> bool:
    """One taxon's part of a function: `PWY-995|g__Blautia.s__Blautia_obeum`."""
    function, _, taxon = feature.rpartition("|")
    if not function or is_lineage(function):
        return False
    return taxon == "unclassified" or is_lineage(taxon) or (is_opaque(taxon) and not taxon.isdigit())


def is_function_table(features: Sequence[str]) -> bool:
    return not _UNPLACED.isdisjoint(features) or 2 * sum(map(_is_stratum, features)) >= len(features)


def community_rows(deposit: Deposit, sample_ids: set[str]) -> Deposit:
    """Without the strata of each function that has a row of its own, and without the unplaced reads."""
    listed = set(deposit.features)
    functions = [feature.rpartition("|")[0] if _is_stratum(feature) else "" for feature in deposit.features]
    deposit = deposit.keep_features(np.array([function not in listed for function in functions]))
    totals = np.nansum(np.asarray(deposit.values), axis=1)
    unit = abundance_unit(np.nan_to_num(np.asarray(deposit.values)), totals)
    samples = [typed if typed in sample_ids else _SAMPLE_SUFFIX.sub("", typed) for typed in deposit.samples]
    deposit = replace(deposit, samples=samples, totals=totals, value_unit=unit)
    return deposit.without_features([name.split("|")[0] in _UNPLACED for name in deposit.features], "summary")
