"""`cohort-audit export`."""

import argparse
from pathlib import Path

from cohort_audit.contracts.errors import ContractError, InputError
from cohort_audit.pipeline.commands.options import add_contrast, add_mirror, add_out, add_project
from cohort_audit.pipeline.files import near
from cohort_audit.registry.layout import find_project_file

HELP = "write the validated data for R and QIIME 2, or an RO-Crate of the aggregate results"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--format", choices=("tsv", "biom", "parquet"), help="default: tsv")
    what.add_argument(
        "--ro-crate", action="store_true", help="the last run's protocol, hashes and results, without samples"
    )
    parser.add_argument("--to", type=Path, metavar="DIR", help="default: export/FORMAT in the --out folder")
    parser.add_argument("--license", metavar="URL", help="the licence that the RO-Crate states")
    add_contrast(parser)
    add_out(parser)
    add_mirror(parser)


def execute(args: argparse.Namespace) -> int:
    project = find_project_file(args.project or Path())
    if args.license and not args.ro_crate:
        raise InputError("--license goes with --ro-crate.")
    if args.contrast and args.ro_crate:
        raise InputError("An RO-Crate holds the whole of the last run, so leave --contrast out.")

    from cohort_audit.pipeline.export.crate import write_crate
    from cohort_audit.pipeline.export.folder import replacing_folder
    from cohort_audit.pipeline.export.tables import write_tables

    out, name = args.out or project.parent, "ro-crate" if args.ro_crate else args.format or "tsv"
    destination = near(args.to or out / "export" / name)
    try:
        with replacing_folder(destination) as folder:
            if args.ro_crate:
                notes = write_crate(project, out, args.mirror, args.license, folder)
            else:
                notes = write_tables(project, args.mirror, name, folder, args.contrast)
            written = sorted(path.name for path in folder.iterdir())
    except ContractError as error:
        earlier = f" What {destination} holds is an earlier export." if any(destination.glob("*")) else ""
        raise ContractError(f"{error}\nNothing was exported.{earlier}") from error
    print(*notes, f"Wrote {', '.join(written)} to {destination}.", sep="\n")
    return 0
