"""Several groups in one project, on simulated data."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import cohort_audit
from benchmarks.contrasts import DISEASES, verdicts, write_project
from cohort_audit.pipeline.audit import main
from tests.end_to_end.test_review import PROOFS
from tests.outside import SUBJECT, add_result
from tests.projects import Project, decision, metadata_of

CORE = ("--only", "pooled,loso,baselines,specificity,associations", "--jobs", 1)
GROUPS = 'label = { column = "group", map = { T2D = "T2D", pre = "Pre", healthy = "none" } }'
THREE = ["T2D", "pre", "healthy"] * 20
X_ALONE = "FROM metrics WHERE analysis <> 'specificity' AND contrast IS NOT DISTINCT FROM {}"


def at(folder):
    project = Project.__new__(Project)
    project.folder = folder
    return project


def contrast(name, cases, controls, more=""):
    return f'[[contrasts]]\nname = "{name}"\ncases = {cases!r}\ncontrols = {controls!r}\n{more}\n'


def results(project):
    return json.loads((project.folder / "reports/results.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = at(write_project(tmp_path_factory.mktemp("run"), 0, DISEASES["a signal each"]))
    assert project.cli("run", *CORE) == 0
    return project


@pytest.fixture
def three(run, tmp_path):
    return at(shutil.copytree(run.folder, tmp_path / "three"))


def test_a_contrast_equals_a_project_of_its_own(run, tmp_path):
    own = at(write_project(tmp_path, 0, DISEASES["a signal each"], []))
    for study in "AB":
        named = 'X = "X", Y = "Y", health = "health"'
        own.edit(f"studies/{study}.toml", named, 'X = "case", Y = "exclude", health = "control"')
    assert own.cli("run", "--only", "pooled,loso,baselines,associations", "--jobs", 1) == 0
    figures = "SELECT analysis, cohort, metric, variant, round(value, 10) " + X_ALONE + " ORDER BY ALL"
    assert run.sql(figures.format("'X'")) == own.sql(figures.format("NULL")) != []
    signal = "SELECT p_adjusted FROM verdicts WHERE question = 'signal'"
    assert run.sql(f"{signal} AND contrast = 'X'") > own.sql(signal)
    assert own.sql("SELECT DISTINCT contrast FROM associations") == [(None,)]


def test_no_fit_learns_from_a_group_that_its_contrast_leaves_out(run):
    learned = """SELECT DISTINCT label FROM fit_samples JOIN fits USING (analysis, fit)
                 JOIN samples USING (study, sample) WHERE contrast = 'X' AND purpose = '{}' ORDER BY 1"""
    assert run.sql(learned.format("train")) == [("X",), ("health",)]
    assert run.sql(learned.format("test")) == [("X",), ("Y",), ("health",)]
    assert not any(map(run.sql, PROOFS))
    gap = """SELECT max(abs(a.score - b.score)) FROM predictions a JOIN predictions b
             USING (fit, study, sample) WHERE a.analysis = 'pooled' AND b.analysis = 'specificity'"""
    assert run.sql(gap)[0][0] < 1e-9


def test_the_share_called_is_that_above_nine_controls_in_ten(run):
    query = """SELECT study, label, score FROM predictions JOIN samples USING (study, sample)
               WHERE analysis = 'specificity' AND fit LIKE 'X/%'"""
    scores = pd.DataFrame(run.sql(query), columns=["study", "label", "score"])
    bars = scores.query("label == 'health'").groupby("study")["score"].agg(np.quantile, 0.9, method="weibull")
    others = scores.query("label == 'Y'")
    [(value, high)] = run.sql("SELECT value, high FROM metrics WHERE metric = 'called' AND contrast = 'X'")
    assert (
        value == pytest.approx((others["score"] >= others["study"].map(bars)).mean()) and value < high < 0.5
    )


@pytest.mark.parametrize(
    ("disease", "verdict", "why"),
    [
        ("a signal each", "supported", "of Y are called cases"),
        ("one shared signal", "not shown", "includes 0.5"),
        ("one signal, milder in Y", "not shown", "of Y may be called cases"),
    ],
)
def test_specificity(disease, verdict, why):
    found = verdicts(3, DISEASES[disease], ["specificity"])[0]
    assert (found.contrast, found.cohort, found.verdict) == ("X", "Y", verdict) and why in found.reason


def test_a_batch_of_the_other_group_withholds_specificity_alone(three):
    three.write(
        "audit.toml", (three.folder / "audit.toml").read_text().partition('[[contrasts]]\nname = "Y"')[0]
    )
    for study in "AB":
        table = pd.read_csv(file := three.folder / f"studies/{study}.csv")
        table.assign(plate=np.where(table["group"] == "Y", "late", "early")).to_csv(file, index=False)
    assert three.cli("run", "--only", "pooled,specificity", "--jobs", 1) == 0
    assert three.sql("SELECT question, verdict FROM verdicts") == [
        ("signal", "supported"),
        ("specificity", "withheld"),
    ]


def test_one_screen_and_one_report_give_every_contrast(three, capsys):
    assert three.cli("check") == 0  # which keeps the results
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 25 and max(map(len, lines[:-2])) <= 100
    assert [line.split()[0] for line in lines if "  supported " in line] == ["X", "Y", "X-Y"]
    report = (three.folder / "reports/audit.md").read_text("utf-8")
    assert (
        report.index("## Contrasts") < report.index("## Verdicts on X") and report.count("You may write") == 3
    )
    assert three.cli("explain", "pooled/all/auc", "--contrast", "Y") == 0
    said = capsys.readouterr().out
    assert said.count("pooled/all/auc in") == 1 and "Y/all/fold 1" in said and "X/all" not in said
    assert three.cli("explain", "pooled/all/auc", "--contrast", "Z") == 2


def test_one_contrast_alone_is_no_easier_and_claims_know_theirs(three, run, capsys):
    [(value,)] = run.sql(
        "SELECT value FROM metrics WHERE contrast = 'Y' AND cohort = 'macro' AND metric = 'auc'"
    )
    three.append("audit.toml", f'[[claims]]\nmetric = "loso/macro/auc"\nvalue = "{value:.6f}"')
    assert three.cli("check") == 2 and "several contrasts" in capsys.readouterr().err
    three.append("audit.toml", 'contrast = "Y"')
    assert three.cli("check") == 0 and results(three)["claims"][0]["status"] == "pass"
    assert three.cli("run", *CORE, "--contrast", "X") == 0
    assert results(three)["claims"][0]["status"] == "not checkable"
    query = "SELECT p_adjusted FROM verdicts WHERE contrast = 'X'"
    assert all(alone >= together for alone, together in zip(three.sql(query), run.sql(query), strict=True))
    capsys.readouterr()
    assert main(["diff", str(run.folder), str(three.folder)]) in (0, 1)
    assert "Y: pooled: went" in capsys.readouterr().out


def test_a_contrast_added_after_a_freeze_is_exploratory(tmp_path, capsys):
    project = at(write_project(tmp_path, 0, {}, ["X"]))
    project.edit("studies/B.toml", "source", "benchmark")
    assert project.cli("freeze") == 0
    project.append("audit.toml", contrast("late", "Y", "health"))
    assert project.cli("run", "--only", "transfer", "--jobs", 1, "--verbose") == 0
    assert [one["after_freeze"] for one in results(project)["contrasts"]] == [False, True]
    assert " ".join(capsys.readouterr().out.split()).count("a confirmatory test on B") == 1
    project.edit("audit.toml", 'cases = "X"', 'cases = ["X", "Y"]')
    assert project.review().broken == ["protocol.frozen"]


def test_data_models_and_results_go_by_contrast(three, capsys):
    loaded = cohort_audit.load(three.folder)
    with pytest.raises(cohort_audit.InputError, match="several contrasts"):
        loaded.validated()
    data = loaded.validated(contrast="X-Y")
    assert set(data.samples.loc[data.y == 1, "group"]) == {"X"} and set(data.samples["group"]) == {"X", "Y"}
    assert three.cli("export", "--contrast", "X-Y") == 0
    exported = pd.read_csv(three.folder / "export/tsv/samples.tsv", sep="\t")
    assert exported["label"].tolist() == data.samples["label"].tolist()

    model = three.folder / "model.json"
    assert main(["train", str(model), str(three.folder), "--jobs", "1"]) == 2
    assert main(["train", str(model), str(three.folder), "--jobs", "1", "--contrast", "Y"]) == 0
    said = capsys.readouterr().out
    assert "Y against health" in said and said.count("Signal within studies") == 1

    scores = data.samples.reset_index()[["sample", "group"]].assign(X=data.X["m0"].to_numpy())
    add_result(three, scores, 'contrast = "X-Y"\ntrained_on = []\nlabel = "group"')
    assert three.cli("run", "--only", "review", "--jobs", 1) == 0
    assert set(three.sql("SELECT contrast, verdict FROM verdicts WHERE question = 'transfer'")) == {
        ("X-Y", "supported")
    }
    three.edit("audit.toml", 'contrast = "X-Y"', 'contrast = "X"')
    assert "that its contrast leaves out" in three.review().messages("results.ineligible")


def test_specimens_sides_and_findings_go_by_contrast(project):
    site, plate = ["saliva"] * 30 + ["tongue"] * 30, np.where(np.array(THREE) == "pre", "p1", "p2")
    project.append(
        "audit.toml", contrast("T2D", "t2d", "None", 'specimens = "spit"') + contrast("pre", "pre", "none")
    )
    project.study("A", metadata_of("A", 60, group=THREE, site=site, plate=plate), label=GROUPS)
    project.study("B", label=GROUPS)
    assert project.cli("check") == 1
    assert project.sql("SELECT DISTINCT rule, contrast FROM findings WHERE severity = 'error'") == [
        ("label.batch", "pre")
    ]
    project.append("studies/A.toml", decision("label.batch", "keep"))
    assert project.cli("check") == 0 and not project.sql("FROM findings WHERE rule = 'decisions.stale'")
    sizes = (
        "SELECT contrast, study, count(*) FROM validated.contrast_samples WHERE label <> 'other' GROUP BY ALL"
    )
    assert sorted(project.sql(sizes)) == [("T2D", "A", 20), ("T2D", "B", 12), ("pre", "A", 40)]
    assert results(project)["contrasts"][1]["sitting_out"] == ["B"]


@pytest.mark.parametrize(
    ("contrasts", "problem"),
    [
        ("", "add [[contrasts]]"),
        (contrast("a", "T2D", "nome"), 'Did you mean "none"'),
        (contrast("a", "T2D", ["t2d", "none"]), "both the cases and the controls"),
        (contrast("a", "T2D", "none", 'specimens = "stool"'), "They have saliva"),
        (contrast("a", "T2D", "none") * 2, "one `name`"),
    ],
)
def test_a_contrast_that_cannot_be_meant(project, capsys, contrasts, problem):
    project.append("audit.toml", contrasts)
    assert project.study("A", label=GROUPS).cli("check") == 2
    assert problem in capsys.readouterr().err


@pytest.mark.parametrize(("cases", "broken"), [("T2D", ["label.conflict"]), (["T2D", "pre"], [])])
def test_one_person_conflicts_only_on_two_sides(project, cases, broken):
    project.append("audit.toml", contrast("a", cases, "none" if len(cases) == 2 else ["none", "pre"]))
    people = ["P0", *(f"P{n}" for n in range(59))]
    project.study("A", metadata_of("A", 60, group=THREE, person=people), None, label=GROUPS, fields=SUBJECT)
    assert project.review().broken == broken


@pytest.mark.parametrize(
    ("groups", "cases", "controls", "code"),
    [
        (("T2D", "none", "pre"), "T2D", "none", 0),
        (("T2D", "none", "pre"), "pre", "none", 0),
        (("T2D", "none", "pre"), "T2D", "pre", 0),
        (("T2D", "none", "pre"), ["T2D", "pre"], "none", 1),
        (("T2D", "none", "pre"), "T2D", ["none", "pre"], 1),
        (("T2D", "none", "T2D"), "T2D", "none", 1),
        (("none", "T2D", "pre"), "T2D", "none", 1),
    ],
)
def test_a_codebook_binds_each_contrast(project, groups, cases, controls, code):
    label = 'label = {{ column = "DIQ010", map = {{ 1 = "{}", 2 = "{}", 3 = "{}" }} }}'.format(*groups)
    project.append("audit.toml", contrast("a", cases, controls))
    project.study("A", metadata_of("A", DIQ010=[1, 2, 3] * 4).drop(columns="group"), None, label=label)
    assert project.review().broken == ["label.codebook"] * code
    assert code or project.cli("check") == 0
