import re

import pytest

from cohort_audit.contracts.cells.maps import ValueMap
from cohort_audit.contracts.errors import InputError
from tests.projects import Project, changed, metadata_of

TWO_SOURCES = 'specimen = [{ column = "site" }, { column = "subsite" }]'
CODES = ["1", "2", "1", "2", "1", "2", "1", "2", "3", "7", "9", ""]
RIGHT_MAP = '1 = "case", 2 = "control", 3 = "exclude", 7 = "exclude", 9 = "exclude", "" = "exclude"'


def test_another_site_and_blanks_are_routine_exclusions_that_raise_nothing_later(project):
    metadata = changed(changed(metadata_of("A"), "A1", site="Stool", group="?"), "A2", site="mock community")
    reviewed = project.study("A", metadata).review()
    assert (reviewed.broken, reviewed.excluded()) == ([], {"A1": "specimen.site", "A2": "specimen.site"})


def test_without_a_required_site_only_blanks_go(tmp_path):
    metadata = changed(changed(metadata_of("A"), "A1", site="stool"), "A2", site="extraction blank")
    reviewed = Project(tmp_path, site=None).study("A", changed(metadata, "A3", site="xyz"), None).review()
    assert (reviewed.broken, reviewed.excluded()) == ([], {"A2": "specimen.site"})


def test_sources_conflict_only_when_they_name_different_sites(project):
    subsites = ["tongue_dorsum", "not provided", "posterior_fornix", "negative control", *["saliva"] * 8]
    metadata = metadata_of("A", site="oral", subsite=subsites)
    reviewed = project.study("A", metadata, specimen=TWO_SOURCES).review()
    assert reviewed.flagged("specimen.conflict") == ["A3", "A4"]
    assert reviewed.studies["A"].specimen_name("A1") == "tongue"


def test_silence_about_the_specimen_is_a_violation(project):
    reviewed = project.study("A", changed(metadata_of("A"), "A6", site="not provided")).review()
    assert reviewed.flagged("specimen.unknown") == ["A6"]
    assert len(project.study("A", specimen="").review().flagged("specimen.unknown")) == 12
    assert project.study("A").review().status("specimen.unknown") == "pass"


def test_an_alias_that_the_specimen_map_misses_is_not_covered_by_a_constant(project):
    specimen = 'specimen = [{ value = "tongue" }, { column = "alias", map = { "DT*" = "tongue" } }]'
    reviewed = project.study("A", metadata_of("A", alias=["DF1", *["DT1"] * 11]), specimen=specimen).review()
    assert reviewed.flagged("specimen.unknown") == ["A1"]


@pytest.mark.parametrize(
    ("entries", "cell", "value"),
    [
        ({"T2D": "case"}, " t2d ", "case"),
        ({"1": "case"}, "1.0", "case"),
        ({"7": "case"}, "007", None),
        ({"None": "control", "": "exclude"}, "", "exclude"),
        ({">=6.5": "case", "<6.5": "control"}, "6.5", "case"),
        ({">=6.5": "case", "<6.5": "control"}, "6,4", "control"),
        ({">=5.7 <6.5": "exclude"}, "6.5", None),
        ({">=1": "case"}, "1,234", None),
        ({"D*": "case", "DX": "exclude"}, "dx", "exclude"),
        ({"[a]*": "case"}, "[a]1", "case"),
        ({"*": "control"}, "", None),
        ({"*": "control"}, "not provided", None),
        ({"N*": "control"}, "NA", None),
        ({"*": "exclude"}, "NA", "exclude"),
        ({"*": "case", "None": "control"}, "none", "control"),
        ({"*": "case", "-": "control"}, "++", "case"),
    ],
)
def test_map_keys(entries, cell, value):
    assert ValueMap(entries, "here").get(cell) == value


def test_patterns_that_disagree_are_an_input_error():
    with pytest.raises(InputError, match=r'here: the value "DH1" matches "D\*"'):
        ValueMap({"D*": "case", "*H*": "control"}, "here").get("DH1")


@pytest.mark.parametrize("cell", ["prediabetes", ""])
def test_an_unmapped_value_is_never_a_control(project, cell):
    reviewed = project.study("A", changed(metadata_of("A"), "A2", group=cell)).review()
    assert (reviewed.flagged("label.unmapped"), reviewed.studies["A"].label("A2")) == (["A2"], None)


def survey(project, mapping, codes=CODES, **more):
    label = f'label = {{ column = "diq010", map = {{ {mapping} }} }}'
    return project.study("A", metadata_of("A", DIQ010=codes), label=label, **more).review()


def test_the_right_map_meets_the_codebook(project):
    reviewed = survey(project, RIGHT_MAP)
    assert (reviewed.broken, reviewed.status("label.codebook")) == ([], "pass")
    assert reviewed.excluded() == dict.fromkeys(["A9", "A10", "A11", "A12"], "label.excluded")


def test_the_codebook_catches_a_wrong_code_even_if_no_sample_has_it(project):
    wrong = RIGHT_MAP.replace('3 = "exclude"', '3 = "control"')
    assert survey(project, wrong).flagged("label.codebook") == ["A9"]
    assert survey(project, wrong, ["1", "2"] * 6).broken == ["label.codebook"]
    assert survey(project, '1 = "case", ">1" = "control"', ["1", "2"] * 6).broken == ["label.codebook"]


@pytest.mark.parametrize(("heading", "broken"), [("DIQ010.x", ["label.codebook"]), ("DIQ010_recoded", [])])
def test_the_codebook_knows_its_column_after_a_merge(project, heading, broken):
    label = f'label = {{ column = "{heading}", map = {{ 1 = "control", 2 = "case" }} }}'
    assert (
        project.study("A", metadata_of("A", **{heading: ["1", "2"] * 6}), label=label).review().broken
        == broken
    )


def test_the_codebook_and_its_gate_read_a_code_that_is_spelled_out(project):
    answers = ["Yes", "No"] * 6
    assert survey(project, 'Yes = "control", No = "case"', answers).broken == ["label.codebook"]
    assert not survey(project, 'Yes = "case", No = "control"', answers).broken
    assert project.cli("check") == 0


def test_label_sources_must_agree_and_the_message_hides_the_label(project):
    label = (
        'label = [{ column = "group", map = { T2D = "case", healthy = "control" } }, { column = "status" }]'
    )
    metadata = metadata_of("A", status=["Case", "control"] * 6)
    assert project.study("A", metadata, label=label).review().status("label.conflict") == "pass"
    reviewed = project.study("A", changed(metadata, "A1", status="control"), label=label).review()
    assert reviewed.flagged("label.conflict") == ["A1"]
    assert "T2D" not in reviewed.messages("label.conflict")


def test_one_person_has_one_label_unless_the_label_belongs_to_the_sample(project):
    metadata = metadata_of("A", person=["P", "p", *(f"Q{n}" for n in range(10))])
    subject = 'subject = { column = "person" }'
    assert project.study("A", metadata, fields=subject).review().flagged("label.conflict") == ["A1", "A2"]
    assert project.study("A", metadata, top='unit = "sample"', fields=subject).review().broken == []


@pytest.mark.parametrize(("other", "status"), [("type 1 diabetes", "fail"), ("Type 2  diabetes", "pass")])
def test_definitions(project, other, status):
    project.study("A", top='condition = "type 2 diabetes"').study("B", top=f'condition = "{other}"')
    assert project.review().review.findings.status("label.definition") == status


def test_confounding(project):
    covariates = '[covariates]\nplate = { column = "plate" }'
    by_label = project.study("A", metadata_of("A", 40, plate=["x", "y"] * 20), end=covariates).review()
    assert "plate" in by_label.messages("label.batch")
    mixed = project.study("A", metadata_of("A", 40, plate=list("xxyy") * 10), end=covariates).review()
    assert mixed.status("label.batch") == "pass"
    one_class = project.study("A", metadata_of("A", group="T2D")).review()
    assert (one_class.status("label.confounded"), one_class.broken) == ("fail", [])


def test_reports_do_not_say_who_has_an_unmapped_diagnosis(project):
    assert project.study("A", changed(metadata_of("A"), "A11", group="prediabetes")).cli("check") == 1
    [(sample, message)] = project.sql("SELECT sample, message FROM findings WHERE rule = 'label.unmapped'")
    assert sample == "A11" and "prediabetes" in message and "row 12" in message
    for name in ("audit.html", "audit.md", "results.json", "junit.xml"):
        report = (project.folder / "reports" / name).read_text("utf-8")
        assert "a rare value" in report and not re.search("prediabetes|A11|row 12", report)
    common = metadata_of("A", 16, group=["T2D", "healthy", "prediabetes"] * 5 + ["T2D"])
    assert project.study("A", common).cli("check") == 1
    assert "prediabetes" in (project.folder / "reports/audit.md").read_text("utf-8")


def test_none_and_a_plus_sign_are_values_of_a_covariate(project):
    metadata = metadata_of("A", drug=["None", "+", "NA"] * 4)
    study = project.study("A", metadata, end='[covariates]\ndrug = { column = "drug" }').review().studies["A"]
    assert [study.value("drug", sample) for sample in ("A1", "A2", "A3")] == ["none", "+", None]
