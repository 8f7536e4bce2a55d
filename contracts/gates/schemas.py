"""pandera schemas: the rows that may cross each boundary, generated from the project's declarations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pandera.pandas as pandera
from pandera.config import ValidationDepth, config_context

from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.findings import Finding

Check, Column, Schema = pandera.Check, pandera.Column, pandera.DataFrameSchema
_KEY = ["study", "sample"]
_NOT_EMPTY = Check(lambda frame: len(frame) > 0, name="at least one row")
_MAX_REPORTED = 1000  # failures; more would only slow the report


def registered_samples(groups: list[str]) -> pandera.DataFrameSchema:
    """From the rules into the warehouse."""
    columns = {
        "study": Column(),
        "sample": Column(),
        "status": Column(checks=Check.isin(["validated", "excluded", "blocked"])),
        "label": Column(checks=Check.isin(groups), nullable=True),
        "reads": Column(float, Check.ge(0), nullable=True),
        "unit": Column(),
    }
    return Schema(columns, unique=_KEY, name="samples")


def validated_samples(
    project: ProjectFile, labelled_studies: list[str], groups: list[str]
) -> pandera.DataFrameSchema:
    """Out of the warehouse, towards a model."""
    site = project.eligibility.site
    columns = {
        "study": Column(),
        "sample": Column(),
        "role": Column(checks=Check.isin(["source", "benchmark"])),
        "label": Column(checks=Check.isin(groups), nullable=True),
        "unit": Column(),
        "site": Column(checks=Check.equal_to(site)) if site else Column(nullable=True),
        "reads": Column(checks=Check.ge(max(project.eligibility.min_reads, 1)), nullable=True),
    }
    labelled = Check(
        lambda frame: bool(frame.loc[frame["study"].isin(labelled_studies), "label"].notna().all()),
        name="a label wherever the study declares one",
    )
    return Schema(columns, [_NOT_EMPTY, labelled], unique=_KEY, name="validated.samples")


def found_as_required(name: str) -> pandera.DataFrameSchema:
    """For a founding contract."""
    holds = Check(lambda frame: frame["found"] == frame["required"], name="found as required")
    return Schema({"study": Column(), "found": Column(), "required": Column()}, [holds], name=name)


def metrics() -> pandera.DataFrameSchema:
    """From the analyses into the warehouse."""
    key = ["analysis", "cohort", "metric", "variant"]
    columns = {**{name: Column() for name in key}, "value": Column(float, Check(np.isfinite, name="finite"))}
    return Schema(columns, unique=[*key, "contrast"], name="metrics")


def schema_findings(schema: pandera.DataFrameSchema, frame: pd.DataFrame) -> Iterator[Finding]:
    try:
        # Forced on: an environment variable could otherwise switch all validation off.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema.validate(frame, lazy=True)
    except pandera.errors.SchemaErrors as errors:
        cases = errors.failure_cases.drop_duplicates(["check", "index"]).head(_MAX_REPORTED)
        for column, check, index in cases[["column", "check", "index"]].itertuples(index=False):
            named = pd.notna(index) and set(_KEY) <= set(frame.columns)
            study, sample = frame.loc[index, _KEY] if named else (None, None)
            subject = column if pd.notna(column) else "the table"
            yield Finding(
                study,
                sample if pd.notna(sample) else None,
                f"pandera schema {schema.name}: {subject} fails {check}",
            )
