"""What was sampled, by the metadata's own account?"""

from collections.abc import Iterator

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.evidence import Evidence
from cohort_audit.contracts.cells.specimens import classify
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.findings import (
    Finding,
    NotApplicable,
    NotCheckable,
    Observation,
    each_study,
    rule,
)
from cohort_audit.contracts.state import ProjectState, StudyState


def _says(item: Evidence) -> str:
    # A mapped cell is often an alias that also spells out the label, so only its meaning is quoted.
    return f"{item.place} says {item.meaning.value or 'nothing'}"


def _unmatched(study: StudyState, sample: str) -> list[Evidence]:
    return [item for item in study.evidence("specimen", sample) if not item.meaning.matched]


def _nothing_named(study: StudyState) -> NotCheckable | None:
    if any(study.named_specimens(sample) for sample in study.active):
        return None
    return NotCheckable(study.id, "no source names a known specimen")


@rule(
    "specimen.site",
    "exclusion",
    "All evidence names another body site, a blank or a mock community.",
    "Nothing to do, unless the metadata is wrong.",
)
@each_study
def site(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if nothing := _nothing_named(study):
        yield nothing
    wanted = project.config.eligibility.site
    for sample in study.active:
        specimen = study.specimen(sample)
        if specimen is None or _unmatched(study, sample):
            continue
        if specimen.site in ("blank", "mock"):
            yield Finding(study.id, sample, f"a {specimen.site} sample, not a participant's specimen")
        elif wanted and specimen.site != wanted:
            yield Finding(study.id, sample, f"the specimen is {specimen.name}, which is not {wanted}")


def _unread_columns(study: StudyState) -> Iterator[Finding]:
    """A column of specimens that the study file does not read, and that names another site than it does."""
    for heading, found in sorted(study.roles.items()):
        if found != ColumnRole("trait") or not headings.names(heading, "specimen"):
            continue
        for sample, cell in study.columns(study.active)[heading].items():
            named, stated = classify(cell), study.specimen(str(sample))
            if not named or not stated or sample in study.settled.get("specimen", ()):
                continue
            # Blanks are left to the label's map, and `other` may be a tissue of the stated site.
            if named.site != stated.site and {named.site, stated.site}.isdisjoint({"blank", "mock", "other"}):
                message = (
                    f"the specimen is stated as {stated.site}, but the column {heading} names another site. "
                    f'Read it under `specimen`, or say under [columns]: {toml_text(heading)} = "ignore"'
                )
                yield Finding(study.id, str(sample), message, f'It holds "{cell}".')


@rule(
    "specimen.conflict",
    "violation",
    "Sources name different sites, or a specimen and a blank.",
    'Mend the source that is wrong, or decide: action = "exclude", or "set" with the right `value`.',
)
@each_study
def conflict(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    compared = [sample for sample in study.active if len(study.named_specimens(sample)) > 1]
    yield from _unread_columns(study)
    if not compared:
        yield NotApplicable(study.id, "no sample has a second source for its specimen")
    for sample in compared:
        if study.specimen(sample) is None:
            naming = [item for item in study.evidence("specimen", sample) if item.meaning.specimens]
            published = ", but ".join(f"{item.source} says {item.meaning.value}" for item in naming)
            yield Finding(study.id, sample, ", but ".join(map(_says, naming)), published=published)


@rule(
    "specimen.unknown",
    "violation",
    "No source names a known specimen, or a specimen map misses a value.",
    'Under [fields], give `specimen` a column, a `map` such as { "T*" = "tongue" }, or { value = "saliva" }.',
)
@each_study
def unknown(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    required = project.config.eligibility.site is not None
    if not required and (nothing := _nothing_named(study)):
        yield nothing
    for sample in study.active:
        if missed := _unmatched(study, sample):
            message = f'"{missed[0].raw_value}" in {missed[0].place} matches no key of the map'
            published = f"its value in {missed[0].source} matches no key of the map"
            yield Finding(study.id, sample, message, published=published)
        elif required and not study.named_specimens(sample):
            stated = "; ".join(_says(item) for item in study.evidence("specimen", sample))
            message = f"no known specimen: {stated or '[fields] has no `specimen`'}"
            yield Finding(study.id, sample, message, published="no known specimen" if stated else "")
