"""The profiles here are simulated, as percentages of a sample."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.site.artefacts import ARTEFACTS, mock_communities
from cohort_audit.contracts.site.screen import INTERCEPT, SITE_GENERA, SITES, screen_sites, site_weights
from cohort_audit.contracts.taxonomy import harmonise
from scripts.derive_site_reference import fit_weights, read_hmp

SALIVA = {
    "Streptococcus": 30,
    "Prevotella": 20,
    "Neisseria": 15,
    "Rothia": 10,
    "Porphyromonas": 5,
    "Gemella": 5,
}
STOOL = {"Bacteroides": 40, "Faecalibacterium": 15, "Blautia": 10, "Alistipes": 5, "Streptococcus": 1}
RURAL_STOOL = {"Prevotella": 65, "Faecalibacterium": 10, "Succinivibrio": 6, "Roseburia": 4, "Treponema": 3}
INFANT_STOOL = {"Bifidobacterium": 70, "Escherichia": 20, "Enterococcus": 5, "Streptococcus": 2}
SKIN = {"Propionibacterium": 50, "Staphylococcus": 20, "Corynebacterium": 10, "Streptococcus": 8}
NOSTRIL = {"Corynebacterium": 45, "Moraxella": 25, "Dolosigranulum": 15, "Staphylococcus": 10}
VAGINA = {"Lactobacillus": 97, "Prevotella": 1}
VAGINOSIS = {"Gardnerella": 35, "Prevotella": 25, "Atopobium": 15, "Sneathia": 12, "Lactobacillus": 3}
GENERA = sorted({genus for site in SITE_GENERA.values() for genus in site["typical"] + site["tolerated"]})


def screen(samples, declared, depth=10_000, genera=(*GENERA, "Cloacibacterium"), counts=True):
    values = pd.DataFrame(samples, columns=list(genera), dtype=float).fillna(0).to_numpy() * depth / 100
    profiles = Profiles(tuple(map(str, range(len(samples)))), tuple(genera), sparse.csr_array(values))
    return screen_sites(profiles, declared, np.full(len(samples), depth), counts)


@pytest.mark.parametrize(("depth", "counts"), [(10_000, True), (1000, True), (1, False), (100, False)])
@pytest.mark.parametrize(
    ("sample", "declared", "likely"),
    [
        (STOOL, "oral", "gut"),
        (RURAL_STOOL, "oral", "gut"),
        (INFANT_STOOL, "oral", "gut"),
        (
            {"Prevotella": 86, "Faecalibacterium": 4, "Bacteroides": 3, "Roseburia": 2, "Dialister": 2},
            "oral",
            "gut",
        ),
        ({"Escherichia": 88, "Bacteroides": 8, "Enterococcus": 3}, "oral", "gut"),
        ({"Klebsiella": 55, "Escherichia": 35, "Enterococcus": 9}, "oral", "gut"),
        (SKIN, "oral", "skin"),
        (NOSTRIL, "oral", "airway"),
        (VAGINA, "oral", "urogenital"),
        (VAGINOSIS, "oral", "urogenital"),
        (SALIVA, "gut", "oral"),
        (SALIVA, "skin", "oral"),
        (STOOL, "airway", "gut"),
        (STOOL, "urogenital", "gut"),
    ],
)
def test_another_sites_profile_differs(sample, declared, likely, depth, counts):
    row = screen([sample], declared, depth, counts=counts).iloc[0]
    assert (row.verdict, row.likely_site) == ("differs", likely)


@pytest.mark.parametrize(
    ("sample", "declared"),
    [
        (SALIVA, "oral"),
        ({"Lactobacillus": 70, "Streptococcus": 18, "Veillonella": 6, "Bifidobacterium": 4}, "oral"),
        ({"Corynebacterium": 55, "Actinomyces": 15, "Leptotrichia": 10, "Streptococcus": 8}, "oral"),
        ({"Prevotella": 95, "Streptococcus": 2}, "oral"),
        ({"Klebsiella": 60, "Pseudomonas": 30, "Streptococcus": 3}, "oral"),
        (STOOL, "gut"),
        (RURAL_STOOL, "gut"),
        (INFANT_STOOL, "gut"),
        ({"Streptococcus": 50, "Veillonella": 30, "Haemophilus": 10, "Rothia": 4}, "gut"),
        ({"Staphylococcus": 90, "Enterococcus": 8}, "gut"),
        ({"Lactobacillus": 90, "Bacteroides": 2}, "gut"),
        (SKIN, "skin"),
        (NOSTRIL, "skin"),
        (SKIN, "airway"),
        (SALIVA, "airway"),
        (VAGINA, "urogenital"),
        (VAGINOSIS, "urogenital"),
        ({"Escherichia": 97, "Enterococcus": 2}, "urogenital"),
        ({"Escherichia": 80, "Streptococcus": 10, "Veillonella": 5}, "oral"),
        ({"Streptococcus": 90, "Escherichia": 8}, "urogenital"),
    ],
)
def test_true_samples_odd_ones_and_confusable_sites_agree(sample, declared):
    row = screen([sample], declared).iloc[0]
    assert (row.verdict, row.likely_site) == ("agrees", declared)


def test_rows_keep_their_order_and_name_their_evidence():
    result = screen([STOOL, SALIVA, STOOL], "oral")
    assert list(result.verdict) == ["differs", "agrees", "differs"]
    assert result.evidence["0"] == "Bacteroides 40%, Faecalibacterium 15%, Blautia 10%; oral genera 1%"


def test_column_order_does_not_matter():
    tied = [{"Bacteroides": 30, "Blautia": 30, "Dorea": 30}]
    assert screen(tied, "oral", genera=GENERA).equals(screen(tied, "oral", genera=GENERA[::-1]))


@pytest.mark.parametrize(
    ("sample", "options", "missing"),
    [
        (STOOL, {"depth": 40}, "fewer than 50 reads"),
        (STOOL, {"depth": 0}, "empty"),
        ({"Cloacibacterium": 95, "Bacteroides": 5}, {}, "in known genera"),
        (VAGINA, {"genera": list(VAGINA)}, "only 2 known genera"),
        ({}, {"genera": []}, "in known genera"),
    ],
)
def test_too_little_to_judge_is_not_checkable(sample, options, missing):
    row = screen([sample], "oral", **options).iloc[0]
    assert (row.verdict, row.likely_site) == ("not checkable", None)
    assert missing in row.evidence


def test_no_samples():
    assert list(screen([], "oral").columns) == ["verdict", "likely_site", "evidence"]


def test_the_reference_speaks_in_harmonised_names():
    assert set(SITE_GENERA) == set(site_weights().columns) == set(SITES)
    lists = [
        *ARTEFACTS["reagents"].values(),
        *(mock["marks"] + mock["others"] for mock in ARTEFACTS["mocks"]),
    ]
    names = {*GENERA, *site_weights().index}.union(*lists) - {INTERCEPT}
    assert [name for name in names if harmonise(name, "genus") != name] == []


def test_hmp_people_outside_the_reference(real_data):
    genera, samples = read_hmp(real_data)
    result = screen_sites(genera, "oral", samples.total.to_numpy(), counts=True)
    flagged = samples.assign(flagged=(result.verdict == "differs").to_numpy())[~samples.in_reference]
    rates = flagged.groupby("site").flagged.mean()
    assert rates["oral"] <= 0.001
    assert rates["gut"] >= 0.99
    assert rates[["skin", "airway", "urogenital"]].min() >= 0.9


def test_the_one_mock_community_that_hmp_files_as_a_specimen(real_data):
    assert list(mock_communities(read_hmp(real_data)[0])) == ["SRS066188.SRX020687"]


def test_the_script_gives_the_shipped_weights(real_data):
    genera, samples = read_hmp(real_data)
    rows = np.flatnonzero(samples.in_reference)
    weights = fit_weights(genera.take(rows), samples.site.to_numpy(dtype=str)[rows])
    assert list(weights.index) == list(site_weights().index)
    np.testing.assert_allclose(weights, site_weights(), atol=0.02)
