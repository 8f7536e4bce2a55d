"""All the figures of a run, each drawn once for the page and for its own file."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from cohort_audit.audits.results import Chart, Estimate, Forest
from cohort_audit.pipeline.report import conclusions, contrasts, digest
from cohort_audit.pipeline.report.charts.data import as_csv, has_data
from cohort_audit.pipeline.report.flow_diagram import flow_diagram
from cohort_audit.pipeline.report.link_graph import link_graph
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.overview import Overview, overview
from cohort_audit.pipeline.report.svg import Figure


@dataclass(frozen=True)
class Summary:
    """Of one contrast, or of a project without any."""

    results: Results
    verdicts: Figure | None
    overview: Overview
    overview_figure: Figure | None


@dataclass(frozen=True)
class Figures:
    flow: Figure
    links: Figure | None
    summaries: list[Summary]
    analyses: list[list[Figure]]
    """In the order of `Results.analyses`."""

    def all(self) -> list[Figure]:
        summaries = [figure for one in self.summaries for figure in (one.verdicts, one.overview_figure)]
        charts = [figure for section in self.analyses for figure in section]
        return [figure for figure in (self.flow, self.links, *summaries, *charts) if figure]


def draw_figures(results: Results) -> Figures:
    marks, drawn = digest.marks(results), Counter[str]()

    def named(chart: Chart, stem: str, contrast: str | None, topic: str = "") -> tuple[Chart, str]:
        name = "-".join(filter(None, map(_slug, (contrast or "", stem, topic))))
        drawn[name] += 1
        titled = chart.model_copy(update={"title": f"{contrast}: {chart.title}"}) if contrast else chart
        return titled, f"{name}-{drawn[name]}" if drawn[name] > 1 else name

    def summary(part: Results) -> Summary:
        contrast = part.contrasts[0].name if part.contrasts else None
        main, forest = overview(part), conclusions.forest(part)
        estimates = [row for row in main.rows if isinstance(row, Estimate)]
        chart = Forest(title="The main AUCs of this run", x_label="AUC (0.5 is chance)", estimates=estimates)
        return Summary(
            part,
            _draw(*named(forest, "verdicts", contrast), marks) if forest.estimates else None,
            main,
            _draw(*named(chart, "overview", contrast), marks, main.rows) if main.rows else None,
        )

    analyses = [
        [
            _draw(*named(chart, one.analysis, one.contrast, chart.title), marks)
            for chart in one.charts
            if has_data(chart)
        ]
        for one in results.analyses
    ]
    links = link_graph(results) if results.links else None
    return Figures(flow_diagram(results), links, list(map(summary, contrasts.parts(results))), analyses)


def _slug(text: str) -> str:
    """A title's words up to its first comma or colon."""
    words = re.findall("[a-z0-9]+", re.split("[,:]", text.lower())[0])
    return "-".join(word for word in words if word not in ("a", "the"))[:60]


def _draw(chart: Chart, name: str, marks: list[str], headed: list[Estimate | str] | None = None) -> Figure:
    # `check` has no chart, and need not load matplotlib.
    from cohort_audit.pipeline.report.charts.draw import draw

    return replace(draw(chart, name, marks, headed), csv=as_csv(chart, marks), tabular=chart.kind == "grid")
