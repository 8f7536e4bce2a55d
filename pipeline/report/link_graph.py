"""The link graph: studies in a column, joined by arcs, which stays legible with long names."""

from xml.etree.ElementTree import Element

from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report import digest, svg
from cohort_audit.pipeline.report.model import Link, Results
from cohort_audit.pipeline.report.svg import label, shape

WIDTH = 440
MAX_STUDIES_WITH_UNLINKED = 16
MAX_ARCS = 300
STYLES: dict[str, dict[str, str | float]] = {
    "shared samples or subjects": {"stroke": svg.RED, "stroke_width": 2.4},
    "shared publication, or declared": {"stroke": svg.BLUE, "stroke_width": 1.6, "stroke_dasharray": "7 3"},
    "lifted by a decision": {"stroke": svg.MUTED, "stroke_width": 1.4, "stroke_dasharray": "1.5 3.5"},
}


def link_graph(results: Results) -> svg.Figure:
    arcs = _strongest_links(results.links)
    roles = {study.id: study.role for study in results.studies}
    order = _neighbours_together(list(arcs))
    if len(roles) <= MAX_STUDIES_WITH_UNLINKED:
        order += [study for study in roles if study not in order]
    names = {study: svg.fitted(study, 250) for study in order}
    x = max([90, *map(svg.text_width, names.values())]) + 18
    step = 34 if len(order) <= 8 else 24
    ys = {study: 14 + step * row for row, study in enumerate(order)}

    drawing = Element("g")
    # Short arcs first: a cut then still leaves every group visibly joined.
    shown = sorted(arcs, key=lambda pair: abs(ys[pair[0]] - ys[pair[1]]))[:MAX_ARCS]
    for pair in shown:
        top, bottom = sorted(ys[study] for study in pair)
        reach = min(WIDTH - x - 10, 30 + (bottom - top) * 0.8)
        path = f"M{x:g} {top}A{reach:g} {(bottom - top) / 2:g} 0 0 1 {x:g} {bottom}"
        shape(drawing, "path", d=path, fill="none", **STYLES[arcs[pair]])
    for study, row_y in ys.items():
        label(drawing, x - 14, row_y + 4, names[study], text_anchor="end")
        _node(drawing, x, row_y, roles.get(study, "source"))
    y = _legend(drawing, step * len(order) + 4, set(arcs.values()))
    if len(shown) < len(arcs):
        y += 18
        label(drawing, 2, y, f"{len(shown):,} of {len(arcs):,} linked pairs are drawn.", fill=svg.MUTED)
    return svg.figure("links", "Links between studies", drawing, WIDTH, y + 10, digest.marks(results))


def _strongest_links(links: list[Link]) -> dict[tuple[str, str], str]:
    """One style for each pair: a lifted link must not hide one that stands."""
    strengths: dict[tuple[str, str], int] = {}
    for link in links:
        pair = min(link.study_a, link.study_b), max(link.study_a, link.study_b)
        strength = 2 if link.lifted else 0 if link.kind in digest.SAMPLE_LINKS else 1
        strengths[pair] = min(strength, strengths.get(pair, strength))
    return {pair: list(STYLES)[strength] for pair, strength in sorted(strengths.items())}


def _neighbours_together(pairs: list[tuple[str, str]]) -> list[str]:
    neighbours = grouped(way for pair in pairs for way in (pair, (pair[1], pair[0])))
    order: dict[str, None] = {}
    waiting = list(reversed(neighbours))
    while waiting:
        if (study := waiting.pop()) not in order:
            order[study] = None
            waiting += reversed(neighbours[study])
    return list(order)


def _node(drawing: Element, x: float, y: float, role: str) -> None:
    if role == "source":
        shape(drawing, "circle", cx=x, cy=y, r=6, fill=svg.INK)
    else:
        svg.box(drawing, x - 5, y - 5, 10, 10, fill="#fff", stroke=svg.INK, stroke_width=2)


def _legend(drawing: Element, y: float, used: set[str]) -> float:
    shape(drawing, "path", d=f"M0 {y}H{WIDTH}", stroke=svg.RULE)
    for row, role in enumerate(("source", "benchmark"), 1):
        _node(drawing, 9, y + 18 * row - 4, role)
        label(drawing, 22, y + 18 * row, role, fill=svg.MUTED)
    for row, meaning in enumerate((meaning for meaning in STYLES if meaning in used), 1):
        shape(drawing, "path", d=f"M120 {y + 18 * row - 4}h28", **STYLES[meaning])
        label(drawing, 156, y + 18 * row, meaning, fill=svg.MUTED)
    return y + 18 * max(2, len(used))
