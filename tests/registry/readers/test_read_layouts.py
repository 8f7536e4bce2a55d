"""Long tables, metadata among the features, files of one sample and GEO's family file. All are simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.readers import holds_profiles, read_signature
from tests.registry.readers.reading import (
    GENERA,
    by_sample,
    dense,
    frame_in,
    genus_counts,
    profiles_in,
    rows_of,
    saved,
    table_in,
)
from tests.registry.readers.test_read_genes import SERIES
from tests.registry.readers.test_read_profiles import TWO

COUNTS = genus_counts(samples=4)
IDS = list(COUNTS)


@pytest.mark.parametrize("ids", [(), ("A1", "A2")])
@pytest.mark.parametrize(
    "text",
    [
        "sample,taxon,count\nA1,Rothia,1200\nA1,Gemella,3\nA2,Gemella,40\n",
        "Genus,SampleID,n\nRothia,A1,1200\nRothia,A2,0\nGemella,A1,3\nGemella,A2,40\n",
        ",OTU,Sample,Abundance,age,site,Taxon\n1,7,A1,1200,50,gut,Rothia\n2,9,A2,40,60,oral,Gemella\n"
        "3,9,A1,3,50,gut,Gemella\n",
    ],
)
def test_long_tables(tmp_path, text, ids):
    assert by_sample(profiles_in(tmp_path, text, ids)) == TWO


def test_a_long_table_has_one_value_for_a_pair_or_none(tmp_path):
    text = "sample,metabolite,value\nA1,urea,-1.5\nA1,serine,2\nA2,urea,3\n"
    np.testing.assert_array_equal(
        dense(profiles_in(tmp_path, text, kind="measurements")), [[-1.5, 2], [3, np.nan]]
    )
    with pytest.raises(InputError, match='line 5: "A1" has a second value for "urea"'):
        profiles_in(tmp_path, text + "A1,urea,4\n", kind="measurements")


def test_a_wide_table_with_one_feature_is_not_long(tmp_path):
    table = profiles_in(tmp_path, "sample,site,Rothia\nA1,gut,5\nA2,oral,6\n", ["A1", "A2"])
    assert by_sample(table) == {"A1": {"Rothia": 5}, "A2": {"Rothia": 6}}


ABOUT = pd.DataFrame({"visits": ["1", "2", "3", "1"], "diagnosis": ["T2D", "T2D", "none", "well"]}, IDS).T


@pytest.mark.parametrize("ids_first", [False, True])
def test_a_pcl_file_is_both_metadata_and_profiles(tmp_path, ids_first):
    ids, visits, diagnosis, *taxa = pd.concat([ABOUT, COUNTS]).to_csv(sep="\t", index_label="id").splitlines()
    text = "\n".join([ids, visits, diagnosis, *taxa] if ids_first else [diagnosis, visits, ids, *taxa])
    table = profiles_in(tmp_path, text, IDS)
    assert (table.names, table.profiles.samples, table.bad_cells) == (tuple(GENERA), tuple(IDS), ())
    about = table_in(tmp_path, text, key="id")
    frame = about.cells.set_axis(about.columns, axis=1).set_index("id")
    assert frame[list(ABOUT.index)].T.to_dict() == ABOUT.to_dict()
    assert holds_profiles(saved(tmp_path, text)) == "taxa"


def test_a_row_of_units_does_not_turn_a_metadata_table(tmp_path):
    text = "id,age,weight,height\nunit,years,kilograms,metres\nA1,50,70,1.7\nA2,60,80,1.8\nA3,40,60,1.6\n"
    assert table_in(tmp_path, text, key="id").columns == ("id", "age", "weight", "height")
    assert holds_profiles(saved(tmp_path, text)) is None


@pytest.mark.parametrize("parts", [[ABOUT, COUNTS], [COUNTS, ABOUT[::-1]]])
def test_metadata_columns_beside_the_features(tmp_path, parts):
    table = profiles_in(tmp_path, pd.concat(parts).T.to_csv(), IDS)
    assert (table.names, set(table.left_out)) == (tuple(GENERA), {"visits", "diagnosis"})


def test_a_bad_cell_is_not_hidden_by_a_row_of_words(tmp_path):
    table = pd.concat([ABOUT, COUNTS]).astype(str)
    table.loc["Rothia", "A2"] = "-4"
    assert [(cell.sample, cell.raw) for cell in frame_in(tmp_path, table).bad_cells] == [("A2", "-4")]


def test_a_plain_word_among_lineages_and_a_taxon_to_ignore(tmp_path):
    table = COUNTS.set_axis([*(f"k__Bacteria;g__{genus}" for genus in GENERA[:-2]), "Shannon", "Unassigned"])
    left_out = frame_in(tmp_path, table, ignore=["rothia"]).left_out
    assert left_out == {"k__Bacteria;g__Rothia": "ignored", "Shannon": "metadata"}


@pytest.mark.parametrize(
    "text",
    [
        "#mpa_vJan21\tr207\n#clade_name\trelative_abundance\nd__B\t100.0\nd__B;g__G\t60.5\n",
        "#SampleID\tMetaphlan2_Analysis\n#clade_name\trelative_abundance\tcoverage\nk__B\t100\t1\nk__B|g__G\t60.5\t1\n",
        "#SampleID\tMetaphlan2_Analysis\nk__B\t100.0\nk__B|g__G\t60.5\n",
    ],
)
def test_metaphlan_for_one_sample(tmp_path, text):
    table = profiles_in(tmp_path, text, name="A1.metaphlan-4.txt")
    assert (table.profiles.samples, dense(table).tolist(), table.totals.tolist()) == (
        ("A1",),
        [[39.5, 60.5]],
        [100],
    )


@pytest.mark.parametrize(
    "text",
    [
        "IL6\t700\nTNF\t3\n__no_feature\t9000\n",
        '"IL6",7e2\n"TNF",3\n',
        "N_unmapped\t9\t9\t9\nN_noFeature\t9\t90\t9\nIL6\t700\t1\t699\nTNF\t3\t0\t3\n",
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\nIL6\t9\t8\t1.5\t700.0\nTNF\t9\t8\t1\t3.0\n",
    ],
    ids=["htseq", "resaved", "star", "salmon"],
)
def test_gene_counts_of_one_sample(tmp_path, text):
    table = profiles_in(tmp_path, text, name="A1.counts.txt", kind="genes")
    assert (by_sample(table), table.value_unit) == ({"A1": {"IL6": 700, "TNF": 3}}, "counts")


def test_an_annotation_without_a_header(tmp_path):
    names = saved(tmp_path, "ENSG01\tchr1\tIL6\nENSG02\tchrX\tTNF\nENSG03\tchr1\tCXCL8\n", "names.txt")
    table = profiles_in(tmp_path, "gene,A1\nENSG02,700\nENSG01,3\n", kind="genes", names=names)
    assert table.names == ("TNF", "IL6")


def test_a_signature_goes_by_todays_symbols(tmp_path):
    assert read_signature(saved(tmp_path, "IL8,up\nENSG00000141510.4,down")).weights == {
        "CXCL8": 1,
        "TP53": -1,
    }


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_bare_carriage_return_in_a_series_matrix(tmp_path, ending):
    text = SERIES.replace('"b"', '"b\r"').replace("\n", ending)
    assert rows_of(table_in(tmp_path, text)) == rows_of(table_in(tmp_path, SERIES))


def soft_sample(number, state):
    return (
        f"^SAMPLE = GSM{number}\n!Sample_title = a = {number}\n!Sample_characteristics_ch1 = state: {state}\n"
        "#VALUE = RMA\n!sample_table_begin\nID_REF\tVALUE\tCALL\n"
        f"1_at\t{number}.5\tP\n2_at\t9\tP\n!sample_table_end\n"
    )


FAMILY = (
    "^DATABASE = GeoMiame\n^SERIES = GSE1\n!Series_pubmed_id = 7\n!Series_sample_id = GSM1\n"
    "!Series_sample_id = GSM2\n^PLATFORM = GPL1\n"
    "!platform_table_begin\nID\tGene Symbol\n1_at\tIL6\n2_at\tTNF\n"
    "!platform_table_end\n" + soft_sample(1, "ill") + soft_sample(2, "well")
)


def test_a_family_soft_file(tmp_path):
    about = table_in(tmp_path, FAMILY)
    assert rows_of(about) == [
        ["geo_accession", "title", "state"],
        ["GSM1", "a = 1", "ill"],
        ["GSM2", "a = 2", "well"],
    ]
    assert about.publications == ("pmid:7",)
    table = profiles_in(tmp_path, FAMILY, kind="genes")
    assert by_sample(table) == {"GSM1": {"IL6": 1.5, "TNF": 9}, "GSM2": {"IL6": 2.5, "TNF": 9}}
    with pytest.raises(InputError, match="cut short"):
        profiles_in(tmp_path, FAMILY[:-25], kind="genes")
    with pytest.raises(InputError, match="lists GSM2, but the file ends"):
        table_in(tmp_path, FAMILY[: FAMILY.index("^SAMPLE = GSM2")])
