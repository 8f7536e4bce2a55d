"""A chart's numbers as CSV, for drawing it again in a journal's style."""

import csv
import io
from collections.abc import Sequence

from cohort_audit.audits.results import Bars, Boxes, Chart, Forest, Grid, Plot
from cohort_audit.registry.spreadsheet import as_cell


def _rows(chart: Chart) -> list[Sequence[object]]:
    if isinstance(chart, Forest | Bars):
        estimates = chart.estimates if isinstance(chart, Forest) else chart.bars
        return [
            ("label", "group", "value", "low", "high"),
            *((e.label, e.group, e.value, e.low, e.high) for e in estimates),
        ]
    if isinstance(chart, Boxes):
        return [
            ("heading", "label", "group", "units", "p10", "p25", "median", "p75", "p90"),
            *((box.heading, box.label, box.group, box.units, *box.percentiles) for box in chart.boxes),
        ]
    if isinstance(chart, Plot):
        points = (
            (series.label, x, y) for series in chart.series for x, y in zip(series.x, series.y, strict=True)
        )
        return [("series", chart.x_label, chart.y_label), *points]
    if isinstance(chart, Grid):
        return [chart.columns, *chart.rows]
    return [
        (chart.value_label, *chart.columns),
        *((name, *row) for name, row in zip(chart.rows, chart.values, strict=True)),
    ]


def has_data(chart: Chart) -> bool:
    heading, *rows = _rows(chart)
    return bool(rows) and len(heading) > (chart.kind == "heatmap")


def as_csv(chart: Chart, marks: list[str]) -> str:
    """The marks get a column, so that simulated numbers say so wherever they go."""
    buffer = io.StringIO()
    for number, row in enumerate(_rows(chart)):
        marked = [*row, "; ".join(marks) if number else "note"] if marks else row
        csv.writer(buffer, lineterminator="\n").writerow(
            as_cell(cell) if isinstance(cell, str) else cell for cell in marked
        )
    return buffer.getvalue()
