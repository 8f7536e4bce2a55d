"""Simulated arrays from gzipped GEO series matrices to the report: time and peak memory.

    python -m benchmarks.genes [--probes 55000] [--arrays 600] [--genes 22000] [--keep DIR]

Half the arrays are the source and half the benchmark, two to a patient. The first run starts with nothing
cached. The yardstick is pandas reading the same two files, which any analysis of them has to do.
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cost import AUDIT, measure

SERIES = {"SIM1": "source", "SIM2": "benchmark"}
STUDY = """id = "{name}"
role = "{role}"
unit = "sample"
[[metadata]]
file = "{name}_series_matrix.txt.gz"
key = "geo_accession"
[profiles]
file = "{name}_series_matrix.txt.gz"
annotation = "platform.tsv"
[fields]
subject = {{ column = "patient" }}
label = {{ column = "site" }}
"""
PROJECT = """name = "simulated arrays"
target = "a simulated disease"
simulated = true
studies = "SIM*.toml"
[features]
kind = "genes"
"""
READ = """import sys, pandas
tables = [pandas.read_csv(file, sep="\\t", comment="!", index_col=0) for file in sys.argv[1:]]"""


def simulate(folder: Path, probes: int, genes: int, arrays: int) -> None:
    rng, size = np.random.default_rng(0), arrays // len(SERIES)
    gene = np.arange(probes) * genes // probes
    symbols = "".join(f"{probe}_at\tGENE{number}\n" for probe, number in enumerate(gene))
    (folder / "platform.tsv").write_text(f"ID\tGene Symbol\n{symbols}")
    (folder / "audit.toml").write_text(PROJECT)
    level = rng.uniform(4, 12, probes)
    effect = (rng.normal(0, 0.8, gene[-1] + 1) * (rng.random(gene[-1] + 1) < 0.05))[gene]
    is_case = np.arange(size) % 2 == 0
    for number, (name, role) in enumerate(SERIES.items(), 1):
        (folder / f"{name}.toml").write_text(STUDY.format(name=name, role=role))
        ids = [f"GSM{number}{array:06d}" for array in range(size)]
        header = [
            ["!Series_title", "Simulated arrays"],
            ["!Sample_geo_accession", *ids],
            ["!Sample_characteristics_ch1", *(f"patient: {array // 2}" for array in range(size))],
            ["!Sample_characteristics_ch1", *(f"site: {'case' if case else 'control'}" for case in is_case)],
            ["!series_matrix_table_begin"],
            ["ID_REF", *ids],
        ]
        severity, row = is_case + rng.normal(0, 0.5, size), '"%d_at"' + "\t%.6f" * size + "\n"
        with gzip.open(folder / f"{name}_series_matrix.txt.gz", "wt", compresslevel=1) as file:
            file.writelines(
                "\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n" for key, *cells in header
            )
            for probe in range(probes):
                values = level[probe] + effect[probe] * severity + rng.normal(0, 0.5, size)
                file.write(row % (probe, *values.tolist()))
            file.write("!series_matrix_table_end\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--probes", type=int, default=55_000)
    parser.add_argument("--arrays", type=int, default=600)
    parser.add_argument("--genes", type=int, default=22_000)
    parser.add_argument("--keep", type=Path, help="write the project and its report here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = options.keep or Path(scratch), Path(scratch) / "cache"
        folder.mkdir(parents=True, exist_ok=True)
        simulate(folder, options.probes, options.genes, options.arrays)
        audit = (*AUDIT, folder, "--only", "signature")
        costs = {
            "pandas, reading only": measure("-c", READ, *folder.glob("*.txt.gz"), cache=cache),
            "files to report": measure(*audit, cache=cache),
            "the same again": measure(*audit, cache=cache),
        }
        page = (folder / "reports/audit.html").stat().st_size
    print(
        f"Simulated: {options.probes:,} probes × {options.arrays:,} arrays; the report is {page / 1e3:.0f} kB"
    )
    print(f"{'':22}{'seconds':>9}{'peak GB':>9}{'× reading':>11}")
    for name, cost in costs.items():
        ratio = cost.seconds / costs["pandas, reading only"].seconds
        print(f"{name:22}{cost.seconds:9.1f}{cost.gigabytes:9.2f}{ratio:11.1f}")


if __name__ == "__main__":
    main()
