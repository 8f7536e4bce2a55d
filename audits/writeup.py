"""A section while its analysis writes it. Figures are estimates with intervals: only verdicts judge."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import ONE_SAMPLE, ROUGH, Context, Unsupported
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.splits import external_obstacle
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.results import (
    OF_THE_VERDICT,
    WITHHELD,
    Caveat,
    Chart,
    Estimate,
    HeatMap,
    Metric,
    Section,
    Tables,
)
from cohort_audit.contracts.wording import listed

STUDIES_SPELLED_OUT = 12


@dataclass
class Writeup:
    analysis: str
    title: str
    limits: str = ""
    method: str = ""
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    tables: Tables = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    metrics: dict[tuple[str, str, str], Metric] = field(default_factory=dict)
    metric_fits: list[tuple[str, ...]] = field(default_factory=list)
    """analysis, cohort, metric, variant, fit"""

    def add(
        self,
        cohort: str,
        metric: str,
        value: Measured | float,
        variant: str = "",
        *,
        of: Measured | None = None,
        n: int | None = None,
        interval: tuple[float | None, float | None] = (None, None),
        remark: str = "",
        fits: Iterable[str] = (),
    ) -> None:
        """A plain number takes its size, fits and caveats from `of`. An undefined one (NaN) is left out."""
        if isinstance(value, Measured):
            of, interval, value = value, value.shown, value.value
        if (cohort, metric, variant) in self.metrics:
            raise ValueError(f"{self.analysis}/{cohort}/{metric}/{variant} is reported twice")
        if not math.isfinite(value):
            return
        caveats = [Caveat(kind="remark", text=remark)] if remark else []
        if of is not None:
            caveats, fits, n = [*caveats, *of.caveats], of.fits.union(fits), of.n if n is None else n
        self.metrics[cohort, metric, variant] = Metric(
            analysis=self.analysis,
            cohort=cohort,
            metric=metric,
            variant=variant,
            value=value,
            low=interval[0],
            high=interval[1],
            n=n,
            note="; ".join(caveat.text for caveat in caveats),
            caveats=caveats,
        )
        self.metric_fits += [(self.analysis, cohort, metric, variant, name) for name in sorted(set(fits))]

    def add_range(
        self, cohort: str, metric: str, runs: np.ndarray, variant: str = "", *, of: Measured, remark: str = ""
    ) -> tuple[float, float]:
        """The mean over shuffles or seeds, with the range of their middle 95%, which it returns."""
        low, high = np.percentile(runs, [2.5, 97.5]).tolist()
        self.add(
            cohort, metric, runs.mean(), variant, of=of, n=len(runs), interval=(low, high), remark=remark
        )
        return low, high

    def ask(self, *questions: Question) -> None:
        """The figure of each verdict is a metric too, named after its question."""
        for question in questions:
            name, key = (question.cohort, question.topic, question.result or ""), ""
            if question.measured:
                self.add(question.cohort, question.topic, question.measured, name[2], remark=OF_THE_VERDICT)
                key = self.metrics[name].key
            self.questions.append(replace(question, metric=key))

    def lead(self, context: Context, question: Question, what: str) -> list[Estimate]:
        """Opens the section with a verdict's figure, and returns it for the top of a plot."""
        if (measured := question.measured) is None:
            return []
        left_out = context.withheld(context.sources)
        without = f", without {listed(left_out)}" if left_out else ""
        self.say(f"{what}{without}: AUC {figure(measured)}. This is the verdict's figure", measured)
        return [estimate("The verdict's figure", measured, "verdict")]

    def say(self, sentence: str, about: Measured | None = None, *, one_of: int = 1) -> None:
        """Closes the sentence, naming any lifted link that its figure rests on.

        Where it is `one_of` too many like it, they are all left to the plot.
        """
        lifted = [caveat.text for caveat in about.caveats if caveat.kind == "lifted link"] if about else []
        if one_of <= STUDIES_SPELLED_OUT:
            self.summary.append(f"{sentence} ({'; '.join(lifted)})." if lifted else f"{sentence}.")

    def scorable(self, context: Context, studies: list[str], absent: str = "") -> list[str]:
        """The studies that can have an external AUC. Others are noted; with none, the analysis skips."""
        obstacles = {study: external_obstacle(context.data, study) for study in studies}
        unscored = [f"{study} is not scored: {why}." for study, why in obstacles.items() if why]
        if len(unscored) == len(studies):
            more = [f"Nor are {len(unscored) - 3} more."] if len(unscored) > 3 else []
            raise Unsupported(" ".join(unscored[:3] + more) or absent)
        self.notes += unscored
        return [study for study, why in obstacles.items() if not why]

    def benchmarks(self, context: Context) -> list[str]:
        return self.scorable(context, context.benchmarks, "No benchmark study has labelled profiles.")

    def candidates(self, context: Context) -> list[str]:
        """The benchmarks or, in a project without any, each source held out in turn."""
        if context.benchmarks:
            return context.benchmarks
        if len(context.sources) < 2:
            raise Unsupported("It needs a benchmark or two source studies.")
        self.notes.append("The project has no benchmark, so each source study is held out in turn.")
        return context.sources

    def targets(self, context: Context) -> list[str]:
        return self.scorable(context, self.candidates(context))

    def section(self, withheld: Collection[str] = ()) -> Section:
        notes, metrics = list(self.notes), list(self.metrics.values())
        if any(ONE_SAMPLE in metric.caveats for metric in metrics):
            notes.append(
                f"Where a study declares no subject, each AUC, interval and p-value {ONE_SAMPLE.text}."
            )
        if rough := {metric.cohort for metric in metrics if ROUGH in metric.caveats}:
            where = f" in {listed(names)}" if (names := sorted(rough - {"all", "macro"})) else ""
            notes.append(f"Some figures{where} rest on {ROUGH.text}.")
        return Section(
            analysis=self.analysis,
            title=self.title,
            summary=self.summary,
            limits=self.limits,
            method=self.method,
            notes=notes,
            metrics=metrics,
            charts=[_marked(chart, withheld) for chart in self.charts] if withheld else self.charts,
        )


def with_withheld(context: Context, studies: Iterable[str]) -> str:
    """Ends the name of a figure that, unlike the verdict's, has those studies too."""
    names = context.withheld(studies)
    return f", with {listed(names, 3)}" if names else ""


def _marked(chart: Chart, withheld: Collection[str]) -> Chart:
    """A label that starts with a withheld study, alone or among linked ones, says so."""

    def mark(label: str) -> str:
        start = re.split(", |: ", label)[0]
        studies = [study + WITHHELD * (study in withheld) for study in start.split(" + ")]
        return " + ".join(studies) + label.removeprefix(start)

    changes = {}
    for name in () if chart.kind == "grid" else ("estimates", "bars", "boxes", "series", "rows", "columns"):
        if items := getattr(chart, name, None):
            changes[name] = [
                mark(one) if isinstance(one, str) else one.model_copy(update={"label": mark(one.label)})
                for one in items
            ]
    return chart.model_copy(update=changes)


def estimate(label: str, measured: Measured, group: str = "") -> Estimate:
    low, high = measured.shown
    return Estimate(label=label, value=measured.value, low=low, high=high, group=group)


def heat_map(title: str, value_label: str, table: pd.DataFrame, centre: float = 0.0) -> HeatMap:
    values = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    rows, columns = list(table.index), list(table.columns)
    return HeatMap(
        title=title, value_label=value_label, rows=rows, columns=columns, values=values, centre=centre
    )


def figure(measured: Measured) -> str:
    """A difference is signed. A bound that would round to the reference gets a third decimal."""
    low, high = measured.shown
    sign = "" if measured.reference else "+"
    if low is None or high is None:
        return f"{measured.value:{sign}.2f} (too few samples for an interval)"
    form = f"{sign}.{3 if measured.reference in (round(low, 2), round(high, 2)) else 2}f"
    return f"{measured.value:{form}} (95% interval {low:{form}} to {high:{form}})"
