import json

import pandas as pd
import pytest

from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.gates import schemas
from cohort_audit.pipeline.run.examine import examine
from cohort_audit.pipeline.run.gate import Gate
from tests.projects import changed, decision, metadata_of

ERRORS = "SELECT sample, message FROM findings WHERE rule = 'expectations.failed'"


def with_suite(project, kind, view="samples", **kwargs):
    project.write(
        "suite.json", json.dumps({"name": "own", "expectations": [{"type": kind, "kwargs": kwargs}]})
    )
    project.append("audit.toml", f'[[suites]]\nfile = "suite.json"\nview = "{view}"')
    return project.study("A", changed(metadata_of("A"), "A5", site="tongue"))


def test_a_suite_passes_or_names_the_sample(project):
    with_suite(
        project, "expect_column_values_to_be_in_set", column="specimen", value_set=["saliva", "tongue"]
    )
    assert project.cli("check") == 0
    project.edit("suite.json", ', "tongue"', "")
    assert project.cli("run") == 1
    assert [sample for sample, _ in project.sql(ERRORS)] == ["A5"]
    assert project.sql("SELECT status FROM samples WHERE sample = 'A5'") == [("blocked",)]
    assert project.sql("FROM metrics") == []
    project.append("audit.toml", decision("expectations.failed", "exclude", ["A5"], studies=["A"]))
    project.edit("audit.toml", '"samples"', '"validated.samples"')
    assert project.cli("check") == 0
    assert project.sql("SELECT sample, rule FROM exclusions") == [("A5", "expectations.failed")]


@pytest.mark.parametrize(
    ("kind", "view", "column"),
    [
        ("expect_column_values_to_not_be_null", "samples", "absent"),
        ("expect_nonsense", "samples", "label"),
        ("expect_column_values_to_not_be_null", "no_such_view", "label"),
        ("expect_column_values_to_not_be_null", "study_links", "kind"),
    ],
)
def test_a_suite_that_cannot_run_is_no_pass(project, kind, view, column):
    assert with_suite(project, kind, view, column=column).cli("check") == 1
    assert "cannot run" in project.sql(ERRORS)[0][1]


@pytest.mark.parametrize(
    ("sql", "found"),
    [
        ("FROM validated.samples WHERE reads < 10", []),
        ("SELECT study, sample FROM validated.samples WHERE sample = 'A2'", ["A2"]),
        ("FROM nothing", [None]),
        ("DELETE FROM store.samples", [None]),
    ],
)
def test_an_assertion_must_return_no_rows(project, sql, found):
    project.append("audit.toml", f'[[assertions]]\nname = "own"\nsql = "{sql}"')
    assert project.study("A").cli("check") == (1 if found else 0)
    assert [sample for sample, _ in project.sql(ERRORS)] == found


def test_both_gates_catch_what_a_faulty_rule_let_through(project, tmp_path):
    review = examine(
        project.study("A", changed(metadata_of("A"), "A1", site="stool"), end="[expect]\ncases = 5").folder,
        [],
    ).review
    del review.project.studies["A"].excluded["A1"]
    Gate(tmp_path / "w.duckdb", review).publish({})
    found = [(f.sample, f.message) for rule, f in review.findings.items if rule.id == "expectations.failed"]
    assert {(sample, message.split()[0]) for sample, message in found} == {
        ("A1", "pandera"),
        ("A1", "validated.samples:"),
        ("A1", "Required"),
        (None, "[expect]:"),
    }


def test_pandera_cannot_be_switched_off_and_an_empty_frame_fails():
    from pandera.config import config_context

    schema = schemas.validated_samples(ProjectFile(name="n", target="t"), [], ["case", "control"])
    with config_context(validation_enabled=False):
        assert list(schemas.schema_findings(schema, pd.DataFrame(columns=list(schema.columns))))
