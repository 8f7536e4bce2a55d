"""How much a run costs beyond its fits.

    python -m benchmarks.protocol PROJECT [--only NAMES | --all] [--jobs N]

It runs a copy of the project with an empty cache, and then again unchanged. A fit's own time is what its
worker spends in `fit_model`. Files named by URL are taken from COHORT_AUDIT_DATA.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib import cpu_count

from benchmarks.cost import data_folder
from cohort_audit.pipeline.audit import main as command
from cohort_audit.pipeline.run import workers
from cohort_audit.pipeline.run.fit_cache import FitCache

_fit, _store = workers._fit, FitCache.store


def timed_fit(*arguments: object) -> tuple[str, dict[str, np.ndarray]]:
    start = time.perf_counter()
    key, result = _fit(*arguments)
    return key, result | {"seconds": np.array(time.perf_counter() - start)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--jobs", type=int, default=cpu_count())
    options, passed_on = parser.parse_known_args()
    fits, runs = [], []

    def store(cache: FitCache, key: str, arrays: dict[str, np.ndarray]) -> None:
        if "seconds" in arrays:
            fits.append(float(arrays.pop("seconds")))
        _store(cache, key, arrays)

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(workers, "_fit", timed_fit),
        patch.object(FitCache, "store", store),
    ):
        os.environ["COHORT_AUDIT_CACHE"] = f"{scratch}/cache"
        project = shutil.copytree(options.project, Path(scratch) / "project")
        for _ in range(2):
            start = time.perf_counter()
            command(
                ["run", str(project), "--mirror", str(data_folder()), "--jobs", str(options.jobs), *passed_on]
            )
            runs.append(time.perf_counter() - start)
    own = sum(fits) / options.jobs
    print(
        f"\nfirst run {runs[0]:.0f} s; {len(fits):,} distinct fits take {own:.0f} s on {options.jobs} cores"
    )
    print(f"first run / its fits' own time {runs[0] / own:.2f}; unchanged rerun {runs[1]:.0f} s")


if __name__ == "__main__":
    main()
