"""Reversed labels and shifted tables, in simulated studies."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.rules.alignment import HOUSEKEEPING
from cohort_audit.contracts.values.reversal import Differences, reversals
from scripts.simulate_demo import counts
from tests.projects import decision, metadata_of

SIZE = 30
IS_CASE = np.arange(SIZE) % 2 == 0
GENES = [f"SIM{number}G" for number in range(240)]
LEVELS = np.random.default_rng(0).uniform(4, 11, len(GENES))
EFFECT = np.resize([0.5, -0.5, 0, 0, 0, 0], len(GENES))


def expression(seed, sign=0, genes=GENES, levels=LEVELS):
    values = np.random.default_rng(seed).normal(levels + sign * np.outer(IS_CASE, EFFECT), 0.5)
    return pd.DataFrame(values.round(3), columns=genes)


def reviewed(project, tables, kind="genes", end="", **columns):
    project.write("audit.toml", f'name = "t"\ntarget = "d"\nsimulated = true\nfeatures.kind = "{kind}"\n')
    for id, table in zip("ABCD", tables, strict=False):
        metadata = metadata_of(id, SIZE, **columns)
        project.study(id, metadata, table.set_axis(metadata["id"]).T, end=end)
    return project.review()


def studies_of(found, rule):
    return [finding.study for finding in found.findings(rule)]


def shifted(table, by=1, start=0):
    values = table.to_numpy().copy()
    values[:, start:] = np.roll(values[:, start:], by, axis=1)
    return pd.DataFrame(values, columns=table.columns)


@pytest.mark.parametrize(
    ("signs", "named"),
    [
        ((1, -1, 1), ["B"]),
        ((1, 1, 0, -1), ["D"]),
        ((1, 1, 1), []),
        ((1, 1, 0), []),
        ((1, -1), [None]),
        ((1, -1, 0), [None]),
        ((1, 1, -1, -1), [None, None]),
    ],
)
def test_only_a_study_that_is_outvoted_is_named(project, signs, named):
    found = reviewed(project, [expression(seed, sign) for seed, sign in enumerate(signs)])
    assert (studies_of(found, "label.reversed"), found.broken) == (named, [])
    assert all(finding.leads for finding in found.findings("label.reversed"))


def test_reversal_among_measurements(project):
    found = reviewed(
        project, [expression(seed, sign) - 7 for seed, sign in enumerate((1, 1, -1))], "measurements"
    )
    assert studies_of(found, "label.reversed") == ["C"]


def test_one_study_cannot_be_reversed(project):
    assert reviewed(project, [expression(0, 1)]).status("label.reversed") == "not applicable"


def test_noise_in_correlated_features_is_rarely_a_reversal():
    rng = np.random.default_rng(0)
    loadings, unlinked = rng.normal(size=(2, 40)), dict.fromkeys("ABC", frozenset())

    def study():
        values = rng.normal(size=(SIZE, 2)) @ loadings + rng.normal(0, 0.3, (SIZE, 40))
        return Differences(GENES[:40], values, Labels(IS_CASE, np.arange(SIZE)))

    assert sum(bool(reversals({id: study() for id in "ABC"}, unlinked)) for _ in range(100)) <= 2


@pytest.mark.parametrize(("by", "start"), [(1, 0), (-1, 0), (2, 0), (1, 160)])
def test_values_shifted_against_gene_names(project, by, start):
    found = reviewed(project, [shifted(expression(0), by, start), expression(1), expression(2)])
    assert studies_of(found, "profile.misaligned") == ["A"]
    assert ("after" if by > 0 else "before") in found.messages("profile.misaligned")


def test_of_two_studies_either_may_be_the_shifted_one(project):
    found = reviewed(project, [expression(0), shifted(expression(1))])
    assert studies_of(found, "profile.misaligned") == ["B"]
    assert "may equally be A" in found.messages("profile.misaligned")


def test_housekeeping_genes_tell_in_a_study_alone(project):
    genes, levels = GENES.copy(), LEVELS.copy()
    for at, gene in enumerate(sorted(HOUSEKEEPING)):
        genes[10 * at], levels[10 * at] = gene, 13
    table = expression(0, 0, genes, levels)
    assert reviewed(project, [table]).status("profile.misaligned") == "pass"
    assert reviewed(project, [shifted(table, -1)]).broken == ["profile.misaligned"]


def test_names_sorted_without_their_values(project):
    scrambled = expression(2, levels=np.sort(LEVELS))
    assert studies_of(reviewed(project, [expression(0), expression(1), scrambled]), "profile.misaligned") == [
        "C"
    ]


def test_centred_values_and_another_row_order_are_no_shift(project):
    tables = [expression(0), expression(1)[GENES[::-1]], expression(2), expression(3) - LEVELS]
    assert not reviewed(project, tables, "measurements").findings("profile.misaligned")


def test_values_shifted_against_taxa(project):
    tables = [counts(np.random.default_rng(seed), IS_CASE).sort_index(axis=1) for seed in range(2)]
    assert reviewed(project, tables, "taxa").status("profile.misaligned") == "pass"
    found = reviewed(project, [shifted(tables[0], -1), tables[1]], "taxa")
    assert studies_of(found, "profile.misaligned") == ["A"]


def with_sexes():
    male = np.random.default_rng(1).random(SIZE) < 0.5
    table = expression(0).assign(XIST=4.0 + 6 * ~male, RPS4Y1=4.0 + 6 * male, DDX3Y=4.0 + 6 * male)
    return table + np.random.default_rng(2).normal(0, 0.2, table.shape), np.where(male, "male", "female")


@pytest.mark.parametrize(
    ("order", "said"),
    [(np.roll(np.arange(SIZE), 1), "moved 1 row up"), (np.arange(SIZE) * 7 % SIZE, "in another order")],
)
def test_many_sex_mismatches_stop_the_run(project, order, said):
    table, sex = with_sexes()
    found = reviewed(project, [table], sex=sex[order])
    assert said in found.messages("profile.misaligned")
    assert len(found.findings("profile.sex")) == (sex != sex[order]).sum()
    assert reviewed(project, [table], sex=sex[order], end=decision("profile.misaligned", "keep")).broken == []


def test_one_swap_is_no_shift(project):
    table, sex = with_sexes()
    sex[[np.argmax(sex == "male"), np.argmax(sex == "female")]] = "female", "male"
    found = reviewed(project, [table], sex=sex)
    assert (found.status("profile.misaligned"), len(found.findings("profile.sex"))) == ("pass", 2)


def test_recorded_read_counts_show_a_shift_of_the_metadata(project):
    table = counts(np.random.default_rng(0), IS_CASE)
    sequenced = (1.3 * table.sum(axis=1)).astype(int).to_numpy()
    assert reviewed(project, [table], "taxa", read_count=sequenced).status("profile.misaligned") == "pass"
    found = reviewed(project, [table], "taxa", read_count=np.roll(sequenced, 1))
    assert "the metadata lie 1 place after their samples" in found.messages("profile.misaligned")
