"""Which columns and samples withhold a verdict, in simulated studies."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.values.algebra import mixtures
from tests.projects import Project, decision, metadata_of, profiles_of, with_stool

ROW = np.arange(40)
IS_CASE = ROW % 2 == 0
MEASURED = (30 + 20 * IS_CASE + ROW / 7).round(1)


def reviewed(project, top="", end="", **columns):
    return project.study("A", metadata_of("A", 40, **columns), None, top=top, end=end).review()


def withholds(found):
    return any(finding.spoils for _, finding in found.review.findings.items)


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("T2D_ontology", np.where(IS_CASE, "C1", "C2"), False),
        ("shelf", np.where(IS_CASE, "C1", "C2"), True),
        ("healthy_source", np.where(IS_CASE, "C1", "C2"), True),
        ("shelf", np.where(IS_CASE, 1, 2), True),
        *((heading, np.where(IS_CASE, "y", "n"), False) for heading in ("hypertensive", "HBV related")),
        *((heading, np.where(IS_CASE, "y", "n"), True) for heading in ("fasted", "cancer cohort")),
        ("pain score", np.where(IS_CASE, 4, 0) + ROW % 3, False),
        *((heading, MEASURED, False) for heading in ("albumin", "ICU days", "prothrombin time")),
        *(
            (heading, MEASURED, True)
            for heading in ("RIN", "PMI", "hours to freezing", "latitude", "mother age", "visit day")
        ),
        ("vigour", np.where(IS_CASE, 0, 75) + 25 * (ROW % 4 > 1), False),
        ("vigour", np.where(IS_CASE, 0, 2) + (ROW % 4 > 1), True),
        ("disposition index", MEASURED, False),
        ("shelf index", np.where(IS_CASE, 1, 2), True),
        ("V7", 1990 + 15 * IS_CASE + ROW // 3, True),
        ("BMI", MEASURED, False),
        ("BMI", np.where(ROW == 0, 31, MEASURED), True),
        ("age", MEASURED, True),
    ],
)
def test_only_a_possible_confounder_withholds(project, heading, cells, expected):
    assert withholds(reviewed(project, **{heading: cells})) == expected


def test_the_picture_of_the_disease_stands_beside_the_verdict(project):
    project.append("audit.toml", 'model.estimator = "logistic"')
    project.study("A", metadata_of("A", 40, albumin=MEASURED, HbA1c=MEASURED / 8, sodium=ROW / 7))
    assert project.cli("run", "--only", "pooled", "--quick") == 0
    [(reason,)] = project.sql("SELECT reason FROM verdicts")
    assert "also told apart by HbA1c and albumin" in reason


@pytest.mark.parametrize("role", ["outcome", "ignore"])
def test_a_column_that_was_called_harmless_stands_beside_the_verdict(project, role):
    said = "[columns]\n" + "".join(f'{heading} = "{role}"\n' for heading in ("plate", "shelf", "group"))
    found = reviewed(project, end=said, plate=np.where(IS_CASE, "x", "y"), shelf=ROW // 20)
    assert not withholds(found) and [lean.name for lean in found.studies["A"].leans.picture] == ["plate"]


def test_two_countries_are_named(project):
    found = reviewed(project, country=np.where(IS_CASE, "Peru", "Chile"))
    assert "the cases all come from Peru and the controls from Chile" in found.messages("label.confounded")


@pytest.mark.parametrize(("heading", "expected"), [("intubation date", False), ("extraction date", True)])
def test_a_date_that_only_the_cases_have(project, heading, expected):
    dates = np.where(IS_CASE, [f"2020-03-{1 + n % 9}" for n in ROW], "")
    assert withholds(reviewed(project, **{heading: dates})) == expected


@pytest.mark.parametrize(("cells", "warns"), [(("T2D", "none"), False), (("metformin", "none"), True)])
def test_a_treatment_that_spells_the_label_is_no_drug(project, cells, warns):
    found = reviewed(project, treatment=np.where(IS_CASE, *cells))
    assert ("medication" in found.messages("label.confounded")) == warns


def test_where_every_batch_holds_both_labels_one_is_offered(project):
    hospital = np.where(IS_CASE ^ np.isin(ROW, [0, 1, 2, 4]), "x", "y")
    line = reviewed(project, hospital=hospital).messages("label.batch").partition("labels: ")[2]
    project.study("A", metadata_of("A", 40, hospital=hospital), None, top=line)
    assert line == 'select = { "hospital" = ["y"] }' and not withholds(project.review())


def test_a_birth_date_is_no_batch(project):
    roles = reviewed(project, BIRTHDATE=[f"19{50 + n}-01-02" for n in ROW]).studies["A"].roles
    assert roles["BIRTHDATE"].role == "trait"


def test_a_quantity_that_repeats_with_each_visit_names_no_cluster(project):
    person = ROW // 2
    columns = {"patient": person + 10, "grams": 900 + 10 * (person % 13)}
    found = reviewed(project, group=np.where(person % 13 % 2, "T2D", "healthy"), **columns)
    assert len(set(found.review.project.unit_of.values())) == 20


@pytest.mark.parametrize(("heading", "units"), [("age by group", 40), ("kin", 20)])
def test_age_bands_within_each_label_name_no_cluster(project, heading, units):
    found = reviewed(project, **{heading: [f"band {n // 4}{'xy'[n % 2]}" for n in ROW]})
    assert len({found.review.project.unit_of.get(("A", s), s) for s in found.studies["A"].active}) == units


@pytest.mark.parametrize(("people_sharing", "expected"), [(1, False), (5, True)])
def test_a_second_id_of_each_person_may_run_through_the_cases_first(project, people_sharing, expected):
    person = ROW // 2
    columns = {"patient": person + 10, "allocation number": 100 + person // people_sharing}
    assert withholds(reviewed(project, group=np.where(person < 10, "T2D", "healthy"), **columns)) == expected


def test_the_select_line_of_a_batch_works(project):
    plate = np.where(ROW < 12, "mixed", np.where(IS_CASE, "x", "y"))
    line = reviewed(project, plate=plate).messages("label.batch").partition("labels: ")[2]
    assert line == 'select = { "plate" = ["mixed"] }'
    kept = reviewed(project, line, decision("label.batch", "keep"), plate=plate)
    assert not kept.findings("label.batch") and not kept.findings("decisions.stale")
    assert "No batch holds both" in reviewed(project, plate=["x", "y"] * 20).messages("label.batch")


@pytest.mark.parametrize(("by_label", "broken"), [(True, ["label.batch"]), (False, [])])
def test_the_file_of_a_profile_is_a_batch(project, by_label, broken):
    metadata = metadata_of("A", 40)
    table, first = profiles_of("A", metadata), IS_CASE if by_label else ROW < 20
    project.study("A", metadata, table.loc[:, first])
    table.loc[:, ~first].to_csv(project.folder / "studies/more.csv", index_label="taxon")
    project.edit("studies/A.toml", '"A.counts.csv"', '["A.counts.csv", "more.csv"]')
    found = project.review()
    assert found.broken == broken and ("more.csv" in found.messages("label.batch")) == by_label


@pytest.mark.parametrize(
    ("site", "odd", "broken"), [("", 1, []), ("", 3, ["profile.site"]), ("oral", 1, ["profile.site"])]
)
def test_a_few_samples_like_another_site_only_warn(tmp_path, site, odd, broken):
    metadata = metadata_of("A", 40)
    table = with_stool(profiles_of("A", metadata), *metadata["id"][:odd])
    found = Project(tmp_path, site).study("A", metadata, table).review()
    assert (found.broken, len(found.findings("profile.site"))) == (broken, odd)


def test_losses_to_depth_are_on_the_first_screen(project, capsys):
    table = profiles_of("A", metadata_of("A"))
    table.iloc[:, :3] //= 100
    assert project.study("A", profiles=table).cli("check") == 0
    assert "A loses 3 of its 12 samples for too few reads" in capsys.readouterr().out


def measured(project, values, is_case=IS_CASE, top="", **columns):
    project.append("audit.toml", 'features.kind = "measurements"')
    metadata = metadata_of("A", len(values), group=np.where(is_case, "T2D", "healthy"), **columns)
    table = pd.DataFrame(values.round(2), metadata["id"]).add_prefix("m").T
    return project.study("A", metadata, table, top=top).review()


def cleaned(factors, protected):
    values = np.random.default_rng(0).normal(8, 1, (40, 200))
    design = np.column_stack([factors, np.ones(40), IS_CASE * protected])
    return values - factors @ np.linalg.lstsq(design, values)[0][: factors.shape[1]]


HIDDEN = np.random.default_rng(1).normal(size=(40, 5))


@pytest.mark.parametrize(
    ("values", "severities"),
    [
        (cleaned(HIDDEN, True), {"error"}),
        (cleaned(HIDDEN[:, :2], True), {"warning"}),
        (cleaned(HIDDEN, False), set()),
        (cleaned(np.eye(5)[ROW // 8][:, 1:], False), set()),
        (cleaned(HIDDEN, False)[[*range(32), *range(8)]], set()),
    ],
    ids=["protected", "two factors", "blind", "balanced batches", "copies"],
)
def test_factors_taken_out_with_the_label(project, values, severities):
    assert measured(project, values).severities("profile.leak") == severities


def test_select_hides_no_cleaning(project):
    found = measured(project, cleaned(HIDDEN, True), top='select = { part = "0" }', part=ROW // 20)
    assert found.broken == ["profile.leak"]


def test_oversampled_rows_are_named_and_can_be_dropped(project):
    values = np.random.default_rng(0).normal(8, 1, (40, 30))
    values[[30, 32, 34, 36]] = 0.3 * values[[0, 0, 2, 4]] + 0.7 * values[[6, 8, 10, 12]]
    mixed = ["A31", "A33", "A35", "A37"]
    assert measured(project, values).flagged("profile.leak") == mixed
    project.append("studies/A.toml", decision("profile.leak", "exclude", mixed))
    found = project.review()
    assert (found.broken, found.findings("decisions.stale")) == ([], [])


def test_profiles_that_two_taxa_fill_line_up_and_are_no_mixtures():
    mixed = np.random.default_rng(0).poisson(300, (20, 30))
    pure = np.zeros((30, 30))
    pure[:, 0], pure[:, 1] = np.arange(30) * 100, 2900 - np.arange(30) * 100
    assert not len(mixtures(np.vstack([mixed, pure]), np.arange(50)))


def test_a_profile_of_one_taxon_is_no_mixture():
    values = np.random.default_rng(0).poisson(30_000, (23, 30))
    values[:3] = 0
    values[:3, 0], values[0, 1:15], values[2, 15:] = (10_000, 40_000, 90_000), 1, 1
    assert not len(mixtures(values, np.arange(3)))


@pytest.mark.parametrize(("is_case", "units"), [(ROW < 20, 30), (IS_CASE, 40)])
def test_an_id_that_repeats_under_one_label_names_a_cluster(project, is_case, units):
    ids = np.where(ROW < 20, 7 * (ROW // 2) % 10, ROW - 10) * 37 % 101
    found = reviewed(project, group=np.where(is_case, "T2D", "healthy"), deid_code=ids)
    assert len({found.review.project.unit_of.get(("A", s), s) for s in found.studies["A"].active}) == units


@pytest.mark.parametrize(("cells", "expected"), [(("CD", "UC"), False), (("P1", "no"), True)])
def test_a_short_name_of_the_label_is_said_again(project, cells, expected):
    metadata = metadata_of("A", 40, group=np.where(IS_CASE, "CD", "no"), shelf=np.where(IS_CASE, *cells))
    label = 'label = { column = "group", map = { CD = "case", no = "control" } }'
    assert withholds(project.study("A", metadata, None, label=label).review()) == expected


@pytest.mark.parametrize(("shelf", "is_told"), [(IS_CASE, True), (ROW < 20, False)])
def test_check_says_that_a_verdict_will_be_withheld(project, capsys, shelf, is_told):
    assert project.study("A", metadata_of("A", 40, shelf=np.where(shelf, "C1", "C2"))).cli("check") == 0
    said = " ".join(capsys.readouterr().out.split())
    assert ("will withhold verdicts from A, because of label.confounded" in said) == is_told


@pytest.mark.parametrize(("of_controls", "expected"), [("NEG", False), ("NEW", True)])
def test_the_start_of_the_label_is_said_again(project, of_controls, expected):
    columns = {
        "group": np.where(IS_CASE, "positive", "negative"),
        "shelf": np.where(IS_CASE, "x", of_controls),
    }
    label = 'label = { column = "group", map = { positive = "case", negative = "control" } }'
    assert (
        withholds(project.study("A", metadata_of("A", 40, **columns), None, label=label).review()) == expected
    )
