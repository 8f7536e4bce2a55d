"""A run's model results, fresh from the analyses or kept from the last run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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


class Part(NamedTuple):
    """Some analyses of one contrast, whose name is "" in a project without [[contrasts]]."""

    contrast: str
    data: Validated
    audit: "Audit"


def _named(table: pd.DataFrame, contrast: str) -> pd.DataFrame:
    """A fit's name starts with its contrast's, so that `analysis` and `fit` still make its key."""
    return table.assign(fit=f"{contrast}/" + table["fit"]) if contrast and "fit" in table else table


def _marked(table: pd.DataFrame, contrast: str) -> pd.DataFrame:
    return _named(table, contrast).assign(contrast=pd.Series(contrast or None, table.index, dtype="string"))


def _fit_tables(parts: Sequence[Part]) -> dict[str, pd.DataFrame]:
    """Each part's rows follow the last's."""
    tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
    sets, start = dict[str, np.ndarray](), 0
    for contrast, data, audit in parts:
        sets |= {f"{start}:{name}": rows + start for name, rows in audit.member_sets.items()}
        members = audit.fit_members.assign(member_set=f"{start}:" + audit.fit_members["member_set"])
        scores = audit.predictions.assign(row=audit.predictions["row"] + start)
        tables["fit_rows"].append(data.samples[["study", "sample"]].assign(row=data.samples.index + start))
        tables["fits"].append(_marked(audit.fits, contrast))
        tables["fit_members"].append(_named(members, contrast))
        tables["predictions"].append(_named(scores, contrast))
        start += len(data.samples)
    codes = np.repeat(np.arange(len(sets)), [len(rows) for rows in sets.values()])
    member_sets = {
        "member_set": pd.Categorical.from_codes(codes, pd.Index(sets, dtype="str")),
        "row": np.concatenate([np.empty(0, np.int32), *sets.values()], dtype=np.int32),
    }
    stacked = {name: pd.concat(own, ignore_index=True) for name, own in tables.items()}
    return stacked | {"member_sets": pd.DataFrame(member_sets)}


def from_audits(parts: Sequence[Part], quick: bool, times: int = 1) -> ModelResults:
    """All their verdicts are one family, which counts `times` over."""
    from cohort_audit.audits.evaluation.verdicts import Question, judge

    sections, questions, own_tables = [], [], defaultdict(list)
    for contrast, data, audit in parts:
        mark = {"contrast": contrast or None}
        for section in audit.sections:
            marked = [metric.model_copy(update=mark) for metric in section.metrics]
            sections.append(section.model_copy(update={**mark, "metrics": marked}))
        asked = audit.questions
        if contrast and data.samples.empty and not asked:
            asked = [Question("signal", "all", None, "no study has profiles of both its sides")]
        questions += [replace(question, contrast=contrast or None) for question in asked]
        for name, table in audit.tables.items():
            own_tables[name].append(_marked(table, contrast))
    verdicts = judge(questions, times)
    metrics = [metric.model_dump() for section in sections for metric in section.metrics]
    tables = _fit_tables(parts) | {
        "metrics": pd.DataFrame(metrics, columns=list(Metric.model_fields))
        .astype({"value": float})
        .drop(columns="caveats"),
        "verdicts": pd.DataFrame(
            [v.model_dump() | {"baselines": ", ".join(v.baselines)} for v in verdicts],
            columns=list(Verdict.model_fields),
        ),
    }
    stacked = {name: pd.concat(own, ignore_index=True) for name, own in sorted(own_tables.items())}
    return ModelResults(sections, tables, stacked, quick, verdicts=verdicts)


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
