"""From a warehouse that passed its gate to model results: by the project's model, or by a script."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cohort_audit.contracts.errors import LeakError
from cohort_audit.contracts.findings import Checked, Finding
from cohort_audit.contracts.review import Review
from cohort_audit.contracts.rules.independence import leak
from cohort_audit.contracts.rules.results import review_results
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.examine import Examined, GivenResult
from cohort_audit.pipeline.run.model_results import ModelResults, Part, from_audits
from cohort_audit.pipeline.scripts.command import Command
from cohort_audit.pipeline.scripts.processes import open_processes
from cohort_audit.registry.warehouse.reading import open_warehouse
from cohort_audit.registry.warehouse.validated import read_fittable, read_validated, with_results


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
    contrast: str | None = None


def analyse(examined: Examined, file: Path, options: RunOptions, command: Command | None) -> ModelResults:
    # Imported here, since `check` needs no estimator.
    from cohort_audit.audits.models.script import ScriptModel
    from cohort_audit.pipeline.scripts.probing import probe
    from cohort_audit.pipeline.scripts.script import CONSTANT, Script

    if command is None:
        return _fit(examined, file, options)
    review = examined.review
    with open_processes() as processes:
        script = Script(command, processes, review.project.config.model.seed)
        if not options.shuffles:
            scripted = replace(options, own_model=ScriptModel(script))
            models = _fit(examined, file, scripted, command.names_its_code)
            # One fit may well learn nothing, as a lasso does in a study without signal.
            kept = models.tables.get("predictions")
            if kept is not None and kept.groupby(["analysis", "fit"])["score"].nunique().max() < 2:
                raise script.failure(f"{CONSTANT}, in every fit.")
            return models
        contrast = review.project.config.contrast(options.contrast).name
        with open_warehouse(file) as warehouse:
            data = read_fittable(warehouse, review.project.records, contrast)
        records, trial = probe(script, data, options.shuffles, options.jobs)
    records = replace(records, config=records.config.model_copy(update={"contrast": options.contrast}))
    review.results = review_results(review.project, [records], review.findings, trial)
    # Without a refit, starting the workers would take longer than the few fits that are left.
    return _fit(examined, file, options if trial.doubt else replace(options, jobs=1))


def _to_analyse(
    review: Review, file: Path, contrast: str, names: Sequence[str]
) -> Iterator[tuple[Validated, list[str]]]:
    """Only `specificity` is given the groups that the contrast leaves out."""
    records, results = review.project.records, [one for one in review.results if one.contrast == contrast]
    barred = {"specificity", "review"} if review.results and not results else {"specificity"}
    with open_warehouse(file) as warehouse:
        data = with_results(warehouse, read_fittable(warehouse, records, contrast), results)
        yield data, [name for name in names if name not in barred]
        if "specificity" in names and data.left_out and len(data.samples):
            yield read_validated(warehouse, records, "has_profile", contrast), ["specificity"]


def _fit(examined: Examined, file: Path, options: RunOptions, cached: bool = False) -> ModelResults:
    from cohort_audit.pipeline.run.analyses import choose_analyses, run_analyses

    findings, config = examined.review.findings, examined.review.project.config
    contrasts = config.comparisons if options.contrast is None else [config.contrast(options.contrast)]
    chosen = choose_analyses(config, options.only, options.everything)
    how = {name: getattr(options, name) for name in ("own_model", "quick", "jobs", "scheduler")}
    try:
        parts = [
            Part(
                one.name, data, run_analyses(data, config.model, config.analyses, names, cached=cached, **how)
            )
            for one in contrasts
            for data, names in list(_to_analyse(examined.review, file, one.name, chosen))
        ]
    except LeakError as error:
        findings.record(leak, [Finding(None, None, str(error))])
        return ModelResults()
    if any(len(part.audit.fits) for part in parts):
        findings.record(leak, [Checked(None)])
    return from_audits(parts, options.quick, len(config.comparisons) // len(contrasts))
