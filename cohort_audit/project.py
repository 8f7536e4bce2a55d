"""A project, and the two ways to look at it: its findings, and its validated data."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from cohort_audit.contracts.errors import InputError
from cohort_audit.data import ValidatedData
from cohort_audit.pipeline.run.checked import checked_project
from cohort_audit.pipeline.run.examine import examine
from cohort_audit.pipeline.run.gate import publish_and_gate
from cohort_audit.registry.layout import WAREHOUSE
from cohort_audit.registry.project_files import load_project
from cohort_audit.registry.warehouse.frames import finding_frames
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.validated import read_all, read_fittable, read_sample_details


@dataclass(frozen=True, eq=False)
class CheckResult:
    """What `cohort-audit check` finds. It is true if every contract holds."""

    broken_rules: tuple[str, ...]
    findings: pd.DataFrame = field(repr=False)
    """rule, severity (`error` or `warning`), study, sample, message."""
    rules: pd.DataFrame = field(repr=False)
    """rule, study, status (`pass`, `fail` or `not checkable`), missing."""
    exclusions: pd.DataFrame = field(repr=False)
    """study, sample, rule, reason, by_decision."""

    @property
    def passed(self) -> bool:
        return not self.broken_rules

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Project:
    """Made by `load`. Each method reads the files afresh, so an edit is never missed."""

    file: Path
    mirrors: tuple[Path, ...] = ()

    def check(self) -> CheckResult:
        """Runs every contract. A broken one is returned, not raised, so that its findings can be read."""
        examined = examine(self.file, self.mirrors)
        with tempfile.TemporaryDirectory() as folder:
            publish_and_gate(Path(folder) / WAREHOUSE, examined.review, examined.suites)
            with open_warehouse(Path(folder) / WAREHOUSE) as warehouse:
                exclusions = warehouse.frame("SELECT * FROM exclusions ORDER BY study, sample")
        frames = finding_frames(examined.review.findings)
        broken = tuple(examined.review.findings.broken_rules)
        return CheckResult(broken, frames["findings"], frames["rule_results"], exclusions)

    def validated(self, *, fittable: bool = True) -> ValidatedData:
        """The validated samples that have a label and a profile; all of them with `fittable=False`.

        Raises ContractError if any contract is broken.
        """
        with checked_project(self.file, self.mirrors) as (examined, warehouse):
            records = examined.review.project.records
            if not fittable:
                profiled = read_sample_details(warehouse)["has_profile"].to_numpy()
                return ValidatedData(read_all(warehouse, records), profiled)
            data = read_fittable(warehouse, records)
        if data.samples.empty:
            raise InputError(
                "No validated sample has both a label and a profile. "
                "`validated(fittable=False)` gives them all."
            )
        return ValidatedData(data, np.ones(len(data.samples), dtype=bool))


def load(project: str | PathLike[str] = ".", *, mirrors: Iterable[str | PathLike[str]] = ()) -> Project:
    """`project` is a folder with audit.toml, or that file. `mirrors` are searched before any download.

    Raises InputError if a project file cannot be used.
    """
    listed = [mirrors] if isinstance(mirrors, str | PathLike) else mirrors
    folders = tuple(Path(mirror).expanduser().absolute() for mirror in listed)
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"mirrors: there is no folder {missing[0]}.")
    return Project(load_project(Path(project).expanduser()).file.path, folders)
