"""`probe` and `run --script`, with real processes on simulated data."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from cohort_audit.contracts.outside.trial import Trial
from cohort_audit.pipeline.audit import main
from cohort_audit.registry.sources import scratch_folder
from tests.end_to_end.test_review import LOGISTIC, PROOFS
from tests.outside import SUBJECT, visits
from tests.projects import Demo, metadata_of, query_warehouse

ROOT = Path(__file__).parents[2]
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
# Without NumPy, so that it starts at once. `WEIGHTS` learns from `rows`, by default those of other folds.
SCRIPT = """
import csv, math, sys
meta, table = (list(csv.DictReader(open(path))) for path in sys.argv[-3:-1])
names = list(table[0])[1:]
x = [[math.log(float(row[name]) + 1) for name in names] for row in table]
sign = [{{"case": 1, "control": -1, "": 0}}[row["label"]] for row in meta]
fold = [int(row["unit"][1:]) % 4 if all(sign) else abs(own) for row, own in zip(meta, sign)]
def learn(rows):
    sides = [[x[i] for i in rows if sign[i] == side] for side in (1, -1)]
    means = [[sum(column) / len(column) for column in zip(*side)] for side in sides]
    return [(a - b, (a + b) / 2) for a, b in zip(*means)]
out = csv.writer(open(sys.argv[-1], "w"))
out.writerow(["sample", "score", "fold"])
for k in set(fold) if all(sign) else [0]:
    rows = [i for i in range(len(x)) if fold[i] != k]
    weights = {weights}
    for i in (i for i in range(len(x)) if fold[i] == k):
        out.writerow([meta[i]["sample"], sum(w * (v - m) for v, (w, m) in zip(x[i], weights)), k][:{columns}])
"""


def script(project, text=None, weights="learn(rows)", columns=3):
    text = text or SCRIPT.format(weights=weights, columns=columns)
    project.write("script.py", text if columns == 3 else text.replace(', "fold"]', "]"))
    return shlex.join([sys.executable, "-S", str(project.folder / "script.py")])


def probe(project, command, *more):
    return main(["probe", command, str(project.folder), "--jobs", "1", *map(str, more)])


def figures(project):
    return dict(project.sql("SELECT metric, value FROM metrics WHERE analysis = 'probe'"))


def signal_verdict(project):
    return project.sql("SELECT verdict, reason FROM verdicts WHERE question = 'signal'")[0]


@pytest.fixture
def markers(project):
    """Sixty people, with three markers among 200 features."""
    values = np.random.default_rng(0).lognormal(5, 1, (60, 200))
    values[::2, :3] *= 12
    metadata = metadata_of("A", 60)
    project.append("audit.toml", f'features.kind = "measurements"\n{LOGISTIC}')
    return project.study("A", metadata, pd.DataFrame(values.round(2), metadata["id"]).add_prefix("m").T)


def test_an_honest_script_earns_its_verdicts_even_without_folds(markers):
    markers.append("audit.toml", '[[claims]]\nmetric = "probe/all/p"\nvalue = "0.05"')
    assert probe(markers, script(markers, columns=2)) == 0
    found = figures(markers)
    assert found["null_auc"] < 0.55 < 0.8 < found["auc"] == pytest.approx(found["renamed_auc"])
    assert signal_verdict(markers) == ("supported", "its script shows no inflation on shuffled labels")
    assert not markers.sql("FROM fits WHERE fit LIKE '%refit%'")
    assert not list(Path(os.environ["COHORT_AUDIT_CACHE"]).rglob("profiles.csv"))
    assert markers.cli("check") == 0  # only `probe` can speak to that claim


def test_a_script_that_learns_from_all_rows_is_inflated(markers, capsys):
    assert probe(markers, script(markers, weights="learn(range(len(x)))"), "--shuffles", 5) == 1
    found = figures(markers)
    told = f"your analysis scores {found['null_auc']:.2f} on labels that mean nothing; on yours, 1.00"
    assert markers.sql("SELECT rule, message FROM findings WHERE severity = 'error'") == [
        ("results.inflated", told)
    ]
    assert signal_verdict(markers)[0] == "withheld" and len(markers.sql("FROM validated.samples")) == 60
    assert "shuffled labels" in next(markers.folder.glob("reports/figures/probe-*.svg")).read_text("utf-8")


@pytest.mark.parametrize(
    ("weights", "why"),
    [
        ("[(w * (n in ('m0', 'm1', 'm2')), m) for n, (w, m) in zip(names, learn(rows))]", "dealt at random"),
        ("[(w * (n < 2), m) for n, (w, m) in enumerate(learn(rows))]", "dealt at random"),
        ("[(n in ('m0', 'm1', 'm2'), 0) for n in names]", "ignores its labels"),
    ],
    ids=["by name", "by position", "fixed weights"],
)
def test_what_was_pasted_in_is_judged_as_scores_alone(markers, capsys, weights, why):
    assert probe(markers, script(markers, weights=weights), "--shuffles", 9) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert why in said and "judged as scores alone" in said
    assert markers.sql("FROM metrics WHERE metric = 'auc_refit'")


@pytest.mark.parametrize(
    ("null", "inflated", "clears"),
    [
        ([0.5, 0.6] * 10, True, False),
        ([0.43, 0.61] * 10, False, True),
        ([0.51] * 19, False, True),
        ([0.45, 0.7], False, False),
    ],
    ids=["slight", "chance", "negligible", "too few"],
)
def test_when_shuffles_beat_chance(null, inflated, clears):
    trial = Trial(0.9, np.array(null), 0.9, 0.5)
    assert (trial.is_inflated, trial.clears) == (inflated, clears)


def test_patients_who_give_both_tissues_raise_no_false_alarm(project):
    """Only patients have a case sample, and that much of the label survives any shuffle."""
    metadata = visits("A", 40, 2).assign(group=["T2D", "healthy", "healthy", "healthy"] * 20)
    values = np.random.default_rng(0).lognormal(5, 1, (80, 30))
    values[np.arange(80) % 4 < 2, :10] *= 20
    project.append("audit.toml", f'features.kind = "measurements"\n{LOGISTIC}')
    table = pd.DataFrame(values.round(2), metadata["id"]).add_prefix("m").T
    project.study("A", metadata, table, top='unit = "sample"', fields=SUBJECT)
    assert probe(project, script(project)) == 0
    assert figures(project)["null_auc"] < 0.6


WRITE = "import sys; ids = [row.split(',')[0] for row in open(sys.argv[1])][1:]; sys.stderr.write('a clue')\n"
WRITE += "open(sys.argv[3], 'w').write('sample,score\\n' + ''.join(f'{id},{%s}\\n' for id in %s))"


@pytest.mark.parametrize("command", ["probe", "run"])
@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("import sys; sys.exit('a clue')", "exit code 1"),
        ("print('a clue')", "wrote no scores"),
        (WRITE % ("id[1:]", "ids[::2]"), "gave no score to"),
        (WRITE % ("1", "ids"), "the same score"),
        (WRITE % ("id", "ids"), "wrote scores.csv"),
    ],
    ids=["exit", "missing", "partial", "constant", "text"],
)
def test_scripts_fail_well(markers, capsys, command, text, problem):
    line = script(markers, text)
    code = (
        probe(markers, line)
        if command == "probe"
        else markers.cli("run", "--script", line, "--only", "pooled")
    )
    said = capsys.readouterr().err
    assert code == 2 and problem in said and "a clue" in said
    assert not (markers.folder / "warehouse.duckdb").exists()


@pytest.mark.parametrize("command", ["", "no-such-program x.R", "Rscript 'x.R"])
def test_a_command_that_cannot_run(markers, capsys, command):
    assert probe(markers, command) == 2
    assert "with the program first" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("stop", "before"), [(signal.SIGINT, ["run", "--script"]), (signal.SIGKILL, ["probe"])]
)
def test_nothing_outlives_an_interrupt(markers, stop, before):
    text = "import subprocess, sys; child = subprocess.Popen(['sleep', '90'])\n"
    text += "print(child.pid, sys.argv[1], file=open('started', 'a'), flush=True); child.wait()"
    words = [sys.executable, "-m", "pipeline.audit", *before, script(markers, text), "--jobs", "2"]
    started, environment = markers.folder / "started", {**os.environ, "PYTHONPATH": str(ROOT)}
    # A shell starts its background jobs with interrupts ignored, and their children inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(words, cwd=markers.folder, env=environment, preexec_fn=listen) as run:
        while run.poll() is None and not (started.exists() and started.read_text().count("\n") == 2):
            time.sleep(0.1)
        left = [line.split() for line in started.read_text().splitlines()]
        children = [psutil.Process(int(pid)) for pid, _ in left]
        assert all(Path(path).parents[3].stat().st_mode & 0o077 == 0 for _, path in left)
        run.send_signal(stop)
        run.wait(30)
    alive = psutil.wait_procs(children, timeout=3)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert not any(Path(path).exists() for _, path in left)
    with scratch_folder() as swept:
        pass
    assert list(swept.parent.iterdir()) == []


def test_a_script_is_the_model_behind_the_guard(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    project.append("audit.toml", LOGISTIC)
    project.study("A", visits("A", 20, 2), fields=SUBJECT).study("B", metadata_of("B", 30), role="benchmark")
    spy = "import shutil, uuid; shutil.copy(sys.argv[1], f'seen-{uuid.uuid4()}.csv')"
    command = script(project, SCRIPT.format(weights="learn(rows)", columns=3) + spy)
    run = ["run", "--script", command, "--only", "pooled,transfer,calibration", "--jobs", 2]
    assert project.cli("freeze", "--script", command) == 0 and project.cli(*run) == 0

    seen = [pd.read_csv(path) for path in project.folder.glob("seen-*.csv")]
    for given in seen:
        scored = given["label"].isna()
        assert not set(given["unit"][scored]) & set(given["unit"][~scored])
        assert scored[given["study"] == "B"].all() and given["sample"].str.fullmatch(r"s\d{6}").all()
    assert not any(map(project.sql, PROOFS))
    assert project.sql("SELECT DISTINCT saw_profile FROM fit_samples") == [(True,)]
    assert "saw the scored profiles" in signal_verdict(project)[1]
    results = json.loads((project.folder / "reports/results.json").read_text("utf-8"))
    assert results["script"].endswith(" script.py") and str(project.folder) not in json.dumps(results)
    assert results["studies"][1]["standing"] == "confirmatory"

    assert project.cli(*run) == 0 and len(list(project.folder.glob("seen-*.csv"))) == len(seen)
    assert project.cli("check") == 0 and project.cli("run") == 1
    assert main(["train", "model.json"]) == main(["train", "model.json", "--script", command]) == 2
    assert capsys.readouterr().err.count("cannot hold a script") == 2
    project.append("script.py", "")
    assert project.cli(*run) == 1 and project.sql("FROM findings WHERE rule = 'protocol.frozen'")
    (project.folder / "audit.lock").unlink()
    assert project.cli(*run) == 0 and len(list(project.folder.glob("seen-*.csv"))) == 2 * len(seen)


def test_an_internal_error_is_no_broken_contract(markers, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cohort_audit.pipeline.run.stages", None)
    monkeypatch.setenv("R_HOME", "R")
    assert markers.cli("check") == 70
    assert "LD_LIBRARY_PATH" in capsys.readouterr().err


@needs_r
def test_the_demos_scripts_in_r(tmp_path):
    demo = Demo(tmp_path)
    for study in ("pilot", "sibling", "survey", "tongue", "plaque", "independent"):
        (tmp_path / f"studies/{study}.toml").unlink()
    demo.write("audit.toml", f'name = "demo"\ntarget = "diabetes"\nsimulated = true\n{LOGISTIC}')
    for name, code in (("honest", 0), ("leaky", 1)):
        assert probe(demo, f"Rscript {tmp_path}/scripts/{name}.R", "--shuffles", 5) == code


@needs_r
def test_the_r_page(tmp_path):
    steps = []
    for block in re.findall(r"^```r\n(.*?)^```", (ROOT / "docs/guide.md").read_text("utf-8"), re.M | re.S):
        named = re.match(r"# (\S+\.R)\n", block)
        steps.append(f'writeLines(r"--({block})--", "{named[1]}")' if named else block)
    steps.append(
        "stopifnot(nrow(verdicts) == 3, !any(samples$unit[folds[[1]]] %in% samples$unit[-folds[[1]]]))"
    )
    (tmp_path / "page.R").write_text("\n".join(steps))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT)}
    page = subprocess.run(
        ["Rscript", "page.R"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert page.returncode == 0, page.stderr
    assert "Over 2 shuffles" in page.stdout
    assert len(query_warehouse(tmp_path / "demo", "FROM verdicts WHERE reason LIKE '%script saw%'")) == 3
