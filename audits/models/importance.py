"""How much each feature moves a fitted model's scores."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier
from sklearn.pipeline import Pipeline

from cohort_audit.audits.models.routing import call


def importance(model: Any, X: pd.DataFrame, y: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """For each column of the training frame, measured on `rows` of it; None if the model cannot tell."""
    if isinstance(model, Pipeline):
        return _through_steps(model, X, y, rows)
    if isinstance(model, VotingClassifier):
        parts = [importance(member, X, y, rows) for member in model.estimators_]
        shares = [part / (part.sum() or 1) for part in parts if part is not None]
        return np.mean(shares, axis=0) if len(shares) == len(parts) else None
    if hasattr(model, "best_estimator_"):
        return importance(model.best_estimator_, X, y, rows)
    values = X.to_numpy()
    if hasattr(model, "get_feature_importance"):
        from catboost import Pool

        pool = Pool(values[rows], y[rows], feature_names=model.feature_names_, thread_count=1)
        contributions = model.get_feature_importance(pool, type="ShapValues", thread_count=1)[:, :-1]
    elif isinstance(model, RandomForestClassifier | ExtraTreesClassifier):
        contributions = _path_contributions(model, values[rows].astype(np.float32))
    elif hasattr(model, "coef_"):
        contributions = (values[rows] - values.mean(axis=0)) * np.ravel(model.coef_)  # its SHAP values
    else:
        return getattr(model, "feature_importances_", None)
    return np.abs(contributions).mean(axis=0)


def _through_steps(model: Pipeline, X: pd.DataFrame, y: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """Only where the last step sees features under their own names, as it does not after a PCA."""
    if len(model) == 1:
        return importance(model[-1], X, y, rows)
    try:
        names = pd.Index(model[:-1].get_feature_names_out(X.columns))
    except AttributeError:
        return None
    if not names.is_unique or not names.isin(X.columns).all():
        return None
    seen = pd.DataFrame(np.asarray(call(model[:-1], "transform", X)), X.index, names)
    found = importance(model[-1], seen, y, rows)
    return None if found is None else pd.Series(found, names).reindex(X.columns, fill_value=0).to_numpy()


def _path_contributions(forest: Any, rows: np.ndarray) -> np.ndarray:
    """In place of SHAP, each step down a row's path credits the change in case share to the split feature."""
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
    return contributions / len(forest.estimators_)
