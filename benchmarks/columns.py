"""False alarms of the column rules: public metadata tables, drawn at random under labels that mean nothing.

COHORT_AUDIT_DATA=FOLDER python -m benchmarks.columns [--trials 300]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.cost import data_folder
from cohort_audit.contracts.findings import is_violation
from cohort_audit.pipeline.run.examine import examine
from cohort_audit.registry.readers import read_table
from cohort_audit.registry.sources import SourceFile, sha256_of

TABLES = (
    "crc/wirbel_sample.rda",
    "metabolites/metadata.tsv",
    "runtables/PRJNA290926_SraRunTable.txt",
    "runtables/PRJNA316469_SraRunTable.txt",
    "runtables/PRJNA67873_SraRunTable.txt",
    "nhanes/DEMO_F.xpt",
)
SIZES = (12, 24, 48, 96, 192)
STUDY = """id = "A"
role = "source"
unit = "sample"
metadata = [{ file = "A.csv", key = "row" }]
fields.label.column = "coin"
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials = parser.parse_args().trials
    paths = [data_folder() / name for name in TABLES]
    tables = [read_table(SourceFile(path, path.name, sha256_of(path)), key=None) for path in paths]
    rng, counts = np.random.default_rng(0), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "audit.toml").write_text('name = "noise"\ntarget = "disease"\nstudies = "A.toml"\n')
        (folder / "A.toml").write_text(STUDY)
        for trial in range(trials):
            table, size = tables[trial % len(tables)], SIZES[trial % len(SIZES)]
            rows = table.cells.set_axis(table.columns, axis=1).sample(size, random_state=rng)
            rows["coin"] = rng.permutation(["case", "control"] * (size // 2))
            rows.to_csv(folder / "A.csv", index_label="row")
            found = examine(folder, []).review.findings.items
            counts["stopped"] += any(is_violation(rule, finding) for rule, finding in found)
            counts["lost their verdict"] += any(finding.spoils for _, finding in found)
            counts["warned of a column"] += any(rule.id.startswith("label.") for rule, _ in found)
    for outcome, count in counts.items():
        print(f"{count} of {trials} {outcome}")


if __name__ == "__main__":
    main()
