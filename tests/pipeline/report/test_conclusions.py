from cohort_audit.pipeline.report.conclusions import abstract, forbidden, next_steps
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


def test_the_sentence_says_what_was_scored_and_against_what():
    signal, *_, added = typical().verdicts
    verdicts = [changed(signal, of_signature=True), changed(added, baselines=["age", "sequencing depth"])]
    written = abstract(changed(typical(), verdicts=verdicts))
    assert "the gene signature's scores distinguished" in written
    assert "models of microbial taxa were not shown to add to age and sequencing depth" in written
    assert "signature" not in abstract(typical())


def test_a_violation_that_keeps_the_figures_is_the_first_step():
    results = typical()
    leak = changed(results.findings[0], rule="results.leak", severity="error", remedy="Score again.")
    assert next_steps(changed(results, findings=[leak]))[0] == "Mend results.leak: see the remedy below."
    assert not any(step.startswith("Mend") for step in next_steps(results))
