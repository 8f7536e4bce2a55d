"""Profiles without metadata, and files that are both metadata and profiles. All data is simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.rules import leak
from cohort_audit.contracts.rules.contaminants import _blanks
from tests.pipeline.shipping.shipping import table_of
from tests.projects import changed, decision, metadata_of, profiles_of

RULE = "identity.no_metadata"
METADATA = metadata_of("A")
COUNTS = profiles_of("A", METADATA)
OTHER = profiles_of("B", metadata_of("B"))
AMOUNTS = table_of("measurements", np.random.default_rng(0), METADATA)


def test_a_profile_without_a_row_is_excluded(project):
    reviewed = project.study("A", METADATA[:10], COUNTS).review()
    assert (reviewed.broken, reviewed.excluded()) == ([], {"A11": RULE, "A12": RULE})
    assert project.cli("check") == 0
    assert project.sql("SELECT count(DISTINCT sample) FROM validated.profiles") == [(10,)]


def test_a_near_match_is_a_violation_only_where_the_row_lacks_its_profile(project):
    table = COUNTS.rename(columns={"A1": "A1_rerun"}).assign(A2_rerun=OTHER["B1"])
    reviewed = project.study("A", METADATA, table).review()
    assert reviewed.studies["A"].blocked == {"A1_rerun": RULE}
    assert reviewed.excluded()["A2_rerun"] == RULE


def test_a_table_that_matches_no_row_is_a_violation(project):
    assert RULE in project.study("A", METADATA, OTHER).review().broken


def test_it_still_serves_as_a_blank(project):
    reviewed = project.study("A", METADATA, COUNTS.assign(blank_1=OTHER["B1"], A13=OTHER["B2"])).review()
    assert _blanks(reviewed.studies["A"]) == ["blank_1"]


@pytest.mark.parametrize("kind", ["accession", "profile"])
def test_it_still_links_studies_until_a_decision_drops_it(project, kind):
    stray, values = ("SRR900001", COUNTS["A1"] // 2 + 3) if kind == "accession" else ("A13", OTHER["B1"])
    project.study("A", METADATA, COUNTS.assign(**{stray: values}))
    metadata = changed(metadata_of("B"), "B2", id="SRR900001")
    project.study("B", metadata, OTHER.rename(columns={"B2": "SRR900001"}))
    assert project.review().links == [("A", "B", kind, 1)]
    project.append("studies/A.toml", decision(RULE, "exclude", ["*"]))
    assert project.review().links == []


def test_studies_that_share_a_table_are_not_linked_by_it(project):
    table = pd.concat([COUNTS, OTHER], axis=1).fillna(0).assign(A13=lambda table: table["A1"] // 2 + 3)
    reviewed = project.study("A", METADATA, table).study("B", metadata_of("B"), table).review()
    assert (reviewed.links, reviewed.excluded("A"), reviewed.excluded("B")) == ([], {"A13": RULE}, {})


def one_sheet(project, sheet, **study):
    project.append("audit.toml", '[features]\nkind = "measurements"')
    project.study("A", sheet, AMOUNTS, **study)
    project.edit("studies/A.toml", "A.counts.csv", "A.csv")
    return project


def test_a_column_is_a_feature_or_metadata(project):
    sheet = METADATA.assign(age=range(40, 52), weight=range(60, 84, 2)).join(AMOUNTS.T, on="id")
    records = one_sheet(project, sheet, end='[columns]\nweight = "trait"').review().studies["A"].records
    assert list(records.columns) == ["id", "group", "site", "age", "weight"]
    assert set(records.profiles.features.features) == set(AMOUNTS.index)


LONG = AMOUNTS.rename_axis(index="assay").stack().rename("NPX").reset_index().merge(METADATA, on="id")


def test_a_long_table_is_its_own_metadata(project):
    reviewed = one_sheet(project, LONG).review()
    records = reviewed.studies["A"].records
    assert (reviewed.broken, list(records.columns)) == ([], ["id", "group", "site"])
    assert records.profiles.features.values.shape == (12, 40)


def test_a_sample_whose_rows_disagree_is_reported(project):
    sheet = LONG.assign(group=["healthy", *LONG["group"][1:]])
    assert one_sheet(project, sheet).review().flagged("identity.duplicate_key") == ["A1"]


def test_a_column_of_the_features_cannot_select_samples(project):
    with pytest.raises(InputError, match='"assay" differs between the rows of one "id"'):
        one_sheet(project, LONG, top='select = { assay = ["acid 1"] }').review()


@pytest.mark.parametrize(("group", "flagged"), [("pool", []), ("T2D", ["A1"])])
def test_a_repeated_profile_matters_unless_its_label_excludes_it(project, group, flagged):
    label = 'label = { column = "group", map = { T2D = "case", healthy = "control", pool = "exclude" } }'
    table = pd.concat([COUNTS, COUNTS["A1"] + 1], axis=1)
    reviewed = project.study("A", changed(METADATA, "A1", group=group), table, label=label).review()
    assert reviewed.flagged("identity.duplicate_key") == flagged


@pytest.mark.parametrize(("empty", "is_told"), [(3, False), (5, True)])
def test_a_loss_of_over_a_tenth_is_on_the_first_screen(project, capsys, empty, is_told):
    project.append("audit.toml", '[features]\nkind = "measurements"')
    project.study("A", METADATA, AMOUNTS.mask(pd.Series(np.arange(40) < empty, AMOUNTS.index), axis=0))
    assert project.cli("check") == 0
    assert ("left out (no values)" in " ".join(capsys.readouterr().out.split())) == is_told


def test_a_very_wide_table_is_screened_part_by_part(project, monkeypatch):
    monkeypatch.setattr(leak, "WIDEST_PART", 39)
    metadata = metadata_of("A", 40)
    table = table_of("measurements", np.random.default_rng(0), metadata)
    project.append("audit.toml", '[features]\nkind = "measurements"')
    assert project.study("A", metadata, table).review().findings("profile.leak") == []
    codes = pd.DataFrame([[7, 3] * 20] * 6, [f"code {letter}" for letter in "abcdef"], table.columns)
    messages = project.study("A", metadata, pd.concat([table, codes])).review().messages("profile.leak")
    assert all(name in messages for name in codes.index)
