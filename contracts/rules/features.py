"""Does each study measure what the model would look at?"""

from collections.abc import Iterator

from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation, rule
from cohort_audit.contracts.rules.alignment import misaligned
from cohort_audit.contracts.rules.derived import derived
from cohort_audit.contracts.rules.profile import no_profiles
from cohort_audit.contracts.state import ProjectState
from cohort_audit.contracts.values.coverage import coverage

WARN_BELOW = 2 / 3  # of the vocabulary: small studies lack rare taxa, but not a third of all
MEANINGLESS_BELOW = 0.1  # the names must be of another kind


@rule(
    "profile.coverage",
    "warning",
    "A study never observes over a third of the vocabulary; a violation where it observes under a tenth.",
    "Check that [profiles] names the `taxonomy` or `annotation` file, and look at the `feature_names` view. "
    "Absent features count as zero (genes: are left out), which can hide a signal.",
)
def vocabulary_coverage(project: ProjectState) -> Iterator[Observation]:
    measured = {found.study: found for found in coverage(project)}
    for study in project:
        found, profiles = measured.get(study.id), study.records.profiles
        if profiles and study.profiled and not study.fittable and not profiles.features.features:
            yield Finding(study.id, None, "no feature of the profile table has a name", escalated=True)
            continue
        if found is None:
            missing = NotApplicable(study.id, "no labelled source study gives a vocabulary")
            yield missing if study.profiled else no_profiles(study)
            continue
        yield Checked(study.id)
        observed = found.vocabulary - found.never_observed
        if found.vocabulary == 0:
            level = project.config.features.rank if "abundances" in project.kind.traits else "gene"
            message = f"the vocabulary is empty: no common feature in {found.origin} names a {level}"
            yield Finding(study.id, None, message, escalated=study.fittable)
        elif observed < WARN_BELOW * found.vocabulary:
            meaningless = study.fittable and observed < MEANINGLESS_BELOW * found.vocabulary
            message = (
                f"{found.never_observed:,} of the {found.vocabulary:,} features in the vocabulary "
                f"(from {found.origin}) are never observed in this study"
                + (", so a score would mean nothing" if meaningless else "")
            )
            yield Finding(study.id, None, message, escalated=meaningless)


@rule(
    "profile.symbols",
    "warning",
    "Gene symbols look like dates, as Excel rewrites them. Those genes are left out.",
    "Take the table from its original source, or restore the symbols.",
)
def symbols(project: ProjectState) -> Iterator[Observation]:
    for study in project:
        names = study.records.feature_names
        if "expression" not in project.kind.traits or names is None:
            yield NotApplicable(study.id, "the study has no gene symbols")
            continue
        yield Checked(study.id)
        if dates := sorted(set(names.loc[names["fate"] == "date", "spelled"])):
            named = ", ".join(dates[:8])
            yield Finding(study.id, None, f"symbols that are dates ({len(dates)} in all): {named}")


SCREENS = (vocabulary_coverage, symbols, derived, misaligned)
