"""A study's profile files as one table, under the samples' ids and in the forms that the contracts need."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import product
from pathlib import PurePath

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.cells.evidence import extracted
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.declarations.study import ProfileFiles
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import REST, Loss, Profiles, StudyProfiles
from cohort_audit.contracts.features.scales import PARTS_OF_A_WHOLE, as_levels, measured_scale
from cohort_audit.contracts.kinds import KINDS, FeatureKind
from cohort_audit.contracts.taxonomy import collapse
from cohort_audit.registry.readers import read_profiles
from cohort_audit.registry.readers.columns import numbered
from cohort_audit.registry.readers.deposit import WHOLE_FILE
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.readers.units import FEWEST_SAMPLES
from cohort_audit.registry.sources import SourceFile

_FAR_APART = 16  # times; batches of one assay differ by less


def _named_by_folders(tables: list[FeatureTable], files: Sequence[SourceFile]) -> list[FeatureTable]:
    """Where the files of one sample each are all called alike, as in `A1/quant.sf` and `A2/quant.sf`."""
    if {table.places for table in tables} != {(WHOLE_FILE,)} or len({t.profiles.samples for t in tables}) > 1:
        return tables
    upwards = zip(*(PurePath(file.url or file.path).parts[-2::-1] for file in files), strict=False)
    folders = next((names for names in upwards if len(set(names)) > 1), None)
    return list(map(FeatureTable.of_sample, tables, folders)) if folders else tables


def _renamed(table: FeatureTable, config: ProfileFiles, file: SourceFile) -> FeatureTable:
    def sample_id(typed: str) -> str:
        return config.rename.get(typed) or (config.extract and extracted(config.extract, typed)) or typed

    typed = zip(table.profiles.samples, table.places, strict=True)
    ids = tuple(sample_id(sample) or f"(no id, {place})" for sample, place in typed)
    cells = tuple(
        replace(cell, sample=sample_id(cell.sample), place=f"{file.name}, {cell.place}")
        for cell in table.bad_cells
    )
    places = tuple(f"{file.name}, {place}" for place in table.places)
    return replace(table, profiles=replace(table.profiles, samples=ids), places=places, bad_cells=cells)


def _stacked(tables: Sequence[FeatureTable], files: Sequence[SourceFile], kind: FeatureKind) -> FeatureTable:
    for table, file in zip(tables, files, strict=True):
        if table.value_unit != tables[0].value_unit:
            raise InputError(
                f"{file.name} holds {table.value_unit}, but {files[0].name} holds {tables[0].value_unit}. "
                "Stack only tables of one kind, or make them separate studies."
            )
    # A feature is its id and its name: `Otu1` of two separate runs of a profiler need not be one taxon.
    columns: dict[tuple[str, str, str], int] = {}
    positions = []
    for table in tables:
        # A gene that a file lists twice keeps both rows, as it does in a table that is not stacked.
        ids = table.profiles.features
        keys = zip(ids, table.names, ids if kind.sparse else numbered(ids), strict=True)
        positions.append(np.array([columns.setdefault(key, len(columns)) for key in keys]))
    samples = tuple(sample for table in tables for sample in table.profiles.samples)
    lists_only_finds = "expression" not in kind.traits and tables[0].value_unit in PARTS_OF_A_WHOLE
    parts = []
    for table, own in zip(tables, positions, strict=True):
        values, shape = table.profiles.values, (len(table.profiles.samples), len(columns))
        if isinstance(values, np.ndarray):
            # HUMAnN lists what it found in a sample; other tools list what they measured.
            parts.append(np.full(shape, 0.0 if lists_only_finds else np.nan))
            parts[-1][:, own] = values
        else:
            entries = values.tocoo()
            parts.append(sparse.csr_array((entries.data, (entries.row, own[entries.col].astype(int))), shape))
    values = np.vstack(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, format="csr")
    return FeatureTable(
        Profiles(samples, tuple(feature for feature, _, _ in columns), values),
        names=tuple(name for _, name, _ in columns),
        places=tuple(place for table in tables for place in table.places),
        totals=np.concatenate([table.totals for table in tables]),
        value_unit=tables[0].value_unit,
        bad_cells=tuple(cell for table in tables for cell in table.bad_cells),
        left_out={name: why for table in tables for name, why in table.left_out.items()},
        guessed=max(table.guessed for table in tables),
    )


def _check_one_scale(tables: Sequence[FeatureTable], files: Sequence[SourceFile]) -> None:
    """Near the border, chance settles a file's scale. So its values must also lie far from the other's."""
    typical: dict[str, list[tuple[float, str]]] = {"log": [], "linear": []}
    for table, file in zip(tables, files, strict=True):
        values = table.profiles.values
        if len(values) >= FEWEST_SAMPLES and len(known := values[np.isfinite(values) & (values != 0)]):
            typical[measured_scale(values)].append((np.median(np.abs(known)), file.name))
    for (low, logged), (high, linear) in product(typical["log"], typical["linear"]):
        if high > _FAR_APART * low:
            raise InputError(
                f"{logged} seems to hold logarithms (typically {low:.3g}), but {linear} amounts "
                f"({high:.3g}). Give all files on one scale, or make them separate studies. If they are on "
                "one, set `scale` under [profiles]."
            )


def _check_ignore(ignore: Sequence[str], tables: Sequence[FeatureTable], files: Sequence[SourceFile]) -> None:
    """A mistyped entry would leave in the model what the user believes to be out of it."""
    for entry in ignore:
        if not any(entry in table.matched for table in tables):
            close = get_close_matches(entry, [*tables[0].profiles.features, *tables[0].profiles.samples], 1)
            where = files[0].name if len(files) == 1 else f"{files[0].name} and the files stacked with it"
            remedy = f'Did you mean "{close[0]}"?' if close else "Correct it, or remove it."
            raise InputError(f'{where}: no row or column matches "{entry}" of profiles.ignore. {remedy}')


def read_files(
    config: ProfileFiles,
    files: Sequence[SourceFile],
    names: SourceFile | None,
    features: FeatureSettings,
    *,
    sample_ids: Collection[str] = (),
    declared: Collection[str] = (),
    feature_ids: Sequence[str] = (),
) -> FeatureTable:
    read = partial(
        read_profiles,
        sample_ids={*sample_ids, *config.rename},
        names=names,
        sheet=config.sheet,
        kind=features.kind,
        rank=features.rank,
        scale=config.scale,
        ignore=config.ignore,
        declared=declared,
        feature_ids=feature_ids,
        extract=config.extract,
    )
    tables = _named_by_folders([read(file) for file in files], files)
    tables = [_renamed(table, config, file) for table, file in zip(tables, files, strict=True)]
    _check_ignore(config.ignore, tables, files)
    kind = KINDS[features.kind]
    table = tables[0] if len(tables) == 1 else _stacked(tables, files, kind)
    if not isinstance(values := table.profiles.values, np.ndarray):
        return table
    # Settled only now, since a file of one sample does not show its scale.
    is_open = not kind.traits and not config.scale and table.value_unit == "linear"
    if is_open and len(tables) > 1:
        _check_one_scale(tables, files)
    scale = measured_scale(values) if is_open else table.value_unit
    values, low = as_levels(values, scale)
    return replace(table, profiles=replace(table.profiles, values=values), value_unit=scale, undetected=low)


def repeated_ids(table: FeatureTable) -> dict[str, str]:
    places = defaultdict(list)
    for sample, place in zip(table.profiles.samples, table.places, strict=True):
        places[sample].append(place)
    return {s: f'the id "{s}" is repeated: {" and ".join(at[:5])}' for s, at in places.items() if len(at) > 1}


def _by_sample(table: FeatureTable, sample_of: Mapping[str, str]) -> tuple[Profiles, np.ndarray]:
    """One row for each sample, sorted: the first of a repeated id, the sum of a sample's runs."""
    first_rows = {run: row for row, run in reversed(list(enumerate(table.profiles.samples)))}
    runs = sorted(run for run in first_rows if run in sample_of)
    rows = np.array([first_rows[run] for run in runs], dtype=np.intp)
    if all(sample_of[run] == run for run in runs):
        in_place = np.array_equal(rows, np.arange(len(table.totals)))
        return table.profiles if in_place else table.profiles.take(rows), table.totals[rows]
    samples, groups = np.unique(np.array([sample_of[run] for run in runs], dtype=object), return_inverse=True)
    adder = sparse.csr_array((np.ones(len(rows)), (groups, rows)), shape=(len(samples), len(table.totals)))
    summed = replace(table.profiles, samples=tuple(samples), values=adder @ table.profiles.values)
    return summed, adder @ table.totals


def read_with_genera(
    read: Callable[[FeatureSettings], FeatureTable], features: FeatureSettings
) -> tuple[FeatureTable, FeatureTable]:
    """The screens need genera too, and MetaPhlAn and Kraken files give only the rank that is asked for."""
    table = read(features)
    if "abundances" in KINDS[features.kind].traits and features.rank not in ("genus", "species"):
        with suppress(InputError):
            return table, read(FeatureSettings())
    return table, table


def prepare(
    table: FeatureTable, genus_table: FeatureTable, sample_of: Mapping[str, str], features: FeatureSettings
) -> tuple[StudyProfiles, pd.DataFrame]:
    """The profiles of the runs in `sample_of`, and the fate of each feature name."""
    deposited, totals = _by_sample(table, sample_of)
    kind = KINDS[features.kind]
    harmonised, fates = kind.harmonise(deposited, table.names, table.value_unit, features)
    if "abundances" not in kind.traits:
        genera = None
    elif features.rank == "genus" and not (fates["fate"] == "ancestor").any():
        genera = harmonised
    else:
        genera = collapse(_by_sample(genus_table, sample_of)[0], genus_table.names, "genus")[0]
    profiles = StudyProfiles(
        deposited, harmonised, genera, totals, table.value_unit, table.names, undetected=table.undetected
    )
    set_aside = pd.DataFrame(sorted(table.left_out.items()), columns=["raw_name", "fate"], dtype="str")
    if genera is not None and (unlisted := totals.sum() - deposited.values.sum()) > 1e-9 * totals.sum():
        rest = {"raw_name": [f"unclassified{REST}"], "fate": ["unnamed"], "total": [unlisted]}
        set_aside = pd.concat([set_aside, pd.DataFrame(rest)])
    profiles = kind.account(profiles, fates, features.rank)
    listed = len(table.names) + table.guessed
    decoys = sum(why == "decoy" for why in table.left_out.values())
    unread = {"taken for metadata": table.guessed, "decoys and contaminants": decoys}
    losses = (Loss(why, count / (listed + decoys), None) for why, count in unread.items() if count)
    profiles = replace(profiles, losses=(*profiles.losses, *losses) if deposited.samples else ())
    return profiles, pd.concat([fates, set_aside], ignore_index=True)
