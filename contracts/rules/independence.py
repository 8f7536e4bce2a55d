"""Is a held-out study really held out?"""

from collections.abc import Iterator

from cohort_audit.contracts.declarations.decisions import decision_block
from cohort_audit.contracts.findings import (
    Checked,
    Finding,
    NotApplicable,
    NotCheckable,
    Observation,
    each_study,
    rule,
)
from cohort_audit.contracts.graph import Bar, SampleKey, components
from cohort_audit.contracts.links import StudyLink
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.wording import count


def describe(link: StudyLink) -> str:
    if link.kind == "publication":
        return f"one publication ({link.detail})"
    if link.kind == "declared":
        return "`related` in a study file"
    noun = f"shared {link.kind}"
    if link.kind == "profile":
        noun = "matching profile" if link.detail else "duplicate profile"
    counted = count(link.shared, noun)
    return f"{counted} ({link.detail})" if link.detail else counted


@rule(
    "independence.linked",
    "warning",
    "Two studies share accessions, subjects, profiles or a publication, or are declared related.",
    "Nothing to do: neither trains a model that scores the other. A decision can lift a link by publication. "
    "If equal ids name different people, give each study its own `subject_namespace`.",
)
def linked(project: ProjectState) -> Iterator[Observation]:
    for study in project:
        alone = len(project.studies) == 1
        yield NotApplicable(study.id, "the project has no second study") if alone else Checked(study.id)
    reasons: dict[tuple[str, str], list[str]] = {}
    for link in project.links:
        if not link.lifted:
            reasons.setdefault((link.study_a, link.study_b), []).append(describe(link))
    for (a, b), why in reasons.items():
        for own, other in ((a, b), (b, a)):
            yield Finding(own, None, f"linked to {other} by {', '.join(why)}")


def _shared_samples(study: StudyState, units: list[set[SampleKey]]) -> list[str]:
    """The study's samples that are, or come from the same person as, a sample of another study."""
    spanning = [unit for unit in units if len({owner for owner, _ in unit}) > 1]
    return sorted({s for unit in spanning for owner, s in unit if owner == study.id} & set(study.active))


def _drops_from_sources(
    study: StudyState, sources: list[StudyState], units: list[set[SampleKey]]
) -> Iterator[Finding]:
    """Where a source holds most of the benchmark and has both labels to spare, it is the one to give way."""
    own = {(study.id, sample) for sample in study.active}
    for source in sources:
        shared = {
            key for unit in units if unit & own and any(o == source.id for o, _ in unit) for key in unit
        }
        spare = {source.label(sample) for sample in source.active if (source.id, sample) not in shared}
        if 2 * len(shared & own) > len(own) and len(spare - {None}) > 1:
            message = f"shared with the benchmark {study.id}, most of which {source.id} contains"
            yield from (Finding(source.id, s, message) for s in source.active if (source.id, s) in shared)


def _nothing_to_train_on(study: StudyState, project: ProjectState, sources: list[str]) -> list[Finding]:
    problem = f"{study.id} is linked to every source ({', '.join(sources)}), so nothing is left to train on"
    units = components(tie.members for tie in project.standing_ties if tie.bar >= Bar.LINK)
    shared = _shared_samples(study, units)
    findings = list(_drops_from_sources(study, [project.studies[source] for source in sources], units))
    # Dropping every sample of the benchmark is no remedy to offer beside one that works.
    if not findings or len(shared) < len(study.active):
        findings += [Finding(study.id, sample, f"shared with another study; {problem}") for sample in shared]
    else:
        findings.append(Finding(study.id, None, f"{problem}; drop its samples from the source"))
    for link in project.links:
        pair = (link.study_a, link.study_b)
        if study.id in pair and link.kind == "publication" and not link.lifted:
            message = f"{problem}: {' and '.join(pair)} share {describe(link)}"
            offer = decision_block("independence.linked", "keep", studies=pair)
            findings.append(Finding(study.id, None, message, offer=offer, offer_file=project.records.file))
    return findings or [Finding(study.id, None, f"{problem}; see the `study_links` view")]


@rule(
    "independence.leak",
    "violation",
    "A fit would learn from what it scores, or nothing is left to train on.",
    "Add an independent source study, or drop the shared samples from one of the two studies.",
)
def leak(project: ProjectState) -> Iterator[Observation]:
    sources = {study.id for study in project if study.config.role == "source" and study.fittable}
    for study in project:
        if study.config.role == "source":
            continue
        if not study.fittable or not sources:
            yield NotApplicable(study.id, "it takes a benchmark and a source, both with labels and profiles")
        elif sources - project.linked[study.id]:
            yield Checked(study.id)
        else:
            yield from _nothing_to_train_on(study, project, sorted(sources))


@rule(
    "independence.participants",
    "warning",
    "A subject is declared, but some samples have none. Each of those is taken for a person of its own.",
    "Fill in the subject, or exclude the samples.",
)
@each_study
def participants(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if not study.config.fields.subject:
        yield NotCheckable(study.id, "[fields] has no `subject`; internal figures assume one sample a person")
        return
    for sample in study.active:
        if not study.values("subject", sample) and sample not in study.blocked:
            yield Finding(study.id, sample, "the subject is not stated")
