"""Runs a command so that neither its processes nor its files outlive ours, however ours ends."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.sources import scratch_folder

# It leads the scripts' process group, and waits for a pipe that closes even if we are killed.
_WATCHDOG = "import os, shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], True); os.killpg(0, 9)"
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # since --jobs of them run at once
_TAIL_BYTES, _TAIL_LINES = 4000, 15


@dataclass(frozen=True)
class Processes:
    folder: Path
    """Private to the user."""
    group: int

    def run(self, words: Sequence[str], paths: Sequence[Path]) -> tuple[int, str]:
        """In the caller's folder. Returns the exit code and the end of the error output, or else of the
        other: Rscript tells there that it found no script."""
        with (
            tempfile.TemporaryFile(dir=self.folder) as errors,
            tempfile.TemporaryFile(dir=self.folder) as out,
        ):
            code = subprocess.run(
                [*words, *(path.absolute() for path in paths)],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
                env=_ONE_THREAD | dict(os.environ),
                process_group=self.group,
                check=False,
            ).returncode
            return code, _tail(errors) or _tail(out)


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return "\n".join(file.read().decode(errors="replace").strip().splitlines()[-_TAIL_LINES:])


@contextmanager
def open_processes() -> Iterator[Processes]:
    if sys.platform == "win32":
        raise InputError("Scripts need Linux or macOS. On Windows, run cohort-audit under WSL.")
    with scratch_folder() as scratch:
        # The watchdog deletes a folder inside it, since the next command finds a lock by its folder.
        (folder := scratch / "scripts").mkdir()
        watchdog = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(folder)]
        with subprocess.Popen(watchdog, stdin=subprocess.PIPE, process_group=0) as leader:
            yield Processes(folder, leader.pid)
