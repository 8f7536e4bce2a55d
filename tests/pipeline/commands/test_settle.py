"""`add` with a stated label, and `settle`, on simulated studies."""

import os
import pty
import re
import subprocess
import sys
import tomllib

import pytest

from cohort_audit.pipeline.audit import main
from tests.projects import Project, Reviewed, examine, metadata_of, profiles_of

SPLIT = ["x", "y"] * 10


@pytest.fixture
def typing(monkeypatch):
    def answer(*answers):
        left = iter(answers)

        def next_answer(_):
            if (typed := next(left)) is KeyboardInterrupt:
                raise typed
            return typed

        monkeypatch.setattr("sys.stdin.isatty", lambda: True)
        monkeypatch.setattr("builtins.input", next_answer)

    return answer


def spoils(project):
    return [finding.study for _, finding in project.review().review.findings.items if finding.spoils]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metadata = metadata_of("A", 24, cohort=["one"] * 12 + ["two"] * 12).drop(columns="site")
    metadata.loc[[0, 13], "group"] = "prediabetes"
    metadata.to_csv("meta.csv", index=False)
    profiles_of("A", metadata).to_csv("counts.csv", index_label="taxon")
    return ["add", "meta.csv", "counts.csv"]


def test_one_add_starts_a_project_that_needs_no_edit(files, tmp_path, capsys):
    stated = ["--label", "GROUP", "--case", "T2D", "--control", "heal*", "--specimen", "saliva"]
    assert main([*files, "--split-by", "cohort", *stated]) == 0
    assert "Open" not in capsys.readouterr().out
    found = Reviewed(examine(tmp_path, []).review)
    assert found.broken == [] and found.excluded("one") == {"A1": "label.excluded"}
    assert found.studies["two"].specimen_name("A13") == "saliva"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--label grup --case T2D --control healthy", 'Did you mean "group"'),
        ("--label group --case T2 --control healthy", 'no cell of group is "T2"'),
        ("--label group --case T2D --control T2D", "given twice"),
        ("--label group --case T2D", "go together"),
        ("--specimen qqq", "names no one specimen"),
    ],
)
def test_a_slip_in_the_options_leaves_no_project(files, tmp_path, capsys, options, said):
    assert main([*files, *options.split()]) == 2
    assert said in capsys.readouterr().err and not list(tmp_path.rglob("*.toml"))


def test_a_value_that_studies_share_is_asked_once(files, tmp_path, typing):
    assert main([*files, "--split-by", "cohort"]) == 0
    comments = [line for line in (tmp_path / "studies/one.toml").read_text().splitlines() if "#" in line]
    typing("control", "nonsense", "1", "exclude")
    assert main(["settle"]) == 0
    study = examine(tmp_path, []).review.project.studies["two"]
    assert [study.label(sample) for sample in ("A13", "A14", "A16")] == ["case", "exclude", "control"]
    assert set(comments) <= set((tmp_path / "studies/one.toml").read_text().splitlines())


def test_the_column_of_the_label_is_asked_for(project, typing):
    project.study("A", label='label = "?"')
    typing("group", "case", "control")
    assert project.cli("settle") == 0
    assert project.review().studies["A"].label("A1") == "case"


def test_an_interrupt_keeps_the_answers_so_far(project, typing, capsys):
    project.study("A", metadata_of("A", 20, shelf=SPLIT)).study("B", metadata_of("B", 20, shelf=SPLIT))
    project.study("C", metadata_of("C", 20, tray=SPLIT))
    typing("ignore", KeyboardInterrupt)
    assert project.cli("settle") == 130
    assert '"x"    10        0' in capsys.readouterr().out
    assert spoils(project) == ["C"]


def test_a_decision_gets_its_reason(project, typing):
    project.study("A", metadata_of("A", 20, plate=SPLIT))
    typing("", 'The "plates" are\\ as they are.')
    assert project.cli("settle") == 0
    found = project.review()
    assert found.broken == [] and found.review.project.rulings[0].decision.reason.startswith('The "plates"')


def test_with_no_terminal_the_questions_are_listed(project, capsys):
    project.study("A", metadata_of("A", 20, shelf=SPLIT))
    assert project.cli("check") == 0 and "cohort-audit settle" in capsys.readouterr().out
    assert project.cli("settle") == 2 and "The column shelf" in capsys.readouterr().out
    assert Project(project.folder / "clean").study("A").cli("settle") == 0


def test_in_a_real_terminal(project):
    project.study("A", metadata_of("A", 20, shelf=SPLIT))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1\n")
    command = [sys.executable, "-m", "cohort_audit.pipeline.audit", "settle", project.folder]
    assert subprocess.run(command, stdin=terminal, capture_output=True, timeout=120).returncode == 0
    assert spoils(project) == []


@pytest.mark.parametrize(
    ("name", "cells", "answers"),
    [
        ("group", ["T2D", "healthy"], ["control", "case"]),
        ("diagnosis", [1, 0], ["control", "case"]),
        ("arm", ["a", "b"], ["arm", "control", "case"]),
        ("arm", [1, 0], []),
    ],
)
def test_the_label_may_stand_among_the_profiles(tmp_path, monkeypatch, typing, name, cells, answers):
    monkeypatch.chdir(tmp_path)
    metadata = metadata_of("A", 24)
    metadata.assign(age=range(30, 54))[["id", "age"]].to_csv("meta.csv", index=False)
    sheet = profiles_of("A", metadata).T.assign(**{name: cells * 12})
    sheet[:0:-1].to_csv("sheet.csv", index_label="sample")
    stated = [] if answers else ["--label", name, "--case", "1", "--control", "0"]
    assert main(["add", "meta.csv", "sheet.csv", "--id", "A", *stated]) == 0
    typing(*answers, "exclude")  # the last is for the sample that the sheet lacks
    assert main(["settle"]) == 0
    found = Reviewed(examine(tmp_path, []).review)
    study = found.studies["A"]
    assert found.broken == [] and [study.label("A2"), study.label("A3")] == ["control", "case"]
    assert name not in study.records.profiles.deposited.features


def test_a_sheet_of_profiles_is_no_metadata_where_the_label_is_elsewhere(files, tmp_path):
    profiles_of("A", metadata_of("A", 24)).T.assign(shelf=["x", "y"] * 12).to_csv(
        "counts.csv", index_label="id"
    )
    assert main([*files, "--id", "A"]) == 0
    assert (tmp_path / "studies/A.toml").read_text().count("[[metadata]]") == 1


def test_the_evidence_counts_every_sample(project, capsys):
    shelves = ["x" if n % 2 else f"y{max(n, 50)}" for n in range(80)]
    assert project.study("A", metadata_of("A", 80, shelf=shelves)).cli("settle") == 2
    assert re.search(r"other values +4 +0", capsys.readouterr().out)


def test_an_answer_stays_under_its_own_heading(files, tmp_path, typing):
    metadata_of("A", 24, shelf=["x", "y"] * 12).to_csv("meta.csv", index=False)
    assert main([*files, "--id", "A", "--label", "group", "--case", "T2D", "--control", "healthy"]) == 0
    typing("ignore")
    assert main(["settle"]) == 0
    study = tomllib.loads((tmp_path / "studies/A.toml").read_text().replace("# [expect]", "[expect]"))
    assert (study["columns"], study["expect"]) == ({"shelf": "ignore"}, {})
