"""How a table was made from simulated reads reaches the warehouse, the rules, `explain` and the report."""

import pandas as pd

from tests.registry.reads.simulate import amplicons, fastq, save


def test_provenance_and_lost_reads(count, folder, project, capsys):
    project.edit("audit.toml", "site =", "min_reads = 1, site =")
    save(folder / "good.fastq", fastq(amplicons(Rothia=9, Gemella=4)))
    save(
        folder / "short.fastq",
        fastq([*amplicons(Veillonella=2), *(read[:150] for read in amplicons(Rothia=9))]),
    )
    metadata = pd.DataFrame({"id": ["good", "short"], "site": "saliva"})
    for study, options in (("A", []), ("B", ["--min-length", 100])):
        count(folder, *options, out=f"project/reads/{study}")
        project.study(
            study, metadata, None, label="", end=f'[profiles]\nfile = "../reads/{study}/genus-counts.tsv"'
        )

    assert project.cli("check") == 0
    tracked = (
        "SELECT study, reads_in, passed, mapped FROM read_tracking WHERE sample = 'short' ORDER BY study"
    )
    assert project.sql(tracked) == [("A", 11, 2, 2), ("B", 11, 11, 11)]
    [(study, sample, message)] = project.sql(
        "SELECT study, sample, message FROM findings WHERE rule = 'reads.lost'"
    )
    assert (study, sample, "--min-length" in message) == ("A", "short", True)
    assert "were processed differently" in (project.folder / "reports/audit.html").read_text("utf-8")
    capsys.readouterr()
    assert project.cli("explain", "A/short") == 0
    printed = capsys.readouterr().out
    assert (
        "11 in, 2 passed, 2 mapped" in printed and "VSEARCH" in printed and "short.fastq (sha256" in printed
    )
