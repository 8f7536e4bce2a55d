"""Was one specimen deposited twice, or one person sampled twice, with nothing declared to show it?"""

from collections.abc import Iterator
from dataclasses import replace

from cohort_audit.contracts.declarations.decisions import DUPLICATE_RULES
from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation, rule
from cohort_audit.contracts.links import Group, sample_groups, units
from cohort_audit.contracts.lookalikes import find_lookalikes
from cohort_audit.contracts.namesakes import ONE_COLUMN, namesakes
from cohort_audit.contracts.records import SampleKey
from cohort_audit.contracts.rules import label
from cohort_audit.contracts.rules.profile import no_profiles, usable_profiles
from cohort_audit.contracts.screens import array_duplicates, duplicates
from cohort_audit.contracts.state import ProjectState, Twin


def _overruled(project: ProjectState, members: tuple[SampleKey, ...]) -> bool:
    keeping = [
        (ruling, sample)
        for study, sample in members
        for ruling in project.keeps(study, *DUPLICATE_RULES)
        if sample in ruling.decision.samples
    ]
    for ruling, sample in keeping:
        ruling.matched.add(sample)
    return bool(keeping)


def _search(project: ProjectState) -> None:
    """Finds the twins, the matches and the tight groups, each in the light of those before."""
    studies = {s.id: s.profiles(samples) for s in project if (samples := usable_profiles(s))}
    pairs, spaces = project.kind.find_duplicates(studies)
    twins = [
        Twin((p.study_a, p.sample_a), (p.study_b, p.sample_b), p.score, p.how) for p in pairs.itertuples()
    ]
    project.twins = [twin for twin in twins if not _overruled(project, (twin.a, twin.b))]
    project.matches = list(namesakes(project, spaces))
    lookalikes = find_lookalikes(project, spaces, sample_groups(project, usable_profiles))
    project.clusters += lookalikes.clusters
    project.matches += [m for m in lookalikes.matches if not _overruled(project, m.members)]


def _active_twins(project: ProjectState) -> list[Twin]:
    if project.twins is None:
        _search(project)
    active = {(study.id, sample) for study in project for sample in study.active}
    return [twin for twin in project.twins or () if twin.a in active and twin.b in active]


@rule(
    "profile.duplicate",
    "warning",
    "Profiles with no shared accession are one specimen's. They share a unit, and link their studies.",
    'Nothing to do if they are one specimen. If they are not, overrule with action = "keep" and its ids.',
)
def duplicate(project: ProjectState) -> Iterator[Observation]:
    usable = {study.id: len(usable_profiles(study)) for study in project}
    for study in project:
        if not usable[study.id]:
            yield no_profiles(study)
        elif sum(usable.values()) == 1:
            yield NotApplicable(study.id, "there is no second profile to compare with")
        else:
            yield Checked(study.id)
    partners: dict[SampleKey, list[str]] = {}
    twins = _active_twins(project)
    copies = [g for g in sample_groups(project, usable_profiles) if g.kind == "accession"] if twins else []
    known_as = units(copies)
    for twin in twins:
        if known_as.get(twin.a, twin.a) == known_as.get(twin.b, twin.b):
            continue  # their accession says as much
        for own, (study_id, sample) in ((twin.a, twin.b), (twin.b, twin.a)):
            partners.setdefault(own, []).append(f"{sample} in {study_id} ({twin.how})")
    for own, others in sorted(partners.items()):
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        yield Finding(*own, f"duplicates {', '.join(others[:3])}{more}")


def _two_sites_of_one_person(twin: Twin, project: ProjectState) -> bool:
    """Where the label belongs to the sample, these can be as alike as one specimen measured twice."""
    study = project.studies[twin.a[0]]
    if twin.b[0] != study.id or study.config.label_of != "sample":
        return False
    first, second = study.person(twin.a[1]), study.person(twin.b[1])
    return (
        bool(first) and first == second and twin.how in (duplicates.RESEQUENCED, array_duplicates.REPLICATE)
    )


def _twins_disagree(project: ProjectState) -> Iterator[Observation]:
    twins = [twin for twin in _active_twins(project) if not _two_sites_of_one_person(twin, project)]
    groups = [Group("profile", (twin.a, twin.b), twin.how) for twin in twins]
    # The other matches show that two studies share people, and are less sure of any one person.
    if project.matches:
        groups += [g for g in sample_groups(project, lambda s: s.active) if g.how == ONE_COLUMN]
    for ruling in project.rulings:
        if ruling.decision.action == "set" and ruling.decision.rule == label.conflict.id:
            copies = {sample for group in groups for study, sample in group.members if study == ruling.study}
            ruling.matched |= ruling.applied & copies
    yield from (Checked(study) for group in groups for study, _ in group.members)
    yield from label.opposite_labels(project, groups)


# The same rule again: the copies and people that need the profiles are known later than the other labels.
label_conflict = replace(label.conflict, check=_twins_disagree)


SCREENS = (duplicate, label_conflict)
