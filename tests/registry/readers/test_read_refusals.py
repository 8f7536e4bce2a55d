"""Tables in the wrong unit or of the wrong things are refused by their real cause. All are simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from tests.registry.readers.reading import frame_in, genus_counts

COUNTS = genus_counts()
SHARES = COUNTS / COUNTS.sum()
PERCENT = (100 * SHARES).round(3)
RNG = np.random.default_rng(0)
LOG2 = pd.DataFrame(
    RNG.uniform(4, 14, (60, 1)) + RNG.normal(0, 0.4, (60, 8)), [f"IL{n}" for n in range(60)], COUNTS.columns
).round(3)


@pytest.mark.parametrize(
    ("usual", "odd", "kind", "message"),
    [
        (PERCENT, COUNTS, "taxa", "counts, and 7 others hold percentages"),
        (COUNTS, PERCENT, "taxa", "percentages, and 7 others hold counts"),
        (COUNTS, SHARES, "taxa", "proportions"),
        (SHARES, PERCENT, "taxa", "percentages, and 7 others hold proportions"),
        (LOG2, 2**LOG2, "genes", "values up to"),
        (2**LOG2, LOG2, "genes", "logarithms"),
        (LOG2, LOG2 * np.log10(2), "genes", "what looks like log10"),
    ],
)
def test_one_sample_in_another_unit(tmp_path, usual, odd, kind, message):
    mixed = usual.assign(A3=odd["A3"])
    with pytest.raises(InputError, match=f'column 4: "A3" holds {message}'):
        frame_in(tmp_path, mixed, kind=kind)
    assert len(frame_in(tmp_path, mixed, kind=kind, ignore=["A3"]).profiles.samples) == 7


@pytest.mark.parametrize(
    ("table", "unit"),
    [
        (COUNTS.assign(A3=COUNTS["A3"] // 200), "counts"),
        ((COUNTS * 1.37).assign(A3=PERCENT["A3"] / 2), "counts"),
        (PERCENT.iloc[:5].assign(A3=PERCENT["A3"] / 300), "percent"),
        (PERCENT.round().astype(int), "percent"),
        (PERCENT.iloc[:4].round().astype(int).astype(str) + "%", "percent"),
    ],
)
def test_shallow_samples_partial_tables_and_whole_percentages(tmp_path, table, unit):
    assert frame_in(tmp_path, table).value_unit == unit


@pytest.mark.parametrize(
    "logged",
    [np.log2(COUNTS + 1), np.log10(COUNTS // 50 + 1), np.log10(SHARES * 1e6 + 1), np.log(SHARES)],
    ids=["log2", "log10", "log-cpm", "negative"],
)
def test_logarithms_are_no_abundances(tmp_path, logged):
    with pytest.raises(InputError, match=r'logarithms.*kind = "measurements"'):
        frame_in(tmp_path, logged.round(4))
    assert not frame_in(tmp_path, logged.round(4), kind="measurements").bad_cells


def test_log10_and_z_scores_need_a_scale(tmp_path):
    assert frame_in(tmp_path, LOG2 - 8, kind="genes", scale="log2").value_unit == "log2"
    assert frame_in(tmp_path, LOG2 - 6, kind="genes").value_unit == "log2"
    with pytest.raises(InputError, match="as log10 values do"):
        frame_in(tmp_path, LOG2 * np.log10(2), kind="genes")
    assert frame_in(tmp_path, LOG2 * np.log10(2), kind="genes", scale="log10").value_unit == "log10"
    with pytest.raises(InputError, match="as z-scores are"):
        frame_in(tmp_path, ((LOG2.T - LOG2.T.mean()) / LOG2.T.std()).T, kind="genes")


@pytest.mark.parametrize("cell", ["1e30", "20240101123456"])
def test_a_huge_cell_is_named(tmp_path, cell):
    table = COUNTS.astype(str)
    table.loc["Rothia", "A2"] = cell
    (bad,) = frame_in(tmp_path, table).bad_cells
    assert (bad.sample, bad.feature, float(bad.raw)) == ("A2", "Rothia", pytest.approx(float(cell), 1e-5))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["gamma-Glu-2AB", "Alanine", "Citric acid", "1,3-propanediol", "cholate"], "are not taxa"),
        (["IL6", "TNF", "CXCL8", "GAPDH", "ACTB"], 'kind = "genes"'),
        (["K00001", "K00002", "K00003", "K00004", "K00005"], "are not taxa"),
        (["UNMAPPED", "PWY-1", "PWY-1|g__G.s__G_a", "PWY-1|unclassified", "PWY-2"], "functions"),
    ],
)
def test_things_that_are_not_taxa(tmp_path, names, message):
    table = COUNTS.iloc[:5].set_axis(names)
    with pytest.raises(InputError, match=message) as refusal:
        frame_in(tmp_path, table)
    assert 'kind = "measurements"' in str(refusal.value)
    assert names[1] in frame_in(tmp_path, table, kind="measurements").names


def test_odd_taxa_are_taxa_and_serial_ids_name_none(tmp_path):
    odd = [
        "UCG-002",
        "CAG-83",
        "[Eubacterium] hallii group",
        "unknown Dialister [meta_mOTU_5867]",
        "UNMAPPED",
    ]
    assert frame_in(tmp_path, COUNTS.iloc[:5].set_axis(odd)).names == tuple(odd)
    assert set(frame_in(tmp_path, COUNTS.set_axis([f"msp_{n:04}" for n in range(12)])).names) == {""}


def test_when_every_sample_fails_alike_the_table_is_at_fault(tmp_path):
    table = COUNTS.astype(str)
    table.loc["Gemella"] = "#REF!"
    with pytest.raises(InputError, match=r'8 of the 8 samples .* ignore = \["Gemella"\]'):
        frame_in(tmp_path, table)
    assert not frame_in(tmp_path, table, ignore=["Gemella"]).bad_cells
    with pytest.raises(InputError, match="write 0 there"):
        frame_in(tmp_path, COUNTS.where(COUNTS > 400).mask(COUNTS > 1000, 0))
    with pytest.raises(InputError, match="set `scale`"):
        frame_in(tmp_path, LOG2 - 6, kind="genes", scale="linear")
