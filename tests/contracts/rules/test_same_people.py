"""People who recur with nothing declared to show it. Tables are simulated unless a test takes `real_data`."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import duplicate_data, duplicate_people
from cohort_audit.contracts.people.lookalikes import CLOSER_THAN_STRANGERS, TIGHT_GROUPS
from cohort_audit.contracts.people.namesakes import ONE_COLUMN, PROFILES_AGREE
from scripts.simulate_demo import ORAL
from tests.projects import Project, decision

SUBJECT = 'subject = { column = "code" }'


@pytest.fixture(params=["taxa", "genes", "measurements"])
def any_kind(request, project):
    project.append("audit.toml", f'features.kind = "{request.param}"')
    project.kind = request.param
    return project


def visits(people, each):
    """Neither the ids nor the heading `code` say who is who."""
    person = np.repeat(np.arange(people), each)
    ids = [f"S{number}" for number in np.random.default_rng(0).permutation(len(person))]
    group = np.where(person % 2, "T2D", "healthy")
    visit = np.tile(np.arange(each), people)
    return pd.DataFrame({"id": ids, "group": group, "site": "saliva", "code": person, "visit": visit})


def profiles(project, sheet, noise=0.5, seed=1, **spreads):
    """Samples that agree in a column share an effect of the given spread; by default, those of a person."""
    kind, rng = getattr(project, "kind", "taxa"), np.random.default_rng(seed)
    names = ORAL if kind == "taxa" else [f"GENE{number}" for number in range(300)]
    logs = rng.normal(0, noise, (len(sheet), len(names)))
    for column, spread in (spreads or {"code": 1}).items():
        codes, values = pd.factorize(sheet[column])
        logs += rng.normal(0, spread, (len(values), len(names)))[codes]
    if kind == "taxa":
        weights = np.exp(logs - 0.1 * np.arange(len(names)))
        values = rng.multinomial(20_000, weights / weights.sum(axis=1, keepdims=True))
    else:
        values = logs + np.linspace(5, 11, len(names))
    return pd.DataFrame(np.exp(values) if kind == "measurements" else values, sheet["id"], names).T


def add(project, name, sheet, table, columns=(), ids=None, **more):
    table = table[sheet["id"]].set_axis(sheet["id"] if ids is None else ids, axis=1)
    sheet = sheet[["id", "group", "site", *columns]].assign(id=list(table.columns))
    return project.study(name, sheet, table, "benchmark" if name == "B" else "source", **more)


def from_one_file(project, sheet, table, top=("", ""), fields=SUBJECT):
    for name, visit, more in zip("AB", (0, 1), top, strict=True):
        select = f'select = {{ visit = "{visit}" }}\n{more}'
        add(project, name, sheet, table, sheet.columns[3:], top=select, fields=fields)
    project.edit("studies/B.toml", '"B.csv"', '"A.csv"')
    return project.review()


def links(reviewed):
    return [(link.kind, link.shared, link.detail) for link in reviewed.review.project.links]


def folds(reviewed, sheet):
    first_of = reviewed.review.project.unit_of
    return pd.Series([first_of.get(("A", sample), ("A", sample))[1] for sample in sheet["id"]], sheet.index)


@pytest.mark.parametrize(("people", "each"), [(30, 2), (25, 4), (12, 9)])
def test_visits_share_a_fold_by_their_profiles_alone(any_kind, people, each):
    sheet = visits(people, each)
    reviewed = add(any_kind, "A", sheet, profiles(any_kind, sheet, noise=0.6)).review()
    assert folds(reviewed, sheet).equals(sheet.groupby("code")["id"].transform("min"))
    assert TIGHT_GROUPS in reviewed.messages("identity.clusters")


@pytest.mark.parametrize("shared", [{"id": 1}, {"group": 2}, {"plate": 2}, {"subtype": 2}], ids=str)
def test_strangers_are_not_grouped_by_a_disease_or_a_batch(any_kind, shared):
    sheet = visits(120, 1)
    sheet = sheet.assign(
        plate=sheet["code"] // 10, subtype=np.where(sheet["code"] < 24, sheet["group"], sheet["id"])
    )
    reviewed = add(any_kind, "A", sheet, profiles(any_kind, sheet, noise=0.8, **shared)).review()
    assert folds(reviewed, sheet).nunique() >= 110


def test_a_subtype_is_no_person_because_a_few_others_gave_two_samples(project):
    sheet = visits(200, 2).query("visit == 0 or code > 192")
    sheet = sheet.assign(
        subtype=np.where((sheet["code"] < 50) & (sheet["group"] == "T2D"), -1, sheet["code"])
    )
    reviewed = add(project, "A", sheet, profiles(project, sheet, noise=0.5, subtype=1.5)).review()
    assert folds(reviewed, sheet).value_counts().max() <= 5


@pytest.mark.parametrize("one_label", [True, False])
def test_weak_pairs_in_part_of_a_study_count_if_they_share_their_labels(project, one_label):
    sheet = visits(100, 2).query("visit == 0 or code < 30")
    if not one_label:
        sheet = sheet.assign(group=np.where(sheet["visit"] == 0, "T2D", "healthy"))
    reviewed = add(project, "A", sheet, profiles(project, sheet, noise=0.9)).review()
    together = sheet.assign(fold=folds(reviewed, sheet)).duplicated(["code", "fold"]).sum()
    assert (together >= 22) == one_label


def test_a_lone_tight_pair_shares_a_fold_and_its_labels_may_differ(project):
    sheet = visits(60, 1).replace({"code": {1: 0}})
    reviewed = add(project, "A", sheet, profiles(project, sheet, noise=0.45)).review()
    assert folds(reviewed, sheet).duplicated(keep=False).tolist() == [True] * 2 + [False] * 58
    assert (reviewed.broken, reviewed.findings("profile.duplicate")) == ([], [])


def test_groups_that_a_column_explains_are_not_widened(project):
    sheet = visits(24, 3).assign(family=lambda sheet: "F" + sheet["code"].astype(str))
    reviewed = add(project, "A", sheet, profiles(project, sheet, noise=0.9), ["family"]).review()
    assert folds(reviewed, sheet).nunique() == 24


def test_families_show_through_the_visits_of_declared_subjects(project):
    sheet = visits(40, 3).assign(home=lambda sheet: sheet["code"] // 2)
    table = profiles(project, sheet, noise=0.4, code=0.4, home=1)
    reviewed = add(project, "A", sheet, table, ["code"], fields=SUBJECT).review()
    assert folds(reviewed, sheet).equals(sheet.groupby("home")["id"].transform("min"))


def test_groups_do_not_depend_on_row_or_column_order(project, tmp_path):
    sheet = visits(20, 3)
    table = profiles(project, sheet, noise=0.9)
    first = add(project, "A", sheet, table).review()
    second = add(Project(tmp_path / "turned"), "A", sheet[::-1], table[::-1]).review()
    assert folds(first, sheet).nunique() < 40
    assert folds(first, sheet).equals(folds(second, sheet))


def test_subjects_of_one_file_and_column_link(any_kind):
    sheet = visits(16, 2)
    reviewed = from_one_file(any_kind, sheet, profiles(any_kind, sheet, noise=0.8))
    assert ("subject", 16, ONE_COLUMN) in links(reviewed)
    assert reviewed.broken == ["independence.leak"]


def test_an_undeclared_column_of_people_links_too(project):
    sheet = visits(16, 2).assign(patient=lambda sheet: "P" + sheet["code"].astype(str))
    table = profiles(project, sheet)
    assert links(from_one_file(project, sheet.drop(columns="code"), table, fields="")) == [
        ("subject", 16, ONE_COLUMN)
    ]


def test_one_person_in_one_column_is_enough_and_must_keep_the_label(project):
    sheet = visits(16, 2).assign(code=[*range(31), 0])
    reviewed = from_one_file(project, sheet, profiles(project, sheet, noise=0.8))
    assert links(reviewed) == [("subject", 1, ONE_COLUMN)]
    assert reviewed.flagged("label.conflict") == sorted(sheet["id"][[0, 31]])


@pytest.mark.parametrize("other", [{"sex": ["female", "male"] * 16}, {"age": [20, 60] * 16}])
def test_another_sex_or_age_contradicts_a_shared_id(project, other):
    sheet = visits(16, 2).assign(code=[*range(31), 0], **other)
    fields = SUBJECT + "".join(f'\n[covariates]\n{name}.column = "{name}"' for name in other)
    assert links(from_one_file(project, sheet, profiles(project, sheet, id=1), fields=fields)) == []


def test_unlike_profiles_contradict_one_column_unless_the_ages_agree(project):
    sheet = visits(30, 2).assign(age=lambda sheet: 20 + 2 * sheet["code"] + 3 * sheet["visit"])
    table = profiles(project, sheet, id=1)
    assert links(from_one_file(project, sheet.drop(columns="age"), table)) == []
    reviewed = from_one_file(project, sheet, table, fields=f'{SUBJECT}\n[covariates]\nage.column = "age"')
    assert links(reviewed) == [("subject", 30, ONE_COLUMN)]


def test_different_namespaces_part_equal_ids(project):
    sheet = visits(16, 2).assign(code=[*range(31), 0])
    top = ('subject_namespace = "north"', 'subject_namespace = "south"')
    assert links(from_one_file(project, sheet, profiles(project, sheet, id=1), top)) == []


@pytest.mark.parametrize("as_subject", [True, False])
def test_equal_ids_of_two_files_link_where_the_profiles_agree(any_kind, as_subject):
    sheet = visits(16, 2)
    table = profiles(any_kind, sheet, noise=1)
    for name, (_, own) in zip("AB", sheet.groupby("visit"), strict=True):
        naming = (
            {"columns": ["code"], "fields": SUBJECT} if as_subject else {"ids": "P" + own["code"].astype(str)}
        )
        add(any_kind, name, own, table, **naming)
    assert ("subject", 16, PROFILES_AGREE) in links(any_kind.review())


@pytest.mark.parametrize("shared", [{"group": 2}, {"stage": 2}], ids=str)
def test_equal_ids_that_only_run_in_the_same_order_do_not_link(any_kind, shared):
    sheet = visits(80, 2).assign(stage=lambda sheet: sheet["code"] // 10)
    table = profiles(any_kind, sheet, noise=1, **shared)
    for name, (_, own) in zip("AB", sheet.groupby("visit"), strict=True):
        add(any_kind, name, own, table, ids="P" + own["code"].astype(str))
    assert links(any_kind.review()) == []


def overlapping(project, shared, each=1):
    """A has 40 people and B has 20, with no id in common."""
    sheet = visits(60, 2 * each)
    table, early = profiles(project, sheet, noise=0.45), sheet["visit"] < each
    a = sheet[early & (sheet["code"] < 40)]
    b = sheet[~early & sheet["code"].between(40 - shared, 59 - shared)]
    add(add(project, "A", a, table), "B", b, table)
    return sorted(a["id"][a["code"] >= 40 - shared]), sorted(b["id"][b["code"] < 40])


@pytest.mark.parametrize("each", [1, 2])
def test_many_close_profiles_link_with_no_id(any_kind, each):
    _, in_b = overlapping(any_kind, 8, each)
    reviewed = any_kind.review()
    assert [kind for kind, _, _ in links(reviewed)] == ["profile"]
    assert any_kind.kind != "taxa" or CLOSER_THAN_STRANGERS in reviewed.messages("independence.linked")
    flagged = set(reviewed.flagged("independence.leak"))
    assert set(in_b) <= flagged and len(flagged) <= len(in_b) + each
    assert reviewed.broken == ["independence.leak"]


def test_a_large_study_of_strangers_does_not_come_in_groups(project):
    sheet = visits(600, 1)
    reviewed = add(project, "A", sheet, profiles(project, sheet)).review()
    assert folds(reviewed, sheet).nunique() >= 595


def test_visits_that_a_column_names_do_not_hide_the_people_that_studies_share(project):
    sheet = visits(20, 4)
    table = profiles(project, sheet)
    for name, (_, own) in zip("AB", sheet.groupby(sheet["visit"] // 2), strict=True):
        add(project, name, own.assign(patient=name + own["code"].astype(str)), table, ["patient"])
    assert links(project.review()) == [("profile", 40, CLOSER_THAN_STRANGERS)]


def test_subtypes_that_two_studies_have_in_common_link_nothing(project):
    sheet = visits(12, 16)
    table = profiles(project, sheet)
    for name, (_, own) in zip("AB", sheet.groupby(sheet["visit"] // 8), strict=True):
        add(project, name, own, table)
    assert links(project.review()) == []


def test_a_few_close_profiles_link_nothing(project):
    overlapping(project, 2)
    assert links(project.review()) == []


def test_a_decision_overrules_close_profiles(project):
    overlapping(project, 8)
    flagged = project.review().flagged("independence.leak")
    project.append("studies/B.toml", decision("independence.linked", "keep", flagged))
    reviewed = project.review()
    assert (reviewed.links, reviewed.findings("decisions.stale")) == ([], [])


def test_a_source_that_contains_the_benchmark_gives_up_the_shared_samples(project):
    in_a, _ = overlapping(project, 20)
    findings = project.review().findings("independence.leak")
    assert [(f.study, f.sample) for f in findings if f.sample] == [("A", sample) for sample in in_a]
    project.append("studies/A.toml", decision("independence.leak", "exclude", in_a))
    reviewed = project.review()
    assert (reviewed.broken, reviewed.links, reviewed.findings("decisions.stale")) == ([], [], [])
    assert len(reviewed.studies["B"].active) == 20


def test_hmp_twins_share_a_unit_by_genus(real_data):
    study, facts = duplicate_people.anonymous_hmp(real_data)
    oral = duplicate_data.by_genus(study.take(np.flatnonzero(facts["site"] == "Oral")))
    facts = facts.assign(unit=duplicate_people.unit_of(duplicate_people.screened({"a": oral}))).dropna()
    twins = facts[facts.duplicated("specimen", keep=False) & (facts["specimen"] != "no_data")]
    assert twins.duplicated(["specimen", "unit"], keep=False).mean() >= 0.65
    assert (facts.groupby("unit")["person"].nunique() > 1).sum() <= 30


def test_look_alike_strangers_of_nhanes_are_not_one_specimen(real_data):
    counts, lineages = duplicate_data.nhanes(real_data)
    for pair in ([63552, 70248], [66782, 69523], [61979, 62071]):
        study = duplicate_data.from_frame(counts.loc[[*counts.index[:30], *pair]], lineages)
        assert duplicate_data.copies({"a": duplicate_data.by_genus(study)}).empty
