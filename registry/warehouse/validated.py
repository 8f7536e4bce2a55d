"""The only way from the warehouse to a model: the `validated.*` views, read into values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.outside.result import UNKNOWN_STUDY, OutsideResult
from cohort_audit.contracts.records import ProjectRecords
from cohort_audit.contracts.state import covariate_column
from cohort_audit.contracts.validated import StudyFacts, Validated
from cohort_audit.registry.warehouse.reading import Reader

_SAMPLES = """
    SELECT *, (row_number() OVER (ORDER BY study, sample) - 1)::INTEGER AS position
    FROM validated.samples WHERE {condition}"""
_FEATURES = """
    SELECT feature, (row_number() OVER (ORDER BY feature) - 1)::INTEGER AS position
    FROM (SELECT DISTINCT feature FROM validated.features WHERE study IN (SELECT study FROM chosen))"""
_CELLS = """
    SELECT chosen.position AS "row", features.position AS "column", coalesce(value, 'NaN'::DOUBLE) AS value
    FROM validated.profiles JOIN chosen USING (study, sample) JOIN features USING (feature)"""
_TEXT = ("study", "sample", "role", "label", "unit", "subject", "specimen")


def _profiles(warehouse: Reader, prefix: str, samples: pd.DataFrame, is_sparse: bool) -> Profiles:
    features = pd.Index(
        warehouse.frame(f"{prefix} SELECT feature FROM features ORDER BY position")["feature"]
    )
    shape = (len(samples), len(features))
    if is_sparse:
        cells = warehouse.frame(f"{prefix} {_CELLS}")
        places = (cells["row"].to_numpy(), cells["column"].to_numpy())
        values = sparse.csr_array((cells["value"].to_numpy(float), places), shape=shape)
        values.sort_indices()
        return Profiles(tuple(samples["sample"]), tuple(features), values)
    # A gene that a study's platform lacks is missing there; one that it has, and no row names, is zero.
    matrix = np.full(shape, np.nan)
    for study, measured in warehouse.view("validated.features").groupby("study")["feature"]:
        rows = np.flatnonzero(samples["study"] == study)
        if len(rows):
            matrix[np.ix_(rows, features.get_indexer(measured))] = 0.0
    for cells in warehouse.frames(f"{prefix} {_CELLS}"):
        matrix[cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["value"].to_numpy()
    return Profiles(tuple(samples["sample"]), tuple(features), matrix)


def _by_name(long: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    wide = long.pivot(index=["study", "sample"], columns="name", values="value")
    return wide.reindex(pd.MultiIndex.from_frame(samples[["study", "sample"]])).reset_index(drop=True)


def _covariates(warehouse: Reader, samples: pd.DataFrame) -> pd.DataFrame:
    wide = _by_name(warehouse.view("validated.covariates"), samples)
    return pd.DataFrame({name: covariate_column(wide[name]) for name in sorted(wide)}, index=samples.index)


def _studies(warehouse: Reader, samples: pd.DataFrame) -> dict[str, StudyFacts]:
    present = set(samples["study"])
    return {
        row["study"]: StudyFacts(
            id=row["study"],
            role=row["role"],
            value_unit=row["value_unit"],
            linked=frozenset(row["linked"]),
            lifted=frozenset(row["lifted"]),
            country=row["country"],
            has_subjects=row["has_subjects"],
            label_of=row["label_of"],
            spoiled_by=tuple(row["spoiled_by"]),
            picture=tuple(row["picture"]),
        )
        for row in warehouse.rows("SELECT * FROM validated.studies ORDER BY study")
        if row["study"] in present
    }


def _doubted(warehouse: Reader) -> frozenset[tuple[str, str]]:
    rows = warehouse.rows("SELECT study, sample FROM validated.samples WHERE doubted")
    return frozenset((row["study"], row["sample"]) for row in rows)


def read_validated(warehouse: Reader, records: ProjectRecords, condition: str) -> Validated:
    """The validated samples that meet `condition`, an SQL expression on `validated.samples`."""
    prefix = f"WITH chosen AS ({_SAMPLES.format(condition=condition)}), features AS ({_FEATURES})"
    columns = f"{', '.join(_TEXT)}, reads::DOUBLE AS reads"
    samples = warehouse.frame(f"{prefix} SELECT {columns} FROM chosen ORDER BY position")
    samples = samples.astype(dict.fromkeys(_TEXT, "str"))
    features = records.config.features
    return Validated(
        kind=features.kind,
        studies=_studies(warehouse, samples),
        samples=samples,
        covariates=_covariates(warehouse, samples),
        profiles=_profiles(warehouse, prefix, samples, KINDS[features.kind].sparse),
        max_features=features.max_features,
        vocabulary=records.vocabulary,
        signature=records.signature,
        batches=_by_name(warehouse.view("validated.batches"), samples),
        doubted=_doubted(warehouse),
    )


def read_fittable(warehouse: Reader, records: ProjectRecords) -> Validated:
    return read_validated(warehouse, records, "has_profile AND label IS NOT NULL")


def with_results(warehouse: Reader, data: Validated, results: Sequence[OutsideResult]) -> Validated:
    def members_of(result: OutsideResult) -> Validated:
        samples = result.members[["study", "sample", "label", "unit", "reads"]]
        studies = _studies(warehouse, samples)
        studies[UNKNOWN_STUDY] = StudyFacts(UNKNOWN_STUDY, "source", "proportions")
        profiles = Profiles(tuple(samples["sample"]), (), np.empty((len(samples), 0)))
        batches = _by_name(warehouse.view("validated.batches"), samples)
        covariates = _covariates(warehouse, samples)
        return Validated(
            data.kind, studies, samples, covariates, profiles, batches=batches, doubted=data.doubted
        )

    return replace(data, results=tuple((result, members_of(result)) for result in results))


def read_all(warehouse: Reader, records: ProjectRecords) -> Validated:
    """Also the samples that lack a label or a profile; `read_sample_details` tells which have none."""
    return read_validated(warehouse, records, "true")


def read_sample_details(warehouse: Reader) -> pd.DataFrame:
    """What analyses have no use for, with the rows of `read_all`."""
    details = warehouse.frame("""
        SELECT v.site, s.accession, s.alias, v.has_profile,
               CASE WHEN v.has_profile THEN t.value_unit END AS value_unit
        FROM validated.samples v JOIN samples s USING (study, sample) JOIN validated.studies t USING (study)
        ORDER BY study, sample""")
    return details.astype(dict.fromkeys(("site", "accession", "alias", "value_unit"), "str"))
