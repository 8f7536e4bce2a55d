"""How much of a benchmark's AUC, and of the panel's edge, is the luck of one seed and one subsample?"""

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.panel import reduced_fit, require_larger_vocabulary
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.splits import external_training_rows, take_units
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.results import Estimate, Forest
from cohort_audit.audits.stats.auc import auc
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.audits.wording import counted, listing
from cohort_audit.audits.writeup import Writeup, beside, joined

NOT_A_CONFIDENCE_INTERVAL = "mean and 2.5th to 97.5th percentiles over seeds, not a confidence interval"


def run(context: Context, writeup: Writeup) -> Steps:
    benchmarks = writeup.benchmarks(context)
    require_larger_vocabulary(context)
    settings, size = context.settings.seeds, str(context.settings.panel.size)
    fits = {
        study: [_seeded_fit(context, study, index) for index in range(settings.seeds)] for study in benchmarks
    }
    full = yield [fit for runs in fits.values() for fit in runs]
    reductions = {name: reduced_fit(context, model) for name, model in full.items()}
    small = yield list(reductions.values())

    estimates, tables = [], []
    for study, runs in fits.items():
        labels, caveats = context.labels[runs[0].test], context.caveats(*runs)
        everything = np.array([auc(labels, full[fit.name].scores) for fit in runs])
        reduced = [reductions[fit.name] for fit in runs]
        panel = np.array([auc(labels, small[fit.name].scores) for fit in reduced])
        for variant, values, own in (("", everything, runs), (size, panel, reduced)):
            low, high = np.percentile(values, [2.5, 97.5]).tolist()
            note = joined(NOT_A_CONFIDENCE_INTERVAL, caveats)
            writeup.add(
                study, "auc", values.mean(), variant, interval=(low, high), n=len(runs), note=note, fits=own
            )
            if len(runs) > 1:
                writeup.add(study, "auc_sd", values.std(ddof=1), variant, n=len(runs), note=caveats, fits=own)
            group = f"{variant or 'all'} features"
            estimates.append(
                Estimate(label=f"{study}, {group}", value=values.mean(), low=low, high=high, group=group)
            )
        wins = int(np.sum(panel > everything))
        writeup.add(study, "wins", wins, size, n=len(runs), note=caveats, fits=runs + reduced)
        sentence = (
            f"{study}: AUC {everything.min():.2f} to {everything.max():.2f} with all features (mean "
            f"{everything.mean():.2f}); {size} features average {panel.mean():.2f} and win {wins} of "
            f"{len(runs)}"
        )
        writeup.summary.append(beside(sentence, caveats))
        tables.append(
            pd.DataFrame(
                {
                    "study": study,
                    "seed": np.arange(1, len(runs) + 1),
                    "auc_all": everything,
                    "auc_panel": panel,
                }
            )
        )
    writeup.tables["seed_runs"] = pd.concat(tables, ignore_index=True)
    writeup.charts.append(
        Forest(title="Mean AUC, and its 2.5th to 97.5th percentiles over seeds", estimates=estimates)
    )
    writeup.limits = (
        "This shows how far the algorithm and the subsample move the AUC on the same samples; the runs are "
        "not replications, and their spread is not a confidence interval."
    )
    uncut = [
        s for s, runs in fits.items() if len(runs[0].train) == len(external_training_rows(context.data, s))
    ]
    if uncut:
        same = ", and logistic regression is the same under every seed" * (
            context.model.estimator == "logistic"
        )
        writeup.notes.append(
            f"No training study has over {settings.rows:,} rows for {listing(uncut)}, so none was cut{same}."
        )
    cut = f", with the largest training study cut to at most {settings.rows:,} rows of whole units"
    writeup.method = (
        f"Under each of {counted(settings.seeds, 'seed')}, models of all and of the top {size} features were "
        f"scored on each benchmark{cut * (len(uncut) < len(fits))}."
    )


def _seeded_fit(context: Context, study: str, index: int) -> Fit:
    train = external_training_rows(context.data, study)
    codes = context.layout.study[train]
    largest = np.bincount(codes).argmax()
    rng = stream(context.model.seed, "seeds", index)
    kept = take_units(context.data, train[codes == largest], context.settings.seeds.rows, rng)
    model = context.model.model_copy(update={"seed": context.model.seed + index})
    return context.external_fit(
        f"{study}/seed {index + 1}",
        study,
        f"Sources independent of {study}, with {len(kept):,} rows of {context.layout.ids[largest]}",
        train=np.union1d(train[codes != largest], kept),
        learner=Estimator(model, context.settings.panel.shap_rows),
    )
