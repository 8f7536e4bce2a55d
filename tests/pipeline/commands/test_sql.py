import json

import pytest

from tests.projects import Project, metadata_of


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sql"))
    metadata = metadata_of("A", alias=["=1+1", "\x1b[31m", *["x"] * 10], age="41,5")
    project.study(
        "A", metadata, fields='alias = { column = "alias" }', end='[covariates]\nage = { column = "age" }'
    )
    assert project.cli("check") == 0
    return project


def output(project, capsys, query, *more):
    capsys.readouterr()
    assert project.cli("sql", query, *more) == 0
    return capsys.readouterr().out


def test_evidence_keeps_the_raw_cell_and_its_place(built, capsys):
    query = """SELECT value, raw_value, file, source_row, source_column
               FROM evidence WHERE sample = 'A2' AND field = 'age' """
    assert json.loads(output(built, capsys, query, "--format", "json")) == [
        {
            "value": "41.5",
            "raw_value": "41,5",
            "file": "studies/A.csv",
            "source_row": 3,
            "source_column": "age",
        }
    ]


def test_text_stays_text(built, capsys):
    query = "SELECT alias, -1 AS n FROM samples WHERE sample IN ('A1', 'A2') ORDER BY sample"
    assert output(built, capsys, query, "--format", "csv").splitlines()[:2] == ["alias,n", "'=1+1,-1"]
    assert "\x1b" not in output(built, capsys, query)
    odd = "SELECT 'nan'::DOUBLE AS x, 1.5 AS x, now() IS NULL AS y, DATE '2020-01-02' AS d"
    assert json.loads(output(built, capsys, odd, "--format", "json")) == [
        {"x": None, "x_1": 1.5, "y": False, "d": "2020-01-02"}
    ]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM store.samples",
        "COPY samples TO '{folder}/out.csv'",
        "SELECT 1; COPY samples TO '{folder}/out.csv'",
        "FROM read_csv('{folder}/studies/A.csv')",
        "FROM '{folder}/studies/A.csv'",
        "FROM glob('{folder}/*')",
        "ATTACH '{folder}/out.csv'",
        "LOAD json",
        "SET enable_external_access = true",
        "SELEC 1",
        "",
    ],
)
def test_sql_only_reads_the_warehouse(built, query):
    before = built.outputs()
    assert built.cli("sql", query.format(folder=built.folder)) == 2
    assert built.outputs() == before and not (built.folder / "out.csv").exists()


@pytest.mark.parametrize("command", [("sql", "SELECT 1"), ("explain", "A1")])
def test_changed_and_new_inputs_are_announced(project, capsys, command):
    assert project.study("A").cli("check") == project.cli(*command) == 0
    assert "changed" not in capsys.readouterr().err
    project.edit("studies/A.csv", "A1,T2D", "A1,healthy")
    assert project.study("B").cli(*command) == 0
    assert "changed since this warehouse was built: studies/A.csv, studies/B.toml" in capsys.readouterr().err
