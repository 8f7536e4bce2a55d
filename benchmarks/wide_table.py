"""`check` on a simulated methylation array, beside another release: `python -m benchmarks.wide_table FOLDER`.

FOLDER holds that release's source. Each run has an empty cache. Times are CPU seconds; memory is the peak.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.reading import write_tsv

PROBES, SAMPLES = 450_000, 100
PROJECT = 'name = "wide"\ntarget = "disease"\nsimulated = true\nfeatures.kind = "measurements"\n'
STUDY = """id = "A"
role = "source"
metadata = [{ file = "../metadata.tsv", key = "sample" }]
profiles.file = "../betas.tsv"
fields.label = { column = "group", map = { case = "case", control = "control" } }
"""


def write_project(folder: Path) -> None:
    rng = np.random.default_rng(0)
    betas = (rng.beta(0.5, 0.5, (PROBES, 1)) + rng.normal(0, 0.04, (PROBES, SAMPLES))).clip(0.001, 0.999)
    probes = pd.Index([f"cg{number:08}" for number in rng.permutation(PROBES)], name="ID_REF")
    samples = pd.Index([f"S{number}" for number in range(SAMPLES)], name="sample")
    write_tsv(pd.DataFrame(betas.round(4), probes, samples), folder / "betas.tsv")
    write_tsv(pd.DataFrame({"group": ["case", "control"] * (SAMPLES // 2)}, samples), folder / "metadata.tsv")
    (folder / "studies").mkdir()
    (folder / "audit.toml").write_text(PROJECT)
    (folder / "studies/A.toml").write_text(STUDY)


def measure(source: Path, project: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "pipeline.audit", "check", str(project), "--out", f"{scratch}/out"]
        environment = {**os.environ, "COHORT_AUDIT_CACHE": scratch, "PYTHONPATH": str(source.resolve())}
        process = subprocess.Popen(command, cwd=source, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"`check` failed in {source}.")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return np.array([usage.ru_utime + usage.ru_stime, peak])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, metavar="FOLDER")
    release = parser.parse_args().release
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        theirs, ours = (measure(source, Path(folder)) for source in (release, Path(__file__).parents[1]))
    print(f"{'simulated':14} {'seconds':>8} {'MiB':>8}")
    for name, (seconds, peak) in {"that release": theirs, "this one": ours, "ratio": ours / theirs}.items():
        print(f"{name:14} {seconds:8.2f} {peak:8.2f}")


if __name__ == "__main__":
    main()
