"""`cohort-audit probe`."""

import argparse

from cohort_audit.pipeline.commands import check
from cohort_audit.pipeline.commands.options import add_contrast, add_jobs, positive

HELP = "run your own analysis on the true labels and on shuffled ones, and review it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "script",
        metavar="COMMAND",
        help='such as "Rscript analysis.R"; the paths of metadata.csv, profiles.csv and scores.csv follow',
    )
    check.add_arguments(parser)
    parser.add_argument("--shuffles", type=positive, default=19, metavar="N", help="default: 19")
    add_jobs(parser)
    add_contrast(parser)


def execute(args: argparse.Namespace) -> int:
    from joblib import cpu_count

    if args.shuffles < 2:
        args.parser.error("--shuffles: one shuffle cannot be told from chance; give 2 or more")
    options = {"only": ["probe", "review"], "shuffles": args.shuffles, "jobs": args.jobs or cpu_count()}
    return check.audit_and_print("run", args, script=args.script, contrast=args.contrast, **options)
