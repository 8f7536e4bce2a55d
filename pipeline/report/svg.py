"""What all figures share: their look, and the SVG root that names them."""

import unicodedata
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from cohort_audit.pipeline.report.wording import plain, shorten

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
INK, MUTED, RULE, SHADE = "#1c2530", "#56616d", "#c9d0d7", "#f3f5f7"
BLUE, RED = "#1f5a8c", "#a3271f"
TEXT_SIZE = 12.0


@dataclass(frozen=True)
class Figure:
    name: str
    """The file's stem, and the prefix of every id in it."""
    svg: str
    width: float
    """In CSS pixels."""
    csv: str = ""
    """What it shows, as a table."""
    tabular: bool = False
    """The page gives it as text instead."""


def text_width(text: str, size: float = TEXT_SIZE) -> float:
    """The reader's browser picks the font. This allows for DejaVu Sans, the widest usual stand-in."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "MWm…%@" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter in "fijlrtI .,:;-/()[]'|":
        return 0.36
    return 0.76 if letter.isupper() or letter == "w" else 0.64


def fitted(text: str, width: float, size: float = TEXT_SIZE) -> str:
    limit = int(width / size / 0.36)
    while text_width(shorten(text, limit), size) > width and limit > 4:
        limit -= 1
    return shorten(text, limit)


def shape(parent: Element, tag: str, **attributes: str | float) -> Element:
    written = {
        name.replace("_", "-"): v if isinstance(v, str) else f"{v:g}" for name, v in attributes.items()
    }
    return SubElement(parent, tag, written)


def box(parent: Element, x: float, y: float, width: float, height: float, **attributes: str | float) -> None:
    shape(parent, "rect", x=x, y=y, width=width, height=height, **attributes)


def label(parent: Element, x: float, y: float, text: str, **attributes: str | float) -> None:
    shape(parent, "text", x=x, y=y, **({"fill": INK} | attributes)).text = plain(text)


def figure(name: str, title: str, drawing: Element, width: float, height: float, marks: list[str]) -> Figure:
    """The marks are drawn into the figure, so that they stay with it when it is used alone."""
    height += 18 if marks else 0
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img", viewBox=f"0 0 {width:g} {height:g}")
    root.set("xmlns:xlink", "http://www.w3.org/1999/xlink")
    root.attrib |= {"width": f"{width:g}", "height": f"{height:g}"}
    root.attrib |= {"font-family": FONT, "font-size": f"{TEXT_SIZE:g}"}
    SubElement(root, "title").text = plain(title)
    shape(root, "rect", width=width, height=height, fill="#fff")
    root.append(drawing)
    if marks:
        label(root, 1, height - 4, " · ".join(marks), font_size=10, font_weight="bold", fill=MUTED)
    return Figure(name, ElementTree.tostring(root, encoding="unicode"), width)
