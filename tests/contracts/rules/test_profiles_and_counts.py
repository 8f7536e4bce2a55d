import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.graph import Bar, Tie
from cohort_audit.contracts.people import search
from cohort_audit.contracts.people.copies import IDENTICAL, RESEQUENCED
from tests.projects import changed, decision, metadata_of, profiles_of, with_stool


@pytest.fixture
def table():
    return profiles_of("A", metadata_of("A"))


@pytest.mark.parametrize("cell", [-3, "", "n.d."])
def test_a_bad_abundance_blocks_its_sample(project, table, cell):
    table = table.astype(object)
    table.loc["Rothia", "A4"] = cell
    reviewed = project.study("A", profiles=table).review()
    assert (reviewed.broken, reviewed.flagged("profile.values")) == (["profile.values"], ["A4"])
    assert "studies/A.counts.csv" in reviewed.messages("profile.values")


def test_depth_counts_reads_that_have_no_genus(project, table):
    table[["A1", "A2"]] //= 200
    table["A3"] = 0
    table.loc["uncultured"] = [0, 5000] + [0] * 10
    assert project.study("A", profiles=table).review().excluded() == dict.fromkeys(
        ["A1", "A3"], "profile.depth"
    )


def test_depth_is_not_checkable_on_proportions(project, table):
    reviewed = project.study("A", profiles=table / table.sum()).review()
    assert (reviewed.excluded(), reviewed.status("profile.depth")) == ({}, "not checkable")


def test_stool_declared_as_saliva(project, table):
    reviewed = project.study("A", profiles=with_stool(table, "A7"), end="[expect]\ncases = 6").review()
    assert (reviewed.broken, reviewed.flagged("profile.site")) == (["profile.site"], ["A7"])
    assert "gut" in reviewed.messages("profile.site")
    assert reviewed.status("counts.expected") == "pass"


def test_a_copy_shares_a_unit_and_with_the_other_label_is_a_conflict(project, table):
    assert project.study("A").review().status("profile.duplicate") == "pass"
    reviewed = project.study("A", profiles=table.assign(A3=table["A1"])).review()
    assert (reviewed.broken, reviewed.flagged("profile.duplicate")) == ([], ["A1", "A3"])
    reviewed = project.study("A", profiles=table.assign(A2=table["A1"])).review()
    assert reviewed.flagged("label.conflict") == ["A1", "A2"]


@pytest.mark.parametrize(("kept", "severities"), [(48, set()), (20, {"warning"}), (3, {"error"})])
def test_coverage(project, kept, severities):
    project.study("A").study("B", profiles=profiles_of("B", metadata_of("B"))[:kept] * 9, role="benchmark")
    assert project.review().severities("profile.coverage") == severities


def test_a_table_without_its_taxonomy_is_never_fitted(project, table):
    table.index = [f"ASV{number}" for number in range(len(table))]
    assert project.study("A", profiles=table).review().broken == ["profile.coverage"]


def test_expect_is_counted_before_the_profile_rules(project, table):
    metadata, shallow = changed(metadata_of("A"), "A1", site="stool"), table.assign(A3=0)
    assert (
        project.study("A", metadata, shallow, end="[expect]\ncases = 5\ncontrols = 6").review().broken == []
    )
    reviewed = project.study("A", metadata, shallow, end="[expect]\ncases = 4").review()
    assert reviewed.messages("counts.expected") == "5 cases deposited, 4 expected"


def test_no_decision_waives_expect(project):
    end = "[expect]\ncases = 5" + decision("counts.expected", "exclude", ["A1"])
    assert project.study("A", end=end).review().broken == ["counts.expected"]


def test_a_study_left_with_no_sample(project):
    assert project.study("A", metadata_of("A", site="stool")).review().broken == ["counts.expected"]


@pytest.mark.parametrize(("cases", "status"), [(5, "fail"), (6, "pass")])
def test_a_published_count_drops_no_row(project, cases, status):
    project.append("audit.toml", f'[[publications]]\nid = "p"\ncounts = [{{ study = "A", cases = {cases} }}]')
    reviewed = project.study("A").review()
    assert (reviewed.status("counts.published"), reviewed.broken, reviewed.excluded()) == (status, [], {})


def test_a_numeric_label_beside_the_abundances_is_no_feature(project, table):
    both = (table / table.sum()).T.assign(Sick=[1, 0] * 6).rename_axis("id").reset_index()
    label = 'label = { column = "sick", map = { 1 = "case", 0 = "control" } }'
    project.study("A", both, table, specimen='specimen = { value = "saliva" }', label=label)
    project.edit("studies/A.toml", "A.counts.csv", "A.csv")
    profiles = project.review().studies["A"].records.profiles
    assert (len(profiles.features.features), profiles.value_unit) == (len(table), "proportions")


def test_the_site_screen_sees_genera_at_any_rank(project, table):
    table = with_stool(table, "A7")
    percent = 100 * table / table.sum()
    phylum = percent.sum().to_frame("k__Bacteria|p__Firmicutes").T
    clades = percent.rename(index="k__Bacteria|p__Firmicutes|c__C|o__O|f__F|g__{}".format)
    project.append("audit.toml", 'features.rank = "phylum"')
    reviewed = project.study("A", profiles=pd.concat([phylum, clades])).review()
    assert reviewed.studies["A"].records.profiles.features.values.sum() == pytest.approx(1200)
    assert reviewed.flagged("profile.site") == ["A7"]


def test_symbols_that_excel_made_dates(project, table):
    project.append("audit.toml", 'features.kind = "genes"')
    table.index = [f"GENE{number}" for number in range(len(table))]
    assert project.study("A", profiles=table).review().status("profile.symbols") == "pass"
    reviewed = project.study("A", profiles=table.rename(index={"GENE3": "2-Sep"})).review()
    assert "2-Sep" in reviewed.messages("profile.symbols")


@pytest.mark.parametrize(("how", "flagged"), [(RESEQUENCED, []), (IDENTICAL, ["A1", "A2"])])
def test_two_sites_of_one_mouth_may_look_alike_but_not_be_copies(project, monkeypatch, how, flagged):
    pair = Tie((("A", "A1"), ("A", "A2")), Bar.COPY, "profile", how, score=0.9)
    monkeypatch.setattr(search, "find_copies", lambda _: [pair])
    metadata = metadata_of("A", person=[number // 2 for number in range(12)])
    project.study("A", metadata, top='unit = "sample"', fields='subject = { column = "person" }')
    assert project.review().flagged("label.conflict") == flagged


def test_a_table_rarefied_to_the_minimum_keeps_samples_with_a_few_host_reads(project):
    metadata = metadata_of("A")
    table = profiles_of("A", metadata)
    table.loc["Chloroplast"] = 100
    table.loc["Chloroplast", "A1"] = 9 * table["A1"].sum()
    rng = np.random.default_rng(0)
    rarefied = table.apply(lambda reads: rng.multinomial(1000, reads / reads.sum()))
    assert project.study("A", metadata, rarefied).review().excluded() == {"A1": "profile.depth"}
