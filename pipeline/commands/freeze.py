"""`cohort-audit freeze`."""

import argparse
from pathlib import Path

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.commands.options import add_mirror, add_out, add_project, add_script

HELP = "lock the protocol in audit.lock, so that benchmarks added later count as confirmatory"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    add_out(parser)
    add_mirror(parser)
    add_script(parser)
    parser.add_argument("--replace", action="store_true", help="give up the frozen protocol for today's")


def execute(args: argparse.Namespace) -> int:
    from cohort_audit.pipeline.protocol import lock as locking
    from cohort_audit.pipeline.protocol.ledger import LEDGER_FILE
    from cohort_audit.pipeline.run.checked import checked_project
    from cohort_audit.pipeline.scripts.command import parse_command

    script = None if args.script is None else parse_command(args.script).identity
    with checked_project(args.project or Path(), args.mirror, enforce_lock=False, script=script) as checked:
        examined = checked[0]
    protocol = examined.protocol
    lock = examined.lock and locking.upgraded(examined.lock, protocol)
    if lock and lock.protocol == protocol:
        if lock != examined.lock:
            locking.write_lock(examined.declared.root, lock)
        print(f"The protocol is already frozen, since {lock.frozen_at}, and has not changed.")
        return 0
    if lock and not args.replace:
        changes = "".join(f"\n  {change}" for change in locking.differences(lock.protocol, protocol))
        raise InputError(
            f"{locking.LOCK_FILE} holds another protocol:{changes}\n"
            "Use --replace to give it up. Benchmarks scored under it then become exploratory."
        )
    new_id = locking.protocol_id(protocol, examined.review.project)
    locking.write_lock(
        examined.declared.root, locking.Lock(frozen_at=locking.now(), protocol=protocol, id=new_id)
    )
    print(f"Froze protocol {new_id} in {locking.LOCK_FILE}. Commit it, and {LEDGER_FILE} after each run.")
    print("A benchmark is confirmatory only if it is first scored from now on.")
    return 0
