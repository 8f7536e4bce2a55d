"""The project's model in words. It imports no estimator, so that reports are quick to draw."""

from cohort_audit.contracts.declarations.base import Transform
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.kinds import FeatureKind

MOST_VARIABLE = 1000


def transform_of(model: ModelSettings, kind: FeatureKind, prepares_itself: bool = False) -> Transform:
    """A user's pipeline has its own steps, and is given the values as they are."""
    if model.transform:
        return model.transform
    if prepares_itself:
        return "none"
    return "rank" if kind.sparse and model.estimator in ("catboost", "logistic", "random_forest") else "log"


def describe_features(transform: Transform, kind: FeatureKind, fixed: bool, limit: int | None) -> str:
    if fixed:
        chosen = "a fixed vocabulary"
    elif not kind.sparse:
        chosen = f"the {limit or MOST_VARIABLE:,} most variable features of its training rows, at most"
    elif limit:
        chosen = f"the {limit:,} most prevalent features of its training rows, at most"
    else:
        chosen = "the features that 2% or more of its training samples have"
    if "abundances" in kind.traits:
        logs, scaled = "log10(share + 0.00001)", "standardised on the training rows"
    else:
        logs, scaled = "logarithms", "standardised within each study"
    words = {
        "rank": "within-sample ranks",
        "log": f"{logs}, {scaled}",
        "clr": f"centred log-ratios, {scaled}",
        "none": "shares" if "abundances" in kind.traits else "they were",
    }
    return f"Each model took {chosen}, as {words[transform]}."


def describe_estimator(model: ModelSettings) -> str:
    weights = "balanced class weights" if model.balanced else "no class weights"
    name, settings = {
        "ensemble": (
            "the mean of ridge logistic regression, extra trees (Geurts et al. 2006) and CatBoost "
            "(Prokhorenkova et al. 2018)",
            "C = 0.01, 300 trees each",
        ),
        "lasso": ("L1 logistic regression", "the penalty chosen in inner folds"),
        "catboost": (
            "CatBoost",
            f"{model.iterations} iterations, depth {model.depth}, learning rate {model.learning_rate:g}",
        ),
        "logistic": ("L2 logistic regression", f"C = {model.c:g}"),
        "random_forest": ("a random forest", f"{model.trees} trees"),
    }[model.estimator]
    return f"{name}, with {settings}, {weights} and seed {model.seed}"
