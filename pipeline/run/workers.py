"""Where fits run: on this machine's cores or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from cohort_audit.audits.evaluation.fit import Arrays
from cohort_audit.audits.evaluation.guard import Job, fit_model
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.children import follow_parent
from cohort_audit.pipeline.run.fit_cache import software
from cohort_audit.registry.sources import cache_folder

CONNECT_SECONDS = 10
_LOST = (
    "A worker was lost, most often for lack of memory. Run again, with a lower --jobs; the "
    "finished fits are kept."
)
Compute = Callable[[Mapping[str, Job]], Iterator[tuple[str, Arrays]]]
"""From jobs by key to their results, in any order."""


@cache
def _one_thread_in(process: int) -> None:
    """Sums in BLAS depend on the number of threads, and one fit on each core is faster anyway."""
    threadpool_limits(1)


def _fit(key: str, job: Job, unlabelled: Validated, parent: int | None) -> tuple[str, Arrays]:
    if os.getpid() != parent:
        _one_thread_in(os.getpid())
    return key, fit_model(job, unlabelled)


def _on_cores(jobs: Mapping[str, Job], unlabelled: Validated) -> Iterator[tuple[str, Arrays]]:
    # Large arrays reach the workers as files, by default in a folder that all users share.
    parallel = Parallel(return_as="generator_unordered", batch_size=1, temp_folder=cache_folder("workers"))
    try:
        yield from parallel(delayed(_fit)(key, job, unlabelled, os.getpid()) for key, job in jobs.items())
    except BrokenExecutor as error:
        raise InputError(_LOST) from error


def _on_cluster(jobs: Mapping[str, Job], client: Any, unlabelled: Any) -> Iterator[tuple[str, Arrays]]:
    from distributed import KilledWorker, as_completed

    futures = [client.submit(_fit, key, job, unlabelled, None, pure=False) for key, job in jobs.items()]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except (KilledWorker, OSError) as error:
        raise InputError(_LOST) from error


@contextmanager
def open_workers(
    unlabelled: Validated, count: int, address: str | None, threads: bool = False
) -> Iterator[Compute]:
    """`threads` suit fits that only wait for a process of their own."""
    with threadpool_limits(1):
        if threads:
            with parallel_config("threading", n_jobs=count):
                yield partial(_on_cores, unlabelled=unlabelled)
        elif address is None:
            with parallel_config("loky", n_jobs=count, initializer=follow_parent, initargs=(os.getpid(),)):
                yield partial(_on_cores, unlabelled=unlabelled)
        else:
            with _cluster(address) as client:
                [shared] = client.scatter([unlabelled], broadcast=True, hash=False)
                yield partial(_on_cluster, client=client, unlabelled=shared)


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Check the address, "
            "or leave the option out to fit on this machine."
        ) from error

    # A local function travels by value, so a worker without the package answers with an ImportError.
    def their_software() -> dict[str, str]:
        from cohort_audit.pipeline.run import fit_cache

        return fit_cache.software()

    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            theirs = client.run(their_software)
        except (TimeoutError, ImportError) as error:
            raise InputError(
                f"--scheduler {address}: the cluster has no worker with cohort-audit installed ({error})."
            ) from error
        # Results are cached under this machine's versions, so the cluster's must be the same.
        for worker, versions in theirs.items():
            if differing := [name for name, ours in software().items() if versions.get(name) != ours]:
                raise InputError(
                    f"--scheduler {address}: worker {worker} has another version of {', '.join(differing)}. "
                    "Install the same packages there as here."
                )
        yield client
