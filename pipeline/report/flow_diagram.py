"""The flow diagram, from deposited to analysed samples."""

from xml.etree.ElementTree import Element

from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.report import digest, svg
from cohort_audit.pipeline.report.flow import Arm, in_words, sample_flow
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.svg import box, label, shape
from cohort_audit.pipeline.report.wording import shorten

WIDTH = 560
STAGE_WIDTH, STAGE_HEIGHT = 212, 48
SPINE = 106
SIDE = 150
LINE = 17


def flow_diagram(results: Results) -> svg.Figure:
    flow = sample_flow(results.studies)
    drawing = Element("g")
    y = _stage(
        drawing,
        1,
        f"{flow.deposited:,} samples deposited",
        f"in {count(len(results.studies), 'study', 'studies')}",
    )
    losses = [(f"{flow.excluded:,} excluded", flow.exclusions, svg.RULE)] if flow.excluded else []
    if flow.blocked:
        losses.append((f"{flow.blocked:,} blocked by a violation", {}, svg.RED))
    y = _descend(drawing, y, losses)
    if digest.is_blocked(results):
        y = _stage(drawing, y, f"{flow.validated:,} remain", "a violation stops the analysis")
    else:
        y = _stage(drawing, y, f"{flow.validated:,} validated", "broke no checkable rule")
        idle = flow.validated - flow.analysable
        y = _descend(drawing, y, [(f"{idle:,} lack a label or a profile", {}, svg.RULE)] if idle else [])
        outcome = "analysed" if digest.completed(results) else "ready to analyse"
        of_people = f"from {count(results.people, 'person', 'people')}" if results.people else ""
        y = _stage(drawing, y, f"{flow.analysable:,} {outcome}", of_people)
        y = _arms(drawing, y, flow.arms)
        if names := list(digest.withheld(results)):
            y += 20
            label(
                drawing, 1, y - 3, shorten(f"Withheld from verdicts: {listed(names, 5)}", 80), fill=svg.MUTED
            )
    return svg.figure("flow", "Flow of samples", drawing, WIDTH, y + 2, digest.marks(results))


def _stage(drawing: Element, y: float, title: str, detail: str, x: float = 1) -> float:
    box(drawing, x, y, STAGE_WIDTH, STAGE_HEIGHT, rx=4, fill=svg.SHADE, stroke=svg.INK)
    centre = x + STAGE_WIDTH / 2
    label(drawing, centre, y + 21, title, text_anchor="middle", font_weight="bold", font_size=14)
    label(drawing, centre, y + 38, detail, text_anchor="middle", fill=svg.MUTED)
    return y + STAGE_HEIGHT


def _descend(drawing: Element, top: float, losses: list[tuple[str, dict[str, int], str]]) -> float:
    """An arrow down the spine, with a box beside it for each way of leaving."""
    y = top + 12
    for title, reasons, border in losses:
        height = 28 + LINE * len(reasons)
        box(drawing, SIDE, y, WIDTH - SIDE - 1, height, rx=4, fill="#fff", stroke=border)
        shape(drawing, "path", d=f"M{SPINE} {y + 14}H{SIDE}m-6 -4l6 4l-6 4", fill="none", stroke=svg.INK)
        label(drawing, SIDE + 10, y + 18, title, font_weight="bold")
        for row, (reason, samples) in enumerate(reasons.items(), 1):
            label(drawing, SIDE + 10, y + 18 + LINE * row, reason)
            label(drawing, WIDTH - 11, y + 18 + LINE * row, f"{samples:,}", text_anchor="end")
        y += height + 8
    _arrow_down(drawing, f"M{SPINE} {top}V{y + 10}")
    return y + 10


def _arms(drawing: Element, top: float, arms: list[Arm]) -> float:
    bottom = top
    for position, arm in enumerate(arms):
        x = 1 + position * (WIDTH - STAGE_WIDTH - 2)
        _arrow_down(drawing, f"M{SPINE} {top}v12h{x - 1}v16")
        title = f"{arm.labelled.total():,} in {count(arm.studies, arm.role)}"
        bottom = _stage(drawing, top + 28, title, shorten(", ".join(in_words(arm.labelled)), 36), x)
    return bottom


def _arrow_down(drawing: Element, path: str) -> None:
    shape(drawing, "path", d=f"{path}m-4 -6l4 6l4 -6", fill="none", stroke=svg.INK)
