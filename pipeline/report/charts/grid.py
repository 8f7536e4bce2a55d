"""A table of text as a figure."""

import textwrap
from itertools import accumulate
from xml.etree.ElementTree import Element

from cohort_audit.audits.results import Grid
from cohort_audit.pipeline.report import svg
from cohort_audit.pipeline.report.wording import plain

ROW = 19
_CELL = 36  # letters


def grid(chart: Grid, name: str, marks: list[str]) -> svg.Figure:
    """A long cell takes several lines."""
    rows = [[textwrap.wrap(plain(cell), _CELL) for cell in row] for row in (chart.columns, *chart.rows)]
    tops = list(accumulate((ROW * max(1, *map(len, row)) for row in rows), initial=40))
    drawing, x = Element("g"), 1.0
    svg.label(drawing, x, 14, chart.title, font_weight="bold", font_size=13)
    for column in zip(*rows, strict=True):
        for number, cell in enumerate(column):
            for line, text in enumerate(cell):
                weight = "normal" if number else "bold"
                svg.label(drawing, x, tops[number] + ROW * line, text, font_weight=weight)
        x += max((svg.text_width(text) for cell in column for text in cell), default=0) * 1.08 + 16
    width, bottom = max(x, svg.text_width(chart.title, 14)), tops[-1] - 13
    for y in (25, tops[1] - 14, bottom):
        svg.shape(drawing, "path", d=f"M0 {y}H{width:g}", stroke=svg.INK)
    return svg.figure(name, chart.title, drawing, width, bottom + 4, marks)
