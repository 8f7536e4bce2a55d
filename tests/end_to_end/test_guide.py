"""Follows the docs as a reader would: `sh` blocks run, `diff` blocks applied, `python` blocks executed."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from cohort_audit.audits.analyses.catalogue import NAMES
from cohort_audit.audits.models import presets
from cohort_audit.contracts.manual import entries
from cohort_audit.contracts.rules import RULES
from cohort_audit.pipeline.audit import COMMANDS, main
from scripts.write_docs import renewed
from tests.projects import query_warehouse

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guide.md").read_text("utf-8")
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("examples/*/README.md"),
]


def run_line(line, monkeypatch, capsys):
    program, *words = shlex.split(line, comments=True)
    if program in ("cd", "mkdir"):
        return monkeypatch.chdir(words[0]) if program == "cd" else Path(words[0]).mkdir()
    if program == "curl":
        return shutil.copy(next(Path(os.environ["COHORT_AUDIT_DATA"]).rglob(Path(words[-1]).name)), ".")
    assert program == "cohort-audit"
    if answer := re.search(r"# answer: (\S+)", line):
        monkeypatch.setattr("sys.stdin.isatty", lambda: True)
        monkeypatch.setattr("builtins.input", lambda _: answer[1])
    stated = re.search(r"# exit (\d): (\S+)", line)
    redirect = words.index(">") if ">" in words else len(words)
    quicker = {"run": ["--jobs", "1"], "train": ["--jobs", "1"], "probe": ["--shuffles", "4"]}
    capsys.readouterr()
    code = main(words[:redirect] + quicker.get(words[0], []))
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
    """The default model is swapped for a quick one, under a cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(presets, "_catboost", lambda *_, **__: LogisticRegression())
    monkeypatch.setattr(presets, "ScaledExtraTrees", lambda *_, **__: LogisticRegression())
    monkeypatch.setattr("cohort_audit.project.cpu_count", lambda: 1)

    def run(start, end):
        names, text = {}, GUIDE[GUIDE.index(f"\n## {start}") : GUIDE.index(f"\n## {end}")]
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
            if language == "sh":
                for line in block.splitlines():
                    run_line(line, monkeypatch, capsys)
            elif language == "diff":
                apply_diff(block)
            elif language == "python":
                exec(block, names)
            elif language == "toml":
                tomllib.loads(block)
        return names

    return run


def test_the_start_finds_the_confounder_and_the_markers(follow, tmp_path, real_data):
    follow("Start", "Prepare")
    assert 'Sampling = "trait"' in (tmp_path / "studies/DE-CRC.toml").read_text("utf-8")
    leading = query_warehouse(tmp_path, "SELECT feature FROM associations ORDER BY p LIMIT 15")
    for name in ("Fusobacterium nucleatum", "Peptostreptococcus stomatis", "Parvimonas micra"):
        assert any(feature.startswith(name) for (feature,) in leading)
    assert "DE-CRC is left out" in (tmp_path / "reports/audit.md").read_text("utf-8")


def test_the_rest_ends_in_a_report_and_scores(follow, tmp_path):
    names, project = follow("Prepare", "From R"), tmp_path / "my-audit"
    results = json.loads((project / "reports/results.json").read_text("utf-8"))
    assert results["passed"] and results["simulated"] and results["frozen"]
    assert len(names["aucs"]) == 3 and len(names["run"].verdicts) == 4
    asked = query_warehouse(
        tmp_path / "groups", "SELECT contrast, cohort FROM verdicts WHERE question = 'specificity'"
    )
    assert asked == [("diabetes", "borderline"), ("early", "case")]
    scores = pd.read_csv(project / "scores.csv", index_col="sample")
    unscored = scores[scores["score"].isna()]
    assert 0 < len(unscored) < len(scores) and unscored["note"].str.contains("gut").any()
    for name in ("export/tsv/profiles.tsv", "for-qiime/metadata.tsv", "export/ro-crate/metrics.tsv"):
        assert len((project / name).read_text("utf-8").splitlines()) > 2


def test_the_readme_opens_with_the_guides_commands():
    opening = re.search(r"```sh\n(.*?)```", PAGES[0].read_text("utf-8"), re.S)[1].splitlines()
    assert [line in GUIDE for line in opening if line.startswith("cohort-audit")] == [True, True]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_generated_parts_are_current_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert renewed(text) == text, "run: python -m scripts.write_docs"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_explain_prints_a_rules_page_without_a_project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert entries().keys() == RULES.keys()
    assert main(["explain", "label.batch"]) == 0 and main(["explain", "label.bach"]) == 2
    page = " ".join((ROOT / "docs/findings.md").read_text("utf-8").split())
    for paragraph in capsys.readouterr().out.split("\n\n")[2:]:
        assert " ".join(paragraph.split()) in page


def test_the_reference_names_every_analysis():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in NAMES if f"**`{name}`**" not in page] == []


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
