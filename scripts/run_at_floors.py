"""Run the demo with the oldest version of each dependency that pyproject.toml allows.

    python -m scripts.run_at_floors [OPTIONS OF `run`]

Use the oldest supported Python, since old releases have no wheels for a new one. All is installed into a
temporary folder.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def floors() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [re.sub(r">=([\d.]+).*", r"==\1", requirement) for requirement in project["dependencies"]]


def main(options: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        pip, program = folder / "venv/bin/pip", folder / "venv/bin/cohort-audit"
        environment = {**os.environ, "COHORT_AUDIT_CACHE": str(folder / "cache"), "PYTHONPATH": ""}
        steps = (
            [pip, "install", "--quiet", "--no-compile", "--only-binary", ":all:", ROOT, *floors()],
            [program, "init", "--demo", "demo"],
            [program, "run", "demo", *options],
        )
        for step in steps:
            if code := subprocess.run(step, cwd=folder, env=environment).returncode:
                return code
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
