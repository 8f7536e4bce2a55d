import csv
import json
import re
import tracemalloc

import biom
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.pipeline.export import tables
from cohort_audit.registry.sources import sha256_of
from tests.projects import Project, changed, decision, metadata_of, profiles_of


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as handle:
        return list(csv.reader(handle, dialect="excel-tab"))


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_export(folder, file_format):
    """The samples, and the profiles with features in rows."""
    if file_format == "parquet":
        long = pd.read_parquet(folder / "profiles.parquet")
        wide = long.pivot(index="feature", columns="sample-id", values="value").fillna(0)
        return pd.read_parquet(folder / "samples.parquet").set_index("sample-id"), wide
    if file_format == "biom":
        samples = pd.read_csv(folder / "metadata.tsv", sep="\t", skiprows=[1], index_col=0)
        return samples, biom.load_table(folder / "feature-table.biom").to_dataframe(dense=True)
    return (pd.read_csv(folder / name, sep="\t", index_col=0) for name in ("samples.tsv", "profiles.tsv"))


@pytest.fixture(scope="module")
def shared_ids(tmp_path_factory):
    """Both studies call their samples S1, S2, …; A has a stool sample, and N has no profiles."""
    project = Project(tmp_path_factory.mktemp("export") / "project")
    project.study("A", changed(metadata_of("S"), "S3", site="stool")).study("B", metadata_of("S"))
    return project.study("N", profiles=None, label="")


@pytest.mark.parametrize("file_format", ["tsv", "biom", "parquet"])
def test_each_format_holds_the_validated_data_and_nothing_else(shared_ids, file_format, monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_A_GROUP", 100)
    assert shared_ids.cli("export", "--format", file_format) == 0
    samples, profiles = read_export(shared_ids.folder / "export" / file_format, file_format)
    assert samples.index.is_unique and len(samples) == 11 + 12 + 12
    assert "A.S3" not in samples.index
    assert sorted(profiles.columns) == sorted(samples.index[samples["has_profile"]])
    assert samples.loc[["B.S1", "B.S2"], "label"].tolist() == ["case", "control"]
    for study in "AB":
        deposited = profiles_of(study, metadata_of("S"))
        for genus in ("Streptococcus", "Neisseria"):
            assert profiles.loc[genus, f"{study}.S7"] == deposited.loc[genus, "S7"]
    assert not (shared_ids.folder / "warehouse.duckdb").exists()


def test_hostile_text_meets_the_rules_of_qiime_and_makes_no_formula(project):
    ids = ["#1", "=1+1", "a b", "a_b", "a/b", "-7", "007", "7", 'q"t', "é", "A_B", "id"]
    metadata = metadata_of("A", id=ids, note=["=SUM(A1)", "@x", "tab\there", "+a"] * 3, z=[-1.5, 2] * 6)
    covariates = '[covariates]\nUnit.column = "note"\nsample_name.column = "note"\n"=z".column = "z"'
    assert project.study("1", metadata, end=covariates).cli("export", "--format", "biom") == 0
    header, types, *rows = rows_of(project.folder / "export/biom/metadata.tsv")
    names = [name.lower() for name in header]
    assert names[0] == "sample-id" and "sample_name" not in names and len(set(names)) == len(names)
    assert types[0] == "#q2:types" and types[header.index("sample")] == "categorical"
    assert len({row[0].lower() for row in rows}) == 12
    assert all(re.fullmatch(r"[A-Za-z][\w.-]*", row[0]) and len(row) == len(header) for row in rows)
    assert {row[header.index("'=z")] for row in rows} == {"-1.5", "2"}
    risky = {cell for row in (header, *rows) for cell in row if cell.startswith(("=", "+", "-", "@"))}
    assert risky == {"-1.5"}
    table = biom.load_table(project.folder / "export/biom/feature-table.biom")
    assert list(table.ids()) == [row[0] for row in rows]


@pytest.mark.parametrize("file_format", ["biom", "parquet"])
def test_a_sparse_table_is_never_made_dense(file_format, tmp_path):
    ids, features = (tuple(f"n{n}" for n in range(size)) for size in (2_000, 20_000))
    values = sparse.eye_array(len(ids), len(features), format="csr")
    tracemalloc.start()
    try:
        tables._WRITERS[file_format](
            pd.DataFrame({"sample-id": ids}), Profiles(ids, features, values), tmp_path
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(ids) * len(features) / 10


def test_genes_keep_their_gaps(project, capsys):
    project.write("audit.toml", 'name = "g"\ntarget = "t"\nsimulated = true\nfeatures.kind = "genes"\n')
    rng, genes = np.random.default_rng(0), [f"G{n}" for n in range(60)]
    for study, measured in (("A", genes), ("B", genes[1:])):
        values = pd.DataFrame(rng.normal(3, 2, (len(measured), 12)), measured, metadata_of(study)["id"])
        project.study(study, profiles=values)
    assert project.cli("export") == project.cli("export", "--format", "parquet") == 0
    samples, profiles = read_export(project.folder / "export/tsv", "tsv")
    assert set(samples["value_unit"]) == {"log2"}
    assert profiles.isna().sum().sum() == profiles.loc["G0"].isna().sum() == 12
    assert profiles.loc["G5", "B.B2"] == pytest.approx(values.loc["G5", "B2"])
    assert len(pd.read_parquet(project.folder / "export/parquet/profiles.parquet")) == 12 * (60 + 59)
    assert project.cli("export", "--format", "biom") == 2
    assert "tsv or parquet" in capsys.readouterr().err


def test_an_export_follows_the_inputs_and_a_broken_contract_writes_nothing(project, tmp_path, capsys):
    assert project.study("A").cli("check") == 0
    project.study("A", metadata_of("A", 14))
    assert project.cli("export", "--out", tmp_path / "out") == 0
    assert len(rows_of(tmp_path / "out/export/tsv/samples.tsv")) == 1 + 14
    before = tree(tmp_path / "out")
    project.study("A", changed(metadata_of("A"), "A1", group="unsure"))
    assert project.cli("export", "--out", tmp_path / "out") == 1
    assert "earlier export" in capsys.readouterr().err
    assert project.cli("export") == project.cli("export", "--ro-crate") == 1
    assert tree(tmp_path / "out") == before
    assert not list(project.folder.glob("*export*"))


def test_only_an_untouched_export_is_replaced(project, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "to"
    assert project.study("A").cli("export", "--to", folder) == 0
    before = tree(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(pd.DataFrame, "to_parquet", lambda self, path, **_: (path.touch(), path.mkdir()))
        assert project.cli("export", "--to", folder, "--format", "parquet") == 2
    assert tree(tmp_path) == before
    assert project.cli("export", "--to", folder, "--format", "parquet") == 0
    assert not (folder / "samples.tsv").exists()
    for name in ("notes.R", "samples.parquet"):
        (folder / name).write_text("mine")
        assert project.cli("export", "--to", folder) == 2
        assert name in capsys.readouterr().err and (folder / name).read_text() == "mine"
        (folder / name).unlink()
    assert project.cli("export", "--to", project.folder / "studies") == 2
    assert project.cli("export", "--to", project.folder / "audit.toml") == 2


@pytest.fixture(scope="module")
def crate(tmp_path_factory):
    """Everything that names a sample or a person holds `ZZ`."""
    project = Project(tmp_path_factory.mktemp("crate") / "project")
    subject, shared = 'subject = { column = "person" }', 'subject_namespace = "clinic"'
    first = changed(metadata_of("ZZA", person=[f"ZZP{n}" for n in range(12)]), "ZZA1", group="unsure")
    ruling = decision("label.unmapped", "exclude", ["ZZA1"]).replace("Checked", "ZZA1 was checked")
    project.study(
        "A", first, top=shared, fields=subject, end=ruling + decision("profile.site", "keep", ["ZZA2"])
    )
    second = metadata_of("ZZB", person=["ZZP2", *(f"ZZQ{n}" for n in range(11))])
    project.study("B", second, top=shared, fields=subject)
    third = metadata_of("ZZC")
    table = profiles_of("C", third)
    table["ZZC3"] = table["ZZC1"]
    for sample in table:
        table[[sample]].to_csv(project.folder / f"studies/{sample}.one.csv", index_label="taxon")
    project.study("C", third).edit("studies/C.toml", "C.counts.csv", "*.one.csv")
    project.append("audit.toml", 'model.estimator = "logistic"')
    assert project.cli("run", "--only", "pooled,loso", "--quick", "--jobs", 1) == 0
    assert project.cli("export", "--ro-crate", "--license", "https://spdx.org/licenses/MIT") == 0
    return project


def test_the_crate_names_no_sample_though_the_report_does(crate):
    report = json.loads((crate.folder / "reports/results.json").read_text("utf-8"))
    assert "ZZ" in json.dumps(report["findings"])
    files = tree(crate.folder / "export/ro-crate")
    assert [path.name for path, content in files.items() if b"ZZ" in content] == []
    stripped = json.loads(files[crate.folder / "export/ro-crate/reports/results.json"])
    assert stripped["analyses"] == report["analyses"] != []
    assert [group["count"] for group in stripped["findings"]] == [
        group["count"] for group in report["findings"]
    ]
    assert {file["sha256"] for file in stripped["inputs"]} == {file["sha256"] for file in report["inputs"]}


def test_the_crate_describes_each_of_its_files(crate):
    folder = crate.folder / "export/ro-crate"
    graph = json.loads((folder / "ro-crate-metadata.json").read_text("utf-8"))["@graph"]
    entities = {entity["@id"]: entity for entity in graph}
    software = entities["#cohort-audit"]
    assert f"cohort-audit {software['version']}" in (folder / software["url"]["@id"]).read_text("utf-8")
    descriptor = entities["ro-crate-metadata.json"]
    assert descriptor["conformsTo"] == {"@id": "https://w3id.org/ro/crate/1.1"}
    root = entities[descriptor["about"]["@id"]]
    assert root["@type"] == "Dataset" and root["name"] and root["datePublished"]
    assert "simulated" in root["description"] and "--quick" in root["description"]
    assert root["license"]["@id"] in entities
    parts = {folder / part["@id"]: entities[part["@id"]] for part in root["hasPart"]}
    assert set(parts) == {path for path in tree(folder) if not path.name.startswith((".", "ro-crate"))}
    assert all(entity["identifier"] == f"sha256:{sha256_of(path)}" for path, entity in parts.items())
    protocol = json.loads((folder / "protocol.json").read_text("utf-8"))["protocol"]
    assert protocol["model"]["estimator"] == "logistic" and sorted(protocol["sources"]) == ["A", "B", "C"]


def test_a_crate_needs_a_passing_run_of_the_present_inputs(project, capsys):
    project.study("A").append("audit.toml", 'model.estimator = "logistic"')
    assert project.cli("export", "--ro-crate") == 2
    assert project.cli("check") == project.cli("export", "--ro-crate") == 0
    assert "no model was fitted" in capsys.readouterr().out
    project.append("audit.toml", 'claims = [{ metric = "pooled/all/auc", value = "0.123" }]')
    assert project.cli("export", "--ro-crate") == 2
    assert "stale" in capsys.readouterr().err
    assert project.cli("run", "--only", "pooled", "--jobs", 1) == project.cli("export", "--ro-crate") == 1
    assert "claims.mismatch" in capsys.readouterr().err


def test_a_crate_gives_a_leading_warning_without_its_cells(project):
    project.study("A", metadata_of("A", 20, shelf=["ZZx", "ZZy"] * 10)).study("B")
    project.append("audit.toml", 'model.estimator = "logistic"')
    assert project.cli("run", "--only", "pooled", "--jobs", 1) == project.cli("export", "--ro-crate") == 0
    report = (project.folder / "export/ro-crate/reports/audit.md").read_text("utf-8")
    assert "**Warning.** label.confounded in A" in report and "ZZ" not in report
