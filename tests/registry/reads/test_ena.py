import time

import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry import ena
from cohort_audit.registry.reads.archive import archive_samples


def sample_xml(accession, *attributes, primary=None):
    listed = "".join(
        f"<SAMPLE_ATTRIBUTE><TAG>{tag}</TAG><VALUE>{value}</VALUE>{''.join(more)}</SAMPLE_ATTRIBUTE>"
        for tag, value, *more in attributes
    )
    return (
        f'<SAMPLE accession="{primary or accession}"><IDENTIFIERS>'
        f'<EXTERNAL_ID namespace="BioSample">{accession}</EXTERNAL_ID></IDENTIFIERS>'
        f"<SAMPLE_ATTRIBUTES>{listed}</SAMPLE_ATTRIBUTES></SAMPLE>"
    )


def test_runs_are_joined_with_their_attributes_as_text(archive, monkeypatch):
    monkeypatch.setattr(ena, "SAMPLES_A_REQUEST", 3)
    archive.add_run("SRR2", {"SRR2_1.fastq.gz": b"1", "SRR2_2.fastq.gz": b"2"}, sample_alias="NA")
    archive.add_run("SRR1", {}, sample_alias="007", sample_title='"5 mm pocket')
    archive.add_run("SRR3", {})
    archive.add_run("SRR4", {})
    archive.samples = {
        "SAMN1": sample_xml("SAMN1", ("age", "1.10", "<UNITS>years</UNITS>"), ("sample_title", "other")),
        "SAMN2": sample_xml("SAMN2", ("disease", "T2D"), ("disease", "São &amp;\n more"), primary="SRS9"),
        "SAMN4": sample_xml("SAMN4", ("age", "40")),
    }
    table = ena.fetch_run_table("prjna1 ")
    assert table["run_accession"].tolist() == ["SRR1", "SRR2", "SRR3", "SRR4"]
    assert table["sample_alias"].tolist() == ["007", "NA", "", ""]
    assert table["age"].tolist() == ["1.10", "", "", "40"]
    assert table["disease"].tolist() == ["", "T2D;São & more", "", ""]
    first = table.loc[0, ["sample_title", "sample_attribute_sample_title", "age_units"]]
    assert first.tolist() == ['"5 mm pocket', "other", "years"]
    assert table.loc[1, "fastq_ftp"].count(";") == table.loc[1, "fastq_md5"].count(";") == 1


def test_runs_without_any_attributes(archive):
    archive.add_run("SRR1", {})
    assert tuple(ena.fetch_run_table("PRJNA1").columns) == ena.RUN_FIELDS


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {}, b""), "lists no runs"),
        ((204, {}, b""), "lists no runs"),
        ((200, {}, b"run_accession\tfastq_ftp\n"), "lists no runs"),
        ((200, {}, b"run_accession\tfastq_ftp\nSRR1\ta\nSRR"), "not a whole run table"),
        ((200, {}, b"<html>Maintenance</html>"), "not a whole run table"),
        ((400, {}, b"Invalid accession"), "answered 400"),
    ],
)
def test_unusable_replies(archive, reply, message):
    archive.next_replies = [reply]
    with pytest.raises(InputError, match=message):
        ena.fetch_run_table("PRJNA1")


def test_only_an_accession_is_asked_for(archive):
    with pytest.raises(InputError, match="not an archive accession"):
        ena.fetch_run_table("my study")
    assert not archive.requests


def test_rate_limits_are_waited_out_but_not_for_ever(archive, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    archive.add_run("SRR1", {})
    archive.next_replies = [(429, {"Retry-After": "7"}, b""), (503, {"Retry-After": "99999"}, b"")]
    assert len(ena.fetch_runs("PRJNA1")) == 1
    assert waits == [7, ena.LONGEST_WAIT_SECONDS]
    archive.next_replies = [(429, {}, b"")] * 10
    with pytest.raises(InputError, match=r"answered 429.*Try again later"):
        ena.fetch_runs("PRJNA1")


def test_file_locations_take_the_protocol_of_the_api():
    for location in ("host/vol1/a.fastq.gz", "ftp://host/vol1/a.fastq.gz"):
        assert ena.file_url(location, ena.ENA_URL) == "https://host/vol1/a.fastq.gz"


def test_all_records_are_asked_for(archive):
    archive.default_limit = 1
    archive.add_run("SRR1", {})
    archive.add_run("SRR2", {})
    assert len(ena.fetch_runs("PRJNA1")) == 2


@pytest.mark.parametrize(
    ("parts", "forward", "reverse", "left_out"),
    [
        ("_1 _3", ["_1"], ["_3"], []),
        ("_4 _2", ["_2"], ["_4"], []),
        ("_3", ["_3"], [], []),
        ("_consensus _subreads", ["_consensus"], [], ["_subreads"]),
        ("_1 _2 _3", [], [], []),
        ("_1 _subreads", [], [], []),
    ],
)
def test_a_run_with_other_files_is_paired_or_refused(archive, parts, forward, reverse, left_out):
    def names(parts):
        return [f"SRR1{part}.fastq.gz" for part in parts]

    archive.add_run("SRR1", {name: name.encode() for name in names(parts.split())})
    runs = pd.DataFrame({"sample": ["A"], "run": ["SRR1"]})
    (sample,), unused = archive_samples(runs, forward_only=False, base_url=archive.url)
    assert [file.name for file in sample.forward] == names(forward)
    assert [file.name for file in sample.reverse] == names(reverse)
    assert list(unused) == names(left_out)
    assert ("Keep only the reads' files" in (sample.problem or "")) == (not forward)
