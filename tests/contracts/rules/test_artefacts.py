"""Reagent taxa and mock communities, in simulated profiles."""

import numpy as np
import pandas as pd
import pytest

from scripts.simulate_demo import GUT, ORAL, counts
from tests.projects import Project, decision, metadata_of

SIZE = 40
IS_CASE = np.arange(SIZE) % 2 == 0
EVERYONE = np.ones(SIZE)
SKIN = ["Propionibacterium", "Staphylococcus", "Corynebacterium", "Micrococcus", "Anaerococcus", "Kocuria"]
SITES = {"saliva": ORAL, "stool": GUT, "forearm": SKIN, "nostril": SKIN}
ZYMO = dict.fromkeys(
    ["Bacillus", "Listeria", "Staphylococcus", "Lactobacillus", "Escherichia", "Salmonella"], 2000
)


def reviewed(tmp_path, added, site="saliva", blank=None, blank_row=None, **study):
    """`added` gives genera their mean reads in each sample, and `blank` their reads in one blank."""
    rng = np.random.default_rng(0)
    metadata, table = metadata_of("A", SIZE, site=site), counts(rng, np.zeros(SIZE), SITES[site])
    table = table.assign(**{g: (mean * rng.lognormal(0, 0.7, SIZE)).astype(int) for g, mean in added.items()})
    if blank:
        row = {"id": "N1", "group": "", "site": "extraction blank"} | (blank_row or {})
        metadata, table = (
            pd.concat([metadata, pd.DataFrame([row])]),
            pd.concat([table, pd.DataFrame([blank])]),
        )
    table = table.fillna(0).astype(int).set_axis(metadata["id"]).T
    return Project(tmp_path / "p", site=None).study("A", metadata, table, **study).review()


def spoils(found):
    return [finding.spoils for finding in found.findings("profile.contaminants")]


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ({"Ralstonia": 500 * EVERYONE}, [False]),
        ({"Ralstonia": 20 * IS_CASE, "Delftia": 20 * IS_CASE}, [True]),
        ({"Ralstonia": 200 * IS_CASE, "Delftia": 200 * ~IS_CASE}, [True]),
        ({"Ralstonia": 5 * EVERYONE}, []),
    ],
    ids=["abundant", "in cases", "a kit for each class", "traces"],
)
def test_reagent_genera(tmp_path, added, expected):
    found = reviewed(tmp_path, added)
    assert (spoils(found), found.broken) == (expected, [])


@pytest.mark.parametrize(
    ("site", "genus"),
    [
        ("forearm", "Sphingomonas"),
        ("nostril", "Pseudomonas"),
        ("nostril", "Burkholderia"),
        ("stool", "Escherichia"),
    ],
)
def test_what_lives_at_the_site_is_no_contaminant(tmp_path, site, genus):
    assert reviewed(tmp_path, {genus: 900 * IS_CASE}, site).status("profile.contaminants") == "pass"


def test_blanks_show_what_no_list_has_but_residents_that_stray_into_them_do_not_count(tmp_path):
    added = {"Thermus": 300 * IS_CASE, "Porphyromonas": 300 * IS_CASE, "Desulfovibrio": 900 * IS_CASE}
    found = reviewed(tmp_path, added, blank={"Thermus": 500, "Porphyromonas": 300, "Desulfovibrio": 25})
    assert spoils(found) == [True]
    assert found.messages("profile.contaminants").startswith("Thermus (in the study's blanks, n = 1) hold")


def test_a_blank_that_only_its_label_names(tmp_path):
    label = 'label = { column = "group", map = { T2D = "case", healthy = "control", NTC = "exclude" } }'
    row = {"group": "NTC", "site": "saliva"}
    found = reviewed(tmp_path, {"Thermus": 300 * IS_CASE}, blank={"Thermus": 500}, blank_row=row, label=label)
    assert spoils(found) == [True]


def test_ignoring_the_genera_settles_it(tmp_path):
    assert not spoils(
        reviewed(tmp_path, {"Ralstonia": 200 * IS_CASE}, under_profiles='ignore = ["Ralstonia"]')
    )


@pytest.mark.parametrize(
    ("profile", "is_mock"),
    [
        (ZYMO, True),
        ({"Listeria": 9590, "Pseudomonas": 280, "Bacillus": 120}, True),
        (
            dict.fromkeys(["Deinococcus", "Bacillus", "Staphylococcus", "Streptococcus", "Bacteroides"], 900),
            True,
        ),
        ({"Enterococcus": 5000, "Staphylococcus": 2000, "Escherichia": 2000, "Lactobacillus": 900}, False),
        ({"Listeria": 200, "Bacillus": 200, "Bacteroides": 5000, "Blautia": 900}, False),
    ],
)
def test_mock_communities(tmp_path, profile, is_mock):
    found = reviewed(tmp_path, {}, "stool", profile, {"group": "T2D", "site": "stool"})
    assert found.flagged("profile.site") == (["N1"] if is_mock else [])
    assert ("mock community" in found.messages("profile.site")) == is_mock


def test_a_mock_is_found_without_a_declared_site_and_can_be_kept(tmp_path):
    row = {"group": "T2D"}
    assert reviewed(tmp_path / "a", {}, "stool", ZYMO, row, specimen="").flagged("profile.site") == ["N1"]
    kept = decision("profile.site", "keep", ["N1"])
    assert reviewed(tmp_path / "b", {}, "stool", ZYMO, row, specimen="", end=kept).broken == []
