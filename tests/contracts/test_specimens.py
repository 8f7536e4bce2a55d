import tomllib
from importlib.resources import files

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohort_audit.contracts.cells.specimens import (
    MOUTH_LIKE,
    Specimen,
    classify,
    is_placeholder,
    specimens_named,
)

VOCABULARY = tomllib.loads(
    (files("cohort_audit.contracts") / "reference" / "specimens.toml").read_text(encoding="utf-8")
)

NAMED = {
    ("saliva", "oral"): ["Saliva", "UBERON:0001836", "saliva [ENVO:02000036]", "unstimulatedsaliva"],
    ("tongue", "oral"): ["tongue coating", "tongue_dorsum", "TongueDorsum", "UBERON_mucosa_of_tongue"],
    ("oral rinse", "oral"): ["human oral wash", "Mouth-wash", "oral rinse in sterile water"],
    ("subgingival plaque", "oral"): ["sub-gingival plaque", "Subgingival dental plaque", "subgingivalplaque"],
    ("dental plaque", "oral"): ["plaque", "oral plaque"],
    ("buccal mucosa", "oral"): ["buccal swab", "BUCCALSWABS", "cheek swab"],
    ("tonsil", "oral"): ["human Palatine tonsils swab"],
    ("throat", "oral"): ["oropharyngeal swab"],
    ("feces", "gut"): [
        "UBERON:feces",
        "faeces",
        "stoolsample",
        "http://purl.obolibrary.org/obo/UBERON_0001988",
        "stool of a patient with oral squamous cell carcinoma",
        "fecal occult blood test card",
    ],
    ("nostril", "airway"): ["Human anteior nares swab from both sides", "anterior_nares"],
    ("vagina", "urogenital"): ["posterior_fornix", "Mid_vagina"],
    ("antecubital fossa", "skin"): ["Left_Antecubital_fossa"],
    ("skin lesion", "skin"): ["psoriasis plaque"],
    ("arterial plaque", "other"): ["atherosclerotic plaque", "plaque from carotid artery"],
    ("lymph node", "other"): ["cervical lymph node"],
    ("synovial tissue", "other"): ["synovial membrane"],
    ("blank", "blank"): ["extraction blank", "Negative Control 2", "NTC", "no template control", "H2O-1"],
    ("mock", "mock"): ["Mock community sample 2", "synthetic metagenome", "positive control"],
}


@pytest.mark.parametrize(("text", "named"), [(text, key) for key, texts in NAMED.items() for text in texts])
def test_free_text_names_its_specimen(text, named):
    assert classify(text) == Specimen(*named, generic=False)


@pytest.mark.parametrize(
    ("text", "site"),
    [
        ("oralcavity", "oral"),
        ("human oral metagenome", "oral"),
        ("saliva and tongue", "oral"),
        ("humangutmetagenome", "gut"),
        ("Gastrointestinal_tract", "gut"),
        ("Airways", "airway"),
    ],
)
def test_a_site_alone_is_generic(text, site):
    assert classify(text) == Specimen(site, site, generic=True)


@pytest.mark.parametrize(
    "text",
    [
        *("", "not provided", "metagenome", "Tumor", "human body", "swab", "genomic DNA", "UBERON_fossa"),
        *("control", "healthy control", "missing: control sample", "left blank"),
        *("non-oral", "nonoral", "extraoral", "oral squamous cell carcinoma", "plaque psoriasis"),
        *("coral", "temporal", "guttate", "analysis", "hospital", "UBERON:00018360"),
    ],
)
def test_text_that_says_nothing(text):
    assert specimens_named(text) == ()


@pytest.mark.parametrize("text", ["saliva and stool", "oral/gut", "tongue blank", "nasal and throat swab"])
def test_two_sites_are_never_resolved_to_one(text):
    assert classify(text) is None
    assert len(specimens_named(text)) == 2


def test_placeholders():
    assert all(
        map(is_placeholder, ["", " ", "NA", "N/A", "-", "no_data", "Not Provided", "missing: lab stock"])
    )
    assert not any(map(is_placeholder, ["0", "nasal", "control", "missing teeth", "唾液"]))


def test_every_phrase_of_the_vocabulary_finds_its_own_entry():
    for section in ("names", "hints"):
        for site, names in VOCABULARY[section].items():
            for name, phrases in names.items():
                for phrase in phrases:
                    found = classify(phrase)
                    assert found and (found.name, found.site) == (name, site), phrase
    assert set(VOCABULARY["names"]["gut"]) > MOUTH_LIKE


@given(st.text())
def test_any_text_is_read_without_error(text):
    assert classify(text) in (None, *specimens_named(text))


def test_the_hmp_columns_agree_on_every_sample(real_data):
    table = pd.read_csv(real_data / "hmp" / "HMPv35_100nt_even1k.txt", sep="\t", dtype=str)
    for site, subsite, term in set(
        zip(table.HMPbodysupersite, table.HMPbodysubsite, table.bodysite, strict=True)
    ):
        assert classify(subsite).site == classify(site).site
        assert term == "UBERON_fossa" or classify(term).site == classify(site).site
