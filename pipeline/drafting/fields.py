"""The `[fields]`, `[covariates]` and `[columns]` tables of a draft."""

from collections.abc import Mapping, Sequence

from cohort_audit.contracts.cells.missing import says_nothing
from cohort_audit.contracts.columns.roles import ColumnRole, find_roles
from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import UNCHOSEN
from cohort_audit.contracts.headings import COVARIATES, is_covariate, mentions
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.drafting import people, toml
from cohort_audit.pipeline.drafting.columns import RawColumn, accession_columns, alias_column
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.pipeline.drafting.labels import LabelCandidate, label_candidates, likeness, with_first
from cohort_audit.pipeline.drafting.specimens import (
    SpecimenSource,
    body_sites,
    specimen_sources,
    unread_specimen_columns,
)
from cohort_audit.pipeline.drafting.stated import Stated, StatedLabel

_MAX_CANDIDATES = 6  # a draft should fit two screens
_MAX_NAMED = 20  # for the same reason


def _specimen(
    draft: Draft,
    sources: Sequence[SpecimenSource],
    columns: Sequence[RawColumn],
    project: ProjectFile,
    stated: str | None,
) -> None:
    site = project.eligibility.site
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
    if stated:
        draft.lines.append(f"  {{ value = {toml_text(stated)} }},")
        active.append(stated)
    if not active:
        draft.lines += toml.comment("No column names it. If all samples are of one kind, say which:", "  ")
        usual = "saliva" if project.features.kind == "taxa" else "blood"
        draft.lines.append(f'  # {{ value = "{usual}" }},')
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


def _label_line(candidate: LabelCandidate, groups: dict[str, str] | None = None) -> str:
    extract = f", extract = {toml.pattern_text(candidate.extract)}" if candidate.extract else ""
    choices = toml.inline_table(groups or dict.fromkeys(candidate.counts, UNCHOSEN))
    return f"label = {{ column = {toml_text(candidate.column.name)}{extract}, map = {choices} }}"


def _counts(candidate: LabelCandidate) -> str:
    return f"{candidate.column.name}: {toml.tally(candidate.counts, len(candidate.counts))}"


def _label(draft: Draft, candidates: Sequence[LabelCandidate], likely: bool) -> None:
    choose = f'replace each "{UNCHOSEN}" with "case", "control" or "exclude"'
    no_label = "For a study without a label, make the line `label = []`."
    others = candidates[1:] if likely else candidates
    if likely:
        step = f"Choose the label: run `cohort-audit settle` or, in the `label` line, {choose}. {no_label}"
        lines = [*toml.comment(_counts(candidates[0])), _label_line(candidates[0])]
        draft.found.append(f"likeliest label column, {_counts(candidates[0])}")
        groups = {cell: "exclude" if says_nothing(cell) else cell.strip("*") for cell in candidates[0].counts}
        if len({*groups.values()} - {"exclude"}) > 2:
            offer = "To compare several groups, use this line instead, and add [[contrasts]] to audit.toml."
            lines += [*toml.comment(offer), *toml.disabled(_label_line(candidates[0], groups))]
            draft.found.append("its values can also be groups, for [[contrasts]]: see the draft")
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


def _stated_label(draft: Draft, stated: StatedLabel, column: RawColumn) -> RawColumn:
    """Returns each row's label. Each value that is left out is spelled, so that a new one stops the run."""
    labels = {cell: stated.of(cell) for cell in column.counts}
    left_out = {cell: rows for cell, rows in column.counts.items() if not labels[cell]}
    entries = toml.inline_table(stated.map | dict.fromkeys(sorted(left_out), "exclude"))
    draft.lines += ["", f"label = {{ column = {toml_text(column.name)}, map = {entries} }}"]
    rows = RawColumn(column.name, [labels[cell] or "" for cell in column.cells])
    sizes = f"{count(rows.counts['case'], 'case')} and {count(rows.counts['control'], 'control')}"
    draft.found.append(
        f"label: {column.name}, {sizes}{f'; left out: {toml.tally(left_out)}' if left_out else ''}"
    )
    return rows


def _roles(draft: Draft, roles: Mapping[str, ColumnRole]) -> None:
    listed = sorted((found.role == "trait", name) for name, found in roles.items() if found.role != "ignore")
    if not listed:
        return
    draft.lines += ["", "[columns]"]
    draft.lines += toml.comment(
        "The roles that `check` finds for the other columns. To overrule one, uncomment and change it: "
        "person, cluster, batch, trait (which joins the covariates), outcome or ignore."
    )
    draft.lines += toml.disabled(
        *(f'{toml_text(name)} = "{roles[name].role}"' for _, name in listed[:_MAX_NAMED])
    )
    if len(listed) > _MAX_NAMED:
        draft.lines += toml.comment("The view `columns` lists the rest.")
    if batches := [name for _, name in listed if roles[name].role == "batch"]:
        more = " and others" if len(batches) > _MAX_CANDIDATES else ""
        draft.found.append(
            f"technical, so checked against the label: {', '.join(batches[:_MAX_CANDIDATES])}{more}"
        )


def _candidates(
    columns: Sequence[RawColumn],
    roles: Mapping[str, ColumnRole],
    sources: Sequence[SpecimenSource],
    target: str,
) -> list[LabelCandidate]:
    # Smoking or the country may be what a study compares.
    taken = [
        column
        for column in columns
        if roles[column.name].role in ("person", "cluster", "batch")
        or roles[column.name].covariate in ("age", "sex", "bmi")
    ]
    return label_candidates(columns, taken, [source.column for source in sources], target)


def _find_roles(columns: Sequence[RawColumn]) -> dict[str, ColumnRole]:
    return find_roles({column.name: column.read for column in columns})


def _is_cut_from(label: RawColumn, covariate: str) -> bool:
    """As `age group` is from the age, and "obese" from the BMI. Such a baseline could not be beaten."""
    if covariate == "bmi":
        return any(mentions(text, "weight") for text in (label.name, *label.stated))
    return is_covariate(label.name, covariate)


def likeliest_label(columns: Sequence[RawColumn], target: str) -> str | None:
    candidates = _candidates(columns, _find_roles(columns), specimen_sources(columns), target)
    return candidates[0].column.name if candidates and likeness(candidates[0], target) else None


def draft_fields(
    draft: Draft,
    columns: Sequence[RawColumn],
    key: RawColumn,
    label_name: str | None,
    project: ProjectFile,
    stated: Stated,
) -> None:
    """`label_name` is the likeliest label of the whole table, of which `columns` may be one study."""
    roles, sources = _find_roles(columns), specimen_sources(columns, bool(stated.specimen))
    candidates = _candidates(columns, roles, sources, project.target)
    label = next((column for column in columns if column.name == label_name and column.stated), None)
    if label:
        candidates = with_first(candidates, label)
    likely = bool(label and candidates and candidates[0].column is label)
    covariates = {
        name: column
        for name in COVARIATES
        for column in columns
        if roles[column.name].covariate == name and len(column.stated) > 1 and column is not label
        if not (label and stated.label and _is_cut_from(label, name))
    }
    alias, person = alias_column(columns, key), people.subject_column(columns, roles)
    if person:
        subject: people.Subject | None = people.Subject(person, len(person.stated))
    else:
        ids = [column for column in (key, alias) if column and column.name and not column.archive]
        subject = people.subject_in_ids(ids, [*filter(None, [covariates.get("sex"), label])])

    draft.lines += ["", "[fields]"]
    if accessions := [toml.column_source(column.name) for column in accession_columns(columns, person)]:
        listing = ", ".join(accessions)
        draft.lines.append(f"accession = [{listing}]" if len(accessions) > 1 else f"accession = {listing}")
    if alias:
        draft.lines.append(f"alias = {toml.column_source(alias.name)}")
    people.draft_subject(draft, subject)
    # Controls may be matched by age, and cases and controls spread evenly over batches.
    unexplained = [c for c in columns if roles[c.name].role != "batch" and not roles[c.name].covariate]
    pairs = people.pairing_column(unexplained, label) if label and not subject else None
    clusters = people.draft_clusters(draft, columns, roles, pairs)
    _specimen(draft, sources, columns, project, stated.specimen)
    if stated.label:
        label = _stated_label(draft, stated.label, next(c for c in columns if c.name == label_name))
    else:
        _label(draft, candidates, likely)
    if person and label and stated.label and people.label_varies_within(person, label):
        draft.top.append('unit = "sample"  # most people with several samples gave both cases and controls')
        draft.found.append("the label belongs to the sample, since one person gave both cases and controls")
    elif person and label and people.label_varies_within(person, label):
        draft.top += toml.disabled('unit = "sample"  # the label belongs to the sample, not to the person')
        draft.steps.append(
            f"One person's samples differ in {toml.shown(label.name)}. If each gave cases and controls, "
            "such as diseased and healthy sites, uncomment the `unit` line."
        )
    if covariates:
        draft.lines += ["", "[covariates]"]
        if any(candidate.column in covariates.values() for candidate in candidates):
            draft.lines += toml.comment("If you make one of these the label, delete its line here.")
        draft.lines += [f"{name} = {toml.column_source(c.name)}" for name, c in covariates.items()]
        draft.found.append(f"covariates: {', '.join(column.name for column in covariates.values())}")
    declared = {c.name for c in (key, alias, person, label, *clusters, *covariates.values()) if c}
    declared |= {source.column.name for source in sources if not source.doubt}
    _roles(draft, {name: found for name, found in roles.items() if name not in declared})
