"""`cohort-audit check`."""

import argparse
from pathlib import Path
from typing import Any, Literal

from cohort_audit.pipeline.commands.options import add_mirror, add_out, add_project
from cohort_audit.pipeline.files import near
from cohort_audit.pipeline.run.children import gate_process
from cohort_audit.registry.layout import REPORTS, WAREHOUSE, find_project_file

HELP = "enforce the contracts and write their report, without fitting a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    add_out(parser)
    add_mirror(parser)
    parser.add_argument(
        "--verbose", action="store_true", help="after the verdicts, every finding and analysis"
    )


def audit_and_print(command: Literal["run", "check"], args: argparse.Namespace, **options: Any) -> int:
    project = find_project_file(args.project or Path())

    with gate_process() as process:
        from cohort_audit.pipeline.report import terminal
        from cohort_audit.pipeline.run.fitting import RunOptions
        from cohort_audit.pipeline.run.stages import audit_project

        results, out = audit_project(RunOptions(command, project, args.out, args.mirror, **options), process)
    print(terminal.summary(results, verbose=args.verbose).rstrip())
    print(f"\nReport: {near(out) / REPORTS / 'audit.html'}\nWarehouse: {near(out) / WAREHOUSE}")
    return 0 if results.passed else 1


def execute(args: argparse.Namespace) -> int:
    return audit_and_print("check", args)
