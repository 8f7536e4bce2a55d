"""`cohort-audit add`."""

import argparse
from pathlib import Path

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.commands.init import start_project
from cohort_audit.registry.layout import PROJECT_FILE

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
    add(
        "--case",
        nargs="+",
        default=[],
        metavar="VALUE",
        help="its values for a case, such as CD, T2D* or >=6.5",
    )
    add("--control", nargs="+", default=[], metavar="VALUE", help="for a control; any other is left out")
    add("--specimen", metavar="NAME", help="what all samples are, such as stool")
    add("--role", choices=("source", "benchmark"), default="source", help="a benchmark is never trained on")
    names = parser.add_mutually_exclusive_group()
    names.add_argument("--taxonomy", type=Path, metavar="FILE", help="the lineage of each ASV or OTU")
    names.add_argument("--annotation", type=Path, metavar="FILE", help="the gene of each probe")
    add("--sheet", metavar="NAME", help="the Excel sheet of the metadata")
    add("--profiles-sheet", metavar="NAME", help="the Excel sheet of the profiles")
    add("--ena-url", metavar="URL", help="default: COHORT_AUDIT_ENA_URL, or https://www.ebi.ac.uk/ena")


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.drafting.adding import add_studies

    if not bool(args.label) == bool(args.case) == bool(args.control):
        raise InputError("--label, --case and --control go together. Give all three, or none.")
    target = f"{' or '.join(args.case)} against {' or '.join(args.control)}" if args.label else "case status"
    if is_new := not (args.project.is_file() or (args.project / PROJECT_FILE).exists()):
        start_project(args.project, target=target)
    try:
        add_studies(args)
    except InputError:
        if is_new:
            (args.project / PROJECT_FILE).unlink()
        raise
    return 0
