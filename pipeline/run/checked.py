"""A project behind all its contracts, for callers that want its data and not its reports."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cohort_audit.contracts.errors import ContractError
from cohort_audit.contracts.findings import Findings, is_violation
from cohort_audit.pipeline.protocol import ledger
from cohort_audit.pipeline.protocol.lock import now
from cohort_audit.pipeline.run.examine import Examined, examine
from cohort_audit.pipeline.run.gate import Gate
from cohort_audit.registry.layout import WAREHOUSE
from cohort_audit.registry.sources import scratch_folder
from cohort_audit.registry.warehouse.reading import BLOCKED, Reader, open_warehouse

_MAX_SHOWN = 8


def broken_contract(findings: Findings) -> ContractError:
    broken = [(rule, finding) for rule, finding in findings.items if is_violation(rule, finding)]
    lines = [
        f"  {': '.join(filter(None, (rule.id, finding.study, finding.sample, finding.message)))}"
        for rule, finding in broken[:_MAX_SHOWN]
    ]
    header = f"{BLOCKED} ({', '.join(findings.broken_rules)}):"
    return ContractError(
        "\n".join([header, *lines, f"`cohort-audit check` shows all {len(broken):,}, with remedies."])
    )


@contextmanager
def checked_project(
    project: Path, mirrors: Sequence[Path], **options: Any
) -> Iterator[tuple[Examined, Reader]]:
    """Builds a throwaway warehouse, and raises ContractError unless the data's contracts hold.

    `options` are those of `examine`.
    """
    examined = examine(project, mirrors, **options)
    with scratch_folder() as folder:
        Gate(folder / WAREHOUSE, examined.review).publish(examined.suites)
        if examined.review.blocking_rules:
            raise broken_contract(examined.review.findings)
        with open_warehouse(folder / WAREHOUSE) as warehouse:
            yield examined, warehouse


class BenchmarkLooks:
    """Enters a benchmark in the ledger once it is split for the user's own code to score."""

    def __init__(self, examined: Examined) -> None:
        project = examined.review.project
        self._root, self._looks = examined.declared.root, {}
        for study in (s for s in project if s.fittable and s.config.role == "benchmark"):
            content = ledger.content_of(study, project)
            self._looks[study.id] = ledger.new_look(study, content, "splitter", False, examined.ledger)

    def record(self, studies: Iterable[str]) -> None:
        looks = filter(None, (self._looks.pop(study, None) for study in studies))
        try:
            ledger.append_looks(self._root, [look.model_copy(update={"date": now()}) for look in looks])
        except OSError as error:
            warnings.warn(f"{ledger.LEDGER_FILE} cannot be written ({error.strerror}).", stacklevel=2)
