"""The main AUCs of a run in one forest plot, each beside what simpler predictors achieve."""

from dataclasses import dataclass

from cohort_audit.audits.results import OF_THE_VERDICT, WITHHELD, Estimate, Metric
from cohort_audit.pipeline.report import digest
from cohort_audit.pipeline.report.digest import MAIN, headline_metrics
from cohort_audit.pipeline.report.model import Results

BASELINES = {"covariates": "covariates alone", "study": "study identity alone", "depth": "depth alone"}
INTERNAL, EXTERNAL, BASELINE = "internal estimate", "external estimate", "baseline"
MAX_STUDIES = 12


@dataclass(frozen=True)
class Overview:
    rows: list[Estimate | str]
    """Each analysis's title, then its estimates."""
    notes: list[str]
    """Numbered from 1, as the rows cite them."""
    omitted: int
    """AUCs left out for space."""

    @property
    def has_baselines(self) -> bool:
        return any(isinstance(row, Estimate) and row.group == BASELINE for row in self.rows)


def overview(results: Results) -> Overview:
    roles = {study.id: study.role for study in results.studies}
    sections = {section.analysis: section for section in results.analyses}
    rivals = (
        {metric.key: metric for metric in sections["baselines"].metrics} if "baselines" in sections else {}
    )
    rows: list[Estimate | str] = []
    notes: dict[str, int] = {}
    omitted, withheld = 0, digest.withheld(results)
    also = ", with the withheld" if withheld else ""

    def add(name: str, metric: Metric, group: str) -> None:
        cited = [
            notes.setdefault(caveat.text, len(notes) + 1)
            for caveat in metric.caveats
            if caveat.text != OF_THE_VERDICT
        ]
        name += f" {sorted(cited)}" if cited else ""
        rows.append(Estimate(label=name, value=metric.value, low=metric.low, high=metric.high, group=group))

    for section in (sections[analysis] for analysis in MAIN if analysis in sections):
        aucs = headline_metrics(section)
        studies = [metric for metric in aucs if metric.cohort in roles]
        omitted += len(studies[MAX_STUDIES:])
        # For `transfer`, `all` joins the scores of different fits, and so is no model's AUC.
        whole = [
            m for m in aucs if m.cohort not in roles and (m.cohort, section.analysis) != ("all", "transfer")
        ]
        judged = [metric for metric in whole if metric.metric != "auc"]
        shown = judged + studies[:MAX_STUDIES] + [metric for metric in whole if metric not in judged]
        rows += [section.title] if shown else []
        for metric in shown:
            name = {"all": f"All pairs{also}", "macro": f"Mean{also or ' over studies'}"}.get(metric.cohort)
            name = name or metric.cohort + WITHHELD * (metric.cohort in withheld)
            if metric in judged:
                add("The verdict's figure", metric, _scope(metric, None))
                continue
            add(name, metric, _scope(metric, roles.get(metric.cohort)))
            for baseline, rival in _baselines(metric, rivals):
                add(f"– {baseline}", rival, BASELINE)
    return Overview(rows, list(notes), omitted)


def _scope(metric: Metric, role: str | None) -> str:
    if metric.analysis == "signature":
        return INTERNAL if role == "source" or metric.cohort == "all" else EXTERNAL
    return INTERNAL if metric.analysis in ("pooled", "within") else EXTERNAL


def _baselines(metric: Metric, rivals: dict[str, Metric]) -> list[tuple[str, Metric]]:
    """Those fitted on the same splits: all of them for the pooled AUC, else the strongest."""
    prefix = f"baselines/{metric.cohort}/auc/" + (
        "" if metric.analysis == "pooled" else f"{metric.analysis}: "
    )
    found = [
        (name, rivals[prefix + variant]) for variant, name in BASELINES.items() if prefix + variant in rivals
    ]
    found.sort(key=lambda entry: -entry[1].value)
    return found if metric.analysis == "pooled" else found[:1]
