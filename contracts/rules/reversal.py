"""Do the studies agree on which way cases differ from controls?"""

from collections.abc import Iterator

from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation, rule
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.reversal import Differences, reversals
from cohort_audit.contracts.values.subsets import TOO_FEW, common_features, compared
from cohort_audit.contracts.wording import listed

_ALONE = "no second, independent study has cases and controls"


def _differences(study: StudyState, project: ProjectState) -> Differences | None:
    if (labelled := compared(study, project)) is None:
        return None
    profiles = study.profiles(labelled.samples)
    features, values = common_features(profiles.features)
    if "abundances" in project.kind.traits:
        values = values / profiles.totals[:, None]
    return Differences(features, values, labelled.labels) if features else None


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
    studies = {study.id: its for study in project if (its := _differences(study, project))}
    for study in project:
        if study.id not in studies:
            yield NotApplicable(study.id, TOO_FEW)
        elif studies.keys() - {study.id} - project.linked[study.id]:
            yield Checked(study.id)
        else:
            yield NotApplicable(study.id, _ALONE)
    for found in reversals(studies, project.linked) if len(studies) > 1 else ():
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
