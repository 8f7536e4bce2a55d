"""A gene's transcripts are summed, and its probes are not. All tables are simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.features.expression import to_genes
from cohort_audit.contracts.features.profiles import Profiles

GENES = ["TP53", "TP53", "TP53", "GAPDH"]
READS = np.array([[1000.0, 2000, 0, 3000], [50, 0, 25, 75]])
TRANSCRIPTS = [f"ENST0000000000{n}.1" for n in range(4)]
LONG_NAMES = [
    f"{id}|ENSG0000000000{gene == 'TP53':d}.1|-|-|{gene}-20{n}|{gene}|1500|protein_coding|"
    for n, (id, gene) in enumerate(zip(TRANSCRIPTS, GENES, strict=True))
]


@pytest.mark.parametrize(
    ("ids", "names", "values", "unit", "summed"),
    [
        (TRANSCRIPTS, GENES, READS, "linear", True),
        (TRANSCRIPTS, GENES, np.log2(READS + 1), "log2", True),
        (LONG_NAMES, LONG_NAMES, READS, "counts", True),
        ("abcd", GENES, READS, "counts", True),
        ("abcd", GENES, 1e6 * READS / READS.sum(axis=1, keepdims=True), "linear", True),
        ("abcd", GENES, READS, "linear", False),
        ("aaad", GENES, READS, "counts", False),
    ],
)
def test_which_rows_are_summed(ids, names, values, unit, summed):
    genes, _ = to_genes(Profiles(("A1", "A2"), tuple(ids), values), names, unit)
    assert genes.features == ("GAPDH", "TP53")
    assert np.allclose(genes.values[:, 0], genes.values[:, 1]) == summed


@pytest.mark.parametrize(("ids", "path"), [(TRANSCRIPTS, "{}/quant.sf"), (LONG_NAMES, "{}/out/quant.sf")])
def test_files_of_one_name_go_by_their_folders(project, ids, path):
    project.append("audit.toml", '[features]\nkind = "genes"')
    project.study("A", profiles=None)
    for number in range(1, 13):
        file = project.folder / "studies" / path.format(f"A{number}")
        file.parent.mkdir(parents=True)
        pd.DataFrame({"Name": ids, "Length": 9, "NumReads": READS[0] * number}).to_csv(
            file, sep="\t", index=False
        )
    project.write(
        "studies/genes.csv", "TXNAME,GENEID\n" + "".join(map("{:.15},{}\n".format, TRANSCRIPTS, GENES))
    )
    project.append("studies/A.toml", f'[profiles]\nfile = "{path.format("*")}"\nannotation = "genes.csv"')
    genes = project.review().studies["A"].records.profiles.features
    assert set(genes.samples) == {f"A{number}" for number in range(1, 13)}
    assert genes.dense(["TP53"]) == pytest.approx(genes.dense(["GAPDH"]))


@pytest.mark.parametrize(("ids", "said"), [(TRANSCRIPTS, True), (["TP53", "ACTB", "IL6", "GAPDH"], False)])
def test_the_screen_says_that_transcripts_stay_unsummed(project, capsys, ids, said):
    project.append("audit.toml", '[features]\nkind = "genes"')
    reads = np.random.default_rng(0).integers(1000, 9000, (4, 12))
    table = pd.DataFrame(reads, ids, [f"A{number}" for number in range(1, 13)])
    project.study("A", profiles=table, under_profiles='scale = "counts"').cli("check")
    screen = " ".join(capsys.readouterr().out.split())
    assert ("are transcripts, which stay unsummed (to sum them to genes, set `annotation`" in screen) == said
