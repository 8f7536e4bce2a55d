"""Would a small panel do? Its features and its size are chosen without the study that is scored."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import JOINED, Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.pairs import mean_over_studies
from cohort_audit.audits.evaluation.predictions import join
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, estimate, figure
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count, listed

Versions = dict[str, dict[str, Fitted]]
"""By variant (the chosen model, the panel's size, `all`), then by scored study."""


def require_larger_vocabulary(context: Context) -> None:
    size, available = context.settings.panel.size, len(context.vocabulary(context.source_rows))
    if available <= size:
        raise Unsupported(f"The vocabulary has {available} features, no more than a panel of {size}.")


def require_importance(models: Mapping[str, Fitted]) -> None:
    if any(model.importance.isna().any() for model in models.values()):
        raise Unsupported(
            "It ranks features by importance, and the model has no `coef_` or `feature_importances_` for "
            "them."
        )


def reduced_fit(context: Context, full: Fitted, recipe: Recipe) -> Fit:
    """The same fit on the features that it ranked highest."""
    size, fit = context.settings.panel.size, full.fit
    return replace(
        fit,
        name=f"{fit.name}/top {size}",
        description=f"{fit.description}, top {size} features",
        estimator=recipe.pipeline(keep=tuple(sorted(full.importance.index[:size]))),
        rank=fit.train,
    )


def run(context: Context, writeup: Writeup) -> Steps[None]:
    candidates = [*(context.sources if len(context.sources) > 1 else []), *context.benchmarks]
    studies = writeup.scorable(context, candidates, "It needs a benchmark or two source studies.")
    require_larger_vocabulary(context)
    outer = {study: replace(context.transfer_fit(study), name=f"{study}/outer") for study in studies}
    inner = {study: _inner_fits(context, study) for study in studies}

    full = yield [*outer.values(), *(fit for fits in inner.values() for fit in fits)]
    require_importance(full)
    reductions = {name: reduced_fit(context, model, context.recipe) for name, model in full.items()}
    done = yield list(reductions.values())
    small = {name: done[fit.name] for name, fit in reductions.items()}

    choices = pd.DataFrame(
        [
            (study, len(fits), _inner_auc(context, fits, small), _inner_auc(context, fits, full))
            for study, fits in inner.items()
        ],
        columns=["study", "inner_folds", "inner_auc_panel", "inner_auc_all"],
    )
    choices["panel_chosen"] = choices["inner_auc_panel"] > choices["inner_auc_all"] + 1e-12  # a tie keeps all
    reduced = set(choices.loc[choices["panel_chosen"], "study"])
    # Asked for again, at no cost, so that the chosen model is on record with the rows that chose it.
    chosen = yield [
        replace(
            (small if study in reduced else full)[fit.name].fit, name=study, rank=fit.train, keep_scores=True
        )
        for study, fit in outer.items()
    ]
    versions = {
        "": chosen,
        str(context.settings.panel.size): {study: small[fit.name] for study, fit in outer.items()},
        "all": {study: full[fit.name] for study, fit in outer.items()},
    }
    _describe_aucs(context, writeup, _measure(context, versions), nested=any(inner.values()))
    _describe_choices(context, writeup, versions, inner, choices)


def _inner_fits(context: Context, outer: str) -> list[Fit]:
    sources = context.two_class(context.layout.studies_in(external_training_rows(context.data, outer)))
    folds = min(len(sources), context.settings.panel.inner_folds)
    estimator, fits = context.recipe.pipeline(explained=context.settings.panel.shap_rows), []
    for held in (sources[start::folds] for start in range(folds)):
        train = external_training_rows(context.data, outer, *held)
        if context.has_both_classes(train):
            name, about = f"{outer}/inner {', '.join(held)}", f"Inner fold for {outer}"
            test = context.layout.rows_of(*held)
            fit = context.external_fit(name, outer, about, train=train, test=test, estimator=estimator)
            fits.append(replace(fit, serves=(outer,)))
    return fits


def _inner_auc(context: Context, fits: list[Fit], models: dict[str, Fitted]) -> float:
    values = []
    for fit in fits:
        study = context.layout.study[fit.test]
        labels, scores = context.labels[fit.test], models[fit.name].scores
        values += [auc(labels[study == code], scores[study == code]) for code in np.unique(study)]
    return float(np.mean(values)) if values else float("nan")


def _measure(context: Context, versions: Versions) -> dict[str, dict[str, Measured]]:
    """By cohort, then by variant."""
    aucs = {
        study: {variant: context.measure(models[study].predictions) for variant, models in versions.items()}
        for study in versions[""]
    }
    sources, benchmarks = (
        [s for s in aucs if s in studies] for studies in (context.sources, context.benchmarks)
    )
    if sources:
        aucs["macro"] = {}
        for variant, models in versions.items():
            scored = {study: models[study].predictions for study in sources}
            own = {study: aucs[study][variant] for study in sources}
            aucs["macro"][variant] = mean_over_studies(context, scored, own)
    if len(benchmarks) > 1:
        aucs["all"] = {
            variant: context.measure(join([models[study].predictions for study in benchmarks]).noting(JOINED))
            for variant, models in versions.items()
        }
    return aucs


def _describe_aucs(
    context: Context, writeup: Writeup, aucs: dict[str, dict[str, Measured]], nested: bool
) -> None:
    size, estimates = str(context.settings.panel.size), []
    if mean := aucs.get("macro", {}).get(""):
        how = "Nested selection" if nested else "Keeping all features"
        writeup.say(f"{how} gives the held-out sources a mean AUC of {figure(mean)}", mean)
    for cohort, measured in aucs.items():
        difference = measured[size].minus(measured["all"])
        for variant, one in measured.items():
            writeup.add(cohort, "auc", one, variant)
        writeup.add(cohort, "auc_change", difference, size)
        name = {"macro": "Mean over sources", "all": "All benchmarks (descriptive)"}.get(cohort, cohort)
        estimates += [
            estimate(f"{name}, {kept} features", measured[kept], f"{kept} features") for kept in ("all", size)
        ]
        if cohort in context.benchmarks[:STUDIES_SPELLED_OUT]:
            writeup.say(
                f"{name}: AUC {measured[size].value:.2f} with {size} features and "
                f"{measured['all'].value:.2f} with all; the panel's difference is {figure(difference)}",
                difference,
            )
    writeup.charts.append(Forest(title=f"AUC with all features and with the top {size}", estimates=estimates))


def _describe_choices(
    context: Context, writeup: Writeup, versions: Versions, inner: dict[str, list[Fit]], choices: pd.DataFrame
) -> None:
    settings, rankings = context.settings.panel, []
    for study, model in versions[""].items():
        writeup.add(
            study, "features_chosen", len(model.names), fits=[study, *(fit.name for fit in inner[study])]
        )
        ranking = versions["all"][study].importance.rename_axis("feature").reset_index(name="importance")
        ranking.insert(0, "study", study)
        rankings.append(ranking.assign(rank=ranking.index + 1, in_panel=ranking.index < settings.size))
    writeup.tables["panel_choices"] = choices
    writeup.tables["panel_features"] = pd.concat(rankings, ignore_index=True)
    if nested := sum(bool(fits) for fits in inner.values()):
        studies = count(nested, "study", "studies")
        writeup.say(
            f"Inner folds chose {settings.size} features for {choices['panel_chosen'].sum()} of {studies}"
        )
    if blind := [study for study, fits in inner.items() if not fits]:
        writeup.notes.append(
            f"With no two independent sources for an inner fold, all features are kept for {listed(blind)}."
        )
    writeup.limits = (
        "This shows what selecting features on the sources costs or gains elsewhere; the panel is still "
        "transformed with the whole vocabulary, so it is not a smaller assay."
    )
    writeup.method = (
        f"Models of all features were compared with models of the top {settings.size}, ranked by "
        f"{context.recipe.importance_text} on at most {settings.shap_rows:,} fitting rows"
    ) + ("; inner folds of whole training studies chose between the two." if nested else ".")
