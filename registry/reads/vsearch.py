"""Running VSEARCH. No shell is involved, and it only ever sees file names of our own making."""

import re
import shutil
import subprocess
from pathlib import Path

from cohort_audit.contracts.errors import InputError


def version() -> str:
    if not shutil.which("vsearch"):
        raise InputError(
            "`reads` needs VSEARCH, which is not on the PATH. Install it with `sudo apt install vsearch`, "
            "`brew install vsearch` or `conda install -c conda-forge -c bioconda vsearch`."
        )
    match = re.search(r"vsearch v([\d.]+)", run(Path(), version=True))
    if not match:
        raise InputError("The `vsearch` on the PATH does not report a version. Install VSEARCH again.")
    return match[1]


def run(folder: Path, **options: object) -> str:
    """Runs in `folder` and returns the messages. True is a bare flag; None and False are left out."""
    command = ["vsearch"]
    for name, value in options.items():
        if value is True:
            command.append(f"--{name}")
        elif value is not None and value is not False:
            command += [f"--{name}", str(value)]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        _, fatal, reason = done.stderr.partition("Fatal error:")
        raise InputError(
            f"VSEARCH stopped: {reason.strip().splitlines()[0]}"
            if fatal and reason.strip()
            else f"VSEARCH ended with status {done.returncode}. Check the free memory and disk space."
        )
    return done.stderr + done.stdout
