"""R as the oracle for statistics."""

import shutil
import subprocess

import pytest


def in_r(package, script, folder, **tables):
    """The numbers of each `say(...)` in the script, which has the tables under their names."""
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", f"find.package('{package}')"]).returncode
    ):
        pytest.skip(f"R or its package {package} is not installed")
    lines = [f"library({package})", 'say <- function(...) cat(sprintf("%.15g", c(...)), "\\n")']
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
        lines.append(f'{name} <- read.csv("{name}.csv")')
    program = "\n".join([*lines, script, ""])
    done = subprocess.run(["Rscript", "-"], input=program, text=True, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return [[float(number) for number in line.split()] for line in done.stdout.splitlines()]
