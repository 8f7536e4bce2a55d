"""`cohort-audit diff`."""

import argparse
from pathlib import Path

HELP = "compare the samples, findings and metrics of two output folders"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="A", help="a folder with warehouse.duckdb")
    parser.add_argument("after", type=Path, metavar="B", help="another")


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.explain.built import open_built
    from cohort_audit.pipeline.explain.diff import compare
    from cohort_audit.pipeline.explain.rows import printable

    with open_built(None, args.before) as a, open_built(None, args.after) as b:
        lines = compare(a, b)
    lines = [f"From {args.before} to {args.after}", *lines] if lines else ["No differences."]
    print(*map(printable, lines), sep="\n")
    return 0
