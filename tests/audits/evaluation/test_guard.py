from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohort_audit.audits.analyses.catalogue import NAMES, Analysis
from cohort_audit.audits.evaluation.guard import Guard, fit_model, without_labels
from cohort_audit.audits.evaluation.layout import NO_ROWS, labels_of, layout_of
from cohort_audit.audits.evaluation.splits import external_training_rows, hold_out, internal_splits
from cohort_audit.contracts.errors import LeakError
from tests.audits.simulated import Plan, audit, context_of, paper_design, simulate

DATA = paper_design()
CONTEXT = context_of(DATA)
rows_of = layout_of(DATA).rows_of
SOUND = CONTEXT.transfer_fit("X")


def test_external_training_leaves_out_benchmarks_and_the_whole_chain():
    assert layout_of(DATA).studies_in(external_training_rows(DATA, "X")) == ["C", "D", "E"]
    assert layout_of(DATA).studies_in(external_training_rows(DATA, "Y")) == ["A", "B", "C", "D", "E"]


def test_a_sound_fit_is_admitted_and_recorded():
    guard = Guard(DATA)
    guard.admit("transfer", SOUND)
    assert guard.fits()["left_out"].tolist() == ["X (scored); A (linked to X); B (linked to X)"]
    members = dict(guard.fit_members()[["purpose", "member_set"]].to_numpy())
    assert guard.member_sets[members["train"]].tolist() == rows_of("C", "D", "E").tolist()
    assert guard.member_sets[members["test"]].tolist() == rows_of("X").tolist()


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"train": rows_of("B", "C")}, "B, which is linked"),
        ({"rank": rows_of("A")}, "A, which is linked"),
        ({"calibrate": rows_of("A")}, "A, which is linked"),
        ({"train": rows_of("C", "Y")}, "the benchmark Y"),
        ({"rank": rows_of("Y")}, "the benchmark Y"),
        ({"train": rows_of("C")[:40], "test": rows_of("C")[40:]}, "learn from that study"),
        ({"train": rows_of("A", "C"), "test": rows_of("E"), "serves": ("X",)}, "A, which is linked"),
        ({"train": rows_of("C"), "test": rows_of("B"), "serves": ("X",)}, "an inner fold"),
        ({"scope": "internal", "train": rows_of("D")[::2], "test": rows_of("D")[1::2]}, "that sample's unit"),
        ({"train": rows_of("D")[::2], "calibrate": rows_of("D")[1::2]}, "would calibrate on"),
        ({"train": NO_ROWS}, "nothing is left"),
    ],
)
def test_a_leaking_fit_is_refused_and_leaves_no_record(changes, why):
    guard = Guard(DATA)
    with pytest.raises(LeakError, match=why):
        guard.admit("transfer", replace(SOUND, **changes))
    assert guard.fits().empty


def test_only_six_analyses_may_learn_from_a_benchmark():
    allowed = set()
    for name in NAMES:
        try:
            Guard(DATA).admit(name, replace(SOUND, train=rows_of("C", "Y")))
        except LeakError:
            continue
        allowed.add(name)
    assert allowed == {"within", "adaptation", "pooling", "portability", "shift", "review"}


def test_a_leak_stops_the_run_even_when_the_result_is_cached(monkeypatch):
    def honest(context, writeup):
        yield [replace(SOUND, train=rows_of("A", "C"), test=rows_of("Y"), reach=rows_of("X", "Y"))]

    def leaking(context, writeup):
        yield [replace(SOUND, train=rows_of("A", "C"), reach=rows_of("X", "Y"))]

    monkeypatch.setattr("cohort_audit.pipeline.run.analyses.ANALYSES", [Analysis("transfer", "", honest)])
    assert len(audit(DATA, "transfer").fits) == 1
    monkeypatch.setattr("cohort_audit.pipeline.run.analyses.ANALYSES", [Analysis("transfer", "", leaking)])
    with pytest.raises(LeakError, match="transfer/X"):
        audit(DATA, "transfer")


def test_the_vocabulary_comes_from_the_training_rows_alone():
    data = simulate(Plan("A", linked=("X",)), Plan("B", never=(7,)), Plan("X", "benchmark", linked=("A",)))
    job = Guard(data).admit("transfer", context_of(data).transfer_fit("X"))
    assert set(data.profiles.features) - set(fit_model(job, without_labels(data))["names_"]) == {"G007"}


@given(st.integers(3, 30), st.integers(1, 3), st.booleans(), st.integers(2, 7), st.integers(0, 99))
def test_folds_are_complete_and_keep_units_apart_with_both_classes(people, repeats, paired, folds, seed):
    data = simulate(
        Plan("A", people=people, repeats=repeats, case_rate=0.2), Plan("B", people=6, paired=paired)
    )
    rows, units, labels = np.arange(len(data.samples)), data.samples["unit"].to_numpy(), labels_of(data)
    splits = internal_splits(data, rows, folds, seed)
    assert min(3, folds) <= len(splits) <= folds
    assert sorted(np.concatenate([split.test for split in splits])) == list(rows)
    for train, test in splits:
        assert len(train) + len(test) == len(rows)
        assert not set(units[train]) & set(units[test])
        assert set(labels[train]) == set(labels[test]) == {True, False}


def test_the_calibration_share_is_stratified_and_of_whole_units():
    data = simulate(Plan("A", people=80, repeats=2, case_rate=0.25))
    labels, units = labels_of(data), data.samples["unit"].to_numpy()
    train, held = hold_out(data, np.arange(160), labels, 0.25, 1)
    assert (len(held), labels[held].sum()) == (40, 10)
    assert not set(units[train]) & set(units[held])
