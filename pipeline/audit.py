# PYTHON_ARGCOMPLETE_OK
"""The command line: `cohort-audit`, or `python -m pipeline.audit`."""

import argparse
import atexit
import difflib
import gc
import io
import os
import re
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import argcomplete

from cohort_audit.contracts.errors import ContractError, InputError
from cohort_audit.pipeline import __version__
from cohort_audit.pipeline.commands import (
    add,
    check,
    diff,
    explain,
    export,
    freeze,
    init,
    predict,
    probe,
    reads,
    run,
    schema,
    settle,
    sql,
    train,
)
from cohort_audit.pipeline.commands.options import add_project_option, apply_project_option

COMMANDS = {
    "run": run,
    "check": check,
    "probe": probe,
    "sql": sql,
    "explain": explain,
    "init": init,
    "add": add,
    "settle": settle,
    "diff": diff,
    "freeze": freeze,
    "export": export,
    "train": train,
    "predict": predict,
    "reads": reads,
    "schema": schema,
}
_EXIT_CODES = "Exit 0: contracts hold. 1: a contract is broken. 2: the input cannot be used. 70: our fault."
_OUR_FAULT = "this is a fault in cohort-audit or its installation, and no verdict on your data."
_UNDER_R = "R's library path may hide Python's. Call system2(..., env = \"LD_LIBRARY_PATH=\")."


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cohort-audit",
        description="Checks pooled case/control studies before any model is fitted, then audits them. "
        "`cohort-audit [PROJECT]` is short for `cohort-audit run [PROJECT]`.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"cohort-audit {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.HELP, description=command.HELP, epilog=_EXIT_CODES)
        command.add_arguments(subparser)
        add_project_option(subparser)
        subparser.set_defaults(execute=command.execute, parser=subparser)
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = build_parser()
    argcomplete.autocomplete(parser)
    first = arguments[0] if arguments else ""
    if first in ("-h", "--help", "--version"):
        parser.parse_args(arguments)
    leading = 2 if first == "--project" else 1 if first.startswith("--project=") else 0
    if leading and len(arguments) > leading and arguments[leading] in COMMANDS:
        arguments = [arguments[leading], *arguments[:leading], *arguments[leading + 1 :]]
    elif first not in COMMANDS:
        if re.fullmatch(r"\w[\w-]*", first) and not Path(first).exists():
            close = difflib.get_close_matches(first.lower(), COMMANDS, n=1)
            remedy = f'Did you mean "{close[0]}"?' if close else f"The commands are {', '.join(COMMANDS)}."
            parser.error(f'"{first}" is neither a command nor a project. {remedy}')
        arguments = ["run", *arguments]
    # Through the command's own parser, which lets options stand between its positional arguments.
    chosen = parser.parse_known_args(arguments)[0]
    args: argparse.Namespace = chosen.parser.parse_intermixed_args(arguments[1:])
    apply_project_option(args)
    return args


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = _parse(list(sys.argv[1:] if arguments is None else arguments))
    try:
        code: int = args.execute(args)
        sys.stdout.flush()
        return code
    except ContractError as error:
        print(error, file=sys.stderr)
        return 1
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; nothing is left to flush at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Finished fits and downloads are cached for the next run.", file=sys.stderr)
        return 130
    except Exception as error:  # Python's own exit code would be that of a broken contract
        traceback.print_exc()
        is_from_r = isinstance(error, ImportError) and "R_HOME" in os.environ
        print(f"internal error: {_UNDER_R if is_from_r else _OUR_FAULT}", file=sys.stderr)
        return 70


def program() -> int:
    """`main` for a process of its own."""
    # A run makes millions of small objects that live to its end; searching them for cycles is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    return main()


if __name__ == "__main__":
    sys.exit(program())
