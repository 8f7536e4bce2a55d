"""Linked studies as one block, on simulated data."""

from dataclasses import replace

import numpy as np
import pytest

from cohort_audit.audits.evaluation.pairs import within_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.links import StudyLink, is_overlap_known
from tests.audits.simulated import Plan, audit, context_of, metrics, simulate, verdicts


def linked(known, shared=0):
    """A has 80 people and B 60, of whom the first `shared` are A's."""
    data = simulate(Plan("A", people=80, linked=("B",)), Plan("B", linked=("A",)), Plan("C"))
    units = data.samples["unit"].replace({f"B:{n}": f"A:{n}" for n in range(shared)})
    studies = {id: replace(facts, overlap_known=known) for id, facts in data.studies.items()}
    return replace(data, samples=data.samples.assign(unit=units), studies=studies)


def measured(data, *studies):
    context = context_of(data)
    rows, scores = context.layout.rows_of(*studies), np.random.default_rng(0).random(200)
    return within_studies(context, Predictions(rows, scores[rows], rows[:0])), context.labels, scores


def test_each_person_counts_once_and_only_beside_their_own_study():
    found, labels, scores = measured(linked(True, 20), "A", "B")
    parts = [slice(0, 80), slice(100, 140)]
    weights = [labels[rows].sum() * (~labels[rows]).mean() for rows in parts]
    assert found.n == 120
    assert found.value == pytest.approx(
        np.average([auc(labels[r], scores[r]) for r in parts], weights=weights)
    )


@pytest.mark.parametrize(("known", "narrower"), [(True, True), (False, False)])
def test_an_unknown_overlap_weighs_as_its_largest_study(known, narrower):
    block, largest = (measured(linked(known), *studies)[0].spread.modelled(0.5) for studies in ("AB", "A"))
    assert (block < 0.95 * largest) == narrower


def test_no_linked_study_is_dropped_from_a_mean_or_from_the_markers():
    result = audit(linked(True, 20), "loso", "associations")
    found = metrics(result)
    mean = (found["loso/A + B/auc"].value + found["loso/C/auc"].value) / 2
    assert found["loso/macro/auc"].value == pytest.approx(mean) == verdicts(result)["transfer", "macro"].value
    assert found["associations/all/tested"].n == 180
    capped = audit(linked(False, 20), "associations").tables["associations"].set_index("feature")
    free = result.tables["associations"].set_index("feature")
    assert set(free["studies"]) == {2}
    assert ((capped["high"] - capped["low"]) / (free["high"] - free["low"])).median() > 1.05


def test_every_analysis_counts_linked_benchmarks_as_one():
    links = {"A": ("B",), "B": ("A",), "C": (), "D": ()}
    data = simulate(Plan("S"), *(Plan(id, role="benchmark", linked=others) for id, others in links.items()))
    found = {key: metric.value for key, metric in metrics(audit(data, "ablation", "pooling")).items()}

    def mean(key, *studies):
        of = {study: found[key.format(study)] for study in studies}
        return np.mean([(of.pop("A") + of.pop("B")) / 2, *of.values()])

    assert found["ablation/macro/auc"] == pytest.approx(mean("ablation/{}/auc", *"ABCD"))
    assert found["pooling/macro/auc/D"] == pytest.approx(mean("pooling/{}/auc/D", *"ABC"))
    assert found["pooling/macro/auc_change/D"] == pytest.approx(mean("pooling/{}/auc_change/D", *"ABC"))


@pytest.mark.parametrize(
    ("kinds", "known"),
    [
        ([("accession", "")], True),
        ([("profile", "")], True),
        ([("profile", "many lie close")], False),
        ([("accession", ""), ("publication", "doi")], False),
        ([("subject", ""), ("publication", "doi")], True),
    ],
)
def test_which_links_name_everyone(kinds, known):
    assert is_overlap_known("B", ["A"], [StudyLink("A", "B", kind, 5, how) for kind, how in kinds]) == known
