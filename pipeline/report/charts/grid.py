"""A table of text as a figure."""

from xml.etree.ElementTree import Element

from cohort_audit.audits.results import Grid
from cohort_audit.pipeline.report import svg

ROW = 19


def grid(chart: Grid, name: str, marks: list[str]) -> svg.Figure:
    rows = [[svg.fitted(cell, 300) for cell in row] for row in (chart.columns, *chart.rows)]
    drawing, x = Element("g"), 1.0
    svg.label(drawing, x, 14, chart.title, font_weight="bold", font_size=13)
    for column in zip(*rows, strict=True):
        for number, cell in enumerate(column):
            svg.label(drawing, x, 40 + ROW * number, cell, font_weight="normal" if number else "bold")
        x += max(map(svg.text_width, column)) * 1.08 + 16
    width, bottom = max(x, svg.text_width(chart.title, 14)), 27 + ROW * len(rows)
    for y in (25, 45, bottom):
        svg.shape(drawing, "path", d=f"M0 {y}H{width:g}", stroke=svg.INK)
    return svg.figure(name, chart.title, drawing, width, bottom + 4, marks)
