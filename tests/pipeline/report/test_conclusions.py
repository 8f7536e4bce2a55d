from cohort_audit.pipeline.report.conclusions import abstract, forbidden
from tests.pipeline.report.examples import changed, typical


def test_the_sentence_names_the_studies_that_it_leaves_out():
    results = typical()
    assert "SIM-TONGUE could not be judged" in abstract(results)
    judged = [verdict for verdict in results.verdicts if verdict.verdict != "withheld"]
    assert "could not be judged" not in abstract(changed(results, verdicts=judged))


def test_a_confounder_that_only_warns_still_limits_the_claim():
    results = typical()
    warning = changed(results.findings[0], rule="label.confounded", severity="warning", study="A")
    assert "that confounding is ruled out in A" in forbidden(changed(results, findings=[warning]))
    assert "confounding" not in " ".join(forbidden(changed(results, findings=[])))
