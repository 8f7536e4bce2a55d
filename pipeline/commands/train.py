"""`cohort-audit train`."""

import argparse
from pathlib import Path

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.commands.options import add_contrast, add_jobs, add_mirror, add_out, add_project
from cohort_audit.registry.layout import find_project_file

HELP = "fit the project's model on all sources, and write it with its card to a file for `predict`"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="the file to write, such as model.json")
    add_project(parser)
    add_out(parser)
    add_mirror(parser)
    add_jobs(parser)
    add_contrast(parser)
    parser.add_argument("--script", help=argparse.SUPPRESS)


def execute(args: argparse.Namespace) -> int:
    from joblib import cpu_count

    from cohort_audit.pipeline.shipping.file import NO_SCRIPTS, require_writable, write_model

    if args.script is not None:
        raise InputError(NO_SCRIPTS)
    require_writable(args.model)
    project = find_project_file(args.project or Path())

    from cohort_audit.pipeline.shipping.card import RESEARCH_ONLY
    from cohort_audit.pipeline.shipping.train import train

    model = train(project, args.out, args.mirror, args.jobs or cpu_count(), args.contrast)
    write_model(model, args.model)
    card, sites = model.card, " or ".join(model.eligibility.sites)
    print(card.description)
    print(
        f"It takes {count(len(model.features.names), 'feature')}"
        + (f" of {sites} samples." if sites else ".")
    )
    print(
        f"At the threshold of {model.threshold:.3g}, chosen on out-of-fold scores, these have sensitivity "
        f"{card.sensitivity:.2f} and specificity {card.specificity:.2f}. Expect less in a new study."
    )
    if unknown := sum(source.cases + source.controls - source.with_accession for source in card.trained_on):
        print(f"`predict` cannot recognise {count(unknown, 'training sample')} without an accession.")
    if card.verdicts:
        print("\nVerdicts of the last run:", *(f"  {verdict.text}" for verdict in card.verdicts), sep="\n")
    print(
        "", *(f"Warning: {line}" for line in card.warnings), RESEARCH_ONLY, f"Wrote {args.model}.", sep="\n"
    )
    return 0
