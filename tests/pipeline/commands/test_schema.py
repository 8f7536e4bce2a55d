import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from cohort_audit.pipeline.audit import main
from cohort_audit.pipeline.commands.schema import schema_text

ROOT = Path(__file__).parents[3]
PROJECTS = [ROOT / "pipeline/demo", *sorted((ROOT / "examples").iterdir())]
SHIPPED = [ROOT / "audit.toml", *(path for folder in PROJECTS for path in sorted(folder.rglob("*.toml")))]
STUDY = 'id = "A"\nrole = "source"\nmetadata = [{ file = "a.csv", key = "id" }]\n'


def problems(name, text):
    validator = Draft202012Validator(json.loads(schema_text(name)))
    return [error.message for error in validator.iter_errors(tomllib.loads(text))]


@pytest.mark.parametrize("name", ["audit", "study", "results"])
def test_the_committed_copy_is_what_the_command_prints(name, capsys):
    assert main(["schema", name]) == 0
    printed = json.loads(capsys.readouterr().out)
    Draft202012Validator.check_schema(printed)
    path = f"docs/schemas/{name}.schema.json"
    assert printed == json.loads((ROOT / path).read_text("utf-8")), f"cohort-audit schema {name} > {path}"


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_every_shipped_project_file_is_valid(path):
    assert problems("audit" if path.name == "audit.toml" else "study", path.read_text("utf-8")) == []


@pytest.mark.parametrize(
    "line",
    [
        'fields.label = { column = "x", map = { 1 = "case" } }',
        'fields.specimen = [{ column = "x" }, { value = "saliva" }]',
        "fields.label = []",
        'select = { visit = 1, age = [">=18", 17] }',
        'covariates.smokes = { column = "x", map = { yes = 1, no = 0 } }',
        "covariates.year = { value = 2011 }",
        'profiles.file = { url = "https://example.org/table.biom" }',
    ],
)
def test_each_form_of_a_key_is_valid(line):
    assert problems("study", STUDY + line) == []


@pytest.mark.parametrize(
    "line", ['rol = "source"', 'unit = "person"', "expect.cases = -1", 'fields.label = "?"']
)
def test_a_mistake_is_flagged(line):
    assert problems("study", STUDY + line)
