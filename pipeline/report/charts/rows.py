"""Charts with a row for each estimate: forest plots, bars and boxes."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cohort_audit.audits.results import Bars, Boxes, Estimate, Forest
from cohort_audit.pipeline.report import svg
from cohort_audit.pipeline.report.charts import canvas
from cohort_audit.pipeline.report.charts.canvas import COLOURS, MARKERS, WIDTH
from cohort_audit.pipeline.report.wording import interval, point

ROW = 19
MAX_ROWS = 120

Row = Estimate | str
"""Text is a heading for the rows under it."""


def forest(chart: Forest, rows: Sequence[Row] | None = None) -> Axes:
    axes, groups = _row_canvas(chart.title, chart.x_label, chart.estimates if rows is None else rows)
    handles = []
    for position, members in enumerate(groups.values()):
        colour = COLOURS[position % len(COLOURS)]
        _intervals(axes, members, colour)
        handles += axes.plot(
            [estimate.value for estimate in members.values()],
            list(members),
            linestyle="none",
            marker=MARKERS[position % len(MARKERS)],
            markersize=6,
            color=colour,
            markerfacecolor="white" if position % 2 else colour,
            markeredgewidth=1.3,
            clip_on=False,
        )
    if chart.reference is not None:
        axes.axvline(chart.reference, color=svg.MUTED, linestyle="--", linewidth=1, zorder=1)
    if chart.reference == 0.5:
        # A fixed span for AUCs, so that a small difference does not fill the plot.
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, 0.4), max(high, 1.0))
    _group_legend(axes, list(groups), handles)
    return axes


def bars(chart: Bars) -> Axes:
    axes, groups = _row_canvas(chart.title, chart.x_label, chart.bars)
    handles = []
    for position, members in enumerate(groups.values()):
        colour, values = COLOURS[position % len(COLOURS)], [bar.value for bar in members.values()]
        axes.barh(list(members), values, height=0.62, color=colour, alpha=0.55 if len(groups) > 1 else 0.85)
        _intervals(axes, members, svg.INK)
        if len(groups) > 1:
            marker = MARKERS[position % len(MARKERS)]
            handles += axes.plot(values, list(members), linestyle="none", marker=marker, color=colour)
    axes.axvline(0, color=svg.MUTED, linewidth=0.8)
    _group_legend(axes, list(groups), handles)
    return axes


def boxes(chart: Boxes) -> Axes:
    """A study's controls, which are hollow, share a row with its cases."""
    rows: list[Row] = []
    placed = []
    for heading, section in groupby(chart.boxes, lambda box: box.heading):
        rows += [heading] * bool(heading)
        for label, pair in groupby(section, lambda box: box.label):
            placed += [(len(rows), box) for box in pair if len(rows) < MAX_ROWS]
            rows.append(Estimate(label=label, value=0))
    sizes: dict[int, str] = {}
    for y, box in placed:
        sizes[y] = f"{sizes[y]}, {box.units:,} {box.group}" if y in sizes else f"{box.units:,} {box.group}"
    x_label, keys = f"{chart.x_label}; whiskers: 10% to 90%", ["controls", "cases"]
    axes, _ = _row_canvas(chart.title, x_label, rows, sizes, keys, height=24)
    handles = []
    for key, colour, fill, shift in zip(keys, COLOURS, ("white", "#eab99c"), (-0.2, 0.2), strict=False):
        own = [(y + shift, *box.percentiles) for y, box in placed if box.group == key]
        y, low, q1, median, q3, high = np.reshape(own, (-1, 6)).T
        axes.hlines(y, low, high, colour, linewidth=1, zorder=1)
        corners = np.array([[q1, y - 0.15], [q3, y - 0.15], [q3, y + 0.15], [q1, y + 0.15]]).transpose(
            2, 0, 1
        )
        axes.add_collection(PolyCollection(list(corners), facecolor=fill, edgecolor=colour, zorder=2))
        axes.vlines(median, y - 0.17, y + 0.17, colour, linewidth=2.2, zorder=3)
        handles.append(Line2D([], [], color=colour, linewidth=1, marker="s", markerfacecolor=fill))
    canvas.legend(axes, keys, handles)
    return axes


def _legend_labels(groups: Sequence[str]) -> list[str]:
    return [group or "other" for group in groups[: len(MARKERS)]] if len(groups) > 1 else []


def _group_legend(axes: Axes, groups: Sequence[str], handles: Sequence[Line2D]) -> None:
    labels = _legend_labels(groups)
    canvas.legend(axes, labels, handles[: len(labels)])


def _intervals(axes: Axes, members: dict[int, Estimate], colour: str) -> None:
    spans = [(y, e.low, e.high) for y, e in members.items() if e.low is not None and e.high is not None]
    xs = [x for _, low, high in spans for x in (low, high, math.nan)]
    axes.plot(xs, [y for y, _, _ in spans for _ in range(3)], color=colour, linewidth=1.4)


def _row_canvas(
    title: str,
    x_label: str,
    rows: Sequence[Row],
    figures: dict[int, str] | None = None,
    keys: Sequence[str] = (),
    height: int = ROW,
) -> tuple[Axes, dict[str, dict[int, Estimate]]]:
    """Axes with each row's name at the left and its figures at the right; and the rows by group."""
    if len(rows) > MAX_ROWS:
        title, rows = f"{title} (first {MAX_ROWS} of {len(rows):,} rows)", rows[:MAX_ROWS]
    estimates = {y: row for y, row in enumerate(rows) if isinstance(row, Estimate)}
    groups: dict[str, dict[int, Estimate]] = {}
    for y, estimate in estimates.items():
        groups.setdefault(estimate.group, {})[y] = estimate
    names = {y: svg.fitted(estimate.label, 270) for y, estimate in estimates.items()}
    figures = figures or {
        y: point(e) + (f" ({interval(e)})" if interval(e) else "") for y, e in estimates.items()
    }
    indent = 11 if len(estimates) < len(rows) else 1
    left = max(map(svg.text_width, names.values()), default=0) + indent + 10
    right = max((svg.text_width(text, 11) for text in figures.values()), default=0) + 10
    width = max(WIDTH, left + right + (330 if indent > 1 or keys else 170))
    below = 42 + canvas.legend_height(keys or _legend_labels(list(groups)))
    axes = canvas.blank(title, height * len(rows) + 8, left=left, right=right, below=below, width=width)
    axes.set(ylim=(len(rows) - 0.3, -0.7), yticks=[])
    # Under the middle of the axis, unless it would then run off the figure.
    x_label = svg.fitted(x_label, width)
    half = svg.text_width(x_label) / 2
    middle = min(max((left + width - right) / 2, half), width - half)
    canvas.write(canvas.page(axes), middle, below - 34, x_label, ha="center")
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(int((width - left - right) / 42), steps=[1, 2, 2.5, 5, 10]))
    axes.grid(axis="x")

    span = width - left - right
    beside = {"transform": axes.get_yaxis_transform(), "va": "center"}
    for y, row in enumerate(rows):
        if isinstance(row, str):
            axes.text((1 - left) / span, y + 0.1, svg.fitted(row, width * 0.85), beside, weight="bold")
        else:
            axes.text((indent - left) / span, y, names[y], beside)
            axes.text(1 + 10 / span, y, figures[y], beside, size=11, color=svg.MUTED)
    return axes, groups
