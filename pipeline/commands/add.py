"""`cohort-audit add`."""

import argparse
import os
import re
import shlex
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.layout import matching_files, relative_name, study_files

if TYPE_CHECKING:
    from cohort_audit.pipeline.drafting.fields import Draft

HELP = "draft a study file from your metadata and profile tables, or from an ENA accession"

_ACCESSION = re.compile(r"PRJ[DEN][A-Z]\d+|[DES]RP\d+", re.IGNORECASE)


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
        help="a table of taxa or genes, or a report for each sample",
    )
    add("--id", help="the study's id (default: its accession, or the metadata's name)")
    add(
        "--project",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the folder with audit.toml (default: here)",
    )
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


def _has_own_profiles(metadata: Path) -> bool:
    """A GEO series matrix of arrays holds its expression values too; one of a sequencing study does not."""
    from cohort_audit.pipeline.drafting.profiles import source_file
    from cohort_audit.registry.readers import geo
    from cohort_audit.registry.readers.files import unwrapped

    with unwrapped(source_file(metadata)) as file:
        return geo.SERIES.recognises(file) and geo.has_data_table(file)


def _near(path: Path) -> Path:
    with suppress(ValueError):
        return path.relative_to(Path.cwd())
    return path


def _print(draft: "Draft", target: Path, commands: list[str]) -> None:
    from cohort_audit.pipeline.drafting.toml import printable

    def wrapped(lead: str, text: str) -> str:
        wrapper = textwrap.TextWrapper(100, lead, " " * 5, break_long_words=False, break_on_hyphens=False)
        return wrapper.fill(printable(text))

    print(f"Drafted {target}.", *(wrapped("  ", line) for line in draft.found), sep="\n")
    print("\nOpen it, and:", *(wrapped(f"  {n}. ", step) for n, step in enumerate(draft.steps, 1)), sep="\n")
    print("\nThen:", *(f"  {command}" for command in commands), sep="\n")


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.drafting import placing
    from cohort_audit.pipeline.drafting.columns import columns_of
    from cohort_audit.pipeline.drafting.profiles import source_file
    from cohort_audit.pipeline.drafting.study import StudyInputs, draft_study
    from cohort_audit.registry.project_files import read_project_file
    from cohort_audit.registry.readers import read_table

    file, project = read_project_file(args.project)
    project_file, metadata = _near(file.path), Path(args.metadata)
    root, study = project_file.parent, args.id and args.id.strip()

    def free_target(study: str) -> Path:
        target = placing.study_path(project_file, project.studies, study)
        placing.require_free(project_file, project.studies, study, target)
        return target

    if _ACCESSION.fullmatch(args.metadata) and not metadata.is_file():
        accession = args.metadata.upper()
        study, metadata = study or accession, root / "data" / f"{accession}.runs.tsv"
        free_target(study)
        placing.save_run_table(accession, args.ena_url, metadata)
        print(f"Saved ENA's run table as {metadata}.")
    columns = columns_of(read_table(source_file(metadata), sheet=args.sheet))
    study = study or placing.default_id(metadata, columns)
    target, series = free_target(study), _has_own_profiles(metadata)
    profiles = _profile_files(args.profiles) or ([metadata] if series else [])
    names = args.taxonomy or args.annotation
    if names and not profiles:
        raise InputError(
            f"{names} names the features of a profile table. Give that table after the metadata."
        )
    kind = "genes" if args.annotation or series else "taxa" if args.taxonomy else project.features.kind
    given = StudyInputs(
        *(study, args.role, metadata, args.sheet, profiles, args.profiles_sheet, kind, names, target),
        reads_table=root / "reads" / "_".join(Path(study).parts).lstrip("./") / "genus-counts.tsv",
    )
    draft = draft_study(given, columns, project)
    try:
        content = "\n".join([*draft.lines, ""]).encode()
    except UnicodeEncodeError as error:
        raise InputError("A file's name is not UTF-8, so no study file can name it. Rename it.") from error
    placing.write_new(target, content)
    if Path(os.path.normpath(target.absolute())) not in study_files(file.path, project.studies):
        draft.steps.append(f'Add "{relative_name(target, root)}" to `studies` in {project_file}.')

    here = args.project == Path()
    folder = shlex.quote(str(args.project))
    commands = ["cohort-audit check" if here else f"cohort-audit check {folder}"]
    if not profiles and kind == "taxa" and any(column.name == "fastq_md5" for column in columns):
        commands.append(
            f"cohort-audit reads --study {shlex.quote(study)}{'' if here else f' --project {folder}'}"
        )
        commands.append("# `reads` turns the runs' FASTQ files into a table: then uncomment [profiles].")
    _print(draft, target, commands)
    return 0
