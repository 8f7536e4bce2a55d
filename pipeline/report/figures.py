"""All the figures of a run, each drawn once for the page and for its own file."""

import re
from dataclasses import dataclass, replace

from cohort_audit.audits.results import Bars, Chart, Estimate, Forest, Plot
from cohort_audit.pipeline.report import conclusions, digest
from cohort_audit.pipeline.report.charts.data import as_csv
from cohort_audit.pipeline.report.flow_diagram import flow_diagram
from cohort_audit.pipeline.report.link_graph import link_graph
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.overview import overview
from cohort_audit.pipeline.report.svg import Figure


@dataclass(frozen=True)
class Figures:
    flow: Figure
    links: Figure | None
    verdicts: Figure | None
    overview: Figure | None
    analyses: list[list[Figure]]
    """In the order of `Results.analyses`."""

    def all(self) -> list[Figure]:
        charts = [figure for section in self.analyses for figure in section]
        return [figure for figure in (self.flow, self.links, self.verdicts, self.overview, *charts) if figure]


def draw_figures(results: Results) -> Figures:
    marks = digest.marks(results)
    summary = None
    if rows := overview(results).rows:
        estimates = [row for row in rows if isinstance(row, Estimate)]
        chart = Forest(title="The main AUCs of this run", x_label="AUC (0.5 is chance)", estimates=estimates)
        summary = _draw(chart, "overview", marks, rows)
    analyses = []
    drawn: dict[str, int] = {}
    for section in results.analyses:
        stem = re.sub(r"[^a-z0-9]+", "_", section.analysis.lower())[:40]
        figures = []
        for section_chart in filter(_has_data, section.charts):
            drawn[stem] = drawn.get(stem, 0) + 1
            figures.append(_draw(section_chart, f"{stem}-{drawn[stem]}", marks))
        analyses.append(figures)
    links, forest = link_graph(results) if results.links else None, conclusions.forest(results)
    return Figures(
        flow_diagram(results), links, _draw(forest, "verdicts", marks) if forest else None, summary, analyses
    )


def _draw(chart: Chart, name: str, marks: list[str], headed: list[Estimate | str] | None = None) -> Figure:
    from cohort_audit.pipeline.report.charts.draw import (
        draw,  # `check` has no chart, and need not load matplotlib
    )

    return replace(draw(chart, name, marks, headed), csv=as_csv(chart, marks), tabular=chart.kind == "grid")


def _has_data(chart: Chart) -> bool:
    if isinstance(chart, Forest):
        return bool(chart.estimates)
    if isinstance(chart, Bars):
        return bool(chart.bars)
    if isinstance(chart, Plot):
        return any(series.x for series in chart.series)
    return bool(chart.rows and chart.columns)
