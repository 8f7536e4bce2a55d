import gzip

import numpy as np
import pytest

from benchmarks.duplicate_data import geo
from cohort_audit.contracts.features.expression import to_genes
from cohort_audit.contracts.features.profiles import Profiles
from scripts import derive_gene_table


def prepare(rows, symbols, unit="log2", probes=None):
    probes = probes or [f"p{n}" for n in range(len(symbols))]
    table = Profiles(tuple(f"S{n}" for n in range(len(rows))), tuple(probes), np.array(rows, dtype=float))
    return to_genes(table, symbols, unit)


@pytest.mark.parametrize(
    ("unit", "expected"), [("log2", [3, 1]), ("linear", [2, 1]), ("counts", np.log2([375_001, 125_001]))]
)
def test_scales_and_library_size_including_unnamed_rows(unit, expected):
    genes, _ = prepare([[1, 3, 4]], ["B", "A", ""], unit)
    assert genes.features == ("A", "B")
    assert genes.values[0] == pytest.approx(expected)


def test_the_highest_probe_stands_for_its_gene_and_gaps_stay():
    genes, fates = prepare([[5, np.nan, np.nan], [5, 6, np.nan]], ["A", "A", "A"])
    np.testing.assert_array_equal(genes.values, [[np.nan], [6]])
    assert fates["fate"].tolist() == ["outranked", "kept", "outranked"]
    assert fates["feature"].tolist() == [None, "A", None]


def test_a_tie_goes_to_the_first_probe_id():
    genes, _ = prepare([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]], ["A", "A"], probes=["z", "y"])
    assert genes.values[:, 0].tolist() == [0.3, 0.2, 0.1]


@pytest.mark.parametrize(
    ("fate", "cells"),
    [
        ("unnamed", ["", "---", "NA"]),
        ("several", ["A /// B", "A///B", "A, B", "A;B"]),
        (
            "date",
            [
                "1-Mar",
                "02-Sep",
                "Sep-02",
                "2021-03-01",
                "2021-03-01 00:00:00",
                "3/1/2021",
                "44256",
                "1. Mrz",
                "2.31E+19",
            ],
        ),
        ("kept", ["MARCH1", "SEPT2", "DEC1", "OCT4", "JUN", "1/2-SBSRNA4", "61E3.4", "HLA-A", "A /// A"]),
    ],
)
def test_symbol_cells(fate, cells):
    for cell in cells:
        assert prepare([[1, 1, 1]], [cell, "X", "Y"])[1]["fate"][0] == fate, cell


def test_entrez_ids_are_not_dates():
    assert prepare([[1, 1, 1]], ["44256", "7157", "1"])[1]["fate"].eq("kept").all()


@pytest.mark.parametrize(
    ("gene", "cells"),
    [
        (
            "CXCL8",
            ["CXCL8", "IL8", "MDNCF", "3576", "ENSG00000169429", "ENSG00000169429.11", "IL8 /// CXCL8"],
        ),
        ("TP53", ["TP53|7157", "ENSG00000141510.4|TP53", "LOC7157"]),
        ("ENSMUSG00000059552", ["ENSMUSG00000059552", "ENSMUSG00000059552.13"]),
        ("Il8", ["Il8"]),  # a rodent's
        ("ASP", ["ASP"]),  # an alias of several genes
    ],
)
def test_names_of_one_gene(gene, cells):
    for cell in cells:
        assert prepare([[1, 1, 1]], [cell, "X", "Y"])[1]["feature"][0] == gene, cell


def test_an_alias_never_displaces_the_genes_own_row():
    assert prepare([[9, 1]], ["MDNCF", "CXCL8"])[0].values.tolist() == [[1]]
    assert prepare([[9, 1]], ["IL8", "CXCL8"])[0].values.tolist() == [[9]]


@pytest.mark.parametrize(
    ("ids", "genes"),
    [
        (["ENSG00000141510.16", "ENSG99999999999.1"], ("ENSG99999999999", "TP53")),
        (["7157", "3576", "999999999"], ("999999999", "CXCL8", "TP53")),
        (["7157", "7892501", "7892502"], ("7157", "7892501", "7892502")),
        ([str(row) for row in range(1, 21)], ()),
    ],
)
def test_a_table_with_ids_alone(ids, genes):
    assert prepare([[1] * len(ids)], [""] * len(ids), probes=ids)[0].features == genes


def test_a_serial_among_symbols_is_a_date_but_a_numbered_probe_is_no_gene():
    fates = prepare([[1, 1, 1]], ["", "TP53", "XIST"], probes=["44256", "TP53", "XIST"])[1]
    assert fates.loc[0, ["spelled", "fate"]].tolist() == ["44256", "date"]
    assert prepare([[1, 1]], ["", "XIST"], probes=["7157", "9"])[0].features == ("XIST",)


def test_the_gene_table_is_what_its_script_derives(real_data):
    shipped = gzip.decompress(derive_gene_table.TARGET.read_bytes()).decode()
    assert shipped.splitlines() == derive_gene_table.derive(real_data / "genes/hgnc.tsv.gz").splitlines()


def test_the_gene_count_of_a_geo_series(real_data):
    assert len(geo(real_data)["GSE55235"].features.features) == 12_495
