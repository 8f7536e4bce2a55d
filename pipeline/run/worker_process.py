"""The inside of a local worker.

Its imports are late on purpose: the parent starts the next worker only once this one has read its data.
"""

import os
import pickle
import signal
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cohort_audit.audits.evaluation.fit import Arrays
    from cohort_audit.audits.evaluation.guard import Job
    from cohort_audit.contracts.validated import Validated

_data: list["Validated"] = []


def start(pickled_data: bytes, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    _data.append(pickle.loads(pickled_data))


def fit(job: "Job") -> "Arrays":
    from cohort_audit.audits.evaluation.guard import fit_model

    return fit_model(job, _data[0])


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
