"""Where fits run: in processes on this machine, or on a Dask cluster."""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from threadpoolctl import threadpool_limits

from cohort_audit.audits.evaluation.fit import Arrays
from cohort_audit.audits.evaluation.guard import Job, fit_model
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run import worker_process
from cohort_audit.pipeline.run.fit_cache import software

CONNECT_SECONDS = 10
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@dataclass(frozen=True)
class Workers:
    count: int
    run: Callable[[Job], Arrays]
    """Blocks until the job is done. For feeder threads, of which several may call it at once."""


def one_thread() -> threadpool_limits:
    """Sums in BLAS depend on the number of threads, and one fit on each core is faster anyway."""
    import scipy.linalg  # noqa: F401  # only libraries that are loaded can be limited

    return threadpool_limits(1)


@contextmanager
def local_workers(unlabelled: Validated, count: int) -> Iterator[Workers]:
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        count,
        initializer=worker_process.start,
        initargs=(pickle.dumps(unlabelled), os.getpid()),
        env=dict.fromkeys(THREAD_VARIABLES, "1"),
    )

    def run(job: Job) -> Arrays:
        # Workers inherit this thread's mask, so Ctrl-C cannot reach one that is still starting.
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return pool.submit(worker_process.fit, job).result()
        except BrokenProcessPool as error:
            raise InputError(
                "A worker process was killed, most often for lack of memory. Run again with a lower --jobs; "
                "the finished fits are kept."
            ) from error

    try:
        yield Workers(count, run)
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def dask_workers(unlabelled: Validated, address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Check the address, "
            "or leave the option out to fit on this machine."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            theirs = client.run(_software_on_cluster())
        except (TimeoutError, ImportError) as error:
            raise InputError(
                f"--scheduler {address}: the cluster has no worker with cohort-audit installed ({error})."
            ) from error
        # Results are cached under this machine's versions, so the cluster's must be the same.
        ours = software()
        for worker, versions in theirs.items():
            if differing := [name for name in ours if versions.get(name) != ours[name]]:
                raise InputError(
                    f"--scheduler {address}: worker {worker} has another version of {', '.join(differing)}. "
                    "Install the same packages there as here."
                )
        [data] = client.scatter([unlabelled], broadcast=True, hash=False)

        def run(job: Job) -> Arrays:
            try:
                return client.submit(_fit_on_cluster, job, data, pure=False).result()
            except (KilledWorker, CancelledError, OSError) as error:
                raise InputError(
                    f"--scheduler {address}: the cluster lost a fit ({error}). Run again; the finished fits "
                    "are kept."
                ) from error

        yield Workers(sum(client.nthreads().values()), run)


def _software_on_cluster() -> Callable[[], dict[str, str]]:
    # A local function travels by value, so a worker without the package answers with an ImportError.
    def report() -> dict[str, str]:
        from cohort_audit.pipeline.run import fit_cache

        return fit_cache.software()

    return report


_limit_threads_once = cache(one_thread)


def _fit_on_cluster(job: Job, unlabelled: Validated) -> Arrays:
    _limit_threads_once()
    return fit_model(job, unlabelled)
