"""Rows of units and of limits, and full-width digits. All data is simulated."""

import io

import numpy as np
import pandas as pd
import pytest

from cohort_audit.registry.readers import read_profiles, read_table
from tests.projects import decision, metadata_of
from tests.registry.readers.exports import AMOUNTS, IDS, NAMES, long, tsv
from tests.registry.readers.reading import dense, profiles_in, rows_of, source, table_in

PEOPLE = "id,group,age,bmi\nP01,case,41,22.5\nP02,control,52,30\nP03,case,63,27\n"
LAYOUTS = {
    "rows": tsv(AMOUNTS.T, "sample"),
    "columns": tsv(AMOUNTS, "name"),
    "long": tsv(long(AMOUNTS, "sample", "protein", "value")),
}
WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def under_header(text, row):
    return text.replace("\n", f"\n{row}\n", 1)


def measured(folder, text, ids=IDS):
    return profiles_in(folder, text, ids, kind="measurements")


def assert_is_clean(table):
    assert (list(table.profiles.samples), list(table.names), table.guessed) == (IDS, NAMES, 0)
    np.testing.assert_allclose(dense(table), AMOUNTS.T)


@pytest.mark.parametrize("unit", ["µM", "%", "10^9/L", "(ng/mL)", "-"])
@pytest.mark.parametrize("corner", ["", "Unit"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_row_of_units_is_no_profile_and_no_feature(tmp_path, layout, corner, unit):
    units = {"rows": [unit] * 11 + ["mg/dL"], "columns": [unit] * 8, "long": ["", unit]}[layout]
    table = measured(tmp_path, under_header(LAYOUTS[layout], "\t".join([corner, *units])))
    assert_is_clean(table)
    assert table.left_out == {"the row of units": "annotation"}


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("row", [",,years,kg/m2", "units,-,[years],", ",ill/well,years,index", ",,-,-"])
def test_a_row_of_units_is_no_sample(tmp_path, row, key):
    table = table_in(tmp_path, under_header(PEOPLE, row), key=key)
    assert (rows_of(table), table.rows.tolist()) == (rows_of(table_in(tmp_path, PEOPLE)), [3, 4, 5])


def test_a_row_of_units_is_no_sample_once_the_sheet_is_saved_with_types(tmp_path):
    sheet = pd.read_csv(io.StringIO(under_header(PEOPLE, ",,years,kg/m2")))
    table = table_in(tmp_path, sheet.to_parquet())
    assert (rows_of(table), table.rows.tolist()) == (rows_of(table_in(tmp_path, PEOPLE)), [2, 3, 4])


@pytest.mark.parametrize(
    "row", ["P00,case,years,", "A/B,,n/a,[Not Available]", ",,refused,", "M,,,", ",,7,kg"]
)
def test_a_sample_without_numbers_is_no_row_of_units(tmp_path, row):
    assert rows_of(table_in(tmp_path, under_header(PEOPLE, row)))[1] == row.split(",")


@pytest.mark.parametrize(("unit", "age"), [("years", "24"), ("(months)", "2")])
def test_ages_are_read_in_the_unit_under_their_heading(project, unit, age):
    project.study("A", profiles=None, end='[covariates]\nage = { column = "Age" }')
    rows = "".join(f"A{n},{'T2D' if n % 2 else 'healthy'},saliva,{23 + n}\n" for n in range(1, 13))
    project.write("studies/A.csv", f"id,group,site,age\n,,,{unit}\n{rows}")
    assert float(project.review().studies["A"].value("age", "A1")) == float(age)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["LOD", "LOD (calc.) 1028/1 [µM]", "ULOQ"])
def test_an_assays_limits_are_no_profile(tmp_path, name, turned):
    sheet = AMOUNTS.assign(**{name: AMOUNTS["P01"] / 2})
    table = measured(tmp_path, tsv(sheet.T if turned else sheet, "name"))
    assert_is_clean(table)
    assert table.left_out == {name: "annotation"}


@pytest.mark.parametrize(("name", "ids"), [("LOD", [*IDS, "LOD"]), ("Lodz", IDS)])
def test_a_sample_may_be_called_like_a_limit(tmp_path, name, ids):
    sheet = AMOUNTS.assign(**{name: AMOUNTS["P01"] / 2})
    assert measured(tmp_path, tsv(sheet, "name"), ids).profiles.samples == (*IDS, name)


@pytest.mark.parametrize("saved_as", ["csv", "xlsx", "parquet"])
def test_full_width_numbers_and_ids_are_read_as_plain_ones(tmp_path, saved_as):
    plain = AMOUNTS.T.rename_axis("sample").reset_index().astype(str)
    wide, path = plain.map(lambda cell: cell.translate(WIDE)), tmp_path / f"table.{saved_as}"
    {"csv": wide.to_csv, "xlsx": wide.to_excel, "parquet": wide.to_parquet}[saved_as](path, index=False)
    assert_is_clean(read_profiles(source(path), sample_ids=IDS, kind="measurements"))
    assert rows_of(read_table(source(path)))[1:] == plain.to_numpy().tolist()


def test_words_keep_their_full_width_digits(tmp_path):
    text = pd.DataFrame({"id": ["P01"], "group": ["２型糖尿病"], "reads": ["１，２００"]}).to_csv(index=False)
    assert rows_of(table_in(tmp_path, text))[1] == ["P01", "２型糖尿病", "1,200"]


def test_a_cell_like_mwtabs_end_mark_does_not_end_the_table(tmp_path):
    table = table_in(tmp_path, "id,visit\nP01,BASELINE\nP02,STUDY_END\nP03,BASELINE\n")
    assert table.cells[0].tolist() == ["P01", "P02", "P03"]


def test_a_study_file_may_write_its_cells_in_full_width_too(project):
    metadata = metadata_of("Ａ", group=["１", "２"] * 6, visit=["１"] * 11 + ["２"])
    metadata["id"] = metadata["id"].str.translate(WIDE)
    label = 'label = { column = "group", map = { "１" = "case", "２" = "control" } }'
    dropped = decision("label.conflict", "exclude", ["Ａ１"])
    found = project.study(
        "A", metadata, None, top='select = { visit = "１" }', label=label, end=dropped
    ).review()
    assert (found.broken, found.excluded()) == ([], {"A1": "label.conflict", "A12": "identity.not_selected"})
