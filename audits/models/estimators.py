"""The project's estimator: CatBoost, logistic regression or a random forest."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cohort_audit.audits.evaluation.fit import Arrays, Design
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.contracts.declarations.settings import ModelSettings


@dataclass(frozen=True)
class Estimator:
    model: ModelSettings
    shap_rows: int = 0
    """Above zero, `importance` is the mean absolute SHAP value on at most so many training rows."""

    def __call__(self, design: Design, labels: np.ndarray) -> Arrays:
        if labels.all() or not labels.any() or (design.train == design.train[0]).all():
            return {"scores": np.full(len(design.scored), 0.5), "importance": np.zeros(len(design.names))}
        explained = stream(self.model.seed, "shap").permutation(len(labels))[: self.shap_rows]
        fit = {"catboost": _catboost, "logistic": _logistic, "random_forest": _forest}[self.model.estimator]
        scores, contributions = fit(self.model, design, labels.astype(int), np.sort(explained))
        if contributions is None:
            return {"scores": scores}
        return {"scores": scores, "importance": np.abs(contributions).mean(axis=0)}


def describe(model: ModelSettings) -> str:
    weights = "balanced class weights" if model.balanced else "no class weights"
    return {
        "catboost": f"CatBoost ({model.iterations} iterations, depth {model.depth}, "
        f"learning rate {model.learning_rate:g}",
        "logistic": f"L2 logistic regression (C = {model.c:g}",
        "random_forest": f"a random forest ({model.trees} trees",
    }[model.estimator] + f", {weights}, seed {model.seed})"


Output = tuple[np.ndarray, np.ndarray | None]
"""The scores, and each feature's contribution to the score of each explained training row."""


def _catboost(model: ModelSettings, design: Design, labels: np.ndarray, explained: np.ndarray) -> Output:
    from catboost import CatBoostClassifier, Pool

    def pool(matrix: np.ndarray, label: np.ndarray | None = None) -> Pool:
        # The layout that CatBoost reads without a copy.
        return Pool(np.asfortranarray(matrix, dtype=np.float32), label, thread_count=model.threads)

    booster = CatBoostClassifier(
        iterations=model.iterations,
        depth=model.depth,
        learning_rate=model.learning_rate,
        auto_class_weights="Balanced" if model.balanced else None,
        random_seed=model.seed,
        thread_count=model.threads,
        allow_writing_files=False,
        logging_level="Silent",
    ).fit(pool(design.train, labels))
    scores = booster.predict_proba(pool(design.scored), thread_count=model.threads)[:, 1]
    if not len(explained):
        return scores, None
    rows = pool(design.train[explained], labels[explained])
    return scores, booster.get_feature_importance(rows, type="ShapValues", thread_count=model.threads)[:, :-1]


def fit_logistic(matrix: np.ndarray, labels: np.ndarray, c: float, balanced: bool = True) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(C=c, class_weight="balanced" if balanced else None, max_iter=2000)
    # Only a barely penalised fit of separable classes runs out of steps; its ranking has settled by then.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return regression.fit(matrix, labels)


def _logistic(model: ModelSettings, design: Design, labels: np.ndarray, explained: np.ndarray) -> Output:
    """The SHAP value of a linear model is βⱼ(xⱼ − mean xⱼ)."""
    regression = fit_logistic(design.train, labels, model.c, model.balanced)
    shap = (design.train[explained] - design.train.mean(axis=0)) * regression.coef_[0]
    return regression.predict_proba(design.scored)[:, 1], shap if len(explained) else None


def _forest(model: ModelSettings, design: Design, labels: np.ndarray, explained: np.ndarray) -> Output:
    """In place of SHAP, each step down a row's path credits the change in case share to the split feature."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        model.trees, class_weight="balanced" if model.balanced else None, random_state=model.seed
    ).fit(design.train, labels)
    scores = forest.predict_proba(design.scored)[:, 1]
    if not len(explained):
        return scores, None
    rows = design.train[explained].astype(np.float32)
    contributions = np.zeros(rows.shape)
    for tree in (member.tree_ for member in forest.estimators_):
        parents = np.flatnonzero(tree.children_left >= 0)
        children = np.r_[tree.children_left[parents], tree.children_right[parents]]
        parents = np.tile(parents, 2)
        change = tree.value[children, 0, 1] - tree.value[parents, 0, 1]
        steps = sparse.csr_array(
            (change, (children, tree.feature[parents])), (tree.node_count, rows.shape[1])
        )
        contributions += (tree.decision_path(rows) @ steps).toarray()
    return scores, contributions / model.trees
