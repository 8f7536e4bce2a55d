import pytest

from cohort_audit.contracts.errors import InputError
from tests.projects import changed, decision, metadata_of, profiles_of, with_stool


@pytest.fixture
def stool(project):
    return project.study(
        "A", profiles=with_stool(profiles_of("A", metadata_of("A")), "A1"), end="[expect]\ncases = 6"
    )


@pytest.mark.parametrize(("action", "excluded"), [("exclude", {"A1": "profile.site"}), ("keep", {})])
def test_a_screen_is_settled_without_changing_the_count(stool, action, excluded):
    stool.append("studies/A.toml", decision("profile.site", action, ["A1"]))
    reviewed = stool.review()
    assert (reviewed.broken, reviewed.excluded()) == ([], excluded)
    assert reviewed.status("decisions.stale") == "pass"


def test_a_glob_excludes_all_that_it_names_flagged_or_not(stool):
    stool.append("studies/A.toml", decision("profile.site", "exclude", ["A1*"]))
    assert sorted(stool.review().excluded()) == ["A1", "A10", "A11", "A12"]


def test_exclude_settles_a_finding_under_any_rule(project):
    metadata = changed(metadata_of("A"), "A2", group="?")
    reviewed = project.study("A", metadata, end=decision("profile.site", "exclude", ["A2"])).review()
    assert (reviewed.broken, list(reviewed.excluded())) == ([], ["A2"])


def test_excluding_one_side_of_a_conflict_frees_the_other(project):
    metadata = metadata_of("A", person=["P", "P", *range(10)])
    end = decision("label.conflict", "exclude", ["A1"])
    assert (
        project.study("A", metadata, fields='subject = { column = "person" }', end=end).review().broken == []
    )


def test_set_is_stored_as_evidence_and_faces_the_rules(project):
    metadata = changed(changed(metadata_of("A"), "A1", site="?"), "A2", group="?")
    end = decision("specimen.unknown", "set", ["A1"], value="stool")
    project.study("A", metadata, end=end + decision("label.unmapped", "set", ["A2"], value="case"))
    assert project.cli("check") == 0
    assert project.sql("SELECT sample, rule FROM exclusions") == [("A1", "specimen.site")]
    assert project.sql("SELECT label FROM validated.samples WHERE sample = 'A2'") == [("case",)]
    files = project.sql("SELECT file FROM evidence WHERE sample = 'A2' AND field = 'label' ORDER BY file")
    assert files == [("studies/A.csv",), ("studies/A.toml",)]


def test_a_codebook_can_be_overruled(project):
    label = 'label = { column = "DIQ010", map = { 1 = "case", 3 = "control" } }'
    project.study(
        "A", metadata_of("A", DIQ010=[1, 3] * 6), label=label, end=decision("label.codebook", "keep")
    )
    reviewed = project.review()
    assert (reviewed.broken, reviewed.status("decisions.stale")) == ([], "pass")


def test_a_stale_decision_warns_and_still_excludes(project):
    reviewed = project.study("A", end=decision("profile.site", "exclude", ["A1"])).review()
    assert (reviewed.status("decisions.stale"), reviewed.broken) == ("fail", [])
    assert reviewed.excluded() == {"A1": "profile.site"}


def test_a_mistyped_id_beside_a_right_one_is_reported(stool):
    stool.append("studies/A.toml", decision("profile.site", "exclude", ["A1", "A99"]))
    assert '"A99"' in stool.review().messages("decisions.stale")


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (decision("profile.site", "keep", ["A*"]), "not globs"),
        (decision("profile.values", "keep", ["A1"]), "cannot waive"),
        (decision("counts.expected", "keep"), "cannot waive"),
        (decision("independence.leak", "keep", ["A1"]), "cannot waive"),
        (decision("profile.depth", "set", ["A1"], value="5"), "settles only"),
        (decision("label.unmapped", "set", ["A1"], value="maybe"), "not a label"),
        (decision("profile.sight", "exclude", ["A1"]), 'Did you mean "profile.site"'),
        (
            '[[decisions]]\nrule = "profile.site"\naction = "exclude"\nsamples = ["A1"]',
            "reason: this key is required",
        ),
    ],
)
def test_decisions_that_are_not_allowed(project, block, message):
    with pytest.raises(InputError, match=message):
        project.study("A", end=block).review()


def test_the_printed_block_works_once_it_has_a_reason(stool, capsys):
    assert stool.cli("check") == 1
    printed = capsys.readouterr().out
    stool.append("studies/A.toml", printed[printed.index("[[decisions]]") :].partition("\n\n")[0])
    assert stool.cli("check") == 2
    stool.edit("studies/A.toml", "REPLACE WITH YOUR REASON", "A swap, says the depositor.")
    assert stool.cli("check") == 0
    assert "A swap, says the depositor." in (stool.folder / "reports/audit.html").read_text("utf-8")


def test_two_decisions_cannot_set_different_labels(project):
    first = decision("label.unmapped", "set", ["A1*"], value="case")
    project.study("A", end=first + decision("label.unmapped", "set", ["A10"], value="Case"))
    assert project.review().studies["A"].label("A10") == "case"
    project.edit("studies/A.toml", "'Case'", "'control'")
    with pytest.raises(InputError, match="give A10 of A a different label"):
        project.review()


def test_a_decision_cannot_label_a_study_that_has_no_label(project):
    with pytest.raises(InputError, match="declares none"):
        project.study("A", label="", end=decision("label.unmapped", "set", ["A1"], value="case")).review()


def test_an_id_with_a_star_in_it_is_no_glob(project):
    metadata = metadata_of("A").replace({"A2": "A1*"})
    reviewed = project.study("A", metadata, end=decision("profile.site", "exclude", ["A1*"])).review()
    assert list(reviewed.excluded()) == ["A1*"]


def test_a_decision_cannot_name_one_of_several_summed_runs(project):
    metadata = metadata_of("A", tube=[f"T{number % 6}" for number in range(12)])
    project.study(
        "A", metadata, under_profiles='sum_by = "tube"', end=decision("profile.site", "exclude", ["A1"])
    )
    with pytest.raises(InputError, match='adds into "T0"'):
        project.review()


def test_a_mistyped_id_is_named_even_where_nothing_else_matches(project):
    reviewed = project.study("A", end=decision("profile.site", "exclude", ["a1"])).review()
    assert 'names "a1", which the study lacks' in reviewed.messages("decisions.stale")
