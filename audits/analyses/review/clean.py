"""For a result that breaks no rule: the verdicts, calibration and subgroups that the project's model gets."""

from cohort_audit.audits.analyses import calibration, subgroups
from cohort_audit.audits.analyses.held_out import ask_for_transfer
from cohort_audit.audits.analyses.pooled import ask_within_studies
from cohort_audit.audits.analyses.review.scored import Scored
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import Writeup, estimate

_ON_TRUST = "its splits are taken as stated"


def questions(scored: Scored, predictions: Predictions) -> list[Question]:
    """Signal where it cross-validated, and transfer where it held a study out."""
    context, external = scored.context, scored.result.external
    about = "its script shows no inflation on shuffled labels" if scored.result.is_cleared else _ON_TRUST
    studies = context.layout.studies_in(predictions.rows)
    asked = []
    if inside := [study for study in studies if study not in external]:
        asked += ask_within_studies(
            context, "signal", predictions.only(context.layout.rows_of(*inside)), about
        )
    held_out = {study: scored.of_study(predictions, study) for study in studies if study in external}
    sources = {study: own for study, own in held_out.items() if study in context.sources}
    if len(sources) > 1:
        asked += ask_for_transfer(context, "macro", sources, about)
    for study, own in held_out.items():
        if study not in sources or len(sources) == 1:
            asked += ask_for_transfer(context, study, {study: own}, about)
    return asked


def withheld(scored: Scored, reason: str) -> list[Question]:
    """One verdict says it for the whole result."""
    only_external = scored.studies and scored.result.external.issuperset(scored.studies)
    if not only_external:
        return [Question("signal", "all", None, reason)]
    return [Question("transfer", scored.studies[0] if len(scored.studies) == 1 else "macro", None, reason)]


def describe_calibration(scored: Scored, writeup: Writeup, predictions: Predictions) -> None:
    name, context = scored.result.name, scored.context
    if not predictions.are_probabilities:
        writeup.notes.append(f"The scores of {name} are not probabilities, so calibration is not measured.")
        return
    found = calibration.report(context, writeup, "all", name, predictions, context.measure(predictions))
    writeup.say(
        f"As probabilities, the scores of {name} have ECE {found['ece'].value:.3f} (perfect ones would show "
        f"{found['ece_if_perfect'].value:.3f}) and Brier score {found['brier'].value:.3f}"
    )
    writeup.charts.append(calibration.plot(context, f"{name}: reliability", {name: predictions}))


def describe_subgroups(scored: Scored, writeup: Writeup, predictions: Predictions) -> None:
    name, context = scored.result.name, scored.context
    # The notes on covariates and their bins belong to the `subgroups` analysis.
    groups = subgroups.groups_of(context, Writeup("", ""), predictions.rows)
    estimates = []
    for group, rows in groups.items():
        if subgroups.measurable(context, rows):
            measured = subgroups.measure(context, writeup, "all", f"{name}: {group}", predictions, rows)
            estimates.append(estimate(f"{group} (n = {measured.n:,})", measured))
    if estimates:
        writeup.charts.append(Forest(title=f"{name}: AUC by subgroup", estimates=estimates))
