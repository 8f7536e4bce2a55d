"""results.leak and results.ineligible."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import Findings
from cohort_audit.contracts.graph import Bar, Tie
from cohort_audit.contracts.outside.design import Design
from cohort_audit.contracts.people.copies import RESEQUENCED
from cohort_audit.contracts.rules.results import review_results
from tests.outside import SUBJECT, add_result, by_person, in_turn, scores_for, visits
from tests.projects import changed, decision, metadata_of, profiles_of

A, B, PEOPLE = metadata_of("A"), metadata_of("B"), visits("A")


def test_without_results_the_rules_do_not_apply(project):
    assert project.study("A").review().status("results.leak", None) == "not applicable"


def test_folds_that_split_a_person_leak_and_block_nothing(project):
    project.study("A", PEOPLE, fields=SUBJECT)
    reviewed = add_result(project, scores_for(PEOPLE, fold=in_turn(PEOPLE))).review()
    assert reviewed.broken == ["results.leak"] and reviewed.review.blocking_rules == []
    assert reviewed.flagged("results.leak") == sorted(PEOPLE["id"])
    assert "shares a person" in reviewed.messages("results.leak")
    assert not reviewed.studies["A"].blocked


def test_folds_of_whole_people_pass(project):
    project.study("A", PEOPLE, fields=SUBJECT)
    reviewed = add_result(project, scores_for(PEOPLE, fold=by_person(PEOPLE))).review()
    assert reviewed.status("results.leak") == reviewed.status("results.ineligible") == "pass"


@pytest.mark.parametrize("fields", ['cluster = { column = "family" }', ""])
def test_a_home_leaks_whether_declared_or_not(project, fields):
    homes = PEOPLE.rename(columns={"person": "family"})
    project.study("A", homes, fields=fields)
    assert add_result(project, scores_for(homes, fold=in_turn(homes))).review().broken == ["results.leak"]


@pytest.mark.parametrize(("pairs", "broken"), [(2, []), (15, ["results.leak"])])
def test_a_few_alike_profiles_break_nothing_and_many_do(project, pairs, broken):
    metadata = metadata_of("A", 40)
    review = (
        add_result(project.study("A", metadata), scores_for(metadata, fold=in_turn(metadata))).review().review
    )
    ties = [Tie((("A", f"A{n}"), ("A", f"A{n + 16}")), Bar.FOLD, "profile") for n in range(1, pairs + 1)]
    [result] = review_results(replace(review.project, ties=ties), review.project.records.results, Findings())
    assert list(result.broken_rules) == broken
    assert (result.leaks != "").sum() == 2 * pairs


def test_one_copied_profile_leaks(project):
    profiles = profiles_of("A", A)
    project.study("A", A, profiles.assign(A3=profiles["A1"]))
    reviewed = add_result(project, scores_for(A, fold=in_turn(A))).review()
    assert reviewed.flagged("results.leak") == ["A1", "A3"]


@pytest.mark.parametrize(("other", "broken"), [(("A", "A3"), ()), (("B", "B2"), ("results.leak",))])
def test_one_probable_duplicate_breaks_the_rule_only_across_studies(project, other, broken):
    both = pd.concat([A, B])
    review = add_result(project.study("A").study("B"), scores_for(both, fold=in_turn(both))).review().review
    twin = Tie((("A", "A1"), other), Bar.COPY, "profile", RESEQUENCED)
    [result] = review_results(
        replace(review.project, ties=[twin]), review.project.records.results, Findings()
    )
    assert result.broken_rules == broken and (result.leaks != "").sum() == 2


def test_one_model_may_not_score_its_training_study(project):
    project.study("A").study("B")
    reviewed = add_result(project, scores_for(pd.concat([A[:4], B])), 'trained_on = ["A"]').review()
    assert reviewed.flagged("results.leak") == ["A1", "A2", "A3", "A4"]
    assert reviewed.review.results[0].external == {"B"}


def test_a_column_of_folds_or_seeds_does_not_hide_scores_of_training_rows(project):
    project.study("A")
    add_result(project, scores_for(A, fold=1), 'trained_on = ["A"]', "one fold")
    add_result(project, scores_for(A[:4], seed=42), 'trained_on = ["A"]', "one seed")
    add_result(
        project, pd.concat([scores_for(A, seed=1), scores_for(A[1:], seed=2)]), 'trained_on = "A"', "seeds"
    )
    add_result(project, scores_for(A[:4], seed=[1, 1, 2, 2]), 'trained_on = ["A"]', "test sets")
    assert [bool(result.broken_rules) for result in project.review().review.results] == [
        True,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("keys", ['trained_on = ["A"]', 'fold = "study"'])
def test_a_held_out_study_may_not_be_linked_to_a_training_one(project, keys):
    project.study("A").study("B", top='related = ["A"]')
    table = (
        scores_for(B) if "trained" in keys else scores_for(pd.concat([A, B]), study=["A"] * 12 + ["B"] * 12)
    )
    assert "holds the study out, but learned from A" in add_result(project, table, keys).review().messages(
        "results.leak"
    )


def test_linked_studies_may_be_cross_validated_together(project):
    both = pd.concat([A, B])
    project.study("A").study("B", top='related = ["A"]')
    assert add_result(project, scores_for(both, fold=in_turn(both))).review().broken == []


def test_a_duplicate_that_the_project_dropped_still_taught_their_model(project):
    runs = [f"SRR1000{n:02}" for n in range(23)]
    first, second = metadata_of("A", id=runs[:12]), metadata_of("B", id=[runs[0], *runs[12:]])
    project.study("A", first, end=decision("independence.linked", "exclude", [runs[0]])).study("B", second)
    reviewed = add_result(project, scores_for(second), 'trained_on = ["A"]').review()
    assert [(f.study, f.sample) for f in reviewed.findings("results.leak")] == [("B", runs[0])]


def test_listed_training_rows_are_held_fold_by_fold(project):
    project.study("A")
    pd.DataFrame({"fold": [1, 1, 2, 2], "sample": ["A3", "A4", "A1", "A4"]}).to_csv(project.folder / "t.csv")
    reviewed = add_result(project, scores_for(A[:4], fold=[1, 1, 2, 2]), 'training = "t.csv"').review()
    assert reviewed.flagged("results.leak") == ["A4"]


def test_a_sample_copied_into_two_folds_leaks_but_repeats_do_not(project):
    project.study("A")
    once = scores_for(A, fold=in_turn(A, 3))
    add_result(project, pd.concat([once, once[:1].assign(fold=1)]), name="oversampled")
    add_result(project, pd.concat([once, once.assign(fold=3 + np.arange(12) // 4)]), name="repeated")
    add_result(
        project, pd.concat([once.assign(rep=1), once.assign(rep=2, fold=np.arange(12) // 4)]), name="named"
    )
    reviewed = project.review()
    assert [result.broken_rules for result in reviewed.review.results] == [("results.leak",), (), ()]
    assert reviewed.flagged("results.leak") == ["A1"]


@pytest.mark.parametrize("columns", [{}, {"fold": 1}])
def test_an_unstated_design_is_not_a_pass(project, columns):
    reviewed = add_result(project.study("A"), scores_for(A, **columns)).review()
    assert reviewed.review.findings.status("results.leak") == "not checkable"


@pytest.mark.parametrize(("metadata", "status"), [(PEOPLE, "not checkable"), (visits("A", each=1), "pass")])
def test_siamcat_needs_its_folds_only_where_people_repeat(project, metadata, status):
    table = scores_for(metadata).rename(columns={"score": "CV_rep1"})
    reviewed = add_result(project.study("A", metadata, fields=SUBJECT), table).review()
    assert reviewed.review.findings.status("results.leak") == status


def test_excluded_unknown_and_relabelled_samples_are_ineligible(project):
    project.study("A", changed(A, "A1", site="stool"))
    table = scores_for(A, fold=in_turn(A), label=changed(A, "A2", group="T2D")["group"])
    table.loc[2, "sample"] = "a03"
    reviewed = add_result(project, table).review()
    found = {finding.sample: finding for finding in reviewed.findings("results.ineligible")}
    assert sorted(found) == ["A1", "A2", "a03"]
    assert "specimen.site" in found["A1"].message and found["A2"].anonymous
    assert 'rename = { "a03" = "A3" }' in found["a03"].message
    project.append("audit.toml", 'rename = { "a03" = "A3" }')
    assert project.review().flagged("results.ineligible") == ["A1", "A2"]


def test_an_excluded_training_row_is_ineligible_only_where_it_is_listed(project):
    project.study("A", changed(A, "A1", site="stool")).study("B")
    A[["id"]].to_csv(project.folder / "t.csv", index=False)
    add_result(project, scores_for(B), 'trained_on = "A"', "implied")
    add_result(project, scores_for(B), 'training = "t.csv"', "listed")
    assert [r.broken_rules for r in project.review().review.results] == [(), ("results.ineligible",)]


def test_an_id_of_two_studies_is_never_guessed(project):
    project.study("A").study("B", A, profiles_of("B", A))
    add_result(project, scores_for(A), 'trained_on = ["A"]')
    with pytest.raises(InputError, match=r"could be A1 of A and A1 of B.*scored_on"):
        project.review()
    project.append("audit.toml", 'scored_on = ["B"]')
    assert project.review().status("results.leak", "B") == "pass"


def test_no_decision_settles_a_result(project):
    project.study("A", end=decision("results.leak", "exclude", ["A1"]))
    with pytest.raises(InputError, match=r"no decision settles results\.leak"):
        project.review()


@given(st.integers(0, 10_000))
def test_counting_teachers_agrees_with_spelling_them_out(seed):
    rng = np.random.default_rng(seed)
    pool, groups, marked = rng.random(12) < 0.6, rng.integers(4, size=12), rng.random((3, 12)) < 0.4
    fold, member = np.divmod(np.arange(36), 12)
    design = Design(member, fold, pool, np.argwhere(marked & pool), np.argwhere(marked & ~pool))
    taught = marked ^ pool
    assert design.teachers_sharing(groups).tolist() == [
        (taught[f] & (groups == groups[m])).sum() for f, m in zip(fold, member, strict=True)
    ]
    assert (design.taught_all([0, 2]) == taught[[0, 2]].all(axis=0)).all()
    assert (design.teachers == taught.any(axis=0)).all()
