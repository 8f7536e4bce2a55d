"""Kills runs of the simulated demo at random moments, and looks for torn outputs.

python -m benchmarks.kills [--runs 50]

Replacing the outputs takes milliseconds of a run, so every second kill waits for the replacement to begin.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import psutil

from benchmarks.cost import AUDIT, measure, start
from cohort_audit.pipeline.run.outputs import MARKER


def run_ids(folder: Path) -> set[str]:
    """The runs that the outputs come from. Raises if any file is not whole."""
    reports = folder / "reports"
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as connection:
        [(built, _)] = connection.execute(
            "SELECT run_id, (SELECT max(value) FROM metrics) FROM run"
        ).fetchall()
    reported = json.loads((reports / "results.json").read_text("utf-8"))["run_id"]
    page, summary = ((reports / name).read_text("utf-8") for name in ("audit.html", "audit.md"))
    for path in (reports / "junit.xml", *(reports / "figures").iterdir()):
        ElementTree.parse(path)
    if not page.rstrip().endswith("</html>"):
        raise ValueError("audit.html is cut short")
    return {built, reported, *(reported if reported in text else "another" for text in (page, summary))}


def wait_for_replacement(child: psutil.Popen, folder: Path) -> None:
    before = (folder / "warehouse.duckdb").stat().st_ino
    while child.poll() is None and not (folder / "reports" / MARKER).exists():
        if (folder / "warehouse.duckdb").stat().st_ino != before:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    runs, rng, outcomes = parser.parse_args().runs, random.Random(42), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch) / "demo", Path(scratch) / "cache"
        audit = (*AUDIT, "run", folder, "--only", "transfer")
        measure(*AUDIT, "init", "--demo", folder, cache=cache)
        whole = min(measure(*audit, cache=cache).seconds for _ in range(2))
        for number in range(runs):
            before, child = run_ids(folder), start(*audit, cache=cache)
            if number % 2:
                wait_for_replacement(child, folder)
            else:
                time.sleep(rng.uniform(0, whole))
            if child.poll() is None:
                child.kill()
            child.wait()
            marked, after = (folder / "reports" / MARKER).exists(), run_ids(folder)
            if marked:
                measure(*AUDIT, "sql", "SELECT 1", folder, cache=cache)
                after = run_ids(folder)
            outcome = "earlier outputs whole" if after == before else "new outputs whole"
            outcome = "marked incomplete, and finished by the next command" if marked else outcome
            outcomes[outcome if len(after) == 1 else "torn"] += 1
    torn = outcomes.pop("torn", 0)
    for outcome, count in (*outcomes.most_common(), ("torn", torn)):
        print(f"{count:3} {outcome}")
    raise SystemExit(bool(torn))


if __name__ == "__main__":
    main()
