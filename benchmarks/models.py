"""The default model beside other recipes, on the same splits of the public data sets.

    COHORT_AUDIT_DATA=FOLDER python -m benchmarks.models

Each figure is a mean AUC: over studies left out in turn, over benchmarks, or over the folds of one study.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import cohort_audit
from benchmarks.cost import data_folder
from cohort_audit.audits.evaluation.guard import Guard, fit_model, without_labels
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.validated import Validated
from tests.audits.simulated import context_of

EXAMPLES = Path(__file__).parents[1] / "examples"
# The model, and the cap on features.
RECIPES = {
    "default": (ModelSettings(), None),
    "ranks of 139, CatBoost": (ModelSettings(estimator="catboost", transform="rank"), 139),
    "all, CatBoost": (ModelSettings(estimator="catboost", transform="none"), None),
    "log, lasso": (ModelSettings(estimator="lasso", transform="log"), None),
    "log, ridge": (ModelSettings(estimator="logistic", transform="log", c=0.01), None),
    "all, random forest": (ModelSettings(estimator="random_forest", transform="none"), None),
}
# The example, and how it is split.
SETS = {
    "cancer": ("colorectal-cancer", "loso"),
    "periodontitis": ("periodontitis", "loso"),
    "arthritis": ("arthritis", "transfer"),
    "Mumbai": ("oral-diabetes", "transfer"),
}


def mean_auc(data: Validated, split: str, model: ModelSettings, cap: int | None) -> tuple[float, float]:
    """With the seconds of processor time that the fits took."""
    data = replace(data, max_features=cap)
    context, guard, start = context_of(data, model), Guard(data), time.process_time()
    aucs = []
    for study in context.sources if split == "loso" else context.benchmarks:
        fit = context.external_fit(study, study, "")
        job = guard.admit(split, fit)
        fitted = guard.release(split, fit, job, fit_model(job, without_labels(data)))
        aucs.append(auc(context.labels[fit.test], fitted.scores))
    return float(np.mean(aucs)), time.process_time() - start


def main() -> None:
    loaded = {
        name: (cohort_audit.load(EXAMPLES / folder, mirrors=[data_folder()]).validated()._data, split)
        for name, (folder, split) in SETS.items()
    }
    cells = [(recipe, name) for recipe in RECIPES for name in SETS]
    found = Parallel(-1)(delayed(mean_auc)(*loaded[name], *RECIPES[recipe]) for recipe, name in cells)
    table = pd.DataFrame(found, pd.MultiIndex.from_tuples(cells), ["AUC", "seconds"]).unstack(sort=False)
    print(table.round(3).to_string())
    seeds = Parallel(-1)(
        delayed(mean_auc)(*loaded["Mumbai"], ModelSettings(seed=seed), None) for seed in range(1, 6)
    )
    print("Mumbai by default, seeds 1 to 5:", ", ".join(f"{value:.3f}" for value, _ in seeds))


if __name__ == "__main__":
    main()
