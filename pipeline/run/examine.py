"""The first stages, which write nothing: read a project, and judge it by the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cohort_audit.contracts.findings import NotApplicable
from cohort_audit.contracts.records import ProjectRecords, ResultRecords
from cohort_audit.contracts.review import Review, review
from cohort_audit.contracts.rules.outcome import protocol_frozen
from cohort_audit.pipeline.protocol import lock as locking
from cohort_audit.pipeline.protocol.ledger import Look, read_ledger
from cohort_audit.pipeline.protocol.lock import Lock, OwnModel
from cohort_audit.pipeline.run.gate import OwnSuites, read_suite
from cohort_audit.registry.assemble import read_project
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.project_files import DeclaredProject, load_project

GivenResult = Callable[[ProjectRecords], tuple[ResultRecords, ...]]
"""What was passed from Python. It stands in place of the project's [[results]]."""


@dataclass(frozen=True)
class Examined:
    declared: DeclaredProject
    inputs: Inputs
    review: Review
    suites: OwnSuites
    lock: Lock | None
    ledger: list[Look]
    own_model: OwnModel | None
    result_given: bool = False
    script: dict[str, str] | None = None
    """The name and digest of the command that stands in place of the model."""

    @cached_property
    def protocol(self) -> dict[str, Any]:
        protocol = locking.current_protocol(self.review.project, self.own_model)
        return protocol | {"script": self.script} if self.script else protocol

    @property
    def protocol_id(self) -> str:
        """A frozen protocol keeps the id that it was frozen under."""
        lock = self.lock and locking.upgraded(self.lock, self.protocol)
        if lock and lock.protocol == locking.without_later_contrasts(self.protocol, lock):
            return lock.id
        return locking.protocol_id(self.protocol, self.review.project)

    @property
    def fingerprint(self) -> str:
        """Equal for two runs that would give the same results. Claims only judge results."""
        files = [(file.name, file.sha256) for file in self.inputs.files if file != self.declared.file]
        config = self.declared.config.model_dump(mode="json", exclude={"claims"})
        software = locking.versions(), locking.table_versions(self.review.project)
        return locking.digest([config, files, *software, self.own_model, self.result_given, self.script])


def _identify(model: Any) -> OwnModel:
    from cohort_audit.audits.models.fingerprint import fingerprint
    from cohort_audit.audits.models.presets import prepares_itself

    steps = [step for _, step in getattr(model, "steps", [("", model)])]
    return OwnModel(
        " + ".join(type(step).__name__ for step in steps), fingerprint(model), prepares_itself(model)
    )


def examine(
    project: Path,
    mirrors: Sequence[Path],
    enforce_lock: bool = True,
    own_model: Any = None,
    result: GivenResult | None = None,
    script: dict[str, str] | Literal["as frozen"] | None = "as frozen",
) -> Examined:
    """A command that fits no model leaves `script` as it is, and so holds for a frozen one."""
    declared = load_project(project)
    lock, ledger = locking.read_lock(declared.root), read_ledger(declared.root)
    if result:
        own = {"results": [], "claims": [c for c in declared.config.claims if c.metric.startswith("probe/")]}
        declared = replace(declared, config=declared.config.model_copy(update=own))
    if isinstance(script, str):
        script = lock.protocol.get("script") if lock else None
    inputs = Inputs(declared.root, mirrors)
    files = [
        (inputs.one(suite.file, declared.file, "suites"), suite.view) for suite in declared.config.suites
    ]
    suites = {(file.name, view): read_suite(file) for file, view in files}
    identity = None if own_model is None else _identify(own_model)
    records = read_project(declared, inputs)
    if result:
        records = replace(records, results=result(records))
    examined = Examined(
        declared, inputs, review(records), suites, lock, ledger, identity, bool(result), script
    )
    record = examined.review.findings.record
    if lock is None:
        record(protocol_frozen, [NotApplicable(None, "the protocol is not frozen")])
    elif enforce_lock:
        record(protocol_frozen, locking.frozen_findings(lock, examined.protocol, declared.config))
    return examined
