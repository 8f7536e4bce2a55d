import pytest

from cohort_audit.contracts.cells.identifiers import publication_id
from tests.projects import changed, decision, metadata_of, profiles_of

ACCESSION = 'accession = { column = "runs" }'
SUBJECT = 'subject = { column = "person" }'


def runs(first):
    return [f"SRR99{number:05}" for number in range(first, first + 12)]


def test_local_ids_link_only_within_a_stated_namespace(project):
    for study in "AB":
        project.study(
            study, metadata_of("S"), fields='subject = { column = "id" }\naccession = { column = "id" }'
        )
    assert project.review().links == []
    assert project.review().status("independence.linked") == "pass"
    for study in "AB":
        project.edit(f"studies/{study}.toml", "role =", 'subject_namespace = "biobank"\nrole =')
    assert ("A", "B", "subject", 12) in project.review().links


def test_accessions_link_from_a_list_in_a_cell_and_from_the_key(project):
    project.study(
        "A",
        metadata_of("A", runs=[f"{a}; {b}" for a, b in zip(runs(0), runs(100), strict=True)]),
        fields=ACCESSION,
    )
    project.study("B", metadata_of("B", id=[run.lower() for run in runs(110)]))
    assert project.review().links == [("A", "B", "accession", 2)]


def test_a_shared_accession_with_two_labels_is_a_conflict(project):
    project.study("A", metadata_of("A", runs=runs(0)), fields=ACCESSION)
    project.study("B", metadata_of("B", runs=runs(11)), fields=ACCESSION)
    assert project.review().flagged("label.conflict") == ["A12", "B1"]


def test_rows_of_one_table_that_select_splits_do_not_link(project):
    both = metadata_of("S", id=runs(0), centre=["x"] * 6 + ["y"] * 6)
    project.study("A", both, None, top='select = { centre = "x" }')
    project.study("B", both, None, top='select = { centre = "y" }')
    assert project.review().links == []


def test_links_chain_and_spellings_of_a_doi_agree(project):
    project.study("A", top='publications = ["https://doi.org/10.1000/ABC"]')
    project.study("B", profiles=None, top='publications = ["doi:10.1000/abc"]')
    project.study("C", role="benchmark", top='related = ["B"]').study("D")
    reviewed = project.review()
    assert reviewed.review.project.linked["C"] == {"A", "B"}
    assert (reviewed.broken, reviewed.status("independence.leak", "C")) == ([], "pass")


def test_a_link_by_publication_can_be_lifted_and_no_other(project):
    project.study("A", top='publications = ["p"]').study("B", role="benchmark", top='publications = ["p"]')
    assert project.review().broken == ["independence.leak"]
    project.append("audit.toml", decision("independence.linked", "keep", studies=["A", "B"]))
    reviewed = project.review()
    assert (reviewed.broken, reviewed.findings("decisions.stale")) == ([], [])
    project.edit("studies/B.toml", "role =", 'related = ["A"]\nrole =')
    assert project.review().broken == ["independence.leak"]


@pytest.fixture
def overlapping(project):
    """B1 is a copy of A1, and B3 is a second sample of that person."""
    table = profiles_of("B", metadata_of("B", 24))
    table["B1"] = profiles_of("A", metadata_of("A", 24))["A1"]
    metadata = metadata_of("B", 24)
    metadata = changed(metadata.assign(person=metadata["id"]), "B3", person="B1")
    return project.study("A", metadata_of("A", 24)).study("B", metadata, table, "benchmark", fields=SUBJECT)


def test_dropping_the_shared_samples_frees_a_benchmark_only_with_their_subjects(overlapping):
    reviewed = overlapping.review()
    assert (reviewed.links, reviewed.flagged("independence.leak")) == (
        [("A", "B", "profile", 1)],
        ["B1", "B3"],
    )
    overlapping.append("studies/B.toml", decision("independence.leak", "exclude", ["B1"]))
    assert overlapping.review().flagged("independence.leak") == ["B3"]
    overlapping.append("studies/B.toml", decision("independence.leak", "exclude", ["B3"]))
    reviewed = overlapping.review()
    assert (reviewed.broken, reviewed.links, reviewed.findings("decisions.stale")) == ([], [], [])


def test_a_decision_overrules_a_duplicate(overlapping):
    overlapping.append("studies/B.toml", decision("profile.duplicate", "keep", ["B1"]))
    reviewed = overlapping.review()
    assert (reviewed.broken, reviewed.links, reviewed.findings("decisions.stale")) == ([], [], [])


def test_a_missing_subject_is_a_warning_and_withdraws_the_claim_of_independence(project):
    metadata = metadata_of("A", person=[f"P{number}" for number in range(12)])
    assert project.study("A", metadata, fields=SUBJECT).review().status("independence.participants") == "pass"
    metadata = changed(changed(metadata, "A1", person="not provided"), "A2", person="not provided")
    reviewed = project.study("A", metadata, fields=SUBJECT).review()
    assert (reviewed.broken, reviewed.flagged("independence.participants")) == ([], ["A1", "A2"])
    assert not reviewed.studies["A"].has_subjects


@pytest.mark.parametrize(
    ("declared", "kind"),
    [({"fields": SUBJECT}, "subject"), ({"under_profiles": 'sum_by = "person"'}, "accession")],
)
def test_a_biosample_links_as_a_subject_or_as_the_id_of_summed_runs(project, declared, kind):
    biosamples = [f"SAMN99{number:05}" for number in range(12)]
    project.study("A", metadata_of("A", person=biosamples), **declared)
    project.study("B", metadata_of("B", runs=biosamples), fields=ACCESSION)
    assert project.review().links == [("A", "B", kind, 12)]


@pytest.mark.parametrize(
    ("pasted", "doi"),
    [
        (
            "https://www.frontiersin.org/articles/10.3389/fendo.2023.1119201/full",
            "10.3389/fendo.2023.1119201",
        ),
        ("https://doi.org/10.1000%2Fabc?via=x#top", "10.1000/abc"),
        ("Someone 2020 (doi:10.1016/S0140-6736(20)30183-5).", "10.1016/s0140-6736(20)30183-5"),
        ("https://www.biorxiv.org/content/10.1101/2020.01.02.123456v2.full.pdf", "10.1101/2020.01.02.123456"),
    ],
)
def test_a_doi_is_known_inside_an_address(pasted, doi):
    assert publication_id(pasted) == f"doi:{doi}"
