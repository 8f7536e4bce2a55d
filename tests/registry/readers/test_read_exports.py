"""The ids find the table, whichever tool wrote the file. All data is simulated."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError, ScaleInDoubt
from cohort_audit.registry.readers import read_profiles, read_table
from tests.registry.readers import exports
from tests.registry.readers.exports import AMOUNTS, CYCLES, EXPORTS, IDS, NAMES, tsv
from tests.registry.readers.reading import GENERA, by_sample, dense, profiles_in, rows_of, source, table_in


def measured(folder, text, ids=IDS, **options):
    return profiles_in(folder, text, ids, kind="measurements", **options)


@pytest.mark.parametrize("ids", [IDS, IDS[:6]], ids=["all", "most"])
@pytest.mark.parametrize("tool", EXPORTS)
def test_each_export_gives_the_same_table(tmp_path, tool, ids):
    text, options = EXPORTS[tool]()
    table = measured(tmp_path, text, ids, **options)
    described = [at for at, name in enumerate(table.profiles.samples) if "Peptides" not in name]
    assert list(table.names) == NAMES and not table.bad_cells
    np.testing.assert_allclose(dense(table)[described][-8:], AMOUNTS.T)
    assert len(table.profiles.samples) == 8


def test_what_lies_beside_the_samples_is_listed(tmp_path):
    text, options = exports.maxquant()
    left_out = measured(tmp_path, text, **options).left_out
    assert {left_out[name] for name in ("Fasta headers", "Intensity", "Peptides P01")} == {"annotation"}
    assert left_out["REV__Q1"] == "decoy"


@pytest.mark.parametrize("tool", ["illumina", "peaks"])
def test_without_metadata_the_values_tell_annotation(tmp_path, tool):
    table = measured(tmp_path, EXPORTS[tool]()[0], (), feature_ids=NAMES)
    assert list(table.profiles.samples) == IDS


def test_decoys_are_known_whichever_column_comes_first(tmp_path):
    table = AMOUNTS.assign(ids=[*(f"Q{number}" for number in range(11)), "CON__Q11"])
    assert measured(tmp_path, tsv(table, "Gene names")).left_out["CON__Q11"] == "decoy"


def test_the_total_of_a_kind_of_column_is_no_sample(tmp_path):
    parts = [AMOUNTS.add_prefix("LFQ "), (3 * AMOUNTS).add_prefix("Intensity ")]
    table = pd.concat([*parts, (9 * AMOUNTS["P01"]).rename("Intensity")], axis=1)
    assert list(measured(tmp_path, tsv(table, "name"), extract="^LFQ (.+)").profiles.samples) == list(
        parts[0]
    )


def test_a_row_of_classes_does_not_make_words_of_an_empty_column(tmp_path):
    sheet = pd.concat([pd.DataFrame([["Amino acids"] * 12], [""], NAMES), AMOUNTS.T.assign(TNF="NA")])
    assert list(measured(tmp_path, tsv(sheet, "Sample Bar Code")).names) == NAMES


def test_no_assay_is_lost_wherever_the_ids_stand(tmp_path):
    rows = [line.split(",") for line in exports.olink_wide()[0].splitlines()[1:]]
    table = measured(tmp_path, tsv(pd.DataFrame(rows).iloc[:, ::-1], header=False))
    assert list(table.names) == NAMES[::-1]
    np.testing.assert_allclose(dense(table), AMOUNTS.T[NAMES[::-1]])


def test_the_few_identified_peaks_keep_their_names(tmp_path):
    about = pd.DataFrame({"m/z": np.arange(12) + 90.5, "Metabolite name": ["urea", *["Unknown"] * 11]}, NAMES)
    assert measured(tmp_path, tsv(pd.concat([about, AMOUNTS], axis=1))).names[:2] == ("urea", "91.5")


def test_a_row_of_totals_is_no_measurement(tmp_path):
    table = AMOUNTS.rename({"TTR": "Total cholesterol"})
    table.loc["Total"] = table.sum()
    assert measured(tmp_path, tsv(table, "name")).left_out == {"Total": "total"}


def test_a_feature_without_a_name_of_its_own_takes_another(tmp_path):
    about = {"name": ["urea", "", "", "acid", "acid", ""], "bin": ["a", "b", "c", "d", "e", ""]}
    table = pd.concat([pd.DataFrame(about), AMOUNTS[:6].reset_index(drop=True)], axis=1)
    assert measured(tmp_path, tsv(table)).names == ("urea", "b", "c", "d", "e", "feature 6")


@pytest.mark.parametrize("kind", ["genes", "measurements"])
@pytest.mark.parametrize("machine", [exports.quantstudio, exports.cfx])
def test_a_qpcr_export_gives_the_middle_well(tmp_path, machine, kind):
    table = profiles_in(tmp_path, machine(), IDS, kind=kind)
    assert (list(table.names), table.value_unit) == (NAMES, "ct")
    np.testing.assert_allclose(dense(table), CYCLES.T)


def test_a_long_table_with_two_kinds_of_value_asks_which(tmp_path):
    rows = exports.long(AMOUNTS, "sample", "protein", "area").assign(height=lambda rows: rows["area"] / 7)
    with pytest.raises(InputError, match='any of "area", "height"'):
        measured(tmp_path, tsv(rows))
    np.testing.assert_allclose(dense(measured(tmp_path, tsv(rows), ignore=["height"])), AMOUNTS.T)


def test_clinical_columns_beside_shares_are_metadata(tmp_path):
    shares = (100 * AMOUNTS / AMOUNTS.sum()).T
    sheet = shares.assign(glucose=np.linspace(4, 9, 8), waist=np.linspace(70, 110, 8))
    table = measured(tmp_path, tsv(sheet, "sample"))
    assert (list(table.names), table.left_out) == (NAMES, {"glucose": "metadata", "waist": "metadata"})
    assert len(measured(tmp_path, tsv(sheet.drop(columns="TTR"), "sample")).names) == 13


def test_emus_default_output_and_its_combined_table(tmp_path):
    ranks = "species\tgenus\tfamily\tsuperkingdom"
    one = f"tax_id\tabundance\t{ranks}\n7\t0.75\tRothia aeria\tRothia\tF\tBacteria\n"
    one += "9\t0.25\tGemella sp\tGemella\tG\tBacteria\nunmapped\t0.0\t\t\t\t\n"
    table = profiles_in(tmp_path, one, ["A1"], name="A1_rel-abundance.tsv")
    assert [*by_sample(table)["A1"].values()] == [0.75, 0.25] and "g__Rothia" in table.names[0]
    both = f"{ranks}\tA1\tA2\nRothia aeria\tRothia\tF\tBacteria\t0.75\t\n"
    both += "Gemella sp\tGemella\tG\tBacteria\t0.25\t\n"
    both += "Dorea sp\tDorea\tL\tBacteria\t\t1.0\n\t\t\t\t0.0\t0.0\n"
    table = profiles_in(tmp_path, both, ["A1", "A2"])
    assert (table.totals.tolist(), table.bad_cells) == ([1, 1], ())


def test_rsems_isoforms_stand_under_their_genes(tmp_path):
    text = "transcript_id\tgene_id\tlength\teffective_length\texpected_count\tTPM\tFPKM\tIsoPct\n"
    text += "T1\tTP53\t900\t700.5\t120.5\t9.1\t8.2\t60.0\nT2\tTP53\t800\t600.5\t80.0\t6.1\t5.2\t40.0\n"
    table = profiles_in(tmp_path, text, ["A1"], name="A1.isoforms.results", kind="genes")
    assert (table.profiles.samples, table.names, table.value_unit) == (("A1",), ("TP53", "TP53"), "counts")
    assert dense(table).tolist() == [[120.5, 80]]


def test_htseq_with_a_column_of_names(tmp_path):
    text = "ENSG00000141510\tTP53\t700\nENSG00000136244\tIL6\t3\n__no_feature\t\t9000\n"
    table = profiles_in(tmp_path, text, ["A1"], name="A1.counts.txt", kind="genes")
    assert by_sample(table) == {"A1": {"TP53": 700, "IL6": 3}}


def test_brackens_report(tmp_path):
    text = "100.00\t90\t0\tR\t1\troot\n100.00\t90\t0\tD\t2\t  Bacteria\n100.00\t90\t90\tG\t3\t    Rothia\n"
    assert by_sample(profiles_in(tmp_path, text, name="A1.breport")) == {"A1": {"d__Bacteria;g__Rothia": 90}}


def test_sylphs_profile_and_its_table_of_genomes(tmp_path):
    text = "#SampleID\tA1.fq\tTaxonomies_used:['gtdb']\n"
    text += "clade_name\trelative_abundance\tsequence_abundance\tANI (if strain-level)\n"
    text += "d__B\t100.0\t100.0\tNA\nd__B|g__G\t60.5\t40.5\tNA\nd__B|g__H\t39.5\t59.5\tNA\n"
    table = profiles_in(tmp_path, text, ["A1"], name="A1.sylphmpa")
    assert by_sample(table) == {"A1": {"d__B|g__G": 60.5, "d__B|g__H": 39.5}}
    shares = (100 * AMOUNTS / AMOUNTS.sum()).set_axis([f"db/GCF_{n:09}.1.fna.gz" for n in range(12)])
    rows = exports.long(shares.add_suffix(".fq.gz"), "Sample_file", "Genome_file", "Taxonomic_abundance")
    rows = rows.assign(Eff_cov=np.arange(96) / 7, Interval=[f"NA-{n}" for n in range(96)])
    table = profiles_in(tmp_path, tsv(rows), IDS, rank="feature")
    assert table.profiles.features == tuple(shares.index) and table.value_unit == "percent"


def test_hundreds_of_attributes_above_the_clades(tmp_path):
    words = [f"{a} {b}" for a in GENERA for b in "abcdefghijklmnopqrst"]
    attributes = pd.DataFrame([["ill", "well"] * 4] * len(words), [w.lower() for w in words], IDS)
    clades = pd.DataFrame(12.5, [f"k__B|g__{word.replace(' ', '')}" for word in [*words, *"ABCDEFGH"]], IDS)
    people = pd.DataFrame([[f"M{n // 2}" for n in range(8)], IDS], ["subjectID", "sampleID"], IDS)
    text = pd.concat([people, attributes, clades]).to_csv(sep="\t", header=False)
    table = table_in(tmp_path, text)
    assert table.cells[1].tolist() == IDS and len(table.columns) == 242
    profiles = profiles_in(tmp_path, text, [*IDS, "M0", "M1", "M2", "M3"]).profiles
    assert (list(profiles.samples), profiles.features) == (IDS, tuple(clades.index))


LOG2 = pd.DataFrame(np.random.default_rng(0).uniform(2, 15, (60, 8)), [f"SIMG{n}" for n in range(60)], IDS)


def test_an_ordinary_spread_is_no_mixture_of_scales(tmp_path):
    spread = tsv(LOG2 * np.geomspace(1.1, 14, 8), "gene")
    with pytest.raises(ScaleInDoubt, match="highest values run from 16"):
        profiles_in(tmp_path, spread, IDS, kind="genes")
    assert profiles_in(tmp_path, spread, IDS, kind="genes", scale="linear").value_unit == "linear"
    with pytest.raises(InputError, match='"P01" holds values up to'):
        profiles_in(tmp_path, tsv(LOG2.assign(P01=2 ** LOG2["P01"]), "gene"), IDS, kind="genes", scale="log2")


def test_one_odd_cell_does_not_decide_the_scale(tmp_path):
    odd = LOG2.copy()
    odd.iloc[3, 2] = 1209.0
    table = profiles_in(tmp_path, tsv(odd, "gene"), IDS, kind="genes")
    assert (table.value_unit, [(cell.sample, cell.raw) for cell in table.bad_cells]) == (
        "log2",
        [("P03", "1209")],
    )


WRITTEN_BY_R = """
saveRDS(data.frame(id = c(100000, 100001), reads = bit64::as.integer64(c(2, NA)),
    drawn = as.POSIXct(c("2020-03-01 23:30", NA), tz = "Asia/Tokyo")), "metadata.rds")
saveRDS(matrix(c(5, 1, 0, 7), 2, dimnames = list(c("Rothia", "Gemella"), c(100000, 100001))), "counts.rds")
"""


def test_what_r_writes_of_long_integers_times_and_round_ids(tmp_path):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "find.package('bit64')"]).returncode:
        pytest.skip("needs R with bit64")
    subprocess.run(["Rscript", "-"], input=WRITTEN_BY_R, text=True, cwd=tmp_path, check=True)
    metadata = rows_of(read_table(source(tmp_path / "metadata.rds")))
    assert metadata[1:] == [["100000", "2", "2020-03-01 23:30:00"], ["100001", "", ""]]
    counts = read_profiles(source(tmp_path / "counts.rds"), sample_ids=["100000", "100001"])
    assert counts.profiles.samples == ("100000", "100001")


def test_two_sets_of_values_are_named_as_the_cause(tmp_path):
    with pytest.raises(InputError, match='column 2 and column 10: "P01" stands twice, and so does every'):
        measured(tmp_path, tsv(pd.concat([AMOUNTS, 3 * AMOUNTS], axis=1), "name"))
    one_again = tsv(pd.concat([AMOUNTS, AMOUNTS[["P01"]]], axis=1), "name")
    assert measured(tmp_path, one_again).profiles.samples == (*IDS, "P01")


@pytest.mark.parametrize(
    ("classes", "first"),
    [(["Cer", "PC", "LPE"], ""), (["Bacilli", "Clostridia", "Bacteroidia"], "c__Bacilli")],
)
def test_a_class_of_lipids_is_no_rank(tmp_path, classes, first):
    table = AMOUNTS.round().set_axis([f"OTU{n}" for n in range(12)]).assign(Class=classes * 4)
    assert profiles_in(tmp_path, tsv(table, "id"), IDS, rank="feature").names[0] == first


@pytest.mark.parametrize(("scale", "unit"), [(None, "counts"), ("log2", "log2")])
def test_a_stated_scale_holds_for_pathways(tmp_path, scale, unit):
    table = AMOUNTS.set_axis(["UNMAPPED", *(f"PWY-{n}" for n in range(11))])
    assert measured(tmp_path, tsv(table, "# Pathway"), scale=scale).value_unit == unit


@pytest.mark.parametrize("heading", ["Run number", "Injection order"])
def test_what_describes_the_run_is_no_feature(tmp_path, heading):
    about = pd.DataFrame({"Sample volume": 10, heading: range(8)}, IDS)
    assert list(measured(tmp_path, tsv(about.join(AMOUNTS.T), "sample")).names) == NAMES


@pytest.mark.parametrize(
    ("heading", "is_feature"),
    [("Age (years)", False), ("bmi_T0", False), ("BMI1", True), ("AGE-RAGE signalling", True)],
)
def test_the_persons_age_or_weight_is_no_feature(tmp_path, heading, is_feature):
    table = measured(tmp_path, tsv(AMOUNTS.T.assign(**{heading: range(30, 38)}), "sample"))
    assert (heading in table.names) == is_feature


def test_a_first_feature_may_be_called_like_a_reagent(tmp_path):
    sheet = pd.DataFrame({"KIT": range(8)}, IDS).join(AMOUNTS.T)
    assert list(measured(tmp_path, tsv(sheet, "sample")).names) == ["KIT", *NAMES]


def test_a_sort_order_under_a_lower_heading_names_no_feature(tmp_path):
    rows = [["", "", *IDS], ["ORDER", "COMPOUND", *["ill"] * 8]]
    rows += [[900 - 7 * at, name, *AMOUNTS.loc[name]] for at, name in enumerate(NAMES)]
    text = pd.DataFrame(rows).to_csv(sep="\t", header=False, index=False)
    assert list(measured(tmp_path, text).names) == NAMES


def test_a_sheet_with_a_stepped_header_is_its_own_metadata(tmp_path):
    rows = [["!Name", "SampleId", "Sex"], ["^TABLE_BEGIN"], ["", "", "SeqId", *NAMES], ["SampleId", "Sex"]]
    rows += [[id, "MF"[at % 2], "", *AMOUNTS[id]] for at, id in enumerate(IDS)]
    table = table_in(tmp_path, "".join("\t".join(map(str, row)) + "\n" for row in rows))
    assert [row[:2] for row in rows_of(table)[:3]] == [["SampleId", "Sex"], ["P01", "M"], ["P02", "F"]]


@pytest.mark.parametrize(("split_share", "unit"), [(0.1, "counts"), (1, "linear")])
def test_estimated_counts_are_mostly_whole(tmp_path, split_share, unit):
    rng = np.random.default_rng(0)
    values = rng.lognormal(4, 2, (200, 8)).round() + rng.random((200, 8)) * (
        rng.random((200, 8)) < split_share
    )
    table = pd.DataFrame(values.clip(20 * (unit == "linear")), columns=IDS).add_prefix("GENE", axis=0)
    assert profiles_in(tmp_path, tsv(table, "gene"), IDS, kind="genes").value_unit == unit
