"""Takes all analyses to their end together, computing each distinct fit once."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tqdm import tqdm

from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.guard import Guard, Job
from cohort_audit.pipeline.run.fit_cache import FitCache
from cohort_audit.pipeline.run.workers import Compute


@dataclass(eq=False)
class _Batch:
    analysis: str
    fits: list[Fit]
    done: dict[str, Fitted] = field(default_factory=dict)


def run_together(
    analyses: Mapping[str, Steps[None]], guard: Guard, cache: FitCache, compute: Compute
) -> None:
    """In rounds: what the analyses ask for while one round's fits come in makes the next round."""
    waiting: dict[str, list[tuple[_Batch, Fit, Job]]] = {}

    def advance(analysis: str, batch: _Batch | None) -> None:
        """Resumes an analysis until it ends, or has to wait for a fit."""
        steps = analyses[analysis]
        while batch is None or len(batch.done) == len(batch.fits):
            try:
                asked = steps.send({f.name: batch.done[f.name] for f in batch.fits}) if batch else next(steps)
            except StopIteration:
                return
            batch = _Batch(analysis, asked)
            for fit in asked:
                job = guard.admit(analysis, fit)
                key = cache.key(job)
                if key in waiting or (result := cache.load(key)) is None:
                    waiting.setdefault(key, []).append((batch, fit, job))
                else:
                    batch.done[fit.name] = guard.release(analysis, fit, job, result)

    for analysis in analyses:
        advance(analysis, None)
    while waiting:
        jobs = {key: requests[0][2] for key, requests in waiting.items()}
        # disable=None shows the bar on a terminal only.
        for key, result in tqdm(
            compute(jobs), "Fitting", len(jobs), unit=" fits", disable=None, leave=False, delay=1
        ):
            cache.store(key, result)
            for batch, fit, job in waiting.pop(key):
                batch.done[fit.name] = guard.release(batch.analysis, fit, job, result)
                advance(batch.analysis, batch)
