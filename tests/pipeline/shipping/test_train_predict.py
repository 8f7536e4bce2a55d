"""`train` and `predict` from files to scores, on simulated data."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cohort_audit.pipeline.shipping.predict import DEPENDS, FAR, TRAINED_ON
from scripts.simulate_demo import GUT
from tests.pipeline.shipping.shipping import (
    Said,
    cli,
    predict,
    profiles_in,
    simulated_project,
    table_of,
    trained,
    transfer_ranks,
)
from tests.projects import Project, changed, metadata_of, with_stool


def shipped(tmp_path_factory, kind, run=None, **options):
    project = simulated_project(tmp_path_factory.mktemp(kind) / "project", kind, **options)
    project.model, project.said = trained(project, run)
    project.new = profiles_in(project, "X")
    return project


@pytest.fixture(scope="module")
def taxa(tmp_path_factory):
    return shipped(tmp_path_factory, "taxa", "pooled,transfer")


@pytest.fixture(scope="module")
def measurements(tmp_path_factory):
    return shipped(tmp_path_factory, "measurements", "transfer")


@pytest.fixture(scope="module")
def genes(tmp_path_factory):
    return shipped(tmp_path_factory, "genes", "signature", model='estimator = "logistic"\ntransform = "rank"')


def test_a_fresh_process_with_no_project_ranks_as_transfer_does(taxa, tmp_path):
    command = [sys.executable, "-m", "pipeline.audit", "predict", taxa.model, tmp_path / "X.csv"]
    taxa.new.to_csv(tmp_path / "X.csv")
    done = subprocess.run(command, capture_output=True, text=True)
    rows = Said(done.returncode, done.stdout, done.stderr).rows
    assert rows["score"].rank().to_dict() == transfer_ranks(taxa)
    assert list(rows.index) == list(taxa.new)
    assert "For research only" in done.stderr
    assert "SIMULATED" in done.stderr
    assert "Warning" not in done.stderr


def test_the_card_has_the_sources_and_verdicts_and_no_sample(taxa):
    text = taxa.model.read_text()
    content = json.loads(text)
    card = content["card"]
    assert [(s["study"], s["cases"], s["controls"]) for s in card["trained_on"]] == [
        ("A", 15, 15),
        ("B", 15, 15),
    ]
    hashes = dict(taxa.sql("SELECT name, sha256 FROM inputs"))
    assert card["trained_on"][0]["files"] == {name: hashes[name] for name in hashes if "/A." in name}
    verdicts = {(v["question"], v["cohort"], v["verdict"]) for v in card["verdicts"]}
    assert verdicts == set(taxa.sql("SELECT question, cohort, verdict FROM verdicts"))
    assert "Transfer to X: supported" in taxa.said
    assert "SRR" not in text
    assert content["accessions"] == sorted(content["accessions"])


def test_a_benchmark_has_no_say_and_changed_inputs_lose_the_verdicts(taxa, tmp_path):
    project = simulated_project(tmp_path / "project")
    (project.folder / "warehouse.duckdb").write_bytes((taxa.folder / "warehouse.duckdb").read_bytes())
    project.edit("studies/X.toml", 'T2D = "case", healthy = "control"', 'T2D = "control", healthy = "case"')
    path, said = trained(project)
    ours, theirs = json.loads(path.read_text()), json.loads(taxa.model.read_text())
    assert {name for name in ours if ours[name] != theirs[name]} == {"sha256", "card"}
    assert "no verdicts" in said
    assert "no verdicts" in predict(path, taxa.new, tmp_path).err
    looks = (project.folder / "audit.ledger").read_text().splitlines()
    assert [json.loads(look)["study"] for look in looks] == ["A", "B"]


def test_a_gut_model_of_noise_says_so_and_scores_no_saliva(taxa, tmp_path):
    project = simulated_project(tmp_path / "project", genera=GUT)
    for study in "ABX":
        metadata = pd.read_csv(project.folder / f"studies/{study}.csv")
        noise = table_of("taxa", np.random.default_rng(ord(study)), metadata.assign(group=""), genera=GUT)
        noise.to_csv(project.folder / f"studies/{study}.counts.csv", index_label="taxon")
    path, said = trained(project, "pooled")
    saliva = predict(path, taxa.new, tmp_path)
    assert "support nothing" in said
    assert "support nothing" in saliva.err
    assert saliva.rows["score"].isna().all()
    assert saliva.rows["note"].str.contains("for gut samples, and this looks like oral").all()
    stool = profiles_in(project, "X")
    # The site screen alone lets this pass, since stool tolerates Streptococcus.
    stool["cheek"] = np.where(stool.index == "Streptococcus", 9000, 1)
    rows = predict(path, stool, tmp_path).rows
    assert list(rows.index[rows["score"].isna()]) == ["cheek"]
    assert "looks like oral" in rows["note"]["cheek"]


def test_train_needs_the_contracts_and_sources(project):
    project.study("A", changed(metadata_of("A"), "A1", group="unheard of"))
    path = project.folder / "model.json"
    assert cli("train", path, project.folder).code == 1
    project.study("A", role="benchmark")
    said = cli("train", path, project.folder)
    assert (said.code, "No source study" in said.err, path.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("name", "message"), [("audit.toml", "not a model"), ("", "folder"), ("a/b", "no folder")]
)
def test_train_overwrites_only_a_model(taxa, name, message):
    said = cli("train", taxa.folder / name, taxa.folder)
    assert said.code == 2
    assert message in said.err


def test_a_score_of_taxa_depends_on_nothing_but_the_sample(taxa, tmp_path):
    whole = predict(taxa.model, taxa.new, tmp_path).rows["score"]
    one = taxa.new.iloc[::-1, [3]]
    assert predict(taxa.model, one[one.iloc[:, 0] > 0], tmp_path).rows["score"].item() == whole.iloc[3]
    respelled = (taxa.new / taxa.new.sum()).rename(index=lambda genus: f"k__Bacteria;g__{genus}").T
    said = predict(taxa.model, respelled, tmp_path, corner="id")
    assert said.rows["score"].to_dict() == pytest.approx(whole.to_dict())
    assert "Depth could not be checked" in said.err


def test_each_troubled_sample_has_its_reason_or_note(taxa, tmp_path):
    clean = predict(taxa.model, taxa.new, tmp_path).rows
    table = with_stool(taxa.new.assign(stool=0), "stool")
    table["shallow"] = table.iloc[:, 0] // 200
    table["negative"] = table.iloc[:, 0].mask(table.index == "Rothia", -5)
    table["odd"] = np.where(table.index == "Streptococcus", 9000, 0)
    table["=twice"] = table.iloc[:, 1]
    table["SRR10007_S1_L001"] = profiles_in(taxa, "A")["SRR10007"]
    rows = predict(taxa.model, pd.concat([table.fillna(0), table["=twice"]], axis=1), tmp_path).rows
    reasons = {
        "stool": "wrong site",
        "shallow": "too shallow",
        "negative": 'Rothia is "-5"',
        "'=twice": "repeated",
    }
    assert set(rows.index[rows["score"].isna()]) == set(reasons)
    assert all(reason in rows["note"][sample] for sample, reason in reasons.items())
    assert (rows["note"]["odd"], rows["note"]["SRR10007_S1_L001"]) == (FAR, TRAINED_ON)
    assert rows.loc[clean.index].equals(clean)
    assert set(clean["note"]) == {""}


def test_lacking_some_of_the_vocabulary_warns_and_too_much_is_refused(taxa, tmp_path):
    assert "lacks 12 of the model's 48 features" in predict(taxa.model, taxa.new[:36], tmp_path).err
    assert "lacks 1 of the model's" in predict(taxa.model, taxa.new[1:], tmp_path).err
    assert "lacks" not in predict(taxa.model, taxa.new, tmp_path).err
    said = predict(taxa.model, taxa.new[:8], tmp_path)
    assert (said.code, said.out) == (2, "")
    assert "too much of the vocabulary" in said.err


def test_one_poor_sample_is_scored_whether_or_not_its_zeros_are_listed(taxa, tmp_path):
    found = taxa.new.iloc[:, 0].nlargest(8).to_frame()
    padded = predict(taxa.model, found.reindex(taxa.new.index, fill_value=0), tmp_path)
    said = predict(taxa.model, found, tmp_path)
    assert said.rows["score"].notna().all() and said.rows.equals(padded.rows)
    assert "lacks 40 of the model's 48 features" in said.err
    renamed = found.set_axis([*(f"Novelia{letter}" for letter in "abcdefg"), found.index[-1]])
    assert "too much of the vocabulary" in predict(taxa.model, renamed, tmp_path).err


def test_files_are_stacked_and_ids_are_named_by_a_taxonomy(taxa, tmp_path):
    ids = pd.Index([f"ASV{number}" for number in range(len(taxa.new))], name="Feature ID")
    pd.Series("d__Bacteria; g__" + taxa.new.index, ids, name="Taxon").to_csv(tmp_path / "taxonomy.csv")
    files = [tmp_path / "1.csv", tmp_path / "2.csv"]
    taxa.new.set_axis(ids).iloc[:, :10].to_csv(files[0])
    taxa.new.set_axis(ids).iloc[:, 10:].to_csv(files[1])
    assert "--taxonomy" in cli("predict", taxa.model, *files).err
    rows = cli("predict", taxa.model, *files, "--taxonomy", tmp_path / "taxonomy.csv").rows
    assert rows.equals(predict(taxa.model, taxa.new, tmp_path).rows)
    assert "does not go with" in cli("predict", taxa.model, *files, "--scale", "log2").err


def test_a_model_of_ids_knows_what_they_stood_for(tmp_path):
    project = simulated_project(tmp_path / "project")
    project.edit("audit.toml", "[features]", '[features]\nrank = "feature"')
    for study in "ABX":
        table = profiles_in(project, study)
        table = table.assign(taxonomy="k__Bacteria;g__" + table.index).set_axis(
            [f"ASV{n}" for n in range(48)]
        )
        table.to_csv(project.folder / f"studies/{study}.counts.csv", index_label="OTU ID")
    path, _ = trained(project)
    assert predict(path, table, tmp_path, corner="OTU ID").rows["score"].notna().all()
    another_run = predict(path, table.set_axis(table.index[::-1]), tmp_path, corner="OTU ID")
    assert another_run.code == 2
    assert "shared ids differ" in another_run.err


def test_standardising_within_the_table_is_said_and_needs_enough_samples(measurements, tmp_path):
    for table in (measurements.new, measurements.new.T):
        said = predict(measurements.model, table, tmp_path, corner="id")
        assert said.rows["score"].rank().to_dict() == transfer_ranks(measurements)
    assert said.rows["note"].str.contains(DEPENDS).all()
    assert DEPENDS in said.err
    few = predict(measurements.model, measurements.new.iloc[:, :9], tmp_path)
    assert few.code == 2
    assert "at least 10 usable samples" in few.err


@pytest.mark.parametrize(("name", "pools", "noise"), [("Z", 1, 0.25), ("Z", 6, 0.25), ("QC_", 20, 0.3)])
def test_pools_move_no_score(measurements, tmp_path, name, pools, noise):
    table, rng = measurements.new, np.random.default_rng(0)
    pooled = {f"{name}{n}": table.mean(axis=1) * rng.lognormal(0, noise, len(table)) for n in range(pools)}
    alone, together = (predict(measurements.model, t, tmp_path).rows for t in (table, table.assign(**pooled)))
    assert together["score"][alone.index].tolist() == pytest.approx(alone["score"].tolist(), abs=1e-9)
    assert list(together.index[together["note"].str.contains("a pool")]) == list(pooled)


def test_a_site_that_is_named_like_a_pool_keeps_its_say(measurements, tmp_path):
    table = measurements.new.set_axis([f"{site}_{n}" for n in range(15) for site in ("QC", "ON")], axis=1)
    assert not predict(measurements.model, table, tmp_path).rows["note"].str.contains("a pool").any()


def test_a_sample_of_mostly_missing_values_gets_no_score(measurements, tmp_path):
    table = measurements.new.copy()
    table.iloc[5:, 0] = np.nan
    table.iloc[:5, 1] = np.nan
    rows = predict(measurements.model, table, tmp_path).rows
    assert list(rows.index[rows["score"].isna()]) == [table.columns[0]]


def test_ranked_genes_depend_on_others_only_through_the_choice_of_probes(genes, tmp_path):
    whole = predict(genes.model, genes.new, tmp_path, corner="gene")
    one = predict(genes.model, genes.new.iloc[:, :1], tmp_path, corner="gene")
    assert one.rows["score"].item() == whole.rows["score"].iloc[0]
    assert DEPENDS not in whole.out + whole.err
    probes = pd.concat([genes.new, genes.new[:3] + 0.5])
    assert predict(genes.model, probes, tmp_path, corner="gene").rows["note"].str.contains(DEPENDS).all()


def test_a_doubtful_scale_names_the_option_that_settles_it(genes, tmp_path):
    log10 = genes.new / np.log2(10)
    assert "Set --scale to" in predict(genes.model, log10, tmp_path, corner="gene").err
    rows = predict(genes.model, log10, tmp_path, "--scale", "log10", corner="gene").rows
    assert rows.equals(predict(genes.model, genes.new, tmp_path, corner="gene").rows)


def test_a_signatures_verdicts_are_not_the_models(genes):
    assert genes.sql("SELECT * FROM verdicts")
    assert "no verdicts" in genes.said


def test_an_outside_results_verdicts_are_not_the_models(tmp_path):
    project = simulated_project(tmp_path / "project")
    metadata = pd.read_csv(project.folder / "studies/X.csv")
    scores = 0.5 * (metadata["group"] == "T2D") + np.linspace(0, 0.4, len(metadata))
    pd.DataFrame({"sample": metadata["id"], "score": scores}).to_csv(
        project.folder / "theirs.csv", index=False
    )
    project.append("audit.toml", '[[results]]\nname = "theirs"\nfile = "theirs.csv"\ntrained_on = ["A", "B"]')
    _, said = trained(project, "review")
    assert project.sql("SELECT DISTINCT result FROM verdicts") == [("theirs",)]
    assert "no verdicts" in said


def test_a_catalogue_id_keeps_its_feature_under_another_label(tmp_path):
    project = simulated_project(tmp_path / "project")
    project.edit("audit.toml", "[features]", '[features]\nrank = "species"')

    def labelled(table, label):
        return table.set_axis([f"{label.format(g)} [meta_mOTU_v2_{n:04}]" for n, g in enumerate(table.index)])

    new = profiles_in(project, "X")
    for study in "ABX":
        labelled(profiles_in(project, study), "unknown {}").to_csv(
            project.folder / f"studies/{study}.counts.csv"
        )
    path, _ = trained(project)
    same, relabelled = (
        predict(path, labelled(new, name), tmp_path).rows for name in ("unknown {}", "{} sp.")
    )
    assert same["score"].notna().all()
    assert relabelled.equals(same)


def test_four_cancer_cohorts_rank_the_fifth_as_transfer_does(real_data, tmp_path):
    project = Project(tmp_path / "project", site=None)
    project.append("audit.toml", 'features.rank = "feature"\nmodel.estimator = "logistic"')
    table, taxonomy, metadata = (
        real_data / f"crc/wirbel_{name}.rda" for name in ("otu", "taxonomy", "sample")
    )
    for country in ("AT", "CN", "DE", "FR", "US"):
        lines = [
            f'id = "{country}"',
            f'role = "{"benchmark" if country == "US" else "source"}"',
            f'select.Study = "{country}-CRC"',
            f"metadata = [{{ file = '{metadata}', key = 'sample_id' }}]",
            f"profiles = {{ file = '{table}', taxonomy = '{taxonomy}' }}",
            'fields.label = { column = "Group", map = { CRC = "case", CTR = "control" } }',
        ]
        project.write(f"studies/{country}.toml", "\n".join(lines))
    path, _ = trained(project, "transfer")
    expected = transfer_ranks(project)
    scores = cli("predict", path, table, "--taxonomy", taxonomy).rows["score"]
    assert scores[list(expected)].rank().to_dict() == expected
    plaque = cli("predict", path, real_data / "periodontitis/PRJNA678453_species.csv")
    assert (plaque.code, "looks like oral" in plaque.err) == (2, True)
