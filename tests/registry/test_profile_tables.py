"""What a study file leaves out of its profile table, and the kind `measurements`. All data is simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.assemble import read_project
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.project_files import load_project
from tests.projects import metadata_of, profiles_of

METADATA = metadata_of("A")
IDS = METADATA["id"].tolist()


def profiles_read(project, table, kind="taxa", **study):
    project.append("audit.toml", f'[features]\nkind = "{kind}"')
    project.study("A", METADATA.assign(ill=[1, 0] * 6), table, **study)
    records = read_project(load_project(project.folder), Inputs(project.folder, []))
    return records.studies[0].profiles


def numbers(*names):
    return pd.DataFrame(np.random.default_rng(0).normal(9, 2, (len(names), 12)).round(2), names, IDS)


@pytest.mark.parametrize("turned", [False, True])
def test_ignored_rows_and_columns_are_neither_features_nor_reads(project, turned):
    counts = profiles_of("A", METADATA)
    table = pd.concat([counts, numbers("BOP_1", "BOP_2", "teeth [n]")]).assign(pooled=7.5)
    ignore = 'ignore = ["BOP_*", "Teeth [n]", "pooled"]'
    profiles = profiles_read(project, table.T if turned else table, under_profiles=ignore)
    assert profiles.deposited.features == tuple(counts.index)
    assert profiles.totals.tolist() == counts.sum()[list(profiles.deposited.samples)].tolist()


def test_an_entry_that_matches_nothing_is_refused(project):
    with pytest.raises(InputError, match=r'matches "teth" .* Did you mean "teeth"'):
        profiles_read(project, numbers("urea", "teeth"), "measurements", under_profiles='ignore = ["teth"]')


@pytest.mark.parametrize("kind", ["taxa", "genes", "measurements"])
def test_a_declared_column_is_never_a_feature(project, kind):
    table = numbers("Rothia", "Gemella").T.assign(ill=[1, 0] * 6)
    label = 'label = { column = "ill", map = { 1 = "case", 0 = "control" } }'
    assert profiles_read(project, table, kind, label=label).deposited.features == ("Rothia", "Gemella")


def test_measurements_keep_their_names_signs_and_gaps(project):
    table = numbers("gamma-Glu-2AB", "1,3-propanediol", "12", "twice", "twice", "never") - 9
    table.iloc[0, 0] = table.iloc[-1] = np.nan
    features = profiles_read(project, table, "measurements").features
    assert features.features == ("1,3-propanediol", "12", "gamma-Glu-2AB", "twice", "twice (2)")
    table.index = [*table.index[:4], "twice (2)", "never"]
    np.testing.assert_allclose(features.values, table.loc[list(features.features), list(features.samples)].T)


def test_humann_gives_community_rows_that_do_not_depend_on_depth(project):
    rows = {
        "UNMAPPED": 900,
        "PWY-1: a": 30,
        "PWY-1: a|g__G.s__G_a": 20,
        "PWY-1: a|unclassified": 4,
        "PWY-2": 10,
    }
    table = pd.DataFrame({f"{s}_Abundance": pd.Series(rows) * (n + 1.5) for n, s in enumerate(IDS)})
    features = profiles_read(project, table, "measurements").features
    assert features.features == ("PWY-1: a", "PWY-2")
    np.testing.assert_allclose(features.values, [[750_000, 250_000]] * 12)


def test_stacked_files_keep_every_row_of_a_repeated_gene(project):
    table = numbers("TP53", "CD4", "TP53", "IL6")
    for number, part in enumerate([table.iloc[:, :6], table.iloc[:, 6:]]):
        project.write(f"studies/part{number}.csv", part.to_csv(index_label="gene"))
    project.append("audit.toml", '[features]\nkind = "genes"')
    project.study("A", METADATA, table, under_profiles='scale = "log2"')
    project.edit("studies/A.toml", "A.counts.csv", "part*.csv")
    records = read_project(load_project(project.folder), Inputs(project.folder, []))
    deposited = records.studies[0].profiles.deposited
    np.testing.assert_allclose(deposited.values, table[list(deposited.samples)].T)
