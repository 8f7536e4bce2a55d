"""What an analysis returns. All but `tables` is aggregate, and goes into the reports as it is."""

from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

OF_THE_VERDICT = "the verdict's figure"
WITHHELD = " (withheld)"


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Caveat(Record):
    """What must stand beside a figure."""

    kind: Literal[
        "one sample", "few units", "lifted link", "saw profiles", "descriptive", "optimistic", "remark"
    ]
    text: str


class Metric(Record):
    analysis: str
    cohort: str
    """A study id, `all` or `macro`."""
    metric: str
    variant: str = ""
    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None
    note: str = ""
    """The caveats' texts in one line."""
    caveats: list[Caveat] = []
    contrast: str | None = None

    @property
    def key(self) -> str:
        return "/".join(part for part in (self.analysis, self.cohort, self.metric, self.variant) if part)


class Estimate(Record):
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    group: str = ""
    """Estimates of one group share a marker."""


class Forest(Record):
    kind: Literal["forest"] = "forest"
    title: str
    x_label: str = "AUC"
    estimates: list[Estimate]
    reference: float | None = 0.5


class Bars(Record):
    kind: Literal["bars"] = "bars"
    title: str
    x_label: str
    bars: list[Estimate]


class Box(Record):
    heading: str = ""
    label: str
    group: str
    """`controls` or `cases`."""
    units: int
    percentiles: list[float]
    """The 10th, 25th, 50th, 75th and 90th."""


class Boxes(Record):
    kind: Literal["boxes"] = "boxes"
    title: str
    x_label: str
    boxes: list[Box]


class Series(Record):
    label: str
    x: list[float]
    y: list[float]


class Plot(Record):
    kind: Literal["plot"] = "plot"
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    style: Literal["lines", "curves", "points", "steps"] = "lines"
    """`lines` have markers and `curves` none; `steps` is a histogram of bin centres and counts."""
    log_x: bool = False
    diagonal: bool = False
    x_marks: dict[str, float] = {}
    y_marks: dict[str, float] = {}
    """Labelled reference lines."""


class HeatMap(Record):
    kind: Literal["heatmap"] = "heatmap"
    title: str
    value_label: str
    rows: list[str]
    columns: list[str]
    values: list[list[float | None]]
    centre: float = 0.0


class Grid(Record):
    """A table of text."""

    kind: Literal["grid"] = "grid"
    title: str
    columns: list[str]
    rows: list[list[str]]


Chart = Annotated[Forest | Bars | Boxes | Plot | HeatMap | Grid, Field(discriminator="kind")]


class Verdict(Record):
    question: Literal["signal", "transfer", "added_value", "specificity"]
    cohort: str
    """A study id, `all` (the sources together) or `macro` (the mean over sources left out in turn).
    For `specificity`, the group that the contrast leaves out."""
    verdict: Literal["supported", "not shown", "opposite", "withheld"]
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p_adjusted: float | None = None
    """By Holm's method, over the project's own verdicts, or over those on all outside results."""
    reason: str
    result: str | None = None
    """The outside result that it judges; its `cohort` then reads `NAME: all`. None: the project's model."""
    of_signature: bool = False
    """It judges a gene signature's score, and not the project's model."""
    baselines: list[str] = []
    """For `added_value`: what the profile was set against."""
    with_profile: float | None = None
    without_profile: float | None = None
    """For `added_value`: the two AUCs that it is the difference of."""
    metric: str = ""
    """The key of its figure among the metrics."""
    next_step: str = ""
    """For an outside result that was judged as scores alone: what would be a stronger test."""
    contrast: str | None = None


class Headline(Record):
    """Only in results of format 1, which had no verdicts."""

    text: str
    weight: int


class Section(Record):
    analysis: str
    title: str
    contrast: str | None = None
    skipped: str | None = None
    """Why the project's data cannot support the analysis."""
    summary: list[str] = []
    """The result in sentences."""
    limits: str = ""
    """One plain sentence on what it does and does not show."""
    method: str = ""
    """What ran, with the settings used: one or two sentences of the methods paragraph."""
    notes: list[str] = []
    headlines: list[Headline] = []
    metrics: list[Metric] = []
    charts: list[Chart] = []


Tables = dict[str, pd.DataFrame]
"""An analysis's own warehouse tables, by name. They may hold sample-level rows."""
