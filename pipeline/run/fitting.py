"""From a warehouse that passed its gate to model results: by the project's model, or by a script."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cohort_audit.contracts.errors import LeakError
from cohort_audit.contracts.findings import Checked, Finding
from cohort_audit.contracts.rules.independence import leak
from cohort_audit.contracts.rules.results import review_results
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.examine import Examined, GivenResult
from cohort_audit.pipeline.run.model_results import ModelResults, from_audit
from cohort_audit.pipeline.scripts.command import Command
from cohort_audit.pipeline.scripts.processes import open_processes
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.validated import read_fittable, with_results


@dataclass(frozen=True)
class RunOptions:
    command: Literal["run", "check"]
    project: Path
    out: Path | None = None
    mirrors: Sequence[Path] = ()
    only: Sequence[str] | None = None
    quick: bool = False
    jobs: int = 1
    scheduler: str | None = None
    everything: bool = False
    own_model: Any = None
    result: GivenResult | None = None
    script: str | None = None
    """A command line: the model of every fit or, with `shuffles`, a whole analysis to probe."""
    shuffles: int = 0


def analyse(examined: Examined, file: Path, options: RunOptions, command: Command | None) -> ModelResults:
    # Imported here, since `check` needs no estimator.
    from cohort_audit.audits.models.script import ScriptModel
    from cohort_audit.pipeline.scripts.probing import probe
    from cohort_audit.pipeline.scripts.script import CONSTANT, Script

    review = examined.review
    with open_warehouse(file) as warehouse:
        data = read_fittable(warehouse, review.project.records)
    if command is None:
        return _fit(examined, file, data, options)
    with open_processes() as processes:
        script = Script(command, processes, review.project.config.model.seed)
        if not options.shuffles:
            with_script = replace(options, own_model=ScriptModel(script))
            models = _fit(examined, file, data, with_script, command.names_its_code)
            # One fit may well learn nothing, as a lasso does in a study without signal.
            kept = models.tables.get("predictions")
            if (
                kept is not None
                and len(kept)
                and kept.groupby(["analysis", "fit"])["score"].nunique().max() < 2
            ):
                raise script.failure(f"{CONSTANT}, in every fit.")
            return models
        records, trial = probe(script, data, options.shuffles, options.jobs)
    review.results = review_results(review.project, [records], review.findings, trial)
    # Without a refit, starting the workers would take longer than the few fits that are left.
    return _fit(examined, file, data, options if trial.doubt else replace(options, jobs=1))


def _fit(
    examined: Examined, file: Path, data: Validated, options: RunOptions, cached: bool = False
) -> ModelResults:
    from cohort_audit.pipeline.run.analyses import choose_analyses, run_analyses

    findings, config = examined.review.findings, examined.review.project.config
    with open_warehouse(file) as warehouse:
        data = with_results(warehouse, data, examined.review.results)
    try:
        audit = run_analyses(
            data,
            config.model,
            config.analyses,
            choose_analyses(config, options.only, options.everything),
            own_model=options.own_model,
            cached=cached,
            quick=options.quick,
            jobs=options.jobs,
            scheduler=options.scheduler,
        )
    except LeakError as error:
        findings.record(leak, [Finding(None, None, str(error))])
        return ModelResults()
    if len(audit.fits):
        findings.record(leak, [Checked(None)])
    return from_audit(audit, data, options.quick)
