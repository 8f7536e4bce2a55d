"""The validated samples and profiles as TSV, BIOM or Parquet."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.pipeline import __version__
from cohort_audit.pipeline.run.checked import checked_project
from cohort_audit.registry.spreadsheet import as_cell
from cohort_audit.registry.warehouse.validated import read_all

ID = "sample-id"
# QIIME 2 takes these for the id column's header, whatever their case, and refuses them elsewhere.
_ID_HEADER = re.compile(r"#.*|(sample|feature)[ -]?id|id|sample_name")
_CELLS_A_GROUP = 1_000_000


def _distinct(names: Iterable[str]) -> Iterator[str]:
    """Without regard to case; a repeat is numbered."""
    uses: dict[str, int] = {}
    for name in names:
        free = name
        while free.casefold() in uses:
            uses[name.casefold()] += 1
            free = f"{name}.{uses[name.casefold()]}"
        uses[free.casefold()] = 1
        yield free


def export_ids(samples: pd.DataFrame) -> list[str]:
    """`STUDY.sample`, spelled so that no reader takes it for a comment, a formula or a number."""
    pairs = zip(samples["study"], samples["sample"], strict=True)
    ids = (re.sub(r"[^A-Za-z0-9._-]", "_", f"{study}.{sample}") for study, sample in pairs)
    return list(_distinct(name if name[0].isalpha() else f"s{name}" for name in ids))


def _sample_table(samples: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    own = [ID, *samples.columns]
    names = (" ".join(name.split()) for name in covariates)
    safe = (
        f"covariate_{n}" if not n or n.lower() in own or _ID_HEADER.fullmatch(n.lower()) else n for n in names
    )
    ids = pd.Series(export_ids(samples), index=samples.index, dtype="str")
    return pd.concat([ids, samples, covariates], axis=1).set_axis(list(_distinct([*own, *safe])), axis=1)


def _number(value: float) -> str:
    return "" if np.isnan(value) else repr(value).removesuffix(".0")


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    return as_cell(value) if isinstance(value, str) else _number(float(value))


def write_tsv(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as handle:
        csv.writer(handle, dialect="excel-tab", lineterminator="\n").writerows(
            map(_cell, row) for row in rows
        )


def _write_samples(path: Path, samples: pd.DataFrame, *directives: Sequence[str]) -> None:
    write_tsv(path, [samples.columns, *directives, *samples.astype(object).itertuples(index=False)])


def _tsv(samples: pd.DataFrame, profiles: Profiles, folder: Path) -> None:
    _write_samples(folder / "samples.tsv", samples)
    if not profiles.samples:
        return
    by_feature = profiles.values.T if isinstance(profiles.values, np.ndarray) else profiles.values.T.tocsr()
    with (folder / "profiles.tsv").open("w", encoding="utf-8", newline="") as handle:
        writer = csv.writer(handle, dialect="excel-tab", lineterminator="\n")
        writer.writerow(["feature-id", *profiles.samples])
        for row, feature in enumerate(profiles.features):
            values = by_feature[row] if isinstance(by_feature, np.ndarray) else by_feature[[row]].toarray()[0]
            cells = np.full(len(values), "0", dtype=object)
            cells[values != 0] = [_number(value) for value in values[values != 0].tolist()]
            writer.writerow([as_cell(feature), *cells])


def _biom(samples: pd.DataFrame, profiles: Profiles, folder: Path) -> None:
    import biom
    import h5py

    # Stated, since QIIME 2 would take subjects `1`, `2`, … for a measurement.
    types = ["numeric" if dtype.kind in "fi" else "categorical" for dtype in samples.dtypes.iloc[1:]]
    _write_samples(folder / "metadata.tsv", samples, ["#q2:types", *types])
    if not profiles.samples:
        return
    matrix = sparse.csr_matrix(profiles.values.T)
    table = biom.Table(matrix, profiles.features, profiles.samples, type="Taxon table")
    with h5py.File(folder / "feature-table.biom", "w") as file:
        table.to_hdf5(file, f"cohort-audit {__version__}")


def _parquet(samples: pd.DataFrame, profiles: Profiles, folder: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    samples.to_parquet(folder / "samples.parquet", index=False)
    if not profiles.samples:
        return
    ids, features = pa.array(profiles.samples, pa.string()), pa.array(profiles.features, pa.string())
    schema = pa.schema({ID: pa.string(), "feature": pa.string(), "value": pa.float64()})
    step = max(1, _CELLS_A_GROUP * len(ids) // max(1, profiles.values.size))
    with pq.ParquetWriter(folder / "profiles.parquet", schema) as writer:
        for start in range(0, len(ids), step):
            block = profiles.values[start : start + step]
            if isinstance(block, np.ndarray):
                rows, columns = np.nonzero(~np.isnan(block))
                values = block[rows, columns]
            else:
                cells = block.tocoo()
                rows, columns, values = cells.row, cells.col, cells.data
            writer.write_table(
                pa.table([ids.take(rows + start), features.take(columns), values], schema=schema)
            )


_WRITERS = {"tsv": _tsv, "biom": _biom, "parquet": _parquet}


def write_tables(
    project: Path, mirrors: Sequence[Path], file_format: str, folder: Path, contrast: str | None
) -> list[str]:
    """Checks the project afresh and fills the folder. Returns what the user should know of the data."""
    with checked_project(project, mirrors) as (examined, warehouse):
        config, kind = examined.declared.config, examined.review.project.kind
        if file_format == "biom" and not kind.sparse:
            raise InputError(
                "BIOM cannot tell a feature that was not measured from a zero. Use tsv or parquet."
            )
        name = "" if contrast is None else config.contrast(contrast).name
        data, details = read_all(warehouse, examined.review.project.records, name)
    details["value_unit"] = details["value_unit"].map(kind.harmonised_unit, na_action="ignore").astype("str")
    samples = pd.concat([data.samples.astype({"reads": "Int64"}), details], axis=1)
    table = _sample_table(samples.assign(simulated=True) if config.simulated else samples, data.covariates)
    rows = np.flatnonzero(details["has_profile"])
    profiles = Profiles(tuple(table[ID].iloc[rows]), data.profiles.features, data.profiles.values[rows])
    _WRITERS[file_format](table, profiles, folder)

    features = f"{len(rows):,} with a profile of {len(profiles.features):,} features"
    notes = [f"{len(table):,} validated samples, {features}{' (simulated)' if config.simulated else ''}."]
    if len(units := sorted(details["value_unit"].dropna().unique())) > 1:
        notes.append(
            f"The studies' values are not on one scale ({', '.join(units)}): see the column value_unit."
        )
    return notes
