"""On simulated reads."""

import gzip
import random
import shutil

import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads import workflow
from cohort_audit.registry.reads.provenance import read_provenance
from cohort_audit.registry.sources import SourceFile, sha256_of
from tests.registry.reads.conftest import Output
from tests.registry.reads.simulate import (
    amplicons,
    fastq,
    mates,
    mutate,
    random_bases,
    reverse_complement,
    save,
    save_pair,
)

MIX = {"Rothia": 6, "Gemella": 3, "Veillonella": 1}
PRIMERS = ["--forward-primer", "GTGYCAGCMGCCGCGGTAA", "--reverse-primer", "ggactacnvgggtwtctaat"]


def test_known_proportions_are_recovered_with_qualities_above_41(count, folder):
    rng = random.Random(0)
    truth = {genus: 50 * share for genus, share in MIX.items()}
    fragments = [rng.choice([read, reverse_complement(read)]) for read in amplicons(**truth)]
    save_pair(folder, "paired", fragments, rng=rng)
    save(folder / "single.fastq", fastq(fragments, rng=rng))
    output = count(folder)
    for sample in ("paired", "single"):
        assert output.counts[sample] == pytest.approx(truth, rel=0.02)
    assert output.losses == []
    with pytest.raises(InputError, match=r"single: .*Raise --max-quality"):
        count(folder, "--max-quality", 41)


def test_outputs_do_not_depend_on_jobs(count, folder):
    rng = random.Random(1)
    for name in "abc":
        save_pair(folder, name, amplicons(**MIX) * 3, rng=rng)
    one, three = count(folder, out="one"), count(folder, "--jobs", 3, out="three")
    for name in ("genus-counts.tsv", "genus-counts.provenance.json", "read-tracking.tsv"):
        assert (one.folder / name).read_bytes() == (three.folder / name).read_bytes()


def test_files_as_people_save_them_count_alike(count, folder):
    clean = fastq(amplicons(**MIX))
    forward, reverse = mates(amplicons(**MIX))
    save(folder / "windows.fastq", clean.replace(b"\n", b"\r\n"))
    save(folder / "blank_end.fq.gz", clean + b"\n\n")
    save(folder / "no_newline.fq", clean.rstrip())
    save(folder / "lower.fq", fastq([read.lower() for read in amplicons(**MIX)]))
    (folder / "unpacked.fq.gz").write_bytes(clean)
    (folder / "packed.fq").write_bytes(gzip.compress(clean))
    records = zip(*(side.split(b"@")[1:] for side in (forward, reverse)), strict=True)
    save(folder / "interleaved.fq", b"".join(b"@%s@%s" % pair for pair in records))
    for lane, part in enumerate((amplicons(Rothia=6), [], amplicons(Gemella=3, Veillonella=1)), start=1):
        for number, content in enumerate(mates(part), start=1):
            save(folder / f"lanes_S1_L00{lane}_R{number}_001.fastq.gz", content)
    output = count(folder)
    assert list(output.counts.values()) == [MIX] * 8
    assert output.tracking.loc["interleaved", "merged"] == 10


def test_old_illumina_qualities(count, folder):
    save_pair(folder, "a", amplicons(**MIX), quality=31 + 38)
    with pytest.raises(InputError, match="--quality-offset 64"):
        count(folder)
    assert count(folder, "--quality-offset", 64).counts == {"a": MIX}


@pytest.mark.parametrize("length", [250, 400])
def test_primers_are_cut_behind_spacers_in_either_direction(count, folder, length):
    pytest.importorskip("cutadapt")
    rng = random.Random(2)
    start, end = "GTGTCAGCAGCCGCGGTAA", reverse_complement("GGACTACAAGGGTTTCTAAT")
    fragments = [
        random_bases(rng, rng.randrange(8)) + start + read + end + random_bases(rng, rng.randrange(8))
        for read in amplicons(**MIX)
    ]
    save_pair(
        folder, "a", [rng.choice([read, reverse_complement(read)]) for read in fragments], length=length
    )
    assert count(folder).counts == {"a": {}}
    output = count(folder, *PRIMERS)
    assert output.counts == {"a": MIX}
    assert output.tracking.loc["a", ["primer_found", "median_length"]].tolist() == [10, 300]


def test_a_fixed_number_of_bases_is_cut(count, folder):
    save_pair(folder, "a", ["A" * 30 + read + "C" * 25 for read in amplicons(**MIX)], length=250)
    output = count(folder, "--trim-forward", 30, "--trim-reverse", 25)
    assert output.counts == {"a": MIX}
    assert output.tracking.loc["a", "median_length"] == 300


def noisy_overlap():
    forward, _ = mates(amplicons(**MIX), length=250)
    noisy = [mutate(reverse_complement(read)[:250], range(60, 240, 15)) for read in amplicons(**MIX)]
    return forward, fastq(noisy, mate=2, quality=24)


def poor_ends():
    return (fastq(amplicons(**MIX)).replace(b"G" * 80 + b"\n", b"+" * 80 + b"\n"),)


def read_through():
    forward = [read[:250] + "ACACGTCTGAACTCCAGTCA" for read in amplicons(**MIX)]
    reverse = [reverse_complement(read[:250]) + "GTCGTGTAGGGAAAGAGTGT" for read in amplicons(**MIX)]
    return fastq(forward), fastq(reverse, mate=2)


@pytest.mark.parametrize(
    ("files", "cause", "remedy"),
    [
        ((fastq([read[:125] for read in amplicons(**MIX)]),), "median length 125", ["--min-length", 100]),
        (mates(amplicons(**MIX), length=140), "do not overlap", ["--forward-only", "--min-length", 100]),
        (noisy_overlap(), "differ in more than 10", ["--max-diffs", 20]),
        (read_through(), "longer than the amplicon", ["--allow-stagger"]),
        (poor_ends(), "quality is low", ["--truncate", 220]),
        (
            (fastq([mutate(read, range(20, 300, 20)) for read in amplicons(**MIX)]),),
            "another site",
            ["--identity", 0.9],
        ),
    ],
    ids=["short", "apart", "noisy", "staggered", "poor", "foreign"],
)
def test_a_loss_names_its_cause_and_the_option_that_mends_it(count, folder, capsys, files, cause, remedy):
    for number, content in enumerate(files, start=1):
        save(folder / f"a_R{number}.fq", content)
    lost = count(folder)
    ((sample, message),) = lost.losses
    assert sample == "a" and cause in message and remedy[0] in message
    assert message in capsys.readouterr().out
    mended = count(folder, *remedy)
    assert mended.counts == {"a": MIX}
    assert mended.losses == []


@pytest.fixture
def prepared(monkeypatch):
    """The samples that were processed rather than resumed."""
    names, prepare = [], workflow.prepare
    monkeypatch.setattr(
        workflow, "prepare", lambda sample, *rest: names.append(sample.name) or prepare(sample, *rest)
    )
    return names


def test_an_interrupted_run_resumes(count, folder, tmp_path, prepared, monkeypatch):
    for name in "abc":
        save_pair(folder, name, amplicons(**MIX))
    tally = workflow._tally

    def interrupt(sample, *rest):
        if sample.name == "b":
            raise KeyboardInterrupt
        return tally(sample, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(workflow, "_tally", interrupt)
        count(folder)
    assert not Output(tmp_path / "out").table.exists()
    prepared.clear()
    assert count(folder).counts == dict.fromkeys("abc", MIX)
    assert prepared == ["b", "c"]


def test_saved_counts_follow_content_options_and_reference(count, folder, reference, prepared):
    save(folder / "a.fq", fastq(amplicons(Rothia=2)))
    count(folder)
    (folder / "a.fq").rename(folder / "b.fq")
    assert count(folder).tracking["fastq"].to_dict() == {"b": "b.fq"}
    assert prepared == ["a"]
    save(folder / "b.fq", fastq(amplicons(Gemella=2)))
    assert count(folder).counts == {"b": {"Gemella": 2}}
    assert count(folder, "--min-length", 301).counts == {"b": {}}
    reference.taxonomy.write_text(reference.taxonomy.read_text().replace("Gemella", "Renamed"))
    output = count(folder)
    assert output.counts == {"b": {"Renamed": 2}}
    for saved in output.folder.glob(".*/*.json"):
        saved.write_text("{")
    assert count(folder).counts == {"b": {"Renamed": 2}}


def test_provenance_belongs_to_one_table(count, folder, reference, tmp_path):
    save_pair(folder, "007", amplicons(**MIX))
    output = count(folder)
    provenance = output.provenance
    assert provenance.record.reference_sha256 == sha256_of(reference.fasta)
    assert provenance.record.taxonomy_sha256 == sha256_of(reference.taxonomy)
    assert output.tracking.loc["007", "fastq_sha256"].split(";") == list(
        map(sha256_of, sorted(folder.iterdir()))
    )
    assert str(tmp_path) not in provenance.path.read_text()

    renamed = shutil.copy(output.table, output.folder / "renamed.tsv")
    assert read_provenance(SourceFile(renamed, "renamed.tsv", sha256_of(renamed))).path == provenance.path
    renamed.write_text(renamed.read_text().replace("\t6", "\t7"))
    assert read_provenance(SourceFile(renamed, "renamed.tsv", sha256_of(renamed))) is None
    provenance.path.write_text(provenance.path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="newer cohort-audit"):
        _ = output.provenance


def test_the_description_differs_exactly_when_processing_does(count, folder, tmp_path):
    pytest.importorskip("cutadapt")
    save_pair(folder, "a", amplicons(**MIX))
    changes = [
        [],
        ["--first-hit"],
        ["--forward-only"],
        ["--allow-stagger"],
        PRIMERS,
        *(
            [f"--{name}", 12]
            for name in ("trim-forward", "trim-reverse", "min-overlap", "max-diffs", "max-ee")
        ),
        *([f"--{name}", 0.975] for name in ("identity", "min-coverage")),
        ["--min-length", 150],
        ["--truncate", 250],
        ["--max-quality", 60],
    ]
    descriptions = [count(folder, *change).description for change in changes]
    assert len(set(descriptions)) == len(changes)
    (tmp_path / "other").mkdir()
    save(tmp_path / "other" / "b.fq", fastq(amplicons(Rothia=1)))
    assert count(tmp_path / "other", "--max-diffs", 3).description == descriptions[2]
