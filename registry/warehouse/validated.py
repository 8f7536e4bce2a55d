"""The only way from the warehouse to a model: the `validated.*` views, read into values."""

from collections import defaultdict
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
from cohort_audit.registry.warehouse.reading import Reader, literal, quoted

_SAMPLES = """
    SELECT *, (row_number() OVER (ORDER BY study, sample) - 1)::INTEGER AS position
    FROM {view} WHERE {condition}"""
_IN_CONTRAST = """(
    SELECT s.* REPLACE (c.label AS label), c."group"
    FROM validated.samples s JOIN validated.contrast_samples c USING (study, sample)
    WHERE contrast = {name})"""
_COMPARED = "label IN ('case', 'control')"
_FEATURES = """
    SELECT feature, (row_number() OVER (ORDER BY feature) - 1)::INTEGER AS position
    FROM (SELECT DISTINCT feature FROM validated.features WHERE study IN (SELECT study FROM chosen))"""
_CELLS = """
    SELECT chosen.position AS "row", features.position AS "column", coalesce(value, 'NaN'::DOUBLE) AS value
    FROM validated.profiles JOIN chosen USING (study, sample) JOIN features USING (feature)"""
_TEXT = ("study", "sample", "role", "label", "unit", "subject", "specimen")


def _profiles(warehouse: Reader, prefix: str, samples: pd.DataFrame, is_sparse: bool) -> Profiles:
    features = pd.Index(warehouse.frame(f"{prefix} FROM features ORDER BY position")["feature"])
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


def _facts(contrast: str, fact: str) -> str:
    return f"FROM validated.contrast_facts WHERE contrast = {literal(contrast)} AND fact = '{fact}'"


def _by_name(warehouse: Reader, view: str, samples: pd.DataFrame, barred: str) -> pd.DataFrame:
    long = warehouse.frame(f"FROM validated.{view} ANTI JOIN ({barred}) USING (study, name)")
    wide = long.pivot(index=["study", "sample"], columns="name", values="value")
    return wide.reindex(pd.MultiIndex.from_frame(samples[["study", "sample"]])).reset_index(drop=True)


def _covariates(warehouse: Reader, samples: pd.DataFrame, contrast: str) -> pd.DataFrame:
    wide = _by_name(warehouse, "covariates", samples, _facts(contrast, "no covariate"))
    return pd.DataFrame({name: covariate_column(wide[name]) for name in sorted(wide)}, index=samples.index)


def _batches(warehouse: Reader, samples: pd.DataFrame, contrast: str) -> pd.DataFrame:
    return _by_name(warehouse, "batches", samples, _facts(contrast, "no batch"))


def _named(warehouse: Reader, contrast: str, fact: str) -> dict[str | None, dict[str, tuple[str, ...]]]:
    """By the group that they are against, if any; then by study."""
    found: dict[str | None, dict[str, tuple[str, ...]]] = defaultdict(dict)
    query = f"SELECT against, study, list(DISTINCT name ORDER BY name) AS names {_facts(contrast, fact)}"
    for row in warehouse.rows(f"{query} GROUP BY ALL"):
        found[row["against"]][row["study"]] = tuple(row["names"])
    return found


def _studies(warehouse: Reader, samples: pd.DataFrame, contrast: str) -> dict[str, StudyFacts]:
    present = set(samples["study"])
    spoiled, picture = (_named(warehouse, contrast, fact)[None] for fact in ("spoiled by", "picture"))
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
            spoiled_by=tuple(sorted({*row["spoiled_by"], *spoiled.get(row["study"], ())})),
            picture=picture.get(row["study"], tuple(row["picture"])),
            overlap_known=row["overlap_known"],
        )
        for row in warehouse.rows("SELECT * FROM validated.studies ORDER BY study")
        if row["study"] in present
    }


def _chosen(contrast: str, condition: str) -> str:
    view = _IN_CONTRAST.format(name=literal(contrast)) if contrast else "validated.samples"
    return _SAMPLES.format(view=view, condition=condition)


def read_validated(
    warehouse: Reader, records: ProjectRecords, condition: str, contrast: str = ""
) -> Validated:
    """The validated samples that meet `condition`, an SQL expression on `validated.samples`.

    In a contrast, the label is `case`, `control` or `other`.
    """
    prefix = f"WITH chosen AS ({_chosen(contrast, condition)}), features AS ({_FEATURES})"
    text = [*_TEXT, "group"] if contrast else _TEXT
    columns = f"{', '.join(map(quoted, text))}, reads::DOUBLE AS reads"
    samples = warehouse.frame(f"{prefix} SELECT {columns} FROM chosen ORDER BY position")
    samples = samples.astype(dict.fromkeys(text, "str"))
    features, spoiled = records.config.features, _named(warehouse, contrast, "spoiled by")
    left_out = warehouse.rows(f"SELECT name {_facts(contrast, 'leaves out')} ORDER BY name")
    doubted = warehouse.rows("SELECT study, sample FROM validated.samples WHERE doubted")
    return Validated(
        kind=features.kind,
        studies=_studies(warehouse, samples, contrast),
        samples=samples,
        covariates=_covariates(warehouse, samples, contrast),
        profiles=_profiles(warehouse, prefix, samples, KINDS[features.kind].sparse),
        max_features=features.max_features,
        vocabulary=records.vocabulary,
        signature=records.signature,
        batches=_batches(warehouse, samples, contrast),
        doubted=frozenset((row["study"], row["sample"]) for row in doubted),
        left_out={row["name"]: spoiled[row["name"]] for row in left_out},
        usual=(samples["label"] != "other").to_numpy() if contrast else None,
    )


def read_fittable(warehouse: Reader, records: ProjectRecords, contrast: str = "") -> Validated:
    return read_validated(warehouse, records, f"has_profile AND {_COMPARED}", contrast)


def with_results(warehouse: Reader, data: Validated, results: Sequence[OutsideResult]) -> Validated:
    def members_of(result: OutsideResult) -> Validated:
        samples = result.members[["study", "sample", "label", "unit", "reads"]]
        studies = _studies(warehouse, samples, result.contrast)
        studies[UNKNOWN_STUDY] = StudyFacts(UNKNOWN_STUDY, "source", "proportions")
        profiles = Profiles(tuple(samples["sample"]), (), np.empty((len(samples), 0)))
        batches, covariates = (read(warehouse, samples, result.contrast) for read in (_batches, _covariates))
        return Validated(
            data.kind, studies, samples, covariates, profiles, batches=batches, doubted=data.doubted
        )

    return replace(data, results=tuple((result, members_of(result)) for result in results))


def read_all(
    warehouse: Reader, records: ProjectRecords, contrast: str = ""
) -> tuple[Validated, pd.DataFrame]:
    """Also the samples that lack a label or a profile; and, row for row, what analyses have no use for."""
    condition = _COMPARED if contrast else "true"
    details = warehouse.frame(f"""
        SELECT v.site, s.accession, s.alias, v.has_profile,
               CASE WHEN v.has_profile THEN t.value_unit END AS value_unit
        FROM ({_chosen(contrast, condition)}) v JOIN samples s USING (study, sample)
        JOIN validated.studies t USING (study) ORDER BY study, sample""")
    details = details.astype(dict.fromkeys(("site", "accession", "alias", "value_unit"), "str"))
    return read_validated(warehouse, records, condition, contrast), details
