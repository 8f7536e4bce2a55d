"""Was one specimen deposited twice, or one person sampled twice, with nothing declared to show it?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation, rule
from cohort_audit.contracts.graph import Bar, SampleKey, Tie, among, units
from cohort_audit.contracts.people.copies import MEASURED_AGAIN
from cohort_audit.contracts.rules import label
from cohort_audit.contracts.rules.profile import no_profiles
from cohort_audit.contracts.state import ProjectState
from cohort_audit.contracts.wording import listed

_MOST_NAMED = 3  # partners in one message


@rule(
    "profile.duplicate",
    "warning",
    "Profiles with no shared accession are one specimen's. They share a unit, and link their studies.",
    'Nothing to do if they are one specimen. If they are not, overrule with action = "keep" and its ids.',
)
def duplicate(project: ProjectState) -> Iterator[Observation]:
    usable = {study.id: len(study.screened) for study in project}
    for study in project:
        if not usable[study.id]:
            yield no_profiles(study)
        elif sum(usable.values()) == 1:
            yield NotApplicable(study.id, "there is no second profile to compare with")
        else:
            yield Checked(study.id)
    copies, partners = among(project.ties, project.active, Bar.COPY), dict[SampleKey, list[str]]()
    known_as = units(tie for tie in copies if tie.kind == "accession")
    for tie in (tie for tie in copies if tie.kind == "profile"):
        for own in tie.members:
            others = (key for key in tie.members if known_as.get(key, key) != known_as.get(own, own))
            for study_id, sample in islice(others, _MOST_NAMED):
                partners.setdefault(own, []).append(f"{sample} in {study_id} ({tie.how})")
    for own, named in sorted(partners.items()):
        yield Finding(*own, f"duplicates {listed(named, _MOST_NAMED)}")


def _two_sites_of_one_person(tie: Tie, project: ProjectState) -> bool:
    """A tumour and the tissue beside it can be as alike as one specimen measured twice."""
    study, samples = project.studies[tie.members[0][0]], [sample for _, sample in tie.members]
    if tie.how not in MEASURED_AGAIN or len(tie.studies) > 1:
        return False
    naming = [heading for heading, found in study.roles.items() if found[:2] == ("person", "")]
    accounts = [list(map(study.person, samples)), *(study.columns(samples)[heading] for heading in naming)]
    stated = [people for people in map(Column.of, accounts) if people.known.all()]
    return any(len(people.values) == 1 for people in stated) if stated else study.config.label_of == "sample"


def _copies_disagree(project: ProjectState) -> Iterator[Observation]:
    found = (tie for tie in among(project.ties, project.active, Bar.COPY) if tie.how)
    copies = [tie for tie in found if not _two_sites_of_one_person(tie, project)]
    yield from (Checked(study) for tie in copies for study in tie.studies)
    yield from label.opposite_labels(project, copies)


# The same rule again: the copies and people that need the profiles are known later than the other labels.
label_conflict = replace(label.conflict, check=_copies_disagree)
