"""Data is simulated unless a test takes `real_data`."""

import pytest

from cohort_audit.contracts.cells.numbers import CODE, IMPOSSIBLE, OTHER_UNIT, Cell, read_numbers
from tests.projects import decision, metadata_of

RULE = "metadata.implausible"


def read(heading, texts, covariate=None, decimal_comma=False):
    cells = [Cell(text, "", decimal_comma) for text in texts.split("|")]
    return {cell.text: number for cell, number in read_numbers(cells, heading, covariate).items()}


@pytest.mark.parametrize(
    ("heading", "texts", "doubts"),
    [
        ("age", "34|51|99|0|62|999|-9|415", {"999": CODE, "-9": CODE, "415": IMPOSSIBLE}),
        ("age", "3|5|8|99", {}),
        ("age", "12|48|96|118|125|60|140", {}),
        ("age", "-1.2|0.3|-0.4|1.1|0.8", {}),
        ("BMI", "22.1|31|24.5|245|0|27", {"245": IMPOSSIBLE, "0": IMPOSSIBLE}),
        ("BMI", "1|2|3|4", {}),
        ("height", "160|172|181|1.65|11", {"1.65": OTHER_UNIT, "11": IMPOSSIBLE}),
        ("HbA1c", "5.1|6.9|7.4|48", {"48": OTHER_UNIT}),
        ("glucose", "85|99|120|240", {}),
        ("crp", "1 mg/l|4 mg/l|7|0.3 mg/dl", {"0.3 mg/dl": OTHER_UNIT}),
        ("score", "0|4|12|30|99|-99", {"99": CODE, "-99": CODE}),
        ("score", "10|450|800|999|99|9", {}),
        ("change", "-9|-4|3|8|-1", {}),
        ("group", "-1|0|1", {}),
    ],
)
def test_doubts(heading, texts, doubts):
    assert {text: n.doubt for text, n in read(heading, texts).items() if n.doubt} == doubts


@pytest.mark.parametrize(
    ("heading", "texts", "decimal_comma", "values"),
    [
        ("age", "39 y|41|52 years|6 months|60-69", False, [39, 41, 52, 0.5]),
        ("age_months", "6|18", False, [0.5, 1.5]),
        ("birth", "1,755|975|12,300.5", False, [1755, 975, 12300.5]),
        ("birth", "1,755|975", True, [1755, 975]),
        ("stature", "1,755|1,8|2", False, [1.755, 1.8, 2]),
        ("stature", "1,755|2", True, [1.755, 2]),
        ("code", "3m|2b|7 %", False, [7]),
    ],
)
def test_values(heading, texts, decimal_comma, values):
    covariate = heading.removesuffix("_months")
    numbers = read(heading, texts, covariate, decimal_comma)
    assert [numbers[text].value for text in texts.split("|") if text in numbers] == values


def by_range(project, more="", end=""):
    metadata = metadata_of("A", 8, a1c=[7.1, 5.0, "7.8 %", 5.2, 8.0, 4.9, 999, -9])
    label = f'label = {{ column = "a1c", map = {{ ">=6.5" = "case", "<6.5" = "control"{more} }} }}'
    return project.study("A", metadata, None, label=label, end=end).review()


def test_a_code_never_becomes_a_diagnosis(project):
    found = by_range(project)
    assert (found.broken, found.flagged(RULE)) == ([RULE], ["A7", "A8"])
    assert [found.studies["A"].label(sample) for sample in ("A3", "A7", "A8")] == ["case", None, None]
    assert "999" not in found.messages(RULE)


def test_each_remedy_settles_it(project):
    assert by_range(project, ', 999 = "exclude", -9 = "control"').status(RULE) == "pass"
    found = by_range(project, end="[expect]\nsamples = 6\n" + decision(RULE, "exclude", ["*"]))
    assert (found.broken, found.excluded()) == ([], {"A7": RULE, "A8": RULE})


@pytest.mark.parametrize(("choice", "flagged"), [(">=18", ["A6"]), (">=18 <120", [])])
def test_a_code_is_not_selected_unseen(project, choice, flagged):
    metadata = metadata_of("A", 6, age=["39 y", 99, 12, 45, 50, 999])
    found = project.study("A", metadata, None, top=f'select = {{ age = "{choice}" }}').review()
    assert (found.broken, sorted(set(found.flagged(RULE)))) == ([RULE] if flagged else [], flagged)
    assert {"A1", "A2"} <= set(found.studies["A"].active)


def test_a_covariate_is_unknown_and_any_other_column_warns(project):
    metadata = metadata_of("A", 6, BMI=[22, 25, 31, 28, 24, 5868], Height=[160, 171, 158, 180, 165, 11])
    found = project.study("A", metadata, None).review()
    assert (found.broken, found.flagged(RULE)) == ([], ["A6", "A6"])
    assert found.studies["A"].value("bmi", "A6") is None


def test_ages_follow_their_column_of_units(project):
    metadata = metadata_of("A", 4, age=[730.5, 18, 2, 999], age_unit=["Day", "Month", "Year", "days"])
    found = project.study("A", metadata, None, end='[covariates]\nage = { column = "age" }').review()
    assert [found.studies["A"].value("age", f"A{n}") for n in (1, 2, 3, 4)] == ["2", "1.5", "2", "2.7351"]


def test_a_glob_takes_no_error_cell(project):
    odd = ["#REF!", "#DIV/0!", "#WERT!", "not done", "Not tested", "pending"]
    metadata = metadata_of("A", 8, group=[*odd, "T2D", "not diabetic"])
    label = 'label = { column = "group", map = { T2D = "case", "*" = "control" } }'
    found = project.study("A", metadata, None, label=label).review()
    assert found.flagged("label.unmapped") == [f"A{n}" for n in range(1, 7)]
    assert found.studies["A"].label("A8") == "control"


def test_a_published_height_of_eleven_centimetres(project, real_data):
    (file,) = real_data.glob("saved/Figure1A*")
    project.write("audit.toml", 'name = "test"\ntarget = "gestational diabetes"')
    study = f'id = "A"\nrole = "source"\nmetadata = [{{ file = "{file}", key = "SampleID" }}]'
    project.write("studies/A.toml", study)
    found = project.review().findings(RULE)
    assert [finding.message.split()[0] for finding in found] == ["BMI", "Height"]
    assert len({finding.sample for finding in found}) == 1
