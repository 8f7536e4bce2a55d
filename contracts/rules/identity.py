"""Is each row one known sample?"""

from collections import Counter
from collections.abc import Iterator

from cohort_audit.contracts.findings import (
    Finding,
    NotApplicable,
    NotCheckable,
    Observation,
    each_study,
    rule,
)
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
        if sample not in study.excluded and study.label(sample) != "exclude":
            yield Finding(study.id, sample, message, published="its id or its key is repeated in a table")


@rule(
    "identity.no_metadata",
    "exclusion",
    "A profile has no metadata row. A violation where its id, or a joined table's key, nearly matches one.",
    "Add the missing rows, map rewritten ids with `extract` or `rename`, or exclude them by a decision.",
)
@each_study
def no_metadata(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.records.profiles is None and len(study.config.metadata) == 1:
        yield NotApplicable(study.id, NO_PROFILES)
    for sample, message in {**study.records.undescribed, **study.records.misjoined}.items():
        if sample not in study.excluded:
            is_fault = sample in study.records.misjoined or not study.members
            yield Finding(study.id, sample, message, escalated=is_fault, published="no row has this very id")


@rule("identity.not_selected", "exclusion", "`select` leaves a row out.", "Widen `select` to use it.")
@each_study
def not_selected(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if not study.config.select:
        yield NotApplicable(study.id, "the study has no `select`")
    for sample, message in study.records.unselected.items():
        yield Finding(study.id, sample, message)


@rule("identity.no_profile", "exclusion", "A metadata row has no profile.", "Add its profile to use it.")
@each_study
def no_profile(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.records.profiles is None:
        yield NotApplicable(study.id, NO_PROFILES)
        return
    for sample in study.active:
        if sample not in study.records.profile_row:
            yield Finding(study.id, sample, "the profile table has no sample of this id")


@rule(
    "identity.unresolved",
    "violation",
    "The sources of a subject, cluster or covariate disagree, or its map or pattern misses a value.",
    "Mend the source, widen the `map` or `extract`, or pick one table with `table = N`.",
)
@each_study
def unresolved(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    naming = [field for field in ("subject", "cluster") if getattr(study.config.fields, field)]
    fields = [*naming, *sorted(study.config.covariates)]
    if not fields:
        yield NotApplicable(study.id, "no subject and no covariate is declared")
    for sample in study.active:
        for field in fields:
            evidence = study.evidence(field, sample)
            if missed := [item for item in evidence if not item.meaning.matched]:
                problem = f"{field}: the map or pattern has no answer"
                message, detail = f"{problem} for {missed[0].place}", f'It holds "{missed[0].raw_value}".'
                yield Finding(study.id, sample, message, detail, published=problem)
            elif len(evidence) > 1 and len(values := study.values(field, sample)) > 1:
                # Summed runs may differ in a covariate such as the batch; it is then unknown.
                stated = {(item.run, item.meaning.value) for item in evidence if item.meaning.value}
                if field in naming or max(Counter(run for run, _ in stated).values()) > 1:
                    places = " and ".join(item.place for item in evidence)
                    detail = f"They say {' and '.join(values)}."
                    yield Finding(
                        study.id,
                        sample,
                        f"{field}: {places} disagree",
                        detail,
                        published=f"{field}: its sources disagree",
                    )


@rule(
    "identity.repeats",
    "warning",
    "No subject is declared, yet covariate combinations repeat far beyond chance.",
    "If people were sampled more than once, declare `subject` under [fields]: a column, or several joined.",
)
@each_study
def repeats(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if study.repeats is None:
        yield NotCheckable(study.id, "no subject, and too few covariates to tell people apart")
    elif study.repeats:
        yield Finding(study.id, None, study.repeats)


@rule(
    "identity.clusters",
    "warning",
    "Samples were put in one fold on undeclared evidence: a column of people or homes, ids, repeated "
    "covariates, or profiles.",
    "If they belong together, declare `subject` or `cluster` under [fields]. "
    'If a column names nobody, say so under [columns]: NAME = "ignore".',
)
@each_study
def clusters(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    for how, samples, units, applied, shares_labels, by_chance in study.groupings:
        # A few look-alikes share a fold all the same, but there is nothing for the user to do.
        if applied and not by_chance:
            message = f"{samples:,} samples are grouped by {how}, which leaves {units:,} units"
            yield Finding(study.id, None, f"{message}; each unit stays in one fold")
        elif shares_labels and not applied:
            message = (
                f"grouped by {how}, the study would have only {units} units, so it was left ungrouped. "
                "The samples of a group share their label, so a model may learn the group instead"
            )
            yield Finding(study.id, None, message, spoils=True)
