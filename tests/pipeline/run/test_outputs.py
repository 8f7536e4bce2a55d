import errno
import json
import resource
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from cohort_audit.pipeline.run import outputs, stages

ROOT = Path(__file__).parents[3]


@pytest.fixture
def built(project):
    assert project.study("A").cli("check") == 0
    return project


def one_run(project):
    reported = json.loads((project.folder / "reports/results.json").read_text("utf-8"))["run_id"]
    in_page = reported in (project.folder / "reports/audit.html").read_text("utf-8")
    return in_page and project.sql("SELECT run_id FROM run") == [(reported,)]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("renames", [0, 1, 2, 4, 7])
def test_a_run_stopped_between_two_renames_says_so_and_is_finished_later(built, monkeypatch, renames):
    before, real, done = built.outputs(), Path.replace, []

    def replace(self, target):
        if ".cohort-audit" in str(self):
            if len(done) == renames:
                raise Killed
            done.append(self)
        return real(self, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", replace)
        built.cli("check")
    marker = built.folder / "reports" / outputs.MARKER
    assert marker.exists() if renames else built.outputs() == before
    assert built.cli("sql", "SELECT 1") == 0
    assert one_run(built) and not marker.exists()


def test_a_disk_that_fills_while_the_reports_are_written(built, monkeypatch, capsys):
    def full(results, folder):
        (folder / "audit.html").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = built.outputs()
    monkeypatch.setattr(stages, "write_reports", full)
    assert built.cli("check") == 2
    assert "No space left" in capsys.readouterr().err
    assert built.outputs() == before


def test_a_disk_that_fills_while_the_warehouse_is_written(built):
    before = built.outputs()
    run = subprocess.run(
        [sys.executable, "-m", "pipeline.audit", "check", built.folder],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert (run.returncode, "Traceback" in run.stderr, "disk space" in run.stderr) == (2, False, True), (
        run.stderr
    )
    assert built.outputs() == before


def test_a_second_run_on_one_folder_is_told(built, capsys):
    with pytest.raises(Killed), outputs.replacing_outputs(built.folder) as staging:
        assert built.cli("check") == 2
        assert (staging / "reports").is_dir()
        raise Killed
    assert "Another run" in capsys.readouterr().err
    assert built.cli("check") == 0


@pytest.mark.parametrize(
    ("statement", "code"),
    [("SELECT 1", 0), ("CREATE TABLE mine AS SELECT 1", 2)],
    ids=["idle", "has written"],
)
def test_an_open_client_blocks_no_run_and_loses_no_table(built, statement, code):
    script = "import duckdb, sys; c = duckdb.connect(sys.argv[1]).execute(sys.argv[2]); input('open\\n')"
    command = [sys.executable, "-c", script, built.folder / "warehouse.duckdb", statement]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        assert built.cli("sql", "FROM samples") == 0
        assert built.cli("check") == code
        client.communicate(b"\n")
    assert one_run(built)
    assert code == 0 or built.sql("FROM mine") == [(1,)]


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("CREATE TABLE mine AS SELECT 1", "main.mine"),
        ("CREATE VIEW validated.mine AS SELECT 1", "validated.mine"),
        ("CREATE MACRO mine(x) AS x", "main.mine"),
        ("UPDATE store.run SET format_version = 4", "format 4"),
        ("DROP SCHEMA store CASCADE", "not a cohort-audit warehouse"),
        (None, "not a cohort-audit warehouse"),
    ],
)
def test_a_file_that_is_not_wholly_ours_is_never_overwritten(built, capsys, statement, said):
    if statement:
        with duckdb.connect(built.folder / "warehouse.duckdb") as connection:
            connection.execute(statement)
    else:
        built.write("warehouse.duckdb", "my notes")
    before = built.outputs()
    assert built.cli("check") == 2
    assert said in capsys.readouterr().err
    assert built.outputs() == before


def test_the_users_own_files_in_reports_stay(built):
    built.write("reports/manuscript.md", "mine")
    built.write("reports/figures/mine.svg", "mine")
    assert built.cli("check") == 0
    assert [(built.folder / "reports" / n).read_text() for n in ("manuscript.md", "figures/mine.svg")] == [
        "mine"
    ] * 2


def test_reports_of_another_run_are_announced(built, capsys):
    old = (built.folder / "reports/results.json").read_text("utf-8")
    assert built.cli("check") == 0
    built.write("reports/results.json", old)
    assert built.cli("sql", "SELECT 1") == 0
    assert "another run" in capsys.readouterr().err


def test_the_file_has_the_storage_format_of_duckdb_1_0(built):
    assert int.from_bytes((built.folder / "warehouse.duckdb").read_bytes()[12:20], "little") == 64
    assert built.sql("SELECT format_version FROM run") == [(3,)]
    lists = """SELECT DISTINCT table_name FROM duckdb_columns()
               WHERE schema_name = 'store' AND data_type LIKE '%[]'"""
    assert built.sql(lists) == [("run",)]  # whose view shows none of them
    assert built.sql("SELECT aliases, data_files[1] FROM studies") == [([], "studies/A.toml")]
