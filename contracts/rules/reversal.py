"""Do the studies agree on which way cases differ from controls?"""

from collections.abc import Iterator

import numpy as np

from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation, rule
from cohort_audit.contracts.links import derive_links, units
from cohort_audit.contracts.records import SampleKey
from cohort_audit.contracts.rules.sampling import MIN_PER_CLASS, TOO_FEW, common_features, compared
from cohort_audit.contracts.screens.reversal import Differences, reversals
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.wording import listed

_ALONE = "no second, independent study has cases and controls"


def _differences(
    study: StudyState, project: ProjectState, unit_of: dict[SampleKey, SampleKey]
) -> Differences | None:
    labelled = compared(study)
    if labelled is None:
        return None
    # The test takes samples to be independent, so a unit counts once under each label.
    once = {
        (unit_of.get((study.id, sample), (study.id, sample)), bool(is_case)): sample
        for sample, is_case in zip(*labelled, strict=True)
    }
    is_case = np.array([is_case for _, is_case in once])
    profiles = study.profiles(once.values())
    features, values = common_features(profiles.features)
    if min(is_case.sum(), (~is_case).sum()) < MIN_PER_CLASS or not features:
        return None
    if "abundances" in project.kind.traits:
        values = values / profiles.totals[:, None]
    return Differences(features, values, is_case)


@rule(
    "label.reversed",
    "warning",
    "A study's differences between cases and controls point against those that the other studies share.",
    "Check the label's `map` against the study's paper or codebook. If it is right, report the reversal: "
    "a mean over the studies hides it.",
)
def reversed_labels(project: ProjectState) -> Iterator[Observation]:
    if sum(study.fittable for study in project) < 2:
        yield from (NotApplicable(study.id, _ALONE) for study in project)
        return
    links = derive_links(project)
    unit_of = units([*links.groups, *project.clusters])
    studies = {study.id: its for study in project if (its := _differences(study, project, unit_of))}
    for study in project:
        if study.id not in studies:
            yield NotApplicable(study.id, TOO_FEW)
        elif studies.keys() - {study.id} - links.linked[study.id]:
            yield Checked(study.id)
        else:
            yield NotApplicable(study.id, _ALONE)
    for found in reversals(studies, links.linked) if len(studies) > 1 else ():
        others = listed(found.against)
        evidence = (
            f"scored by the differences in {others}, its cases look like controls (AUC {found.auc:.2f})"
        )
        if found.outvoted:
            yield Finding(found.study, None, f"the labels may be the wrong way round: {evidence}", leads=True)
        else:
            message = (
                f"{found.study} points against the rest: {evidence}. Either side may have its labels the "
                "wrong way round; too few studies agree to say which"
            )
            yield Finding(None, None, message, leads=True)
