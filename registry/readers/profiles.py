"""From a file to a finished feature table: the steps that all formats share."""

from dataclasses import replace

import numpy as np

from cohort_audit.contracts.declarations.base import Scale
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.registry.readers.clades import at_one_rank
from cohort_audit.registry.readers.files import File, unwrapped
from cohort_audit.registry.readers.formats import LAYOUTS, format_of, grid_of
from cohort_audit.registry.readers.grid import Deposit, Request
from cohort_audit.registry.readers.lineages import is_opaque, is_probe
from cohort_audit.registry.readers.matrix import read_matrix
from cohort_audit.registry.readers.names import look_up, read_name_table
from cohort_audit.registry.readers.parsed import BadCell, FeatureTable
from cohort_audit.registry.readers.units import abundance_unit, expression_totals, expression_unit
from cohort_audit.registry.sources import SourceFile


def parse_profiles(
    source: SourceFile, names: SourceFile | None, request: Request, scale: Scale | None
) -> FeatureTable:
    with unwrapped(source) as file:
        deposit = _deposit(file, request)
    if names is not None:
        with unwrapped(names) as names_file:
            grid = grid_of(
                names_file, Request(), "an annotation" if request.kind == "genes" else "a taxonomy"
            )
            known = read_name_table(grid, request.kind, deposit.features)
        deposit = replace(deposit, names=look_up(deposit, known, source.name, names.name, request.kind))
    return _genes(file, deposit, scale) if request.kind == "genes" else _taxa(file, deposit, request)


def _deposit(file: File, request: Request) -> Deposit:
    if read := format_of(file).profiles:
        return read(file, request)
    grid = grid_of(file, request, "profiles")
    return next(filter(None, (layout(grid, request) for layout in LAYOUTS)), None) or read_matrix(
        grid, request
    )


def _taxa(file: File, deposit: Deposit, request: Request) -> FeatureTable:
    if deposit.names is None:
        deposit = at_one_rank(file, deposit, request.rank)
    names = deposit.names or ["" if is_opaque(feature) else feature for feature in deposit.features]
    totals = deposit.values.sum(axis=1) if deposit.totals is None else deposit.totals
    value_unit = deposit.value_unit or abundance_unit(np.asarray(deposit.values.data), totals)
    profiles = Profiles(tuple(deposit.samples), tuple(deposit.features), deposit.values)
    return FeatureTable(
        profiles, tuple(names), tuple(deposit.places), totals, value_unit, tuple(deposit.bad_cells)
    )


def _genes(file: File, deposit: Deposit, scale: Scale | None) -> FeatureTable:
    if not isinstance(deposit.values, np.ndarray):
        raise file.error(
            "", 'this table holds taxa, but the project has `kind = "genes"`. Give a gene table.'
        )
    # HTSeq ends its table with the reads that belong to no gene, such as `__no_feature`.
    if not (genes := np.array([not feature.startswith("__") for feature in deposit.features])).all():
        deposit = deposit.keep_features(genes)
    value_unit = scale or expression_unit(file, deposit)
    values, bad_cells = deposit.values, list(deposit.bad_cells)
    if value_unit not in ("log2", "log10") and (negative := values < 0).any():
        for row in np.flatnonzero(negative.any(axis=1)).tolist():
            column = int(negative[row].argmax())
            raw = f"{values[row, column]:g}"
            bad_cells.append(
                BadCell(deposit.samples[row], deposit.features[column], raw, deposit.places[row])
            )
        values[negative] = np.nan
    names = deposit.names or ["" if is_probe(feature) else feature for feature in deposit.features]
    profiles = Profiles(tuple(deposit.samples), tuple(deposit.features), values)
    totals = expression_totals(values)
    return FeatureTable(profiles, tuple(names), tuple(deposit.places), totals, value_unit, tuple(bad_cells))
