"""Rows that contain other rows: no read is counted twice, and none is dropped. All tables are simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.taxonomy import collapse
from tests.registry.readers.reading import FAMILIES, GENERA, dense, frame_in, genus_counts, profiles_in

COUNTS = genus_counts()
READS = COUNTS.sum()


def with_row(frame, name, values, first=False):
    row = pd.DataFrame([values], [name], frame.columns)
    return pd.concat([row, frame] if first else [frame, row])


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("name", ["Library size", "Gesamt", "Bacteria", "合計"])
def test_a_total_under_any_name(tmp_path, name, first):
    table = frame_in(tmp_path, with_row(COUNTS, name, READS, first))
    assert (table.names, table.left_out) == (tuple(GENERA), {name: "total"})
    assert table.totals.tolist() == READS.tolist()


def test_a_total_of_rounded_percentages(tmp_path):
    table = frame_in(tmp_path, with_row((100 * COUNTS / READS).round(1), "Bacteria", [100] * 8))
    assert (table.names, table.value_unit) == (tuple(GENERA), "percent")


def test_a_library_size_from_before_filtering(tmp_path):
    assert frame_in(tmp_path, with_row(COUNTS, "nSeqs", READS + 321)).names == tuple(GENERA)


@pytest.mark.parametrize("name", ["Escherichia", "unclassified", "ASV1"])
def test_a_dominant_taxon_is_no_total(tmp_path, name):
    assert not frame_in(tmp_path, with_row(COUNTS, name, READS + 321)).left_out


def test_a_column_of_totals_unless_it_is_a_sample(tmp_path):
    assert frame_in(tmp_path, COUNTS.assign(Summe=COUNTS.sum(axis=1))).profiles.samples == tuple(COUNTS)
    assert len(frame_in(tmp_path, COUNTS.assign(A9=COUNTS.sum(axis=1))).profiles.samples) == 9


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("percent", [False, True])
def test_subtotals_beside_their_rows(tmp_path, above, percent):
    values = 100 * COUNTS / READS if percent else COUNTS
    parts = [with_row(values.loc[own], name, values.loc[own].sum(), above) for name, own in FAMILIES.items()]
    table = frame_in(tmp_path, with_row(pd.concat(parts), "Bacteria", values.sum(), above).round(3))
    assert table.names == tuple(GENERA)
    np.testing.assert_allclose(table.totals, values.sum(), rtol=1e-4)


@pytest.mark.parametrize("cell", ["#REF!", "7"])
def test_one_spoiled_cell_does_not_hide_a_total(tmp_path, cell):
    counts = genus_counts(samples=12)
    table = with_row(counts, "Bacteria", counts.sum()).astype(str)
    table.loc["Rothia", "A2"] = cell
    assert frame_in(tmp_path, table).left_out == {"Bacteria": "total"}


def test_subtotals_in_a_sorted_table(tmp_path):
    counts = genus_counts(samples=30)
    families = pd.DataFrame({name: counts.loc[own].sum() for name, own in FAMILIES.items() if own[1:]}).T
    assert frame_in(tmp_path, pd.concat([counts, families]).sort_index()).names == tuple(sorted(GENERA))


def test_rare_rows_and_samples_of_one_composition_add_up_by_chance(tmp_path):
    rng = np.random.default_rng(0)
    rare = pd.DataFrame(rng.poisson(0.7, (300, 8)), [f"g__Genus{n}" for n in range(300)], COUNTS.columns)
    assert not frame_in(tmp_path, rare).left_out
    mock = pd.DataFrame(np.outer([500, 300, 200], range(1, 9)), GENERA[:3], COUNTS.columns)
    assert not frame_in(tmp_path, mock).left_out


def clades(cumulative):
    """Each clade's path, rank and reads. A clade above the genera has reads of its own too."""
    own = genus_counts(seed=1).to_numpy() // 4
    rows = []
    for number, (family, genera) in enumerate(FAMILIES.items()):
        inside = COUNTS.loc[genera].sum().to_numpy() if cumulative else 0
        rows.append((("Bacteria", family), "family", own[number] + inside))
        rows += [(("Bacteria", family, genus), "genus", COUNTS.loc[genus].to_numpy()) for genus in genera]
    total = READS.to_numpy() + own[:5].sum(axis=0)
    return [(("Bacteria",), "superkingdom", total if cumulative else own[4]), *rows], total


def prefixed(path, mark):
    return mark.join(f"{letter}__{name}" for letter, name in zip("kfg", path, strict=False))


SPELLINGS = {
    "bars": ("clade", lambda path, rank: prefixed(path, "|")),
    "semicolons": ("clade", lambda path, rank: prefixed(path, ";")),
    "rewritten-by-r": ("clade", lambda path, rank: prefixed(path, ".")),
    "prefixes-only": ("clade", lambda path, rank: prefixed(path, "|").split("|")[-1]),
    "lineage-column": ("id\ttaxonomy", lambda path, rank: f"x{path[-1]}\t{prefixed(path, ';')}"),
    "rank-column": ("taxid\tname\trank", lambda path, rank: f"1\t{path[-1]}\t{rank}"),
    "rank-and-lineage": ("name\trank\tlineage", lambda path, rank: f"{path[-1]}\t{rank}\t{';'.join(path)}"),
    "parents-lineage": (
        "name\trank\tlineage",
        lambda path, rank: f"{path[-1]}\t{rank}\t{';'.join(path[:-1])}",
    ),
}


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_clades_at_several_ranks(tmp_path, spelling, cumulative):
    heading, spelled = SPELLINGS[spelling]
    rows, total = clades(cumulative)
    lines = ["\t".join([spelled(path, rank), *map(str, reads)]) for path, rank, reads in rows]
    table = profiles_in(tmp_path, "\n".join(["\t".join([heading, *COUNTS]), *lines]), COUNTS.columns)
    assert table.totals.tolist() == total.tolist()
    genera = collapse(table.profiles, table.names, "genus")[0]
    assert (
        genera.dense(["Rothia", "Kingella"]).T.tolist() == COUNTS.loc[["Rothia", "Kingella"]].values.tolist()
    )
    assert genera.values.sum() == READS.sum()


def test_a_total_beside_nested_clades(tmp_path):
    rows, total = clades(cumulative=True)
    frame = pd.DataFrame({prefixed(path, "|"): reads for path, _, reads in rows}, COUNTS.columns).T
    assert frame_in(tmp_path, with_row(frame, "Total", total)).totals.tolist() == total.tolist()


@pytest.mark.parametrize(
    "row", ["N_unmapped", "__no_feature", "no_feature", "Unassigned_Ambiguity", "*", "all"]
)
def test_an_aligners_summary_row_is_no_gene(tmp_path, row):
    genes = COUNTS.set_axis([f"IL{number}" for number in range(len(COUNTS))])
    table = frame_in(tmp_path, with_row(genes, row, READS if row == "all" else READS // 3), kind="genes")
    assert dense(table).T.tolist() == genes.to_numpy().tolist()
    assert list(table.left_out) == [row]
