"""The methods paragraph, written from what ran."""

from cohort_audit.audits.models.description import describe_estimator, describe_features, transform_of
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.report import contrasts, digest
from cohort_audit.pipeline.report.flow import in_words, sample_flow, tally
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.wording import sentence

WITHOUT_THE_MODEL = (
    "markers",
    "adaptation",
    "shift",
    "signature",
    "cohorts",
    "community",
    "associations",
    "review",
    "probe",
)


def methods(results: Results) -> list[str]:
    """One paragraph on the data and, if any analysis ran, one on the analyses."""
    version = results.versions.get("cohort-audit", "")
    data = [
        "All data are simulated." if results.simulated else "",
        sources(results),
        f"Samples were checked with cohort-audit {version}".strip()
        + f" against {count(len(digest.applicable(results)), 'rule')}.",
        _unchecked(results),
        eligibility(results),
        attrition(results),
        _contrasts(results),
        _preparation(results),
        _decisions(results),
        independence(results),
        protocol(results),
    ]
    ran = [sentence(section.method) for section in digest.completed(results)]
    if ran:
        ran = [*_shared(results), *ran]
    if ran and results.quick:
        ran.append("This was a quick run, with fewer repeats than the protocol asks for.")
    paragraphs = (" ".join(filter(None, dict.fromkeys(sentences))) for sentences in (data, ran))
    return list(filter(None, paragraphs))


def _shared(results: Results) -> list[str]:
    """What the analyses have in common, whichever of them ran."""
    features, model = results.settings["features"], ModelSettings(**results.settings["model"])
    done, parts = digest.completed(results), []
    uses_model = any(section.analysis not in WITHOUT_THE_MODEL for section in done)
    if uses_model and results.script:
        parts.append(
            f"The model was the authors' own script ({results.script}). In each fit it was given the "
            "untransformed profiles of the training and the scored samples, and the labels of the former."
        )
    elif uses_model:
        kind = KINDS[results.kind]
        parts.append(
            describe_features(
                transform_of(model, kind), kind, features["vocabulary"], features["max_features"]
            )
        )
        own = f"the authors' own scikit-learn estimator ({results.own_model})"
        parts.append(f"The model was {own if results.own_model else describe_estimator(model)}.")
    if primary := [verdict for verdict in results.verdicts if verdict.result is None]:
        tested = sum(verdict.p_adjusted is not None for verdict in primary)
        is_specific = any(verdict.question == "specificity" for verdict in primary)
        asked = (
            "signal, transfer, added value or specificity"
            if is_specific
            else "signal, transfer or added value"
        )
        parts.append(
            f"The primary analysis was {count(tested, 'two-sided test')} of {asked}, "
            "on case/control pairs within a study, adjusted together by Holm's method at 5%; where "
            "depth followed the label or batches were recorded, a result also had to hold on pairs alike "
            "in them. All other figures are unadjusted estimates."
        )
    settings = AnalysisSettings(**results.settings["analyses"])
    if settings.interval == "conditional_bootstrap":
        draws = (settings.quickened() if results.quick else settings).bootstrap
        parts.append(
            f"Except in the primary analysis, intervals of AUCs came from up to {draws:,} stratified "
            "bootstrap draws of units, with the fitted models held fixed."
        )
    elif any(metric.metric == "auc" for section in done for metric in section.metrics):
        parts.append(
            "Intervals of AUCs were score intervals by unit (one person's or cluster's samples), with the "
            "variance doubled wherever scored samples also trained one another's models."
        )
    return parts


def _contrasts(results: Results) -> str:
    compared = [f"{one.name} ({one.in_words})" for one in results.contrasts]
    return (
        " ".join([f"The contrasts were {listed(compared, 30)}.", *contrasts.notes(results)])
        if compared
        else ""
    )


def _preparation(results: Results) -> str:
    steps = [f"{study.id}: {study.preparation}" for study in results.studies if study.preparation]
    more = f" Another {len(steps) - 10:,} are in results.json." if len(steps) > 10 else ""
    return f"The tables were prepared as follows. {'. '.join(steps[:10])}.{more}" if steps else ""


def sources(results: Results) -> str:
    parts = []
    for role in ("source", "benchmark"):
        if names := [study.id for study in results.studies if study.role == role]:
            parts.append(f"{count(len(names), f'{role} study', f'{role} studies')} ({listed(names, 10)})")
    return f"The data on {results.target} came from {listed(parts)}."


def eligibility(results: Results) -> str:
    criteria = [f"a specimen from the {results.site} site"] if results.site else []
    if "abundances" in KINDS[results.kind].traits and (
        reads := results.settings.get("eligibility", {}).get("min_reads")
    ):
        criteria.append(f"at least {count(reads, 'read')} where counts were deposited")
    return f"An eligible sample had {listed(criteria)}." if criteria else ""


def attrition(results: Results) -> str:
    flow = sample_flow(results.studies)
    reasons = listed([f"{samples:,} under {reason}" for reason, samples in flow.exclusions.items()], 20)
    lost = f"{flow.excluded:,} {'was' if flow.excluded == 1 else 'were'} excluded ({reasons})"
    text = f"Of {count(flow.deposited, 'deposited sample')}, {lost if reasons else 'none was excluded'}"
    if digest.is_blocked(results):
        return f"{text}. A contract was broken, so there are no model results."
    labelled = tally(arm.labelled for arm in flow.arms) or {"case": 0, "control": 0}
    return (
        f"{text}; {flow.analysable:,} remained with a label and a profile ({', '.join(in_words(labelled))})."
    )


def independence(results: Results) -> str:
    if len(results.studies) < 2:
        return ""
    standing = {frozenset((link.study_a, link.study_b)) for link in results.links if not link.lifted}
    lifted = sum(link.lifted for link in results.links)
    if standing:
        text = (
            f"{count(len(standing), 'pair of studies was', 'pairs of studies were')} found to be linked; "
            "a model scored on an external study may learn from no study linked to it, and in summaries "
            "linked studies counted as one."
        )
    else:
        text = "" if lifted else "No link between studies was found in the evidence available."
    if lifted:
        text += (
            f" {count(lifted, 'link by publication was', 'links by publication were')} lifted by a decision."
        )
    return text.strip()


def protocol(results: Results) -> str:
    parts = ["The protocol was frozen." if results.frozen else "The protocol was not frozen."]
    for standing in ("confirmatory", "exploratory"):
        if names := [study.id for study in results.studies if study.standing == standing]:
            parts.append(f"Results on {listed(names)} count as {standing}.")
    return " ".join(parts)


def _unchecked(results: Results) -> str:
    rules = [rule.id for rule in digest.not_fully_checked(results)]
    return f"Of these, {len(rules)} could not be checked in full ({listed(rules, 30)})." if rules else ""


def _decisions(results: Results) -> str:
    applied = sum(decision.matched > 0 for decision in results.decisions)
    return (
        f"{count(applied, 'decision was', 'decisions were')} applied, with the reason recorded."
        if applied
        else ""
    )
