"""From a file to a finished feature table: the steps that all formats share."""

import re
from dataclasses import replace

import numpy as np
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.features.scales import LOGARITHMIC
from cohort_audit.registry.readers import delimited
from cohort_audit.registry.readers.clades import at_one_rank
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File, unwrapped
from cohort_audit.registry.readers.formats import LAYOUTS, format_of, grid_of
from cohort_audit.registry.readers.functions import community_rows, is_function_table
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.joined_names import with_plain_lineages
from cohort_audit.registry.readers.lineages import PREFIXES, is_opaque, is_probe
from cohort_audit.registry.readers.matrix import read_matrix
from cohort_audit.registry.readers.names import look_up, read_name_table
from cohort_audit.registry.readers.one_sample import read_one_sample
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.readers.refusals import check_not_functions, check_some_samples_usable, taxon_names
from cohort_audit.registry.readers.strays import (
    without_declared,
    without_ignored,
    without_metadata_rows,
    without_notes,
    without_strangers_to_lineages,
    without_strangers_to_the_unit,
    without_summary_rows,
)
from cohort_audit.registry.readers.sums import without_summed_sample, without_sums
from cohort_audit.registry.readers.units import (
    abundance_unit,
    check_not_logarithms,
    check_not_square_roots,
    check_one_abundance_unit,
    check_one_copy,
    check_one_scale,
    expression_totals,
    expression_unit,
    without_missing_value_code,
)
from cohort_audit.registry.sources import SourceFile

_LEAST_STRAY = 1e9
_KAIJU_REMAINDER = re.compile(r"cannot be assigned to|belong to a ")
_SET_A_LOG_SCALE = (
    'If the values are logarithms, set `scale` under [profiles] to "log2" or "log10". If a background was '
    "subtracted, write 0 for the negative ones."
)


def parse_profiles(source: SourceFile, names: SourceFile | None, request: Request) -> FeatureTable:
    with unwrapped(source) as file:
        deposit = _deposit(file, request)
    deposit = without_notes(deposit, request.sample_ids)
    deposit = without_declared(without_metadata_rows(deposit), request.declared)
    deposit = without_summed_sample(without_ignored(deposit, request.ignore), request.sample_ids)
    if not request.kind.sparse and not isinstance(deposit.values, np.ndarray):
        raise file.error(
            "", f'this table holds taxa, not {request.kind.title}. Set `kind = "taxa"` under [features].'
        )
    if "expression" in request.kind.traits:
        deposit = without_sums(without_summary_rows(deposit), subtotals=False)
    if names is not None:
        deposit = without_ignored(_named(deposit, source, names, request), request.ignore)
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
    )


def _deposit(file: File, request: Request) -> Deposit:
    if read := format_of(file).profiles:
        return read(file, request)
    if format_of(file) is delimited.FORMAT and (deposit := read_one_sample(file, request)):
        return deposit
    grid = grid_of(file, request, "profiles")
    return next(filter(None, (layout(grid, request) for layout in LAYOUTS)), None) or read_matrix(
        grid, request
    )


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
    deposit = at_one_rank(file, with_plain_lineages(_without_stray_cell(deposit)), request.rank)
    if deposit.totals is None and ids_are_names:
        deposit = without_strangers_to_the_unit(without_strangers_to_lineages(deposit))
    names = deposit.names or ["" if is_opaque(feature) else feature for feature in deposit.features]
    names = ["" if _KAIJU_REMAINDER.match(name) else name for name in names]
    deposit = replace(deposit, names=taxon_names(file, names) if request.rank in PREFIXES else names)
    if deposit.totals is None:
        deposit = without_sums(deposit, subtotals=True)
        check_one_copy(file, deposit)
        deposit = replace(deposit, totals=deposit.values.sum(axis=1))
    check_some_samples_usable(file, deposit)
    check_one_abundance_unit(file, deposit)
    if deposit.value_unit is None:
        check_not_square_roots(file, deposit)
        check_not_logarithms(file, deposit)
    value_unit = deposit.value_unit or abundance_unit(
        np.asarray(deposit.values.data), np.asarray(deposit.totals)
    )
    return replace(deposit, value_unit=value_unit)


def _genes(file: File, deposit: Deposit, request: Request) -> Deposit:
    check_some_samples_usable(file, deposit)
    if request.scale != "ct":
        check_one_scale(file, deposit)
    value_unit = request.scale or (
        "counts" if deposit.value_unit == "counts" else expression_unit(file, deposit)
    )
    if value_unit not in LOGARITHMIC:
        deposit = deposit.with_faults_at(*np.nonzero((deposit.values < 0) & np.isfinite(deposit.values)))
        check_some_samples_usable(file, deposit, negatives=_SET_A_LOG_SCALE)
    names = deposit.names or ["" if is_probe(feature) else feature for feature in deposit.features]
    return replace(deposit, names=names, totals=expression_totals(deposit.values), value_unit=value_unit)


def _measurements(file: File, deposit: Deposit, request: Request) -> Deposit:
    if is_function_table(deposit.features):
        deposit = community_rows(deposit, set(request.sample_ids))
    else:
        deposit = without_missing_value_code(deposit)
        # Signed values can add up to nothing in a sample that is far from empty.
        totals = expression_totals(np.abs(deposit.values))
        deposit = replace(deposit, totals=totals, value_unit=request.scale or "linear")
    check_some_samples_usable(file, deposit)
    return replace(deposit, names=deposit.features)
