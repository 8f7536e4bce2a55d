"""What is kept without a name, what is dropped, and how the loss is told. All tables are simulated."""

import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.taxonomy import harmonise
from cohort_audit.contracts.taxonomy.ancestors import nearest_ancestor
from cohort_audit.contracts.taxonomy.hosts import is_host
from tests.projects import metadata_of, profiles_of

DIALISTER = "unknown Dialister [meta_mOTU_v2_5867]"


def table(study, reads):
    return pd.DataFrame(dict.fromkeys(metadata_of(study)["id"], reads))


def profiles(project, rank, **tables):
    project.append("audit.toml", f'[features]\nrank = "{rank}"')
    for study, reads in tables.items():
        project.study(study, profiles=table(study, reads))
    return read(project)


def read(project):
    return {id: study.records.profiles for id, study in project.review().studies.items()}


@pytest.mark.parametrize(
    ("name", "species", "genus"),
    [
        (DIALISTER, DIALISTER, "Dialister"),
        ("unknown Clostridiales [meta_mOTU_v2_5408]", "unknown Clostridiales [meta_mOTU_v2_5408]", None),
        ("Rothia sp. KLE 1 [ref_mOTU_v31_00859]", "Rothia sp. KLE 1 [ref_mOTU_v31_00859]", "Rothia"),
        ("Rothia aeria [ref_mOTU_v2_0004]", "Rothia aeria", "Rothia"),
        ("Rothia.aeria..ref_mOTU_v2_0004.", "Rothia aeria", "Rothia"),
        ("ext_mOTU_v3_17345", "ext_mOTU_v3_17345", None),
        ("s__Lachnospiraceae_bacterium|t__SGB4910", "Lachnospiraceae bacterium [SGB4910]", None),
        ("g__GGB1022|s__GGB1022_SGB1315|t__SGB1315", "GGB1022 SGB1315", "GGB1022"),
        ("unknown Dialister [OTU_5867]", None, None),
    ],
)
def test_a_catalogues_id_stands_in_for_a_species_name(name, species, genus):
    assert (harmonise(name, "species"), harmonise(name, "genus")) == (species, genus)
    assert species is None or harmonise(species, "species") == species


def test_one_id_is_one_feature_whatever_its_label(project):
    other = "Dialister.sp...meta_mOTU_v2_5867."
    found = profiles(
        project, "species", A={DIALISTER: 900, "Rothia aeria": 900}, B={other: 9, "Rothia aeria": 999}
    )
    assert found["A"].features.features == found["B"].features.features == ("Rothia aeria", DIALISTER)


def test_the_feature_rank_merges_nothing_and_the_screens_get_genera(project):
    reads = {
        "Rothia_aeria": 500,
        "Rothia_dentocariosa": 500,
        "ASV7": 500,
        "Homo_sapiens": 400,
        "unassigned": 100,
    }
    found = profiles(project, "feature", A=reads)["A"]
    assert found.features.features == ("ASV7", "Rothia_aeria", "Rothia_dentocariosa")
    assert found.genera.features == ("Rothia",)
    assert [loss.reads for loss in found.losses] == [0.2, 0.05]


@pytest.mark.parametrize("same_run", [True, False])
def test_serial_ids_of_two_runs_are_not_matched(project, same_run):
    project.append("audit.toml", '[features]\nrank = "feature"')
    genera = ["g__Rothia", "g__Gemella"]
    for study, own in ("A", genera), ("B", genera if same_run else genera[::-1]):
        project.study(study, profiles=table(study, {"ASV1": 900, "ASV2": 900}).assign(taxonomy=own))
    if same_run:
        assert read(project)["B"].features.features == ("ASV1", "ASV2")
    else:
        with pytest.raises(InputError, match='"ASV1" is Gemella in B and Rothia in A'):
            read(project)


def test_each_loss_is_told(project):
    reads = {"g__Rothia": 6000, "g__Gemella": 500, "g__uncultured": 3000, "o__Chloroplast;g__": 500}
    found = profiles(project, "genus", A=reads)["A"]
    assert [loss.large for loss in found.losses] == [True, True]
    assert KINDS["taxa"].describe(found, "genus") == (
        "counts; 4 features to 2 at genus rank, synonyms summed; "
        "25% of features and 5% of reads left out (host, organelle or artificial); "
        "25% of features and 30% of reads left out (no name at genus rank)"
    )


def test_a_table_that_loses_nothing_says_nothing(project):
    assert profiles(project, "genus", A={"Rothia": 900, "Gemella": 900})["A"].losses == ()


@pytest.mark.parametrize(
    "name",
    [
        "Homo sapiens",
        "Mus_musculus",
        "d__Eukaryota;s__human",
        "synthetic_construct",
        "s__Cloning vector pUC19",
        "s__uc_o_Chloroplast_unclassified",
        "d__Eukaryota;p__Chordata",
        "Bacteria;Cyanobacteria;Oxyphotobacteria;Chloroplast;NA;NA",
        "k__Bacteria; o__Rickettsiales; f__mitochondria; g__Zea; s__luxurians",
        "Bacteria(100);Cyanobacteria(100);Chloroplast_unclassified(100);",
    ],
)
def test_host_reads_are_no_features(name):
    assert is_host(name)
    assert [harmonise(name, rank) for rank in ("phylum", "genus", "species")] == [None] * 3


@pytest.mark.parametrize(
    "name",
    [
        "Bacteria;Cyanobacteria/Chloroplast;Cyanobacteria",
        "g__Streptococcus;s__canis",
        "Bacteria;Firmicutes;Bacilli;Lactobacillales;Streptococcaceae;Streptococcus;canis",
        "g__Blautia;s__human_gut",
        "Mus musculus papillomavirus 1",
        "Candida albicans",
        "f__Rikenellaceae;g__human",
        "k__Bacteria;g__Wolbachia;s__endosymbiont of a vector",
    ],
)
def test_microbes_named_after_a_host_stay(name):
    assert not is_host(name)


def test_host_reads_do_not_count_towards_depth(project):
    counts = profiles_of("A", metadata_of("A"))
    counts["A1"] //= 1000
    counts.loc["Homo"] = 50_000
    assert project.study("A", profiles=counts).review().excluded() == {"A1": "profile.depth"}


def test_a_rarefied_table_keeps_its_depth_unless_a_sample_is_mostly_host(project):
    counts = table("A", {"Rothia": 500, "Gemella": 498, "Chloroplast": 2}).assign(A1=[50, 50, 900])
    reviewed = project.study("A", profiles=counts).review()
    assert reviewed.excluded() == {"A1": "profile.depth"}
    assert [reviewed.studies["A"].reads(sample) for sample in ("A1", "A2")] == [100, 1000]


def test_gtdb_genera_of_other_families_keep_their_suffix_among_gtdb_studies(project):
    gtdb = {
        "f__Eubacteriaceae;g__Eubacterium": 900,
        "f__Lachnospiraceae;g__Eubacterium_F": 900,
        "f__Acutalibacteraceae;g__Eubacterium_R": 900,
        "f__Pasteurellaceae;g__Haemophilus_A": 900,
        "f__Pasteurellaceae;g__Haemophilus_D": 900,
    }
    apart = ("Eubacterium", "Eubacterium_F", "Eubacterium_R", "Haemophilus")
    assert profiles(project, "genus", A=gtdb, B=gtdb)["B"].features.features == apart
    project.study("C")
    assert read(project)["B"].features.features[1:3] == (
        "Eubacterium (Acutalibacteraceae)",
        "Eubacterium (Lachnospiraceae)",
    )


@pytest.mark.parametrize(
    ("name", "rank", "ancestor"),
    [
        ("k__Bacteria; p__Proteobacteria; f__Enterobacteriaceae; g__; s__", "genus", "Enterobacteriaceae"),
        (
            "Bacteria;Firmicutes;Clostridia;Clostridiales;Clostridiales_unclassified;",
            "genus",
            "Clostridiales",
        ),
        ("d__Bacteria;p__Bacillota;c__;o__;f__;g__", "genus", "Firmicutes"),
        ("d__Bacteria;f__Muribaculaceae;g__Muribaculaceae", "genus", "Muribaculaceae"),
        ("k__Bacteria;__;__", "phylum", "Bacteria"),
        ("Lachnospiraceae_unclassified", "genus", "Lachnospiraceae"),
        ("Lachnospiraceae bacterium", "genus", "Lachnospiraceae"),
        ("unknown Clostridiales [meta_mOTU_v2_5408]", "genus", "Clostridiales"),
        ("f__Micrococcaceae;g__Rothia;s__", "species", "Rothia"),
        ("Rothia_unclassified", "species", "Rothia"),
        ("Unassigned;__;__", "genus", None),
        ("d__Eukaryota", "genus", None),
        ("OTU_12", "genus", None),
        ("unknown", "species", None),
    ],
)
def test_the_nearest_named_ancestor(name, rank, ancestor):
    assert nearest_ancestor(name, rank) == ancestor


GREENGENES = {
    "f__Ruminococcaceae; g__Ruminococcus; s__": 700,
    "f__Lachnospiraceae; g__[Ruminococcus]; s__": 300,
    "f__Lachnospiraceae; g__Clostridium; s__": 200,
    "f__Clostridiaceae; g__Clostridium; s__": 100,
    "f__Enterobacteriaceae; g__; s__": 900,
    "c__Chloroplast; o__Streptophyta; f__; g__; s__": 50,
}


def reads_in(profiles):
    return dict(zip(profiles.features.features, profiles.features.values[[0]].toarray()[0], strict=True))


def test_unnamed_taxa_stay_and_namesakes_stay_apart(project):
    silva = {"f__Lachnospiraceae;g__[Ruminococcus]_gnavus_group": 2000}
    found = profiles(project, "genus", A=GREENGENES, B=silva)
    assert reads_in(found["A"]) == {
        "Ruminococcus": 700,
        "Ruminococcus (Lachnospiraceae)": 300,
        "Clostridium (Lachnospiraceae)": 200,
        "Clostridium": 100,
        "Enterobacteriaceae unclassified": 900,
    }
    assert reads_in(found["B"]) == {"Ruminococcus (Lachnospiraceae)": 2000}
    project.append("audit.toml", 'unnamed = "drop"')
    assert sum(reads_in(read(project)["A"]).values()) == 1300


def test_a_benchmark_renames_no_genus_of_the_sources(project):
    source = {"f__Lachnospiraceae; g__[Ruminococcus]; s__": 2000}
    project.study("A", profiles=table("A", source)).study(
        "X", profiles=table("X", GREENGENES), role="benchmark"
    )
    found = read(project)
    assert reads_in(found["A"]) == {"Ruminococcus": 2000} and reads_in(found["X"])["Ruminococcus"] == 300


@pytest.mark.parametrize(
    ("name", "genus", "species"),
    [
        ("f__Rikenellaceae; g__un_f_Rikenellaceae; s__un_g_un_f_Rikenellaceae", None, "Rikenellaceae"),
        ("s__uc_f_Lachnospiraceae_unclassified", None, "Lachnospiraceae"),
        ("g__norank_f__norank_o__RF39", None, "RF39"),
        ("Bacteria;Firmicutes;Bacilli;Bacillales;unk_o_Bacillales;unk_o_Bacillales", None, "Bacillales"),
        ("o__Bacillales;f__Bacillales Order;g__Bacillales Order", None, "Bacillales"),
        ("k__Bacteria;f__Rikenellaceae;g__human", None, "Rikenellaceae"),
        ("s__Prevotella_9_unclassified", "Prevotella", "Prevotella"),
        ("Prevotella_9_unclassified", "Prevotella", "Prevotella"),
        ("s__CAG-56_unclassified", "CAG-56", "CAG-56"),
        ("g__Rothia;s__un_g_Rothia", "Rothia", "Rothia"),
    ],
)
def test_a_placeholder_lands_under_the_taxon_that_it_names(name, genus, species):
    assert (harmonise(name, "genus"), harmonise(name, "species")) == (genus, None)
    assert nearest_ancestor(name, "species") == species
    assert genus or nearest_ancestor(name, "genus") == species


def test_a_gtdb_suffix_is_no_placeholder():
    assert harmonise("s__Clostridium_P_perfringens", "species") == "Clostridium perfringens"


@pytest.mark.parametrize(
    "family",
    [
        "Clostridiales Family XIII. Incertae Sedis",
        "ClostridialesFamilyXIII.IncertaeSedis",
        "Clostridiales_Incertae Sedis XIII",
        "Family_XIII",
    ],
)
def test_a_numbered_family_keeps_its_namesake_apart(project, family):
    reads = {"f__Eubacteriaceae;g__Eubacterium": 900, f"o__Clostridiales;f__{family};g__Eubacterium": 300}
    found = profiles(project, "genus", A=reads)["A"]
    assert reads_in(found) == {"Eubacterium": 900, "Eubacterium (Clostridiales family XIII)": 300}


def test_a_kraken_report_accounts_for_every_read_and_keeps_only_organisms(project):
    tree = [
        (70, "U", "unclassified"),
        (9030, "R", "root"),
        (2000, "D", "  Bacteria"),
        (2000, "G", "    Rothia"),
        (7000, "R1", "  other sequences"),
        (6000, "S", "    synthetic construct"),
        (900, "S", "    Plasposon pTnMod"),
    ]
    project.study("A", profiles=None).append("studies/A.toml", '[profiles]\nfile = "*.kreport"')
    for sample in metadata_of("A")["id"]:
        lines = (f"1.0\t{reads}\t0\t{rank}\t1\t{name}\n" for reads, rank, name in tree)
        project.write(f"studies/{sample}.kreport", "".join(lines))
    study = project.review().studies["A"]
    assert reads_in(study.records.profiles) == {"Rothia": 2000}
    assert study.reads("A1") == 2100
    by_fate = study.records.feature_names.groupby("fate")["total"].sum() / 12
    assert by_fate.to_dict() == {"host": 7000, "kept": 2000, "unnamed": 100}


def test_a_few_reads_of_a_higher_clade_are_no_rounding(project):
    family = "d__Bacteria|f__Micrococcaceae"
    reads = {"d__Bacteria": 5003, family: 5002, f"{family}|g__Rothia": 3000, f"{family}|g__Kocuria": 2000}
    found = reads_in(profiles(project, "genus", A=reads)["A"])
    assert (found["Bacteria unclassified"], found["Micrococcaceae unclassified"]) == (1, 2)
