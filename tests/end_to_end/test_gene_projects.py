"""Gene projects from files to reports, through the command line."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.declarations.decisions import UNSTATED_REASON
from cohort_audit.pipeline.audit import main

ROOT = Path(__file__).parents[2]
GENES = 'name = "genes"\ntarget = "disease"\n[features]\nkind = "genes"\n'
GSE12021 = """
id = "GSE12021"
role = "source"
[[metadata]]
file = "GSE12021_labels.csv"
key = "Sample"
[profiles]
file = "GSE12021.txt"
[fields]
accession = { column = "Sample" }
label = { column = "Condition", map = { "Healthy" = "control", "R*" = "case" } }
"""
GSE173078 = """
id = "GSE173078"
role = "benchmark"
[[metadata]]
file = "GSE173078_columns.tsv"
key = "column"
[[metadata]]
file = "GSE173078_SraRunTable.csv"
key = "Run"
on = "run"
[profiles]
file = "GSE173078_rnaseq_raw_counts.txt"
[fields]
accession = { column = "gsm" }
label.column = "PHENOTYPE"
label.map = { periodontitis = "case", healthy = "control", gingivitis = "exclude" }
[covariates]
sex = { column = "sex" }
"""
# The twenty largest changes in the periodontitis paper's Table 2.
PAPER_UP = (
    "LOC102725526 IGHD IGHV3-23 IGHV4-31 CKAP2 IGHM IGLJ3 POU2AF1 BMS1P20 TNFRSF17 IGLL5 FAM46C MLIP FAM30A "
    "IGKV1OR2-108 SPAG4 CXCL6 MZB1"
)
PAPER_DOWN = "DSC1 AADACL2"


@pytest.fixture
def sql(capsys):
    def rows(project, query):
        capsys.readouterr()
        assert main(["sql", query, str(project), "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return rows


@pytest.fixture
def metrics(sql):
    def by_key(project):
        query = "SELECT concat_ws('/', cohort, metric, nullif(variant, '')) AS name, * FROM metrics"
        return {row["name"]: row for row in sql(project, query)}

    return by_key


@pytest.fixture
def arthritis(tmp_path):
    generated = shutil.ignore_patterns("reports", "warehouse.duckdb*", "audit.ledger")
    return Path(shutil.copytree(ROOT / "examples/arthritis", tmp_path / "arthritis", ignore=generated))


def add_study(project, name, text, real_data):
    (project / "studies").mkdir(exist_ok=True)
    (project / f"studies/{name}.toml").write_text(text)
    for file in (real_data / "geo").glob(f"{name}*"):
        shutil.copyfile(file, project / "studies" / file.name)


def run(project, real_data):
    return main([str(project), "--mirror", str(real_data), "--only", "signature"])


def test_the_example_gives_the_reference_values(arthritis, real_data, sql, metrics, capsys):
    assert run(arthritis, real_data) == 0
    found = metrics(arthritis)
    assert (found["all/genes_passing"]["value"], found["all/genes_passing"]["n"]) == (1050, 12495)
    assert sql(arthritis, "SELECT count(*) AS n, count_if(direction = 1) AS up FROM signature") == [
        {"n": 200, "up": 126}
    ]
    assert found["all/auc/apparent"]["value"] == 1
    assert found["GSE55457/auc"]["value"] == pytest.approx(0.908, abs=0.001)
    assert found["GSE55457/auc/logistic"]["value"] == pytest.approx(0.915, abs=0.001)
    assert "link lifted" in found["GSE55457/auc"]["note"]
    assert sql(arthritis, "SELECT DISTINCT study FROM fit_samples WHERE purpose <> 'test'") == [
        {"study": "GSE55235"}
    ]
    assert main(["explain", "signature/GSE55457/auc", str(arthritis)]) == 0
    assert re.search(r"Features ranked on\s+GSE55235: 20 samples", capsys.readouterr().out)
    assert main(["explain", "signature/all/auc", str(arthritis)]) == 0
    assert not re.search(r"GSE55457: \d+ samples", capsys.readouterr().out)


def test_without_its_decision_the_example_is_one_publication(arthritis, real_data, capsys):
    (arthritis / "audit.toml").write_text(GENES)
    assert run(arthritis, real_data) == 1
    assert 'studies = ["GSE55235", "GSE55457"]' in capsys.readouterr().out


def test_arrays_deposited_twice_are_linked_and_left_out(arthritis, real_data, sql, metrics):
    add_study(arthritis, "GSE12021", GSE12021, real_data)
    assert run(arthritis, real_data) == 0
    links = "SELECT study_a, study_b, count(*) AS pairs, count(DISTINCT sample_a) AS arrays FROM sample_links"
    assert sql(arthritis, f"{links} GROUP BY ALL") == [
        {"study_a": "GSE12021", "study_b": "GSE55457", "pairs": 21, "arrays": 21}
    ]
    teachers = "SELECT DISTINCT study FROM fit_samples WHERE scope = 'external' AND purpose <> 'test'"
    assert sql(arthritis, teachers) == [{"study": "GSE55235"}]
    found = metrics(arthritis)
    assert found["GSE55457/auc"]["value"] == pytest.approx(0.908, abs=0.001)
    assert found["all/auc"]["n"] == 41


def test_a_source_that_the_benchmark_repeats_stops_the_run_until_the_offer_is_taken(
    arthritis, real_data, sql, metrics, capsys
):
    (arthritis / "audit.toml").write_text(GENES)
    (arthritis / "studies/GSE55235.toml").unlink()
    add_study(arthritis, "GSE12021", GSE12021, real_data)
    assert run(arthritis, real_data) == 1
    offer = re.search(r"\[\[decisions\]\].*?reason = .*?\n", capsys.readouterr().out, re.DOTALL)[0]
    assert sql(arthritis, "SELECT DISTINCT rule FROM findings WHERE severity = 'error'") == [
        {"rule": "independence.leak"}
    ]
    assert not metrics(arthritis)

    with (arthritis / "studies/GSE55457.toml").open("a") as study:
        study.write(offer.replace(UNSTATED_REASON, "These arrays are also in GSE12021."))
    assert run(arthritis, real_data) == 0
    scored = sql(arthritis, "SELECT DISTINCT sample FROM predictions WHERE study = 'GSE55457'")
    dropped = tomllib.loads(offer)["decisions"][0]["samples"]
    assert len(dropped) == 21
    assert len(scored) == 2
    assert not {row["sample"] for row in scored} & set(dropped)


def test_the_papers_top_genes_on_its_rna_seq_cohort(tmp_path, real_data, sql, metrics):
    (tmp_path / "audit.toml").write_text(GENES + 'signature = "top20.csv"\n')
    rows = [f"{gene},up" for gene in PAPER_UP.split()] + [f"{gene},down" for gene in PAPER_DOWN.split()]
    (tmp_path / "top20.csv").write_text("\n".join(["gene,direction", *rows]))
    add_study(tmp_path, "GSE173078", GSE173078, real_data)
    assert run(tmp_path, real_data) == 0
    found = metrics(tmp_path)
    assert found["GSE173078/auc"]["value"] == pytest.approx(0.778, abs=0.001)
    assert (found["GSE173078/auc"]["n"], found["GSE173078/genes_absent"]["value"]) == (24, 7)
    assert sql(tmp_path, "SELECT rule, count(*) AS n FROM exclusions GROUP BY ALL") == [
        {"rule": "label.excluded", "n": 12}
    ]
    flagged = sql(tmp_path, "SELECT sample FROM findings WHERE rule = 'profile.sex' ORDER BY ALL")
    assert flagged == [{"sample": "AC024"}, {"sample": "AC032"}]
    assert "lacks 7 of the 20 signature genes" in (tmp_path / "reports/audit.md").read_text("utf-8")


def simulated_study(project, name, role, values, labels):
    samples = [f"{name}{index:03d}" for index in range(len(labels))]
    genes = pd.Index([f"GENE{index}" for index in range(values.shape[1])], name="gene")
    folder = project / "studies"
    folder.mkdir(exist_ok=True)
    pd.DataFrame(values.T, genes, samples).to_csv(folder / f"{name}.tsv", sep="\t", float_format="%.4f")
    table = pd.DataFrame({"id": samples, "group": np.where(labels, "case", "control")})
    table.to_csv(folder / f"{name}.csv", index=False)
    (folder / f"{name}.toml").write_text(
        f'id = "{name}"\nrole = "{role}"\n[[metadata]]\nfile = "{name}.csv"\nkey = "id"\n'
        f'[profiles]\nfile = "{name}.tsv"\n[fields]\nlabel = {{ column = "group" }}\n'
    )


def test_noise_fools_only_the_optimistic_cross_validation(tmp_path, sql, metrics):
    rng = np.random.default_rng(0)
    for name, role in (("A", "source"), ("B", "benchmark")):
        simulated_study(tmp_path, name, role, rng.normal(8, 1, (100, 2000)), np.arange(100) < 50)
    settings = f"simulated = true\n{GENES}"
    (tmp_path / "audit.toml").write_text(f"{settings}[analyses.signature]\nfdr = 1\nlog2_fold_change = 0\n")
    assert main([str(tmp_path), "--only", "signature"]) == 0
    found = metrics(tmp_path)
    assert found["all/genes"]["value"] == 200
    assert found["all/auc"]["low"] < 0.5 < found["all/auc"]["high"]
    assert found["all/auc/optimistic"]["low"] > 0.9

    (tmp_path / "audit.toml").write_text(settings)
    assert main([str(tmp_path), "--only", "signature"]) == 0
    assert not [key for key in metrics(tmp_path) if key.startswith("B/auc")]
    assert sql(tmp_path, "SELECT * FROM signature WHERE gene LIKE 'G%'") == []
    assert "The signature is empty" in (tmp_path / "reports/audit.html").read_text("utf-8")


def test_a_benchmark_that_holds_the_renormalised_source_is_scored_on_the_rest(tmp_path, metrics, capsys):
    rng = np.random.default_rng(1)
    labels = np.arange(60) % 2 == 0
    values = rng.normal(8, 1.5, 1000) + rng.normal(0, 0.5, (60, 1000))
    values[labels, :30] += 2
    renormalised = 1.1 * values + rng.normal(0, 0.3, 1000) + rng.normal(0, 0.05, values.shape)
    simulated_study(tmp_path, "A", "source", values[:40], labels[:40])
    simulated_study(tmp_path, "B", "benchmark", renormalised, labels)
    (tmp_path / "audit.toml").write_text(f"simulated = true\n{GENES}")
    assert main([str(tmp_path)]) == 1
    offer = re.search(r"\[\[decisions\]\].*?reason = .*?\n", capsys.readouterr().out, re.DOTALL)[0]
    with (tmp_path / "studies/B.toml").open("a") as study:
        study.write(offer.replace(UNSTATED_REASON, "Also in A."))
    assert main([str(tmp_path), "--only", "signature"]) == 0
    found = metrics(tmp_path)["B/auc"]
    assert (found["n"], found["value"]) == (20, 1)


def test_sex_is_screened_outside_the_comparison_but_not_after_a_decision(tmp_path, sql):
    male = np.arange(24) % 2 == 0
    simulated_study(
        tmp_path, "A", "source", np.random.default_rng(2).normal(8, 1, (24, 300)), np.arange(24) < 12
    )
    folder = tmp_path / "studies"
    with (folder / "A.tsv").open("a") as table:
        for gene, on in (("XIST", ~male), ("RPS4Y1", male), ("DDX3Y", male)):
            print(gene, *np.random.default_rng(3).normal(np.where(on, 11.5, 3.5), 0.4), sep="\t", file=table)
    people = pd.read_csv(folder / "A.csv").assign(sex=np.where(male, "male", "female"))
    people.loc[[0, 2], "sex"] = "female"
    people.loc[[0, 4], "group"] = "exclude"
    people.to_csv(folder / "A.csv", index=False)
    with (folder / "A.toml").open("a") as study:
        study.write('[covariates]\nsex = { column = "sex" }\n[[decisions]]\nrule = "profile.sex"\n')
        study.write('samples = ["A002"]\naction = "exclude"\nreason = "Swapped."\n')
    (tmp_path / "audit.toml").write_text(f"simulated = true\n{GENES}")
    assert main(["check", str(tmp_path)]) == 0
    assert sql(tmp_path, "SELECT sample FROM findings WHERE rule = 'profile.sex'") == [{"sample": "A000"}]
