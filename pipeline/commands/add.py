"""`cohort-audit add`."""

import argparse
import os
import shlex
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cohort_audit.contracts.cells.identifiers import PROJECT_ACCESSION
from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.commands.init import start_project
from cohort_audit.registry.layout import PROJECT_FILE, matching_files, relative_name, study_files

if TYPE_CHECKING:
    from cohort_audit.contracts.declarations.base import Kind
    from cohort_audit.pipeline.drafting.columns import RawColumn
    from cohort_audit.pipeline.drafting.draft import Draft
    from cohort_audit.pipeline.drafting.profiles import ProfileFacts
    from cohort_audit.pipeline.drafting.splitting import Part

HELP = "draft a study file from your metadata and profile tables, or from an ENA accession"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "metadata",
        metavar="METADATA",
        help="a table with a row for each sample, or a PRJNA… or SRP… accession",
    )
    add(
        "profiles",
        nargs="*",
        metavar="PROFILES",
        help="a table of taxa, genes or measurements, or a report for each sample",
    )
    add(
        "--id",
        help="the study's id (default: its accession or the metadata's name); with --split-by, a prefix",
    )
    add(
        "--project",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the folder with audit.toml, which is started if there is none (default: here)",
    )
    add("--split-by", metavar="COLUMN", help="draft one study for each value of this column")
    add("--label", metavar="COLUMN", help="the column that says who is a case")
    add("--case", nargs="+", default=[], metavar="VALUE", help="its values for a case; a glob or range too")
    add("--control", nargs="+", default=[], metavar="VALUE", help="for a control; any other is left out")
    add("--specimen", metavar="NAME", help="what all samples are, such as stool")
    add("--role", choices=("source", "benchmark"), default="source", help="a benchmark is never trained on")
    names = parser.add_mutually_exclusive_group()
    names.add_argument("--taxonomy", type=Path, metavar="FILE", help="the lineage of each ASV or OTU")
    names.add_argument("--annotation", type=Path, metavar="FILE", help="the gene of each probe")
    add("--sheet", metavar="NAME", help="the Excel sheet of the metadata")
    add("--profiles-sheet", metavar="NAME", help="the Excel sheet of the profiles")
    add("--ena-url", metavar="URL", help="default: COHORT_AUDIT_ENA_URL, or https://www.ebi.ac.uk/ena")


def _profile_files(names: list[str]) -> list[Path]:
    """Expands a glob that the shell left alone."""
    found = ((matching_files(Path(), name) if "*" in name else []) or [Path(name)] for name in names)
    return [path for paths in found for path in paths]


def _near(path: Path) -> Path:
    with suppress(ValueError):
        return path.relative_to(Path.cwd())
    return path


def _print(drafts: dict[Path, "Draft"], commands: list[str]) -> None:
    """What all drafts have in common is said once."""
    from cohort_audit.pipeline.drafting.toml import printable

    def wrapped(lead: str, text: str) -> str:
        wrapper = textwrap.TextWrapper(100, lead, " " * 5, break_long_words=False, break_on_hyphens=False)
        return wrapper.fill(printable(text))

    first, *others = drafts.values()
    common = [line for line in first.found if others and all(line in draft.found for draft in others)]
    for target, draft in drafts.items():
        own = (wrapped("  ", line) for line in draft.found if line not in common)
        print(f"Drafted {target}.", *own, sep="\n")
    if common:
        print("In each:", *(wrapped("  ", line) for line in common), sep="\n")
    if steps := dict.fromkeys(step for draft in drafts.values() for step in draft.steps):
        print("\nOpen each, and:" if others else "\nOpen it, and:")
    for number, step in enumerate(steps, 1):
        files = [target.name for target, draft in drafts.items() if step in draft.steps]
        print(wrapped(f"  {number}. ", step if len(files) == len(drafts) else f"{', '.join(files)}: {step}"))
    print("\nThen:", *(f"  {command}" for command in commands), sep="\n")


def _next_commands(project: Path, labelled: bool, studies_with_reads: list[str]) -> list[str]:
    here, folder = project == Path(), shlex.quote(str(project))
    names = ("run",) if labelled else ("settle", "check")
    commands = [f"cohort-audit {name}{'' if here else f' {folder}'}" for name in names]
    for study in studies_with_reads:
        commands.append(
            f"cohort-audit reads --study {shlex.quote(study)}{'' if here else f' --project {folder}'}"
        )
    if studies_with_reads:
        commands.append("# `reads` turns the runs' FASTQ files into a table: then uncomment [profiles].")
    return commands


def _studies(
    args: argparse.Namespace, named: str | None, metadata: Path, columns: list["RawColumn"]
) -> list[tuple[str, "Part | None"]]:
    from cohort_audit.pipeline.drafting import placing, splitting

    if args.split_by is None:
        study = named or placing.default_id(metadata, columns)
        return [(study, splitting.part_named(columns, study))]
    parts = splitting.split(columns, args.split_by, str(metadata))
    if unplaced := len(columns[0].cells) - sum(len(part.rows) for part in parts):
        print(f"Warning: {unplaced:,} of the rows have no value in {args.split_by}, and are in no study.")
    return [(f"{args.id.strip()}-{part.value}" if args.id else part.value, part) for part in parts]


def _inspect(
    args: argparse.Namespace, metadata: Path, columns: list["RawColumn"], kind: "Kind"
) -> "ProfileFacts | None":
    from cohort_audit.pipeline.drafting.profiles import inspect_profiles, sheet_option, source_file
    from cohort_audit.registry.readers import holds_profiles

    files, sheet, names = _profile_files(args.profiles), args.profiles_sheet, args.taxonomy or args.annotation
    if not files and (held := holds_profiles(source_file(metadata), args.sheet)):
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


def execute(args: argparse.Namespace) -> int:
    if not bool(args.label) == bool(args.case) == bool(args.control):
        raise InputError("--label, --case and --control go together. Give all three, or none.")
    if args.project.is_file() or (args.project / PROJECT_FILE).exists():
        return _add(args)
    target = f"{' or '.join(args.case)} against {' or '.join(args.control)}" if args.label else "case status"
    start_project(args.project, target=target)
    try:
        return _add(args)
    except InputError:
        (args.project / PROJECT_FILE).unlink()
        raise


def _add(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.drafting import placing
    from cohort_audit.pipeline.drafting.beside import columns_beside
    from cohort_audit.pipeline.drafting.columns import columns_of
    from cohort_audit.pipeline.drafting.profiles import metadata_part, sheet_option, source_file
    from cohort_audit.pipeline.drafting.rank import settle_kind, settle_rank
    from cohort_audit.pipeline.drafting.stated import Stated, stated_label
    from cohort_audit.pipeline.drafting.study import StudyInputs, draft_study
    from cohort_audit.registry.project_files import read_project_file
    from cohort_audit.registry.readers import read_table

    file, project = read_project_file(args.project)
    project_file, metadata = _near(file.path), Path(args.metadata)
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
    is_kind_new = facts and is_first and facts.kind != project.features.kind
    if facts and is_kind_new and settle_kind(facts.kind, project_file, project.features):
        print(f'Wrote kind = "{facts.kind}" in {project_file}, since the table seems to hold those.')
        project = read_project_file(args.project)[1]

    drafts = {}
    for (study, part), target in zip(studies, targets, strict=True):
        reads_table = root / "reads" / "_".join(Path(study).parts).lstrip("./") / "genus-counts.tsv"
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
    return 0
