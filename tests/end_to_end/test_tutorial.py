"""Follows the docs as a reader would: `sh` blocks run, `diff` blocks applied, `python` blocks executed."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cohort_audit.pipeline.audit import COMMANDS, build_parser, main
from tests.projects import query_warehouse

ROOT = Path(__file__).parents[2]
SHIPPING, REAL_DATA, REFERENCE = "## Ship a model", "## Real data", "## What `add` drafts"


def run_line(line, monkeypatch, capsys):
    program, *words = shlex.split(line, comments=True)
    if program == "cd":
        return monkeypatch.chdir(words[0])
    if program == "curl":
        return shutil.copy(next(Path(os.environ["COHORT_AUDIT_DATA"]).rglob(Path(words[-1]).name)), ".")
    assert program == "cohort-audit"
    if "# takes minutes" in line:
        return build_parser().parse_args(words)
    stated = re.search(r"# exit (\d): (\S+)", line)
    redirect = words.index(">") if ">" in words else len(words)
    capsys.readouterr()
    code = main(words[:redirect] + (["--jobs", "1"] if words[0] == "run" else []))
    out, err = capsys.readouterr()
    assert code == (int(stated[1]) if stated else 0), f"{line}\n{out}{err}"
    assert not stated or stated[2] in out + err
    for name in words[redirect + 1 :]:
        Path(name).write_text(out, "utf-8")


def apply_diff(block):
    header, _, changes = block.partition("\n")
    paths = list(Path().glob(header.removeprefix("--- ")))
    assert paths, header
    for path in paths:
        apply_changes(path, changes)


def apply_changes(path, changes):
    text = path.read_text("utf-8")
    for old, new in re.findall(r"^-(.*)\n((?:\+.*\n)+)", changes, re.M):
        # What is commented out counts only where the change is to a comment.
        found = list(re.finditer(rf"^[^#\n]*?({re.escape(old)})", text, re.M))
        assert len(found) == 1, old
        text = text[: found[0].start(1)] + re.sub(r"(?m)^\+", "", new).rstrip() + text[found[0].end() :]
    path.write_text(text, "utf-8")


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(page, start="", end=None):
        names = {}
        text = (ROOT / "docs" / page).read_text("utf-8")
        text = text[text.index(start) : text.index(end) if end else None]
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
            if language == "sh":
                for line in block.splitlines():
                    run_line(line, monkeypatch, capsys)
            elif language == "diff":
                apply_diff(block)
            elif language == "python":
                exec(block, names)
        return names

    return run


def test_the_tutorial_ends_in_a_report_and_scores(follow, tmp_path):
    project = tmp_path / "my-audit"
    follow("tutorial.md", end=SHIPPING)
    reviewed = (
        "SELECT round(value, 2), verdict FROM verdicts WHERE result = 'colleague' AND question = 'signal'"
    )
    assert query_warehouse(project, reviewed) == [(0.70, "not shown")]

    follow("tutorial.md", SHIPPING, REAL_DATA)
    results = json.loads((project / "reports/results.json").read_text("utf-8"))
    assert results["passed"] and results["simulated"]
    assert (project / "reports/audit.html").is_file()
    assert query_warehouse(
        project, "SELECT DISTINCT study, rule FROM exclusions WHERE rule LIKE 'spec%'"
    ) == [("tongue", "specimen.site")]
    assert query_warehouse(project, "FROM metrics WHERE analysis = 'transfer' AND cohort = 'tongue'")
    scores = pd.read_csv(project / "scores.csv", index_col="sample")
    unscored = scores[scores["score"].isna()]
    assert 0 < len(unscored) < len(scores) and unscored["note"].str.contains("gut").any()


def test_the_tutorial_finds_the_cancer_markers(follow, tmp_path, real_data):
    follow("tutorial.md", REAL_DATA, REFERENCE)
    leading = query_warehouse(tmp_path / "cancer", "SELECT feature FROM associations ORDER BY p LIMIT 15")
    for name in ("Fusobacterium nucleatum", "Peptostreptococcus stomatis", "Parvimonas micra"):
        assert any(feature.startswith(name) for (feature,) in leading)
    assert "DE-CRC is left out" in (tmp_path / "cancer/reports/audit.md").read_text("utf-8")


def test_the_tutorial_writes_the_schemas(follow, tmp_path):
    follow("tutorial.md", REFERENCE)
    assert "properties" in json.loads((tmp_path / "study.schema.json").read_text("utf-8"))


def test_the_api_page_scores_each_benchmark(follow):
    names = follow("python-api.md")
    assert len(names["scores"]) == len(names["cv"].names) > 1
    assert all(0 <= score <= 1 for score in names["scores"])


def test_the_export_page_writes_what_it_says(follow, tmp_path):
    follow("export.md")
    for name in (
        "demo/export/tsv/profiles.tsv",
        "for-qiime/metadata.tsv",
        "demo/export/ro-crate/metrics.tsv",
    ):
        assert len((tmp_path / name).read_text("utf-8").splitlines()) > 2


def completions(line, tmp_path):
    output = tmp_path / "completions"
    protocol = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_IFS": "\n", "_ARGCOMPLETE_STDOUT_FILENAME": str(output)}
    environment = {**os.environ, **protocol, "COMP_LINE": line, "COMP_POINT": str(len(line))}
    subprocess.run([sys.executable, "-m", "pipeline.audit"], env=environment, cwd=ROOT, check=True)
    return set(output.read_text().split())


def test_the_shell_completes_commands_options_and_choices(tmp_path):
    assert completions("cohort-audit ", tmp_path) >= set(COMMANDS)
    assert completions("cohort-audit ex", tmp_path) == {"explain", "export"}
    assert completions("cohort-audit add --tax", tmp_path) == {"--taxonomy"}
    assert completions("cohort-audit export --format ", tmp_path) == {"tsv", "biom", "parquet"}


def test_building_the_command_line_imports_nothing_heavy():
    code = "import sys, pipeline.audit as a; a.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True, text=True
    )
    assert not {"numpy", "pandas", "pydantic", "duckdb", "requests"} & set(loaded.stdout.split())
