import json

import pytest

import cohort_audit
from cohort_audit.pipeline.audit import main
from cohort_audit.pipeline.protocol.claims import rounds_to
from tests.projects import changed, decision, metadata_of, profiles_of


@pytest.fixture
def fitted(project):
    project.append("audit.toml", 'model = { estimator = "logistic" }\nanalyses = { bootstrap = 100 }')
    return project.study("A", metadata_of("A", 30))


def transfer(project, *more):
    return project.cli("run", "--only", "transfer", "--jobs", "1", *more)


def results(project):
    return json.loads((project.folder / "reports/results.json").read_text("utf-8"))


def standings(project):
    assert transfer(project) == 0
    return {
        s["id"]: (s["standing"], s["looks"]) for s in results(project)["studies"] if s["role"] == "benchmark"
    }


@pytest.mark.parametrize(
    ("found", "stated", "same"),
    [(0.5449, "0.54", True), (0.5451, "0.54", False), (0.545, "0.55", True), (0.54, "0.5", True),
     (0.5412, "0.540", False), (-0.237, "−0.24", True), (200.0, "200", True)],
)  # fmt: skip
def test_rounding(found, stated, same):
    assert rounds_to(found, stated) is same


def test_a_splitter_that_tests_a_benchmark_is_a_look(fitted):
    assert fitted.study("B", role="benchmark").cli("freeze") == 0
    data = cohort_audit.load(fitted.folder).validated()
    data.folds()
    assert standings(fitted) == {"B": ("confirmatory", 1)}
    data.transfer()
    data.folds(study="B")
    assert standings(fitted) == {"B": ("exploratory", 2)}


def test_claims(fitted):
    assert transfer(fitted.study("B", role="benchmark")) == 0
    [(auc,)] = fitted.sql("SELECT value FROM metrics WHERE cohort = 'B' AND metric = 'auc' AND variant = ''")
    fitted.append("audit.toml", f'[[claims]]\nmetric = "transfer/B/auc"\nvalue = "{auc:.2f}"')
    assert (transfer(fitted), results(fitted)["claims"][0]["status"]) == (0, "pass")

    fitted.edit("audit.toml", f'"{auc:.2f}"', '"0.01"')
    assert transfer(fitted) == 1
    assert fitted.sql("SELECT rule FROM findings WHERE severity = 'error'") == [("claims.mismatch",)]
    assert fitted.sql("FROM metrics") and fitted.sql("FROM validated.samples")
    for command in (
        ["run", "--quick", "--only", "transfer"],
        ["check"],
        ["run", "--only", "pooled", "--jobs", "1"],
    ):
        assert (fitted.cli(*command), results(fitted)["claims"][0]["status"]) == (0, "not checkable")

    fitted.edit("audit.toml", "transfer/B/auc", "transfer/Z/auc")
    assert transfer(fitted) == 1
    assert "nothing produces it" in results(fitted)["claims"][0]["note"]


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("audit.toml", '"logistic"', '"logistic", c = 2', "model.c was 1.0 and is now 2.0"),
        ("audit.toml", "site =", "min_reads = 5, site =", "eligibility.min_reads was 1000"),
        ("audit.toml", "bootstrap = 100", "bootstrap = 100, subgroups.threshold = 0.4", "threshold was 0.5"),
        ("audit.toml", "model =", "features.max_features = 9\nmodel =", "the vocabulary lost"),
        ("studies/A.csv", "A1,T2D", "A1,healthy", "studies/A.csv was"),
        (
            "studies/A.toml",
            "[fields]",
            decision("profile.site", "exclude", ["A1"]) + "[fields]",
            "validated samples",
        ),
        ("audit.lock", '"catboost": "', '"catboost": "0.', "versions.catboost was"),
    ],
)
def test_a_change_after_the_freeze_says_what_changed(fitted, file, old, new, said):
    assert fitted.cli("freeze") == 0
    assert fitted.review().status("protocol.frozen", None) == "pass"
    fitted.edit(file, old, new)
    reviewed = fitted.review()
    assert reviewed.broken == ["protocol.frozen"]
    assert said in reviewed.messages("protocol.frozen")


def test_only_a_benchmark_first_scored_after_the_freeze_is_confirmatory(fitted):
    fitted.study("B", role="benchmark")
    assert standings(fitted) == standings(fitted) == {"B": ("exploratory", 1)}
    fitted.edit("audit.toml", '"logistic"', '"logistic", c = 2')
    assert fitted.cli("freeze") == 0
    fitted.study("C", role="benchmark")
    assert standings(fitted) == {"B": ("exploratory", 2), "C": ("confirmatory", 1)}

    # The same profiles under a new study id and new sample ids, less two samples.
    (fitted.folder / "studies/B.toml").unlink()
    renamed = profiles_of("B", metadata_of("B")).set_axis(metadata_of("N")["id"], axis=1)
    fitted.study("N", metadata_of("N", 10), renamed.iloc[:, :10], "benchmark")
    assert standings(fitted)["N"] == ("exploratory", 3)

    fitted.edit("audit.toml", "c = 2", "c = 3")
    assert (fitted.cli("freeze"), fitted.cli("freeze", "--replace")) == (2, 0)
    assert standings(fitted)["C"] == ("exploratory", 2)


def test_a_benchmark_whose_samples_are_in_a_source_is_never_confirmatory(fitted):
    metadata = metadata_of("B", 20)
    table = profiles_of("B", metadata)
    assert fitted.study("P", metadata[:12], table.iloc[:, :12]).cli("freeze") == 0
    assert fitted.cli("run", "--only", "pooled", "--jobs", "1") == 0
    assert standings(fitted.study("B", metadata, table, "benchmark")) == {"B": ("exploratory", 1)}


def test_an_analysis_that_leaves_benchmarks_alone_is_no_look(fitted):
    assert fitted.study("B", role="benchmark").cli("run", "--only", "pooled", "--jobs", "1") == 0
    assert fitted.cli("freeze") == 0
    assert standings(fitted) == {"B": ("confirmatory", 1)}


def test_a_broken_project_cannot_be_frozen_and_a_damaged_ledger_is_refused(project):
    assert project.study("A", changed(metadata_of("A"), "A1", group="?")).cli("freeze") == 1
    assert not (project.folder / "audit.lock").exists()
    project.write("audit.ledger", "<<<<<<< HEAD\n")
    assert project.cli("check") == 2


def test_diff(fitted, tmp_path, capsys):
    a, b = str(tmp_path / "a"), str(tmp_path / "b")
    assert transfer(fitted.study("B", role="benchmark"), "--out", a) == 0
    metadata = changed(changed(metadata_of("B", 14), "B2", group="T2D"), "B3", site="stool").drop(index=0)
    assert (
        transfer(fitted.study("B", metadata, role="benchmark", top='related = ["C"]').study("C"), "--out", b)
        == 0
    )
    capsys.readouterr()
    assert main(["diff", a, b]) == 0
    printed = capsys.readouterr().out
    expected = [
        "B: came (2): B13, B14",
        "B: went (1): B1",
        "label control -> case (1): B2",
        "site oral -> gut (1): B3",
        "new: independence.linked",
        "transfer/B/auc: ",
    ]
    assert [part for part in expected if part not in printed] == [], printed
    assert main(["diff", a, a]) == 0
    assert capsys.readouterr().out == "No differences.\n"


def test_rescoring_with_other_sources_or_feature_names_is_another_look(fitted):
    assert fitted.study("S", metadata_of("S", 30)).cli("freeze") == 0
    assert standings(fitted.study("B", role="benchmark")) == {"B": ("confirmatory", 1)}
    fitted.edit("studies/B.toml", "role =", 'related = ["S"]\nrole =')
    assert standings(fitted) == {"B": ("exploratory", 2)}
    fitted.edit("studies/B.counts.csv", "Streptococcus", "Abiotrophia")
    assert standings(fitted) == {"B": ("exploratory", 3)}


def test_the_freeze_covers_each_of_two_files_of_one_name(project, tmp_path):
    table = profiles_of("A", metadata_of("A"))
    files = [tmp_path / half / "counts.csv" for half in "xy"]
    for file, part in zip(files, (table.iloc[:, :6], table.iloc[:, 6:]), strict=True):
        file.parent.mkdir()
        part.to_csv(file, index_label="taxon")
    project.study("A").edit("studies/A.toml", '"A.counts.csv"', str([str(file) for file in files]))
    assert project.cli("freeze") == 0
    (table.iloc[:, :6] * 2).to_csv(files[0], index_label="taxon")
    assert "counts.csv was" in project.review().messages("protocol.frozen")
