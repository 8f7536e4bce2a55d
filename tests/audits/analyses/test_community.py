"""`community` on simulated studies, and against vegan."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cohort_audit.audits.analyses.community import beta
from cohort_audit.audits.stats.permanova import bray_curtis_gram, label_p, principal_coordinates
from cohort_audit.pipeline.report.charts.data import as_csv
from cohort_audit.pipeline.report.charts.draw import draw
from cohort_audit.pipeline.run.model_results import Part, from_audits
from tests.audits.simulated import Plan, audit, metrics, simulate
from tests.in_r import in_r


def run(data):
    result = audit(data, "community")
    found = {key.removeprefix("community/"): metric for key, metric in metrics(result).items()}
    return found, {chart.title: chart for chart in result.sections[0].charts}


def with_values(data, values, **changes):
    return replace(data, profiles=replace(data.profiles, values=values), **changes)


def test_r2_p_and_the_ordination_are_vegans(tmp_path):
    data = simulate(
        Plan("A", people=20, repeats=2, signal=0.3), Plan("B", people=16, repeats=2, case_rate=0.25)
    )
    rng, labels = np.random.default_rng(0), (data.samples["label"] == "case").to_numpy()
    plate = np.where(data.samples["study"] == "A", rng.choice(list("pqr"), 72), "s")
    samples = data.samples.assign(specimen=["saliva", "tongue"] * 36)
    found, _ = run(replace(data, samples=samples, batches=pd.DataFrame({"plate": plate})))
    # People trade places within their study, and their two specimens go with them.
    people = np.array([np.r_[rng.permutation(20), 20 + rng.permutation(16)] for _ in range(199)])
    moves = 2 * people.repeat(2, axis=1) + np.arange(72) % 2
    script = """D <- vegdist(decostand(x, "total")); moves <- as.matrix(moves)
    d$batch <- sapply(c("p", "q"), function(one) (d$plate == one) - ave(d$plate == one, d$study))
    terms <- c("study", "specimen", "batch", "label")
    say(sapply(terms, function(term) adonis2(reformulate(term, "D"), d, permutations = 0)$R2[1]))
    say(adonis2(D ~ study + specimen + batch + label, d, by = "margin", permutations = 9)$R2[1:4])
    a <- adonis2(vegdist(decostand(x[1:40, ], "total")) ~ label, d[1:40, ], permutations = moves[, 1:40])
    b <- adonis2(D ~ study + specimen + label, d, by = "margin", permutations = moves)
    say(a$R2[1], a$`Pr(>F)`[1], b$`Pr(>F)`[3])
    say(abs(cmdscale(D)))"""
    tables = {"x": pd.DataFrame(data.profiles.values.toarray()), "moves": pd.DataFrame(moves + 1)}
    alone, marginal, single, axes = in_r("vegan", script, tmp_path, d=samples.assign(plate=plate), **tables)

    terms = ("study", "specimen", "batch", "label")
    assert [found[f"all/r2/{term}"].value for term in terms] == pytest.approx(alone)
    assert [found[f"all/marginal_r2/{term}"].value for term in terms] == pytest.approx(marginal)
    gram, shuffled = (
        bray_curtis_gram(data.profiles.values),
        labels[np.argsort(moves)],
    )  # vegan moves the profiles
    p = label_p(bray_curtis_gram(data.profiles.values[:40]), labels[:40], shuffled[:, :40])
    beyond = label_p(gram, labels, shuffled, [np.arange(72) < 40, np.arange(72) % 2])
    assert [found["A/r2"].value, p, beyond] == pytest.approx(single) and min(p, beyond) > 0.01
    assert abs(principal_coordinates(gram)[0]).T.ravel() == pytest.approx(axes)


def test_more_visits_of_the_same_people_are_no_evidence():
    data = simulate(Plan("A", people=12, repeats=5, signal=0))
    strangers = replace(data, samples=data.samples.assign(unit=np.arange(60)))
    whole, apart = (run(one)[0]["A/p"].value for one in (data, strangers))
    assert apart < 0.01 and whole > 0.05


def test_a_signal_shows_in_a_paired_study_and_in_genes_with_gaps():
    assert run(simulate(Plan("A", people=15, paired=True, signal=0.3)))[0]["A/p"].value < 0.01
    data = simulate(Plan("A", signal=2), Plan("B", signal=0))
    values = np.log2(data.profiles.values.toarray() + 1)
    values[60:, 5], values[::9, 6] = np.nan, np.nan
    found, charts = run(with_values(data, values, kind="genes"))
    assert found["A/p"].value == 0.001 and found["B/p"].value > 0.05 and "A/depth" not in found
    assert charts["Ordination by label"].x_label.startswith("Principal component 1")


def test_deeper_cases_are_no_richer_and_a_failed_sample_sets_no_depth():
    data, rng = simulate(Plan("A"), Plan("B", counts=False), features=300), np.random.default_rng(0)
    reads = np.where(data.samples["label"] == "case", 2000, 500)
    reads[0] = 20
    found, charts = run(
        with_values(data, sparse.csr_array(1.0 * rng.multinomial(reads, rng.dirichlet([0.3] * 300))))
    )
    assert (found["A/depth"].value, found["A/depth"].n) == (500, 59) and found["A/richness_p"].value > 0.05
    assert found["B/shannon_p"].value < 0.001 and "B/richness_p" not in found
    assert {box.label for box in charts["Shannon diversity by study"].boxes} == {
        "A, 500 reads",
        "B, not rarefied",
    }


def test_only_the_large_study_is_cut_and_by_whole_units(monkeypatch):
    monkeypatch.setattr(beta, "MOST_SAMPLES", 80)
    found, charts = run(simulate(Plan("A", people=100, repeats=3), Plan("B", people=20)))
    assert [len(series.x) for series in charts["Ordination by study"].series] == [60, 20]
    assert (found["A/r2"].note, found["B/r2"].note) == ("a random 81 of 300 samples", "")


def test_a_person_in_two_linked_studies_counts_once():
    data = simulate(Plan("A", linked=("B",)), Plan("B", linked=("A",)))
    units = data.samples["unit"].str.replace(r"B:(\d)$", r"A:\1", regex=True)
    assert run(replace(data, samples=data.samples.assign(unit=units)))[0]["all/r2/label"].n == 110


def test_charts_mark_a_withheld_study_and_show_no_sample_or_small_group():
    data = simulate(Plan("A"), Plan("B", people=20, case_rate=0.2))
    spoiled = {"B": replace(data.studies["B"], spoiled_by=("label.batch",))}
    found, charts = run(replace(data, studies=data.studies | spoiled))
    for title, chart in charts.items():
        written = as_csv(chart, [])
        assert "withheld" in written + chart.x_label and "s000" not in written
        assert title in draw(chart, "chart", []).svg
    series = charts["Ordination by label"].series
    assert [one.label for one in series] == ["controls", "cases", "controls (withheld)"]
    assert [len(one.x) for one in charts["Ordination by study"].series] == [60, 16]
    assert all(one.x == sorted(one.x) == [round(x, 3) for x in one.x] for one in series)
    assert "B/shannon/controls" in found and "B/shannon/cases" not in found


def test_the_ledger_hears_of_every_benchmark_whose_labels_show_and_of_no_other():
    def used(data):
        return from_audits([Part("", data, audit(data, "community"))], False).studies_used

    data = simulate(Plan("A", people=20), Plan("X", "benchmark", people=6, case_rate=1, counts=False))
    assert "X" in used(data)
    assert not used(with_values(data, sparse.csr_array(np.ones((26, 20)))))


def test_every_label_marks_a_withheld_study_once_and_no_other_study():
    plans = [Plan(name, people=20) for name in "AB"] + [Plan("Z", "benchmark", people=20)]
    plans += [Plan(name, "benchmark", people=20, linked=other) for name, other in ("XY", "YX")]
    data = simulate(*plans)
    data = replace(
        data, studies=data.studies | {"Y": replace(data.studies["Y"], spoiled_by=("label.batch",))}
    )
    labels = [
        one.label
        for section in audit(data, "community", "transfer", "pooling").sections
        for chart in section.charts
        for part in ("estimates", "bars", "boxes", "series")
        for one in getattr(chart, part, [])
    ]
    assert {"X + Y (withheld)", "Y (withheld), added to training"} <= set(labels)
    for label in labels:
        if not label.startswith(("cases", "controls")) and ", with Y" not in label:
            assert label.count("withheld") == label.count("Y (withheld)") == label.count("Y")
