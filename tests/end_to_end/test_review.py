"""The review of outside results, through whole runs on simulated data."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, StratifiedKFold, cross_val_predict

import cohort_audit
from benchmarks.review import write_people
from cohort_audit.audits.evaluation.fit import Fit
from cohort_audit.audits.evaluation.guard import Guard
from tests.outside import SUBJECT, add_result, by_person, in_turn, scores_for, visits
from tests.projects import Project, changed, metadata_of

LOGISTIC = 'model = { estimator = "logistic" }\n'
COOKBOOK = (Path(__file__).parents[2] / "docs/reference.md").read_text("utf-8")
PROOFS = re.findall(r"```sql\n-- must return no rows\n(.*?)```", COOKBOOK, re.DOTALL)


def metrics(project):
    query = "SELECT concat_ws('/', cohort, metric, variant), value FROM metrics WHERE analysis = 'review'"
    return dict(project.sql(query))


def auc_of(metadata, table):
    return roc_auc_score(metadata["group"] == "T2D", table["score"])


def review_only(project):
    return project.cli("run", "--only", "review", "--jobs", 1)


def faint_signal(project, people):
    metadata = metadata_of("A", people)
    values = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (people, 30)).round(3), metadata["id"])
    values.iloc[::2, :6] += 0.4
    project.append("audit.toml", f'features.kind = "measurements"\n{LOGISTIC}')
    project.study("A", metadata, values.add_prefix("m").T)
    return metadata


@pytest.mark.parametrize(
    ("lead", "verdict", "why"),
    [(9, "withheld", "a lead beyond chance"), (0.14, "withheld", "not shown to beat"), (0, "not shown", "")],
)
def test_scores_alone_must_be_borne_out_by_a_refit(project, capsys, lead, verdict, why):
    metadata = faint_signal(project, 120)
    table = scores_for(metadata, fold=in_turn(metadata))
    table["score"] += (lead - 0.39) * (metadata["group"] == "T2D")
    assert review_only(add_result(project, table)) == 0
    [found] = project.sql("SELECT verdict, reason FROM verdicts WHERE question = 'signal'")
    assert found[0] == verdict and why in found[1]
    assert ("cohort-audit probe" in capsys.readouterr().out) == (verdict != "not shown")
    figures = metrics(project)
    gap = figures["all/auc/theirs"] - figures["all/auc_refit/theirs"]
    assert figures["all/lead/theirs"] == pytest.approx(gap)


@pytest.mark.parametrize(("keys", "verdict"), [('fold = "k"', "withheld"), ("trained_on = []", "supported")])
def test_cross_validated_scores_need_profiles(project, capsys, keys, verdict):
    metadata = metadata_of("A", 60)
    add_result(project.study("A", metadata, None), scores_for(metadata, k=in_turn(metadata)), keys)
    assert review_only(project) == 0
    assert project.sql("SELECT verdict FROM verdicts") == [(verdict,)]
    assert ("Add the studies' [profiles]" in capsys.readouterr().out) == (verdict == "withheld")


def test_two_results_on_the_same_samples_are_compared(project):
    metadata = metadata_of("A", 60)
    first = scores_for(metadata)
    second = first.assign(score=first["score"].to_numpy()[::-1]).iloc[10:]
    add_result(project.study("A", metadata, None), first, "trained_on = []", "first")
    assert review_only(add_result(project, second, "trained_on = []", "second")) == 0
    gap = auc_of(metadata[10:], first[10:]) - auc_of(metadata[10:], second)
    assert metrics(project)["all/difference/first minus second"] == pytest.approx(gap)


@pytest.mark.parametrize(
    ("made", "label", "called"), [(True, "T2D", True), (False, "T2D", True), (True, "healthy", False)]
)
def test_oversampled_rows_are_called_that(project, made, label, called):
    metadata = metadata_of("A", 48, group=["T2D", "healthy", "healthy", "healthy"] * 12)
    table = scores_for(metadata, fold=in_turn(metadata), label=metadata["group"])
    extra = table[table["label"] == label].assign(fold=lambda own: (own["fold"] + 1) % 5)
    extra = extra.assign(sample=[f"new{n}x" for n in range(len(extra))]) if made else extra
    found = add_result(project.study("A", metadata), pd.concat([table, extra])).review()
    assert ("oversampled" in found.messages("results.ineligible" if made else "results.leak")) == called


def test_a_clean_result_stands_beside_the_projects_own(project, capsys):
    metadata = visits("A", 60, 1).assign(sex=["male", "male", "female"] * 20)
    table = scores_for(metadata, fold=in_turn(metadata))
    project.append("audit.toml", LOGISTIC)
    project.study("A", metadata, fields=SUBJECT)
    assert project.cli("run", "--only", "pooled", "--jobs", 1) == 0
    alone = project.sql("FROM verdicts")

    add_result(project, table.sample(frac=1, random_state=0))
    claim = f'[[claims]]\nmetric = "review/A/auc/theirs"\nvalue = "{auc_of(metadata, table):.3f}"'
    project.append("audit.toml", claim)
    assert project.cli("run", "--only", "pooled,review", "--jobs", 1) == 0
    found, males = metrics(project), metadata["sex"] == "male"
    assert found["all/auc/theirs"] == found["all/auc_clean/theirs"] == pytest.approx(auc_of(metadata, table))
    assert found["all/auc/theirs: sex=male"] == pytest.approx(auc_of(metadata[males], table[males]))
    assert found["all/brier/theirs"] == pytest.approx(
        brier_score_loss(metadata["group"] == "T2D", table["score"])
    )
    assert project.sql("FROM verdicts WHERE cohort = 'all'") == alone
    assert project.sql("SELECT question, cohort, verdict FROM verdicts WHERE result = 'theirs'") == [
        ("signal", "theirs: all", "supported"),
        ("added_value", "theirs: all", "supported"),
    ]
    assert json.loads((project.folder / "reports/results.json").read_text())["claims"][0]["status"] == "pass"
    assert "[theirs] Signal within studies" in capsys.readouterr().out
    assert project.cli("explain", "review/A/auc/theirs") == 0
    assert "theirs.csv (sha256" in capsys.readouterr().out


def test_a_leak_fails_keeps_its_figures_and_is_measured_apart(tmp_path, capsys):
    counts = write_people(tmp_path, 30, 3, 0, LOGISTIC)
    project = Project.__new__(Project)
    project.folder = tmp_path
    y = pd.read_csv(tmp_path / "metadata.csv")["group"] == "case"
    fold = np.arange(90) % 5
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    forest = RandomForestClassifier(30, random_state=0)
    scores = cross_val_predict(forest, counts, y, cv=splits, method="predict_proba")[:, 1]
    add_result(project, pd.DataFrame({"sample": counts.index, "fold": fold, "score": scores}))

    assert review_only(project) == 1
    found = metrics(project)
    assert found["all/auc/theirs"] > 0.8 and "all/auc_clean/theirs" not in found
    assert found["all/inflation/theirs"] > 0.25 and found["all/auc_honest_splits/theirs"] < 0.7
    assert project.sql("SELECT verdict, value FROM verdicts") == [("withheld", None)]
    assert project.sql("SELECT count(*) FROM validated.samples") == [(90,)]
    assert len(PROOFS) >= 2 and not any(project.sql(proof) for proof in PROOFS)
    both_sides = PROOFS[1].replace("fit_samples", "inflation_samples")
    assert {fit.split("/")[1] for _, fit, _ in project.sql(both_sides)} == {"their splits"}
    printed = capsys.readouterr().out
    assert "An outside result does not hold" in printed and "[[decisions]]" not in printed
    assert "what each fault cost" in (tmp_path / "reports/audit.html").read_text()

    assert project.cli("check") == 1
    assert metrics(project) == found

    data = cohort_audit.load(tmp_path).validated()._data
    rows = np.arange(90)
    fit = Fit(
        name="x", description="", scope="inflation", replays=True, train=rows, test=rows, estimator=None
    )
    for analysis, asked in [
        ("pooled", fit),
        ("review", replace(fit, scope="internal")),
        ("review", replace(fit, replays=False)),
        ("review", replace(fit, keep_scores=True)),
    ]:
        with pytest.raises(cohort_audit.LeakError):
            Guard(data).admit(analysis, asked)


def test_each_fault_has_its_step_without_any_profile(project):
    metadata = visits("A", 60, 1)
    metadata = changed(changed(metadata, "A1", site="stool"), "A4", person="A-P1")
    table = scores_for(metadata, fold=in_turn(metadata))
    add_result(project.study("A", metadata, profiles=None, fields=SUBJECT), table)
    assert review_only(project) == 1
    found = metrics(project)
    for metric, dropped in [("auc", []), ("auc_eligible", [0]), ("auc_clean", [0, 1, 3])]:
        assert found[f"A/{metric}/theirs"] == pytest.approx(
            auc_of(metadata.drop(dropped), table.drop(dropped))
        )
    [section] = json.loads((project.folder / "reports/results.json").read_text())["analyses"]
    assert [row[:2] for row in section["charts"][0]["rows"]] == [
        ["As given", "60"],
        ["Without samples excluded by specimen.site", "59"],
        ["Without people seen in training", "57"],
    ]


def test_a_source_that_holds_the_benchmark_is_named_with_its_cost(project):
    held = metadata_of("B", 24, id=[f"SRR1000{n:02}" for n in range(24)])
    project.append("audit.toml", LOGISTIC)
    project.study("A", metadata_of("A", 24)).study("B", held, role="benchmark")
    project.study(
        "PILOT", held[:16], pd.read_csv(project.folder / "studies/B.counts.csv", index_col=0).iloc[:, :16]
    )
    assert review_only(add_result(project, scores_for(held), 'trained_on = ["PILOT"]')) == 1
    assert "B/inflation/theirs" in metrics(project)
    taught = "SELECT DISTINCT fit, study FROM inflation_samples WHERE purpose = 'train' ORDER BY ALL"
    assert project.sql(taught) == [("theirs/honest splits/1", "A"), ("theirs/their splits/1", "PILOT")]
    assert project.sql("SELECT question, cohort, verdict FROM verdicts") == [
        ("transfer", "theirs: B", "withheld")
    ]


def test_scoring_a_benchmark_is_a_look_and_a_check_is_not(project):
    held = metadata_of("B", 24)
    project.append("audit.toml", LOGISTIC)
    add_result(project.study("A").study("B", held, role="benchmark"), scores_for(held), 'trained_on = ["A"]')

    def standing():
        study = json.loads((project.folder / "reports/results.json").read_text())["studies"][1]
        return study["standing"], study["looks"]

    assert project.cli("freeze") == project.cli("check") == 0
    assert standing() == (None, None)
    assert project.cli("run", "--only", "transfer", "--jobs", 1) == 0
    assert standing() == ("confirmatory", 1)
    assert review_only(project) == review_only(project) == 0
    assert standing() == ("exploratory", 2)
    assert project.sql("SELECT question, cohort FROM verdicts")[0] == ("transfer", "theirs: B")


def test_one_call_from_python(project):
    metadata = visits("A")
    project.append("audit.toml", LOGISTIC)
    loaded = cohort_audit.load(project.study("A", metadata, fields=SUBJECT).folder)
    scores = scores_for(metadata).set_index("sample")["score"]

    leaking = loaded.review(scores, StratifiedKFold(3, shuffle=True, random_state=0))
    assert leaking.broken_rules == ("results.leak",)
    assert leaking.report == project.folder / "reviews/result/reports/audit.html"
    assert not (project.folder / "warehouse.duckdb").exists()
    sound = loaded.review(scores, GroupKFold(4), y=metadata["group"], groups=metadata["person"])
    assert sound and sound.verdicts["verdict"][0] == "supported"
    assert loaded.review(scores.to_frame().assign(fold=by_person(metadata)))

    data = loaded.validated()
    ordered = scores[data.y.index.get_level_values("sample")].to_numpy()
    assert loaded.review(np.c_[1 - ordered, ordered], data.folds()).metrics.query(
        "cohort == 'all' and metric == 'auc'"
    )["value"].item() == pytest.approx(roc_auc_score(data.y, ordered))

    for cv, message in [
        (KFold(shuffle=True), "random_state"),
        (RepeatedKFold(random_state=0), "at most once"),
    ]:
        with pytest.raises(cohort_audit.InputError, match=message):
            loaded.review(scores, cv, y=metadata["group"])


def test_a_verdict_says_how_many_samples_the_result_passed_over(project):
    metadata = metadata_of("A", 40)
    add_result(project.study("A", metadata), scores_for(metadata), "trained_on = []", name="whole")
    add_result(project, scores_for(metadata)[:30], "trained_on = []", name="part")
    assert review_only(project) == 0
    reasons = dict(project.sql("SELECT result, reason FROM verdicts WHERE question = 'transfer'"))
    assert "neither scored nor learned from 10 of its studies' 40" in reasons["part"]
    assert "neither scored" not in reasons["whole"]


def test_scores_that_only_tell_the_plates_apart_earn_no_verdict(project):
    on_first = (np.arange(800) % 2 == 0) == (np.arange(800) < 500)
    metadata = metadata_of("A", 800, plate=np.where(on_first, "first", "second"))
    scores = pd.DataFrame({"sample": metadata["id"], "score": on_first.astype(float)})
    add_result(project.study("A", metadata, profiles=None), scores, "trained_on = []")
    assert review_only(project) == 0
    ((verdict, reason),) = project.sql("SELECT verdict, reason FROM verdicts")
    assert verdict == "not shown" and "does not hold at equal plate" in reason
