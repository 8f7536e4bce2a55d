"""Reading speed and memory on simulated tables: `python -m benchmarks.reading [CASE ...]`.

Each read runs in a process of its own, with an empty cache. Times are CPU seconds after imports; ours
include writing the cache. Memory is the process's peak.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyreadstat
from scipy import sparse

from cohort_audit.registry.readers import read_profiles, read_table
from cohort_audit.registry.sources import SourceFile, sha256_of

PEOPLE, GENERA = 9_847, 1_349
"""The size of the NHANES oral table."""


def counts(samples: int) -> pd.DataFrame:
    chance = np.random.default_rng(0)
    values = chance.integers(1, 3000, (samples, GENERA), dtype=np.int16)
    values *= chance.integers(0, 20, values.shape, dtype=np.int8) == 0
    frame = pd.DataFrame(values, columns=[f"k__Bacteria;g__G{number}" for number in range(GENERA)])
    return frame.set_axis(pd.Index([f"S{number}" for number in range(samples)], name="sample"))


def write_tsv(frame: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(frame.reset_index(), preserve_index=False)
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none"))


def write_sparse_biom(path: Path) -> None:
    features, samples = 100_000, 10_000
    values = sparse.random(
        features, samples, density=0.002, format="csr", random_state=np.random.default_rng(0)
    )
    values.data = np.ceil(values.data * 500)
    table = biom.Table(values, [f"ASV{n}" for n in range(features)], [f"S{n}" for n in range(samples)])
    with h5py.File(path, "w") as hdf5:
        table.to_hdf5(hdf5, "simulated")


def expression() -> pd.DataFrame:
    values = np.random.default_rng(0).normal(8, 2, (55_000, 600)).round(5)
    probes = pd.Index([f"{number}_at" for number in range(len(values))], name="ID_REF")
    return pd.DataFrame(values, probes, [f"S{number}" for number in range(values.shape[1])])


def answers() -> pd.DataFrame:
    values = np.random.default_rng(0).integers(1, 9, (10 * PEOPLE, 40)).astype(float)
    return pd.DataFrame(values).add_prefix("Q").rename_axis("SEQN")


def bare_tsv(path: Path) -> object:
    return pd.read_csv(path, sep="\t", index_col=0)


def taxa(source: SourceFile) -> object:
    return read_profiles(source, sample_ids=["S0"])


def genes(source: SourceFile) -> object:
    return read_profiles(source, sample_ids=["S0"], kind="genes")


# How to write the file, read it with the library alone, and read it with ours.
CASES: dict[
    str, tuple[Callable[[Path], object], Callable[[Path], object], Callable[[SourceFile], object]]
] = {
    "tsv-1x": (lambda path: write_tsv(counts(PEOPLE), path), bare_tsv, taxa),
    "tsv-3x": (lambda path: write_tsv(counts(3 * PEOPLE), path), bare_tsv, taxa),
    "tsv-10x": (lambda path: write_tsv(counts(10 * PEOPLE), path), bare_tsv, taxa),
    "tsv-turned": (lambda path: write_tsv(counts(PEOPLE).T, path), bare_tsv, taxa),
    "parquet": (lambda path: counts(PEOPLE).to_parquet(path), pd.read_parquet, taxa),
    "excel": (
        lambda path: counts(200).to_excel(path.open("wb"), engine="openpyxl"),
        lambda path: pd.read_excel(path, engine="calamine"),
        taxa,
    ),
    "sparse-biom": (write_sparse_biom, biom.load_table, taxa),
    "genes": (lambda path: write_tsv(expression(), path), bare_tsv, genes),
    "metadata": (
        lambda path: write_tsv(answers(), path),
        lambda path: pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False),
        read_table,
    ),
    "xpt": (lambda path: pyreadstat.write_xport(answers(), path), pyreadstat.read_xport, read_table),
}


def step(case: str, action: str, path: Path) -> None:
    write, bare, ours = CASES[case]
    if action == "write":
        write(path)
        return
    source = SourceFile(path, path.name, sha256_of(path))
    started = time.process_time()
    bare(path) if action == "bare" else ours(source)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(time.process_time() - started, peak)


def measure(case: str) -> Iterator[list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        for action in ("write", "bare", "ours", "cached"):
            command = [sys.executable, "-m", "benchmarks.reading", case, "--step", action, f"{folder}/table"]
            environment = {**os.environ, "COHORT_AUDIT_CACHE": folder}
            printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
            if printed:
                yield [float(figure) for figure in printed.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        return step(options.cases[0], options.step[0], Path(options.step[1]))
    print(f"{'simulated':12} {'bare s':>7} {'ours s':>7} {'ratio':>6} {'cached s':>9}  bare MiB  ours MiB")
    ours = {}
    for case in options.cases:
        (bare_time, bare_peak), ours[case], (cached_time, _) = measure(case)
        seconds, peak = ours[case]
        print(
            f"{case:12} {bare_time:7.2f} {seconds:7.2f} {seconds / bare_time:6.2f} {cached_time:9.2f} "
            f"{bare_peak:9.0f} {peak:9.0f}",
            flush=True,
        )
    for case in ("tsv-3x", "tsv-10x"):
        if {case, "tsv-1x"} <= ours.keys():
            slower, larger = np.divide(ours[case], ours["tsv-1x"])
            print(f"{case} against tsv-1x: time × {slower:.1f}, peak memory × {larger:.1f}")


if __name__ == "__main__":
    main()
