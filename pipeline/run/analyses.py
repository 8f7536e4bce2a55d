"""The stage between validated data and the reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.catalogue import ANALYSES, NAMES, Analysis
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.guard import Guard, without_labels
from cohort_audit.audits.results import Section, Tables
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.fit_cache import FitCache
from cohort_audit.pipeline.run.scheduler import open_queue, run_together

QUICK_NOTE = "Quick run: fewer repeats than the project's settings ask for."
_OTHER_KIND = {
    "taxa": "For gene expression only, and the project has taxa.",
    "genes": "For taxa only, and the project has gene expression.",
}


@dataclass(frozen=True, eq=False)
class Audit:
    sections: list[Section]
    fits: pd.DataFrame
    """analysis, fit, scope, scored, left_out, description"""
    fit_members: pd.DataFrame
    """analysis, fit, purpose, member_set"""
    member_sets: dict[str, np.ndarray]
    """Row positions in `Validated.samples`, each distinct set once."""
    predictions: pd.DataFrame
    """analysis, fit, row, score"""
    tables: Tables


def choose_analyses(kind: Kind, only: Sequence[str] | None) -> list[Analysis]:
    applicable = [analysis for analysis in ANALYSES if kind in analysis.kinds]
    for name in only or ():
        if name not in NAMES:
            near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, NAMES, 1))
            raise InputError(f"--only: there is no analysis {name!r}.{near} Choose from {', '.join(NAMES)}.")
    chosen = [analysis for analysis in applicable if only is None or analysis.name in only]
    if only and not chosen:
        names = ", ".join(analysis.name for analysis in applicable)
        raise InputError(f'--only {",".join(only)}: for features of kind "{kind}", choose from {names}.')
    return chosen


def run_analyses(
    data: Validated,
    model: ModelSettings,
    settings: AnalysisSettings,
    *,
    only: Sequence[str] | None = None,
    quick: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Audit:
    """Raises LeakError if the guard refuses a fit."""
    chosen = choose_analyses(data.kind, only)
    unlabelled = without_labels(data)
    guard, cache = Guard(data), FitCache(unlabelled)
    context = Context(data, model, settings.quickened() if quick else settings, cache.remember)
    sections: dict[str, Section] = {}
    tables: Tables = {}
    metric_fits: list[tuple[str, ...]] = []

    def steps(analysis: Analysis) -> Steps:
        writeup = Writeup(analysis.name, analysis.title, notes=[QUICK_NOTE] if quick else [])
        try:
            if data.samples.empty:
                raise Unsupported("No validated sample has both a label and a profile.")
            yield from analysis.run(context, writeup)
        except Unsupported as reason:
            sections[analysis.name] = Section(
                analysis=analysis.name, title=analysis.title, skipped=str(reason)
            )
        else:
            sections[analysis.name] = writeup.section()
            tables.update(writeup.tables)
            metric_fits.extend(writeup.metric_fits)

    by_priority = sorted(chosen, key=lambda analysis: analysis.filler)
    # A gene fit takes less time than a worker needs to receive its own copy of the dense matrix.
    workers = 1 if data.kind == "genes" else jobs
    with open_queue(unlabelled, cache, workers, scheduler) as fits:
        run_together({analysis.name: steps(analysis) for analysis in by_priority}, guard, cache, fits)
    columns = ["analysis", "cohort", "metric", "variant", "fit"]
    tables["metric_fits"] = pd.DataFrame(sorted(metric_fits), columns=columns, dtype="str")
    unsuited = [
        Section(analysis=analysis.name, title=analysis.title, skipped=_OTHER_KIND[data.kind])
        for analysis in ANALYSES
        if data.kind not in analysis.kinds and (only is None or analysis.name in only)
    ]
    return Audit(
        sections=[sections[analysis.name] for analysis in chosen] + unsuited,
        fits=guard.fits(),
        fit_members=guard.fit_members(),
        member_sets=dict(sorted(guard.member_sets.items())),
        predictions=guard.predictions(),
        tables=dict(sorted(tables.items())),
    )
