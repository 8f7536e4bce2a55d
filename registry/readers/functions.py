"""Tables of pathways and gene families, as HUMAnN writes them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cohort_audit.registry.readers.deposit import Deposit, finite_cells
from cohort_audit.registry.readers.lineages import is_lineage
from cohort_audit.registry.readers.sums import without_sums
from cohort_audit.registry.readers.units import abundance_unit

_UNPLACED = frozenset({"UNMAPPED", "UNINTEGRATED", "UNGROUPED", "READS_UNMAPPED"})
# MetaCyc, UniRef, KEGG, Pfam, HMDB, EC, COG and GO.
CATALOGUE_ID = re.compile(
    r"\S*(PWY|RXN)|UniRef\d|([KMC]|ko|map|PF|HMDB)\d{5}|EC:?\d|\d(\.\d+){3}|COG\d{4}|GO:\d"
)
_SAMPLE_SUFFIX = re.compile(r"_Abundance(-RPKs|-CPM|-RELAB)?$")


def _is_stratum(feature: str) -> bool:
    """One taxon's part of a function: `PWY-995|g__Blautia.s__Blautia_obeum`."""
    function, _, taxon = feature.rpartition("|")
    if not function or is_lineage(function):
        return False
    return is_lineage(taxon) or bool(CATALOGUE_ID.match(function)) or function in _UNPLACED


def is_function_table(features: Sequence[str]) -> bool:
    if any(map(_is_stratum, features)):
        return 4 * sum(map(_is_stratum, features)) >= len(features) or not _UNPLACED.isdisjoint(features)
    # A table of taxa may have a row called `UNMAPPED` too.
    return not _UNPLACED.isdisjoint(features) and any(map(CATALOGUE_ID.match, features))


def community_rows(deposit: Deposit, sample_ids: frozenset[str]) -> Deposit:
    """Without the strata of each function that has a row of its own, and without the unplaced reads."""
    listed = set(deposit.features)
    functions = [feature.rpartition("|")[0] for feature in deposit.features]
    deposit = deposit.keep_features(np.array([not name or name not in listed for name in functions]))
    deposit = without_sums(deposit, subtotals=False)
    found = finite_cells(deposit.values)
    totals = found.sum(axis=1)
    scale = abundance_unit(found, totals)
    samples = [typed if typed in sample_ids else _SAMPLE_SUFFIX.sub("", typed) for typed in deposit.samples]
    deposit = replace(deposit, samples=samples, totals=totals, value_unit=scale)
    return deposit.without_features([name.split("|")[0] in _UNPLACED for name in deposit.features], "summary")
