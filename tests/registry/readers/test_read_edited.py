"""Tables that a person or a script has edited, against their clean twins. All are simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.gene_rows import read_rows
from cohort_audit.contracts.taxonomy import harmonise
from tests.registry.readers.reading import (
    FAMILIES,
    GENERA,
    by_sample,
    dense,
    frame_in,
    genus_counts,
    profiles_in,
    rows_of,
    table_in,
)

COUNTS = genus_counts(12)
IDS = list(COUNTS.columns)
FAMILY = {genus: family for family, genera in FAMILIES.items() for genus in genera}
SHANNON = np.linspace(2.01, 3.9, 12)
LEVELS = (COUNTS / 7).round(2).iloc[:4].set_axis(["urea", "lactate", "citrate", "taurine"])


def with_rows(frame, **rows):
    return pd.concat([frame, pd.DataFrame(rows, index=frame.columns).T])


def measured(folder, text):
    return profiles_in(folder, text, IDS, kind="measurements")


@pytest.mark.parametrize("numbers, ids", [("No", "SampleID"), ("", "Code"), ("No", "Code")])
def test_row_numbers_are_not_taken_for_numbered_samples(tmp_path, numbers, ids):
    known = [str(number) for number in range(1, 13)]
    frame = COUNTS.set_axis(known[::-1], axis=1).T.rename_axis(ids).reset_index()
    table = profiles_in(tmp_path, frame.set_axis(known).to_csv(index_label=numbers), known)
    assert (list(table.profiles.samples), list(table.names)) == (known[::-1], GENERA)


def test_small_counts_are_not_taken_for_numbered_samples(tmp_path):
    known = [str(number) for number in range(1, 13)]
    frame = COUNTS.set_axis(known, axis=1).T
    frame.insert(0, "Dorea", [1, 2, 3] * 4)
    table = profiles_in(tmp_path, frame.to_csv(), known)
    assert (list(table.profiles.samples), list(table.names)) == (known, ["Dorea", *GENERA])


def test_a_gct_file_is_not_one_sample(tmp_path):
    frame = COUNTS.set_axis([f"GENE{letter}" for letter in "ABCDEFGHIJKL"])
    described = frame.assign(Description="na")[["Description", *IDS]]
    text = "#1.2\n12\t12\n" + described.to_csv(sep="\t", index_label="Name")
    assert dense(profiles_in(tmp_path, text, IDS, kind="genes")).tolist() == frame.T.to_numpy().tolist()
    one = profiles_in(tmp_path, "7157\t400\n3576\t24\n", kind="genes", name="A1.txt")
    assert by_sample(one).keys() == {"A1"}


def test_a_pcl_table_may_have_its_names_last(tmp_path):
    classes = pd.DataFrame([["case", "control"] * 6], ["diagnosis"], IDS)
    frame = pd.concat([classes, COUNTS.astype(object)]).rename_axis("ID").reset_index()
    first, last = frame.to_csv(index=False), frame[[*IDS, "ID"]].to_csv(index=False)
    assert by_sample(profiles_in(tmp_path, last, IDS)) == by_sample(frame_in(tmp_path, COUNTS))
    turned = table_in(tmp_path, last, key="ID")
    assert rows_of(turned) == rows_of(table_in(tmp_path, first, key="ID"))
    assert turned.rows.tolist() == list(range(1, 13))


def test_metadata_that_ends_in_a_column_of_words_is_not_turned(tmp_path):
    text = "id,age,diagnosis\n" + "".join(
        f"{n},{30 + n},{word}\n" for n, word in enumerate(["ill", "well"] * 6)
    )
    assert table_in(tmp_path, text, key="id").columns == ("id", "age", "diagnosis")


@pytest.mark.parametrize("full", [None, 1, 100])
def test_indices_beside_the_taxa_are_left_out(tmp_path, full):
    clean = COUNTS if full is None else full * COUNTS / COUNTS.sum()
    table = frame_in(tmp_path, with_rows(clean, Shannon=SHANNON, Observed=np.arange(30, 42)))
    twin = frame_in(tmp_path, clean)
    assert (by_sample(table), table.value_unit) == (by_sample(twin), twin.value_unit)
    assert table.left_out == {"Shannon": "metadata", "Observed": "metadata"}


def test_a_ratio_is_not_added_to_the_genus_that_it_starts_with(tmp_path):
    frame = with_rows(COUNTS, **{"Rothia/Gemella ratio": SHANNON}).sort_index()
    assert frame_in(tmp_path, frame).left_out == {"Rothia/Gemella ratio": "metadata"}


@pytest.mark.parametrize("scale", [1, 1 / 7, 1e-3, 1e-5])
def test_a_genus_with_an_unusual_ending_stays(tmp_path, scale):
    table = frame_in(tmp_path, with_rows(COUNTS, Leuconostoc=np.arange(30, 42) * 9) * scale)
    assert list(table.names) == [*GENERA, "Leuconostoc"]


def test_counts_and_percentages_of_the_same_taxa_are_not_summed(tmp_path):
    with pytest.raises(InputError, match=r"12 features.*relative abundances, and the others hold counts"):
        frame_in(tmp_path, pd.concat([COUNTS, 100 * COUNTS / COUNTS.sum()]))


@pytest.mark.parametrize("then", [np.positive, np.arcsin])
def test_square_roots_do_not_pass_for_percentages(tmp_path, then):
    shares = COUNTS / COUNTS.sum()
    with pytest.raises(InputError, match="square roots"):
        frame_in(tmp_path, then(np.sqrt(shares)))
    assert frame_in(tmp_path, 1.5 * shares).value_unit == "percent"


@pytest.mark.parametrize("turned", [False, True])
def test_a_footnote_is_neither_a_taxon_nor_a_sample(tmp_path, turned):
    text = (COUNTS.T if turned else COUNTS).to_csv() + "* after filtering" + "," * 12 + "\n"
    table = profiles_in(tmp_path, text, IDS)
    assert by_sample(table) == by_sample(frame_in(tmp_path, COUNTS))
    assert not table.bad_cells


def test_an_empty_sample_or_taxon_is_no_footnote(tmp_path):
    table = profiles_in(tmp_path, COUNTS.T.to_csv() + "A 13" + "," * 12 + "\n", [*IDS, "A 13"])
    assert [cell.sample for cell in table.bad_cells] == ["A 13"]
    with pytest.raises(InputError, match='Prevotella is ""'):
        profiles_in(tmp_path, COUNTS.to_csv() + "Prevotella" + "," * 12 + "\n", IDS)


@pytest.mark.parametrize(
    "form",
    [
        "OTU{number}_{genus}",
        "ASV{number}:g__{genus}",
        "{family}_{genus}",
        "Firmicutes; {genus}",
        "k__Bacteria_p__Firmicutes_c___f__{family}_g__{genus}",
        "d__Bacteria p__Firmicutes f__{family} g__{genus}",
        *(
            mark.join(["Bacteria", "Firmicutes", "Bacilli", "Bacillales", "{family}", "{genus}"])
            for mark in "./:,"
        ),
    ],
)
def test_names_that_were_pasted_together(tmp_path, form):
    names = [form.format(number=n, genus=genus, family=FAMILY[genus]) for n, genus in enumerate(GENERA)]
    table = frame_in(tmp_path, COUNTS.set_axis(names))
    assert [harmonise(name, "genus") for name in table.names] == GENERA
    assert list(table.profiles.features) == names


@pytest.mark.parametrize(
    "names",
    [
        ["Firmicutes;Bacilli", "Firmicutes;Clostridia", "Bacteroidetes;Bacteroidia"],
        ["Lachnospiraceae_UCG-004", "Ruminococcaceae_Unclassified", "Escherichia_Shigella"],
        ["Lachnospiraceae_Blautia", "Rothia", "Gemella"],
    ],
)
def test_names_that_only_look_pasted_stay(tmp_path, names):
    assert list(frame_in(tmp_path, COUNTS.iloc[:3].set_axis(names)).names) == names


@pytest.mark.parametrize("cells, names", [(GENERA, GENERA), (["core", "rare"] * 6, [""] * 12)])
def test_a_column_of_taxa_names_numbered_rows_under_any_heading(tmp_path, cells, names):
    frame = COUNTS.assign(Organism=cells).set_axis(range(500, 512))
    assert list(frame_in(tmp_path, frame).names) == names


def test_the_values_of_a_long_table_vary_by_sample_and_by_feature(tmp_path):
    long = LEVELS.stack().rename_axis(["Assay", "SampleID"]).rename("NPX").reset_index()
    long = long.assign(LOD=long["Assay"].str.len() / 10, Well=long["SampleID"].str[1:])
    twin = measured(tmp_path, LEVELS.to_csv())
    assert by_sample(measured(tmp_path, long.to_csv(index=False))) == by_sample(twin)


def test_a_wide_table_with_repeated_ids_is_not_long(tmp_path):
    wide = pd.concat([LEVELS.T.assign(visit="first"), LEVELS.T.add(1).assign(visit="second")])
    assert list(measured(tmp_path, wide.to_csv(index_label="sample")).names) == list(LEVELS.index)


@pytest.mark.parametrize("cells, names", [(LEVELS.index, LEVELS.index), (["acid", "base"] * 2, "4321")])
def test_measurements_go_by_their_names_and_not_by_a_sort_order(tmp_path, cells, names):
    frame = LEVELS.assign(BIOCHEMICAL=list(cells)).set_axis([4, 3, 2, 1])
    assert list(measured(tmp_path, frame.to_csv(index_label="sort order")).names) == list(names)


@pytest.mark.parametrize("mark", ["< LOD", "BLQ", "N/F", "<0.05", "Filtered", "-Inf", "-999", "<NA>", "."])
def test_marks_of_a_low_or_a_missing_measurement(tmp_path, mark):
    gappy = LEVELS.mask(np.eye(4, 12, dtype=bool))
    table = measured(tmp_path, gappy.to_csv(na_rep=mark))
    is_gap = mark in ("-999", "<NA>", ".")
    np.testing.assert_array_equal(dense(table), gappy.T if is_gap else gappy.T.fillna(-np.inf))
    assert not table.bad_cells


def test_a_low_measurement_in_a_typed_table(tmp_path):
    frame = pd.DataFrame({"id": ["A1", "A2"], "urea": ["<LOD", "3.5"], "iron": [np.nan, -np.inf]})
    table = profiles_in(tmp_path, frame.to_parquet(), ["A1", "A2"], kind="measurements")
    np.testing.assert_array_equal(dense(table), [[-np.inf, np.nan], [3.5, -np.inf]])


def test_what_marks_no_missing_measurement(tmp_path):
    gappy = LEVELS.mask(np.eye(4, 12, dtype=bool))
    assert len(measured(tmp_path, gappy.to_csv(na_rep="#REF!")).bad_cells) == 4
    assert dense(measured(tmp_path, (-gappy.clip(upper=900)).to_csv(na_rep="-999"))).min() == -999


@pytest.mark.parametrize(
    "cells",
    [
        ["ENSG00000141510_TP53", "ENSG00000204287.14_HLA-DRA"],
        ["TP53_ENSG00000141510.3", "HLA-DRA (ENSG00000204287)"],
        ["TP53 (7157)", "HLA-DRA (3122)"],
        ["gene:ENSG00000141510", "gene-HLA-DRA"],
        ["'TP53", "HLA.DRA"],
        ["X7157", "X3122"],
        ["7157.0", "3122.0"],
    ],
)
def test_gene_names_as_tools_decorate_them(cells):
    assert [row.gene for row in read_rows(cells, cells)] == ["TP53", "HLA-DRA"]


@pytest.mark.parametrize("cells", [["AC004556.1", "TP53.1", "TP53_7157"], [f"X{n}" for n in range(1, 20)]])
def test_gene_names_that_only_look_decorated_stay(cells):
    assert [row.gene for row in read_rows(cells, cells)] == cells
