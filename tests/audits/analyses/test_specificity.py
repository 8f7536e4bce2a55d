"""The share of a left-out group that is called a case, on simulated studies."""

from dataclasses import replace

from cohort_audit.contracts.declarations.settings import AnalysisSettings
from cohort_audit.pipeline.run.analyses import run_analyses
from tests.audits.simulated import LOGISTIC, Plan, metrics, simulate, verdicts


def with_other_group(controls_turned, spoiled=()):
    """So many of each study's 30 controls become the group Y."""
    data = simulate(*(Plan(study) for study in controls_turned))
    samples = data.samples
    place = samples.groupby(["study", "label"]).cumcount()
    is_other = (samples["label"] == "control") & (place < samples["study"].map(controls_turned))
    samples = samples.assign(
        label=samples["label"].mask(is_other, "other"), group=samples["label"].mask(is_other, "Y")
    )
    left_out = {"Y": dict.fromkeys(spoiled, ("label.batch",))}
    data = replace(data, samples=samples, left_out=left_out)
    return run_analyses(data, LOGISTIC, AnalysisSettings(), ["specificity"])


def test_the_share_called_counts_only_the_samples_behind_it():
    for spoiled, size in (("", 22), ("B", 10)):
        called = metrics(with_other_group({"A": 10, "B": 12}, spoiled))["specificity/all/called/Y"]
        assert called.n == size


def test_a_study_without_controls_has_no_bar_to_call_the_group_by():
    assert metrics(with_other_group({"A": 10, "B": 30}))["specificity/all/called/Y"].n == 10
    verdict = verdicts(with_other_group({"A": 0, "B": 30}))["specificity", "Y"]
    assert verdict.verdict == "withheld" and "beside the cases and controls" in verdict.reason
