"""A section while its analysis writes it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from cohort_audit.audits.evaluation.context import ONE_SAMPLE, ROUGH, Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit
from cohort_audit.audits.results import Chart, Estimate, Headline, Metric, Section, Tables
from cohort_audit.audits.stats.auc import Measured
from cohort_audit.audits.wording import listing


@dataclass
class Writeup:
    analysis: str
    title: str
    limits: str = ""
    method: str = ""
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    headlines: list[Headline] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    tables: Tables = field(default_factory=dict)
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
        n: int | None = None,
        interval: tuple[float | None, float | None] = (None, None),
        note: str = "",
        fits: Iterable[Fit | str] = (),
    ) -> None:
        """`fits`, or their names, are what the figure comes from. An undefined figure (NaN) is left out."""
        if isinstance(value, Measured):
            n, interval = value.n, (value.low, value.high)
            value = value.value
        if (cohort, metric, variant) in self.metrics:
            raise ValueError(f"{self.analysis}/{cohort}/{metric}/{variant} is reported twice")
        if math.isfinite(value):
            self.metrics[cohort, metric, variant] = Metric(
                analysis=self.analysis,
                cohort=cohort,
                metric=metric,
                variant=variant,
                value=value,
                low=interval[0],
                high=interval[1],
                n=n,
                note=note,
            )
            names = {fit if isinstance(fit, str) else fit.name for fit in fits}
            self.metric_fits += [(self.analysis, cohort, metric, variant, name) for name in sorted(names)]

    def headline(self, text: str, weight: int) -> None:
        self.headlines.append(Headline(text=text, weight=weight))

    def scorable(self, context: Context, studies: list[str], absent: str = "") -> list[str]:
        """The studies that can have an external AUC. Others are noted; with none, the analysis skips."""
        obstacles = {study: context.obstacle(study) for study in studies}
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

    def section(self) -> Section:
        notes = list(self.notes)
        if any(ONE_SAMPLE in metric.note for metric in self.metrics.values()):
            notes.append(f"Where a study declares no subject, each AUC, interval and p-value {ONE_SAMPLE}.")
        rough = {m.cohort for m in self.metrics.values() if ROUGH in m.note and m.low is not None}
        if rough:
            where = f" in {listing(names)}" if (names := sorted(rough - {"all", "macro"})) else ""
            notes.append(f"Some figures{where} rest on {ROUGH}.")
        return Section(
            analysis=self.analysis,
            title=self.title,
            summary=self.summary,
            limits=self.limits,
            method=self.method,
            notes=notes,
            headlines=self.headlines,
            metrics=list(self.metrics.values()),
            charts=self.charts,
        )


def estimate(label: str, measured: Measured, group: str = "") -> Estimate:
    return Estimate(label=label, value=measured.value, low=measured.low, high=measured.high, group=group)


def joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def beside(sentence: str, caveats: str) -> str:
    """A sentence, closed, with any lifted link among the caveats named in it."""
    _, lifted, links = caveats.partition("link lifted")
    return f"{sentence} ({lifted}{links})." if lifted else f"{sentence}."
