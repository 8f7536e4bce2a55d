"""From a file to a finished feature table: the steps that all formats share."""

from dataclasses import replace

import numpy as np

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.registry.readers.clades import at_one_rank
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File, unwrapped
from cohort_audit.registry.readers.formats import LAYOUTS, format_of, grid_of
from cohort_audit.registry.readers.functions import community_rows, is_function_table
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.lineages import is_opaque, is_probe
from cohort_audit.registry.readers.matrix import read_matrix
from cohort_audit.registry.readers.names import look_up, read_name_table
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.readers.strays import without_named
from cohort_audit.registry.readers.units import abundance_unit, expression_totals, expression_unit
from cohort_audit.registry.sources import SourceFile


def parse_profiles(source: SourceFile, names: SourceFile | None, request: Request) -> FeatureTable:
    with unwrapped(source) as file:
        deposit = without_named(_deposit(file, request), request)
    if not (deposit.features and deposit.samples) and deposit.left_out:
        raise file.error(
            "", "nothing is left once `ignore` and the declared columns are left out. Name fewer."
        )
    if not request.kind.sparse and not isinstance(deposit.values, np.ndarray):
        raise file.error(
            "", f'this table holds taxa, not {request.kind.title}. Set `kind = "taxa"` under [features].'
        )
    if names is not None:
        with unwrapped(names) as names_file:
            grid = grid_of(names_file, Request(), "a taxonomy or an annotation")
            known = read_name_table(grid, request.kind, deposit.features)
        deposit = replace(deposit, names=look_up(deposit, known, source.name, names.name, request.kind))
    if "abundances" in request.kind.traits:
        deposit = _taxa(file, deposit, request)
    elif "expression" in request.kind.traits:
        deposit = _genes(file, deposit, request)
    else:
        deposit = _measurements(deposit, request)
    assert deposit.names is not None and deposit.totals is not None and deposit.value_unit is not None
    return FeatureTable(
        Profiles(tuple(deposit.samples), tuple(deposit.features), deposit.values),
        tuple(deposit.names),
        tuple(deposit.places),
        deposit.totals,
        deposit.value_unit,
        deposit.bad_cells(),
        deposit.left_out,
    )


def _deposit(file: File, request: Request) -> Deposit:
    if read := format_of(file).profiles:
        return read(file, request)
    grid = grid_of(file, request, "profiles")
    return next(filter(None, (layout(grid, request) for layout in LAYOUTS)), None) or read_matrix(
        grid, request
    )


def _taxa(file: File, deposit: Deposit, request: Request) -> Deposit:
    if deposit.names is None:
        deposit = at_one_rank(file, deposit, request.rank)
    names = deposit.names or ["" if is_opaque(feature) else feature for feature in deposit.features]
    totals = deposit.values.sum(axis=1) if deposit.totals is None else deposit.totals
    value_unit = deposit.value_unit or abundance_unit(np.asarray(deposit.values.data), totals)
    return replace(deposit, names=names, totals=totals, value_unit=value_unit)


def _genes(file: File, deposit: Deposit, request: Request) -> Deposit:
    # HTSeq ends its table with the reads that belong to no gene, such as `__no_feature`.
    deposit = deposit.without_features([feature.startswith("__") for feature in deposit.features], "summary")
    value_unit = request.scale or expression_unit(file, deposit)
    if value_unit not in ("log2", "log10"):
        deposit = deposit.with_faults_at(*np.nonzero(deposit.values < 0))
    names = deposit.names or ["" if is_probe(feature) else feature for feature in deposit.features]
    return replace(deposit, names=names, totals=expression_totals(deposit.values), value_unit=value_unit)


def _measurements(deposit: Deposit, request: Request) -> Deposit:
    if is_function_table(deposit.features):
        deposit = community_rows(deposit, set(request.sample_ids))
    else:
        # Signed values can add up to nothing in a sample that is far from empty.
        deposit = replace(deposit, totals=expression_totals(np.abs(deposit.values)), value_unit="linear")
    return replace(deposit, names=deposit.features)
