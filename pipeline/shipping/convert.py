"""From a fitted scikit-learn pipeline to the steps and the scorer of a model file."""

import json
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier

from cohort_audit.audits.models import transforms
from cohort_audit.pipeline.shipping import scorers, steps
from cohort_audit.registry.sources import scratch_folder


def stored_step(fitted: Any, width: int) -> steps.Step:
    match getattr(fitted, "func", fitted):
        case transforms.ranks:
            return steps.Ranks()
        case transforms.log_shares:
            return steps.Log10(offset=transforms.PSEUDO_SHARE)
        case transforms.centred:
            return steps.Centre()
        case transforms.missing_as_zero:
            return steps.Fill(missing=np.zeros(width))
        case transforms.MeanForMissing():
            return steps.Fill(missing=fitted.mean_)
        case transforms.Standardised():
            return steps.Standardise(mean=fitted.mean_, scale=fitted.scale_)
        case transforms.StandardisedByStudy():
            return steps.StandardiseInTable()
    raise TypeError(f"a model file has no step for {fitted!r}")


def stored_scorer(fitted: Any) -> scorers.Scorer:
    if not isinstance(fitted, VotingClassifier):
        return _member(fitted)
    members = [_member(member) for member in fitted.estimators_]
    return scorers.Vote(members=members, weights=np.array(fitted.weights or [1] * len(members), dtype=float))


def _member(fitted: Any) -> scorers.Member:
    if isinstance(fitted, RandomForestClassifier | ExtraTreesClassifier):
        return scorers.Forest(trees=[_tree(member.tree_) for member in fitted.estimators_])
    if hasattr(fitted, "save_model"):
        return _boosted(fitted)
    return scorers.Linear(weights=np.ravel(fitted.coef_), intercept=float(np.ravel(fitted.intercept_)[0]))


def _tree(tree: Any) -> scorers.Tree:
    is_split = tree.children_left >= 0
    number = np.argsort(np.r_[np.flatnonzero(is_split), np.flatnonzero(~is_split)])
    return scorers.Tree(
        feature=tree.feature[is_split],
        cut=tree.threshold[is_split],
        below=number[tree.children_left[is_split]],
        above=number[tree.children_right[is_split]],
        leaves=tree.value[~is_split, 0, 1],
    )


def _boosted(fitted: Any) -> scorers.Boosted:
    with scratch_folder() as folder:
        path = folder / "model.json"
        fitted.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
    scale, intercept = fitted.get_scale_and_bias()
    trees = [
        scorers.SymmetricTree(
            feature=np.array([split["float_feature_index"] for split in tree["splits"] or []], dtype=int),
            cut=np.array([split["border"] for split in tree["splits"] or []], dtype=np.float32),
            leaves=scale * np.array(tree["leaf_values"], dtype=float),
        )
        for tree in saved["oblivious_trees"]
    ]
    return scorers.Boosted(trees=trees, intercept=float(intercept))
