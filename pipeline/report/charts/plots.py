"""Charts on two axes: lines, curves, points, histograms and heat maps."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cohort_audit.audits.results import HeatMap, Plot, Series
from cohort_audit.pipeline.report import svg
from cohort_audit.pipeline.report.charts import canvas
from cohort_audit.pipeline.report.charts.canvas import COLOURS, DASHES, MARKERS, WIDTH
from cohort_audit.pipeline.report.wording import plain

PLOT_HEIGHT = 230
MAX_VECTOR_POINTS = 1500
MAX_ROWS, MAX_COLUMNS = 60, 30
MAX_NUMBERED_CELLS = 320

Style = dict[str, Any]


def plot(chart: Plot) -> Axes:
    named, others = chart.series[: len(COLOURS)], chart.series[len(COLOURS) :]
    labels = [series.label for series in named] + [f"{len(others):,} more"] * bool(others)
    if not any(labels):
        labels = []
    y_lines = textwrap.wrap(plain(chart.y_label), 38, max_lines=2, placeholder="…")
    left = 46 + 14 * len(y_lines)
    axes = canvas.blank(
        chart.title, PLOT_HEIGHT, left=left, right=18, below=42 + canvas.legend_height(labels)
    )
    handles = [_draw(axes, chart, series, position) for position, series in enumerate(named)]
    for series in others:
        _draw(axes, chart, series, 0).set(color=svg.RULE, markeredgecolor=svg.RULE, zorder=1.5, linewidth=0.8)
    canvas.legend(axes, labels, [*handles, Line2D([], [], color=svg.RULE)][: len(labels)])
    axes.set(xlabel=svg.fitted(chart.x_label, WIDTH - 60), ylabel="\n".join(y_lines))
    axes.grid()
    if chart.style == "steps":
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    if chart.log_x and any(x > 0 for series in chart.series for x in series.x):
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    _reference_lines(axes, chart)
    return axes


def _draw(axes: Axes, chart: Plot, series: Series, position: int) -> Line2D:
    x, y = np.array(series.x), np.array(series.y)
    if chart.style == "steps" and len(x):
        # Down to zero at both ends, so that the outer bins have their full width.
        step = np.diff(x).min() if len(x) > 1 else 0.01
        x, y = np.r_[x[0] - step, x, x[-1] + step], np.r_[0, y, 0]
        if len(chart.series) <= 3:
            axes.fill_between(x, y, step="mid", color=COLOURS[position], alpha=0.12, linewidth=0)
    is_cloud = chart.style == "points" and sum(len(one.x) for one in chart.series) > 100
    (line,) = axes.plot(
        x,
        y,
        color=COLOURS[position],
        linewidth=1.5,
        linestyle="none" if chart.style == "points" else DASHES[position],
        drawstyle="steps-mid" if chart.style == "steps" else "default",
        marker=MARKERS[position] if chart.style in ("lines", "points") else "none",
        markersize=3 if is_cloud else 5,
        alpha=0.6 if is_cloud else 1,
        rasterized=len(x) > MAX_VECTOR_POINTS,
    )
    return line


def _reference_lines(axes: Axes, chart: Plot) -> None:
    line: Style = {"color": svg.MUTED, "linewidth": 1, "linestyle": (0, (3, 3)), "zorder": 1.8}
    text: Style = {"size": 11, "color": svg.MUTED, "textcoords": "offset points", "rotation_mode": "anchor"}
    if chart.diagonal:
        limits = [*axes.get_xlim(), *axes.get_ylim()]
        ends = min(limits), max(limits)
        axes.plot(ends, ends, **line)
        axes.set(xlim=ends, ylim=ends)
    for name, x in chart.x_marks.items():
        axes.axvline(x, **line)
        place: Style = {"xycoords": axes.get_xaxis_transform(), "xytext": (-4, -2), "rotation": 90}
        axes.annotate(svg.fitted(name, PLOT_HEIGHT), (x, 1), ha="right", **place, **text)
    for name, y in chart.y_marks.items():
        axes.axhline(y, **line)
        place = {"xycoords": axes.get_yaxis_transform(), "xytext": (-2, 4)}
        axes.annotate(svg.fitted(name, 300), (1, y), ha="right", **place, **text)


def heat_map(chart: HeatMap) -> Axes:
    rows = [svg.fitted(name, 190, 11) for name in chart.rows[:MAX_ROWS]]
    columns = [svg.fitted(name, 150, 11) for name in chart.columns[:MAX_COLUMNS]]
    values = np.ma.masked_invalid(np.array(chart.values, dtype=float)[:MAX_ROWS, :MAX_COLUMNS])
    title = chart.title
    if values.shape != (len(chart.rows), len(chart.columns)):
        title += f" (first {len(rows)} × {len(columns)} of {len(chart.rows):,} × {len(chart.columns):,})"
    numbered = values.size <= MAX_NUMBERED_CELLS and len(columns) <= 14
    left = max(svg.text_width(name, 11) for name in rows + columns[:1]) + 8
    slant = max(svg.text_width(name, 11) for name in columns) * 0.66 + 18
    width = max(WIDTH, left + 10 + len(columns) * (38 if numbered else 18))
    right = max(10, width - left - 70 * len(columns))
    axes = canvas.blank(title, 17 * len(rows), left=left, right=right, below=slant + 58, width=width)

    reach = float(np.abs(values - chart.centre).filled(0).max()) or 1.0
    colours = colormaps["RdBu_r"].resampled(15).with_extremes(bad="white")
    mesh = axes.pcolormesh(values, cmap=colours, vmin=chart.centre - reach, vmax=chart.centre + reach)
    axes.set(xticks=[], yticks=[], ylim=(len(rows), 0), frame_on=False)
    for y, name in enumerate(rows):
        axes.annotate(
            name, (0, y + 0.5), (-5, 0), textcoords="offset points", ha="right", va="center", size=11
        )
    for x, name in enumerate(columns):
        slanted: Style = {"rotation": 40, "rotation_mode": "anchor", "textcoords": "offset points"}
        axes.annotate(name, (x + 0.5, len(rows)), (3, -10), ha="right", size=11, **slanted)
    figure, scaled = canvas.page(axes), (values - chart.centre) / reach
    if numbered:
        _cell_numbers(axes, values, scaled)
    else:
        _cell_symbols(axes, scaled)
        canvas.write(figure, 236, 38, f"▽ below {chart.centre:g}; × blank", size=11, color=svg.MUTED)

    bar = figure.add_axes((14 / width, 38 / figure.bbox.height, 200 / width, 8 / figure.bbox.height))
    figure.colorbar(
        mesh, bar, orientation="horizontal", ticks=chart.centre + reach * np.array([-1, 0, 1]), format="%.2f"
    )
    canvas.write(figure, 2, 4, svg.fitted(chart.value_label, width - 4, 11), size=11)
    return axes


def _cell_numbers(axes: Axes, values: np.ma.MaskedArray, scaled: np.ma.MaskedArray) -> None:
    for y, x in zip(*np.nonzero(~np.ma.getmaskarray(values)), strict=True):
        colour = "white" if abs(scaled[y, x]) > 0.55 else svg.INK
        axes.text(x + 0.5, y + 0.55, f"{values[y, x]:.2f}", ha="center", va="center", size=10, color=colour)


def _cell_symbols(axes: Axes, scaled: np.ma.MaskedArray) -> None:
    """Where numbers do not fit, the sign must still be readable without colour."""
    style: Style = {"markersize": 4.5, "color": "white", "markeredgecolor": svg.INK, "markeredgewidth": 0.5}
    for marker, cells in (("v", scaled.filled(0) < 0), ("x", np.ma.getmaskarray(scaled))):
        ys, xs = np.nonzero(cells)
        axes.plot(xs + 0.5, ys + 0.5, linestyle="none", marker=marker, **style)
