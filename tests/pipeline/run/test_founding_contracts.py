"""With the Python rule broken on purpose, pandera and Great Expectations must still stop the run."""

from contextlib import suppress
from dataclasses import replace

import pytest

from cohort_audit.audits.evaluation import context, guard
from cohort_audit.contracts import review, state
from cohort_audit.contracts.cells import maps
from cohort_audit.contracts.errors import ContractError
from cohort_audit.contracts.rules import STAGES
from cohort_audit.pipeline.run import examine, gate
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.validated import read_fittable
from tests.projects import changed, decision, metadata_of

DIQ010 = 'label = {{ column = "DIQ010", map = {{ 1 = "{}", 2 = "{}", 3 = "{}" }} }}'


def disable(monkeypatch, *rules):
    stages = [
        stage._replace(rules=[replace(r, check=lambda _: []) if r.id in rules else r for r in stage.rules])
        for stage in STAGES
    ]
    monkeypatch.setattr(examine, "review", lambda records: review.review(records, stages))


def assert_stopped_by_both_gates(project, contract, command=("check",)):
    assert project.cli(*command) == 1
    messages = [
        text for (text,) in project.sql("SELECT message FROM findings WHERE rule = 'expectations.failed'")
    ]
    assert any(text.startswith(f"pandera schema {contract}:") for text in messages)
    assert any(text.startswith(f"{contract}: expect_") for text in messages)
    assert f"| {contract} |" in (report := (project.folder / "reports/audit.md").read_text("utf-8"))
    assert "**fail**" in next(line for line in report.splitlines() if line.startswith(f"| {contract} |"))
    assert project.sql("SELECT count(*) FROM metrics") == [(0,)]


def test_another_site_that_is_read_as_the_required_one(project, monkeypatch):
    project.study("A", changed(metadata_of("A"), "A1", site="stool"))
    specimen = state.StudyState.specimen
    monkeypatch.setattr(state.StudyState, "specimen", lambda study, sample: specimen(study, "A2"))
    assert_stopped_by_both_gates(project, "Required site")


def test_a_map_that_is_applied_the_wrong_way_round(project, monkeypatch):
    get, other = maps.ValueMap.get, {"case": "control", "control": "case"}
    monkeypatch.setattr(maps.ValueMap, "get", lambda *arguments: other.get(get(*arguments), get(*arguments)))
    assert_stopped_by_both_gates(project.study("A"), "Raw cell to label")


@pytest.mark.parametrize("labels", [("control", "case", "exclude"), ("case", "control", "case")])
def test_a_map_against_the_codebook(project, monkeypatch, labels):
    disable(monkeypatch, "label.codebook")
    project.study("A", metadata_of("A", DIQ010=["1.0", "2", "3"] * 4), label=DIQ010.format(*labels))
    assert_stopped_by_both_gates(project, "Codebook")


@pytest.mark.parametrize("samples", [["A3"], ["A1?"]])
def test_a_decision_that_is_lost(project, monkeypatch, samples):
    monkeypatch.setattr(review.decide, "exclude_and_set", lambda state, *_: state)
    project.study("A", end=decision("profile.site", "exclude", samples))
    assert_stopped_by_both_gates(project, "Decided exclusions")


def test_a_fit_that_holds_a_linked_study(project, monkeypatch):
    project.append("audit.toml", 'model.estimator = "logistic"')
    project.study("A").study("B").study("X", role="benchmark", top='related = ["A"]')
    monkeypatch.setattr(guard.Guard, "_leak", lambda *_: None)
    monkeypatch.setattr(
        context, "external_training_rows", lambda data, _: guard.layout_of(data).rows_of("A", "B")
    )
    assert_stopped_by_both_gates(project, "Independent fits", ("run", "--only", "transfer", "--jobs", 1))


def test_a_sound_project_passes_each_by_name(project):
    project.append("audit.toml", 'model.estimator = "logistic"')
    ranges = 'label = { column = "hba1c", map = { ">=6.5" = "case", "<6.5" = "control", "6.5" = "control" } }'
    project.study(
        "A", metadata_of("A", DIQ010=["1", "2"] * 6), label=DIQ010.format("case", "control", "exclude")
    )
    project.study(
        "X",
        metadata_of("X", hba1c=["7,5", "5.1", "8", "6.50"] * 3),
        role="benchmark",
        label=ranges,
        end=decision("profile.site", "exclude", ["X1"])
        + decision("label.conflict", "set", ["X2"], value="case"),
    )
    assert project.cli("run", "--only", "transfer", "--jobs", 1) == 0
    report = (project.folder / "reports/audit.md").read_text("utf-8")
    assert report.split("## Founding contracts")[1].split("##")[0].count("| pass |") == 5


@pytest.mark.parametrize("gate_finishes", [True, False])
def test_a_staged_warehouse_is_closed_until_the_gate_opens_it(project, tmp_path, monkeypatch, gate_finishes):
    reviewed = project.study("A", end="[expect]\ncases = 5" if gate_finishes else "").review().review
    if not gate_finishes:
        monkeypatch.setattr(gate, "open_for_gate", None)
    with suppress(TypeError):
        gate.Gate(tmp_path / "w.duckdb", reviewed).publish({})
    with open_warehouse(tmp_path / "w.duckdb") as warehouse, pytest.raises(ContractError):
        read_fittable(warehouse, reviewed.project.records)
