"""A whole draft: the study, its tables and how their ids meet, then its fields."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.drafting import toml
from cohort_audit.pipeline.drafting.columns import RawColumn, by_key_merit
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.pipeline.drafting.fields import draft_fields, likeliest_label
from cohort_audit.pipeline.drafting.profiles import (
    KeyMatch,
    ProfileFacts,
    extract_pattern,
    match_key,
    rival_keys,
)
from cohort_audit.pipeline.drafting.splitting import Part, study_column
from cohort_audit.pipeline.drafting.stated import Stated


@dataclass(frozen=True)
class StudyInputs:
    id: str
    role: str
    metadata: Path
    sheet: str | None
    second_key: str | None
    """The profile table's key, where that table is metadata too."""
    part: Part | None
    """Its rows, where the tables hold several studies."""
    target: Path
    """The study file to be."""
    reads_table: Path
    """Where `reads --study` would write this study's profiles."""

    def path_text(self, path: Path) -> str:
        """Relative to the study file. `..` does not undo a step through a symbolic link."""
        folder = self.target.parent
        name = os.path.relpath(path, folder)
        if (folder.resolve() / name).resolve() != path.resolve():
            name = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
        return toml_text(("./" if name.startswith("~") else "") + Path(name).as_posix())


def _heading(draft: Draft, given: StudyInputs, columns: Sequence[RawColumn], label: str | None) -> None:
    draft.top += [
        "# Drafted by `cohort-audit add`. Paths are relative to this file.",
        f"id = {toml_text(given.id)}",
        f"role = {toml_text(given.role)}  # source: may be trained on. benchmark: only scored.",
        '# condition = "what a case is, in this study"',
        '# publications = ["doi:10.…"]  # studies of one paper are never tested on each other',
    ]
    countries = [c for c in columns if c.is_named("(geolocname)?country") and len(c.stated) == 1]
    if countries:
        draft.top.append(f"country = {toml_text(min(countries[0].stated).removeprefix('GAZ:'))}")
    if given.part:
        draft.top.append(_select(given.part.column, given.part.value))
    elif studies := study_column(columns, label):
        note = (
            f"The table holds several studies, by {toml.shown(studies.name)}: {toml.tally(studies.stated)}."
        )
        draft.top += toml.comment(note) + toml.disabled(_select(studies.name, min(studies.stated)))
        draft.steps.append(
            f"{note} As one study, none of them is ever held out. To draft each as its own, delete this file "
            f"and run the same command with --split-by {shlex.quote(studies.name)}."
        )


def _select(column: str, value: str) -> str:
    return f"select = {{ {toml_text(column)} = [{toml_text(value)}] }}"


def _block(file: str, sheet: str | None, key: str, note: str) -> list[str]:
    sheets = [f"sheet = {toml_text(sheet)}"] if sheet else []
    return ["", "[[metadata]]", f"file = {file}", *sheets, f"key = {toml_text(key)}  # {note}"]


def _metadata(draft: Draft, given: StudyInputs, key: RawColumn, match: KeyMatch | None) -> None:
    note = f"{len(key.cells):,} rows"
    if match and not given.part and not match.forms:
        note += f"; matches {match.matched:,} of {match.profiles:,} profiles"
        note += " as written" if match.pairs else ""
    draft.lines += _block(given.path_text(given.metadata), given.sheet, key.name, note)
    draft.found.append(f"key: {key.name or 'the row names'} ({note})")
    if not key.is_unique:
        draft.steps.append(
            f"The key {toml.shown(key.name)} is empty or repeated in some rows. Mend them, name another "
            "`key`, or keep one row of each with `select`."
        )


def _feature_names(draft: Draft, given: StudyInputs, facts: ProfileFacts) -> None:
    key = "annotation" if facts.kind == "genes" else "taxonomy"
    if facts.names:
        how = "found beside the table, whose features it names" if facts.fitting else "as given"
        draft.lines.append(f"{key} = {given.path_text(facts.names)}  # {how}")
        draft.found.append(f"{key}: {facts.names} ({how})")
    elif facts.fitting:
        draft.lines += toml.disabled(*(f"{key} = {given.path_text(path)}" for path in facts.fitting))
        draft.steps.append(
            f"Several files could name the table's features: uncomment the right `{key}` line."
        )
    elif not facts.named:
        draft.lines += toml.disabled(f'{key} = "FILE"')
        by_id = 'kind = "measurements"' if facts.kind == "genes" else 'rank = "feature"'
        draft.steps.append(
            f"The table's features have no names, and no file beside it supplies them: fill in `{key}`. "
            f"To use their ids instead, set {by_id} under [features] in audit.toml."
        )
    if facts.scale_in_doubt:
        draft.lines += toml.disabled('scale = "linear"  # or "log2" or "counts"')
        draft.steps.append("The scale of the expression values is in doubt: set `scale`.")


def _rewritten_ids(draft: Draft, match: KeyMatch, needs_no_edit: bool) -> None:
    stray, key = min(match.pairs.items())
    example = f"{toml.shown(stray)} for {toml.shown(key)}"
    note = f"{len(match.pairs):,} of the table's ids look rewritten, such as {example}"
    pattern = extract_pattern(match)
    line = (
        f"extract = {toml.pattern_text(pattern)}" if pattern else f"rename = {toml.inline_table(match.pairs)}"
    )
    if needs_no_edit and match.is_rewritten_throughout:
        draft.lines += [*toml.comment(f"{note}."), line]
        draft.found.append(f"{note}; they are matched so, by `{line.split()[0]}`")
    else:
        draft.lines += toml.comment(f"{note}. If so, uncomment:") + toml.disabled(line)
        draft.steps.append(f"{note}. If so, uncomment the `{line.split()[0]}` line.")


def _profiles(draft: Draft, given: StudyInputs, facts: ProfileFacts, match: KeyMatch) -> None:
    first, *others = (given.path_text(path) for path in facts.files)
    if given.second_key is not None:
        draft.lines += _block(first, facts.sheet, given.second_key, "the label may be among its columns")
        draft.found.append(f"metadata: also the columns of {facts.files[0]} that are no features")
    draft.found += [facts.kind_note] if facts.kind_note else []
    if facts.is_one_sheet and facts.kind == "measurements" and not facts.in_columns:
        draft.found.append(
            f"features: {len(facts.features):,}, from {toml.shown(next(iter(facts.features), ''))} on. If "
            'some are clinical values, list them under [profiles], as ignore = ["NAME", "PREFIX*"]'
        )
    files = ["file = [", *(f"  {name}," for name in (first, *others)), "]"] if others else [f"file = {first}"]
    draft.lines += ["", "[profiles]", *files]
    draft.lines += [f"sheet = {toml_text(facts.sheet)}"] if facts.sheet else []
    _feature_names(draft, given, facts)
    if match.forms:
        patterns = ("^" + "(.+)".join(map(re.escape, form.split("*"))) + "$" for form in match.forms)
        draft.lines += toml.disabled(*(f"extract = {toml.pattern_text(pattern)}" for pattern in patterns))
        draft.steps.append("Each sample has several columns. Uncomment the `extract` line of its values.")


def _strays(draft: Draft, match: KeyMatch) -> None:
    example = toml.shown(match.strays[0])
    if not (match.matched or match.pairs or match.forms):
        draft.steps.append(
            f"No column holds the profiles' ids, such as {example}. If another table pairs them with these "
            'rows, make it the first [[metadata]] block, and join this one to it with `on = "COLUMN"`.'
        )
        return
    draft.found.append(
        f"left out, for lack of a row: {count(len(match.strays), 'profile')}, such as {example}"
    )


def draft_study(
    given: StudyInputs,
    table: Sequence[RawColumn],
    facts: ProfileFacts | None,
    project: ProjectFile,
    stated: Stated,
) -> Draft:
    """The key and the label are sought in the whole `table`, so that all of its studies have the same."""
    draft = Draft()
    match = match_key(table, facts.ids) if facts else None
    columns = given.part.of(table) if given.part else table
    key = columns[table.index(match.column if match else by_key_merit(table)[0])]
    named = [column for column in table if column.name]
    label = stated.label.column if stated.label else likeliest_label(named, project.target)
    _heading(draft, given, columns, label)
    _metadata(draft, given, key, match)
    if facts and match:
        for rival in rival_keys(table, match.column, facts.ids)[:1]:
            draft.steps.append(
                f"Check `key`: {toml.shown(rival.name)} holds the profiles' ids too, in other rows than "
                f"{toml.shown(key.name)}. The wrong one would give each sample another's profile."
            )
        _profiles(draft, given, facts, match)
        if match.pairs and not match.forms:
            _rewritten_ids(draft, match, needs_no_edit=bool(stated.label))
        if facts.kind != project.features.kind:
            draft.steps.append(f'The table holds {facts.kind}: set kind = "{facts.kind}" in audit.toml.')
    else:
        draft.lines += ["", "# Without profiles the study is checked, but never fitted."]
        draft.lines += toml.disabled("[profiles]", f"file = {given.path_text(given.reads_table)}")
    draft.lines += ["", "# The counts that your methods section states; `check` fails if the data differs."]
    draft.lines += toml.disabled("[expect]", "cases = 0", "controls = 0")
    # Last, since `settle` adds to the end of [columns].
    draft_fields(draft, [column for column in columns if column.name], key, label, project, stated)
    if match and match.strays:
        _strays(draft, match)
    return draft
