"""Can the metadata's numbers be true?"""

from collections.abc import Iterator

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.numbers import Cell, read_numbers
from cohort_audit.contracts.findings import Finding, Observation, each_study, rule
from cohort_audit.contracts.state import ProjectState, StudyState


def _in_evidence(study: StudyState, field: str, samples: list[str]) -> Iterator[Finding]:
    by_sample = study.records.evidence[field]
    for sample in samples:
        for item in by_sample.get(sample, ()):
            if item.meaning.doubt and sample not in study.settled.get(field, ()):
                effect = "a range or glob makes a label of it" if field == "label" else "it counts as unknown"
                problem = f"holds {item.meaning.doubt}, and {effect}"
                message, published = f"{item.place} {problem}", f"{item.source} {problem}"
                detail = f'It holds "{item.raw_value}".'
                yield Finding(
                    study.id, sample, message, detail, escalated=field == "label", published=published
                )


def _in_other_columns(study: StudyState, samples: list[str]) -> Iterator[Finding]:
    """Nothing reads these, but a height of 11 cm says that the row wants a second look."""
    read = {
        name.casefold()
        for field in ("label", *study.config.covariates)
        for name in study.config.columns_of(field)
    }
    for heading, found in sorted(study.roles.items()):
        if found.covariate or found.role == "ignore" or heading.casefold() in read:
            continue
        if not headings.quantity_named(heading):
            continue
        table = study.columns(samples)
        unit = headings.unit_heading(heading, study.roles)
        cells = list(
            map(Cell, table[heading].tolist(), table[unit].tolist() if unit else [""] * len(samples))
        )
        numbers = read_numbers(cells, heading, heading)
        for sample, cell in zip(samples, cells, strict=True):
            if cell in numbers and numbers[cell].doubt:
                yield Finding(
                    study.id, sample, f"{heading} holds {numbers[cell].doubt}", f'It holds "{cell.text}".'
                )


@rule(
    "metadata.implausible",
    "warning",
    "A number is a missing-value code, impossible, or in another unit. It is a violation where a range or a "
    "glob turns it into a case, a control or a selection.",
    'Mend the cell. Or give it an exact key in the label\'s `map`, as 999 = "exclude"; narrow the range in '
    '`select`, as ">=18 <120"; or exclude the sample by a decision.',
)
@each_study
def implausible(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    samples = [sample for sample in study.active if study.label(sample) != "exclude"]
    for sample in samples:
        if doubted := study.records.misselected.get(sample):
            published = "`select` takes a number that cannot be believed"
            yield Finding(study.id, sample, *doubted, escalated=True, published=published)
    for field in ("label", *study.covariate_names):
        yield from _in_evidence(study, field, samples)
    yield from _in_other_columns(study, samples)
