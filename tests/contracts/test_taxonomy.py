import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.taxonomy import collapse, harmonise, name_at_rank
from cohort_audit.contracts.taxonomy.table import MOVED_SPECIES, SYNONYMS

RANKS = ("phylum", "class", "order", "family", "genus", "species")
ROTHIA = ("Actinobacteria", "Actinobacteria", "Micrococcales", "Micrococcaceae", "Rothia")
ABOVE = "Bacteria;Firmicutes;Clostridia;Clostridiales;Lachnospiraceae"


def prefixed(prefixes, separator):
    return separator.join(prefix + name for prefix, name in zip(prefixes, ("Bacteria", *ROTHIA), strict=True))


@pytest.mark.parametrize(
    "lineage",
    [
        prefixed([f"{rank}__" for rank in "kpcofg"], "; ") + "; s__",
        prefixed([f"{rank}__" for rank in "kpcofg"], "|") + "|s__Rothia_aeria|t__SGB1",
        prefixed([f"{rank}__" for rank in "dpcofg"], "."),
        prefixed([f"D_{depth}__" for depth in range(6)], ";"),
        prefixed([f"{rank}:" for rank in "dpcofg"], ","),
        '"' + prefixed([f"{rank}__" for rank in "kpcofg"], ";") + '"',
        "Bacteria(100);" + "".join(f'"{name}"(98);' for name in ROTHIA),
        ";".join(("Bacteria", *ROTHIA, "NA")),
        ";".join(("Root", "Bacteria", *ROTHIA)),
        ";".join(ROTHIA),
        prefixed([f"{rank}_" for rank in "kpcofg"], ";"),
        ";".join(("cellular organisms", "Bacteria", "Terrabacteria group", *ROTHIA)),
        "Bacteria;Actinobacteria;Actinobacteria;Actinobacteridae;Micrococcales;Micrococcineae;Micrococcaceae;Rothia",
    ],
)
def test_every_lineage_style_gives_every_rank(lineage):
    assert tuple(name_at_rank(lineage, rank) for rank in RANKS[:5]) == ROTHIA


@pytest.mark.parametrize(
    ("name", "genus"),
    [
        ("Rothia", "Rothia"),
        ("Rothia_aeria", "Rothia"),
        ("Genus:Rothia", "Rothia"),
        ("X.Eubacterium._brachy_group", "Eubacterium._brachy_group"),
        ("s__Rothia_aeria", "Rothia"),
        ("Rothia sp. HMT 1", "Rothia"),
        ("Neisseria_unclassified", "Neisseria"),
        ("[Clostridium] scindens", "[Clostridium]"),
        ("Candidatus Saccharimonas aalborgensis", "Candidatus Saccharimonas"),
        ("GGB1022_SGB1315", "GGB1022"),
        ("Prevotella_7", "Prevotella_7"),
        ("Clostridium_sensu_stricto_1", "Clostridium_sensu_stricto_1"),
        ("[Eubacterium]_brachy_group", "[Eubacterium]_brachy_group"),
        ("Lachnospiraceae_[G-2]_bacterium_HMT_096", "Lachnospiraceae_[G-2]"),
    ],
)
def test_a_bare_name_gives_its_genus_as_spelled(name, genus):
    assert name_at_rank(name, "genus") == genus


@pytest.mark.parametrize(
    "lineage",
    [
        *(
            "",
            "NA",
            "Unassigned",
            "Bacteria",
            "Firmicutes",
            "Other",
            "OTU_12",
            "ASV3",
            "4479944",
            "ACGT" * 30,
        ),
        *(
            "TM7_phylum_sp_oral_taxon_348",
            "Lachnospiraceae_bacterium_oral_taxon_096",
            "Bacteroidetes oral taxon 274",
        ),
        *("Candidatus_Saccharibacteria_unclassified_SGB19782", "candidate_division_SR1_bacterium_MGEHA"),
        ABOVE,
        "Bacteria;NA;NA;NA;NA;NA",
        "d__Bacteria;p__Firmicutes;__;__;__;__",
        "f__RF39;g__RF39",
        *(
            f"{ABOVE};{name}"
            for name in ("uncultured", "unclassified(99);", "Incertae Sedis", "Lachnospiraceae")
        ),
        *(f"g__{name}" for name in ("", "uncultured_bacterium", "Bacteroidales_noname", "Chloroplast")),
        *(
            f"g__{name}"
            for name in ("Saccharimonadales", "Absconditabacteriales_(SR1)", "Rothia_unclassified")
        ),
    ],
)
def test_an_unnamed_genus_is_no_feature(lineage):
    assert name_at_rank(lineage, "genus") is None
    assert harmonise(lineage, "genus") is None


ONE_TAXON = [
    ("genus", "Prevotella", ["g__Prevotella_7", "[Prevotella]", "Segatella copri", "g__Hoylesella"]),
    ("genus", "Haemophilus", ["g__Haemophilus_D", "g__Haemophilus_D_735815", "Haemophilus_D parainfluenzae"]),
    ("genus", "Atopobium", ["Lancefieldella", "Fannyhessea_vaginae"]),
    ("genus", "Actinomyces", ["Schaalia", "g__Pauljensenia"]),
    ("genus", "Propionibacterium", ["Cutibacterium acnes"]),
    ("genus", "Bacteroides", ["Phocaeicola_A"]),
    ("genus", "Lactobacillus", ["Limosilactobacillus"]),
    ("genus", "Escherichia", ["Escherichia-Shigella", "Escherichia/Shigella", "Escherichia.Shigella"]),
    ("genus", "Eubacterium", ["[Eubacterium] nodatum group", "Peptostreptococcaceae_[XI][G-6]", "Hornefia"]),
    ("genus", "Saccharimonas", ["Candidatus_Saccharimonas", "CandidatusSaccharimonas", "TM7x"]),
    (
        "genus",
        "Lachnospiraceae [G-2]",
        ["Lachnospiraceae_[G-2]", "Lachnospiraceae [G2]", "Lachnospiraceae_G2"],
    ),
    ("genus", "Clostridiales [F-1][G-2]", ["Clostridiales [F1 G2]"]),
    ("genus", "Ruminococcaceae UCG-002", ["Ruminococcaceae_UCG.002", "f__Oscillospiraceae;g__UCG-002"]),
    ("genus", "Prevotella", ["d__d__Bacteria;g__g__Prevotella"]),
    ("genus", "Massilimicrobiota", ["Massilimicrobiota timonensis", "g__Massiliomicrobiota"]),
    ("genus", "Erysipelatoclostridium", ["Thomasclavelia", "Clostridium_ramosum"]),
    ("genus", "Blautia", ["Ruminococcus_obeum", "[Ruminococcus] obeum"]),
    ("genus", "Clostridioides", ["Clostridium difficile", "Clostridioides difficile"]),
    ("species", "Olsenella uli", ["g__Olsenella;s__uli", "s__Olsenella_uli"]),
    ("species", "Massilimicrobiota timonensis", ["s__Massiliomicrobiota_timonensis"]),
    ("species", "Hungatella hathewayi", ["Clostridium_hathewayi", "s__s__Hungatella_A hathewayi_A"]),
    ("species", "Enterocloster bolteae", ["[Clostridium] bolteae", "s__Clostridium_M bolteae"]),
    ("species", "Erysipelatoclostridium ramosum", ["Thomasclavelia ramosa", "Clostridium ramosum"]),
    ("species", "Erysipelatoclostridium spiroforme", ["Thomasclavelia spiroformis"]),
    ("species", "Eubacterium minutum", ["Hornefia minuta"]),
    ("species", "Bacillus megaterium", ["Priestia megaterium"]),
    ("species", "Bacteroides vulgatus", ["Phocaeicola vulgatus"]),
    ("species", "Mycobacterium abscessus", ["Mycobacteroides abscessus"]),
    ("genus", "CAG-74", ["f__CAG-74;g__CAG-74"]),
    ("phylum", "Firmicutes", ["d__Bacteria;p__Bacillota_A", "p__Firmicutes_D", "Bacillota"]),
    ("family", "Bacillales family XI", ["Bacteria;Firmicutes;Bacilli;Bacillales;Family_XI;Gemella"]),
    ("species", "Streptococcus mitis", ["g__Streptococcus;s__mitis", "s__Streptococcus mitis_AT"]),
    ("species", "Actinomyces odontolyticus", ["Schaalia_odontolytica"]),
    ("species", "Haemophilus parainfluenzae", ["g__Haemophilus_D;s__Haemophilus_D parainfluenzae_K"]),
    (
        "species",
        "Leptotrichia sp. HMT-223",
        ["g__Leptotrichia;s__sp._HMT_223", "Leptotrichia_sp_oral_taxon_223"],
    ),
    (
        "species",
        "Eubacterium brachy",
        ["g__Peptostreptococcaceae_[XI][G-9];s__brachy", "[Eubacterium] brachy"],
    ),
]


@pytest.mark.parametrize(("rank", "feature", "spellings"), ONE_TAXON)
def test_spellings_of_one_taxon_are_one_feature_in_any_case(rank, feature, spellings):
    for spelling in (feature, *spellings):
        assert {harmonise(text, rank) for text in (spelling, spelling.upper(), spelling.lower())} == {feature}


def test_distinct_genera_stay_apart():
    names = [
        *(
            "Prevotella",
            "Alloprevotella",
            "Paraprevotella",
            "Prevotellaceae_UCG-001",
            "Prevotellaceae_UCG-003",
        ),
        *(
            "Bacteroides",
            "Parabacteroides",
            "Bacteroidetes_[G-3]",
            "Lachnospiraceae_[G-2]",
            "Lachnospiraceae_[G-3]",
        ),
        *("Clostridium_sensu_stricto_1", "Clostridium_XlVa", "Clostridium_IV", "Clostridioides"),
        *(
            "Clostridiales_[F-1][G-1]",
            "Clostridiales_[F-3][G-1]",
            "Ruminococcus_1",
            "Ruminococcaceae_UCG-014",
        ),
        *(
            "CAG-56",
            "CAG-352",
            "Candidatus Arthromitus",
            "Candidatus Soleaferrea",
            "Lactobacillus",
            "Lactococcus",
        ),
        *("Family_XIII_UCG-001", "Family_XIII_AD3011_group", "Marine Group II", "Marine Group III"),
    ]
    assert len({harmonise(name, "genus") for name in names} - {None}) == len(names)


def test_a_phage_is_not_of_its_hosts_genus():
    assert harmonise("Streptococcus phage Dp-1", "genus") is None
    assert harmonise("Streptococcus phage Dp-1", "species") == "Streptococcus phage DP-1"


@pytest.mark.parametrize(
    ("lineage", "rank"),
    [
        ("Streptococcus", "phylum"),
        ("Streptococcus_mitis", "family"),
        ("Streptococcus", "species"),
        ("Streptococcus sp.", "species"),
        ("Clostridium III", "species"),
        ("Clostridium CAG", "species"),
        ("g__Streptococcus;s__mitis/oralis", "species"),
        ("Clostridium sensu stricto 1", "species"),
        ("g__Streptococcus;s__uncultured_bacterium", "species"),
        ("g__Streptococcus;s__human_gut", "species"),
    ],
)
def test_a_name_of_another_rank_is_unnamed(lineage, rank):
    assert harmonise(lineage, rank) is None


def test_every_entry_of_the_table_is_reachable_and_final():
    for (rank, synonym), name in SYNONYMS.items():
        assert harmonise(f"{rank[0]}__{synonym}", rank) == name, synonym
        assert harmonise(name, rank) == name
    for name in MOVED_SPECIES.values():
        assert harmonise(name, "species") == SYNONYMS.get(("species", name.lower()), name)


def test_a_lineage_decides_between_a_genus_and_a_phylum():
    assert harmonise("p__Bacillota;f__Bacillaceae;g__Novimicrobiota", "genus") == "Novimicrobiota"
    assert harmonise("p__Bacillota;f__Bacillota;g__Bacillota", "genus") is None


PIECES = [
    *ABOVE.split(";"),
    *[
        ";",
        "|",
        "_",
        "g__",
        "s__",
        "[",
        "]",
        "(",
        ")",
        ".",
        "sp",
        "group",
        "Candidatus",
        "G-1",
        "7",
        "A",
        "NA",
        "phage",
    ],
    " ",
]


@given(
    st.lists(st.sampled_from([*PIECES, "Rothia"]) | st.text(max_size=3), max_size=8), st.sampled_from(RANKS)
)
def test_any_text_gives_a_name_or_none(pieces, rank):
    name = harmonise("".join(pieces), rank)
    assert name is None or name.strip() == name != ""


def test_collapse_sums_features_and_records_each_fate():
    names = ["g__Segatella", "g__Prevotella", "g__uncultured", "ROTHIA", "g__Prevotella"]
    values = sparse.csr_array(np.array([[1.0, 2, 4, 8, 16], [0, 0, 32, 0, 0]]))
    genera, fates = collapse(Profiles(("a", "b"), tuple("vwxyz"), values), names, "genus")
    assert genera.features == ("Prevotella", "Rothia")
    assert isinstance(genera.values, sparse.csr_array)
    assert genera.values.toarray().tolist() == [[19, 8], [0, 0]]
    assert fates.to_numpy().tolist() == [
        ["ROTHIA", "ROTHIA", "Rothia", "respelled", 8],
        ["g__Prevotella", "Prevotella", "Prevotella", "kept", 18],
        ["g__Segatella", "Segatella", "Prevotella", "merged", 1],
        ["g__uncultured", None, None, "unnamed", 36],
    ]


@pytest.mark.parametrize("names", [[], ["", "OTU1"]])
def test_collapse_of_a_table_with_no_named_genus(names):
    profiles = Profiles(("a",), tuple(names), sparse.csr_array(np.ones((1, len(names)))))
    genera, fates = collapse(profiles, names, "genus")
    assert genera.values.shape == (1, 0)
    assert list(fates.fate) == ["unnamed"] * len(names)


@pytest.mark.parametrize("rank", ["genus", "species"])
def test_real_names_harmonise_idempotently(real_data, rank):
    tables = ["india/taxonomy.tsv", "nhanes/taxonomy-annotate.tsv"]
    tables += [path.relative_to(real_data) for path in real_data.glob("reads/*.qiime.taxonomy")]
    lineages = {
        lineage
        for table in tables
        for lineage in pd.read_csv(real_data / table, sep="\t").iloc[:, 1].dropna()
    }
    features = {harmonise(lineage, rank) for lineage in lineages} - {None}
    assert len(features) > 500
    assert [feature for feature in features if harmonise(feature, rank) != feature] == []
