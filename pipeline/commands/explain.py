"""`cohort-audit explain`."""

import argparse

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.commands.options import add_contrast, add_out, add_project

HELP = "show the whole trail behind a sample, a study, a rule, a verdict or a metric"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        metavar="ID",
        help="a sample's id, accession or alias; a study; a rule; a verdict, as signal; or a metric's key",
    )
    add_project(parser)
    add_out(parser)
    add_contrast(parser)


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.contracts.rules import RULES
    from cohort_audit.pipeline.explain.accounts import explain
    from cohort_audit.pipeline.explain.built import open_built
    from cohort_audit.pipeline.explain.rows import printable
    from cohort_audit.pipeline.explain.rule import in_general

    try:
        with open_built(args.project, args.out) as warehouse:
            accounts = explain(warehouse, args.name.strip(), args.contrast)
    except InputError:
        if (rule := RULES.get(args.name.strip().lower())) is None or args.contrast:
            raise
        accounts = [list(in_general(rule))]  # which needs no project
    print("\n\n\n".join("\n".join(map(printable, lines)) for lines in accounts))
    return 0
