"""`cohort-audit sql`."""

import argparse
import sys

from cohort_audit.pipeline.commands.options import add_out, add_project

HELP = "run one read-only query on the warehouse"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", metavar="QUERY", help='such as "FROM findings"; "SHOW TABLES" lists the views'
    )
    add_project(parser)
    add_out(parser)
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.explain.built import open_built
    from cohort_audit.pipeline.explain.rows import WRITERS

    with open_built(args.project, args.out) as warehouse:
        WRITERS[args.format](*warehouse.user_query(args.query), sys.stdout)
    return 0
