"""Runs the fits of all analyses from one queue, each distinct fit once.

An analysis is a generator. While one works out its statistics here, feeder threads keep the workers
busy with the fits that the others have asked for.
"""

import itertools
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from tqdm import tqdm

from cohort_audit.audits.evaluation.fit import Arrays, Fit, Fitted, Steps
from cohort_audit.audits.evaluation.guard import Guard, Job, fit_model
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.fit_cache import FitCache
from cohort_audit.pipeline.run.workers import Workers, dask_workers, local_workers, one_thread


@dataclass(eq=False)
class _Batch:
    analysis: str
    fits: list[Fit]
    done: dict[str, Fitted] = field(default_factory=dict)


class FitQueue:
    """Jobs go in with a priority, and come out computed and cached. Workers start with the first job."""

    def __init__(self, unlabelled: Validated, cache: FitCache, jobs: int, stack: ExitStack) -> None:
        self._data, self._cache, self._jobs, self._stack = unlabelled, cache, jobs, stack
        self._todo: queue.PriorityQueue[tuple[int, int, str, Job | None]] = queue.PriorityQueue()
        self._done: queue.SimpleQueue[tuple[str, Arrays | BaseException]] = queue.SimpleQueue()
        self._order = itertools.count()
        self._feeders: list[threading.Thread] = []
        stack.callback(self._await_feeders)

    def attach(self, workers: Workers) -> None:
        # Two feeders for each worker, so that its next job is already there when it finishes one.
        self._feeders = [
            threading.Thread(target=self._feed, args=(workers,), daemon=True)
            for _ in range(2 * workers.count)
        ]
        self._stack.callback(self._stop_feeders)
        for feeder in self._feeders:
            feeder.start()

    def put(self, priority: int, key: str, job: Job) -> None:
        if self._jobs > 1 and not self._feeders:
            self.attach(self._stack.enter_context(local_workers(self._data, self._jobs)))
        self._todo.put((priority, next(self._order), key, job))

    def get(self) -> tuple[str, Arrays]:
        if not self._feeders:
            _, _, key, job = self._todo.get_nowait()
            assert job is not None
            self._cache.store(key, computed := fit_model(job, self._data))
            return key, computed
        key, result = self._done.get()
        if isinstance(result, BaseException):
            raise result
        return key, result

    def _feed(self, workers: Workers) -> None:
        while True:
            _, _, key, job = self._todo.get()
            if job is None:
                return
            try:
                self._cache.store(key, result := workers.run(job))
            except BaseException as error:
                self._done.put((key, error))
                return
            self._done.put((key, result))

    def _stop_feeders(self) -> None:
        for _ in self._feeders:
            self._todo.put((-1, next(self._order), "", None))

    def _await_feeders(self) -> None:
        """After the workers are gone: lets a result that has just come in reach the cache."""
        deadline = time.monotonic() + 2
        for feeder in filter(threading.Thread.is_alive, self._feeders):
            feeder.join(max(0, deadline - time.monotonic()))


@contextmanager
def open_queue(unlabelled: Validated, cache: FitCache, jobs: int, address: str | None) -> Iterator[FitQueue]:
    with ExitStack() as stack:
        stack.enter_context(one_thread())
        fits = FitQueue(unlabelled, cache, jobs, stack)
        if address is not None:
            fits.attach(stack.enter_context(dask_workers(unlabelled, address)))
        yield fits


def run_together(analyses: Mapping[str, Steps], guard: Guard, cache: FitCache, fits: FitQueue) -> None:
    """Takes every analysis to its end. The fits of earlier ones go first."""
    priority = {name: position for position, name in enumerate(analyses)}
    waiting: dict[str, list[tuple[_Batch, Fit, Job]]] = {}

    def advance(analysis: str, finished: _Batch | None) -> None:
        """Resumes an analysis until it ends, or has to wait for a fit."""
        while finished is None or len(finished.done) == len(finished.fits):
            steps = analyses[analysis]
            try:
                asked = (
                    steps.send({f.name: finished.done[f.name] for f in finished.fits})
                    if finished
                    else next(steps)
                )
            except StopIteration:
                return
            finished = _Batch(analysis, asked)
            for fit in asked:
                request(finished, fit)

    def request(batch: _Batch, fit: Fit) -> None:
        job = guard.admit(batch.analysis, fit)
        key = cache.key(job)
        if key in waiting:
            waiting[key].append((batch, fit, job))
        elif (result := cache.load(key)) is not None:
            batch.done[fit.name] = guard.release(batch.analysis, fit, job, result)
        else:
            waiting[key] = [(batch, fit, job)]
            fits.put(priority[batch.analysis], key, job)
            bar.total += 1

    # disable=None shows the bar on a terminal only.
    with tqdm(total=0, desc="Fitting", unit=" fits", disable=None, leave=False, delay=1) as bar:
        for analysis in analyses:
            advance(analysis, None)
        while waiting:
            key, result = fits.get()
            bar.update()
            for batch, fit, job in waiting.pop(key):
                batch.done[fit.name] = guard.release(batch.analysis, fit, job, result)
                advance(batch.analysis, batch)
