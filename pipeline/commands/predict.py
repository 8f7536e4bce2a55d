"""`cohort-audit predict`."""

import argparse
import csv
import re
import sys
from contextlib import suppress
from pathlib import Path

from cohort_audit.contracts.wording import count, listed
from cohort_audit.registry.spreadsheet import as_cell

HELP = "score a table of profiles with a trained model, and print CSV: sample, score, note"


def _text(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _pattern(text: str) -> str:
    with suppress(re.error):
        if re.compile(text).groups == 1:
            return text
    raise argparse.ArgumentTypeError("write a regular expression with one (group), around the id")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file that `train` wrote")
    parser.add_argument(
        "tables", nargs="+", type=_text, metavar="TABLE", help="profiles; several files are stacked"
    )
    parser.add_argument("--taxonomy", type=_text, metavar="FILE", help="for taxa: feature id to lineage")
    parser.add_argument("--annotation", type=_text, metavar="FILE", help="for genes: probe to symbol")
    parser.add_argument(
        "--scale", choices=("linear", "log2", "log10", "counts", "ct"), help="for genes and measurements"
    )
    parser.add_argument(
        "--sheet", type=_text, metavar="NAME", help="the sheet of a workbook, or the R object"
    )
    parser.add_argument(
        "--extract", type=_pattern, metavar="REGEX", help="the columns to score, as in '^LFQ intensity (.+)'"
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        type=_text,
        metavar="NAME",
        help="a row or column to leave out, or a glob (repeatable)",
    )


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.contracts.declarations.study import ProfileFiles
    from cohort_audit.contracts.kinds import KINDS
    from cohort_audit.pipeline.shipping.card import RESEARCH_ONLY
    from cohort_audit.pipeline.shipping.file import read_model
    from cohort_audit.pipeline.shipping.predict import predict
    from cohort_audit.pipeline.shipping.table import read_table
    from cohort_audit.registry import cache

    model = read_model(args.model)
    keys = ("taxonomy", "annotation", "scale", "sheet", "ignore", "extract")
    table = read_table(
        ProfileFiles(file=args.tables, **{key: getattr(args, key) for key in keys}), model.features
    )
    rows, warnings = predict(model, table)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["sample", "score", "note"])
    writer.writerows((as_cell(row.sample), row.score, as_cell("; ".join(row.notes))) for row in rows)
    sys.stdout.flush()
    scored = sum(row.score is not None for row in rows)
    others = "" if scored == len(rows) else "; the notes say why the others were not"
    print(
        model.card.description,
        f"The table: {KINDS[model.features.kind].describe(table.profiles, model.features.rank)}.",
        *([f"Left out as annotation: {listed(table.annotation, 12)}."] if table.annotation else []),
        f"Scored {scored:,} of {count(len(rows), 'sample')}{others}.",
        f"The model's threshold for calling a case is {model.threshold:.3g}.",
        *(f"Warning: {line}" for line in (*model.card.warnings, *warnings)),
        RESEARCH_ONLY,
        sep="\n",
        file=sys.stderr,
    )
    cache.prune()
    return 0
