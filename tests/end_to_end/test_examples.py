"""The real examples, on the public data sets."""

import runpy
import shutil
from bisect import bisect
from pathlib import Path

import pytest

from cohort_audit.pipeline.audit import main
from tests.projects import query_warehouse

EXAMPLES = Path(__file__).parents[2] / "examples"
AUC = (
    "SELECT value, low, high FROM metrics WHERE concat_ws('/', analysis, cohort, metric, variant) = '{}/auc/'"
)
SUBGROUPS_MEASURED = """
    SELECT variant, sum(n), sum(n) FILTER (metric = 'sensitivity') FROM metrics
    WHERE analysis = 'subgroups' AND cohort = 'NHANES' AND metric IN ('sensitivity', 'specificity')
    GROUP BY variant"""
COVARIATES_EXCLUDED = """
    SELECT field, value, label = 'case' FROM samples JOIN evidence USING (study, sample)
    WHERE study = 'NHANES' AND status = 'excluded' AND reads IS NOT NULL AND label IS NOT NULL
    AND field IN ('age', 'sex', 'ethnicity')"""
AGE_BINS = ["age<40", "40<=age<55", "55<=age<65", "age>=65"]
# People and cases among the 9,683 with a label and a profile, counted from the public files with pandas.
NHANES_SUBGROUPS = {
    "sex=male": (4868, 425),
    "sex=female": (4815, 405),
    "age<40": (5079, 78),
    "40<=age<55": (2471, 260),
    "55<=age<65": (1523, 329),
    "age>=65": (610, 163),
    "ethnicity=mexican american": (1688, 159),
    "ethnicity=other hispanic": (984, 100),
    "ethnicity=non-hispanic white": (3490, 219),
    "ethnicity=non-hispanic black": (2340, 265),
    "ethnicity=other or multiracial": (1181, 87),
}


@pytest.fixture
def example(tmp_path):
    def copied(name):
        return shutil.copytree(
            EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("*.duckdb", "*.ledger")
        )

    return copied


def test_oral_diabetes(example, real_data):
    folder = example("oral-diabetes")
    assert (
        main([str(folder), "--mirror", str(real_data), "--only", "pooled,transfer,subgroups", "--quick"]) == 0
    )

    def sql(query):
        return query_warehouse(folder, query)

    by_label = """SELECT study, count(*) FILTER (label = 'case'), count(*) FILTER (label = 'control')
                  FROM samples WHERE reads IS NOT NULL GROUP BY study ORDER BY study"""
    assert sql(by_label) == [("NHANES", 830, 8853), ("PRJNA1240053", 40, 20)]
    excluded = dict(sql("SELECT rule, count(*) FROM exclusions GROUP BY rule"))
    assert (excluded["label.excluded"], excluded["profile.depth"]) == (164, 152)
    assert sql(
        "SELECT file, source_row, raw_value FROM evidence WHERE sample = '51624' AND field = 'label'"
    ) == [("DIQ_F.xpt", 1, "2")]
    assert sql("FROM study_links") == sql("FROM findings WHERE rule = 'decisions.stale'") == []
    assert sql(AUC.format("pooled/all"))[0][0] == pytest.approx(0.69, abs=0.02)
    [(_, low, high)] = sql(AUC.format("transfer/PRJNA1240053"))
    assert low < 0.54 < high  # the score of a plain pandas and CatBoost script, with genera as spelled

    sizes = {name: (n, cases) for name, n, cases in sql(SUBGROUPS_MEASURED)}
    for field, value, is_case in sql(COVARIATES_EXCLUDED):
        name = AGE_BINS[bisect([40, 55, 65], float(value))] if field == "age" else f"{field}={value}"
        sizes[name] = (sizes[name][0] + 1, sizes[name][1] + is_case)
    assert {name.casefold(): size for name, size in sizes.items()} == NHANES_SUBGROUPS


def test_periodontitis(example, real_data):
    folder = example("periodontitis")
    with (folder / "audit.toml").open("a") as project:
        project.write('[model]\nestimator = "logistic"\n')
    assert main([str(folder), "--mirror", str(real_data), "--only", "loso", "--quick"]) == 0
    assert query_warehouse(folder, AUC.format("loso/macro"))[0][0] == pytest.approx(0.81, abs=0.05)
    assert query_warehouse(folder, "FROM study_links") == []

    study = folder / "studies/PRJNA678453.toml"
    study.write_text(study.read_text().replace("\nsubject =", "\n# subject ="))
    assert main(["check", str(folder), "--mirror", str(real_data)]) == 0
    assert query_warehouse(folder, "SELECT study FROM findings WHERE rule = 'identity.repeats'") == [
        ("PRJNA678453",)
    ]


def test_periodontitis_review(example, real_data, monkeypatch):
    folder = example("periodontitis")
    with (folder / "audit.toml").open("a") as project:
        project.write('[model]\nestimator = "logistic"\n')
    monkeypatch.setattr("sys.argv", ["review.py", "--mirror", str(real_data)])
    runpy.run_path(str(folder / "review.py"))
    signal = "SELECT verdict FROM verdicts WHERE question = 'signal'"
    assert query_warehouse(folder / "reviews/random-folds", signal) == [("withheld",)]
    assert query_warehouse(folder / "reviews/by-person", signal) == [("supported",)]


def test_ibd(example, real_data):
    folder = example("ibd")
    assert main(["check", str(folder), "--mirror", str(real_data)]) == 0
    links = query_warehouse(folder, "SELECT study_a, study_b, shared FROM study_links")
    assert links == [("Morgan", "OSCCAR", 80), ("Morgan", "PRISM", 16)]
    sides = """SELECT contrast, count(*) FILTER (label = 'case'), count(*) FILTER (label = 'control')
               FROM validated.contrast_samples GROUP BY ALL"""
    readme = " ".join((folder / "README.md").read_text("utf-8").split())
    assert sum("{} {}/{} ".format(*row) in readme for row in query_warehouse(folder, sides)) == 6
