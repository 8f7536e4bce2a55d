"""Runs the Great Expectations suites in a second process.

Importing the library takes as long as reading and judging a large study, so the two go on side by side.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cohort_audit.contracts.findings import Finding
    from cohort_audit.contracts.gates.expectations import Suite

RunSuites = Callable[[Sequence["Suite"]], list["Finding"]]


def run_here(suites: Sequence["Suite"]) -> list["Finding"]:
    from cohort_audit.contracts.gates.expectations import suite_findings

    return suite_findings(suites)


@contextmanager
def second_process() -> Iterator[RunSuites]:
    """Yields a function that can be called once."""
    if "great_expectations" in sys.modules:
        yield run_here
        return
    search_path = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    # In a session of its own Ctrl-C passes it by; it ends when its input does, so it cannot outlive us.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path)},
        start_new_session=True,
    )

    def run(suites: Sequence["Suite"]) -> list["Finding"]:
        reply, _ = child.communicate(pickle.dumps(suites))
        if child.returncode:
            from cohort_audit.contracts.findings import Finding

            return [Finding(None, None, f"Great Expectations cannot run: it ended with {child.returncode}")]
        findings: list[Finding] = pickle.loads(reply)
        return findings

    with child:
        try:
            yield run
        finally:
            child.kill()


def _serve() -> None:
    gc.disable()
    with redirect_stdout(sys.stderr), suppress(EOFError, pickle.UnpicklingError):  # the parent died
        run_here([])  # the imports
        reply = pickle.dumps(run_here(pickle.load(sys.stdin.buffer)))
        with suppress(BrokenPipeError), open(1, "wb") as pipe:
            pipe.write(reply)
    os._exit(0)  # skips a second of tearing the library down


if __name__ == "__main__":
    _serve()
