"""From a file to a finished feature table: the steps that all formats share."""

import re
from dataclasses import replace

import numpy as np
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.features.scales import HIGHEST_LOG, LOGARITHMIC
from cohort_audit.registry.readers import strays, units
from cohort_audit.registry.readers.clades import at_one_rank
from cohort_audit.registry.readers.columns import numbered
from cohort_audit.registry.readers.deposit import Deposit, totals_of
from cohort_audit.registry.readers.files import File, unwrapped
from cohort_audit.registry.readers.formats import format_of, grid_of
from cohort_audit.registry.readers.functions import community_rows, is_function_table
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.ids import id_column
from cohort_audit.registry.readers.joined_names import with_plain_lineages
from cohort_audit.registry.readers.lineages import PREFIXES, is_opaque, is_probe
from cohort_audit.registry.readers.long_table import read_long_table
from cohort_audit.registry.readers.matrix import read_matrix
from cohort_audit.registry.readers.mothur import read_shared
from cohort_audit.registry.readers.names import DECOY, look_up, read_name_table
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.readers.refusals import (
    check_not_functions,
    check_some_samples_usable,
    taxon_names,
)
from cohort_audit.registry.readers.sums import without_sums
from cohort_audit.registry.sources import SourceFile

_LEAST_STRAY = 1e9
_TOTAL = re.compile(r"(grand )?(totals?|sum)", re.I)  # but total cholesterol is a measurement
_ABOVE_THE_RANGE = r"([>≥]|above |oor ?>).*|ulo[dq]|alq"
_KAIJU_REMAINDER = re.compile(r"cannot be assigned to|belong to a ")
_SET_A_LOG_SCALE = (
    'If the values are logarithms, set `scale` under [profiles] to "log2" or "log10". If a background was '
    "subtracted, write 0 for the negative ones."
)


def parse_profiles(source: SourceFile, names: SourceFile | None, request: Request) -> FeatureTable:
    with unwrapped(source) as file:
        deposit = _deposit(file, request)
    request = replace(request, scale="ct") if deposit.value_unit == "ct" else request
    deposit = strays.without_declared(strays.without_empty_cells(deposit), request.declared)
    deposit = strays.without_ignored(strays.without_metadata_rows(deposit), request.ignore)
    if not request.kind.sparse and not isinstance(deposit.values, np.ndarray):
        raise file.error(
            "", f'this table holds taxa, not {request.kind.title}. Set `kind = "taxa"` under [features].'
        )
    if "expression" in request.kind.traits:
        unplaced = list(map(strays.SUMMARY_ROW.fullmatch, deposit.features))
        deposit = without_sums(deposit.without_features(unplaced, "summary"), subtotals=False)
    if names is not None:
        deposit = strays.without_ignored(_named(deposit, source, names, request), request.ignore)
    if not (deposit.features and deposit.samples) and deposit.left_out:
        listed = ", ".join(f'"{name}" ({why})' for name, why in list(deposit.left_out.items())[:5])
        raise file.error("", f"nothing is left without {listed}. Is this the table of profiles?")
    if "abundances" in request.kind.traits:
        deposit = _taxa(file, deposit, request)
    elif "expression" in request.kind.traits:
        deposit = _genes(file, deposit, request)
    else:
        deposit = _measurements(file, deposit, request)
    assert deposit.names is not None and deposit.totals is not None and deposit.value_unit is not None
    return FeatureTable(
        Profiles(tuple(deposit.samples), tuple(deposit.features), deposit.values),
        tuple(deposit.names),
        tuple(deposit.places),
        deposit.totals,
        deposit.value_unit,
        deposit.bad_cells(),
        deposit.left_out,
        deposit.matched,
        deposit.guessed,
    )


def _deposit(file: File, request: Request) -> Deposit:
    read = format_of(file).profiles
    grid = read(file, request) if read else grid_of(file, request, "profiles")
    if isinstance(grid, Deposit):
        return grid
    ids = id_column(grid, request)
    deposit = (
        read_shared(grid, request) or read_long_table(grid, request, ids) or read_matrix(grid, request, ids)
    )
    if grid.units:
        return replace(deposit, left_out={**deposit.left_out, "the row of units": "annotation"})
    return deposit


def _named(deposit: Deposit, source: SourceFile, names: SourceFile, request: Request) -> Deposit:
    if "abundances" in request.kind.traits:
        # No taxonomy lists a row of totals.
        deposit = without_sums(deposit, subtotals=False)
    with unwrapped(names) as file:
        grid = grid_of(file, Request(kind=request.kind), "a taxonomy or an annotation")
        known = read_name_table(grid, request.kind, deposit.features)
    return replace(deposit, names=look_up(deposit, known, source.name, names.name, request.kind), ranks=None)


def _without_stray_cell(deposit: Deposit) -> Deposit:
    """One cell that dwarfs whole samples, and the rest of its own, is a pasted id or a slip."""
    totals = deposit.values.sum(axis=1)
    if totals.max(initial=0) < _LEAST_STRAY:
        return deposit
    cells = sparse.coo_array(deposit.values)
    bound = np.maximum(np.median(totals), totals[cells.row] - cells.data)
    stray = (cells.data >= _LEAST_STRAY) & (cells.data > 10_000 * bound)
    return deposit.with_faults_at(cells.row[stray], cells.col[stray])


def _taxa(file: File, deposit: Deposit, request: Request) -> Deposit:
    check_not_functions(file, deposit)
    ids_are_names = deposit.names is None
    deposit = strays.without_strangers_to_lineages(deposit) if ids_are_names else deposit
    deposit = at_one_rank(file, with_plain_lineages(_without_stray_cell(deposit)), request.rank)
    if deposit.totals is None and ids_are_names:
        deposit = strays.without_strangers_to_the_whole(strays.without_strangers_to_counts(deposit))
    names = deposit.names or ["" if is_opaque(feature) else feature for feature in deposit.features]
    names = ["" if _KAIJU_REMAINDER.match(name) else name for name in names]
    deposit = replace(deposit, names=taxon_names(file, names) if request.rank in PREFIXES else names)
    if deposit.totals is None:
        deposit = without_sums(deposit, subtotals=True)
        units.check_one_copy(file, deposit)
        deposit = replace(deposit, totals=deposit.values.sum(axis=1))
    check_some_samples_usable(file, deposit)
    units.check_one_abundance_unit(file, deposit)
    if deposit.value_unit:
        return deposit
    units.check_not_square_roots(file, deposit)
    units.check_not_logarithms(file, deposit)
    value_unit = units.abundance_unit(np.asarray(deposit.values.data), np.asarray(deposit.totals))
    return replace(deposit, value_unit=value_unit)


def _genes(file: File, deposit: Deposit, request: Request) -> Deposit:
    check_some_samples_usable(file, deposit)
    if request.scale != "ct":
        units.check_one_scale(file, deposit)
    value_unit = request.scale or (
        "counts" if deposit.value_unit == "counts" else units.expression_unit(file, deposit)
    )
    if value_unit not in LOGARITHMIC:
        deposit = deposit.with_faults_at(*np.nonzero((deposit.values < 0) & np.isfinite(deposit.values)))
        check_some_samples_usable(file, deposit, negatives=_SET_A_LOG_SCALE)
    elif not request.scale:
        deposit = deposit.with_faults_at(*np.nonzero(deposit.values > HIGHEST_LOG))
    names = deposit.names or ["" if is_probe(feature) else feature for feature in deposit.features]
    return replace(deposit, names=names, totals=totals_of(deposit.values), value_unit=value_unit)


def _with_saturated_cells(deposit: Deposit) -> Deposit:
    """A cell above the assay's range is as high as any of its feature."""
    is_high = deposit.faults["raw"].str.fullmatch(_ABOVE_THE_RANGE, case=False)
    samples, features = deposit.faults.loc[is_high, ["sample", "feature"]].to_numpy().T
    saturated, which = np.unique(features, return_inverse=True)
    highest = np.fmax.reduce(deposit.values[:, saturated], axis=0, initial=-np.inf)
    deposit.values[samples, features] = np.where(np.isfinite(highest), highest, np.nan)[which]
    return replace(deposit, faults=deposit.faults[~is_high])


def _measurements(file: File, deposit: Deposit, request: Request) -> Deposit:
    if is_function_table(deposit.features):
        deposit = community_rows(deposit, request.sample_ids)
        deposit = replace(deposit, value_unit=request.scale or deposit.value_unit)
    else:
        deposit = deposit.without_features(list(map(DECOY.match, deposit.features)), "decoy")
        deposit = deposit.without_features(list(map(_TOTAL.fullmatch, deposit.features)), "total")
        deposit = _with_saturated_cells(units.without_missing_value_code(deposit))
        deposit = strays.without_strangers_to_the_whole(deposit)
        # Signed values can add up to nothing in a sample that is far from empty.
        totals = 2 * deposit.values.sum(axis=1, where=deposit.values > 0) - totals_of(deposit.values)
        deposit = replace(deposit, totals=totals, value_unit=request.scale or "linear")
    check_some_samples_usable(file, deposit)
    names = numbered([name or f"feature {at}" for at, name in enumerate(deposit.features, 1)])
    return replace(deposit, features=names, names=names)
