"""Expression is simulated unless a test takes `real_data`."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.duplicate_data import geo
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.values.sex import screen_sex

Y_GENES = ["RPS4Y1", "DDX3Y", "KDM5D"]


def expression(sexes):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(7, 0.4, (len(sexes), 50))).add_prefix("G")
    male = np.array([sex == "M" for sex in sexes])
    for gene, on in {"XIST": ~male, **dict.fromkeys(Y_GENES, male)}.items():
        table[gene] = rng.normal(4 + 6 * on, 0.4)
    return table


def verdicts(table, recorded):
    genes = Profiles(tuple(map(str, table.index)), tuple(table.columns), table.to_numpy())
    return "".join(verdict[0] for verdict in screen_sex(genes, list(recorded))["verdict"])


@pytest.mark.parametrize(
    "change",
    [lambda t: t, lambda t: t.drop(columns="XIST"), lambda t: t.assign(XIST=4.0), lambda t: t - t.mean()],
    ids=["whole", "no-xist", "dead-xist-probe", "centred"],
)
def test_swapped_records_differ(change):
    assert verdicts(change(expression("FFFFMMMM")), "MFFFMMMF") == "daaaaaad"


@pytest.mark.parametrize("sex", "FM")
def test_a_cohort_of_one_sex(sex):
    table = expression(sex * 10)
    assert verdicts(table, sex * 10) == "a" * 10
    assert verdicts(table, {"F": "M", "M": "F"}[sex] * 10) == "d" * 10
    assert verdicts(table.drop(columns="XIST"), sex * 10) == "n" * 10
    assert verdicts((table - table.mean()) / table.std(), sex * 10) == "n" * 10


@pytest.mark.parametrize("sexes", ["MMMMMMMM", "MMMMFFFF"])
def test_loss_of_y_is_not_a_swap(sexes):
    table = expression(sexes)
    table.loc[0, Y_GENES] = 4
    assert verdicts(table, sexes) == "naaaaaaa"


def test_only_words_for_sex_are_read():
    assert verdicts(expression("FFFMMM"), [" Female", "2", None, "MALE", "1", "unknown"]) == "annann"


def test_without_y_genes_nothing_is_checkable():
    assert verdicts(expression("FFMM").drop(columns=Y_GENES), "MMFF") == "nnnn"


def test_two_samples_of_gse173078_differ(real_data):
    recorded = pd.read_csv(real_data / "geo/GSE173078_columns.tsv", sep="\t")["sex"]
    found = screen_sex(geo(real_data)["GSE173078"].features, list(recorded))
    assert found.query("verdict != 'agrees'")[["sample", "verdict"]].to_numpy().tolist() == [
        ["AC024", "differs"],
        ["AC032", "differs"],
    ]
