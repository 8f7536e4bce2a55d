import numpy as np
import pytest

from cohort_audit.contracts.errors import InputError
from tests.registry.readers.reading import dense, profiles_in, rows_of, saved, table_in

DESCRIBED = (
    '!Series_title\t"Simulated"\n!Series_pubmed_id\t"1"\n!Series_pubmed_id\t"22"\n\n'
    '!Sample_title\t"a 5" cut"\t"b"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
    '!Sample_characteristics_ch1\t"state: ill"\t"Time: 10:30"\n'
    '!Sample_characteristics_ch1\t"time: 9:00"\t"state: well"\n'
    '!Sample_characteristics_ch1\t""\t"smoker"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n'
)
END = "!series_matrix_table_end\n"
SERIES = DESCRIBED + '"1_at"\t-0.5\t7.25\n"2_at"\tnull\t\n"3_at"\t3\t4\n' + END


def test_characteristics_become_columns_in_whatever_order(tmp_path):
    table = table_in(tmp_path, SERIES)
    assert rows_of(table) == [
        ["geo_accession", "title", "state", "Time", "characteristics_ch1"],
        ["GSM1", 'a 5" cut', "ill", "9:00", ""],
        ["GSM2", "b", "well", "10:30", "smoker"],
    ]
    assert (table.publications, table.rows.tolist()) == (("pmid:1", "pmid:22"), [2, 3])


def test_negative_logs_and_missing_values_are_no_fault(tmp_path):
    table = profiles_in(tmp_path, SERIES, kind="genes")
    np.testing.assert_array_equal(dense(table), [[-0.5, np.nan, 3], [7.25, np.nan, 4]])
    assert (table.value_unit, table.bad_cells, table.names) == ("log2", (), ("", "", ""))


def test_words_and_negative_counts_are_faults(tmp_path):
    table = profiles_in(tmp_path, "gene,A,B,C\nIL6,500,-2,low\nTNF,NA,3,4\n", kind="genes", scale="counts")
    assert {cell.sample: cell.raw for cell in table.bad_cells} == {"B": "-2", "C": "low"}
    np.testing.assert_array_equal(dense(table)[:, 0], [500, np.nan, np.nan])


def test_a_series_without_data_is_still_metadata(tmp_path):
    assert len(table_in(tmp_path, DESCRIBED + END).cells) == 2
    with pytest.raises(InputError, match="has no data table"):
        profiles_in(tmp_path, DESCRIBED + END, kind="genes")


def test_a_series_that_is_cut_short(tmp_path):
    with pytest.raises(InputError, match=r"line 14: .* cut short"):
        profiles_in(tmp_path, SERIES.removesuffix(END), kind="genes")
    with pytest.raises(InputError, match="ends before"):
        table_in(tmp_path, DESCRIBED[:190])


@pytest.mark.parametrize(
    "annotation",
    [
        "ID_REF\tGene symbol\n1_at\tIL6\n2_at\tA /// B\n",
        "1_at,IL6\n2_at,A\n2_at,B\n3_at,---\n",
        "#ID = probe\n#Gene Symbol = gene\n"
        "ID\tGB_ACC\tGene Symbol\tGO\n1_at\tX\tIL6\n2_at\tY\tA /// B\tz\n3_at\tZ\n",
        "^Annotation\n!platform_table_begin\nID\tGene title\tGene symbol\n"
        "1_at\tx\tIL6\n2_at\ty\tA /// B\n!platform_table_end\n",
        "ID\tgene_assignment\n1_at\tN1 // IL6 // x /// N2 // IL6 // x\n"
        "2_at\tN3 // A // x /// N4 // B // x\n3_at\t---\n",
    ],
)
def test_annotations(tmp_path, annotation):
    names = saved(tmp_path, annotation, "GPL.txt")
    assert profiles_in(tmp_path, SERIES, kind="genes", names=names).names == ("IL6", "A /// B", "")


def test_the_annotation_of_another_platform(tmp_path):
    with pytest.raises(InputError, match=r"GPL\.txt: it lacks 3 of the 3"):
        profiles_in(
            tmp_path, SERIES, kind="genes", names=saved(tmp_path, "ID\tSymbol\nILMN_1\tIL6\n", "GPL.txt")
        )


@pytest.mark.parametrize(
    ("rows", "unit"),
    [
        ("IL6,7.5,8\nTNF,2,3", "log2"),
        ("IL6,7000.5,800\nTNF,2,3", "linear"),
        ("IL6,7000,800\nTNF,0,3", "counts"),
        ("IL6,40.5,50\nTNF,2,3", None),
        ("IL6,7000.5,8.5\nTNF,2,3", None),
        ("IL6,7000.5,800\nTNF,-2,3", None),
        ("1_at,7000,800\n2_at,20,30", None),
        ("IL6,9000000.5,3000000\nTNF,0,3", None),
    ],
)
def test_the_scale_is_detected_or_asked_for(tmp_path, rows, unit):
    text = f"gene,A,B\n{rows}\n"
    assert profiles_in(tmp_path, text, kind="genes", scale="linear").value_unit == "linear"
    if unit:
        assert profiles_in(tmp_path, text, kind="genes").value_unit == unit
    else:
        with pytest.raises(InputError, match="`scale`"):
            profiles_in(tmp_path, text, kind="genes")


def test_what_counting_tools_add_is_neither_sample_nor_gene(tmp_path):
    text = "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tsymbol\ta.bam\n"
    text += "ENSG01\t1\t5\t9\t+\t4\tIL6\t700\n__no_feature\t1\t5\t9\t+\t4\t\t9000\n"
    table = profiles_in(tmp_path, text, kind="genes")
    assert (table.profiles.samples, table.names, table.totals.tolist()) == (("a.bam",), ("IL6",), [700])
