"""`cohort-audit settle`."""

import argparse
import shlex
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.commands.options import add_mirror, add_project

if TYPE_CHECKING:
    from cohort_audit.pipeline.settling.questions import Question

HELP = "ask each open question, and write your answers into the project's files"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    add_mirror(parser)


def _show(shared: list["Question"]) -> None:
    from cohort_audit.pipeline.drafting.toml import printable

    lines = [line for question in shared for line in question.evidence.splitlines()]
    for number, (choice, meaning) in enumerate(shared[0].choices.items(), 1):
        lines.append(f"{number}. {choice}{meaning and ': '}{meaning}")
    print(f"\n{printable(shared[0].text)}", textwrap.indent("\n".join(map(printable, lines)), "  "), sep="\n")


def _answer(choices: Mapping[str, str]) -> str:
    """Empty to skip the question."""
    accepted = {choice.casefold(): choice for choice in choices}
    accepted |= {str(number): choice for number, choice in enumerate(choices, 1)}
    while (typed := input("Your answer (Enter skips): ").strip()) and choices:
        if typed.casefold() in accepted:
            return accepted[typed.casefold()]
        print(f"Type a number from 1 to {len(choices)}.")
    return typed


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.settling.questions import open_questions

    project, asked = args.project or Path(), set[str]()
    waiting = open_questions(project, args.mirror)
    if waiting and not sys.stdin.isatty():
        for shared in waiting:
            _show(shared)
        raise InputError(
            f"{count(len(waiting), 'question')} open, and no terminal to ask at. Run `cohort-audit settle` "
            "in a terminal, or answer in the project's files."
        )
    try:
        # An answer can settle other questions, or raise new ones.
        while shared := next((one for one in waiting if one[0].text not in asked), []):
            asked.add(shared[0].text)
            _show(shared)
            if answer := _answer(shared[0].choices):
                for question in shared:
                    question.write(answer)
                waiting = open_questions(project, args.mirror)
    except (KeyboardInterrupt, EOFError):
        print("\nInterrupted. Your answers so far are saved.", file=sys.stderr)
        return 130
    print(f"\n{count(len(waiting), 'question')} left open." if waiting else "\nNo question is open.")
    print(f"Next:\n  cohort-audit run {shlex.quote(str(args.project)) if args.project else ''}".rstrip())
    return 0
