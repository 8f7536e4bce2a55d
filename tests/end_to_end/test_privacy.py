"""Nothing that is meant to be shared ties a sample to its label. All data here is simulated.

Every id holds `QID`. Every path, diagnosis and rare cell holds `QSECRET`.
"""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor

from cohort_audit.pipeline.protocol.lock import protocol_id
from cohort_audit.pipeline.run import workers
from cohort_audit.registry.sources import cache_root, scratch_folder, sha256_of
from tests.pipeline.shipping.shipping import cli
from tests.projects import Project, changed, decision, metadata_of, profiles_of, with_stool

DEFINITION = r"group was .QSECRETill. \(case\) or .QSECRETwell. \(control\)"
LABEL = 'label = { column = "group", map = { QSECRETill = "case", QSECRETwell = "control" } }'
FIELDS = 'subject = { column = "person" }\nalias = { column = "title" }\naccession = { column = "id" }'
COVARIATES = '[covariates]\njob = { column = "job" }\nage = { column = "age" }\n'
SETTINGS = """model.estimator = "logistic"
[analyses]
bootstrap = 100
folds = 2
subgroups.bootstrap = 100
"""


def marked(study, size=24):
    ids = [f"QID{study}{number:02}" for number in range(size)]
    return metadata_of(study, size).assign(
        id=ids,
        person=[f"{id}p" for id in ids],
        title=[f"QSECRET {id}" for id in ids],
        job=["QSECRETjob"] * 2 + ["clerk"] * (size - 2),
        age=np.random.default_rng(size).integers(30, 70, size),
    )


def add(project, study, metadata, table=None, **options):
    """One file for each sample, in a folder for each label."""
    table = profiles_of(study, metadata.drop_duplicates("id")) if table is None else table
    metadata = metadata.replace({"group": {"T2D": "QSECRETill", "healthy": "QSECRETwell"}})
    groups = dict(zip(metadata["id"], metadata["group"], strict=True))
    for sample in table:
        file = project.folder / f"studies/{study}/{groups.get(sample, 'QSECRET')}/{sample}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        table[[sample]].to_csv(file, index_label="taxon")
    options = {"label": LABEL, "fields": FIELDS, "end": COVARIATES} | options
    project.study(study, metadata, table, **options)
    project.edit(f"studies/{study}.toml", f"{study}.counts.csv", f"{study}/QSECRET*/*.csv")


def shared(project):
    patterns = ("reports/**/*.*", "export/**/*.*", "audit.lock", "audit.ledger", "model.json")
    paths = (path for pattern in patterns for path in project.folder.glob(pattern))
    return {path.relative_to(project.folder).as_posix(): path.read_text("utf-8") for path in paths}


def leaks(project, *more):
    hashes = [sha256_of(path)[:12] for path in project.folder.glob("studies/*/*/*.csv")]
    pattern = re.compile("|".join(["qsecret", r"\b(row|line|column) \d", *hashes, *more]), re.IGNORECASE)
    # The Methods define the groups by diagnoses that many people share.
    texts = {name: re.sub(DEFINITION, "", text) for name, text in shared(project).items()}
    return {name: found[0] for name, text in texts.items() if (found := pattern.search(text))}


def results(project):
    return json.loads(shared(project)["reports/results.json"])


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("passing") / "project", site=None)
    project.append("audit.toml", SETTINGS)
    first = changed(changed(marked("A"), "QIDA05", age=999), "QIDA06", site="QSECRETsite")
    first = changed(first, "QIDA07", group="QSECRETother")
    ruling = decision("label.conflict", "set", ["QIDA08"], value="case")
    ruling = ruling.replace("Checked", "QIDA08, also known as qida08p, is a case. Checked")
    add(project, "A", first, top='select.group = ["QSECRETill", "QSECRETwell"]', end=COVARIATES + ruling)
    add(project, "B", marked("B", 20))
    add(project, "X", marked("X", 12), role="benchmark")
    assert project.cli("freeze") == project.cli("run", "--all", "--quick", "--jobs", 1) == 0
    assert project.cli("export", "--ro-crate") == 0
    project.trained = cli("train", project.folder / "model.json", project.folder, "--jobs", 1)
    return project


def test_a_passing_project_publishes_no_id_path_or_rare_cell(passing):
    assert {"model.json", "audit.lock", "audit.ledger", "export/ro-crate/inputs.tsv"} <= set(shared(passing))
    ran = {section["analysis"] for section in results(passing)["analyses"] if not section["skipped"]}
    assert {"cohorts", "subgroups", "baselines", "associations"} <= ran
    assert leaks(passing, "qid") == {}
    assert "job=clerk" in (page := shared(passing)["reports/audit.html"]) and "clerk 92%" in page
    assert "[sample], also known as [sample], is a case" in page


def test_the_warehouse_keeps_each_file_and_the_rest_agree_on_one_digest(passing):
    assert passing.sql("SELECT count(*) FROM inputs WHERE name LIKE '%QSECRET%QID%'") == [(56,)]
    assert "QSECRETill/QIDB00.csv" in cli("explain", "B", passing.folder).out
    [entry] = [file for file in results(passing)["inputs"] if file["name"] == "20 data files of B"]
    card = json.loads(shared(passing)["model.json"])["card"]["trained_on"][1]
    lock = json.loads(shared(passing)["audit.lock"])["protocol"]["sources"]["B"]
    assert entry["sha256"] == card["files"]["20 data files"] == lock["files"]["20 data files"]
    assert entry["files"] == 20 and "studies/B.csv" in lock["files"]


def test_no_step_of_a_curve_is_one_sample(passing):
    charts = [chart for section in results(passing)["analyses"] for chart in section["charts"]]
    [roc] = [s for c in charts if c["title"].startswith("ROC") for s in c["series"] if s["label"] == "X"]
    assert (6 * (np.diff(roc["x"]) + np.diff(roc["y"]))).round().tolist() == [6, 6]


def test_a_model_says_that_its_verdicts_are_quick(passing):
    verdicts = json.loads(shared(passing)["model.json"])["card"]["verdicts"]
    assert verdicts and all(verdict["quick"] for verdict in verdicts)
    scored = cli("predict", passing.folder / "model.json", passing.folder / "studies/X.counts.csv")
    assert "--quick run" in passing.trained.out and "--quick run" in scored.err


def test_a_failing_project_names_samples_but_no_place_or_cell(project, capsys):
    metadata = marked("A").assign(again=lambda frame: frame["group"], where="saliva", kin="x")
    for number, cells in enumerate(
        [{"group": "QSECRETodd"}, {"again": "healthy"}, {"where": "stool"}, {"site": "QSECRET"},
         {"age": 999}, {"kin": "QSECRET"}],
        1,
    ):  # fmt: skip
        metadata = changed(metadata, f"QIDA{2 * number:02}", **cells)
    table = with_stool(profiles_of("A", metadata), "QIDA01").astype(object)
    table.loc["Rothia", "QIDA03"] = -5
    table["QIDA23_QSECRET"] = table.pop("QIDA23")
    add(
        project,
        "A",
        pd.concat([metadata, metadata[5:6]]),
        table,
        label=LABEL.replace("= {", "= [{", 1)
        + ', { column = "again", map = { T2D = "case", "*" = "control" } }]',
        specimen='specimen = [{ column = "site", map = { saliva = "saliva" } }, { column = "where" }]',
        end=COVARIATES + 'kin = { column = "kin", map = { x = "x" } }',
    )
    assert project.cli("check") == 1
    named = {g["rule"]: {e["sample"] for e in g["examples"]} for g in results(project)["findings"]}
    expected = {
        "identity.duplicate_key": {"QIDA05"},
        "identity.no_metadata": {None},
        "identity.unresolved": {None},
        "label.conflict": {"QIDA04"},
        "label.unmapped": {None},
        "metadata.implausible": {None},
        "profile.site": {"QIDA01"},
        "profile.values": {"QIDA03"},
        "specimen.conflict": {"QIDA06"},
        "specimen.unknown": {"QIDA08"},
    }
    assert {rule: named.get(rule) for rule in expected} == expected
    assert leaks(project, "QIDA(02|10|12|23)") == {}
    assert "studies/A/QSECRETwell/QIDA03.csv" in capsys.readouterr().out


def test_an_assertion_names_no_sample_and_quotes_no_cell(project):
    add(project, "A", marked("A", 12))
    for name, sql in {
        "no case": "FROM samples WHERE label = 'case'",
        "broken": "SELECT alias::INT FROM samples",
    }.items():
        project.append("audit.toml", f'[[assertions]]\nname = "{name}"\nsql = "{sql}"')
    assert project.cli("check") == 1
    assert len(project.sql("FROM findings WHERE rule = 'expectations.failed'")) == 7
    assert leaks(project, "qid") == {}


def test_no_sample_of_a_study_with_one_label_is_named_nor_its_copy(project):
    project.append("audit.toml", SETTINGS)
    both, cases = marked("A", 12), marked("B", 12).assign(group="T2D")
    table = profiles_of("A", both)
    add(project, "A", both, table)
    add(project, "B", cases, profiles_of("B", cases).assign(QIDB00=table["QIDA00"]))
    assert (
        project.cli("check")
        == cli("train", project.folder / "model.json", project.folder, "--jobs", 1).code
        == 0
    )
    assert len(project.sql("FROM findings WHERE rule = 'profile.duplicate'")) == 2
    assert leaks(project, "qid") == {}
    assert len(json.loads(shared(project)["model.json"])["accessions"]) == len(both)


def test_the_methods_quote_a_common_diagnosis_and_no_id_that_a_map_lists(passing, project):
    assert re.search(DEFINITION, shared(passing)["reports/audit.html"])
    add(project, "A", metadata := marked("A"))
    groups = metadata.set_index("id")["group"].map({"T2D": "case", "healthy": "control"})
    by_id = ", ".join(f'{sample} = "{group}"' for sample, group in groups.items())
    project.edit("studies/A.toml", LABEL, f'label = {{ column = "id", map = {{ {by_id} }} }}')
    assert project.cli("check") == 0 and leaks(project, "qid") == {}


def test_a_lock_that_lists_each_file_still_holds_and_freeze_rewrites_it(project):
    add(project, "A", marked("A", 12))
    assert project.cli("freeze") == 0
    today = shared(project)["audit.lock"]
    lock = json.loads(today) | {"format": 2}
    lock["protocol"]["sources"]["A"]["files"] = project.review().studies["A"].records.data_hashes
    assert protocol_id(lock["protocol"]) == lock["id"]
    project.write("audit.lock", json.dumps(lock))
    assert project.review().broken == []

    file = project.folder / "studies/A/QSECRETill/QIDA00.csv"
    file.write_text(file.read_text() + "\n")
    said = project.review().messages("protocol.frozen")
    assert "12 data files was" in said and "QID" not in said
    file.write_text(file.read_text()[:-1])
    assert project.cli("freeze") == 0 and shared(project)["audit.lock"] == today


def test_a_killed_train_leaves_data_only_in_the_cache_and_only_until_the_next_command(project, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    script = (
        "import os, sys; from cohort_audit.pipeline import audit; from cohort_audit.pipeline.run import gate;"
        "gate.open_for_gate = lambda _: os.kill(os.getpid(), 9); audit.main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "train", tmp_path / "model.json", project.study("A").folder]
    with scratch_folder() as in_use:
        assert (
            subprocess.run(command, env=os.environ | {"TMPDIR": str(temporary)}).returncode == -signal.SIGKILL
        )
        assert list(temporary.iterdir()) == [] and list(cache_root().rglob("*.duckdb"))
        with scratch_folder():
            assert in_use.is_dir() and not list(cache_root().rglob("*.duckdb"))
    assert list(in_use.parent.iterdir()) == []


def test_workers_get_large_arrays_through_the_cache(monkeypatch):
    get_reusable_executor().shutdown()  # workers that are still up keep the cache of an earlier test
    monkeypatch.setattr(workers, "_fit", lambda key, job, *_: (key, str(job.filename)))
    with workers.open_workers(None, 2, None) as compute:
        [(_, file)] = compute({"large": np.zeros(200_000)})
    assert Path(file).is_relative_to(cache_root())
