"""The project's model as a Pipeline: choose features, transform them, classify."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cohort_audit.audits.models import transforms
from cohort_audit.audits.models.classifier import Classifier
from cohort_audit.audits.models.covariates import Covariates
from cohort_audit.audits.models.description import transform_of
from cohort_audit.audits.models.estimators import Lasso, ScaledExtraTrees, penalty
from cohort_audit.audits.models.script import ScriptModel
from cohort_audit.audits.models.selection import Vocabulary
from cohort_audit.contracts.declarations.base import Transform
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.kinds import FeatureKind

RIDGE_C = 0.01
COVARIATE_SCALE = 10.0
"""Under a strong penalty, this leaves a few covariates all but free beside hundreds of features."""


def _weights(model: ModelSettings) -> str | None:
    return "balanced" if model.balanced else None


def _catboost(model: ModelSettings, **changes: Any) -> Any:
    from catboost import CatBoostClassifier

    settings = {"iterations": model.iterations, "depth": model.depth, "learning_rate": model.learning_rate}
    return CatBoostClassifier(
        **settings | changes,
        auto_class_weights="Balanced" if model.balanced else None,
        random_seed=model.seed,
        thread_count=model.threads,
        allow_writing_files=False,
        logging_level="Silent",
    )


def _logistic(model: ModelSettings) -> Any:
    return LogisticRegression(**penalty(model.c), class_weight=_weights(model), max_iter=2000)


def _random_forest(model: ModelSettings) -> Any:
    return RandomForestClassifier(model.trees, class_weight=_weights(model), random_state=model.seed)


def _lasso(model: ModelSettings) -> Any:
    return Lasso(_weights(model), model.seed)


def _ensemble(model: ModelSettings) -> Any:
    """Many small, randomised steps keep CatBoost from moving with the seed."""
    members = [
        ("ridge", _logistic(model).set_params(**penalty(RIDGE_C))),
        ("trees", ScaledExtraTrees(300, class_weight=_weights(model), random_state=model.seed)),
        ("catboost", _catboost(model, iterations=300, depth=4, learning_rate=0.04, rsm=0.3, border_count=32)),
    ]
    return VotingClassifier(members, voting="soft")


ESTIMATORS: dict[str, Callable[[ModelSettings], Any]] = {
    "ensemble": _ensemble,
    "catboost": _catboost,
    "logistic": _logistic,
    "random_forest": _random_forest,
    "lasso": _lasso,
}


def transform_steps(transform: Transform, kind: FeatureKind) -> list[Any]:
    """Abundances mean the same in every study. Other values carry their platform's offsets."""
    if transform == "rank":
        return [FunctionTransformer(transforms.ranks)]
    if "abundances" in kind.traits:
        logs, scaled = [FunctionTransformer(transforms.log_shares)], [transforms.Standardised()]
    else:
        logs = []
        scaled = [transforms.StandardisedByStudy(), FunctionTransformer(transforms.missing_as_zero)]
    return {
        "log": [*logs, *scaled],
        "clr": [*logs, FunctionTransformer(transforms.centred), *scaled],
        "none": [] if kind.sparse else [transforms.MeanForMissing()],
    }[transform]


def prepares_itself(own: Any) -> bool:
    """Whether the user's model is a pipeline, or wraps one as a search does."""
    return own is not None and any(hasattr(part, "steps") for part in (own, *own.get_params().values()))


@dataclass(frozen=True)
class Recipe:
    settings: ModelSettings
    kind: FeatureKind
    own: Any = None
    """The user's classifier, pipeline or script, in place of `estimator`."""

    @property
    def importance_text(self) -> str:
        if self.own is not None:
            return "the model's own importances"
        words = {
            "random_forest": "mean absolute path contribution",
            "ensemble": "the mean of its members' shares of importance",
        }
        return words.get(self.settings.estimator, "mean absolute SHAP value")

    def reseeded(self, seed: int) -> "Recipe":
        own = self.own
        if own is not None:
            seeds = {name: seed for name in own.get_params() if name.rpartition("__")[2] == "random_state"}
            own = clone(own).set_params(**seeds)
        return Recipe(self.settings.model_copy(update={"seed": seed}), self.kind, own)

    def features(self, without: str | None = None, keep: tuple[str, ...] | None = None) -> list[Any]:
        """`keep` narrows the columns after the transform, so ranks are still among the whole vocabulary.

        `without` leaves before it, so that the other features' ranks cannot give that one away.
        """
        transform = transform_of(self.settings, self.kind, prepares_itself(self.own))
        first = Vocabulary(without=without, logged=transform in ("log", "clr"))
        steps = [first, *transform_steps(transform, self.kind)]
        if keep is not None:
            steps.append(FunctionTransformer(transforms.only, kw_args={"names": keep}))
        return steps

    def classifier(self, explained: int = 0) -> Classifier:
        estimator = ESTIMATORS[self.settings.estimator](self.settings) if self.own is None else self.own
        as_frame = self.own is not None or isinstance(estimator, Lasso)
        return Classifier(estimator, explained, self.settings.seed, as_frame)

    def pipeline(
        self, *, explained: int = 0, without: str | None = None, keep: tuple[str, ...] | None = None
    ) -> Pipeline:
        if isinstance(self.own, ScriptModel):
            return make_pipeline(ScriptModel(self.own.run, keep, without))
        return make_pipeline(*self.features(without, keep), self.classifier(explained))

    def without_profile(self, *steps: Any) -> Pipeline:
        """On a few other columns, which the user's own model may not expect."""
        return make_pipeline(*steps, *self._scaling(), Recipe(self.settings, self.kind)._beside_covariates())

    def with_covariates(self, names: tuple[str, ...]) -> Pipeline:
        covariates = make_pipeline(Covariates(names), *self._scaling())
        columns = transforms.SideBySide(covariates, make_pipeline(*self.features()))
        return make_pipeline(columns, self._beside_covariates())

    def _scaling(self) -> list[Any]:
        return [transforms.Standardised(COVARIATE_SCALE if self.settings.estimator == "ensemble" else 1.0)]

    def _beside_covariates(self) -> Classifier:
        """Without extra trees, which overfit a few columns and overlook them among many."""
        classifier = self.classifier()
        if self.settings.estimator == "ensemble":
            classifier.estimator.estimators = [m for m in classifier.estimator.estimators if m[0] != "trees"]
        return classifier

    def probe(self, last: Any, vocabulary: tuple[str, ...] | None = None) -> Pipeline:
        """A diagnostic's own last step, on ranks, which keep the differences between studies."""
        return make_pipeline(Vocabulary(vocabulary), *transform_steps("rank", self.kind), last)
