"""Would a small panel do? Its features and its size are chosen without the study that is scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.transfer import transfer_fit
from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.models.taxa import Ranks, vocabulary_of
from cohort_audit.audits.results import Forest
from cohort_audit.audits.stats.auc import auc, macro
from cohort_audit.audits.wording import against_chance, change, counted, listing
from cohort_audit.audits.writeup import Writeup, beside, estimate, joined


def require_larger_vocabulary(context: Context) -> None:
    size, available = (
        context.settings.panel.size,
        len(vocabulary_of(context.data, context.layout.rows_of(*context.sources))),
    )
    if available <= size:
        raise Unsupported(f"The vocabulary has {available} features, no more than a panel of {size}.")


def reduced_fit(context: Context, full: Fitted) -> Fit:
    """The same fit on the features that it ranked highest."""
    size, fit = context.settings.panel.size, full.fit
    assert isinstance(fit.learner, Estimator)
    return replace(
        fit,
        name=f"{fit.name}/top {size}",
        description=f"{fit.description}, top {size} features",
        features=Ranks(keep=tuple(sorted(full.importance.index[:size]))),
        learner=Estimator(fit.learner.model),
        rank=fit.train,
    )


def run(context: Context, writeup: Writeup) -> Steps:
    candidates = [*(context.sources if len(context.sources) > 1 else []), *context.benchmarks]
    studies = writeup.scorable(context, candidates, "It needs a benchmark or two source studies.")
    require_larger_vocabulary(context)
    outer = {study: replace(transfer_fit(context, study), name=f"{study}/outer") for study in studies}
    inner = {study: _inner_fits(context, study) for study in studies}

    full = yield [*outer.values(), *(fit for fits in inner.values() for fit in fits)]
    reductions = {name: reduced_fit(context, model) for name, model in full.items()}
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

    small, full = ({study: models[fit.name] for study, fit in outer.items()} for models in (small, full))
    _report(context, writeup, chosen, small, full, inner)
    size = context.settings.panel.size
    if nested := sum(bool(fits) for fits in inner.values()):
        writeup.summary.append(
            f"Inner folds chose {size} features for {len(reduced)} of {counted(nested, 'study', 'studies')}."
        )
    if blind := [study for study, fits in inner.items() if not fits]:
        writeup.notes.append(
            f"With no two independent sources for an inner fold, all features are kept for {listing(blind)}."
        )
    writeup.tables["panel_choices"] = choices
    writeup.tables["panel_features"] = pd.concat(
        [_ranking(study, model, size) for study, model in full.items()], ignore_index=True
    )
    writeup.limits = (
        "This shows what selecting features on the sources costs or gains elsewhere; the panel is still "
        "ranked among the whole vocabulary, so it is not a smaller assay."
    )
    writeup.method = (
        f"Models of all features were compared with models of the top {size}, ranked by "
        f"{context.importance_text} on at most {context.settings.panel.shap_rows:,} fitting rows"
    ) + ("; inner folds of whole training studies chose between the two." if nested else ".")


def _inner_fits(context: Context, outer: str) -> list[Fit]:
    layout = context.layout
    sources = layout.studies_in(external_training_rows(context.data, outer))
    sources = [study for study in sources if context.has_both_classes(layout.rows_of(study))]
    count = min(len(sources), context.settings.panel.inner_folds)
    fits = []
    for held in (sources[start::count] for start in range(count)):
        train = external_training_rows(context.data, outer, *held)
        if context.has_both_classes(train):
            fits.append(
                context.external_fit(
                    f"{outer}/inner {', '.join(held)}",
                    outer,
                    f"Inner fold for {outer}",
                    train=train,
                    test=layout.rows_of(*held),
                    serves=(outer,),
                )
            )
    return fits


def _inner_auc(context: Context, fits: list[Fit], models: dict[str, Fitted]) -> float:
    values = []
    for fit in fits:
        study = context.layout.study[fit.test]
        labels, scores = context.labels[fit.test], models[fit.name].scores
        values += [auc(labels[study == code], scores[study == code]) for code in np.unique(study)]
    return float(np.mean(values)) if values else float("nan")


def _report(
    context: Context,
    writeup: Writeup,
    chosen: dict[str, Fitted],
    small: dict[str, Fitted],
    full: dict[str, Fitted],
    inner: dict[str, list[Fit]],
) -> None:
    size = str(context.settings.panel.size)
    versions = {"": chosen, size: small, "all": full}
    aucs = {
        study: {
            variant: context.measure(model.fit.test, models[study].scores)
            for variant, models in versions.items()
        }
        for study, model in chosen.items()
    }
    notes = {study: context.caveats(model.fit) for study, model in chosen.items()}
    for study, model in chosen.items():
        writeup.add(study, "features_chosen", len(model.names), fits=[model.fit, *inner[study]])
    if sources := [study for study in chosen if study in context.sources]:
        aucs["macro"] = {variant: macro([aucs[study][variant] for study in sources]) for variant in versions}
        notes["macro"] = context.caveats(*(chosen[study].fit for study in sources))
        how = "Nested selection" if any(inner[study] for study in sources) else "Keeping all features"
        sentence = f"{how} gives the held-out sources a mean {against_chance(aucs['macro'][''])}"
        writeup.summary.append(beside(sentence, notes["macro"]))
    benchmarks = [study for study in chosen if study in context.benchmarks]
    if len(benchmarks) > 1:
        aucs["all"] = {}
        for variant, models in versions.items():
            picked = {models[study].fit.name: models[study] for study in benchmarks}
            aucs["all"][variant] = context.measure(*gather([model.fit for model in picked.values()], picked))
        caveats = context.caveats(*(chosen[study].fit for study in benchmarks))
        notes["all"] = joined("descriptive: joins the benchmark scores of different fits", caveats)

    estimates = []
    for cohort, measured in aucs.items():
        difference = measured[size].minus(measured["all"])
        own = {"macro": sources, "all": benchmarks}.get(cohort, [cohort])
        fits = {variant: [models[study].fit for study in own] for variant, models in versions.items()}
        for variant in versions:
            writeup.add(cohort, "auc", measured[variant], variant, note=notes[cohort], fits=fits[variant])
        writeup.add(cohort, "auc_change", difference, size, note=notes[cohort], fits=fits[size] + fits["all"])
        name = {"macro": "Mean over sources", "all": "All benchmarks (descriptive)"}.get(cohort, cohort)
        estimates += [
            estimate(f"{name}, {count} features", measured[count], f"{count} features")
            for count in ("all", size)
        ]
        if cohort in benchmarks[:STUDIES_SPELLED_OUT]:
            sentence = (
                f"{name}: AUC {measured[size].value:.2f} with {size} features and "
                f"{measured['all'].value:.2f} with all; the panel's difference is {change(difference)}"
            )
            writeup.summary.append(beside(sentence, notes[cohort]))
    writeup.charts.append(Forest(title=f"AUC with all features and with the top {size}", estimates=estimates))


def _ranking(study: str, model: Fitted, size: int) -> pd.DataFrame:
    importance = model.importance
    rank = np.arange(1, len(importance) + 1)
    return pd.DataFrame(
        {
            "study": study,
            "feature": importance.index,
            "importance": importance.to_numpy(),
            "rank": rank,
            "in_panel": rank <= size,
        }
    )
