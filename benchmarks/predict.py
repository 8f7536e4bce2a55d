"""How `predict` grows with the table, for the default model on simulated taxa with nothing cached.

python -m benchmarks.predict
"""

import resource
import tempfile
from pathlib import Path

from benchmarks.cost import AUDIT, measure
from benchmarks.scale import simulate

TRAINING_SAMPLES = 500
TENTH = 10_000


def repeated(table: Path, times: int, target: Path) -> Path:
    """Its samples under new ids, which cost as much to score as new ones and less to simulate."""
    header, *lines = table.read_text().splitlines(keepends=True)
    with target.open("w") as handle:
        handle.write(header)
        handle.writelines(f"{copy}-{line}" for copy in range(times) for line in lines)
    return target


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model, cache = folder / "model.json", folder / "cache"
        simulate(folder / "project", 1, TRAINING_SAMPLES)
        simulate(folder / "new", 1, TENTH)
        measure(*AUDIT, "train", model, folder / "project", "--jobs", 1, cache=cache)
        print(f"the model file: {model.stat().st_size / 1e6:.1f} MB")
        costs = []
        for times in (1, 10):
            table = repeated(folder / "new/S000.tsv", times, folder / "table.tsv")
            before = processor_seconds()
            gigabytes = measure(*AUDIT, "predict", model, table, cache=cache).gigabytes
            seconds = processor_seconds() - before
            costs.append((seconds, gigabytes))
            print(
                f"simulated, {times * TENTH:7,} samples: {seconds:5.1f} s of processor time "
                f"({seconds / costs[0][0]:.1f} times the first), {gigabytes:.2f} GB "
                f"({gigabytes / costs[0][1]:.1f} times)"
            )


if __name__ == "__main__":
    main()
