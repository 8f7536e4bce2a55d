"""The project's model as a Pipeline: choose features, transform them, classify."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cohort_audit.audits.models import transforms
from cohort_audit.audits.models.classifier import Classifier
from cohort_audit.audits.models.covariates import Covariates
from cohort_audit.audits.models.description import transform_of
from cohort_audit.audits.models.selection import Vocabulary
from cohort_audit.contracts.declarations.base import Transform
from cohort_audit.contracts.declarations.settings import ModelSettings
from cohort_audit.contracts.kinds import FeatureKind


def _catboost(model: ModelSettings) -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        iterations=model.iterations,
        depth=model.depth,
        learning_rate=model.learning_rate,
        auto_class_weights="Balanced" if model.balanced else None,
        random_seed=model.seed,
        thread_count=model.threads,
        allow_writing_files=False,
        logging_level="Silent",
    )


def _logistic(model: ModelSettings) -> Any:
    return LogisticRegression(C=model.c, class_weight="balanced" if model.balanced else None, max_iter=2000)


def _random_forest(model: ModelSettings) -> Any:
    weights = "balanced" if model.balanced else None
    return RandomForestClassifier(model.trees, class_weight=weights, random_state=model.seed)


ESTIMATORS = {"catboost": _catboost, "logistic": _logistic, "random_forest": _random_forest}


def transform_steps(transform: Transform, kind: FeatureKind) -> list[Any]:
    """Abundances mean the same in every study. Other values carry their platform's offsets."""
    if transform == "rank":
        return [FunctionTransformer(transforms.ranks)]
    if "abundances" in kind.traits:
        logs, scaled = [FunctionTransformer(transforms.log_shares)], [transforms.Standardised()]
    else:
        logs = [] if kind.harmonised_unit == "log2" else [transforms.LogWherePositive()]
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
    """The user's classifier or pipeline, in place of `estimator`."""

    @property
    def importance_text(self) -> str:
        if self.own is not None:
            return "the model's own importances"
        words = {"random_forest": "mean absolute path contribution"}
        return words.get(self.settings.estimator, "mean absolute SHAP value")

    def reseeded(self, seed: int) -> "Recipe":
        own = self.own
        if own is not None:
            seeds = {name: seed for name in own.get_params() if name.rpartition("__")[2] == "random_state"}
            own = clone(own).set_params(**seeds)
        return Recipe(self.settings.model_copy(update={"seed": seed}), self.kind, own)

    def features(self, select: Vocabulary | None = None, keep: tuple[str, ...] | None = None) -> list[Any]:
        """`keep` narrows the columns after the transform, so ranks are still among the whole vocabulary."""
        steps = [
            select or Vocabulary(),
            *transform_steps(transform_of(self.settings, self.kind, prepares_itself(self.own)), self.kind),
        ]
        if keep is not None:
            steps.append(FunctionTransformer(transforms.only, kw_args={"names": keep}))
        return steps

    def classifier(self, explained: int = 0) -> Classifier:
        if self.own is None:
            return Classifier(
                ESTIMATORS[self.settings.estimator](self.settings), explained, self.settings.seed
            )
        return Classifier(self.own, explained, self.settings.seed, as_frame=True)

    def pipeline(
        self, *, explained: int = 0, select: Vocabulary | None = None, keep: tuple[str, ...] | None = None
    ) -> Pipeline:
        return make_pipeline(*self.features(select, keep), self.classifier(explained))

    def without_profile(self, *steps: Any) -> Pipeline:
        """On other columns than the features, which the user's own model may not expect."""
        ours = Recipe(self.settings, self.kind)
        return make_pipeline(*steps, transforms.Standardised(), ours.classifier())

    def with_covariates(self, names: tuple[str, ...]) -> Pipeline:
        covariates = make_pipeline(Covariates(names), transforms.Standardised())
        return make_pipeline(
            transforms.SideBySide(covariates, make_pipeline(*self.features())), self.classifier()
        )

    def probe(self, last: Any, vocabulary: tuple[str, ...] | None = None) -> Pipeline:
        """A diagnostic's own last step, on ranks, which keep the differences between studies."""
        return make_pipeline(Vocabulary(vocabulary), *transform_steps("rank", self.kind), last)
