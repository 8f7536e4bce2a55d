"""What a run leaves behind stays true, and takes nothing of the user's."""

import json
import os
import signal
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cohort_audit.pipeline.audit import main
from cohort_audit.pipeline.export import tables
from tests.pipeline.shipping.shipping import cli
from tests.projects import Project, metadata_of, profiles_of, query_warehouse

LOGISTIC = 'model.estimator = "logistic"'


def test_freeze_covers_the_values_however_they_were_read(project):
    project.append("audit.toml", 'features.kind = "genes"')
    metadata = metadata_of("A")
    values = np.random.default_rng(0).normal(8, 1, (40, 12)).round(3)
    table = pd.DataFrame(values, [f"GENE{number}" for number in range(40)], metadata["id"])
    assert project.study("A", metadata, table).cli("freeze") == 0
    assert (
        project.study("A", metadata[::-1], table.iloc[::-1, ::-1])
        .review()
        .messages("protocol.frozen")
        .count("values")
        == 0
    )
    project.study("A", metadata, table, under_profiles='scale = "linear"')
    assert "sources.A.values was" in project.review().messages("protocol.frozen")


def test_a_check_that_keeps_the_results_judges_the_claims_on_them(project):
    project.append("audit.toml", f'{LOGISTIC}\n[[claims]]\nmetric = "pooled/all/auc"\nvalue = "0.123"')
    project.study("A")
    assert [project.cli(*command) for command in (["check"], ["run", "--only", "pooled"], ["check"])] == [
        0,
        1,
        1,
    ]
    assert project.cli("export", "--ro-crate") == 1
    [(value,)] = project.sql(
        "SELECT value FROM metrics WHERE metric = 'auc' AND cohort = 'all' AND variant = ''"
    )
    project.edit("audit.toml", "0.123", f"{value:.3f}")
    assert project.cli("check") == 0
    assert json.loads((project.folder / "reports/results.json").read_bytes())["claims"][0]["status"] == "pass"


def test_sql_notices_a_new_file_under_a_glob(project, capsys):
    project.study("A").edit("studies/A.toml", "A.counts.csv", "A.counts*.csv")
    assert project.cli("check") == project.cli("sql", "FROM studies") == 0
    assert "inputs have changed" not in capsys.readouterr().err
    profiles_of("B", metadata_of("B")).to_csv(project.folder / "studies/A.counts2.csv")
    project.cli("sql", "FROM studies")
    assert "studies/A.counts2.csv" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["audit.md", "results.json", "figures/flow.svg"])
def test_a_report_file_that_is_not_ours_is_never_overwritten(project, capsys, name):
    assert project.study("A").cli("check") == project.cli("check") == 0
    project.write(f"reports/{name}", "my own notes")
    before = project.outputs()
    assert project.cli("check") == 2
    assert f"{name} was not written by cohort-audit" in capsys.readouterr().err
    assert project.outputs() == before


def test_init_adds_its_lines_to_a_gitignore_once(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log\nreports/")
    assert main(["init", str(tmp_path)]) == 0
    lines = (tmp_path / ".gitignore").read_text().splitlines()
    assert lines[:2] == ["*.log", "reports/"] and "warehouse.duckdb*" in lines
    assert len(lines) == len(set(lines))


def test_a_terminated_export_leaves_nothing_behind(project, monkeypatch):
    def killed(table, profiles, folder):
        table.to_csv(folder / "samples.tsv")
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setitem(tables._WRITERS, "tsv", killed)
    before = set(project.study("A").folder.rglob("*"))
    with pytest.raises(SystemExit, match="143"):
        project.cli("export")
    assert set(project.folder.rglob("*")) == before


@pytest.fixture
def released(tmp_path, request):
    folder = os.environ.get("COHORT_AUDIT_RELEASED")
    if not folder:
        pytest.skip("set COHORT_AUDIT_RELEASED to the folder of what earlier releases stored")
    with tarfile.open(Path(folder) / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    project = Project.__new__(Project)
    project.folder = next(tmp_path.rglob("audit.toml")).parent
    return project


@pytest.mark.parametrize("released", [1], indirect=True)
def test_what_the_first_release_stored_opens_whole(released, tmp_path, capsys):
    old, ledger = released.folder, (released.folder / "audit.ledger").read_bytes()
    assert released.cli("sql", "SELECT count(*) FROM evidence") == 0
    assert released.cli("explain", "transfer/SIM-PLAQUE/auc") == 0
    assert "3948" in (printed := capsys.readouterr().out) and "= 0.7279" in printed
    stored = json.loads((old / "reports/results.json").read_bytes())["studies"]
    standings = {study["id"]: (study["standing"], study["looks"]) for study in stored}
    new = ("--out", tmp_path / "new")
    assert released.cli("check", *new) == 1
    assert 'estimator = "catboost" under [model]' in " ".join(capsys.readouterr().out.split())
    released.append(
        "audit.toml", '[model]\nestimator = "catboost"\ntransform = "rank"\n[features]\nmax_features = 139'
    )
    assert released.cli("check", *new) == 0
    assert released.cli("run", "--only", "pooled,transfer,loso", *new) == 0
    assert (old / "audit.ledger").read_bytes() == ledger
    assert main(["diff", str(old), str(tmp_path / "new")]) == 0
    figures = "SELECT analysis, cohort, metric, variant, value FROM metrics"
    before, after = (
        {row[:4]: row[4] for row in query_warehouse(one, figures)} for one in (old, tmp_path / "new")
    )
    assert len(before) == 57 and {key: after[key] for key in before} == pytest.approx(before, abs=1e-9)

    assert released.cli("freeze") == 0  # writes the lock in today's format
    assert released.cli("run", "--only", "transfer") == 0
    assert (old / "audit.ledger").read_bytes() == ledger
    studies = json.loads((old / "reports/results.json").read_bytes())["studies"]
    assert {study["id"]: (study["standing"], study["looks"]) for study in studies} == standings


@pytest.mark.parametrize("released", [2], indirect=True)
def test_what_the_second_release_stored_opens_whole(released, tmp_path):
    old, ledger = released.folder, (released.folder / "audit.ledger").read_bytes()
    sizes = "SELECT (SELECT count(*) FROM evidence), (SELECT count(*) FROM metrics), count(*) FROM verdicts"
    assert cli("sql", sizes, old).out.split()[-3:] == ["4562", "71", "5"]
    assert cli("explain", "transfer/SIM-PLAQUE/auc", old).code == 0
    assert released.cli("run", "--only", "transfer", "--jobs", 1, "--out", tmp_path / "new") == 0
    assert (old / "audit.ledger").read_bytes() == ledger
    assert main(["diff", str(old), str(tmp_path / "new")]) == 0
    for model, table in (("taxa", old / "data/plaque.counts.tsv"), ("compounds", tmp_path / "compounds.csv")):
        stored = pd.read_csv(tmp_path / f"{model}.scores.csv", index_col=0)["score"]
        scores = cli("predict", tmp_path / f"{model}.model.json", table).rows["score"]
        assert scores.to_dict() == pytest.approx(stored.to_dict(), abs=1e-12)
