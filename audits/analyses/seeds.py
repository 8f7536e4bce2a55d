"""How much of a benchmark's AUC, and of the panel's edge, is the luck of one seed and one subsample?"""

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.panel import reduced_fit, require_importance, require_larger_vocabulary
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import Measured, mean_of
from cohort_audit.audits.evaluation.splits import external_training_rows, take_units
from cohort_audit.audits.models.presets import Recipe
from cohort_audit.audits.results import Estimate, Forest
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.wording import count, listed

NOT_A_CONFIDENCE_INTERVAL = "mean and 2.5th to 97.5th percentiles over seeds, not a confidence interval"
Runs = list[tuple[Measured, Measured]]
"""Under each seed, the AUC of all features and that of the panel."""


def run(context: Context, writeup: Writeup) -> Steps[None]:
    benchmarks = writeup.benchmarks(context)
    require_larger_vocabulary(context)
    recipes = [context.recipe.reseeded(context.seed + index) for index in range(context.settings.seeds.seeds)]
    fits = {
        study: [_seeded_fit(context, study, recipe, index) for index, recipe in enumerate(recipes)]
        for study in benchmarks
    }
    full = yield [fit for runs in fits.values() for fit in runs]
    require_importance(full)
    reductions = {
        fit.name: reduced_fit(context, full[fit.name], recipe)
        for runs in fits.values()
        for fit, recipe in zip(runs, recipes, strict=True)
    }
    done = full | (yield list(reductions.values()))

    auc = {name: context.measure(model.predictions) for name, model in done.items()}
    aucs = {
        study: [(auc[fit.name], auc[reductions[fit.name].name]) for fit in runs]
        for study, runs in fits.items()
    }
    uncut = [
        s for s, runs in fits.items() if len(runs[0].train) == len(external_training_rows(context.data, s))
    ]
    _describe(context, writeup, aucs, uncut)


def _seeded_fit(context: Context, study: str, recipe: Recipe, index: int) -> Fit:
    train = external_training_rows(context.data, study)
    codes = context.layout.study[train]
    largest = np.bincount(codes).argmax()
    rng = stream(context.seed, "seeds", index)
    kept = take_units(context.data, train[codes == largest], context.settings.seeds.rows, rng)
    return context.external_fit(
        f"{study}/seed {index + 1}",
        study,
        f"Sources independent of {study}, with {len(kept):,} rows of {context.layout.ids[largest]}",
        train=np.union1d(train[codes != largest], kept),
        estimator=recipe.pipeline(explained=context.settings.panel.shap_rows),
    )


def _describe(context: Context, writeup: Writeup, aucs: dict[str, Runs], uncut: list[str]) -> None:
    settings, size = context.settings.seeds, str(context.settings.panel.size)
    estimates = []
    for study, runs in aucs.items():
        everything, panel = zip(*runs, strict=True)
        estimates += [_spread(writeup, study, "", everything), _spread(writeup, study, size, panel)]
        values, wins = [one.value for one in everything], sum(few.value > one.value for one, few in runs)
        writeup.add(study, "wins", wins, size, of=mean_of([*everything, *panel]), n=len(runs))
        writeup.say(
            f"{study}: AUC {min(values):.2f} to {max(values):.2f} with all features (mean "
            f"{np.mean(values):.2f}); {size} features average {estimates[-1].value:.2f} and win {wins} of "
            f"{len(runs)}",
            everything[0],
        )
    records = [
        (study, seed, one.value, few.value)
        for study, runs in aucs.items()
        for seed, (one, few) in enumerate(runs, 1)
    ]
    writeup.tables["seed_runs"] = pd.DataFrame(records, columns=["study", "seed", "auc_all", "auc_panel"])
    writeup.charts.append(
        Forest(title="Mean AUC, and its 2.5th to 97.5th percentiles over seeds", estimates=estimates)
    )
    writeup.limits = (
        "This shows how far the algorithm and the subsample move the AUC on the same samples; the runs are "
        "not replications, and their spread is not a confidence interval."
    )
    if uncut:
        note = f"No training study has over {settings.rows:,} rows for {listed(uncut)}, so none was cut"
        if context.recipe.settings.estimator == "logistic" and context.recipe.own is None:
            note += ", and logistic regression is the same under every seed"
        writeup.notes.append(f"{note}.")
    cut = f", with the largest training study cut to at most {settings.rows:,} rows of whole units"
    writeup.method = (
        f"Under each of {count(settings.seeds, 'seed')}, models of all and of the top {size} features were "
        f"scored on each benchmark{cut if len(uncut) < len(aucs) else ''}."
    )


def _spread(writeup: Writeup, study: str, variant: str, runs: tuple[Measured, ...]) -> Estimate:
    values, mean = np.array([run.value for run in runs]), mean_of(runs)
    low, high = writeup.add_range(study, "auc", values, variant, of=mean, remark=NOT_A_CONFIDENCE_INTERVAL)
    if len(runs) > 1:
        writeup.add(study, "auc_sd", float(np.std(values, ddof=1)), variant, of=mean, n=len(runs))
    group = f"{variant or 'all'} features"
    return Estimate(label=f"{study}, {group}", value=mean.value, low=low, high=high, group=group)
