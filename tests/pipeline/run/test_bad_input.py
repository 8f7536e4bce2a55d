import pytest

from cohort_audit.pipeline.audit import main
from tests.projects import Project

WRONG_HASH = f'{{ url = "http://127.0.0.1:9/A.csv", sha256 = "{"0" * 64}" }}'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).study("A")
    assert project.cli("check") == 0
    return project


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("studies/A.toml", '"A.csv"', '"gone.csv"', ["studies/A.toml", "gone.csv"]),
        ("studies/A.toml", '"A.csv"', WRONG_HASH, ["A.csv", "sha256"]),
        ("studies/A.toml", 'role = "source"', "role = source", ["studies/A.toml", "line 2"]),
        ("studies/A.toml", 'role = "source"', 'role = "train"', ["role", "'source' or 'benchmark'"]),
        ("studies/A.toml", "specimen =", "speciman =", ["fields.speciman", 'Did you mean "specimen"']),
        ("studies/A.toml", 'column = "group"', 'column = "groop"', ["fields.label", 'Did you mean "group"']),
        ("studies/A.toml", 'key = "id"', 'key = "run"', ["studies/A.csv", "run"]),
        ("studies/A.toml", '"control"', '"healthy"', ["fields.label", "not a label"]),
        ("studies/A.toml", "[[metadata]]", "[metadata]", ["metadata", "double brackets"]),
        ("studies/A.toml", "role =", 'related = ["Z"]\nrole =', ["related", '"Z"']),
        ("studies/A.toml", "role =", "format = 2\nrole =", ["newer"]),
        ("studies/A.csv", "A3,T2D,saliva", "A3,T2D,saliva,x,y", ["studies/A.csv", "line 4"]),
        ("studies/A.csv", "A3,T2D", ",T2D", ["studies/A.csv, row 4", "empty"]),
        ("audit.toml", "site =", "min_read = 5, site =", ["eligibility.min_read", '"min_reads"']),
        ("audit.toml", "name =", 'studies = "nowhere/*.toml"\nname =', ["no file matches", "add"]),
    ],
)
def test_unusable_input_exits_2_and_touches_nothing(built, capsys, file, old, new, said):
    before, original = built.outputs(), (built.folder / file).read_text()
    built.edit(file, old, new)
    try:
        assert built.cli("check", "--mirror", built.folder) == 2
    finally:
        built.write(file, original)
    message = capsys.readouterr().err
    assert [part for part in said if part not in message] == [], message
    assert built.outputs() == before


def test_no_project_names_init(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([]) == 2
    assert "cohort-audit init" in capsys.readouterr().err


def test_a_mistyped_command_or_analysis_gets_a_suggestion(built, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["chek"])
    assert built.cli("run", "--only", "poled") == 2
    message = capsys.readouterr().err
    assert '"check"' in message and "pooled" in message


def test_init_overwrites_nothing(built):
    before = (built.folder / "audit.toml").read_text()
    assert main(["init", str(built.folder)]) == main(["init", "--demo", str(built.folder)]) == 2
    assert (built.folder / "audit.toml").read_text() == before


def test_an_empty_list_of_studies_is_refused(project, capsys):
    project.append("audit.toml", "studies = []")
    assert project.cli("check") == 2
    assert "studies: this list is empty" in capsys.readouterr().err


def test_a_map_key_with_a_dot_is_told_to_take_quotes(project, capsys):
    assert project.study("A", label='label = { column = "group", map = { 1.5 = "case" } }').cli("check") == 2
    assert 'needs quotes, as "1.5"' in capsys.readouterr().err
