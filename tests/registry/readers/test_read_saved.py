"""Public files as their authors saved them, and the troubled projects, against the values stated for them."""

import gzip
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.assemble import read_project
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.project_files import load_project
from cohort_audit.registry.readers import read_profiles, read_table
from tests.registry.readers.reading import profiles_in, source


@pytest.fixture
def file(real_data):
    return lambda pattern: source(next((real_data / "saved").glob(pattern)))


def profiles(file, **options):
    table = read_profiles(file, sample_ids=(), **options)
    assert not table.bad_cells
    return table


def column(file, name, **options):
    table = read_table(file, **options)
    return table.cells[table.columns.index(name)].tolist()


@pytest.mark.parametrize(("name", "reads"), [("phyloseq-with-*", 119_968), ("phyloseq-from-*", 119_980)])
def test_phyloseq_with_sequences(file, name, reads):
    table = profiles(file(name))
    assert (table.profiles.values.shape, table.totals.sum()) == ((19, 232), reads)
    assert sorted(column(file(name), "sample_id")) == sorted(table.profiles.samples)


def test_summarized_experiment(file):
    table = profiles(file("TB_hiv.rda"), kind="genes")
    assert (table.profiles.values.shape, table.totals.sum()) == ((31, 25_369), 744_526_591)
    assert Counter(column(file("TB_hiv.rda"), "Disease")) == {"tb_hiv": 15, "hiv_only": 16}


def test_expression_set(file):
    table = profiles(file("GSE6956C.rda"), kind="genes")
    assert (table.profiles.values.shape, table.value_unit) == ((16, 22_277), "log2")
    assert Counter(column(file("GSE6956C.rda"), "Group")) == {"d": 8, "c": 8}


def test_ensembl_counts_with_their_family_file_and_a_headerless_annotation(file):
    everyone = profiles(file("*_count_matrix*"), kind="genes", names=file("gene2name.txt"))
    assert (everyone.profiles.values.shape, everyone.names[0]) == ((38, 35_061), "TSPAN6")
    assert sorted(column(file("*.soft"), "title")) == sorted(everyone.profiles.samples)
    mothers = profiles(file("*.MB.csv.gz"), kind="genes")
    assert (mothers.profiles.values.shape, mothers.left_out) == ((21, 35_061), {"Infected": "metadata"})
    assert Counter(column(file("*.MB.csv.gz"), "Infected", key="")) == {"Control": 10, "Infected": 11}


def test_workbooks(file):
    assert len(column(file("Figure1A*"), "SampleID")) == 747
    long = profiles(file("Figure1B*"))
    assert (long.profiles.values.shape, long.names.count(""), long.value_unit) == (
        (496, 10),
        1,
        "proportions",
    )
    wide = profiles(file("FigureS1A*"), sheet="abundance matrix")
    assert wide.profiles.values.shape == (496, 72)
    rothia = pd.read_excel(file("Figure1B*").path, engine="openpyxl").query("Genus == 'g__Rothia'")
    expected = rothia.set_index("SampleID").loc[list(long.profiles.samples), ["Abundance"]]
    np.testing.assert_allclose(long.profiles.dense(["g__Rothia"]), expected)


def test_mothurs_labels_and_the_remedy(file, tmp_path):
    with pytest.raises(InputError, match=r'several distances, with the labels "unique", "0.00"'):
        profiles(file("esophagus*"))
    header, *rows = gzip.decompress(file("esophagus*").path.read_bytes()).decode().splitlines()
    kept = "\n".join([header, *(row for row in rows if row.startswith("0.01"))])
    assert profiles_in(tmp_path, kept).profiles.values.shape == (3, 145)


def test_metabolites(real_data):
    metabolites = source(real_data / "metabolites" / "mtb.tsv")
    assert profiles(metabolites, kind="measurements").profiles.values.shape == (240, 462)
    with pytest.raises(InputError, match=r'not taxa. Set kind = "measurements"'):
        profiles(metabolites)


@pytest.fixture
def cases():
    if not (folder := os.environ.get("COHORT_AUDIT_CASES")):
        pytest.skip("set COHORT_AUDIT_CASES to the folder of troubled projects")
    return Path(folder)


def study_in(folder):
    return read_project(load_project(folder), Inputs(folder, [])).studies[-1]


def test_rows_that_are_no_features(cases):
    ranked = study_in(cases / "all-ranks-with-rank-column").profiles
    truth = pd.read_csv(cases / "all-ranks-with-rank-column" / "truth.csv", index_col="sample")
    found = np.column_stack([ranked.totals, ranked.features.dense(["Bacteroides"])])
    assert found.tolist() == truth.loc[list(ranked.features.samples)].to_numpy().tolist()
    sized = study_in(cases / "row-of-library-sizes").profiles
    assert (sized.totals[0], len(sized.deposited.features)) == (13_411, 48)
    assert "disease" not in study_in(cases / "label-column-among-genes").profiles.deposited.features
    assert "Group" not in study_in(cases / "label-row-among-taxa").profiles.deposited.features
    pcl = study_in(cases / "metadata-rows-above-taxa")
    assert sorted(Counter(pcl.columns["diagnosis"]).values()) == [6, 6]
    assert "age" not in pcl.profiles.deposited.features
    assert "Prevotella" in study_in(cases / "kraken-with-gtdb-names").profiles.features.features


def test_units(cases):
    percent = study_in(cases / "whole-percent-signs").profiles
    assert (len(percent.totals), percent.value_unit) == (60, "percent")
    (message,) = study_in(cases / "huge-cell").bad_values.values()
    assert '"1e30"' in message


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("counts-among-percentages", '"SIMRUN2001" holds counts'),
        ("pathway-table-read-as-taxa", 'functions .* kind = "measurements"'),
        ("log10-read-as-log2", "A.profiles.csv: the scale is in doubt"),
    ],
)
def test_refusals(cases, case, message):
    with pytest.raises(InputError, match=message):
        study_in(cases / case)


def test_loose_files(cases):
    for path in (cases / "loose-files").glob("S*"):
        table = profiles(source(path))
        assert (table.profiles.samples, table.value_unit) == ((path.name[:2],), "percent")
        assert table.profiles.values.sum() == pytest.approx(100, abs=0.01)
    series = source(cases / "loose-files" / "geo-with-a-bare-cr.txt")
    assert (
        column(series, "geo_accession")
        == list(profiles(series, kind="genes").profiles.samples)
        == ["GSM1", "GSM2"]
    )
