"""From a chart's description to its figure."""

import warnings
from collections.abc import Sequence

import matplotlib.style

from cohort_audit.audits.results import Bars, Boxes, Chart, Forest, Grid, Plot
from cohort_audit.pipeline.report import svg
from cohort_audit.pipeline.report.charts import plots, rows
from cohort_audit.pipeline.report.charts.canvas import STYLE, to_figure
from cohort_audit.pipeline.report.charts.grid import grid


def draw(chart: Chart, name: str, marks: list[str], headed: Sequence[rows.Row] | None = None) -> svg.Figure:
    """`headed` gives a forest plot's estimates with headings between them."""
    if isinstance(chart, Grid):
        return grid(chart, name, marks)
    # "default" first, so that the user's matplotlibrc changes nothing.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text is written as text, so the reader's fonts supply the glyphs.
        warnings.filterwarnings(
            "ignore", message="Glyph .* missing from|Matplotlib currently does not support"
        )
        if isinstance(chart, Forest):
            axes = rows.forest(chart, headed)
        elif isinstance(chart, Bars):
            axes = rows.bars(chart)
        elif isinstance(chart, Boxes):
            axes = rows.boxes(chart)
        elif isinstance(chart, Plot):
            axes = plots.plot(chart)
        else:
            axes = plots.heat_map(chart)
        return to_figure(axes, name, chart.title, marks)
