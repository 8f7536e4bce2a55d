"""Public read sets, against the counts that plain VSEARCH commands gave for them."""

import random
import re

import dnaio
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.audit import main
from tests.registry.reads.simulate import fastq, save, save_pair

FASTA = {"V15.22": "V15.22.fasta", "V16.01": "V16.01_full.fasta.gz"}


@pytest.fixture
def data(real_data):
    return real_data / "reads"


def homd(data, version):
    stem = data / "HOMD_16S_rRNA_RefSeq_"
    return ["--reference", f"{stem}{FASTA[version]}", "--taxonomy", f"{stem}{version}.qiime.taxonomy"]


def link(data, pattern, folder):
    folder.mkdir(exist_ok=True)
    for path in data.glob(pattern):
        (folder / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize(("version", "suffix"), [("V15.22", ""), ("V16.01", "_V16.01")])
def test_first_hit_gives_the_recorded_counts(count, data, tmp_path, version, suffix):
    genera = pd.read_csv(data / f"expected_genus{suffix}.tsv", sep="\t", index_col=0)
    tracking = pd.read_csv(data / f"expected_tracking{suffix}.tsv", sep="\t", index_col=0).fillna(-1)
    runs = {
        "": [data],
        "_single": [link(data, "gut_H10*", tmp_path / "gut"), "--forward-only"],
        "_minlen100": [link(data, "oral_*", tmp_path / "oral"), "--min-length", 100],
    }
    seen = []
    for label, arguments in runs.items():
        output = count(*arguments, *homd(data, version), "--first-hit")
        steps = output.tracking[["reads_in", "merged", "passed", "mapped"]].fillna(-1)
        for sample, counts in output.counts.items():
            seen.append(name := sample + label)
            assert counts == genera[name][genera[name] > 0].to_dict()
            assert steps.loc[sample].tolist() == tracking.loc[name].iloc[:4].tolist()
    assert sorted(seen) == sorted(tracking.index)


def test_real_losses_are_explained(count, data):
    output = count(data, *homd(data, "V15.22"), "--first-hit")
    found = dict(reversed(output.losses))
    assert "do not overlap" in found["gut_infant"]
    assert "another site" in found["gut_sam1"]
    assert "--min-length" in found["oral_saliva_B01"]
    assert "gut_H10" not in found


def test_real_mates_of_different_samples(count, data, folder):
    (folder / "mixed_R1.fastq.gz").symlink_to(data / "gut_H10_R1.fastq.gz")
    (folder / "mixed_R2.fastq.gz").symlink_to(data / "gut_J10_R2.fastq.gz")
    with pytest.raises(InputError, match=r"mixed: .*not mates"):
        count(folder)


def test_best_hits_do_not_call_veillonella_selenomonas(count, data, folder):
    recorded = pd.read_csv(data / "expected_genus_V16.01.tsv", sep="\t", index_col=0)
    first_hit = recorded["oral_swab_B16_minlen100"]
    output = count(link(data, "oral_swab_B16*", folder), *homd(data, "V16.01"), "--min-length", 100)
    (best,) = output.counts.values()
    assert best.get("Selenomonas", 0) < 10 < 500 < first_hit["Selenomonas"]
    assert best["Veillonella"] >= first_hit["Veillonella"] + first_hit["Selenomonas"] - 10
    assert sum(best.values()) == first_hit.sum()


def test_reads_simulated_from_homd_recover_their_proportions(count, data, folder):
    truth = {"Streptococcus": 120, "Neisseria": 80, "Veillonella": 50, "Rothia": 30, "Fusobacterium": 20}
    _, fasta, _, taxonomy = arguments = homd(data, "V15.22")
    lineage = pd.read_csv(taxonomy, sep="\t", header=None, index_col=0, dtype=str)[1]
    with dnaio.open(fasta) as reader:
        v4 = {
            record.id: re.search("GTGCCAGC[AC]GCCGCGGTAA([ACGT]{253})", record.sequence) for record in reader
        }
    rng = random.Random(0)
    fragments = []
    for genus, reads in truth.items():
        regions = [match[1] for name, match in v4.items() if match and f"g__{genus};" in lineage[name]]
        fragments += rng.choices(regions, k=reads)
    save_pair(folder, "paired", fragments, rng=rng)
    save(folder / "single.fq", fastq(fragments, rng=rng))
    counts = count(folder, *arguments).counts
    for layout in ("paired", "single"):
        # Neisseria elongata and Kingella denitrificans have the same V4, so those reads get no genus.
        assert counts[layout].pop("Unclassified", 0) + sum(counts[layout].values()) == len(fragments)
        assert counts[layout] == pytest.approx(truth, rel=0.05)


def test_the_oral_table_passes_check(count, data, folder, tmp_path):
    output = count(
        link(data, "oral_*", folder), *homd(data, "V15.22"), "--min-length", 100, out="project/reads"
    )
    project = tmp_path / "project"
    (project / "audit.toml").write_text(
        'name = "oral"\ntarget = "none"\nstudies = "study.toml"\n[eligibility]\nsite = "oral"\n'
    )
    (project / "samples.csv").write_text("id,site\n" + "".join(f"{name},oral\n" for name in output.counts))
    (project / "study.toml").write_text(
        'id = "oral"\nrole = "source"\n[[metadata]]\nfile = "samples.csv"\nkey = "id"\n'
        '[profiles]\nfile = "reads/genus-counts.tsv"\n[fields]\nspecimen = { column = "site" }\n'
    )
    assert main(["check", str(project)]) == 0
