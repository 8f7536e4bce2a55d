"""Great Expectations: a second, independent gate on what the warehouse publishes."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.findings import Finding
from cohort_audit.contracts.kinds import KINDS

_MAX_SAMPLES_NAMED = 1000  # more would only slow the report


class Suite(NamedTuple):
    name: str
    frame: pd.DataFrame
    expectations: Sequence[Mapping[str, Any]]
    """As Great Expectations saves them: each a `type` and its `kwargs`."""


def _expect(kind: str, **kwargs: Any) -> dict[str, Any]:
    return {"type": f"expect_{kind}", "kwargs": kwargs}


def _filled(column: str, kind: str, **kwargs: Any) -> list[dict[str, Any]]:
    # A check on values passes nulls, so each comes with its own not-null check.
    return [_expect("column_values_to_not_be_null", column=column), _expect(kind, column=column, **kwargs)]


def on_samples(rows_read: int) -> list[dict[str, Any]]:
    """Every input row is there once, and has an exclusion exactly if it is excluded."""
    return [
        _expect("table_row_count_to_equal", value=rows_read),
        _expect("compound_columns_to_be_unique", column_list=["study", "sample"]),
        *_filled("status", "column_values_to_be_in_set", value_set=["validated", "excluded", "blocked"]),
        _expect("column_pair_values_to_be_equal", column_A="is_excluded", column_B="has_exclusion"),
    ]


def on_validated(project: ProjectFile, rows_validated: int, groups: list[str]) -> list[dict[str, Any]]:
    """Each validated sample is eligible, has evidence for its label, and has values if it has a profile."""
    site, min_reads = project.eligibility.site, max(project.eligibility.min_reads, 1)
    lowest = _expect("column_values_to_be_between", column="lowest_value", min_value=0, strict_min=True)
    return [
        _expect("table_row_count_to_equal", value=rows_validated),
        _expect("column_values_to_not_be_null", column="unit"),
        _expect("column_values_to_be_in_set", column="label", value_set=groups),
        _expect("column_values_to_be_in_set", column="label_has_evidence", value_set=[True]),
        _expect("column_values_to_be_between", column="reads", min_value=min_reads),
        _expect("column_pair_values_to_be_equal", column_A="has_profile", column_B="has_values"),
        *(_filled("site", "column_values_to_be_in_set", value_set=[site]) if site else []),
        *([lowest] if "abundances" in KINDS[project.features.kind].traits else []),
    ]


def found_as_required() -> list[dict[str, Any]]:
    """For a founding contract, and for `[expect]` counted again from the views."""
    return [
        _expect("column_values_to_not_be_null", column="found"),
        _expect("column_pair_values_to_be_equal", column_A="found", column_B="required"),
    ]


def _failures(suite: Suite, result: Any) -> Iterator[Finding]:
    config = result.expectation_config
    arguments = {key: value for key, value in config.kwargs.items() if key != "batch_id"}
    what = f"{suite.name}: {config.type}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})"
    # A crash looks like a failure but for this, which is one record or one for each metric.
    records = [result.exception_info, *(result.exception_info or {}).values()]
    crashes = [info["exception_message"] for info in records if _raised(info)]
    if crashes:
        yield Finding(None, None, f"{what} cannot run: {crashes[0]}", published=f"{what} cannot run")
        return
    rows = suite.frame.loc[result.result.get("partial_unexpected_index_list") or []]
    if rows.empty or "study" not in rows:
        yield Finding(
            None, None, f"{what} fails", detail=f"Observed: {result.result.get('observed_value', '')}"
        )
        return
    count = result.result["unexpected_count"]
    for row in rows.to_dict("records"):
        yield Finding(
            row["study"], row.get("sample"), f"{what} fails on {count:,} of {len(suite.frame):,} rows"
        )


def _raised(info: Any) -> bool:
    return hasattr(info, "keys") and "raised_exception" in info and bool(info["raised_exception"])


def suite_findings(suites: Sequence[Suite]) -> list[Finding]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    with warnings.catch_warnings(action="ignore"):
        import great_expectations as gx
        from great_expectations.data_context.types import base
        from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

        config = base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=base.ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas("warehouse").add_dataframe_asset("view")
        definition = asset.add_batch_definition_whole_dataframe("whole")
        detail = {"result_format": "SUMMARY", "partial_unexpected_count": _MAX_SAMPLES_NAMED}
        findings: list[Finding] = []
        for suite in suites:
            try:
                expectations = [
                    ExpectationConfiguration(
                        type=entry["type"], kwargs=entry.get("kwargs", {})
                    ).to_domain_obj()
                    for entry in suite.expectations
                ]
                batch = definition.get_batch({"dataframe": suite.frame})
                outcome = batch.validate(gx.ExpectationSuite("suite", expectations), result_format=detail)
            except Exception as error:  # a user's suite can fail to load in any way, and that is a finding
                findings.append(Finding(None, None, f"{suite.name} cannot run: {error}"))
                continue
            findings += [
                f for result in outcome.results if not result.success for f in _failures(suite, result)
            ]
    return findings
