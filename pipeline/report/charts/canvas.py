"""A matplotlib figure laid out in CSS pixels, and its conversion to SVG that can share a page."""

import io
import re
import textwrap
from collections.abc import Sequence
from typing import cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cohort_audit.pipeline.report import svg
from cohort_audit.pipeline.report.wording import plain

WIDTH = 480
# Dark enough for white paper. Each goes with a marker and a dash, so colour is never the only cue.
COLOURS = (svg.BLUE, "#c2571a", "#2a7f62", "#7a4b9c", "#8a6d00", "#b03a6b", "#3a9ac0", svg.INK)
MARKERS = "osD^vP<X"
DASHES = ("-", "--", "-.", ":", (0, (7, 2)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (7, 2, 2, 2)))
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cohort-audit",
    "text.parse_math": False,
    "font.size": svg.TEXT_SIZE,
    "text.color": svg.INK,
    "axes.edgecolor": svg.MUTED,
    "axes.labelcolor": svg.INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": "#e6eaee",
    "xtick.color": svg.MUTED,
    "ytick.color": svg.MUTED,
    "xtick.labelsize": 11,
    "ytick.labelsize": 11,
}


def blank(
    title: str, plot_height: float, *, left: float, right: float, below: float, width: float = WIDTH
) -> Axes:
    """Margins are set from estimated text widths: a layout engine would draw each chart three times."""
    lines = textwrap.wrap(plain(title), int(width / 8.4), max_lines=3, placeholder="…")
    height = 17 * len(lines) + 16 + plot_height + below
    figure = Figure(figsize=(width / 72, height / 72), dpi=72)
    for row, line in enumerate(lines):
        write(figure, 1, height - 14 - 17 * row, line, weight="bold", size=13)
    return figure.add_axes((left / width, below / height, 1 - (left + right) / width, plot_height / height))


def page(axes: Axes) -> Figure:
    return cast(Figure, axes.figure)


def write(figure: Figure, x: float, y: float, text: str, **style: object) -> None:
    """Text at a position in pixels from the lower left corner."""
    width, height = figure.get_size_inches() * 72
    figure.text(x / width, y / height, text, style)


def legend_height(labels: Sequence[str]) -> float:
    return 17 * (_legend_places(labels)[-1][1] + 1) + 6 if labels else 0


def _legend_places(labels: Sequence[str]) -> list[tuple[float, int]]:
    """The x and the row of each entry, filling one row after another."""
    places, x, row = [], 2.0, 0
    for text in labels:
        width = svg.text_width(svg.fitted(text, WIDTH - 40, 11), 11) + 32
        if x + width > WIDTH:
            x, row = 2.0, row + 1
        places.append((x, row))
        x += width + 12
    return places


def legend(axes: Axes, labels: Sequence[str], handles: Sequence[Line2D]) -> None:
    """Not matplotlib's own, which spaces by the wrong font and has dropped labels that start with `_`."""
    figure = page(axes)
    width, height = figure.get_size_inches() * 72
    for text, handle, (x, row) in zip(labels, handles, _legend_places(labels), strict=True):
        y = legend_height(labels) - 17 * (row + 1)
        key = Line2D([(x + step) / width for step in (0, 13, 26)], [(y + 4) / height] * 3, markevery=[1])
        key.update_from(handle)
        key.set(transform=figure.transFigure, clip_on=False, markersize=6, alpha=1)
        figure.add_artist(key)
        write(figure, x + 32, y, svg.fitted(text, WIDTH - 40, 11), size=11)


def to_figure(axes: Axes, name: str, title: str, marks: list[str]) -> svg.Figure:
    figure, buffer = page(axes), io.BytesIO()
    width, height = (round(side * 72) for side in figure.get_size_inches())
    figure.set_dpi(200)  # for dense point clouds, the only part that is not vector
    FigureCanvasSVG(figure).print_svg(buffer)
    drawing = Element("g", {"stroke-linejoin": "round"})
    for part in ElementTree.fromstring(buffer.getvalue()):
        # The metadata holds a date, and the style sheet would reach the whole page.
        if not part.tag.endswith("metadata") and part.find("{*}style") is None:
            drawing.append(part)
    for element in drawing.iter():
        _localise(element, name)
    return svg.figure(name, title, drawing, width, height, marks)


def _localise(element: Element, prefix: str) -> None:
    """Makes ids unique in the page, and lets the font come from the root."""
    element.tag = element.tag.rpartition("}")[2]
    element.tail = None
    if element.tag != "text":
        element.text = None
    attributes = {}
    for qualified, value in element.attrib.items():
        name = qualified.rpartition("}")[2]
        if name == "id":
            if element.tag == "g":
                continue
            value = f"{prefix}-{value}"
        elif name in ("href", "clip-path"):
            value = value.replace("#", f"#{prefix}-", 1)
        elif name == "style":
            value = _without_font_family(value)
        elif name == "d":
            value = " ".join(re.sub(r"(\.\d\d)\d+", r"\1", value).split())
        attributes["xlink:href" if name == "href" else name] = value
    element.attrib = attributes


def _without_font_family(style: str) -> str:
    style = re.sub(r"font-family: [^;]*;? ?", "", style)
    # Before 3.10, matplotlib wrote the shorthand, which cannot leave out the family.
    return re.sub(r"(font: [^;]*?px) [^;]*", rf"\1 {svg.FONT}", style)
