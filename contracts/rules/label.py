"""Who is a case, and who is a control?"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cohort_audit.contracts import reference
from cohort_audit.contracts.cells.evidence import interpreter
from cohort_audit.contracts.cells.maps import ValueMap
from cohort_audit.contracts.declarations.contrasts import Contrast
from cohort_audit.contracts.findings import (
    Checked,
    Finding,
    NotApplicable,
    NotCheckable,
    Observation,
    each_study,
    rule,
)
from cohort_audit.contracts.graph import Bar, Tie, among
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.state import ProjectState, StudyState

_SIDES = {"case", "control"}
_NO_LABEL = "[fields] has no `label`"


def codebooks() -> dict[str, dict[str, Any]]:
    return reference.table("codebooks")


def _nothing_labelled(study: StudyState) -> Iterator[NotApplicable]:
    if not study.config.fields.label:
        yield NotApplicable(study.id, _NO_LABEL)
    elif not study.active:
        yield NotApplicable(study.id, "no sample is left")


@rule("label.excluded", "exclusion", "A value is mapped to `exclude`.", "Nothing to do.")
@each_study
def excluded(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    yield from _nothing_labelled(study)
    for sample in study.active:
        if study.label(sample) == "exclude":
            item = study.evidence("label", sample)[0]
            yield Finding(study.id, sample, f'"{item.raw_value or ""}" in {item.place} is mapped to exclude')


@rule(
    "label.unmapped",
    "violation",
    "No key of a label map matches a value.",
    'Add the value to the label\'s `map`, as "case", "control" or "exclude" ("" is an empty cell). '
    "The `findings` view names the samples.",
)
@each_study
def unmapped(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    yield from _nothing_labelled(study)
    missed = {
        sample: item
        for sample in study.active
        for item in reversed(study.evidence("label", sample))
        if not item.meaning.matched
    }
    people = Counter(raw for raw, _ in {(item.raw_value, study.person(s) or s) for s, item in missed.items()})
    for sample, item in missed.items():
        raw, problem = item.raw_value or "", "matches no key of the map"
        quoted = f'"{raw}"' if not raw or people[raw] >= MIN_GROUP else "a rare value"
        published = f"{quoted} in {item.source} {problem}"
        if not raw or item.source_row is None:
            yield Finding(study.id, sample, f'"{raw}" in {item.place} {problem}', published=published)
        else:  # the value is a diagnosis, and its row would name the sample
            message, row = (
                f'"{raw}" in {item.source} ({item.file}) {problem}',
                f"It is in row {item.source_row}.",
            )
            yield Finding(study.id, sample, message, row, anonymous=True, published=published)


def _condition(study: StudyState) -> str:
    return " ".join((study.config.condition or "").casefold().split())


def opposite_labels(project: ProjectState, ties: Iterable[Tie]) -> Iterator[Finding]:
    """A finding for each sample that is a case in one place and a control in another."""
    what = {"accession": "shares an accession with", "subject": "is the same person as"}
    reported = set()
    for tie in ties:
        members = [(project.studies[study], sample) for study, sample in tie.members]
        if tie.kind == "subject":
            members = [(study, sample) for study, sample in members if study.config.label_of == "subject"]
        example = {
            (study.label(sample), _condition(study)): (study.id, sample)
            for study, sample in reversed(members)
        }
        for study, sample in members:
            label, own = study.label(sample), _condition(study)
            if (study.id, sample) in reported:
                continue
            # A diabetic may well be a control in a study of periodontitis.
            rivals = [
                key
                for (other, condition), key in example.items()
                if any({one.side(label), one.side(other)} == _SIDES for one in project.config.comparisons)
                if condition == own or not (condition and own)
            ]
            if rivals:
                reported.add((study.id, sample))
                other_study, other = min(rivals)
                relation = what.get(tie.kind, f"has the profile ({tie.how}) of")
                message = f"{relation} {other} in {other_study}, which has the opposite label"
                yield Finding(
                    study.id, sample, message, detail=f"This one is {'a ' * (label in _SIDES)}{label}."
                )


@rule(
    "label.conflict",
    "violation",
    "Sources, two copies of one sample, or two samples of one person disagree on the label.",
    'Mend the source that is wrong, or decide: action = "exclude", or "set" with a `value`. Where one '
    'person gives diseased and healthy sites, state unit = "sample". Where look-alike profiles are '
    'different specimens, action = "keep".',
)
def conflict(project: ProjectState) -> Iterator[Observation]:
    ties = among(project.ties, project.active, Bar.COPY)
    grouped = {study for tie in ties for study in tie.studies}
    for study in project:
        compared = [sample for sample in study.active if len(study.evidence("label", sample)) > 1]
        if study.config.fields.label and (compared or study.id in grouped):
            yield Checked(study.id)
        else:
            missing = "no sample has a second source or copy" if study.config.fields.label else _NO_LABEL
            yield NotApplicable(study.id, missing)
        for sample in compared:
            if len(study.values("label", sample)) > 1:
                evidence = study.evidence("label", sample)
                places = " and ".join(item.place for item in evidence)
                said = ", ".join(f'"{item.raw_value or ""}" ({item.meaning.value})' for item in evidence)
                published = f"{' and '.join(item.source for item in evidence)} disagree"
                yield Finding(
                    study.id, sample, f"{places} disagree", f"They say {said}.", published=published
                )
    yield from opposite_labels(project, ties)


def _variable(heading: str) -> str:
    """Without the suffix that R or pandas adds when two merged tables have the column."""
    return re.sub(r"([._][XY]|\.\d)$", "", heading.upper())


def _misplaced(book: Mapping[str, Any], groups: Mapping[str, str | None], contrast: Contrast) -> list[str]:
    """The codes that a contrast compares against their meaning. An answer in between needs its own side."""
    sides = {code: contrast.side(group) for code, group in groups.items()}
    yes, no = ({sides[code] for code in book[label]} - {None} for label in ("case", "control"))
    allowed = (
        dict.fromkeys(book["between"], _SIDES - yes - no)
        | dict.fromkeys(book["case"], {"case"} if no else _SIDES)
        | {code: {"control"} for code in book["control"]}
    )
    return [code for code, side in sides.items() if side and side not in allowed.get(code, ())]


def _contradictions(study: StudyState, project: ProjectState, index: int, column: str) -> Iterator[Finding]:
    book = codebooks()[column]
    where = f"{study.records.file}: fields.label"
    # Some tools write a code's meaning in its place.
    meanings = ValueMap(book["codes"] | {word: word for word in book["codes"].values()}, where)
    labels = {code: label for label in ("case", "control") for code in book[label]}
    meant = ValueMap(labels | {book["codes"][code]: label for code, label in labels.items()}, where)
    spelled = ValueMap({text: code for code, word in book["codes"].items() for text in (code, word)}, where)
    interpret = interpreter("label", study.config.fields.label[index], where)
    holders: dict[str, list[str]] = {}
    for sample in study.active:
        for item in study.evidence("label", sample):
            if _variable(item.source_column or "") == column:
                holders.setdefault(item.raw_value or "", []).append(sample)
    # The map is wrong even where no sample has the code today.
    for code in sorted({*book["codes"], *holders}):
        mapped, right = interpret((code,), False).value, meant.get(code) or "exclude"
        wrong = f"so it belongs to {right}, but the map gives {mapped}" if mapped not in (None, right) else ""
        if project.config.contrasts:
            coded = spelled.get(code) or code
            groups = {own: interpret((own,), False).value for own in book["codes"]} | {coded: mapped}
            against = (one for one in project.config.contrasts if coded in _misplaced(book, groups, one))
            wrong = next((f"so it cannot be a {one.side(mapped)} of {one.name}" for one in against), "")
        if wrong:
            message = (
                f'{column} code "{code}" means {meanings.get(code) or "nothing in the codebook"}, {wrong}'
            )
            published = "" if meanings.get(code) else f"the map gives {mapped} to a code that {column} lacks"
            concerned: list[str | None] = [*holders.get(code, [])] or [None]
            for holder in concerned:
                yield Finding(study.id, holder, message, anonymous=True, if_kept="goes", published=published)


@rule(
    "label.codebook",
    "violation",
    "A label map contradicts a shipped codebook, found by column name.",
    "Correct the `map`. If the column only shares the codebook's name, overrule it by a decision.",
)
@each_study
def codebook(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    columns = [_variable((source.column_names or [""])[0]) for source in study.config.fields.label]
    coded = [(index, column) for index, column in enumerate(columns) if column in codebooks()]
    if not coded:
        yield NotApplicable(study.id, "no label column has a shipped codebook")
    for index, column in coded:
        yield from _contradictions(study, project, index, column)


@rule(
    "label.definition",
    "warning",
    'Studies define "case" differently.',
    "Say so beside any pooled figure, or use studies that share one `condition`.",
)
def definition(project: ProjectState) -> Iterator[Observation]:
    labelled = [study for study in project if study.config.fields.label]
    stated = {study.id: study.config.condition for study in labelled if study.config.condition}
    meanings: dict[str, list[str]] = {}
    for study_id in stated:
        meanings.setdefault(_condition(project.studies[study_id]), []).append(study_id)
    if len(meanings) > 1:
        listed = "; ".join(f'"{stated[ids[0]]}" in {", ".join(ids)}' for ids in meanings.values())
        yield Finding(None, None, f'"case" means {listed}')
        return
    for study in labelled:
        if len(labelled) == 1:
            yield NotApplicable(study.id, "no second study has a label")
        elif study.id not in stated:
            yield NotCheckable(study.id, "the study states no `condition`")
        elif len(stated) == 1:
            yield NotCheckable(study.id, "no second study states its `condition`")
        else:
            yield Checked(study.id)
