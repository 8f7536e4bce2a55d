"""`associations` on simulated studies, in which the first four genera rise in cases."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.associations import SCENARIOS, Scenario, signed_rank, simulated
from cohort_audit.audits.analyses.associations.search import search
from cohort_audit.pipeline.run.model_results import Part, from_audits
from tests.audits.simulated import Plan, audit, metrics, simulate, with_flipped_labels
from tests.in_r import in_r
from tests.projects import metadata_of, profiles_of

PLANTED = {"G000", "G001", "G002", "G003"}


def run(data):
    result = audit(data, "associations")
    return result, result.tables["associations"].set_index("feature"), " ".join(result.sections[0].summary)


def is_case(data):
    return (data.samples["label"] == "case").to_numpy()


def test_the_planted_features_lead_the_tables_and_charts():
    result, table, _ = run(simulate(Plan("A"), Plan("B"), Plan("C", counts=False), features=60))
    assert list(table.reset_index())[:8] == ["feature", "effect", "low", "high", "p", "q", "i2", "studies"]
    top = table.head(4)
    assert set(top.index) == PLANTED and (top["low"] > 0).all() and (top["q"] < 0.01).all()
    assert (table["studies"] == 3).all() and ((table["p"] < 0.05) == (table["low"] * table["high"] > 0)).all()
    assert len(result.tables["association_studies"]) == 3 * 60
    forest, heat_map, *_ = result.sections[0].charts
    assert [estimate.label for estimate in forest.estimates] == heat_map.rows == list(table.index[:20])


@pytest.mark.parametrize("name", SCENARIOS)
def test_p_values_hold_where_no_feature_differs(name):
    rng = np.random.default_rng(1)
    p = pd.concat([search(simulated(SCENARIOS[name], 0, rng)).summary["p"] for _ in range(4)])
    assert 0.015 < (p < 0.05).mean() < 0.075 and p.min() > 1e-5


def test_a_marker_that_one_case_in_ten_carries_is_found_though_a_study_lacks_it():
    data = simulate(*(Plan(name, people=200, signal=0) for name in "ABCD"))
    values, rng = data.profiles.values.toarray(), np.random.default_rng(0)
    values[:, 0] = is_case(data) & (rng.random(800) < 0.1) & (data.samples["study"] != "D")
    _, table, _ = run(replace(data, profiles=replace(data.profiles, values=sparse.csr_array(values))))
    assert table.index[0] == "G000" and table["q"].iloc[0] < 0.001 and table["studies"].iloc[0] == 3


def test_more_visits_of_the_same_people_add_no_evidence():
    once, often = (run(simulate(Plan("A", repeats=repeats)))[1] for repeats in (1, 5))
    assert np.log(often["p"].min()) == pytest.approx(np.log(once["p"].min()), rel=0.25)


def test_people_under_both_labels_are_their_own_controls():
    data = simulate(Plan("A", people=30, paired=True, signal=0.3), features=60)
    strangers = replace(data, samples=data.samples.assign(unit=data.samples["sample"]))
    paired, unpaired = (run(one)[1].loc[sorted(PLANTED), "p"] for one in (data, strangers))
    assert paired.max() < 0.01 < unpaired.min()


def test_a_paired_study_finds_as_much_as_the_signed_rank_test():
    rng = np.random.default_rng(0)
    runs = [simulated(SCENARIOS["40 people under both labels"], 3, rng) for _ in range(5)]
    ours = sum((search(data).summary["q"].reindex(data.profiles.features[:10]) < 0.05).sum() for data in runs)
    assert ours >= sum((signed_rank(data)[:10] < 0.05).sum() for data in runs) > 0


def as_levels(data, values, kind="genes", unit="log2"):
    studies = {study: replace(facts, value_unit=unit) for study, facts in data.studies.items()}
    return replace(data, kind=kind, studies=studies, profiles=replace(data.profiles, values=values))


def test_g_and_i2_are_metafors_and_do_not_saturate(tmp_path):
    data = simulate(*(Plan(name, people=40, counts=False, age_gap=None) for name in "ABCDEF"), features=3)
    values = np.random.default_rng(0).normal(size=(240, 3))
    values += is_case(data)[:, None] * np.repeat([[g, 4, g / 9] for g in (2, 2.5, 3, 4, 5, 6)], 40, axis=0)
    values[::7, 2] = np.nan
    result, table, _ = run(as_levels(data, values))
    long = data.samples.join(pd.DataFrame(values, columns=data.profiles.features))
    script = """for (x in d[c("G000", "G001", "G002")]) {
      by <- function(f, label) tapply(x[d$label == label], d$study[d$label == label], \\(v) f(na.omit(v)))
      e <- escalc("SMD", m1i = by(mean, "case"), sd1i = by(sd, "case"), n1i = by(length, "case"),
                  m2i = by(mean, "control"), sd2i = by(sd, "control"), n2i = by(length, "control"))
      say(e$yi, sqrt(e$vi), rma(yi, vi, data = e, method = "DL")$I2 / 100)
    }"""
    expected = in_r("metafor", script, tmp_path, d=long)
    for (feature, own), row in zip(
        result.tables["association_studies"].groupby("feature"), expected, strict=True
    ):
        assert [*own["g"], *own["se"], table["i2"][feature]] == pytest.approx(row)
    assert table["i2"]["G000"] > 0.8 and table["i2"]["G001"] < 0.5


def test_g_of_a_paired_study_is_metafors_change_over_the_pooled_spread(tmp_path):
    data, rng = (
        simulate(Plan("A", people=12, paired=True, age_gap=None), features=3),
        np.random.default_rng(0),
    )
    values = rng.normal(0, [0.2, 1, 3], (12, 3)).repeat(2, axis=0) + rng.normal(
        is_case(data)[:, None], 1, (24, 3)
    )
    # Debian's metafor 3.8 lacks SMCRP. There, its SMCR gives g at Cousineau's degrees of freedom, and the
    # variance is written out; a later metafor confirms both.
    script = """for (x in d[c("G000", "G001", "G002")]) {
      a <- x[d$label == "case"]; b <- x[d$label == "control"]; n <- length(a)
      s <- sqrt((var(a) + var(b)) / 2); r <- cov(a, b) / s^2
      df <- 2 * (n - 1) / (1 + r^2)
      g <- escalc("SMCR", m1i = mean(a), m2i = mean(b), sd1i = s, ni = df + 1, ri = r)$yi[1]
      v <- 2 * (1 - r) / n + g^2 * (1 + r^2) / (4 * n)
      if (packageVersion("metafor") >= "4.8") {
        e <- escalc("SMCRP", m1i = mean(a), m2i = mean(b), sd1i = sd(a), sd2i = sd(b), ni = n, ri = r)
        stopifnot(all.equal(c(g, v), c(e$yi[1], e$vi)))
      }
      say(g, sqrt(v))
    }"""
    long = data.samples.join(pd.DataFrame(values, columns=data.profiles.features))
    means = search(as_levels(data, values)).sources["A"].means
    assert np.c_[means.g, means.se] == pytest.approx(np.array(in_r("metafor", script, tmp_path, d=long)))


def test_the_error_of_g_in_a_paired_study_is_its_scatter():
    data, rng = (
        simulate(Plan("A", people=30, paired=True, age_gap=None), features=2000),
        np.random.default_rng(0),
    )
    values = rng.normal(0, 0.8, (30, 2000)).repeat(2, axis=0) + rng.normal(0, 0.6, (60, 2000))
    means = search(as_levels(data, values + is_case(data)[:, None])).sources["A"].means
    assert means.g.mean() == pytest.approx(1, abs=0.02) and means.se.mean() == pytest.approx(
        means.g.std(), rel=0.07
    )


@pytest.mark.parametrize(
    ("unit", "write", "change"),
    [
        ("linear", np.exp2, 2),
        ("log2", np.array, 2),
        ("log10", lambda x: x * np.log10(2), 2),
        ("log", np.array, np.nan),
    ],
)
def test_a_fold_change_is_in_doublings_whatever_the_scale(unit, write, change):
    data = simulate(Plan("A"), Plan("B", case_rate=0.2))
    values = np.random.default_rng(0).normal(0, 0.1, (120, 20)) + 2 * is_case(data)[:, None]
    values[60:] += 5
    table = search(as_levels(data, write(values), "measurements", unit)).summary
    assert table["log2_fold_change"].to_numpy() == pytest.approx(change, abs=0.1, nan_ok=True)
    assert table["prevalence_cases"].isna().all()


def test_prevalence_counts_people_and_a_box_needs_five():
    data = simulate(Plan("A", people=40, repeats=2), Plan("B", people=20, case_rate=0.2))
    values = data.profiles.values.toarray()
    values[~is_case(data) | (data.samples["study"] == "B"), 0] = 0
    result, table, _ = run(replace(data, profiles=replace(data.profiles, values=sparse.csr_array(values))))
    assert table.loc["G000", ["prevalence_cases", "prevalence_controls"]].tolist() == [20 / 24, 0]
    boxes = [
        (box.label, box.group, box.units)
        for box in result.sections[0].charts[2].boxes
        if box.heading == "G000"
    ]
    assert boxes == [("A", "controls", 20), ("A", "cases", 20), ("B", "controls", 16)]


def test_a_study_that_points_the_other_way_shows_as_heterogeneity():
    data = with_flipped_labels(simulate(Plan("A", people=150), Plan("B", people=150)), "B")
    planted = run(data)[1].loc[sorted(PLANTED)]
    assert (planted["i2"] > 0.9).all() and (planted["q"] > 0.5).all()


def test_what_a_batch_explains_is_marked_and_not_reported():
    data = simulated(Scenario(studies=3, batch=1.5), 0, np.random.default_rng(0))
    table = search(data).summary
    assert (table["q"] < 0.05).sum() == 0 < (table["q_unadjusted"] < 0.05).sum()
    assert set(table.loc[table["q_unadjusted"] < 0.05, "confounder"].dropna()) == {"plate"}
    assert run(simulate(Plan("A"), Plan("B")))[1]["confounder"].isna().all()


@pytest.mark.parametrize("way", ["category", "number", "batch", "depth"])
def test_a_study_whose_labels_are_separated_is_left_out_by_name(way):
    data = simulate(Plan("A"), Plan("B"))
    apart = is_case(data) & (data.samples["study"] == "B")
    secret = pd.DataFrame({"ward": np.where(apart, "secret-east", "secret-west")})
    data, name = {
        "category": (replace(data, covariates=secret), "ward"),
        "number": (replace(data, covariates=pd.DataFrame({"age": np.arange(120.0) + 60 * apart})), "age"),
        "batch": (replace(data, batches=secret), "ward"),
        "depth": (
            replace(data, samples=data.samples.assign(reads=data.samples["reads"] * (1 + 9 * apart))),
            "depth",
        ),
    }[way]
    result, table, said = run(data)
    assert f"B is left out: {name} separates its cases from its controls." in said
    assert set(result.tables["association_studies"]["study"]) == {"A"} and set(table["studies"]) == {1}
    assert "secret" not in result.sections[0].model_dump_json()


def test_a_specimen_that_is_the_label_leaves_the_study_in():
    data = simulate(Plan("A"))
    tissue = data.samples.assign(specimen=np.where(is_case(data), "tumour", "normal"))
    assert run(replace(data, samples=tissue))[1].equals(run(data)[1])


def test_a_spoiled_study_is_left_out_and_displaces_no_linked_one():
    data = simulate(Plan("A", people=90, linked=("B",)), Plan("B", linked=("A",)), Plan("C"))
    result, _, said = run(data)
    assert set(result.tables["association_studies"]["study"]) == {"A", "B", "C"}

    spoiled = {"A": replace(data.studies["A"], spoiled_by=("label.batch",))}
    result, _, said = run(replace(data, studies=data.studies | spoiled))
    assert set(result.tables["association_studies"]["study"]) == {"B", "C"}
    assert "A is left out: an open finding of label.batch" in said


def test_a_unit_in_two_studies_counts_once():
    data = simulate(Plan("A"), Plan("B"))
    units = data.samples["unit"].str.replace(r"B:(\d)$", r"A:\1", regex=True)
    found = search(replace(data, samples=data.samples.assign(unit=units)))
    assert [len(study.design.rows) for study in found.sources.values()] == [60, 50]


def test_without_a_usable_source_it_says_why():
    (section,) = audit(simulate(Plan("A", case_rate=1), Plan("X", "benchmark")), "associations").sections
    assert "A is left out: it has fewer than 3" in section.skipped


def test_benchmarks_replicate_and_have_no_say_in_the_summary():
    data = simulate(Plan("A", people=120), Plan("X", "benchmark", people=120), features=60)
    (result, table, _), (opposed, same_table, _) = run(data), run(with_flipped_labels(data, "X"))
    assert table.drop(columns="replicated").equals(same_table.drop(columns="replicated"))
    assert set(table.index[table["replicated"] == 1]) >= PLANTED
    assert metrics(opposed)["associations/X/replicated"].value == 0
    assert from_audits([Part("", data, result)], False).studies_used >= {"A", "X"}


def test_a_benchmark_replicates_only_what_sources_independent_of_it_found():
    linked = (Plan("A", people=300, linked=("X",)), Plan("X", "benchmark", linked=("A",)))
    result, _, _ = run(simulate(*linked, Plan("B", signal=0)))
    assert "associations/X/replicated" not in metrics(result)
    assert "X is left out: no source in the summary is independent of it" in run(simulate(*linked))[2]


def test_an_undeclared_batch_column_reaches_the_analysis_but_its_values_no_report(project):
    metadata = metadata_of("A", 60, plate=np.repeat(["secret-1", "secret-2", "secret-3"], 20))
    project.study("A", metadata, profiles_of("A", metadata))
    assert project.cli("run", "--only", "associations", "--jobs", 1) == 0
    assert project.sql("SELECT count(*) > 5, max(studies), count(i2) FROM associations") == [(True, 1, 0)]
    results = (project.folder / "reports/results.json").read_text("utf-8")
    assert "plate, depth" in results and "secret" not in results
