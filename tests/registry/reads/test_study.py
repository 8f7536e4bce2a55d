"""`reads --study`, against a stand-in archive that serves simulated reads."""

import gzip

import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry import ena
from tests.registry.reads.conftest import Output
from tests.registry.reads.simulate import amplicons, fastq, mates, save

STUDY = """
id = "PRJNA1"
role = "source"
[[metadata]]
file = "runs.tsv"
key = "name"
[profiles]
file = "../reads/PRJNA1/genus-counts.tsv"
[fields]
specimen = { column = "source" }
"""
COUNTS = {"A": {"Rothia": 3}, "B": {"Gemella": 4}}


@pytest.fixture
def project(archive, tmp_path):
    """A is paired, with a third file; B is single-end; C is stool."""
    forward, reverse = map(gzip.compress, mates(amplicons(Rothia=3), run="SRR1"))
    unpaired = gzip.compress(fastq(amplicons(Veillonella=9)))
    archive.add_run(
        "SRR1", {"SRR1.fastq.gz": unpaired, "SRR1_1.fastq.gz": forward, "SRR1_2.fastq.gz": reverse}
    )
    archive.add_run("SRR2", {"SRR2.fastq.gz": gzip.compress(fastq(amplicons(Gemella=4)))})
    archive.add_run("SRR3", {"SRR3.fastq.gz": unpaired})
    folder = tmp_path / "project"
    (folder / "studies").mkdir(parents=True)
    (folder / "audit.toml").write_text('name = "simulated"\ntarget = "x"\n[eligibility]\nsite = "oral"\n')
    (folder / "studies" / "one.toml").write_text(STUDY)
    list_runs(folder, archive.runs, ["run_accession", "fastq_ftp", "fastq_md5"])
    return folder


def list_runs(project, runs, columns):
    rows = [
        [name, source, *(run[column] for column in columns)]
        for name, source, run in zip("ABC", ("saliva", "saliva", "feces"), runs, strict=True)
    ]
    lines = ["\t".join(row) + "\n" for row in (["name", "source", *columns], *rows)]
    (project / "studies" / "runs.tsv").write_text("".join(lines))


@pytest.fixture
def study(count, project):
    return lambda *arguments: count("--study", "PRJNA1", "--project", project, *arguments)


def test_only_wanted_files_are_downloaded_one_sample_at_a_time(study, archive, tmp_path, monkeypatch):
    on_disk, download = [], ena.download

    def watch(*arguments):
        on_disk.append(len(list((tmp_path / "out").glob(".*/work/*/*"))))
        download(*arguments)

    monkeypatch.setattr(ena, "download", watch)
    output = study("--jobs", 2)
    assert output.counts == COUNTS
    assert output.tracking["fastq"].tolist() == ["SRR1_1.fastq.gz;SRR1_2.fastq.gz", "SRR2.fastq.gz"]
    assert archive.downloads == ["SRR1_1.fastq.gz", "SRR1_2.fastq.gz", "SRR2.fastq.gz"]
    assert on_disk == [0, 1, 0]
    assert not list(output.folder.glob(".*/work"))
    assert study().counts == COUNTS
    assert len(archive.requests) == 3


def test_ena_is_asked_when_the_table_lists_no_files(study, project, archive, monkeypatch):
    list_runs(project, archive.runs, ["run_accession"])
    monkeypatch.setenv("COHORT_AUDIT_ENA_URL", f"http://{archive.host}/wrong")
    assert study("--ena-url", archive.url, "--forward-only").counts == COUNTS
    assert archive.downloads == ["SRR1_1.fastq.gz", "SRR2.fastq.gz"]


def test_a_samples_runs_are_pooled(study, project, archive):
    archive.add_run("SRR4", {"SRR4_1.fastq.gz": gzip.compress(fastq(amplicons(Rothia=1)))})
    list_runs(project, [{"Run": runs} for runs in ("SRR1", "SRR2;SRR4", "SRR3")], ["Run"])
    assert study().counts["B"] == {"Gemella": 4, "Rothia": 1}


def test_a_wrong_md5_fails_its_sample_and_the_rest_are_kept(study, archive, tmp_path):
    right = archive.files["SRR2.fastq.gz"]
    archive.files["SRR2.fastq.gz"] = archive.files["SRR3.fastq.gz"]
    with pytest.raises(InputError, match=r"B: SRR2\.fastq\.gz: .*its MD5 is"):
        study()
    assert not Output(tmp_path / "out").table.exists()
    archive.files["SRR2.fastq.gz"] = right
    archive.requests.clear()
    assert study().counts == COUNTS
    assert archive.downloads == ["SRR2.fastq.gz"]


def test_a_cut_or_refused_download_is_tried_again(study, archive):
    archive.next_replies = [(200, {"Content-Length": "999"}, b"part"), (429, {"Retry-After": "0"}, b"")]
    assert study().counts == COUNTS
    assert archive.downloads.count("SRR1_1.fastq.gz") == 3


def test_a_mirror_is_used_where_the_md5_matches(study, archive, folder):
    (folder / "SRR2.fastq.gz").write_bytes(archive.files["SRR2.fastq.gz"])
    save(folder / "SRR1_1.fastq.gz", b"another file")
    assert study("--mirror", folder).counts == COUNTS
    assert archive.downloads == ["SRR1_1.fastq.gz", "SRR1_2.fastq.gz"]
    assert (folder / "SRR2.fastq.gz").exists()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"fastq_ftp": "", "fastq_md5": ""}, "no FASTQ file is listed"),
        ({"fastq_md5": "abc"}, "one MD5 for each file"),
        ({"run_accession": "SRR99"}, "lists no runs"),
    ],
)
def test_a_run_without_usable_files_fails_by_name(study, project, archive, cells, message):
    list_runs(project, archive.runs, ["run_accession"])
    archive.runs[1] |= cells
    with pytest.raises(InputError, match=f"1 of 2 samples failed.*\n  B: .*{message}"):
        study()


def test_a_table_without_runs(study, project, archive):
    list_runs(project, archive.runs, [])
    with pytest.raises(InputError, match="no column of run accessions"):
        study()


def test_defaults_for_the_output_folder_and_the_reference(
    needs_vsearch, command, project, reference, archive, monkeypatch
):
    for constant, path in (("HOMD_FASTA", reference.fasta), ("HOMD_TAXONOMY", reference.taxonomy)):
        archive.files[path.name] = path.read_bytes()
        monkeypatch.setattr(
            f"cohort_audit.registry.reads.reference.{constant}", f"http://{archive.host}/vol1/{path.name}"
        )
    assert command("--study", "PRJNA1", "--project", project) == 0
    assert Output(project / "reads" / "PRJNA1").counts == COUNTS
