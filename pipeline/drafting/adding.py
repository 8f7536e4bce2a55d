"""From the options of `add` to its drafts, and what it says of them."""

import argparse
import os
import shlex
from pathlib import Path

from cohort_audit.contracts.cells.identifiers import PROJECT_ACCESSION
from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.drafting import placing, splitting
from cohort_audit.pipeline.drafting.beside import columns_beside
from cohort_audit.pipeline.drafting.columns import RawColumn, columns_of
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.pipeline.drafting.profiles import (
    ProfileFacts,
    inspect_profiles,
    metadata_part,
    sheet_option,
)
from cohort_audit.pipeline.drafting.rank import settle_rank, write_setting
from cohort_audit.pipeline.drafting.splitting import Part
from cohort_audit.pipeline.drafting.stated import Stated, stated_label
from cohort_audit.pipeline.drafting.study import StudyInputs, draft_study
from cohort_audit.pipeline.drafting.toml import printable
from cohort_audit.pipeline.files import near, reads_folder, source_file
from cohort_audit.pipeline.report.wording import wrapped
from cohort_audit.registry.layout import matching_files, relative_name, study_files
from cohort_audit.registry.project_files import read_project_file
from cohort_audit.registry.readers import holds_profiles, read_table


def _profile_files(names: list[str]) -> list[Path]:
    """Expands a glob that the shell left alone."""
    found = ((matching_files(Path(), name) if "*" in name else []) or [Path(name)] for name in names)
    return [path for paths in found for path in paths]


def _print(drafts: dict[Path, Draft], commands: list[str]) -> None:
    """What all drafts have in common is said once."""

    def item(lead: str, text: str) -> str:
        return "\n".join(wrapped(printable(text), lead, " " * 5))

    first, *others = drafts.values()
    common = [line for line in first.found if others and all(line in draft.found for draft in others)]
    for target, draft in drafts.items():
        own = (item("  ", line) for line in draft.found if line not in common)
        print(f"Drafted {target}.", *own, sep="\n")
    if common:
        print("In each:", *(item("  ", line) for line in common), sep="\n")
    if steps := dict.fromkeys(step for draft in drafts.values() for step in draft.steps):
        print("\nOpen each, and:" if others else "\nOpen it, and:")
    for number, step in enumerate(steps, 1):
        files = [target.name for target, draft in drafts.items() if step in draft.steps]
        print(item(f"  {number}. ", step if len(files) == len(drafts) else f"{', '.join(files)}: {step}"))
    print("\nThen:", *(f"  {command}" for command in commands), sep="\n")


def _next_commands(project: Path, labelled: bool, studies_with_reads: list[str]) -> list[str]:
    here, folder = project == Path(), shlex.quote(str(project))
    names = ("run",) if labelled else ("settle", "check")
    commands = [f"cohort-audit {name}{'' if here else f' {folder}'}" for name in names]
    if studies_with_reads:
        where = "" if here else f" --project {folder}"
        commands += [
            f"cohort-audit reads --study {shlex.quote(study)}{where}" for study in studies_with_reads
        ]
        commands.append("# `reads` turns the runs' FASTQ files into a table: then uncomment [profiles].")
    return commands


def _studies(
    args: argparse.Namespace, named: str | None, metadata: Path, columns: list[RawColumn]
) -> list[tuple[str, Part | None]]:
    if args.split_by is None:
        study = named or placing.default_id(metadata, columns)
        return [(study, splitting.part_named(columns, study))]
    parts = splitting.split(columns, args.split_by, str(metadata))
    if unplaced := len(columns[0].cells) - sum(len(part.rows) for part in parts):
        print(f"Warning: {unplaced:,} of the rows have no value in {args.split_by}, and are in no study.")
    return [(f"{args.id.strip()}-{part.value}" if args.id else part.value, part) for part in parts]


def _inspect(
    args: argparse.Namespace, metadata: Path, columns: list[RawColumn], kind: Kind
) -> ProfileFacts | None:
    files, sheet, names = _profile_files(args.profiles), args.profiles_sheet, args.taxonomy or args.annotation
    is_given_twice = len(files) == 1 and not sheet and files[0].resolve() == metadata.resolve()
    if (is_given_twice or not files) and (held := holds_profiles(source_file(metadata), args.sheet)):
        files, sheet, kind = [metadata], sheet or args.sheet, held if kind == "taxa" else kind
    if not files:
        if names:
            raise InputError(
                f"{names} names the features of a profile table. Give that table after the metadata."
            )
        return None
    kind = "genes" if args.annotation else "taxa" if args.taxonomy else kind
    is_one_sheet = sheet == args.sheet and files[0].resolve() == metadata.resolve()
    with sheet_option("--profiles-sheet"):
        return inspect_profiles(files, metadata, columns, kind, names, sheet, is_one_sheet)


def add_studies(args: argparse.Namespace) -> None:
    file, project = read_project_file(args.project)
    project_file, metadata = near(file.path), Path(args.metadata)
    root, named = project_file.parent, args.id and args.id.strip()
    is_first = not study_files(file.path, project.studies)

    if PROJECT_ACCESSION.fullmatch(args.metadata.upper()) and not metadata.is_file():
        accession = args.metadata.upper()
        named, metadata = named or accession, root / "data" / f"{accession}.runs.tsv"
        placing.free_paths(project_file, project.studies, [] if args.split_by else [named])
        placing.save_run_table(accession, args.ena_url, metadata)
        print(f"Saved ENA's run table as {metadata}.")
    with sheet_option("--sheet"):
        table = read_table(source_file(metadata), sheet=args.sheet)
    columns = columns_of(table)
    if not columns or not columns[0].cells:
        raise InputError(f"{metadata}: it has no rows under a header. Give a table with a row a sample.")
    facts = _inspect(args, metadata, columns, project.features.kind)
    second_key = None
    if facts and facts.is_one_sheet:
        columns = metadata_part(table, facts, [args.label, args.split_by], metadata)
    elif facts:
        second_key, beside = columns_beside(columns, facts, args.label, project.target)
        columns += beside
    label = stated_label(columns, args.label, args.case, args.control, metadata) if args.label else None
    studies = _studies(args, named, metadata, columns)
    targets = placing.free_paths(project_file, project.studies, [study for study, _ in studies])
    # An owner who has set anything under [features] has chosen the kind.
    if facts and is_first and facts.kind != project.features.kind and not project.features.model_fields_set:
        write_setting(project_file, "kind", facts.kind)
        print(f'Wrote kind = "{facts.kind}" in {project_file}, since the table seems to hold those.')
        project = read_project_file(args.project)[1]

    drafts = {}
    for (study, part), target in zip(studies, targets, strict=True):
        reads_table = reads_folder(root, study) / "genus-counts.tsv"
        given = StudyInputs(study, args.role, metadata, args.sheet, second_key, part, target, reads_table)
        drafts[target] = draft_study(given, columns, facts, project, Stated(label, args.specimen))
    placing.write_all({target: draft.text for target, draft in drafts.items()})

    listed = study_files(file.path, project.studies)
    for target, draft in drafts.items():
        if Path(os.path.normpath(target.absolute())) not in listed:
            draft.steps.append(f'Add "{relative_name(target, root)}" to `studies` in {project_file}.')
    if facts and facts.rank and project.features.kind == "taxa":
        settle_rank(
            list(drafts.values()), facts.rank, facts.is_at_rank, project_file, project.features, is_first
        )
    has_reads = not facts and project.features.kind == "taxa" and any(c.name == "fastq_md5" for c in columns)
    with_reads = [study for study, _ in studies] if has_reads else []
    _print(drafts, _next_commands(args.project, bool(label), with_reads))
