"""Processes beside the main one. This module imports nothing heavy, so that they start at once."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module


def follow_parent(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends when it does, however it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _load_great_expectations() -> None:
    gc.disable()
    import_module("cohort_audit.contracts.gates.expectations").suite_findings([])


@contextmanager
def gate_process() -> Iterator[Executor | None]:
    """Importing Great Expectations takes as long as judging a large study, so the two go on side by side."""
    if "great_expectations" in sys.modules:
        yield None
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(1, context, follow_parent, (os.getpid(),)) as pool:
        pool.submit(_load_great_expectations)
        yield pool
