import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.reads.samples import Fastq, list_fastq, one_sample_per_file, pair


def paired(names, **options):
    return pair([Fastq(name) for name in names.split()], **options)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a_R1.fastq.gz a_R2.fastq.gz", {"a": (1, 1)}),
        ("a_1.fq a_2.fq b.R1.FQ.GZ b.R2.FQ.GZ", {"a": (1, 1), "b": (1, 1)}),
        ("a_R1.fastq b.fastq SRR1_1.fastq.gz", {"a": (1, 0), "b": (1, 0), "SRR1": (1, 0)}),
        ("a_S3_L001_R1_001.fq a_S3_L002_R1_001.fq a_S3_L001_R2_001.fq a_S3_L002_R2_001.fq", {"a": (2, 2)}),
        ("a_S3_R1_001.fq a_S3_R2_001.fq", {"a": (1, 1)}),
        ("H10_S91_L001_R1_001.min.fastq.gz H10_S91_L001_R2_001.min.fastq.gz", {"H10": (1, 1)}),
        ("a_S1_L001_R1_001.fq a_S2_L001_R1_001.fq", {"a_S1": (1, 0), "a_S2": (1, 0)}),
        ("patient_S1_R1.fq patient_S1_R2.fq", {"patient_S1": (1, 1)}),
        ("rat_R1_day3_R1.fq rat_R1_day3_R2.fq", {"rat_R1_day3": (1, 1)}),
        ("rat_R1_1.fq rat_R1_2.fq", {"rat_R1": (1, 1)}),
        ("a_R1_val_1.fq a_R2_val_2.fq", {"a": (1, 1)}),
        ("a_1_filtered.fastq a_2_filtered.fastq", {"a": (1, 1)}),
        ("m_1.fq m_2.fq m_3.fq", {"m_1": (1, 0), "m_2": (1, 0), "m_3": (1, 0)}),
        ("m_1_1.fq m_1_2.fq m_3_1.fq m_3_2.fq", {"m_1": (1, 1), "m_3": (1, 1)}),
        ("007_R1.fq 1.10_R1.fq 1.1_R1.fq", {"007": (1, 0), "1.10": (1, 0), "1.1": (1, 0)}),
        ("tooth_I1.fq", {"tooth_I1": (1, 0)}),
    ],
)
def test_usual_names(names, expected):
    samples, left_out = paired(names)
    assert {sample.name: (len(sample.forward), len(sample.reverse)) for sample in samples} == expected
    assert not left_out
    assert not any(sample.problem for sample in samples)
    assert paired(" ".join(reversed(names.split())))[0] == samples


def test_files_that_are_no_sample_are_left_out_by_name():
    extra = "SRR1.fastq.gz a_S1_L001_I1_001.fq a_S1_L001_I2_001.fq Undetermined_S0_L001_R1_001.fq"
    samples, left_out = paired(f"SRR1_1.fastq.gz SRR1_2.fastq.gz a_S1_L001_R1_001.fq {extra}")
    assert [(sample.name, len(sample.files)) for sample in samples] == [("SRR1", 2), ("a", 1)]
    assert set(left_out) == set(extra.split())


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        ("a_R2.fq", "a mate file is missing"),
        ("a_L001_R1.fq a_L002_R1.fq a_L001_R2.fq", "a mate file is missing"),
        ("a_R1.fq a_R1.fq.gz", "two files claim the same reads"),
        ("a.fq a_1.fq", "two files claim the same reads"),
    ],
)
def test_ambiguous_files_are_a_problem_of_their_sample(names, problem):
    (sample,), _ = paired(names)
    assert problem in sample.problem


def test_forward_only_and_one_file_per_sample():
    (sample,), _ = paired("a_1.fq a_2.fq", forward_only=True)
    assert sample.files == (Fastq("a_1.fq"),)
    assert [sample.name for sample in one_sample_per_file([Fastq("a_2.fq"), Fastq("a_1.fq")])] == [
        "a_1",
        "a_2",
    ]


def test_only_fastq_names_are_listed(folder):
    for name in ("notes.md", "a.fastq.gz.md5", "._a.fastq.gz"):
        (folder / name).touch()
    with pytest.raises(InputError, match="no file is named"):
        list_fastq(folder)
    (folder / "a.fastq.gz").touch()
    assert [file.name for file in list_fastq(folder)] == ["a.fastq.gz"]
