"""The `[fields]` and `[covariates]` tables of a draft."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import UNCHOSEN
from cohort_audit.pipeline.drafting import toml
from cohort_audit.pipeline.drafting.columns import (
    Column,
    accession_columns,
    alias_column,
    covariate_columns,
    subject_column,
)
from cohort_audit.pipeline.drafting.labels import LabelCandidate, label_candidates, likeness
from cohort_audit.pipeline.drafting.specimens import (
    SpecimenSource,
    body_sites,
    specimen_sources,
    unread_specimen_columns,
)

_MAX_CANDIDATES = 6
_MAX_NAMED = 20


@dataclass
class Draft:
    lines: list[str] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    """What was recognised, for the terminal."""
    steps: list[str] = field(default_factory=list)
    """What the user has yet to do."""


def _identity(
    draft: Draft, accessions: Sequence[Column], alias: Column | None, subject: Column | None
) -> None:
    if accessions:
        sources = ", ".join(toml.column_source(column.name) for column in accessions)
        draft.lines.append(f"accession = {sources if len(accessions) == 1 else f'[{sources}]'}")
    if alias:
        draft.lines.append(f"alias = {toml.column_source(alias.name)}")
    if subject:
        people = f"{len(subject.stated):,} people"
        draft.lines.append(f"subject = {toml.column_source(subject.name)}  # {people}")
        draft.found.append(f"subject: {subject.name} ({people})")
    else:
        draft.lines += toml.comment(
            "If anyone gave several samples, name the person, so that they share a fold:"
        )
        draft.lines += toml.disabled(f"subject = {toml.column_source('COLUMN')}")
        draft.found.append("subject: no column found, so each sample counts as another person")


def _specimen(
    draft: Draft, sources: Sequence[SpecimenSource], columns: Sequence[Column], site: str | None
) -> None:
    active = [source.column.name for source in sources if not source.doubt]
    draft.lines += ["", *toml.comment("What was sampled. These sources must agree on the body site.")]
    draft.lines.append("specimen = [")
    for source in sources:
        entry = f"{toml.column_source(source.column.name)},  # {toml.tally(source.column.stated)}"
        if source.doubt:
            differs = f"; it names another site in {source.disputed:,} rows" if source.disputed else ""
            draft.lines += [*toml.comment(f"Not used, as {source.doubt}{differs}:", "  "), f"  # {entry}"]
            if source.disputed:
                draft.found.append(
                    f"not used for the specimen: {source.column.name}, as {source.doubt}{differs}"
                )
        else:
            draft.lines.append(f"  {entry}")
    for column in unread_specimen_columns(columns):
        draft.lines += toml.comment(
            f"No known specimen among {toml.tally(column.stated)}; it needs a map:", "  "
        )
        example = toml.inline_table({column.stated.most_common(1)[0][0]: "SPECIMEN"})
        draft.lines.append(f"  # {{ column = {toml_text(column.name)}, map = {example} }},")
    if not active:
        draft.lines += toml.comment("No column names it. If all samples are of one kind, say which:", "  ")
        draft.lines.append('  # { value = "saliva" },')
        if site:
            draft.steps.append(
                f"Fill in `specimen`: the project takes {site} samples, and no column names one."
            )
    draft.lines.append("]")
    draft.found.append(f"specimen: {', '.join(active) or 'no column names it'}")
    if not site and len(sites := body_sites(sources)) > 1:
        draft.steps.append(
            f"The samples come from several body sites ({', '.join(sites)}). To use one alone, "
            "set `site` under [eligibility] in audit.toml."
        )


def _label_line(candidate: LabelCandidate) -> str:
    extract = f", extract = {toml.pattern_text(candidate.extract)}" if candidate.extract else ""
    choices = toml.inline_table(dict.fromkeys(candidate.counts, UNCHOSEN))
    return f"label = {{ column = {toml_text(candidate.column.name)}{extract}, map = {choices} }}"


def _counts(candidate: LabelCandidate) -> str:
    return f"{candidate.column.name}: {toml.tally(candidate.counts, len(candidate.counts))}"


def _label(draft: Draft, candidates: Sequence[LabelCandidate], target: str) -> None:
    choose = f'replace each "{UNCHOSEN}" with "case", "control" or "exclude"'
    no_label = "For a study without a label, make the line `label = []`."
    likely = bool(candidates) and likeness(candidates[0], target) > 0
    others = candidates[likely:]
    if likely:
        step = f"Choose the label: in the `label` line, {choose}. {no_label}"
        lines = [*toml.comment(_counts(candidates[0])), _label_line(candidates[0])]
        draft.found.append(f"likeliest label column, {_counts(candidates[0])}")
    else:
        how = f"one of the candidates below it, and {choose}" if others else "one like the example below it"
        step = f'Choose the label: replace the line `label = "{UNCHOSEN}"` with {how}. {no_label}'
        example = 'label = { column = "COLUMN", map = { "yes" = "case", "no" = "control" } }'
        lines = [f'label = "{UNCHOSEN}"', *([] if others else toml.disabled(example))]
        draft.found.append("label: no column looks like one")
    draft.steps.insert(0, step)
    draft.lines += ["", *toml.comment(f"TO DO. {step}"), *lines]
    if others:
        draft.lines += [
            "",
            *toml.comment('Candidates to use instead. A key may be a glob, or a range: ">=6.5".'),
        ]
        draft.found.append(f"other groupings: {', '.join(c.column.name for c in others[:_MAX_CANDIDATES])}")
    for candidate in others[:_MAX_CANDIDATES]:
        draft.lines += toml.comment(_counts(candidate)) + toml.disabled(_label_line(candidate))
    if rest := others[_MAX_CANDIDATES:][:_MAX_NAMED]:
        draft.lines += toml.comment(f"Also with few values: {', '.join(c.column.name for c in rest)}.")


def draft_fields(draft: Draft, columns: Sequence[Column], key: Column, project: ProjectFile) -> None:
    subject, covariates = subject_column(columns), covariate_columns(columns)
    sources = specimen_sources(columns)
    draft.lines += ["", "[fields]"]
    _identity(draft, accession_columns(columns, subject), alias_column(columns, key), subject)
    _specimen(draft, sources, columns, project.eligibility.site)
    taken = [*covariates.values(), *filter(None, [subject])]
    candidates = label_candidates(columns, taken, [source.column for source in sources], project.target)
    _label(draft, candidates, project.target)
    if covariates:
        draft.lines += ["", "[covariates]"]
        draft.lines += [f"{name} = {toml.column_source(c.name)}" for name, c in covariates.items()]
        draft.found.append(f"covariates: {', '.join(column.name for column in covariates.values())}")
