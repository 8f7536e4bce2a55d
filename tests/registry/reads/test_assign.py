import random

import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads import assign
from cohort_audit.registry.reads.assign import vote
from cohort_audit.registry.reads.reference import read_taxonomy
from cohort_audit.registry.sources import SourceFile
from tests.registry.reads.simulate import (
    AMPLICONS,
    GENES,
    amplicons,
    fastq,
    mutate,
    random_bases,
    save,
    write_reference,
)


@pytest.mark.parametrize(
    ("votes", "genus"),
    [
        ({"A": 1}, "A"),
        ({"A": 1, "": 5}, "A"),
        ({"A": 3, "B": 1}, "A"),
        ({"A": 90, "B": 5, "C": 5}, "A"),
        ({"": 2}, "Unclassified"),
        ({"A": 1, "B": 1}, "Unclassified"),
        ({"A": 2, "B": 1}, "Unclassified"),
        ({"A": 80, "B": 20}, "Unclassified"),
    ],
)
def test_vote(votes, genus):
    hits = [name for name, count in votes.items() for _ in range(count)]
    assert vote(hits) == vote(reversed(hits)) == genus


def holding(amplicon, genus, copies, flank):
    """Records that differ only outside the amplicon. VSEARCH tries shorter ones first."""
    rng = random.Random(genus)
    return [(genus, random_bases(rng, flank) + amplicon + random_bases(rng, flank)) for _ in range(copies)]


def test_a_stray_record_wins_the_first_hit_but_not_the_vote(count, folder, tmp_path):
    read = AMPLICONS["Veillonella"]
    records = holding(read, "Stray", 1, 50) + holding(read, "Veillonella", 5, 90) + holding(read, "", 9, 70)
    arguments = write_reference(tmp_path / "stray", records).arguments
    save(folder / "a.fq", fastq([read] * 4))
    assert count(folder, *arguments, "--first-hit").counts == {"a": {"Stray": 4}}
    assert count(folder, *arguments).counts == {"a": {"Veillonella": 4}}


@pytest.mark.parametrize("step", [1, -1])
def test_a_tie_is_seen_behind_any_number_of_records(count, folder, tmp_path, step):
    read = AMPLICONS["Rothia"]
    records = holding(read, "First", 150, 20) + holding(read, "Second", 150, 40)
    save(folder / "a.fq", fastq([read] * 3))
    output = count(folder, *write_reference(tmp_path / "tied", records[::step]).arguments)
    assert output.counts == {"a": {"Unclassified": 3}}
    assert output.tracking.loc["a", ["mapped", "unclassified"]].tolist() == [3, 3]


def test_one_better_hit_beats_many_worse_and_a_fragment(count, folder, tmp_path):
    gene, read = GENES["Rothia"], AMPLICONS["Rothia"]
    records = holding(mutate(read, [100, 200]), "Many", 20, 50)
    records += [("Rothia", mutate(gene, [300])), ("Fragment", gene[:230])]
    save(folder / "a.fq", fastq([read]))
    assert count(folder, *write_reference(tmp_path / "near", records).arguments).counts == {
        "a": {"Rothia": 1}
    }


@pytest.mark.parametrize("remembered", [0, 1, 100])
def test_counts_do_not_depend_on_what_is_remembered(count, folder, monkeypatch, remembered):
    monkeypatch.setattr(assign, "MOST_REMEMBERED", remembered)
    monkeypatch.setattr(assign, "SEARCH_SIZE", 2)
    foreign = random_bases(random.Random(1), 300)
    for name, reads in (("a", 1), ("b", 2)):
        save(folder / f"{name}.fq", fastq([*amplicons(Rothia=reads, Gemella=3), foreign]))
    assert count(folder).counts == {"a": {"Rothia": 1, "Gemella": 3}, "b": {"Rothia": 2, "Gemella": 3}}


def test_an_index_that_was_cut_short_is_rebuilt(count, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path / "cache"))
    save(folder / "a.fq", fastq(amplicons(Rothia=1)))
    count(folder)
    (index,) = (tmp_path / "cache").rglob("*.udb")
    index.write_bytes(index.read_bytes()[:1000])
    assert count(folder, out="again").counts == {"a": {"Rothia": 1}}


def taxonomy(tmp_path, content):
    (tmp_path / "taxonomy.tsv").write_bytes(content)
    return read_taxonomy(SourceFile(tmp_path / "taxonomy.tsv", "taxonomy.tsv", ""))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_taxonomy_forms(tmp_path, encoding):
    lines = [
        "1\tk__Bacteria;g__Lachnospiraceae [G7];s__x",
        "2\td__Bacteria; f__F; g__Rothia\t0.99",
        "3\tBacteria;P;C;O;F;Gemella;",
        "4\tD_4__F;D_5__uncultured",
        "5\t",
        "6",
    ]
    found = taxonomy(tmp_path, "\r\n".join(lines).encode(encoding))
    assert found == {"1": "Lachnospiraceae [G7]", "2": "Rothia", "3": "Gemella", "4": "", "5": "", "6": ""}


@pytest.mark.parametrize(
    ("content", "message"), [(b">1\nACGT\n", "no line names a genus"), (b"1\tg__A\n1\tg__B\n", "line 2")]
)
def test_unusable_taxonomy(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        taxonomy(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b">other\nACGT\n", "no line for 1 of the 1 records"),
        (b"# nothing\n", "holds no sequences"),
        (b"r0\tg__A\n", "not a FASTA file"),
        (b"\xff\x00\xfe", "not a FASTA file"),
        (b">r0\nAC--GT\n", "must be unaligned"),
    ],
)
def test_unusable_reference(count, folder, reference, content, message):
    save(folder / "a.fq", fastq(amplicons(Rothia=1)))
    reference.fasta.write_bytes(content)
    with pytest.raises(InputError, match=message):
        count(folder)
