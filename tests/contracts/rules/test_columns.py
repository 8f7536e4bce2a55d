"""All data here is simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from tests.projects import decision, metadata_of, profiles_of, with_stool

ROW = np.arange(100)
CASE = ROW % 2 == 0
AGES = np.random.default_rng(0).integers(20, 80, 100)


def reviewed(project, end="", top="", **columns):
    return project.study("A", metadata_of("A", 100, **columns), None, top=top, end=end).review()


def spoiling(found):
    return sorted(rule.id for rule, finding in found.review.findings.items if finding.spoils)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("DNA kit lot", np.where(CASE, "lot-one", "lot-two")),
        ("plate", np.where(CASE, 1, 2) + 2 * (ROW % 5)),
        ("collected", [f"{n // 4 + 1}/{3 if case else 9}/2019" for n, case in zip(ROW, CASE, strict=True)]),
        ("AvgSpotLen", np.where(CASE, 250, 300) + ROW % 7),
        ("origin", np.where(CASE | (ROW < 6), "PRJNA1", "PRJNA2")),
    ],
)
def test_a_batch_that_gives_the_label_away_stops_the_run(project, heading, cells):
    found = reviewed(project, **{heading: cells})
    assert found.broken == ["label.batch"]
    assert heading in found.messages("label.batch") and "lot-one" not in found.messages("label.batch")
    kept = reviewed(project, decision("label.batch", "keep"), **{heading: cells})
    assert (kept.broken, spoiling(kept), kept.status("decisions.stale")) == ([], ["label.batch"], "pass")


def test_a_batch_that_partly_follows_the_label_withholds_the_verdict(project):
    found = reviewed(project, plate=np.where(CASE ^ (ROW < 20), "a", "b"))
    assert (found.broken, spoiling(found)) == ([], ["label.batch"])


def test_what_is_harmless_or_restates_the_diagnosis_raises_nothing(project):
    found = reviewed(
        project,
        plate=ROW // 20,
        number=np.argsort(np.argsort(~CASE, kind="stable")),
        title=[f"{'Diabetic' if case else 'Healthy'} {n}" for n, case in zip(ROW, CASE, strict=True)],
        source_name=np.where(CASE, "inflamed gingiva", "healthy gingiva"),
        project_name=np.where(CASE, "T2D", "Control"),
        diagnosis=np.where(CASE, "E11", "Z00"),
        HbA1c=np.where(CASE, 7, 5) + ROW / 100,
    )
    assert (found.status("label.batch"), found.findings("label.confounded")) == ("pass", [])


def test_dates_that_cannot_be_are_no_obstacle(project):
    dates = ["0001-01-01", "31/02/2019", "Mar 05 2014", "2019-13-45", "2019-03"]
    assert reviewed(project, date=dates * 20).status("label.batch") == "pass"


def test_depth_only_warns(project):
    found = reviewed(project, Library_Size=np.where(CASE, 10**6, 10**7) + 37 * ROW)
    assert "Library_Size" in found.messages("label.confounded")
    assert (found.broken, spoiling(found)) == ([], [])


@pytest.mark.parametrize(
    ("role", "spoils", "covariates"),
    [(None, True, []), ("outcome", False, []), ("ignore", False, []), ("trait", True, ["Sampling"])],
)
def test_any_other_column_that_separates_is_asked_about_once(project, role, spoils, covariates):
    end = f'[columns]\nsampling = "{role}"' if role else ""
    found = reviewed(project, end, Sampling=np.where(CASE, "after", "before"))
    assert (found.broken, bool(spoiling(found)), found.studies["A"].covariate_names) == (
        [],
        spoils,
        covariates,
    )
    assert ("[columns]" in found.messages("label.confounded")) == (role is None)


def test_columns_can_name_a_batch_and_refuses_a_stray_name(project):
    cells = {"Charge": np.where(CASE, "a", "b")}
    assert reviewed(project, '[columns]\nCharge = "batch"', **cells).broken == ["label.batch"]
    with pytest.raises(InputError, match='Did you mean "Charge"'):
        reviewed(project, '[columns]\nCharges = "batch"', **cells)


def test_a_covariate_that_separates_withholds_the_verdict(project):
    assert spoiling(reviewed(project, host_age=np.where(CASE, 60, 20) + ROW / 5)) == ["label.confounded"]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("metformin", np.where(CASE & (ROW < 40), "yes", "no")),
        ("insulin", np.where(CASE, 1, 0)),
        ("Q17", np.where(CASE & (ROW < 40), 1, 2)),
        ("BMI", np.where(CASE, 20 + ROW / 10, None)),
        ("date_of_surgery", np.where(CASE, "2019-01-05", "")),
    ],
)
def test_medication_and_what_only_cases_have_warn_and_do_not_join(project, heading, cells):
    found = reviewed(project, **{heading: cells})
    assert heading in found.messages("label.confounded")
    assert (found.broken, spoiling(found), found.studies["A"].covariate_names) == ([], [], [])


def test_medication_that_both_labels_take_does_not_warn(project):
    assert not reviewed(project, statins=np.where(ROW < 40, "yes", "no")).findings("label.confounded")


def test_a_usual_covariate_never_joins_twice(project):
    end = '[covariates]\nyears = { column = "Age" }\ngender = { column = "g" }\ncountry = { value = "Peru" }'
    found = reviewed(project, end, 'country = "Chile"', Age=AGES, g=ROW % 3, sex=ROW % 3)
    assert found.studies["A"].covariate_names == ["country", "gender", "years"]
    assert found.studies["A"].value("country", "A1") == "peru"


def test_the_warehouse_shows_roles_and_the_covariates_that_joined(project):
    columns = {"host_age": AGES, "Gender": ["M", "M", "F", "F"] * 25, "plate": ROW // 20}
    project.study("A", metadata_of("A", 100, **columns), None, top='country = "Peru"')
    assert project.cli("check") == 0
    assert project.sql('SELECT "column", role, declared FROM columns WHERE "column" != \'site\'') == [
        ("Gender", "trait", False),
        ("group", "outcome", True),
        ("host_age", "trait", False),
        ("id", "ignore", True),
        ("plate", "batch", False),
    ]
    assert project.sql("""
        SELECT name, c.value, source_column, source_row FROM validated.covariates c
        JOIN evidence e ON (e.sample, field) = (c.sample, name) WHERE c.sample = 'A1' ORDER BY name""") == [
        ("age", str(AGES[0]), "host_age", 2),
        ("country", "peru", None, None),
        ("sex", "male", "Gender", 2),
    ]


def test_stacked_and_joined_tables_are_examined_whole(project):
    metadata = metadata_of("A", 100, Age=AGES, kit="")
    project.study("A", metadata[:50], None)
    metadata[50:].rename(columns={"Age": "age"}).drop(columns="kit").to_csv(
        project.folder / "studies/more.csv", index=False
    )
    lab = pd.DataFrame({"id": metadata["id"], "kit": np.where(CASE, "a", "b")})
    lab.to_csv(project.folder / "studies/lab.csv", index=False)
    blocks = 'file = ["A.csv", "more.csv"]\nkey = "id"\n[[metadata]]\nfile = "lab.csv"'
    project.edit("studies/A.toml", 'file = "A.csv"', blocks)
    found = project.review()
    assert found.broken == ["label.batch"]
    assert found.studies["A"].value("age", "A100") == str(AGES[99])


def test_a_table_that_studies_share_has_each_row_counted_once(project):
    metadata = metadata_of("A", 30, centre=np.repeat(["x", "y", "z"], 10))
    for study, centre in (("A", "x"), ("B", "y")):
        project.study(study, metadata, None, top=f'select = {{ centre = "{centre}" }}')
    project.edit("studies/B.toml", "B.csv", "A.csv")
    assert project.cli("check") == 0
    assert project.sql(
        "SELECT status, count(*), count(DISTINCT sample) FROM samples GROUP BY 1 ORDER BY 1"
    ) == [
        ("excluded", 10, 10),
        ("validated", 20, 20),
    ]


def hidden_batches(lot):
    """Columns from which four batches of 25 can be read, though none holds them as its values."""
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(np.array([0, 100, 300, 200])[lot] + ROW, "D")
    return {
        "ids": {"id": [f"Plate{n}_S{row}" for row, n in enumerate(lot)]},
        "paths": {"fastq": [f"seq/19031{n}_M00123_0001/S{row}.fq" for row, n in enumerate(lot)]},
        "wells": {"plate_well": [f"{n}-{'ABCDE'[row % 5]}{row // 10 + 1}" for row, n in enumerate(lot)]},
        "dates": {"extraction_date": days.strftime("%Y-%m-%d")},
        "order": {"injection_order": np.argsort(np.argsort(lot % 2, kind="stable"))},
        "two columns": {"run": lot // 2, "plate": lot % 2 ^ lot // 2},
    }


@pytest.mark.parametrize("where", hidden_batches(ROW % 4))
def test_a_batch_is_found_wherever_it_is_written(project, where):
    lot = ROW % 2 + 2 * (ROW // 50)
    assert reviewed(project, **hidden_batches(lot)[where]).broken == ["label.batch"]
    assert not reviewed(project, **hidden_batches(ROW // 25)[where]).findings("label.batch")


def test_cases_that_were_run_between_two_lots_of_controls(project):
    order = np.where(CASE, 200, 400 * (ROW // 50)) + ROW
    assert "run_order, in stretches" in reviewed(project, run_order=order).messages("label.batch")


def test_names_that_only_spell_the_label_are_no_batch(project):
    names = [f"{'runner' if case else 'plateau'}_{n}" for n, case in zip(ROW, CASE, strict=True)]
    assert not reviewed(project, id=names, extraction_id=names).findings("label.batch")


def test_columns_overrules_a_batch_in_a_name(project):
    names = [f"lot{n % 2}_{n}" for n in ROW]
    assert not reviewed(project, '[columns]\nid = "ignore"', id=names).findings("label.batch")


@pytest.mark.parametrize("label", [CASE, ~CASE])
def test_a_batch_of_one_label_withholds_the_verdict(project, label):
    found = reviewed(project, batch=np.where(label & (ROW < 30), "late", "main"))
    assert (found.broken, spoiling(found)) == ([], ["label.batch"])
    assert not reviewed(project, batch=np.where(label & (ROW < 8), "late", "main")).findings("label.batch")


def test_a_batch_that_leans_a_little_only_warns(project):
    found = reviewed(project, plate=np.where(CASE ^ (ROW < 32), "a", "b"))
    assert (found.status("label.batch"), spoiling(found)) == ("fail", [])


def test_an_unread_column_that_names_another_site(project):
    cells = {"body_site": np.where(ROW < 3, "stool", "tongue")}
    assert reviewed(project, **cells).flagged("specimen.conflict") == ["A1", "A2", "A3"]
    assert not reviewed(project, '[columns]\nbody_site = "ignore"', **cells).broken
    assert not reviewed(project, decision("specimen.conflict", "set", ["*"], value="saliva"), **cells).broken
    assert not reviewed(project, tumour_site=cells["body_site"], tissue=["gingiva", "tumour"] * 50).broken


@pytest.mark.parametrize(("stool", "spoils"), [(slice(0, 40, 2), ["label.confounded"]), (slice(0, 20), [])])
def test_two_body_sites_that_nothing_states(project, stool, spoils):
    metadata = metadata_of("A", 40).drop(columns="site")
    project.edit("audit.toml", 'eligibility = { site = "oral" }', "")
    table = with_stool(profiles_of("A", metadata), *metadata["id"][stool])
    assert spoiling(project.study("A", metadata, table, specimen="").review()) == spoils


@pytest.mark.parametrize(
    ("heading", "each", "links"),
    [("Run", 1, [("A", "B", "accession", 2)]), ("matched_run", 1, []), ("BioSample", 4, [])],
)
def test_an_unread_column_of_accessions_links_two_studies(project, heading, each, links):
    for study, first in (("A", 1000), ("B", 1010)):
        cells = [f"{'SRR' if each == 1 else 'SAMN'}{9000 + (first + n) // each}" for n in range(12)]
        project.study(study, metadata_of(study, **{heading: cells}), None)
    assert project.review().links == links
