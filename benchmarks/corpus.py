"""Does a published study get its answer the first time?

    COHORT_AUDIT_DATA=FOLDER python -m benchmarks.corpus [NAME ...] [--verbose] [--keep FOLDER]

Each task of `corpus/tasks.toml` is one comparison from a published study, with only the key, label and
specimen declared. Its expected outcome is model-labelled. A sound study must pass and be able to support a
verdict, or wait on the one column that its task names; a study with a real confounder must not.
"""

import argparse
import json
import os
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.cost import data_folder
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import is_violation
from cohort_audit.pipeline.run.examine import examine

_SHOWN = 8
Task = dict[str, Any]


class Outcome(NamedTuple):
    task: Task
    right: bool
    obstacles: list[str]
    """The findings that stop the run or withhold its verdicts."""
    others: list[str]


def tasks_in(corpus: Path) -> list[Task]:
    return tomllib.loads((corpus / "tasks.toml").read_text("utf-8"))["task"]


def _inline(table: dict[str, Any]) -> str:
    return "{ " + ", ".join(f"{json.dumps(key)} = {json.dumps(value)}" for key, value in table.items()) + " }"


def study_file(task: Task, corpus: Path, role: str = "source") -> str:
    labels = dict.fromkeys(task["cases"], "case") | dict.fromkeys(task["controls"], "control")
    lines = [
        f"id = {json.dumps(task['name'])}",
        f'role = "{role}"',
        f'unit = "{task.get("unit", "subject")}"',
        f"select = {_inline({**task.get('select', {}), task['column']: list(labels)})}",
        f"metadata = [{_inline({'file': str(corpus / task['metadata']), 'key': task['key']})}]",
        f"fields.label = {{ column = {json.dumps(task['column'])}, map = {_inline(labels)} }}",
    ]
    if "profiles" in task:
        lines.append(f"profiles.file = {json.dumps(str(corpus / task['profiles']))}")
    if "specimen" in task:
        lines.append(f"fields.specimen.value = {json.dumps(task['specimen'])}")
    return "\n".join([*lines, ""])


def write_project(tasks: Sequence[Task], corpus: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    kind = tasks[0].get("kind", "taxa")
    (folder / "audit.toml").write_text(
        f'name = "corpus"\ntarget = "disease"\nstudies = "*.study.toml"\nfeatures.kind = "{kind}"\n'
    )
    for task in tasks:
        (folder / f"{task['name']}.study.toml").write_text(study_file(task, corpus), "utf-8")
    return folder


def outcome(task: Task, corpus: Path, folder: Path) -> Outcome:
    try:
        review = examine(write_project([task], corpus, folder), []).review
    except InputError as error:
        return Outcome(task, False, [f"unreadable: {error}"], [])
    obstacles, others = [], []
    for rule, finding in review.findings.items:
        stands = finding.spoils or is_violation(rule, finding)
        (obstacles if stands else others).append(f"{rule.id}: {finding.message}")
    naming = [text for text in (*obstacles, *others) if task.get("names", "\0") in text]
    if task["expect"] == "flag":
        return Outcome(task, bool(obstacles and naming), obstacles, others)
    [study] = review.project
    unit_of = review.project.unit_of
    enough = len({unit_of.get((study.id, sample), sample) for sample in study.active}) >= task.get("units", 0)
    waits = not review.findings.broken_rules and len(obstacles) == 1 and obstacles[0] in naming
    return Outcome(task, enough and (not obstacles or waits), obstacles, others)


def outcomes(corpus: Path, folder: Path, names: Sequence[str] = ()) -> Iterator[Outcome]:
    for task in tasks_in(corpus):
        if task["name"] in names or not names:
            yield outcome(task, corpus, folder / task["name"])


def tally(found: Sequence[Outcome]) -> dict[str, tuple[int, int]]:
    """How many are right, and of how many."""
    kinds = {"sound studies": ("answer", "ask"), "faults": ("flag",)}
    rights = {kind: [one.right for one in found if one.task["expect"] in own] for kind, own in kinds.items()}
    return {kind: (sum(right), len(right)) for kind, right in rights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default every task")
    parser.add_argument(
        "--verbose", action="store_true", help="also print the findings that withhold nothing"
    )
    parser.add_argument("--keep", type=Path, help="write the projects here")
    options, found = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COHORT_AUDIT_CACHE"] = str(Path(scratch, "cache"))
        for one in outcomes(data_folder().resolve() / "corpus", options.keep or Path(scratch), options.names):
            found.append(one)
            print(
                f"{'right' if one.right else 'WRONG'}  {one.task['name']} ({one.task['expect']})", flush=True
            )
            for text in [
                *one.obstacles[:_SHOWN],
                *(f"({text})" for text in one.others[:_SHOWN] if options.verbose),
            ]:
                print(f"         {text}")
    print("; ".join(f"{right} of {size} {kind}" for kind, (right, size) in tally(found).items()))


if __name__ == "__main__":
    main()
