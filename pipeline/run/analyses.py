"""The stage between validated data and the reports."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.catalogue import ANALYSES, NAMES, Analysis
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.guard import Guard, without_labels
from cohort_audit.audits.evaluation.verdicts import Question, judge
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.audits.models.script import ScriptModel
from cohort_audit.audits.results import Section, Tables, Verdict
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.messages import suggestion
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.fit_cache import FitCache
from cohort_audit.pipeline.run.scheduler import run_together
from cohort_audit.pipeline.run.workers import open_workers

QUICK_NOTE = "Quick run: fewer repeats than the project's settings ask for."


@dataclass(frozen=True, eq=False)
class Audit:
    sections: list[Section]
    questions: list[Question]
    fits: pd.DataFrame
    """analysis, fit, scope, scored, left_out, description, saw_scored"""
    fit_members: pd.DataFrame
    """analysis, fit, purpose, member_set"""
    member_sets: dict[str, np.ndarray]
    """Row positions in `Validated.samples`, each distinct set once."""
    predictions: pd.DataFrame
    """analysis, fit, row, score"""
    tables: Tables

    @property
    def verdicts(self) -> list[Verdict]:
        """Of these questions alone."""
        return judge(self.questions)


def choose_analyses(config: ProjectFile, only: Collection[str] | None, everything: bool = False) -> list[str]:
    """`only`, or else the project's choice with whatever it configures or claims."""
    traits, run = KINDS[config.features.kind].traits, config.analyses.run
    suited = [analysis for analysis in ANALYSES if analysis.needs in {None, *traits}]
    if only is not None:
        _require_known(only, "--only")
        if not any(analysis.name in only for analysis in suited):
            names = ", ".join(analysis.name for analysis in suited)
            raise InputError(
                f'--only {",".join(only)}: for kind = "{config.features.kind}", choose from {names}.'
            )
        if "specificity" in only and not config.contrasts:
            raise InputError("--only specificity: it needs [[contrasts]] that leave a group out.")
        return [name for name in NAMES if name in only]
    unasked = {
        "probe",
        *([] if config.results else ["review"]),
        *([] if config.contrasts else ["specificity"]),
    }
    suited = [analysis for analysis in suited if analysis.name not in unasked]
    if everything or run == "all":
        return [analysis.name for analysis in suited]
    wanted = {claim.metric.partition("/")[0] for claim in config.claims} - {"probe"}
    if config.results:
        wanted.add("review")
    if run == "core":
        wanted |= {analysis.name for analysis in suited if analysis.core} | config.analyses.model_fields_set
    else:
        _require_known(run, "audit.toml: analyses.run")
        wanted |= set(run)
    return [name for name in NAMES if name in wanted]


def _require_known(names: Collection[str], where: str) -> None:
    for name in names:
        if name not in NAMES:
            raise InputError(
                f'{where}: there is no analysis "{name}". {suggestion(name, NAMES)} All: {", ".join(NAMES)}.'
            )


def run_analyses(
    data: Validated,
    model: ModelSettings,
    settings: AnalysisSettings,
    names: Collection[str],
    *,
    own_model: Any = None,
    cached: bool = False,
    quick: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Audit:
    """Raises LeakError if the guard refuses a fit. The fits of `own_model` are kept only if `cached`."""
    kind, unlabelled = KINDS[data.kind], without_labels(data)
    guard, cache = Guard(data), FitCache(unlabelled, on_disk=cached or own_model is None)
    recipe = Recipe(model, kind, own_model)
    context = Context(data, recipe, settings.quickened() if quick else settings, cache.remember)
    chosen = [analysis for analysis in ANALYSES if analysis.name in names]
    written: dict[str, Writeup] = {}
    skipped: dict[str, str] = {}

    def steps(analysis: Analysis) -> Steps[None]:
        writeup = Writeup(analysis.name, analysis.title, notes=[QUICK_NOTE] if quick else [])
        try:
            if analysis.needs not in {None, *kind.traits}:
                raise Unsupported(f"It needs {analysis.needs}, and the project has {kind.title}.")
            if data.samples.empty and analysis.name != "review":  # scores need no profile
                raise Unsupported("No validated sample has both a label and a profile.")
            yield from analysis.run(context, writeup)
            written[analysis.name] = writeup
        except Unsupported as reason:
            skipped[analysis.name] = str(reason)

    with open_workers(unlabelled, jobs, scheduler, isinstance(own_model, ScriptModel)) as compute:
        run_together({analysis.name: steps(analysis) for analysis in chosen}, guard, cache, compute)
    writeups = [written[analysis.name] for analysis in chosen if analysis.name in written]
    withheld = [study for study, facts in data.studies.items() if facts.spoiled_by]
    tables = {name: table for writeup in writeups for name, table in writeup.tables.items()}
    tables["metric_fits"] = pd.DataFrame(
        sorted(row for writeup in writeups for row in writeup.metric_fits),
        columns=["analysis", "cohort", "metric", "variant", "fit"],
        dtype="str",
    )
    return Audit(
        sections=[
            written[one.name].section(withheld)
            if one.name in written
            else Section(analysis=one.name, title=one.title, skipped=skipped[one.name])
            for one in chosen
        ],
        questions=[question for writeup in writeups for question in writeup.questions],
        fits=guard.fits(),
        fit_members=guard.fit_members(),
        member_sets=dict(sorted(guard.member_sets.items())),
        predictions=guard.predictions(),
        tables=dict(sorted(tables.items())),
    )
