"""`add` on exports and on sheets that hold both metadata and profiles. All data is simulated."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.commands.test_add import user  # noqa: F401
from tests.pipeline.shipping.shipping import table_of
from tests.projects import metadata_of, profiles_of

# ruff: noqa: F811

METADATA = metadata_of("A").drop(columns="site")
AMOUNTS = table_of("measurements", np.random.default_rng(0), METADATA)
STATED = ["--label", "group", "--case", "T2D", "--control", "healthy"]
ACIDS = [f"{stem}{end}" for stem in ("Lact", "Citr", "Mal", "Fumar") for end in ("ic acid", "ate", "ose")]


def features_of(user):
    return tomllib.loads((user.folder / "audit.toml").read_text("utf-8"))["features"]


@pytest.mark.parametrize(
    "table",
    [AMOUNTS, *(AMOUNTS[:12].set_axis(names).round() for names in (ACIDS, [f"M{n}" for n in range(12)]))],
    ids=["serial", "named", "coded"],
)
def test_a_first_table_of_metabolites_sets_the_kind(user, table):
    user.add_frames(METADATA, table, *STATED)
    assert features_of(user) == {"kind": "measurements"} and "saliva" not in user.text
    assert user.labels() == {"case": 6, "control": 6}


def test_the_species_that_was_sampled_makes_no_taxa_of_metabolites(user):
    user.add_frames(METADATA, AMOUNTS.assign(species="Homo sapiens"), *STATED)
    assert features_of(user) == {"kind": "measurements"}


def test_a_kind_that_the_owner_wrote_stays(user, capsys):
    user.edit("^# kind = .*", 'kind = "taxa"', user.folder / "audit.toml")
    user.add_frames(METADATA, AMOUNTS)
    assert features_of(user) == {"kind": "taxa"} and "holds measurements" in capsys.readouterr().out


@pytest.mark.parametrize("is_long", [False, True])
def test_one_sheet_needs_no_edit(user, is_long):
    long = AMOUNTS.rename_axis(index="AssayID").stack().rename("NPX").reset_index()
    sheet = user.save("all.csv", METADATA.merge(long if is_long else AMOUNTS.T.reset_index(), on="id"))
    assert user.add(sheet, sheet, "--id", "A", *STATED) == 0
    assert "acid" not in user.text and user.labels() == {"case": 6, "control": 6}


@pytest.mark.parametrize("amounts", [AMOUNTS.T.round(), AMOUNTS.T.assign(Q96ID5=AMOUNTS.mean())])
def test_a_measurement_is_never_the_key(user, capsys, amounts):
    sheet = user.save("all.csv", amounts.assign(group=METADATA["group"].to_numpy()))
    assert user.add(sheet, sheet, "--id", "A") == 2
    assert "no column names the samples" in capsys.readouterr().err


def test_several_columns_for_each_sample_are_offered(user):
    table = pd.concat([AMOUNTS.add_prefix("Area "), AMOUNTS.add_prefix("Height ") / 9], axis=1)
    user.add_frames(METADATA, table, *STATED)
    user.uncomment("extract = .*Area")
    assert user.labels() == {"case": 6, "control": 6} and not user.review().excluded()


def test_counts_of_unknown_genes_under_the_names_of_alignments(user):
    table = (AMOUNTS // 30).set_axis([f"XY_RS{n:05}" for n in range(len(AMOUNTS))])
    table = table.add_prefix("/maps/").add_suffix("Aligned.out.bam").rename_axis("Geneid")
    user.add(user.save("a.csv", METADATA), user.save("counts.csv", table, index=True), "--id", "A", *STATED)
    assert features_of(user) == {"kind": "genes"} and user.labels() == {"case": 6, "control": 6}


@pytest.mark.parametrize(
    ("key", "heading", "rewritten", "is_applied"),
    [
        ("{}-a", "X{}.a", 12, True),
        ("P{}", "P{}_L001", 12, True),
        ("P{}", "P{}_L001", 3, False),
        ("{}", "V_{}", 12, False),
        ("S{}", "lib_S{}_L001", 12, False),
    ],
)
def test_ids_that_are_all_rewritten_alike_need_no_edit(user, key, heading, rewritten, is_applied):
    metadata = METADATA.assign(id=[key.format(n) for n in range(1, 13)])
    headings = [(heading if n <= rewritten else key).format(n) for n in range(1, 13)]
    user.add_frames(metadata, profiles_of("A", metadata).set_axis(headings, axis=1), *STATED)
    assert ("identity.no_metadata" in user.review().broken) != is_applied


def test_serial_ids_with_hyphens_are_no_species(user, capsys):
    table = profiles_of("A", METADATA)
    table = table.where(np.random.default_rng(0).random(table.shape) > 0.4, 0)
    user.add_frames(METADATA, table.set_axis([f"MJ6-umi{n}bins-ubs-3" for n in range(len(table))]), *STATED)
    assert features_of(user) == {} and "fill in `taxonomy`" in " ".join(capsys.readouterr().out.split())


def test_a_title_is_no_specimen(user):
    user.add_frames(METADATA.assign(paper="Gut microbes and their products in an invented disease"))
    assert user.sources("specimen") == []


@pytest.mark.parametrize(
    ("other", "options", "is_taken"),
    [("caesarean", [], False), ("stool", [], True), ("stool", ["--specimen", "saliva"], False)],
)
def test_a_way_of_birth_is_no_specimen(user, other, options, is_taken):
    user.add_frames(METADATA.assign(how=["vaginal"] * 10 + [other] * 2), None, *options)
    assert ({"column": "how"} in user.draft["fields"]["specimen"]) == is_taken


def test_attributes_above_clades_are_read_the_right_way_round(user):
    clades = profiles_of("A", METADATA).rename(lambda name: f"k__Bacteria|g__{name.split('__')[-1]}")
    names = [f"about {a}{b}" for a in "abcdefghijklmno" for b in "abcdefghijklmno"]
    attributes = pd.DataFrame("none given", names, clades.columns)
    rows = pd.concat(
        [METADATA.set_axis(clades.columns).T, attributes, clades, clades.add_suffix("|s__x", axis=0)]
    )
    rows = pd.concat([rows, *(clades.add_suffix(f"|s__y{n}", axis=0) * 0 for n in range(4))])
    assert user.add(user.save("all.csv", rows, index=True, header=False), "--id", "A", *STATED) == 0
    assert user.labels() == {"case": 6, "control": 6}


def test_split_by_gives_no_row_to_two_studies(user, capsys):
    assert (
        user.add(user.save("a.csv", METADATA.assign(part=["a*", "ab", "a"] * 4)), "--split-by", "part") == 2
    )
    assert "would also select" in capsys.readouterr().err
    assert (
        user.add(user.save("a.csv", METADATA.assign(part=["1", "1.0", "2"] * 4)), "--split-by", "part") == 0
    )
    assert sorted(path.stem for path in (user.folder / "studies").iterdir()) == ["1", "2"]


SYMBOLS = [
    f"{stem}{number}"
    for stem in ("CCL", "CXCL", "MMP", "KRT", "COX")
    for number in (1, 2, 3, 8, 10, 11, 13, 14)
]
SPREAD = AMOUNTS.set_axis(SYMBOLS)


@pytest.mark.parametrize(
    ("table", "kind", "said"),
    [
        ((SPREAD * 1e4).round(), "measurements", "too high for reads"),
        (SPREAD.where(SPREAD > 100, 0), "measurements", "no small value"),
        (np.log2(SPREAD).where(SPREAD > 2000, 0), "measurements", "no small value"),
        ((SPREAD // 30), "genes", 'If they are proteins, set kind = "measurements"'),
        (np.log2(SPREAD), "genes", 'If they are proteins, set kind = "measurements"'),
    ],
    ids=["intensities", "undetected", "undetected logs", "counts", "logs"],
)
def test_what_goes_by_gene_symbols_is_told_by_its_numbers(user, capsys, table, kind, said):
    user.add_frames(METADATA, table, *STATED)
    assert features_of(user) == {"kind": kind} and said in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(("case", "covariates"), [("obese", {"age"}), ("ill", {"age", "bmi"})])
def test_what_the_label_was_cut_from_is_no_covariate(user, case, covariates):
    metadata = METADATA.assign(group=[case, "well"] * 6, BMI=[33, 22] * 6, age=range(30, 42))
    user.add(
        user.save("a.csv", metadata), "--id", "A", "--label", "group", "--case", case, "--control", "well"
    )
    assert set(user.draft["covariates"]) == covariates


@pytest.mark.parametrize(("cohorts", "is_offered"), [(["A", "B"] * 6, False), (["A"] * 6 + ["B"] * 6, True)])
def test_cohorts_of_one_label_each_are_no_studies(user, capsys, cohorts, is_offered):
    user.add(user.save("a.csv", METADATA.assign(cohort=cohorts)), "--id", "X", *STATED)
    assert ("--split-by" in capsys.readouterr().out) == is_offered


def test_the_profiles_may_go_by_a_later_column_of_numbers(user):
    numbers = [str(100_000 + 37 * n) for n in range(12)]
    table = AMOUNTS[:12].set_axis(ACIDS).set_axis(numbers, axis=1)
    user.add(
        user.save("a.csv", METADATA.assign(LABID=numbers)),
        user.save("t.csv", table, index=True),
        "--id",
        "A",
        *STATED,
    )
    assert user.labels() == {"case": 6, "control": 6}
