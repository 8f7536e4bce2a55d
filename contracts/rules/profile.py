"""Do the profiles themselves bear the metadata out?"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from cohort_audit.contracts.findings import (
    Finding,
    NotApplicable,
    NotCheckable,
    Observation,
    each_study,
    rule,
)
from cohort_audit.contracts.rules.identity import NO_PROFILES
from cohort_audit.contracts.site.judge import screened_as, strangers
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.read_loss import losses
from cohort_audit.contracts.values.sex import screen_sex

_FEW_STRANGERS = 0.05  # of a study; a tumour or an infant's gut can look like another site


def in_metadata_order(study: StudyState, samples: Iterable[str]) -> list[str]:
    def place(sample: str) -> tuple[str, int, str]:
        key = study.evidence("id", sample)[0]
        return key.file, key.source_row or 0, sample

    return sorted(samples, key=place)


def no_profiles(study: StudyState) -> NotCheckable | NotApplicable:
    if study.records.profiles is None:
        return NotCheckable(study.id, NO_PROFILES)
    return NotApplicable(study.id, "no profile is left")


@rule(
    "profile.values",
    "violation",
    "An abundance is negative, missing or not a number.",
    "Give the table as the profiler wrote it, untransformed and with 0 for absent, or exclude the sample.",
)
@each_study
def values(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    samples = study.profiled
    if not samples:
        yield no_profiles(study)
    for sample in samples:
        if sample in study.records.bad_values:
            yield Finding(
                study.id,
                sample,
                study.records.bad_values[sample],
                published="a value of its profile is unusable",
            )


@rule(
    "profile.depth",
    "exclusion",
    "A profile has no reads, or fewer than `min_reads`.",
    "Lower `min_reads` under [eligibility] to use shallow samples.",
)
@each_study
def depth(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    samples, profiles = study.screened, study.records.profiles
    if profiles is None or not samples:
        yield no_profiles(study)
        return
    if "abundances" not in project.kind.traits and profiles.value_unit != "counts":
        yield NotApplicable(study.id, "the table holds no reads")
    elif profiles.value_unit != "counts":
        yield NotCheckable(study.id, f"the table holds {profiles.value_unit} values, not counts")
    floor = project.config.eligibility.min_reads
    # A profile whose reads all lack a name at this rank is as empty to a model as one with no reads.
    matrix = profiles.features.values
    named = (matrix > 0).sum(axis=1) + (matrix < 0).sum(axis=1) > 0
    for sample in samples:
        reads = study.reads(sample)
        if reads == 0 or reads < floor:
            yield Finding(study.id, sample, f"{reads:,.0f} reads; the minimum is {max(floor, 1):,}")
        elif named.any() and not named[study.records.profile_row[sample]]:
            yield Finding(study.id, sample, "the profile holds no named feature")


@rule(
    "profile.site",
    "violation",
    "A profile is that of another body site than the declared one, or of a mock community. Where the "
    "project requires no site, under 5% of a study are a warning, and each verdict must hold without them.",
    'Check the specimen with the depositor, then exclude the sample, or overrule with action = "keep".',
)
@each_study
def site(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if "abundances" not in project.kind.traits:
        yield NotApplicable(study.id, "only microbial profiles tell the body site")
        return
    if not study.screened:
        yield no_profiles(study)
        return
    declared: dict[str, list[str]] = {}
    for sample in study.screened:
        declared.setdefault(screened_as(study.specimen(sample)), []).append(sample)
    unjudged = [] if declared.keys() - {""} else ["no sample is declared as a site that the screen knows"]
    findings, is_required = [], project.config.eligibility.site is not None
    for site, samples in sorted(declared.items()):
        found, why_not = strangers(study.profiles(samples), [site] if site else [])
        unjudged += [why_not] if site else []
        for sample in sorted(sample for sample in found if found[sample].sure):
            stated = f"declared {site}, but " if site else ""
            is_open = not (is_required or found[sample].is_mock)
            message = f"{stated}looks like {found[sample].like}"
            findings.append(Finding(study.id, sample, message, doubts=is_open, if_kept="goes"))
    are_few = len(findings) < _FEW_STRANGERS * len(study.screened)
    yield from (finding if are_few else replace(finding, doubts=False) for finding in findings)
    if all(unjudged):
        yield NotCheckable(study.id, unjudged[0])


def judged_sexes(study: StudyState, project: ProjectState) -> pd.DataFrame | NotCheckable | NotApplicable:
    """What `screen_sex` finds, in the order of the metadata's rows."""
    if "expression" not in project.kind.traits:
        return NotApplicable(study.id, "only gene expression tells the sex")
    # A sample outside the comparison is screened too: it may have been swapped with one inside it.
    outside = {s for s, why in study.excluded.items() if why.rule == "label.excluded" and not why.by_decision}
    outside = (outside & study.records.profile_row.keys()) - study.records.bad_values.keys()
    samples = in_metadata_order(study, {*study.screened, *outside})
    name = study.covariate_named("sex")
    if name is None:
        return NotCheckable(study.id, "no covariate or column is named `sex`")
    if not samples:
        return no_profiles(study)
    recorded = [study.value(name, sample) for sample in samples]
    assert study.records.profiles is not None
    judged = screen_sex(
        study.records.profiles.features.take([study.records.profile_row[s] for s in samples]), recorded
    )
    if (judged["verdict"] == "not checkable").all():
        return NotCheckable(study.id, judged["evidence"].min())
    return judged


@rule(
    "profile.sex",
    "warning",
    "Expression of XIST and Y genes contradicts the recorded sex.",
    "The sample may be swapped with another: check it, and exclude it if in doubt.",
)
@each_study
def sex(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    judged = judged_sexes(study, project)
    if not isinstance(judged, pd.DataFrame):
        yield judged
    else:
        differing = judged[judged["verdict"] == "differs"].sort_values("sample")
        for sample, evidence in zip(differing["sample"], differing["evidence"], strict=True):
            yield Finding(study.id, sample, "expression contradicts the recorded sex", evidence)


@rule(
    "reads.lost",
    "warning",
    "A sample lost most of its reads at one step of `cohort-audit reads`.",
    "Change the option that the finding names and run `cohort-audit reads` again.",
)
@each_study
def reads_lost(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    processing = study.records.processing
    if processing is None:
        yield NotApplicable(study.id, "the table was not made by `cohort-audit reads`")
        return
    active = set(study.active)
    for sample, message in losses(processing.tracking, dict(processing.options)):
        if sample in active:
            yield Finding(study.id, sample, message)
