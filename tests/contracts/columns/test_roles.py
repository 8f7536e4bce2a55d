"""All data here is simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.roles import find_roles
from cohort_audit.contracts.people.names import find_person_part, parts_of

ROWS = range(40)
NAMES = [f"X{n // 2:02}" for n in ROWS]
TWO = ["a", "b"] * 20
YES_NO = ["yes", "no"] * 20
DATES = [f"2019-03-{n % 20 + 1:02}" for n in ROWS]
MEASURED = [str(11.5 + n * 1.25) for n in ROWS]
EXAMPLES = {
    "person": (NAMES, "patient host_subject_id SubjectID Proband pat_no Donor.Code participantid mouse"),
    "cluster": (NAMES, "family FamilyID household_no cage twin_pair litter tcga_case_id fmt_donor_uuid"),
    "batch": (
        TWO,
        "plate extraction_kit_lot SeqRun run_id Center_Name_s Instrument flowcell DNA.batch study "
        "sequence_run pcrplate_s extractedby_s",
    ),
    "outcome": (YES_NO, "diagnosis disease_stage Study.Group status metformin on_PPI antibiotic_use"),
    "trait": (
        YES_NO,
        "family_history family patient_consent platelets lab_ferritin KIT_mutation hospital_stay "
        "marital_status tooth_extraction runner",
    ),
}


def roles_of(table):
    return find_roles({heading: Column.of(cells) for heading, cells in table.items()})


@pytest.mark.parametrize("role", EXAMPLES)
def test_headings(role):
    cells, headings = EXAMPLES[role]
    found = roles_of(dict.fromkeys(headings.split(), cells))
    assert {heading: own.role for heading, own in found.items()} == dict.fromkeys(headings.split(), role)


@pytest.mark.parametrize(
    ("heading", "cells", "role"),
    [
        ("when", DATES, "batch"),
        ("date_of_birth", DATES, "trait"),
        ("Model", ["Illumina MiSeq", "Illumina HiSeq 2500"] * 20, "batch"),
        ("source", ["PRJNA1", "PRJEB2"] * 20, "batch"),
        ("pt", MEASURED, "trait"),
        ("patient_arm_code", TWO, "trait"),
        ("Unnamed: 0", [str(n) for n in ROWS], "ignore"),
        ("Run", [f"SRR{n}" for n in ROWS], "ignore"),
        ("title", [f"kind {max(n, 30)}" for n in ROWS], "trait"),
        ("plate", ["1"] * 40, "ignore"),
        ("BioSample", [f"SAMN{n // 2}" for n in ROWS], "person"),
    ],
)
def test_values(heading, cells, role):
    assert roles_of({heading: cells})[heading].role == role


def test_each_usual_covariate_has_one_column_whatever_their_order():
    table = {"sex": ["1", "2"] * 20, "Gender": ["M", "F"] * 20, "age_group": TWO, "host_age": MEASURED}
    table |= {"age_at_diagnosis": MEASURED, "Smoking status": YES_NO, "BMI_spline": MEASURED, "stage": TWO}
    for columns in (table, dict(reversed(table.items()))):
        named = {found.covariate: h for h, found in roles_of(columns).items() if found.covariate}
        assert named == {"sex": "Gender", "age": "host_age", "smoking": "Smoking status"}


PERSON, VISIT = np.divmod(np.arange(60), 3)
LABELS = np.where(PERSON % 2, "case", "control").tolist()


@pytest.mark.parametrize(
    "form", ["P{p}_T{v}", "R{p}v{v}", "wk{v}-G{p:04}", "lib{n}.S{p}.x{v}", "{p}-{v}", "A{p}{letter}"]
)
def test_a_persons_part_is_found(form):
    ids = [form.format(p=p, v=v, n=3 * p + v, letter="abc"[v]) for p, v in zip(PERSON, VISIT, strict=True)]
    part = find_person_part(ids, [LABELS])
    assert part.people == 20
    assert (pd.factorize(parts_of(pd.Series(ids), part.extract).codes)[0] == PERSON).all()


@pytest.mark.parametrize(
    "ids",
    [
        [f"SRR{1000 + n}" for n in range(60)],
        [f"{label}_{n // 6 * 3 + n % 3}" for n, label in enumerate(LABELS)],
        [f"plate{n // 5}_well{n % 5}" for n in range(60)],
        [f"P{n % 5}_T{n // 5}" for n in range(60)],
    ],
    ids=["serial", "numbered-in-each-group", "plates-with-both-labels", "five-people"],
)
def test_other_shared_parts_name_nobody(ids):
    assert find_person_part(ids, [LABELS]) is None


def test_a_multiplexed_pool_names_nobody():
    assert find_person_part([f"SRS{1000 + n}.SRX{9000 + n // 5}" for n in range(60)]) is None


def test_without_traits_the_form_decides():
    assert find_person_part([f"G{p:03}_{v}" for p, v in zip(PERSON, VISIT, strict=True)]).people == 20
    assert find_person_part([f"{group}_{n}" for group in ("ill", "well") for n in range(30)]) is None


@pytest.mark.parametrize(
    ("heading", "covariate"),
    [
        ("AgeatConsent", "age"),
        ("Age_when_sampled", "age"),
        ("BMI.at.admission", "bmi"),
        ("age at onset", None),
    ],
)
def test_a_covariate_at_the_time_of_the_sample(heading, covariate):
    assert roles_of({heading: MEASURED})[heading].covariate == covariate


def test_ids_tell_by_their_form_where_only_cases_come_again():
    ids = [*(f"LD-{p:03}.{v:02}" for p, v in zip(PERSON, VISIT, strict=True)), *(f"H{n}" for n in range(12))]
    sex = [*("FM"[p % 2] if v == 0 else None for p, v in zip(PERSON, VISIT, strict=True)), *"FM" * 6]
    assert find_person_part(ids, [sex, ["case"] * 60 + ["control"] * 12]).people == 32
    assert find_person_part(ids, [["F", "M"] * 36]) is None


@pytest.mark.parametrize(("letters", "is_person"), [("ACGT", False), ("KLMP", True)])
def test_a_sequencing_index_names_nobody(letters, is_person):
    parts = [f"{a}{b}{letters}" for a in letters for b in letters]
    ids = [f"{part}-{n}" for part in parts for n in range(4)]
    assert bool(find_person_part(ids, [["a"] * 32 + ["b"] * 32])) == is_person
