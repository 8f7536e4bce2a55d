"""Fits the project's model on all its sources, and gathers what the model file holds."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.guard import Guard, fitted_pipeline, score, without_labels
from cohort_audit.audits.evaluation.layout import NO_ROWS
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.stats.thresholds import youden_threshold
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.site.judge import apparent_sites, screened_as
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.pipeline.protocol import ledger
from cohort_audit.pipeline.run.checked import checked_project
from cohort_audit.pipeline.run.examine import Examined
from cohort_audit.pipeline.run.fit_cache import FitCache
from cohort_audit.pipeline.run.scheduler import run_together
from cohort_audit.pipeline.run.workers import open_workers
from cohort_audit.pipeline.shipping import accessions
from cohort_audit.pipeline.shipping.calibration import calibrate
from cohort_audit.pipeline.shipping.convert import stored_scorer, stored_step
from cohort_audit.pipeline.shipping.distance import familiar
from cohort_audit.pipeline.shipping.file import NO_SCRIPTS
from cohort_audit.pipeline.shipping.model import Eligibility, Features, Model
from cohort_audit.pipeline.shipping.provenance import last_verdicts, make_card
from cohort_audit.pipeline.shipping.scorers import Forest
from cohort_audit.pipeline.shipping.steps import transformed
from cohort_audit.pipeline.shipping.table import genera_of_ids
from cohort_audit.registry import cache
from cohort_audit.registry.warehouse.validated import read_fittable

_ANALYSIS = "train"
_ROUNDING = 1e-9
Sources = list[tuple[StudyState, list[str]]]
"""Each source study, with its training samples."""


def train(project: Path, out: Path | None, mirrors: Sequence[Path], jobs: int, contrast: str | None) -> Model:
    """Raises ContractError unless every contract holds."""
    with checked_project(project, mirrors) as (examined, warehouse):
        if examined.script:
            raise InputError(f"The frozen model is `{examined.script['name']}`. {NO_SCRIPTS}")
        compared = examined.declared.config.contrast(contrast)
        data = read_fittable(warehouse, examined.review.project.records, compared.name)
    state = examined.review.project
    verdicts = last_verdicts(examined, out or examined.declared.root, compared.name)
    context = Context(data, Recipe(state.config.model, state.kind), state.config.analyses)
    pipeline, out_of_fold = _fit(context, jobs)
    samples = Samples(data, out_of_fold.rows)
    sources = [
        (state.studies[study.index[0][0]], list(study.index.get_level_values("sample")))
        for study in samples.by_study()
    ]

    names, logged = pipeline[0].names_, pipeline[0].logged and not state.kind.traits
    steps = [stored_step(step, len(names)) for _, step in pipeline.steps[1:-1]]
    scorer = stored_scorer(pipeline[-1].estimator_)
    by_study = [study.values(names, logged).to_numpy() for study in samples.by_study()]
    values, inputs = np.vstack(by_study), np.vstack([transformed(steps, own) for own in by_study])
    # Should a later scikit-learn or CatBoost keep its trees otherwise, no wrong file may come of it.
    if not np.allclose(scorer.probabilities(inputs), score(pipeline, samples), rtol=0, atol=_ROUNDING):
        raise InputError(
            "The model's file would not give the fitted model's scores, so none is written. Install the "
            "versions of scikit-learn and CatBoost in cohort-audit's constraints.txt, and report this."
        )

    labels = context.labels[out_of_fold.rows]
    margin = 0.5 / len(scorer.trees) if isinstance(scorer, Forest) else 0.0
    calibration = calibrate(labels, out_of_fold.scores, margin)
    calibrated = calibration.apply(out_of_fold.scores)
    threshold = float(np.nan_to_num(youden_threshold(labels, calibrated), nan=0.5))
    digests = (accessions.of_training_sample(study, sample) for study, own in sources for sample in own)
    model = Model(
        card=make_card(examined, compared, samples, verdicts, labels, calibrated >= threshold),
        threshold=threshold,
        calibration=calibration,
        eligibility=_eligibility(state, sources),
        features=_features(state, sources, names, values, logged),
        steps=steps,
        scorer=scorer,
        familiar=familiar(values, inputs, "abundances" in state.kind.traits),
        accessions=sorted(set().union(*digests)),
    )
    _record_looks(examined, sources)
    cache.prune()
    return model


def _fit(context: Context, jobs: int) -> tuple[Any, Predictions]:
    """The model of all sources, and the out-of-fold scores of `pooled`, which a run has left in the cache."""
    try:
        folds = context.pooled_fits()
    except Unsupported as reason:
        raise InputError(f'No model can be trained. {reason} Add a study with role = "source".') from reason
    whole = Fit(
        name="all",
        description="All source studies",
        scope="external",
        train=context.layout.rows_of(*context.sources),
        test=NO_ROWS,
        estimator=context.recipe.pipeline(),
    )
    guard, unlabelled = Guard(context.data), without_labels(context.data)
    done = {}

    def cross_validate() -> Steps[None]:
        done.update((yield folds))

    with open_workers(unlabelled, jobs, None) as compute:
        run_together({_ANALYSIS: cross_validate()}, guard, FitCache(unlabelled), compute)
        pipeline = fitted_pipeline(guard.admit(_ANALYSIS, whole), unlabelled)
    if pipeline[-1].estimator_ is None:
        raise InputError(
            "No model can be trained: the source samples do not differ in any feature of the vocabulary. "
            "Look at the `feature_names` view, and at [features] in audit.toml."
        )
    return pipeline, gather(folds, done)


def _sites(sources: Sources) -> set[str]:
    """Those that the samples are declared to come from or, where nothing is declared, a tenth look like."""
    declared: set[str] = set()
    apparent: Counter[str] = Counter()
    for study, samples in sources:
        sites = {sample: screened_as(study.specimen(sample)) for sample in samples}
        declared.update(filter(None, sites.values()))
        if undeclared := [sample for sample in samples if not sites[sample]]:
            apparent.update(apparent_sites(study.profiles(undeclared)).dropna())
    total = sum(len(samples) for _, samples in sources)
    return declared | {site for site, number in apparent.items() if number >= total / 10}


def _eligibility(state: ProjectState, sources: Sources) -> Eligibility:
    stated = state.config.eligibility
    # A stated site is the user's word, but stomach samples are `gut` and may well look oral.
    sites = {stated.site, *_sites(sources)} if "abundances" in state.kind.traits else ()
    return Eligibility.model_validate({"min_reads": stated.min_reads, "sites": sorted(filter(None, sites))})


def _features(
    state: ProjectState, sources: Sources, names: tuple[str, ...], values: np.ndarray, logged: bool
) -> Features:
    settings = state.config.features
    tables = [study.records.profiles for study, _ in sources if study.records.profiles]
    genera: dict[str, str] = {}
    if "abundances" in state.kind.traits and settings.rank == "feature":
        for table in tables:
            genera = genera_of_ids(table) | genera
    present = values > 0 if state.kind.sparse else ~np.isnan(values)
    return Features(
        kind=settings.kind,
        rank=settings.rank,
        names=list(names),
        prevalence=present.mean(axis=0),
        agreed=sorted(tables[0].agreed),
        genera={name: genera[name] for name in names if name in genera},
        unnamed=settings.unnamed,
        logged=logged,
    )


def _record_looks(examined: Examined, sources: Sources) -> None:
    """A study that a shipped model learned from can never again pass for an untouched benchmark."""
    project, frozen = examined.review.project, examined.lock is not None
    looks = [
        ledger.new_look(
            study, ledger.content_of(study, project), examined.protocol_id, frozen, examined.ledger
        )
        for study, _ in sources
    ]
    try:
        ledger.append_looks(examined.declared.root, list(filter(None, looks)))
    except OSError as error:
        print(f"{ledger.LEDGER_FILE} cannot be written ({error.strerror}).", file=sys.stderr)
