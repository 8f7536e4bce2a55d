"""Small simulated projects, each with one kind of trouble, from the folder that COHORT_AUDIT_CASES names."""

import os
from pathlib import Path

import pytest

from cohort_audit.pipeline.audit import main
from tests.projects import query_warehouse

VALIDATED = "(SELECT count(*) FROM validated.samples)"
ERRORS = "SELECT rule, sample FROM findings WHERE severity = 'error'"
SHAPE = "SELECT count(DISTINCT sample), count(DISTINCT feature) FROM validated.profiles"
UNITS = """SELECT count(*), count(DISTINCT unit), EXISTS (FROM findings WHERE rule = 'identity.clusters')
           FROM validated.samples"""
OUTCOMES = {
    "runs-listed-in-one-cell": (0, "SELECT study_a, study_b, shared FROM study_links", [("A", "B", 2)]),
    "same-ids-in-unrelated-studies": (0, f"SELECT {VALIDATED}, count(*) FROM study_links", [(24, 0)]),
    "row-pasted-twice": (1, ERRORS, [("identity.duplicate_key", "A3")]),
    "site-against-subsite": (1, ERRORS, [("specimen.conflict", "A4"), ("specimen.conflict", "A5")]),
    "ids-rewritten-by-r": (1, f"{ERRORS} AND message LIKE '%\"1-a\"%'", [("identity.no_metadata", "X1.a")]),
    "ids-that-look-like-numbers": (
        0,
        "SELECT string_agg(sample, ' ' ORDER BY sample) FROM validated.samples",
        [("0 00 007 1-2 1.1 1.10 12000 12e3 7 NA None TRUE",)],
    ),
    "control-spelled-none": (
        0,
        """SELECT coalesce(label, rule), count(*) FROM samples LEFT JOIN exclusions USING (sample)
           GROUP BY 1 ORDER BY 1""",
        [("case", 6), ("control", 5), ("label.excluded", 1)],
    ),
    "published-count-differs": (
        0,
        f"SELECT {VALIDATED}, message FROM findings WHERE rule = 'counts.published'",
        [(12, "6 cases deposited, 5 published in paper")],
    ),
    "one-genus-many-spellings": (
        0,
        "SELECT count(DISTINCT feature), count(DISTINCT (study, feature)) FROM validated.profiles",
        [(25, 50)],
    ),
    "saved-by-european-excel": (
        0,
        f"""SELECT {VALIDATED}, alias, (SELECT number FROM covariates WHERE sample = 'A1')
            FROM samples WHERE sample = 'A2'""",
        [(12, "São Paulo", 41.5)],
    ),
    "kit-contaminants-follow-label": (
        1,
        f"{ERRORS} AND message LIKE 'extraction_kit_lot %'",
        [("label.batch", None)],
    ),
    "normalised-with-the-label": (1, f"SELECT DISTINCT rule FROM ({ERRORS})", [("profile.leak",)]),
    "cases-and-controls-in-two-tables": (1, f"SELECT DISTINCT rule FROM ({ERRORS})", [("label.batch",)]),
    "cleaned-with-the-label": (1, f"SELECT DISTINCT rule FROM ({ERRORS})", [("profile.leak",)]),
    "smote-rows-saved-as-samples": (
        1,
        f"SELECT rule, count(*) > 50 FROM ({ERRORS}) GROUP BY 1",
        [("profile.leak", True)],
    ),
    "colon-tumours-taken-for-mouth": (
        0,
        "SELECT DISTINCT severity FROM findings WHERE rule = 'profile.site'",
        [("warning",)],
    ),
    "one-study-labels-reversed": (0, "SELECT study FROM findings WHERE rule = 'label.reversed'", [("D",)]),
    "gene-names-off-by-one": (
        1,
        "SELECT DISTINCT rule, study FROM findings WHERE severity = 'error'",
        [("profile.misaligned", "B")],
    ),
    "mock-community-filed-as-stool": (1, ERRORS, [("profile.site", "A5")]),
    "host-reads-pass-for-depth": (
        0,
        "SELECT rule, sample FROM exclusions ORDER BY sample",
        [("profile.depth", "A1"), ("profile.depth", "A3")],
    ),
    "repeats-with-no-subject": (0, UNITS, [(120, 30, True)]),
    "relatives-across-folds": (0, UNITS, [(72, 24, True)]),
    "households-with-both-labels": (0, UNITS, [(72, 36, False)]),
    "missing-code-becomes-a-diagnosis": (
        1,
        """SELECT severity, string_agg(sample, ' ' ORDER BY sample),
                  count(number) FILTER (severity = 'warning')
           FROM findings LEFT JOIN covariates USING (study, sample)
           WHERE rule = 'metadata.implausible' GROUP BY 1 ORDER BY 1""",
        [("error", "A2 A3 A6 A7", 0), ("warning", "A10 A4 A9", 0)],
    ),
    "error-cells-become-controls": (
        1,
        "SELECT label, count(*) FROM samples WHERE status = 'blocked' GROUP BY 1",
        [(None, 6)],
    ),
    "maxquant-protein-groups": (0, SHAPE, [(24, 76)]),
    "metabolights-maf": (0, f"{SHAPE} JOIN covariates USING (sample) WHERE name = 'sex'", [(60, 60)]),
    "olink-controls-on-every-plate": (0, f"SELECT {VALIDATED}", [(24,)]),
    "olink-long-export": (0, SHAPE, [(30, 40)]),
    "one-sheet-markers-as-confounders": (
        0,
        "SELECT count(DISTINCT feature), (SELECT count(*) FROM findings) FROM validated.profiles",
        [(40, 0)],
    ),
    "workbench-mwtab": (0, SHAPE, [(24, 30)]),
    "age-in-three-units": (0, "SELECT count(number), max(number) FROM covariates", [(36, 3)]),
    "ages-with-a-unit": (
        0,
        "SELECT count(number), max(number) FILTER (sample = 'SIMRUN2001') FROM covariates WHERE name = 'age'",
        [(60, 39)],
    ),
}


@pytest.fixture
def cases():
    if not os.environ.get("COHORT_AUDIT_CASES"):
        pytest.skip("set COHORT_AUDIT_CASES to the folder of troubled projects")
    return Path(os.environ["COHORT_AUDIT_CASES"])


@pytest.mark.parametrize("name", OUTCOMES)
def test_case(cases, tmp_path, name):
    code, query, rows = OUTCOMES[name]
    assert main(["check", str(cases / name), "--out", str(tmp_path)]) == code
    assert query_warehouse(tmp_path, query) == rows


def test_add_takes_no_protein_for_the_key_and_no_title_for_the_specimen(cases, tmp_path, capsys):
    sheet, folder = str(cases / "table-without-ids/data.csv"), cases / "paper-title-drafted-as-specimen"
    options = ["--id", "B", "--project", str(tmp_path)]
    assert main(["add", sheet, sheet, *options]) == 2
    assert "no column names the samples" in capsys.readouterr().err
    assert main(["add", str(folder / "meta.csv"), str(folder / "plasma.csv"), *options]) == 0
    assert "specimen: no column names it" in capsys.readouterr().out


def test_a_row_cut_short_writes_nothing(cases, tmp_path, capsys):
    assert main(["check", str(cases / "row-cut-short"), "--out", str(tmp_path)]) == 2
    message = capsys.readouterr().err
    assert "A.profiles.csv" in message and "line 5" in message
    assert not list(tmp_path.iterdir())
