"""Arrays are simulated unless a test takes `real_data`."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.duplicate_data import copies, genes, geo
from benchmarks.duplicate_people import screened
from cohort_audit.contracts.graph import Bar

GENES = 1500


def tissue(count):
    """Genes in rows: a common level, shared patterns and something personal."""
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(GENES, 10)) * np.geomspace(0.5, 0.05, 10) @ rng.normal(size=(10, count))
    values = rng.normal(7, 2, (GENES, 1)) + patterns + rng.normal(0, 0.25, (GENES, count))
    return pd.DataFrame(values).add_prefix("G", axis=0).add_prefix("S", axis=1)


def noisy(table, deviation):
    return table + np.random.default_rng(1).normal(0, deviation, table.shape)


def z_scored(table):
    return table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0)


def linked(**tables):
    found = copies({name: genes(table) for name, table in tables.items()}, as_logs=True)
    return set(zip(found["sample_a"], found["sample_b"], strict=True))


def themselves(names):
    return {(name, name) for name in names}


@pytest.mark.parametrize(
    ("reprocess", "fewest"),
    [
        (lambda table: table, 8),
        (lambda table: table.rank(), 8),
        (z_scored, 8),
        (lambda table: noisy(np.log2(2**table + 50), 0.15), 4),
        (lambda table: z_scored(table[::3].mask(noisy(0 * table[::3], 1) > 1.3)), 8),
    ],
    ids=["copied", "ranked", "z-scored", "compressed", "fewer-genes-with-gaps"],
)
def test_shared_arrays_are_found_however_processed(reprocess, fewest):
    table = tissue(50)
    studies = {"a": genes(table.iloc[:, :30]), "b": genes(reprocess(table.iloc[:, 22:]).add_prefix("b"))}
    ties = [tie for tie in screened(studies, "genes").project.ties if tie.bar >= Bar.LINK]
    shared = {(("a", name), ("b", f"b{name}")) for name in table.columns[22:30]}
    assert {tie.members for tie in ties} <= shared and len(ties) >= fewest


def test_a_series_almost_wholly_inside_another_is_found():
    table = tissue(313)
    found = linked(a=table.iloc[:, :247], b=z_scored(noisy(table.iloc[:, 3:], 0.15)))
    assert found == themselves(table.columns[3:247])


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_a_tiny_series_is_found_in_a_larger_one_only_if_it_is_there(size):
    table = tissue(30)
    tiny = noisy(table.iloc[:, :size], 0.1)
    assert linked(a=tiny, b=table) == themselves(tiny.columns)
    assert not linked(a=tiny, b=table.iloc[:, size:])


def test_single_arrays_are_compared_by_rank():
    table = tissue(2)
    assert linked(a=table[["S0"]], b=2 * table[["S0"]] + 1, c=table[["S1"]]) == themselves(["S0"])


def test_a_replicate_within_a_series_is_found_but_not_a_second_site_of_one_person():
    table = tissue(30)
    table["again"] = noisy(table[["S0"]], 0.08)["S0"]
    table["site"] = noisy(table[["S1"]], 0.3)["S1"]
    assert linked(a=table) == {("S0", "again")}


@pytest.mark.parametrize("size", [3, 6, 20])
def test_the_only_controls_of_two_series_are_not_twins(size):
    table = tissue(2 * size)
    table.iloc[:, [0, -1]] += np.random.default_rng(2).normal(0, 2, (GENES, 1))
    assert not linked(a=table.iloc[:, :size], b=table.iloc[:, size:])
    assert not linked(a=table)


def test_a_huge_group_of_copies_gives_a_pair_for_each_copy():
    table = tissue(20)
    copies = table[["S0"] * 100].set_axis([f"copy{n}" for n in range(100)], axis=1)
    assert len(linked(a=pd.concat([table, copies], axis=1))) == 100


def test_the_order_of_rows_and_columns_does_not_matter():
    table = tissue(30)
    a, b = table.iloc[:, :20], noisy(table.iloc[:, 15:], 0.1)
    found = copies({"a": genes(a), "b": genes(b)}, as_logs=True)
    assert len(found) == 5
    assert found.equals(
        copies({"b": genes(b.iloc[::-1, ::-1]), "a": genes(a.iloc[::-1, ::-1])}, as_logs=True)
    )


def test_empty_flat_and_unrelated_tables_give_nothing():
    table = tissue(8)
    assert not linked(
        a=table, b=table.add_prefix("x", axis=0), c=table.iloc[:, :0], d=0 * table, e=table * np.nan
    )


def test_the_overlap_of_two_geo_series_is_found_and_nothing_else(real_data):
    found = copies(geo(real_data), as_logs=True)
    assert found.groupby(["study_a", "study_b"]).size().to_dict() == {("GSE12021", "GSE55457"): 21}
    assert found["sample_a"].is_unique and found["sample_b"].is_unique
