import pandas as pd
import pytest
import rdata

from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.errors import InputError
from tests.projects import changed, decision, metadata_of, profiles_of

JOIN = '[[metadata]]\nfile = "clinic.csv"\nkey = "patient"\n'


def test_a_clean_study_breaks_nothing_and_unchecked_is_not_a_pass(project):
    reviewed = project.study("A").review()
    assert (reviewed.broken, reviewed.excluded()) == ([], {})
    for rule in ("identity.duplicate_key", "identity.no_metadata", "identity.no_profile", "profile.site"):
        assert reviewed.status(rule) == "pass"
    for rule in ("identity.repeats", "counts.expected", "independence.participants"):
        assert reviewed.status(rule) == "not checkable"
    assert reviewed.status("specimen.conflict") == "not applicable"


def test_a_row_pasted_twice_names_both_rows(project):
    metadata = metadata_of("A")
    reviewed = project.study("A", pd.concat([metadata, metadata.iloc[[2]]])).review()
    assert reviewed.flagged("identity.duplicate_key") == ["A3"]
    assert "studies/A.csv, row 4 and row 14" in reviewed.messages("identity.duplicate_key")


def test_a_profile_column_given_twice(project):
    table = profiles_of("A", metadata_of("A"))
    reviewed = project.study("A", profiles=pd.concat([table, table[["A5"]]], axis=1)).review()
    assert reviewed.flagged("identity.duplicate_key") == ["A5"]


def test_select_picks_rows_and_accounts_for_the_rest(project):
    visits = pd.concat(
        [metadata_of("A", visit="baseline", age="40"), metadata_of("A", visit="later", age="41")]
    )
    visits.iloc[0, visits.columns.get_loc("age")] = "17"
    reviewed = project.study("A", visits, top='select = { visit = ["Baseline"], age = ">=18" }').review()
    assert reviewed.broken == []
    assert len(reviewed.studies["A"].samples) == 24
    assert list(reviewed.excluded().values()) == ["identity.not_selected"] * 13


def test_a_row_without_a_profile_is_excluded(project):
    reviewed = project.study("A", profiles=profiles_of("A", metadata_of("A")).drop(columns="A2")).review()
    assert (reviewed.broken, reviewed.excluded()) == ([], {"A2": "identity.no_profile"})


def test_ids_rewritten_by_r_are_paired_but_matched_only_on_request(project):
    metadata = metadata_of("A", id=[f"{number}-a" for number in range(1, 13)])
    table = profiles_of("A", metadata).rename(columns={"7-a": "X7.a"})
    reviewed = project.study("A", metadata, table).review()
    assert reviewed.flagged("identity.no_metadata") == ["X7.a"]
    hint = reviewed.messages("identity.no_metadata").partition("[profiles]: ")[2]
    assert hint == 'rename = { "X7.a" = "7-a" }'
    reviewed = project.study("A", metadata, table, under_profiles=hint).review()
    assert (reviewed.broken, reviewed.excluded()) == ([], {})


@pytest.mark.parametrize(
    ("stray", "meant"),
    [("7", "007"), ("1.1", "1.10"), ("12000", "12e3"), ("02-Jan", "1-2"), ("2024-03-01", "MAR1"),
     ("S5_profile", "S5"), ("s.9", "S-9")],
)  # fmt: skip
def test_likely_pairs(stray, meant):
    assert likely_pairs([stray, "unrelated"], [meant, "other", "S55"]) == {stray: [meant]}


def test_ids_that_look_like_numbers_survive(project):
    ids = ["007", "7", "1.1", "1.10", "12e3", "12000", "NA", "None", "0", "00", "TRUE", "1-2"]
    reviewed = project.study("A", metadata_of("A", id=ids)).review()
    assert (reviewed.broken, reviewed.studies["A"].active) == ([], sorted(ids))


def test_a_joined_id_that_excel_rewrote_is_not_silently_left_unlabelled(project):
    ids = ["007", *map(str, range(10, 21))]
    project.write("studies/clinic.csv", "patient,dx\n7,1\n" + "".join(f"{id},0\n" for id in ids[1:]))
    label = 'label = { column = "dx", map = { 1 = "case", 0 = "control", "" = "exclude" } }'
    project.study("A", metadata_of("A", id=ids), label=label, end=JOIN)
    assert project.review().flagged("identity.no_metadata") == ["007"]
    project.append("studies/A.toml", 'rename = { 7 = "007" }')
    assert project.review().studies["A"].label("007") == "case"


def test_a_join_on_an_earlier_column_with_a_repeated_key(project):
    project.write("studies/clinic.csv", "patient,visit,age\nP1,1,30\nP1,2,31\nP2,1,50\n")
    metadata = metadata_of("A", person=["P1", "P2"] * 6)
    end = f'[covariates]\nage = {{ column = "age" }}\n{JOIN}on = "person"'
    assert len(project.study("A", metadata, end=end).review().flagged("identity.duplicate_key")) == 6
    reviewed = project.study("A", metadata, top="select = { visit = 1 }", end=end).review()
    assert (reviewed.broken, reviewed.studies["A"].value("age", "A1")) == ([], "30")


def test_a_join_that_matches_nothing_is_an_input_error(project):
    project.write("studies/clinic.csv", "patient,age\nzz,30\n")
    with pytest.raises(InputError, match="Check `key` and `on`"):
        project.study("A", end=JOIN).review()


def test_a_column_that_two_tables_hold_must_agree(project):
    project.write("studies/clinic.csv", "patient,group\nA1,healthy\nA2,healthy\n")
    assert project.study("A", end=JOIN).review().flagged("label.conflict") == ["A1"]


def test_a_subject_pattern_that_misses_a_value(project):
    subject = "subject = { column = \"id\", extract = '^A(\\d)$' }"
    assert project.study("A", fields=subject).review().flagged("identity.unresolved") == ["A10", "A11", "A12"]
    project.edit("studies/A.toml", r"(\d)", r"(\d+)")
    assert project.review().status("identity.unresolved") == "pass"


def test_subject_sources_must_agree(project):
    metadata = metadata_of("A")
    metadata = changed(metadata.assign(person=metadata["id"].str.lower()), "A4", person="A9")
    reviewed = project.study(
        "A", metadata, fields='subject = [{ column = "id" }, { column = "person" }]'
    ).review()
    assert reviewed.flagged("identity.unresolved") == ["A4"]


@pytest.mark.parametrize(("copies", "status"), [(3, "fail"), (1, "pass")])
def test_people_repeated_without_a_subject(project, copies, status):
    person = [index // copies for index in range(60)]
    metadata = metadata_of(
        "A",
        60,
        group=[["T2D", "healthy"][p % 2] for p in person],
        age=[20 + p * 37 % 61 for p in person],
        sex=["FM"[p * 7 % 3 % 2] for p in person],
    )
    covariates = '[covariates]\nage = { column = "age" }\nsex = { column = "sex" }'
    assert project.study("A", metadata, None, end=covariates).review().status("identity.repeats") == status


def test_runs_are_summed_into_their_sample(project):
    metadata = metadata_of("A", biosample=["S1", "S2"] * 2 + [f"S{n}" for n in range(3, 11)])
    table = profiles_of("A", metadata)
    study = project.study("A", metadata, table, under_profiles='sum_by = "biosample"').review().studies["A"]
    assert len(study.active) == 10
    assert study.reads("S1") == table[["A1", "A3"]].to_numpy().sum()
    project.study("A", changed(metadata, "A3", group="healthy"), table, under_profiles='sum_by = "biosample"')
    assert project.review().flagged("label.conflict") == ["S1"]


def test_profile_files_are_stacked(project):
    table = profiles_of("A", metadata_of("A"))
    project.study("A", profiles=table)
    table.iloc[:, :6].to_csv(project.folder / "studies/part1.csv", index_label="taxon")
    table.iloc[::-1, 6:].to_csv(project.folder / "studies/part2.csv", index_label="taxon")
    whole = project.review().studies["A"].records.profiles.features
    project.edit("studies/A.toml", "A.counts.csv", "part*.csv")
    stacked = project.review().studies["A"].records.profiles.features
    assert (stacked.samples, stacked.features) == (whole.samples, whole.features)
    assert (stacked.values != whole.values).nnz == 0


def test_a_star_excludes_only_the_profiles_without_metadata(project):
    table = profiles_of("A", metadata_of("A", 14))
    reviewed = project.study(
        "A", profiles=table, end=decision("identity.no_metadata", "exclude", ["*"])
    ).review()
    assert (reviewed.broken, sorted(reviewed.excluded())) == ([], ["A13", "A14"])


def test_row_names_as_r_writes_them_can_be_the_key(project):
    project.study("A").edit("studies/A.csv", "id,group", '"",group')
    project.edit("studies/A.toml", 'key = "id"', 'key = ""')
    assert len(project.review().studies["A"].profiled) == 12


def test_a_table_is_picked_from_an_r_workspace(project):
    tables = {"meta": metadata_of("A").astype(object), "other": metadata_of("B").astype(object)}
    rdata.write_rda(project.folder / "studies/all.RData", {"results": tables})
    project.study("A").edit("studies/A.toml", '"A.csv"', '"all.RData"')
    with pytest.raises(InputError, match=r'"results\$meta", "results\$other"'):
        project.review()
    project.edit("studies/A.toml", 'key = "id"', 'key = "id"\nsheet = "results$meta"')
    assert len(project.review().studies["A"].profiled) == 12
