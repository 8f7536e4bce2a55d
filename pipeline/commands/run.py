"""`cohort-audit run`."""

import argparse

from cohort_audit.pipeline.commands import check
from cohort_audit.pipeline.commands.options import add_contrast, add_jobs, add_script

HELP = "enforce the contracts, run the analyses and write the reports"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    check.add_arguments(parser)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="every analysis, not only the core")
    which.add_argument("--only", metavar="NAMES", help="analyses to run, such as pooled,transfer")
    parser.add_argument("--quick", action="store_true", help="fewer repeats, marked as such in every output")
    add_jobs(parser)
    add_contrast(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", metavar="ADDRESS", help="run the fits on this Dask cluster")
    add_script(where)


def execute(args: argparse.Namespace) -> int:
    from joblib import cpu_count

    only = None if args.only is None else [name.strip().lower() for name in args.only.strip(", ").split(",")]
    how = {"jobs": args.jobs or cpu_count(), "scheduler": args.scheduler, "script": args.script}
    return check.audit_and_print(
        "run", args, only=only, everything=args.all, quick=args.quick, contrast=args.contrast, **how
    )
