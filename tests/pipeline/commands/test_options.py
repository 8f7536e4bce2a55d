from pathlib import Path

import pytest

from cohort_audit.pipeline.audit import _parse, main


@pytest.mark.parametrize(
    "line",
    [
        *(
            "--project P",
            "check --project P",
            "--project P check",
            "--project=P freeze",
            "check P --project P",
        ),
        *("sql --project P QUERY", "explain ID --project P", "export --project P", "add M --project P"),
        "reads --project P",
    ],
)
def test_project_is_an_option_of_each_command(line):
    assert _parse(line.split()).project == Path("P")


def test_project_with_the_commands_that_take_no_project(tmp_path):
    assert main(["init", "--project", str(tmp_path)]) == main(["schema", "audit", "--project", "P"]) == 0
    assert (tmp_path / "audit.toml").is_file()
    assert _parse(["diff", "old", "new", "--project", "P"]).before == Path("P/old")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chek my-project", 'Did you mean "check"'),
        ("validate", "neither a command nor a project. The commands are run, check"),
        ("check A --project B", "two projects are named"),
    ],
)
def test_a_mistyped_line_is_named_as_such(line, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert message in capsys.readouterr().err
