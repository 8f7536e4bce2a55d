"""`profile.leak`, on simulated tables whose labels carry no signal unless a test plants one."""

import numpy as np
import pandas as pd
import pytest

from scripts.simulate_demo import counts
from tests.projects import decision, metadata_of

SIZE = 40
IS_CASE = np.arange(SIZE) % 2 == 0


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table_of(kind, rng):
    """Samples in rows."""
    if kind == "taxa":
        return counts(rng, np.zeros(SIZE))
    values = rng.normal(rng.uniform(4, 11, 150), 0.5, (SIZE, 150))
    if kind == "measurements":
        values = (values - 7) * rng.lognormal(0, 2, 150)
        values[rng.random(values.shape) < 0.02] = np.nan
    return pd.DataFrame(values.round(4)).add_prefix("SIM").add_suffix("G")


def reviewed(project, kind, table, end="", under_profiles="", **columns):
    project.write("audit.toml", f'name = "t"\ntarget = "d"\nsimulated = true\nfeatures.kind = "{kind}"\n')
    metadata = metadata_of("A", SIZE, **columns)
    by_feature = table.set_axis(metadata["id"]).T
    return project.study("A", metadata, by_feature, end=end, under_profiles=under_profiles).review()


@pytest.mark.parametrize("kind", ["taxa", "genes", "measurements"])
@pytest.mark.parametrize(
    "code",
    [
        lambda rng: IS_CASE * 1,
        lambda rng: 2 - IS_CASE,
        lambda rng: IS_CASE ^ (np.arange(SIZE) < 4),
        lambda rng: np.where(IS_CASE, 1, rng.choice([2, 3], SIZE)),
    ],
    ids=["0/1", "1/2", "some differ", "three groups"],
)
def test_a_code_for_the_label_under_any_name(project, rng, kind, code):
    found = reviewed(project, kind, table_of(kind, rng).assign(Ordinella=code(rng).astype(int)))
    assert found.broken == ["profile.leak"]
    assert found.messages("profile.leak").startswith('"Ordinella": ')


@pytest.mark.parametrize(
    ("kind", "name", "score"),
    [
        ("taxa", "PPDmean", lambda rng: rng.normal(30 + 12 * IS_CASE, 6).round()),
        ("taxa", "Ordinella", lambda rng: rng.normal(30 + 12 * IS_CASE, 5).round()),
        ("taxa", "disease activity", lambda rng: rng.lognormal(3, 1, SIZE).round()),
        ("genes", "X17", lambda rng: rng.normal(5.5 + 2 * IS_CASE, 0.9).round(1)),
        ("genes", "HbA1c", lambda rng: rng.normal(5.5 + 2 * IS_CASE, 0.9).round(4)),
        ("measurements", "severity", lambda rng: rng.normal(2 * IS_CASE, 1)),
    ],
)
def test_a_clinical_score(project, rng, kind, name, score):
    found = reviewed(project, kind, table_of(kind, rng).assign(**{name: score(rng)}))
    assert found.messages("profile.leak").startswith(f'"{name}": ')


@pytest.mark.parametrize(
    ("kind", "name", "marker"),
    [
        ("taxa", "Porphyromonas", lambda rng: IS_CASE * rng.lognormal(5, 1, SIZE).astype(int)),
        ("taxa", "Porphyromonas", lambda rng: rng.poisson(5 + 300 * IS_CASE)),
        ("taxa", "Filifactor", lambda rng: rng.poisson(1.5 * IS_CASE)),
        ("taxa", "UBA1234", lambda rng: rng.lognormal(2 + 3 * IS_CASE, 1).astype(int)),
        ("genes", "CRP", lambda rng: rng.normal(4 + 6 * IS_CASE, 0.3).round(4)),
        ("genes", "SIM1G", lambda rng: np.where(IS_CASE, rng.normal(9, 1, SIZE).round(4), 2.2)),
        ("measurements", "HbA1c", lambda rng: rng.normal(5 + 4 * IS_CASE, 0.5).round(1)),
    ],
)
def test_a_real_marker_may_separate_the_labels(project, rng, kind, name, marker):
    found = reviewed(project, kind, table_of(kind, rng).assign(**{name: marker(rng)}))
    assert found.status("profile.leak") == "pass"


@pytest.mark.parametrize("kind", ["taxa", "genes", "measurements"])
def test_a_feature_that_restates_an_undeclared_column(project, rng, kind):
    minutes, rack = rng.integers(1, 10, SIZE), rng.choice(["left", "middle", "right"], SIZE)
    table = table_of(kind, rng).assign(Ordinella=2 * minutes, Secunda=pd.factorize(rack)[0])
    messages = reviewed(project, kind, table, minutes=minutes, rack=rack).messages("profile.leak")
    assert '"Ordinella": restates the metadata column minutes' in messages
    assert '"Secunda": restates the metadata column rack' in messages
    assert "middle" not in messages


def test_columns_that_were_copied_from_the_table_are_no_leak(project, rng):
    table = table_of("taxa", rng)
    assert not reviewed(project, "taxa", table, Rothia_reads=table["Rothia"]).findings("profile.leak")
    assert not reviewed(project, "taxa", table, **table).findings("profile.leak")


@pytest.mark.parametrize("kind", ["genes", "measurements"])
def test_gaps_filled_with_the_mean_of_the_class(project, rng, kind):
    table = table_of(kind, rng)
    gappy = table["SIM3G"].mask(np.arange(SIZE) < 24)
    by_class = table.assign(SIM3G=gappy.fillna(gappy.groupby(IS_CASE).transform("mean")))
    assert reviewed(project, kind, by_class).messages("profile.leak").startswith('"SIM3G": ')
    assert not reviewed(project, kind, table.assign(SIM3G=gappy.fillna(gappy.mean()))).findings(
        "profile.leak"
    )


def test_values_of_the_class_that_were_then_closed_to_proportions(project, rng):
    table = table_of("taxa", rng)
    shares = table.div(table.sum(axis=1), axis=0).assign(Ignicoccus=np.where(IS_CASE, 8e-6, 5e-6))
    shares["Ignicoccus"] *= rng.normal(1, 0.02, SIZE)
    assert reviewed(project, "taxa", shares).messages("profile.leak").startswith('"Ignicoccus": all but one')


def test_quantile_normalised_by_class(project, rng):
    def normalised(table):
        target = np.sort(table, axis=1).mean(axis=0)
        return pd.DataFrame(target[table.to_numpy().argsort(1).argsort(1)], table.index, table.columns)

    table = table_of("genes", rng)
    apart = pd.concat([normalised(table[IS_CASE]), normalised(table[~IS_CASE])]).sort_index()
    assert "quantile-normalised apart" in reviewed(project, "genes", apart).messages("profile.leak")
    assert not reviewed(project, "genes", normalised(table)).findings("profile.leak")


@pytest.mark.parametrize("change", [np.log2, lambda values: values * 1000], ids=["logged", "another unit"])
def test_one_class_on_another_scale(project, rng, change):
    table = np.exp(table_of("genes", rng))
    table[IS_CASE] = change(table[IS_CASE])
    assert "as if the units differed" in reviewed(project, "measurements", table).messages("profile.leak")


def test_many_strong_markers_are_no_change_of_scale(project, rng):
    table = table_of("genes", rng) + np.outer(IS_CASE, np.repeat([2, -2, 0], [80, 50, 20]))
    assert not reviewed(project, "measurements", np.exp(table)).findings("profile.leak")


def test_batches_corrected_with_the_label(project, rng):
    batch = IS_CASE ^ (np.arange(SIZE) < 10)
    table = table_of("genes", rng) + np.outer(batch, rng.normal(0, 1, 150))

    def message(*covariates):
        effects = np.linalg.lstsq(np.column_stack([batch, np.ones(SIZE), *covariates]), table)[0]
        corrected = table - np.outer(batch, effects[0])
        return reviewed(project, "genes", corrected, scan=np.where(batch, "x", "y")).messages("profile.leak")

    assert "batch-corrected for scan with the label" in message(IS_CASE)
    assert message() == ""
    assert not reviewed(project, "genes", table, scan=np.where(batch, "x", "y")).findings("profile.leak")


def test_traces_that_a_tool_rounds_up_to_one_read_are_no_code(project, rng):
    traces = (
        pd.DataFrame(rng.random((SIZE, 30)) < 0.8)
        .add_prefix("TRACE")
        .assign(RARER=IS_CASE ^ (np.arange(SIZE) < 4))
    )
    table = pd.concat([2 ** table_of("genes", rng), traces], axis=1).astype(int)
    assert reviewed(project, "genes", table).status("profile.leak") == "pass"


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("taxa", "Diabetes"),
        ("taxa", "d__Bacteria;g__[Eubacterium]_x"),
        ("genes", "il8"),
        ("measurements", "y [0/1]"),
    ],
)
def test_ignoring_the_name_that_the_finding_gives_settles_it(project, rng, kind, name):
    table = table_of(kind, rng).assign(**{name: IS_CASE * 1})
    named = reviewed(project, kind, table).messages("profile.leak").rpartition(": ")[0]
    assert named == f'"{name}"'
    found = reviewed(project, kind, table, under_profiles=f"ignore = [{named}]")
    assert (found.broken, found.status("profile.leak")) == ([], "pass")


@pytest.mark.parametrize(
    ("values", "spoils"), [(IS_CASE * 1, True), (30 + 12 * IS_CASE + np.arange(SIZE) // 2, False)]
)
def test_keep_gives_the_verdict_back_only_to_what_could_be_a_measurement(project, rng, values, spoils):
    table = table_of("taxa", rng).assign(PPDmean=values)
    found = reviewed(project, "taxa", table, end=decision("profile.leak", "keep"))
    assert (found.broken, found.findings("decisions.stale")) == ([], [])
    assert [finding.spoils for finding in found.findings("profile.leak")] == [spoils]


def test_a_pile_at_the_limit_of_an_assay_is_no_code(project, rng):
    table, cycles = table_of("measurements", rng), rng.normal(42 - 12 * IS_CASE, 2).round(2)
    assert not reviewed(project, "measurements", table.assign(miR21=cycles.clip(max=40))).broken
    assert reviewed(project, "measurements", table.assign(miR21=np.where(IS_CASE, cycles, 999))).broken


def test_a_yes_or_no_test_that_is_kept_has_its_verdict(project, rng):
    for positive, spoils in ((IS_CASE ^ (np.arange(SIZE) < 4), False), (IS_CASE, True)):
        table = table_of("measurements", rng).assign(ANA=positive * 1)
        found = reviewed(project, "measurements", table, decision("profile.leak", "keep"))
        assert [finding.spoils for finding in found.findings("profile.leak")] == [spoils]


def test_what_was_measured_in_cases_only(project, rng):
    table = table_of("measurements", rng).assign(Q7=np.where(IS_CASE, rng.gamma(3, 2, SIZE), np.nan))
    assert reviewed(project, "measurements", table).messages("profile.leak").startswith('"Q7": found under')
    undetected = table.mask((table.rank(pct=True) < 0.4) & (np.arange(table.shape[1]) < 50))
    assert not reviewed(project, "measurements", undetected).broken


def test_cases_and_controls_under_different_names_of_taxa(project, rng):
    table = table_of("taxa", rng)
    common = table.columns[(table > 0).mean() > 0.9]
    table.loc[~IS_CASE, common[:5]] = 0
    assert not reviewed(project, "taxa", table).broken
    table.loc[IS_CASE, common[5:10]] = 0
    assert reviewed(project, "taxa", table).broken == ["profile.leak"]


def test_ids_among_the_measurements(project, rng):
    table, sorted_by_label = table_of("measurements", rng), np.argsort(np.argsort(IS_CASE, kind="stable"))
    for ids in ({"V1": sorted_by_label}, {"PatNr": 7 * sorted_by_label}):
        assert "looks like an id" in reviewed(project, "measurements", table.assign(**ids)).messages(
            "profile.leak"
        )
    assert not reviewed(project, "measurements", table.assign(**{"copy number": 7 * sorted_by_label})).broken


def test_copied_rows_among_few_measurements(project, rng):
    values = pd.DataFrame(rng.normal(size=(SIZE, 8)).round(3)).add_prefix("m")
    codes = pd.DataFrame(rng.integers(1, 4, (SIZE, 1)).repeat(30, axis=1) - 2.5).add_prefix("m")
    values.iloc[2] = values.iloc[0]
    assert reviewed(project, "measurements", values).flagged("profile.duplicate") == ["A1", "A3"]
    assert not reviewed(project, "measurements", codes).findings("profile.duplicate")
