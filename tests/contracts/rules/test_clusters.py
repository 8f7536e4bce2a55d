"""All data here is simulated."""

import numpy as np
import pytest

from cohort_audit.contracts.people import search
from tests.projects import metadata_of, profiles_of

ROW = np.arange(60)
TRIO = ROW // 3
BY_TRIO = np.where(TRIO % 2, "T2D", "healthy")


def reviewed(project, fields="", end="", **columns):
    metadata = metadata_of("A", 60, **{"group": BY_TRIO} | columns)
    return project.study("A", metadata, None, fields=fields, end=end).review()


def with_tight_groups(project, monkeypatch, groups):
    monkeypatch.setattr(search, "tight_groups", lambda *_: groups)
    return project.study("A", metadata_of("A", 60)).review()


def unit_count(found):
    unit_of = found.review.project.unit_of
    return len({unit_of.get(("A", sample), sample) for sample in found.studies["A"].active})


@pytest.mark.parametrize(
    "columns",
    [
        {"Household ID": TRIO},
        {"Family.group.ID": TRIO, "group": ["T2D", "healthy"] * 30},
        {"patient": [f"P{n}" for n in TRIO], "age": 40 + TRIO // 4 * 3, "sex": "F"},
        {"Zuordnung": [f"K{n}" for n in TRIO]},
        {"study_id": [f"K{n}" for n in TRIO]},
        {"id": [f"P{n // 3}_week{n % 3}" for n in ROW]},
        {"Sample Name": [f"v{n % 3}.G{n // 3:03}" for n in ROW]},
        {"age": 20 + TRIO * 3, "sex": np.where(TRIO % 3, "F", "M")},
    ],
    ids=[
        "home",
        "family-of-both-labels",
        "person-beside-equal-ages",
        "unknown-heading",
        "study-id",
        "ids",
        "sample-names",
        "covariates",
    ],
)
def test_people_who_belong_together_share_a_unit(project, columns):
    found = reviewed(project, **columns)
    assert (unit_count(found), found.broken) == (20, [])
    assert [finding.spoils for finding in found.findings("identity.clusters")] == [False]


def test_repeated_covariates_join_the_rows_that_hold_them(project):
    person = np.random.default_rng(0).permutation(TRIO)
    found = reviewed(project, group=BY_TRIO[3 * person], age=20 + 3 * person, bmi=40 - person * 7 % 20)
    unit_of = found.review.project.unit_of
    assert len({(one, unit_of["A", f"A{row + 1}"]) for row, one in enumerate(person)}) == 20


def test_strangers_do_not(project):
    rng = np.random.default_rng(0)
    found = reviewed(
        project,
        family_history=rng.choice(["yes", "no"], 60),
        household=rng.integers(1, 7, 60),
        score=np.where(BY_TRIO == "T2D", 20, 0) + ROW % 8,
        years_ill=np.where(BY_TRIO == "T2D", ROW % 13, None),
        age=rng.integers(20, 80, 60),
    )
    assert (unit_count(found), found.status("identity.clusters")) == (60, "pass")


def test_a_filler_names_no_family(project):
    assert unit_count(reviewed(project, family=np.where(ROW < 30, TRIO + 1, 0))) == 40


def test_too_few_units_are_not_made_unasked_but_withhold_the_verdict(project):
    cages = {"cage": ROW // 10, "group": np.where(ROW // 10 % 2, "T2D", "healthy")}
    found = reviewed(project, **cages)
    assert unit_count(found) == 60
    assert [finding.spoils for finding in found.findings("identity.clusters")] == [True]
    for declared in ({"fields": 'cluster = { column = "cage" }'}, {"end": '[columns]\nCage = "cluster"'}):
        found = reviewed(project, **declared, **cages)
        assert (unit_count(found), found.status("identity.clusters")) == (6, "pass")


def test_a_declared_home_may_hold_both_labels(project):
    found = reviewed(project, 'cluster = { column = "x" }', x=ROW // 2, group=["T2D", "healthy"] * 30)
    assert (unit_count(found), found.broken) == (30, [])


def test_columns_overrules_a_grouping(project):
    assert unit_count(reviewed(project, end='[columns]\nfamily = "ignore"', family=TRIO)) == 60


@pytest.mark.parametrize(("size", "left"), [(6, 10), (10, 60)])
def test_clusters_of_profiles_face_the_same_floor(project, monkeypatch, size, left):
    found = with_tight_groups(project, monkeypatch, [set(range(n, n + size)) for n in range(0, 60, size)])
    assert unit_count(found) == left


@pytest.mark.parametrize(("condition", "broken"), [("Diabetes", ["label.conflict"]), ("gum disease", [])])
def test_labels_conflict_only_under_one_condition(project, condition, broken):
    runs = {"run": [f"SRR{n}" for n in range(1000, 1012)]}
    fields = 'accession = { column = "run" }'
    project.study("A", metadata_of("A", **runs), None, top='condition = "diabetes"', fields=fields)
    other = metadata_of("B", group=["healthy", "T2D"] * 6, **runs)
    found = project.study("B", other, None, top=f'condition = "{condition}"', fields=fields).review()
    assert (found.broken, found.links) == (broken, [("A", "B", "accession", 12)])


def test_a_person_in_a_file_name_or_a_description(project):
    assert unit_count(reviewed(project, file=[f"K{n // 3:02}_d{n % 3}_R1.fq" for n in ROW])) == 20
    assert unit_count(reviewed(project, about=[f"donor {n // 3}, day {n % 3}" for n in ROW])) == 20
    assert unit_count(reviewed(project, file=[f"K{n:02}_d{n % 3}_R1.fq" for n in ROW])) == 60


def test_a_subject_that_is_only_the_sample_id_hides_no_repeats(project):
    subject = 'subject = { column = "id" }'
    assert unit_count(reviewed(project, subject, id=[f"P{n // 3}_week{n % 3}" for n in ROW])) == 20
    assert unit_count(reviewed(project, subject)) == 60


def test_a_person_with_many_samples_is_no_filler(project):
    assert unit_count(reviewed(project, patient=[f"P{n * (n >= 20)}" for n in ROW])) == 41
    assert unit_count(reviewed(project, family=[f"F{n}" if n >= 20 else "unrelated" for n in ROW])) == 60


@pytest.mark.parametrize(("pairs", "warns"), [(1, False), (5, True)])
def test_look_alikes_share_a_fold_but_warn_only_beyond_chance(project, monkeypatch, pairs, warns):
    found = with_tight_groups(project, monkeypatch, [{2 * n, 2 * n + 1} for n in range(pairs)])
    assert bool(found.findings("identity.clusters")) == warns
    assert unit_count(found) == 60 - pairs


def alike(metadata, kind, genera):
    """The samples of one kind have nearly the same counts of their own few genera."""
    rng, table = np.random.default_rng(0), profiles_of("A", metadata).iloc[:40] * 0
    for one in set(kind):
        rows, columns = rng.choice(len(table), genera, replace=False), np.flatnonzero(kind == one)
        table.iloc[rows, columns] = rng.integers(300, 3000, (genera, 1)) * rng.integers(
            2, 6, (genera, len(columns))
        )
    return table


@pytest.mark.parametrize(
    ("genera", "heading", "left"), [(5, "patient", 60), (5, "remark", 30), (15, "patient", 30)]
)
def test_plain_profiles_do_not_join_named_people(project, genera, heading, left):
    metadata = metadata_of("A", 60, **{heading: [f"P{n}" for n in ROW]})
    assert unit_count(project.study("A", metadata, alike(metadata, ROW // 2, genera)).review()) in (
        left - 1,
        left,
    )


def test_look_alikes_do_not_chain_known_people_into_a_crowd(project):
    """Each person's second sample is like the next one's first, in rings of eight."""
    row = np.arange(240)
    metadata = metadata_of(
        "A", 240, patient=[f"P{n}" for n in row // 2], group=["T2D", "T2D", "healthy", "healthy"] * 60
    )
    kind = row // 16 * 8 + (row + 1) // 2 % 8
    assert unit_count(project.study("A", metadata, alike(metadata, kind, 15)).review()) >= 120 / 5
