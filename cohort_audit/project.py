"""A project: its findings, its validated data, and a whole run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.frozen import FrozenEstimator

from cohort_audit.audits.models.routing import parts, require_answerable
from cohort_audit.contracts.errors import InputError
from cohort_audit.data import ValidatedData
from cohort_audit.pipeline.run.checked import BenchmarkLooks, checked_project
from cohort_audit.pipeline.run.examine import examine
from cohort_audit.pipeline.run.fitting import RunOptions
from cohort_audit.pipeline.run.gate import Gate
from cohort_audit.pipeline.run.given_scores import given_result
from cohort_audit.pipeline.run.stages import audit_project
from cohort_audit.registry.layout import REPORTS, WAREHOUSE
from cohort_audit.registry.project_files import load_project
from cohort_audit.registry.sources import scratch_folder
from cohort_audit.registry.warehouse.frames import finding_frames
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.validated import read_all, read_fittable


@dataclass(frozen=True, eq=False)
class CheckResult:
    """What `cohort-audit check` finds. It is true if every contract holds."""

    broken_rules: tuple[str, ...]
    findings: pd.DataFrame = field(repr=False)
    """rule, severity (`error` or `warning`), study, sample, message, contrast."""
    rules: pd.DataFrame = field(repr=False)
    """rule, study, status (`pass`, `fail`, `not checkable` or `not applicable`), missing."""
    exclusions: pd.DataFrame = field(repr=False)
    """study, sample, rule, reason, by_decision."""

    @property
    def passed(self) -> bool:
        return not self.broken_rules

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, eq=False)
class RunResult(CheckResult):
    """What `cohort-audit run` finds. While a contract is broken, there are no verdicts or metrics."""

    verdicts: pd.DataFrame = field(repr=False)
    """As the warehouse's view of that name."""
    metrics: pd.DataFrame = field(repr=False)
    """analysis, cohort, metric, variant, value, low, high, n, note."""
    report: Path


@dataclass(frozen=True)
class Project:
    """Made by `load`. Each method reads the files afresh, so an edit is never missed."""

    file: Path
    mirrors: tuple[Path, ...] = ()

    def check(self) -> CheckResult:
        """Runs every contract. A broken one is returned, not raised, so that its findings can be read."""
        examined = examine(self.file, self.mirrors)
        with scratch_folder() as folder:
            Gate(folder / WAREHOUSE, examined.review).publish(examined.suites)
            with open_warehouse(folder / WAREHOUSE) as warehouse:
                exclusions = warehouse.frame("SELECT * FROM exclusions ORDER BY study, sample")
        frames = finding_frames(examined.review.findings)
        broken = tuple(examined.review.findings.broken_rules)
        return CheckResult(broken, frames["findings"], frames["rule_results"], exclusions)

    def run(
        self,
        model: Any = None,
        only: str | Iterable[str] | None = None,
        out: str | PathLike[str] | None = None,
        *,
        contrast: str | None = None,
    ) -> RunResult:
        """The whole run, which writes the warehouse and reports to `out` or the project, and the ledger.

        `model` is any scikit-learn classifier or pipeline; by default, the project's. `only` names analyses.
        It is cloned for each fit. A step is given `study` or `groups` only if it asks by metadata routing,
        as with `__metadata_request__fit = {"study": True}`.
        """
        if model is not None:
            _require_classifier(model)
        names = only.split(",") if isinstance(only, str) else only
        options = RunOptions(
            "run",
            self.file,
            None if out is None else Path(out).expanduser(),
            self.mirrors,
            only=None if names is None else [name.strip().lower() for name in names],
            jobs=cpu_count(),
            own_model=model,
            contrast=contrast,
        )
        return _run(options)

    def review(
        self,
        scores: Any,
        cv: Any = None,
        *,
        y: Any = None,
        groups: Any = None,
        name: str = "result",
        out: str | PathLike[str] | None = None,
        **keys: Any,
    ) -> RunResult:
        """Reviews scores made elsewhere, as a `[[results]]` entry would; `keys` are that entry's.

        `scores` is a Series indexed by sample, or by study and sample; an array with the rows of
        `validated()`; or a DataFrame like a file of scores. `cv` is the scikit-learn splitter, or the list
        of splits, that made them, and `y` and `groups` are what it was given. The report and its warehouse
        go to `out`, or to reviews/NAME in the project, and the look goes into the ledger.
        """
        labels = cache(lambda: self.validated(contrast=keys.get("contrast")).y)
        result = given_result(load_project(self.file), scores, cv, y, groups, labels, {"name": name, **keys})
        folder = self.file.parent / "reviews" / name if out is None else Path(out).expanduser()
        return _run(RunOptions("run", self.file, folder, self.mirrors, only=["review"], result=result))

    def validated(self, *, fittable: bool = True, contrast: str | None = None) -> ValidatedData:
        """The validated samples that have a label and a profile; all of them with `fittable=False`.

        Of several [[contrasts]], name one; with `fittable=False` and no name, each label is a group's.
        Raises ContractError if any contract on the data is broken.
        """
        with checked_project(self.file, self.mirrors) as (examined, warehouse):
            records, looks = examined.review.project.records, BenchmarkLooks(examined)
            name = records.config.contrast(contrast, "contrast").name if fittable or contrast else ""
            if not fittable:
                data, details = read_all(warehouse, records, name)
                return ValidatedData(data, details["has_profile"].to_numpy(), looks)
            data = read_fittable(warehouse, records, name)
        if data.samples.empty:
            raise InputError(
                "No validated sample has both a label and a profile. "
                "`validated(fittable=False)` gives them all."
            )
        return ValidatedData(data, np.ones(len(data.samples), dtype=bool), looks)


def _run(options: RunOptions) -> RunResult:
    results, folder = audit_project(options)
    with open_warehouse(folder / WAREHOUSE) as warehouse:
        findings, rules, exclusions, verdicts, metrics = map(
            warehouse.view, ("findings", "rule_results", "exclusions", "verdicts", "metrics")
        )
    report = folder / REPORTS / "audit.html"
    return RunResult(tuple(results.broken_rules), findings, rules, exclusions, verdicts, metrics, report)


def _require_classifier(model: Any) -> None:
    scores = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    if isinstance(model, type) or not (scores and hasattr(model, "fit") and hasattr(model, "get_params")):
        raise InputError(
            "model: give an instance of a scikit-learn classifier or pipeline, with `predict_proba` or "
            "`decision_function`, such as LogisticRegression()."
        )
    if any(isinstance(part, FrozenEstimator) for part in parts(model)):
        raise InputError(
            "model: a FrozenEstimator keeps what it learned, perhaps from the samples that it would be "
            "tested on. Give the estimator itself, or its scores to `Project.review` with `trained_on`."
        )
    require_answerable(model)


def load(project: str | PathLike[str] = ".", *, mirrors: Iterable[str | PathLike[str]] = ()) -> Project:
    """`project` is a folder with audit.toml, or that file. `mirrors` are searched before any download.

    Raises InputError if a project file cannot be used.
    """
    listed = [mirrors] if isinstance(mirrors, str | PathLike) else mirrors
    folders = tuple(Path(mirror).expanduser().absolute() for mirror in listed)
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"mirrors: there is no folder {missing[0]}.")
    return Project(load_project(Path(project).expanduser()).file.path, folders)
