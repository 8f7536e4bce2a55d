"""Is each row one known sample?"""

from collections import Counter
from collections.abc import Iterator

from cohort_audit.contracts.findings import Finding, NotCheckable, Observation, each_study, rule
from cohort_audit.contracts.screens.repeats import screen_repeats
from cohort_audit.contracts.state import ProjectState, StudyState

NO_PROFILES = "the study has no [profiles]"


@rule(
    "identity.duplicate_key",
    "violation",
    "A key appears twice in a table.",
    "Remove the repeated row, or choose a `key` column that is unique.",
)
@each_study
def duplicate_key(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    for sample, message in study.records.repeated.items():
        if sample not in study.excluded:
            yield Finding(study.id, sample, message)


@rule(
    "identity.no_metadata",
    "violation",
    "A profile has no metadata row, or a joined table holds only a near match of a sample's key.",
    "Add the missing rows, map rewritten ids with `rename`, or exclude the samples by a decision.",
)
@each_study
def no_metadata(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.records.profiles is None and len(study.config.metadata) == 1:
        yield NotCheckable(study.id, NO_PROFILES)
    for sample, message in {**study.records.undescribed, **study.records.misjoined}.items():
        if sample not in study.excluded:
            yield Finding(study.id, sample, message)


@rule("identity.not_selected", "exclusion", "`select` leaves a row out.", "Widen `select` to use it.")
@each_study
def not_selected(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if not study.config.select:
        yield NotCheckable(study.id, "the study has no `select`")
    for sample, message in study.records.unselected.items():
        yield Finding(study.id, sample, message)


@rule("identity.no_profile", "exclusion", "A metadata row has no profile.", "Add its profile to use it.")
@each_study
def no_profile(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.records.profiles is None:
        yield NotCheckable(study.id, NO_PROFILES)
        return
    for sample in study.active:
        if sample not in study.profile_row:
            yield Finding(study.id, sample, "the profile table has no sample of this id")


@rule(
    "identity.unresolved",
    "violation",
    "A subject or covariate cannot be settled: its sources disagree, or its map or pattern misses a value.",
    "Mend the source, widen the `map` or `extract`, or pick one table with `table = N`.",
)
@each_study
def unresolved(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    fields = [*(["subject"] if study.config.fields.subject else []), *sorted(study.config.covariates)]
    if not fields:
        yield NotCheckable(study.id, "no subject and no covariate is declared")
    for sample in study.active:
        for field in fields:
            evidence = study.evidence(field, sample)
            if missed := [item for item in evidence if not item.meaning.matched]:
                message = f"{field}: the map or pattern has no answer for {missed[0].place}"
                yield Finding(study.id, sample, message, detail=f'It holds "{missed[0].raw_value}".')
            elif len(evidence) > 1 and len(values := study.values(field, sample)) > 1:
                # Summed runs may differ in a covariate such as the batch; it is then unknown.
                stated = {(item.run, item.meaning.value) for item in evidence if item.meaning.value}
                if field == "subject" or max(Counter(run for run, _ in stated).values()) > 1:
                    places = " and ".join(item.place for item in evidence)
                    detail = f"They say {' and '.join(values)}."
                    yield Finding(study.id, sample, f"{field}: {places} disagree", detail)


@rule(
    "identity.repeats",
    "warning",
    "No subject is declared, yet covariate combinations repeat far beyond chance.",
    "If people were sampled more than once, declare `subject` under [fields]: a column, or several joined.",
)
@each_study
def repeats(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.config.fields.subject:
        return
    samples = study.active
    covariates = study.covariates(samples)
    found = None
    if not covariates.empty:
        found = screen_repeats(covariates.assign(label=[study.label(sample) for sample in samples]))
    if found is None:
        yield NotCheckable(study.id, "no subject, and too few covariates to tell people apart")
    elif found.fired:
        yield Finding(study.id, None, found.message)
