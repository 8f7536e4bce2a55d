"""The first stages, which write nothing: read a project, and judge it by the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cohort_audit.contracts.review import Review, review
from cohort_audit.contracts.rules.outcome import protocol_frozen
from cohort_audit.pipeline.protocol.ledger import Look, read_ledger
from cohort_audit.pipeline.protocol.lock import (
    Lock,
    current_protocol,
    digest,
    frozen_findings,
    read_lock,
    versions,
)
from cohort_audit.pipeline.run.gate import OwnSuites, read_suite
from cohort_audit.registry.assemble import read_project
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.project_files import DeclaredProject, load_project


@dataclass(frozen=True)
class Examined:
    declared: DeclaredProject
    inputs: Inputs
    review: Review
    suites: OwnSuites
    lock: Lock | None
    ledger: list[Look]

    @cached_property
    def protocol(self) -> dict[str, Any]:
        return current_protocol(self.review.project)

    @property
    def fingerprint(self) -> str:
        """Equal for two runs that would give the same results. Claims only judge results."""
        files = [(file.name, file.sha256) for file in self.inputs.files if file != self.declared.file]
        return digest([self.declared.config.model_dump(mode="json", exclude={"claims"}), files, versions()])


def examine(project: Path, mirrors: Sequence[Path], enforce_lock: bool = True) -> Examined:
    declared = load_project(project)
    lock, ledger = read_lock(declared.root), read_ledger(declared.root)
    inputs = Inputs(declared.root, mirrors)
    files = [
        (inputs.one(suite.file, declared.file, "suites"), suite.view) for suite in declared.config.suites
    ]
    suites = {(file.name, view): read_suite(file) for file, view in files}
    examined = Examined(declared, inputs, review(read_project(declared, inputs)), suites, lock, ledger)
    if enforce_lock:
        examined.review.findings.record(
            protocol_frozen, frozen_findings(lock, examined.protocol if lock else {})
        )
    return examined
