"""The methods paragraph, written from what ran."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from operator import attrgetter

from cohort_audit.audits.models.description import describe_estimator, describe_features, transform_of
from cohort_audit.contracts import manual
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report import contrasts, digest
from cohort_audit.pipeline.report.flow import in_words, sample_flow, tally
from cohort_audit.pipeline.report.model import Results, Study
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
    tool = f"cohort-audit {results.versions.get('cohort-audit', '')}".strip()
    applicable = sum(rule.status != "not applicable" for rule in results.rules)
    data = [
        "All data are simulated." if results.simulated else "",
        sources(results),
        definitions(results),
        f"Samples were checked with {tool} against {count(applicable, 'rule')}.",
        _unchecked(results),
        eligibility(results),
        attrition(results),
        _contrasts(results),
        _preparation(results),
        _decisions(results),
        independence(results),
        _withheld(results),
        protocol(results),
    ]
    ran = _of_the_analyses(results)
    if ran:
        ran = [*_shared(results), *ran]
    if ran and results.quick:
        ran.append("This was a quick run, with fewer repeats than the protocol asks for.")
    paragraphs = (" ".join(filter(None, dict.fromkeys(sentences))) for sentences in (data, ran))
    return list(filter(None, paragraphs))


def _of_the_analyses(results: Results) -> list[str]:
    """Each sentence once. Where the contrasts differ in one, it says whose it is."""
    said: defaultdict[str, dict[str | None, list[str]]] = defaultdict(dict)
    for section in digest.completed(results):
        said[section.analysis][section.contrast] = re.split(r"(?<=\.) (?=[A-Z])", sentence(section.method))
    told = []
    for own in said.values():
        for text in filter(None, dict.fromkeys(chain(*own.values()))):
            names = [name or "" for name, texts in own.items() if text in texts]
            told.append(text if len(names) == len(own) else f"{text.rstrip('.')} (for {listed(names, 10)}).")
    return told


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
        asked = "signal, transfer" + (", added value or specificity" if is_specific else " or added value")
        parts.append(
            f"The primary analysis was {count(tested, 'two-sided test')} of {asked}, "
            "on case/control pairs within a study, adjusted together at 5% (Holm 1979); where "
            "depth followed the label or batches were recorded, a result also had to hold on pairs alike "
            "in them. All other figures are unadjusted estimates."
        )
    settings = AnalysisSettings(**results.settings["analyses"])
    if settings.interval == "conditional_bootstrap":
        draws = (settings.quickened() if results.quick else settings).bootstrap
        parts.append(
            f"Except in the primary analysis, intervals of AUCs came from up to {draws:,} stratified "
            "bootstrap draws of people, with the fitted models held fixed."
        )
    elif any(metric.metric == "auc" for section in done for metric in section.metrics):
        parts.append(
            "Intervals of AUCs were score intervals (Hanley and McNeil 1982; Newcombe 2006) that count each "
            "person once, with the variance doubled wherever scored samples trained one another's models."
        )
    return parts


def _contrasts(results: Results) -> str:
    compared = [f"{one.name} ({one.in_words})" for one in results.contrasts]
    told = [f"The contrasts were {listed(compared, 30)}.", *contrasts.notes(results)]
    return " ".join(told) if compared else ""


def _alike(results: Results, text_of: Callable[[Study], str | None]) -> str:
    """What several studies share is said once."""
    studies = grouped((text, study.id) for study in results.studies if (text := text_of(study)))
    told = [
        text if len(ids) == len(results.studies) else f"{text} in {listed(ids, 10)}"
        for text, ids in studies.items()
    ]
    more = f"; and {len(told) - 10:,} more, as results.json lists" if len(told) > 10 else ""
    return "; ".join(told[:10]) + more


def _preparation(results: Results) -> str:
    steps = _alike(results, lambda study: study.preparation and study.preparation.replace("; ", ", "))
    return f"The tables were prepared as follows: {steps}." if steps else ""


def definitions(results: Results) -> str:
    stated, cells = (_alike(results, attrgetter(name)) for name in ("condition", "definition"))
    parts = [stated and f"A case was defined as {stated}.", cells and f"In the deposited metadata, {cells}."]
    return " ".join(filter(None, parts))


def _withheld(results: Results) -> str:
    told = []
    for part in contrasts.parts(results):
        is_one_of_several = len(results.contrasts) > len(part.contrasts) == 1
        of = f"in {part.contrasts[0].name}, " if is_one_of_several else ""
        why = {s: listed(list(map(manual.title, rules))) for s, rules in digest.withheld(part).items()}
        told += [f"{of}{study}, for {reason}" for study, reason in why.items()]
    return (
        "These studies were left out of the verdicts and of the summary of markers, though a source still "
        f"trained the models: {'; '.join(told[:20])}{'; and others' * (len(told) > 20)}."
        if told
        else ""
    )


def sources(results: Results) -> str:
    parts = []
    for role in ("source", "benchmark"):
        if names := [study.id for study in results.studies if study.role == role]:
            parts.append(f"{count(len(names), f'{role} study', f'{role} studies')} ({listed(names, 10)})")
    return f"The data on {results.target} came from {listed(parts)}."


def eligibility(results: Results) -> str:
    criteria = [f"a specimen from the {results.site} site"] if results.site else []
    reads = results.settings.get("eligibility", {}).get("min_reads")
    if reads and "abundances" in KINDS[results.kind].traits:
        criteria.append(f"at least {count(reads, 'read')} where counts were deposited")
    return f"An eligible sample had {listed(criteria)}." if criteria else ""


def attrition(results: Results) -> str:
    flow = sample_flow(results.studies)
    reasons = listed([f"{samples:,} for {reason}" for reason, samples in flow.exclusions.items()], 20)
    lost = f"{flow.excluded:,} {'was' if flow.excluded == 1 else 'were'} excluded ({reasons})"
    text = f"Of {count(flow.deposited, 'deposited sample')}, {lost if reasons else 'none was excluded'}"
    if digest.is_blocked(results):
        return f"{text}. A contract was broken, so there are no model results."
    labelled = tally(arm.labelled for arm in flow.arms) or {"case": 0, "control": 0}
    text += f"; {flow.analysable:,} remained with a label and a profile ({', '.join(in_words(labelled))})"
    if results.people:
        text += f". As far as the files tell, they came from {count(results.people, 'person', 'people')}"
    if results.units and results.units != results.people:
        groups = count(results.units, "independent group")
        text += f", analysed as {groups}, since related, matched and look-alike samples were kept together"
    return f"{text}."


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
    topics = [manual.title(rule.id) for rule in digest.not_fully_checked(results)]
    return f"The files did not allow a full check for {'; '.join(topics)}." if topics else ""


def _decisions(results: Results) -> str:
    applied = sum(decision.matched > 0 for decision in results.decisions)
    told = f"{count(applied, 'decision was', 'decisions were')} applied, with the reason recorded."
    return told if applied else ""
