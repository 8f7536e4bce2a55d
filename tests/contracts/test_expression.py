import numpy as np
import pytest

from benchmarks.duplicate_data import geo
from cohort_audit.contracts.features.expression import to_genes
from cohort_audit.contracts.features.profiles import Profiles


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
            ["1-Mar", "02-Sep", "Sep-02", "2021-03-01", "2021-03-01 00:00:00", "3/1/2021", "44256", "1. Mrz"],
        ),
        ("kept", ["MARCH1", "SEPT2", "DEC1", "OCT4", "JUN", "1/2-SBSRNA4", "61E3.4", "HLA-A", "A /// A"]),
    ],
)
def test_symbol_cells(fate, cells):
    for cell in cells:
        assert prepare([[1, 1, 1]], [cell, "X", "Y"])[1]["fate"][0] == fate, cell


def test_entrez_ids_are_not_dates():
    assert prepare([[1, 1, 1]], ["44256", "7157", "1"])[1]["fate"].eq("kept").all()


def test_the_gene_count_of_a_geo_series(real_data):
    assert len(geo(real_data)["GSE55235"].features.features) == 12_502
