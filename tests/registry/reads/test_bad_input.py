import gzip
import random
import subprocess
import sys

import pytest
from filelock import FileLock

from cohort_audit.contracts.errors import InputError
from tests.registry.reads.simulate import amplicons, fastq, mates, save, save_pair

READS = amplicons(Rothia=30, Gemella=30)
FORWARD, REVERSE = mates(READS, rng=random.Random(0))
PACKED = gzip.compress(FORWARD, mtime=0)


@pytest.mark.parametrize(
    ("forward", "reverse", "message"),
    [
        (PACKED[: len(PACKED) // 2], REVERSE, "truncated or damaged"),
        (PACKED[:-4], REVERSE, "truncated or damaged"),
        (PACKED[:20] + bytes(40) + PACKED[60:], REVERSE, "damaged|not FASTQ"),
        (FORWARD[:-30], REVERSE, "line 240: not FASTQ, or cut short"),
        (b">a\nACGT\n", REVERSE, "not FASTQ"),
        (b"<html>\n<body>Not found</body>\n</html>\n\n", REVERSE, "line 1: not FASTQ"),
        (bytes(range(256)), REVERSE, "not FASTQ"),
        (b"", b"", "empty"),
        (gzip.compress(b"", mtime=0), gzip.compress(b"", mtime=0), "empty"),
        (FORWARD, mates(READS[:-1])[1], "unequal mates: bad_R2.fq.gz ends after 59"),
        (mates(READS[:-1])[0], REVERSE, "unequal mates: bad_R1.fq.gz ends after 59"),
        (FORWARD, mates(READS, run="other")[1], "not mates"),
        (mates(READS, run="SRR1")[0], mates(READS, run="SRR2")[1], "not mates"),
        (mates(READS, run="SRR1")[0], mates(READS, run="SRR1.9")[1], "out of step"),
        (FORWARD, FORWARD, "copies of one file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_sample_fails_by_name_and_leaves_no_table(count, folder, capsys, forward, reverse, message):
    save_pair(folder, "earlier", READS)
    out = count(folder).folder
    save_pair(folder, "later", READS[:5])
    (folder / "bad_R1.fq.gz").write_bytes(forward)
    (folder / "bad_R2.fq.gz").write_bytes(reverse)
    with pytest.raises(InputError, match=f"1 of 3 samples failed.*\n  bad: .*({message})"):
        count(folder, "--jobs", 2)
    assert {path.suffix for path in out.glob("[!.]*")} == {".stale"}

    for path in folder.glob("bad*"):
        path.unlink()
    capsys.readouterr()
    assert list(count(folder).counts) == ["earlier", "later"]
    assert "2 from an earlier run" in capsys.readouterr().out
    assert not list(out.glob("*.stale"))


def test_a_broken_link_fails_its_sample(count, folder):
    (folder / "a.fq").symlink_to(folder / "gone")
    with pytest.raises(InputError, match=r"a\.fq: cannot be read"):
        count(folder)


def test_names_stay_text(count, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("$(touch made); a b", "--version", "=1+1", 'say "é"'):
        save(folder / f"{name}.fq", fastq(READS))
    output = count(folder, out="-o u t")
    assert set(output.counts) == {"$(touch made); a b", "'--version", "'=1+1", 'say "é"'}
    assert set(output.tracking.index) == set(output.counts)
    assert "\t=" not in (output.folder / "read-tracking.tsv").read_text()
    assert not list(tmp_path.rglob("made"))
    save(folder / "two\nlines.fq", fastq(READS))
    with pytest.raises(InputError, match="control character"):
        count(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--identity", 97], "--identity is 97.0; give a number from 0.5 to 1"),
        (["--max-ee", "nan"], "--max-ee"),
        (["--truncate", 100], "--truncate is 100; give a number 200 or more"),
        (["--forward-primer", "515F"], "primer's sequence"),
        (["--jobs", 0], "--jobs"),
        (["--study", "A"], "either a folder"),
        (["--reference", "nowhere.fasta"], "nowhere.fasta: no such file"),
    ],
)
def test_bad_options_leave_earlier_output_alone(count, folder, arguments, message):
    save(folder / "a.fq", fastq(READS))
    output = count(folder)
    with pytest.raises(InputError, match=message):
        count(folder, *arguments)
    assert output.provenance is not None


def test_an_unusable_output_folder(count, folder, tmp_path):
    save(folder / "a.fq", fastq(READS))
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file"):
        count(folder, out="file")
    out = count(folder).folder
    with FileLock(out / ".cohort-audit-reads" / "lock"), pytest.raises(InputError, match="another `reads`"):
        count(folder)


def test_without_vsearch(command, reference, folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(InputError, match="apt install vsearch"):
        command(folder, *reference.arguments)


def test_the_command_module_is_light():
    code = (
        "import sys, pipeline.commands.reads; assert not {'pandas', 'pydantic', 'numpy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("package", "options"), [("dnaio", []), ("cutadapt", ["--forward-primer", "ACGT" * 5])]
)
def test_a_missing_package_is_named(command, folder, monkeypatch, package, options):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        command(folder, *options)
