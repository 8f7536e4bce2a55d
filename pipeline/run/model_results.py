"""A run's model results, fresh from the analyses or kept from the last run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cohort_audit.audits.results import Metric, Section, Verdict
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.report.model import Results
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.writing import stored_results

if TYPE_CHECKING:
    from cohort_audit.pipeline.run.analyses import Audit


@dataclass(frozen=True)
class ModelResults:
    sections: list[Section] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Fits, their members, predictions and metrics."""
    analysis_tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    quick: bool = False
    kept: bool = False
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def studies_used(self) -> set[str]:
        """Those that some fit learned from or scored, or that some figure or table describes.

        A review uses the project's model only to measure inflation; its other looks are the results' own.
        """
        if not self.tables:
            return set()
        fits, metrics, sets = (self.tables[name] for name in ("fits", "metrics", "member_sets"))
        ours = fits[(fits["analysis"] != "review") | (fits["scope"] == "inflation")]
        rows = sets.loc[sets["member_set"].isin(ours.merge(self.tables["fit_members"])["member_set"]), "row"]
        fitted = self.tables["fit_rows"]["study"].iloc[rows.unique()]
        # `markers` reads labels without a fit, and may give a study no figure of its own.
        tabled = [
            table["study"].unique()
            for name, table in self.analysis_tables.items()
            if "study" in table and name != "review_scores"
        ]
        return {*fitted, *metrics.loc[metrics["analysis"] != "review", "cohort"]}.union(*tabled)

    @property
    def reviewed(self) -> bool:
        return any(section.analysis == "review" and not section.skipped for section in self.sections)


def from_audit(audit: "Audit", data: Validated, quick: bool) -> ModelResults:
    sets = audit.member_sets
    metrics = [metric.model_dump() for section in audit.sections for metric in section.metrics]
    members = {
        "member_set": pd.Categorical.from_codes(
            np.repeat(np.arange(len(sets)), [len(rows) for rows in sets.values()]),
            pd.Index(sets, dtype="str"),
        ),
        "row": np.concatenate([np.empty(0, np.int32), *sets.values()], dtype=np.int32),
    }
    tables = {
        "fit_rows": data.samples[["study", "sample"]].assign(row=data.samples.index),
        "fits": audit.fits,
        "fit_members": audit.fit_members,
        "member_sets": pd.DataFrame(members),
        "predictions": audit.predictions,
        "metrics": pd.DataFrame(metrics, columns=list(Metric.model_fields))
        .astype({"value": float})
        .drop(columns="caveats"),
        "verdicts": pd.DataFrame(
            [v.model_dump() | {"baselines": ", ".join(v.baselines)} for v in audit.verdicts],
            columns=list(Verdict.model_fields),
        ),
    }
    return ModelResults(audit.sections, tables, audit.tables, quick, verdicts=audit.verdicts)


def kept_results(warehouse_file: Path, fingerprint: str) -> ModelResults:
    """The last run's results if its inputs were these, else none."""
    if not warehouse_file.exists():
        return ModelResults()
    with open_warehouse(warehouse_file) as warehouse:
        run = warehouse.run
        if run["fingerprint"] != fingerprint:
            return ModelResults()
        last = Results.model_validate_json(run["results"])
        if not last.analyses:
            return ModelResults()
        return ModelResults(
            last.analyses, *stored_results(warehouse), quick=last.quick, kept=True, verdicts=last.verdicts
        )
