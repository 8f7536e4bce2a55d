"""From the AUC as given to what is left of it, one fault at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cohort_audit.audits.analyses.review.scored import Scored
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.results import Chart, Forest, Grid
from cohort_audit.audits.writeup import estimate, figure
from cohort_audit.contracts.outside import result as kinds
from cohort_audit.contracts.wording import count

_WITHOUT = {
    kinds.UNKNOWN: "Without samples that the project lacks",
    kinds.UNLABELLED: "Without samples that have no label here",
    kinds.RELABELLED: "Without differently labelled samples",
    kinds.TRAINED_ON: "Without scores of training samples",
    kinds.SHARED: "Without people seen in training",
    kinds.ALIKE: "Without near copies of training profiles",
    kinds.LINKED: "Without studies linked to training",
}


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    measured: Measured | None
    """None where a class has no sample left."""
    samples: int
    change: str = ""
    group: str = "its scores"


def fault_steps(scored: Scored) -> list[Step]:
    """Each step keeps the cuts of those before it."""
    steps: list[Step] = []
    for title, kept in _cuts(scored):
        predictions = scored.predictions(kept)
        both = scored.context.has_both_classes(predictions.rows)
        measured = scored.context.measure(predictions) if both else None
        before = steps[-1].measured if steps else None
        steps.append(Step(title, measured, len(predictions.rows), change(before, measured)))
    return steps


def _cuts(scored: Scored) -> Iterator[tuple[str, np.ndarray]]:
    kept = scored.labelled
    yield "As given", kept
    faults = [(fault, scored.faults == fault) for fault in sorted(set(scored.faults) - {""})]
    for fault, has_it in (*faults, *((leak, scored.result.leaks == leak) for leak in kinds.LEAKS)):
        if (kept & has_it).any():
            kept = kept & ~has_it
            yield _WITHOUT.get(fault, f"Without samples excluded by {fault}"), kept


def change(before: Measured | None, after: Measured | None) -> str:
    return f"{after.value - before.value:+.3f}" if before and after else ""


def in_words(steps: list[Step]) -> list[str]:
    given, *cuts = steps
    if given.measured is None:
        return ["no AUC, since its labelled samples are not of both classes"]
    phrases = [f"AUC {figure(given.measured)} as given"]
    for step in cuts:
        without = step.title[0].lower() + step.title[1:]
        if step.measured is None:
            return [*phrases, f"too few are left {without}"]
        phrases.append(f"{step.measured.value:.2f} {without} ({count(step.samples, 'sample')} left)")
    return phrases


def charts(name: str, steps: list[Step]) -> list[Chart]:
    rows = [[step.title, f"{step.samples:,}", *_figures(step.measured), step.change] for step in steps]
    columns = ["step", "samples", "AUC", "95% interval", "change"]
    estimates = [estimate(step.title, step.measured, step.group) for step in steps if step.measured]
    table = Grid(title=f"{name}: what each fault cost", columns=columns, rows=rows)
    return (
        [table, Forest(title=f"{name}: the AUC, step by step", estimates=estimates)] if estimates else [table]
    )


def _figures(measured: Measured | None) -> list[str]:
    if measured is None:
        return ["none", ""]
    low, high = measured.shown
    return [f"{measured.value:.3f}", "" if low is None else f"{low:.2f} to {high:.2f}"]
