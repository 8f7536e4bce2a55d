from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.readers import profiles, records, units
from tests.registry.readers.reading import by_sample, dense, profiles_in, saved

TWO = {"A1": {"Rothia": 1200, "Gemella": 3}, "A2": {"Gemella": 40}}
LAYOUTS = {
    "samples-in-columns": "taxon,A1,A2\nRothia,1200,0\nGemella,3,40\n",
    "samples-in-rows": "id,Rothia,Gemella\nA1,1200,3\nA2,0,40\n",
    "r-header": '"A1"\t"A2"\n"Rothia"\t1200\t0\n"Gemella"\t3\t40\n',
    "row-numbers": ",taxon,A1,A2\n0,Rothia,1200,0\n1,Gemella,3,40\n",
    "ids-last": "A1,A2,taxon\n1200,0,Rothia\n3,40,Gemella\n",
    "classic-biom": "# Constructed from biom file\n#OTU ID\tA1\tA2\ttaxonomy\n"
    "1\t1200.0\t0.0\tRothia\n2\t3.0\t40.0\tGemella\n",
    "with-metadata": "id,site,Rothia,Gemella,age\nA1,gut,1200,3,50\nA2,gut,0,40,60\n",
    "totals": "taxon,A1,A2,Total\nRothia,1200,0,1200\nGemella,3,40,43\nTotal,1203,40,1243\n",
    "spaced-thousands": "Counts;;\n\ntaxon;A1;A2;\nRothia;1 200;0;\nGemella;3;40;\n",
    "european": "taxon;A1;A2\nRothia;1.200,0;0,0\nGemella;3,0;40,0\n",
    "mothur": "label\tGroup\tnumOtus\tRothia\tGemella\t\n0.03\tA1\t2\t1200\t3\t\n0.03\tA2\t2\t0\t40\t\n",
    "bracken": "name\ttaxonomy_id\ttaxonomy_lvl\tA1_num\tA1_frac\tA2_num\tA2_frac\n"
    "Rothia\t1\tG\t1200\t0.99\t0\t0\nGemella\t2\tG\t3\t0.01\t40\t1\n",
}


@pytest.mark.parametrize("ids", [("A1", "A2"), ("A2",), ()])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table(tmp_path, layout, ids):
    table = profiles_in(tmp_path, LAYOUTS[layout], ids)
    assert by_sample(replace(table, names=[name.removeprefix("g__") for name in table.names])) == TWO
    assert (table.value_unit, table.totals.tolist(), table.bad_cells) == ("counts", [1203, 40], ())
    assert isinstance(table.profiles.values, sparse.csr_array)


def test_a_total_that_is_not_the_sum_stays(tmp_path):
    table = profiles_in(tmp_path, "taxon,A1,Total\nRothia,5,9\nGemella,1,2\n")
    assert table.profiles.samples == ("A1", "Total")


def test_ids_stay_as_typed_repeated_or_empty(tmp_path):
    table = profiles_in(tmp_path, "SEQN\tRSV_genus1\n007\t1\n7\t2\n\t3\n7\t4\nNA\t5\n", ["7"])
    assert table.profiles.samples == ("007", "7", "", "7", "NA")
    assert table.places[2] == "line 4"


@pytest.mark.parametrize("text", ["x,X1.a,X2.a\np,1,2\nq,3,4\n", "x,p,q\nX1.a,1,3\nX2.a,2,4\n"])
def test_rewritten_ids_tell_the_orientation_but_are_not_mended(tmp_path, text):
    assert profiles_in(tmp_path, text, ["1-a", "2-a"]).profiles.samples == ("X1.a", "X2.a")


def test_otu_numbers_are_not_taken_for_numbered_samples(tmp_path):
    text = "#OTU ID\tX1\tX2\n1\t5\t6\n2\t7\t8\n3\t1\t1\n"
    assert profiles_in(tmp_path, text, ["1", "2"]).profiles.samples == ("X1", "X2")


@pytest.mark.parametrize("ids", [(), ("a", "b", "p", "q")])
def test_an_ambiguous_orientation_is_refused(tmp_path, ids):
    with pytest.raises(InputError, match='Head the first column "sample"'):
        profiles_in(tmp_path, ",a,b\np,1,2\nq,3,4\n", ids)


def test_an_unknown_sample_stays_even_if_it_holds_only_words(tmp_path):
    table = profiles_in(tmp_path, "taxon,A1,A2,A3\nRothia,1,2,failed\nGemella,3,4,failed\n", ["A1"])
    assert [(cell.sample, cell.raw) for cell in table.bad_cells] == [("A3", "failed")]


@pytest.mark.parametrize("raw", ["-3", "", "NA", "inf", "nan", "many"])
def test_an_impossible_abundance_is_a_bad_cell(tmp_path, raw):
    table = profiles_in(tmp_path, f"taxon,A1,A2,A3\nRothia,1,2,3\nGemella,4,{raw},{raw}\n")
    found = [(cell.sample, cell.feature, cell.raw, cell.place) for cell in table.bad_cells]
    assert found == [("A2", "Gemella", raw, "line 3, column 3"), ("A3", "Gemella", raw, "line 3, column 4")]
    assert table.totals.tolist() == [5, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        'taxon,A1,A2\nRothia,"1,234",5\n',
        "taxon;A1;A2\nRothia;1.234;5\n",
        "taxon\tA1\tA2\nRothia\t11.880\t5\n",
    ],
)
def test_a_mark_that_may_group_thousands_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"line 2, column 2: .* could be"):
        profiles_in(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        'taxon,A1,A2\nRothia,"1,755",975\n',
        "taxon\tA1\tA2\nRothia\t1,755\t975\n",
        "taxon;A1;A2\nRothia;1.755;975\n",
    ],
)
def test_a_grouped_number_beside_hundreds_is_a_count(tmp_path, text):
    assert profiles_in(tmp_path, text).totals.tolist() == [1755, 975]


@pytest.mark.parametrize(
    ("first", "second", "unit"),
    [
        ("0.25", "0.75", "proportions"),
        ("24.5", "75.5", "percent"),
        ("25%", "75%", "percent"),
        ("2", "7", "counts"),
        ("1200.5", "7", "counts"),
    ],
)
def test_the_unit(tmp_path, first, second, unit):
    assert profiles_in(tmp_path, f"taxon,A1\nRothia,{first}\nGemella,{second}\n").value_unit == unit


CLADES = [
    "UNKNOWN",
    "k__B",
    "k__B|f__F",
    "k__B|f__F|g__G",
    "k__B|f__F|g__G|s__G_a",
    "k__B|f__F|g__G|s__G_a|t__1",
]
SHARES = [20, 80, 80, 70.5, 60, 60]


@pytest.mark.parametrize(("rank", "position"), [("family", 2), ("genus", 3), ("species", 4), ("feature", 5)])
def test_metaphlan_gives_one_rank(tmp_path, rank, position):
    body = "".join(f"{clade}\t2|1\t{share}\n" for clade, share in zip(CLADES, SHARES, strict=True))
    merged = profiles_in(tmp_path, "#mpa_v30\nclade_name\tNCBI_tax_id\tA1\n" + body, rank=rank)
    heading = "#mpa_v30\n#SampleID\tMetaphlan_Analysis\n"
    heading += "#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\n"
    single = profiles_in(tmp_path, heading + body, name="A1.txt", rank=rank)
    for table in (merged, single):
        rest = {CLADES[at]: SHARES[at] - SHARES[at + 1] for at in range(2, position) if rank != "feature"}
        assert by_sample(table) == {"A1": {CLADES[position]: SHARES[position], **rest}}
        assert (table.totals.tolist(), table.value_unit) == ([100], "percent")


def test_a_rank_that_the_table_lacks(tmp_path):
    with pytest.raises(InputError, match="no clade at the rank genus"):
        profiles_in(tmp_path, "clade_name\tA1\nk__B\t100\nk__B|p__P\t100\n")


def test_a_short_lineage_is_not_a_sum_of_longer_ones(tmp_path):
    table = profiles_in(tmp_path, "taxon,A1\nk__B;f__F,2\nk__B;f__F;g__G,30\n")
    assert table.totals.tolist() == [32]
    assert len(table.names) == 2


KRAKEN = (
    " 10.00\t100\t100\tU\t0\tunclassified\n 90.00\t900\t0\tR\t1\troot\n 90.00\t900\t50\tD\t2\t  Bacteria\n"
    " 60.00\t600\t0\tF\t3\t    Micrococcaceae\n 60.00\t600\t100\tG\t4\t      Rothia\n"
    " 50.00\t500\t0\tG1\t5\t        unclassified Rothia\n 50.00\t500\t500\tS\t6\t          Rothia aeria\n"
    " 25.00\t250\t250\tG\t7\t    Gemella\n"
)


def test_a_kraken_report_gives_one_rank_and_all_reads(tmp_path):
    table = profiles_in(tmp_path, KRAKEN, name="A.1.kreport.txt")
    assert by_sample(table) == {
        "A.1": {
            "d__Bacteria;f__Micrococcaceae;g__Rothia": 600,
            "d__Bacteria;g__Gemella": 250,
            "d__Bacteria": 50,
        }
    }
    assert table.totals.tolist() == [1000]
    with pytest.raises(InputError, match="line 8"):
        profiles_in(tmp_path, KRAKEN[:-15])


def test_krakenuniq_and_combined_reports(tmp_path):
    uniq = "# KrakenUniq\n\n%\treads\ttaxReads\tkmers\tdup\tcov\ttaxID\trank\ttaxName\n"
    uniq += "100\t90\t20\t5\t1.5\tNA\t1\tno rank\troot\n77.8\t70\t70\t5\t1e+04\t2e-06\t4\tgenus\t  Rothia\n"
    assert by_sample(profiles_in(tmp_path, uniq, name="A1.report")) == {"A1": {"g__Rothia": 70}}
    combined = "#A1\ta.txt\n#perc\ttot_all\ttot_lvl\tA1_all\tA1_lvl\tA2_all\tA2_lvl\tlvl_type\ttaxid\tname\n"
    combined += "100\t99\t21\t90\t20\t9\t1\tR\t1\troot\n78.8\t78\t78\t70\t70\t8\t8\tG\t4\t  Rothia\n"
    table = profiles_in(tmp_path, combined)
    assert by_sample(table) == {"A1": {"g__Rothia": 70}, "A2": {"g__Rothia": 8}}
    assert table.totals.tolist() == [90, 9]


def test_emus_table_of_one_sample_and_kaijus_remainder(tmp_path):
    emu = "tax_id\tabundance\tgenus\tfamily\tsubspecies\testimated counts\n1\t1.0\tG\tF\t\t70.5\n"
    table = profiles_in(tmp_path, emu, name="A1_rel-abundance.tsv")
    assert (by_sample(table), table.value_unit) == ({"A1": {"f__F;g__G": 70.5}}, "counts")
    kaiju = (
        "file\tpercent\treads\ttaxon_name\nA1\t70\t700\tRothia\nA1\t30\t300\tcannot be assigned to a genus\n"
    )
    assert by_sample(profiles_in(tmp_path, kaiju, ["A1"])) == {"A1": {"Rothia": 700, "": 300}}


def test_bracken_for_one_sample(tmp_path):
    text = "name\ttaxonomy_id\ttaxonomy_lvl\t"
    text += "kraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction_total_reads\n"
    text += "Rothia aeria\t1\tS\t5\t2\t7\t1.0\n"
    assert by_sample(profiles_in(tmp_path, text, name="A1.bracken")) == {"A1": {"s__Rothia aeria": 7}}
    assert profiles_in(tmp_path, text.replace("\tS\t", "\tS1\t")).names == ("s__Rothia aeria",)


def test_mothur_with_two_distances_and_the_remedy(tmp_path):
    header, fine, coarse = "label\tGroup\tnumOtus\tOtu1\tOtu2\n", "0.03\tA\t2\t5\t1\n", "0.05\tA\t1\t6\n"
    with pytest.raises(InputError, match=r"line 3: .* several distances"):
        profiles_in(tmp_path, header + fine + coarse)
    assert dense(profiles_in(tmp_path, header + coarse)).tolist() == [[6]]
    with pytest.raises(InputError, match="line 3: the row is cut short"):
        profiles_in(tmp_path, header + fine + "0.03\tB\t2\t5\n")


def test_kraken_on_a_gtdb_database(tmp_path):
    report = (
        "100.00\t9\t0\tR\t1\troot\n100.00\t9\t2\tR1\t2\t  d__Bacteria\n77.78\t7\t7\tR2\t3\t    g__Rothia\n"
    )
    assert by_sample(profiles_in(tmp_path, report, name="A1.kreport")) == {
        "A1": {"d__Bacteria;g__Rothia": 7, "d__Bacteria": 2}
    }


def test_numeric_metadata_after_qiime_lineages_is_no_taxon(tmp_path):
    table = profiles_in(tmp_path, "index,k__B;g__G,Unassigned;__,days,site\nA1,5,1,30,gut\nA2,6,0,60,gut\n")
    assert table.totals.tolist() == [6, 6]


ASVS = "id,A1,A2\nASV1,5,1\nASV2,2,3\n"


@pytest.mark.parametrize(
    "taxonomy",
    [
        "Feature ID\tTaxon\tConfidence\nASV2\tk__B;g__\t1\nASV1\tk__B;g__G\t1\nASV9\tk__X;g__Y\t1\n",
        "ASV1\tk__B;g__G\nASV2\tk__B;g__\n",
        '"","Kingdom","Genus"\n"ASV1","B","G"\n"ASV2","B",NA\n',
        "Kingdom\tGenus\nASV1\tB\tG\nASV2\tB\tNA\n",
    ],
)
def test_taxonomy_files(tmp_path, taxonomy):
    assert profiles_in(tmp_path, ASVS, names=saved(tmp_path, taxonomy, "t.tsv")).names == (
        "k__B;g__G",
        "k__B;g__",
    )


def test_rank_columns_in_the_table_and_none_at_all(tmp_path):
    assert profiles_in(tmp_path, "OTU,A1,Family,Genus\n1,5,F,G\n2,6,F,\n").names == ("f__F;g__G", "f__F;g__")
    assert profiles_in(tmp_path, ASVS).names == ("", "")


@pytest.mark.parametrize(
    ("taxonomy", "message"),
    [
        ("id\tTaxon\nASV1\tk__B;g__G\n", 'lacks 1 of the 2 features of table.txt, such as "ASV2"'),
        ("id\tTaxon\nASV1\tk__B;g__G\nASV2\tk__B;g__G\nASV1\tk__B;g__H\n", "line 4"),
        ("id,group,age\nA1,x,4\n", 'one called "Taxon"'),
    ],
)
def test_a_wrong_taxonomy_is_refused(tmp_path, taxonomy, message):
    with pytest.raises(InputError, match=rf"^t\.tsv.*{message}"):
        profiles_in(tmp_path, ASVS, names=saved(tmp_path, taxonomy, "t.tsv"))


@pytest.mark.parametrize(("reads", "refused"), [(1, False), (5000, True)])
def test_one_feature_without_taxonomy_matters_only_if_abundant(tmp_path, reads, refused):
    text = f"id,A1\nASV0,{reads}\n" + "".join(f"ASV{number},100\n" for number in range(1, 40))
    taxonomy = saved(tmp_path, "".join(f"ASV{number}\tk__B;g__G\n" for number in range(1, 40)), "t.tsv")
    if refused:
        with pytest.raises(InputError, match="lacks 1 of the 40"):
            profiles_in(tmp_path, text, names=taxonomy)
    else:
        assert profiles_in(tmp_path, text, names=taxonomy).names[:2] == ("", "k__B;g__G")


@given(
    values=st.integers(1, 5).flatmap(
        lambda width: st.lists(
            st.lists(
                st.sampled_from([0, 0, 1, 17, 12345, 0.5, 12.25, 1e-07, -1]), min_size=width, max_size=width
            ),
            min_size=1,
            max_size=8,
        )
    ),
    turned=st.booleans(),
    notation=st.sampled_from([",.", "\t.", ";.", ";,", "\t,"]),
)
def test_any_matrix_is_read_back_across_blocks(tmp_path_factory, values, turned, notation):
    separator, mark = notation
    samples = [f"S{row}" for row in range(len(values))]
    rows = [["", *(f"k__B;g__G{column}".replace(separator, "|") for column in range(len(values[0])))]]
    rows += [
        [sample, *(str(value).replace(".", mark) for value in row)]
        for sample, row in zip(samples, values, strict=True)
    ]
    text = "\n".join(map(separator.join, zip(*rows, strict=True) if turned else rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_BLOCK_CELLS", 8)
        # Arbitrary numbers are seldom a usable table.
        for module, check in ((units, "check_one_abundance_unit"), (profiles, "check_some_samples_usable")):
            patch.setattr(module, check, lambda file, deposit: None)
        table = profiles_in(tmp_path_factory.getbasetemp(), text, samples)
    assert table.profiles.samples == tuple(samples)
    assert dense(table).tolist() == np.maximum(values, 0).tolist()
    assert {cell.sample for cell in table.bad_cells} == {
        s for s, row in zip(samples, values, strict=True) if -1 in row
    }
