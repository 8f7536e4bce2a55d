import json
import re
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from cohort_audit.audits.analyses.catalogue import ANALYSES
from scripts.simulate_demo import simulate
from tests.projects import Demo

ROOT = Path(__file__).parents[2]
ALIAS_MAP = '{ column = "Sample Name", map = { "DT*" = "tongue", "HT*" = "tongue", "DF*" = "feces" } }'
EXPECT = "[expect]\ncases = 40\ncontrols = 22"
RESULTS = """SELECT (SELECT count(*) FROM metrics) + (SELECT count(*) FROM fit_samples)
                    + (SELECT count(*) FROM predictions)"""


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    demo = Demo(tmp_path_factory.mktemp("demo"))
    assert demo.cli("run", "--quick") == 0
    return demo


@pytest.fixture
def copy(audited, tmp_path):
    demo = Demo(tmp_path)
    shutil.copytree(audited.folder, tmp_path, dirs_exist_ok=True)
    return demo


def test_the_root_project_is_the_demo_and_its_script_makes_its_data(tmp_path):
    shipped = (ROOT / "pipeline/demo/audit.toml").read_text()
    assert (ROOT / "audit.toml").read_text().replace("pipeline/demo/", "") == shipped
    simulate(tmp_path)
    made, kept = (
        {p.name: p.read_text() for p in d.iterdir()} for d in (tmp_path, ROOT / "pipeline/demo/data")
    )
    assert made == kept


def test_every_analysis_runs_and_every_output_is_marked(audited):
    sections = json.loads((audited.folder / "reports/results.json").read_text("utf-8"))["analyses"]
    ran = {section["analysis"] for section in sections if section["metrics"] or section["charts"]}
    assert ran == {analysis.name for analysis in ANALYSES if analysis.needs != "expression"} - {
        "review",
        "probe",
        "specificity",
    }
    for name in ("audit.html", "audit.md", "results.json", "junit.xml"):
        text = (audited.folder / "reports" / name).read_text("utf-8").lower()
        assert "simulated" in text and "quick" in text
        assert str(audited.folder).lower() not in text


def test_every_row_is_accounted_for(audited):
    rows = sum(len(pd.read_csv(path)) for path in (audited.folder / "data").glob("*.metadata.csv"))
    assert audited.sql("SELECT (SELECT count(*) FROM validated.samples) + count(*) FROM exclusions") == [
        (rows,)
    ]


def test_no_linked_study_trained_an_external_model_that_scored_its_partner(audited):
    pairs = audited.sql(
        """WITH used AS (SELECT DISTINCT analysis, fit, study, purpose = 'test' AS scored
                         FROM fit_samples WHERE scope = 'external')
           SELECT DISTINCT a.study, b.study FROM used a JOIN used b USING (analysis, fit)
           WHERE NOT a.scored AND b.scored"""
    )
    links = audited.sql("SELECT DISTINCT study_a, study_b FROM study_links")
    assert sorted(links) == [("SIM-PILOT", "SIM-PLAQUE"), ("SIM-SIBLING", "SIM-TONGUE")]
    assert ("SIM-TONGUE", "SIM-PLAQUE") in pairs
    assert [pair for pair in pairs if pair[0] == pair[1] or pair in links or pair[::-1] in links] == []


@pytest.mark.parametrize(
    ("file", "edits", "rule"),
    [
        ("studies/tongue.toml", {ALIAS_MAP: '{ value = "tongue" }', EXPECT: ""}, "profile.site"),
        ("studies/survey.toml", {' 3 = "exclude",': ""}, "label.unmapped"),
        ("studies/survey.toml", {'3 = "exclude"': '3 = "control"'}, "label.codebook"),
        ("studies/survey.toml", {'1 = "case", 2 = "control"': '2 = "case", 1 = "control"'}, "label.codebook"),
        (
            "data/tongue.metadata.csv",
            {"SIMRUN1002,DT02\n": "SIMRUN1002,DT02\n" * 2},
            "identity.duplicate_key",
        ),
    ],
)
def test_a_broken_contract_leaves_no_model_results_not_even_stale_ones(copy, file, edits, rule):
    for old, new in edits.items():
        copy.edit(file, old, new)
    assert copy.cli("run") == 1
    assert copy.sql("SELECT DISTINCT rule FROM findings WHERE severity = 'error'") == [(rule,)]
    assert copy.sql(RESULTS) == [(0,)]
    assert json.loads((copy.folder / "reports/results.json").read_text("utf-8"))["analyses"] == []
    assert not [path for path in (copy.folder / "reports/figures").iterdir() if "transfer" in path.name]
    for query in (
        "FROM validated.samples",
        "SELECT count(*) FROM validated.profiles",
        "SELECT 1 FROM validated.samples WHERE study = 'none' LIMIT 1",
        "SELECT count(*) FROM samples JOIN validated.covariates USING (study, sample)",
    ):
        with pytest.raises(duckdb.Error, match=re.escape(rule)):
            copy.sql(query)
    assert copy.cli("sql", "FROM validated.samples") == 1


def test_check_keeps_the_results_only_while_the_inputs_are_unchanged(copy):
    queries = ("FROM metrics ORDER BY ALL", RESULTS, "SHOW TABLES")
    before = [copy.sql(query) for query in queries]
    assert copy.cli("check") == 0
    assert [copy.sql(query) for query in queries] == before
    results = json.loads((copy.folder / "reports/results.json").read_text("utf-8"))
    assert results["results_kept"] and results["quick"] and results["analyses"]
    copy.edit("data/survey.demographics.csv", "SIM001,", "SIM001,1")
    assert copy.cli("check") == 0
    assert copy.sql(RESULTS) == [(0,)]


def test_row_and_column_order_change_nothing(copy):
    queries = (
        "FROM metrics WHERE analysis IN ('pooled', 'transfer') ORDER BY ALL",
        "FROM validated.samples ORDER BY ALL",
    )
    before = [copy.sql(query) for query in queries]
    for path in (copy.folder / "data").iterdir():
        separator = "\t" if path.suffix == ".tsv" else ","
        table = pd.read_csv(path, sep=separator, dtype=str, index_col=0)
        table.sample(frac=1, random_state=1).iloc[:, ::-1].to_csv(path, sep=separator)
    assert copy.cli("run", "--quick", "--only", "pooled,transfer", "--jobs", "1") == 0
    assert [copy.sql(query) for query in queries] == before


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("df03", ["SIMRUN1065", '"DF03" in data/tongue.metadata.csv, row 66', "specimen.site excluded it"]),
        (
            "SIMRUN3001",
            ["of SIM-PILOT is validated", "of SIM-PLAQUE, by accession", "transfer: was scored by 1"],
        ),
        ("SIM-TONGUE", ["90 deposited", "28 excluded under specimen.site", "39 published", "sha256"]),
        ("label.codebook", ["SIM-SURVEY: pass", "SIM-TONGUE: not applicable"]),
        (
            "transfer/SIM-PLAQUE/auc",
            ["SIM-TONGUE: 62 samples", "SIM-PILOT and SIM-PLAQUE: accession", "depth = 4", "sha256"],
        ),
    ],
)
def test_explain(audited, capsys, name, said):
    assert audited.cli("explain", name) == 0
    printed = capsys.readouterr().out
    assert [part for part in said if part not in printed] == [], printed


def test_explain_suggests_a_near_name(audited, capsys):
    assert audited.cli("explain", "transfer/SIM-PLAK/auc") == 2
    assert "transfer/SIM-PLAQUE/auc" in capsys.readouterr().err


def test_the_references_queries_run(audited, capsys):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/reference.md").read_text("utf-8"), re.DOTALL)
    assert len(queries) == 3
    for query in queries:
        capsys.readouterr()
        assert audited.cli("sql", query, "--format", "json") == 0
        assert bool(json.loads(capsys.readouterr().out)) != ("-- must return no rows" in query), query
