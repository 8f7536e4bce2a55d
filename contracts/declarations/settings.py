"""The `[model]` and `[analyses]` tables of audit.toml."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from cohort_audit.contracts.declarations.base import Declared, Text, Transform

Draws = Annotated[int, Field(ge=100, le=100_000)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, lt=1)]


class ModelSettings(Declared):
    estimator: Literal["ensemble", "catboost", "logistic", "random_forest", "lasso"] = "ensemble"
    """The ensemble has fixed settings of its own, but for `seed`, `balanced` and `threads`.
    Left out beside a key of CatBoost's, it is `catboost`."""
    transform: Transform | None = None
    """Left out: it follows the kind of feature and the estimator."""
    seed: int = Field(default=42, ge=0, lt=2**31)
    """Seeds the estimator, the folds and every resampling."""
    balanced: bool = True
    """Weight the two classes equally."""
    iterations: Repeats = 200
    """CatBoost: trees."""
    depth: int = Field(default=4, ge=1, le=16)
    """CatBoost: depth of a tree."""
    learning_rate: float = Field(default=0.1, gt=0, le=1)
    """CatBoost."""
    threads: int = Field(default=1, ge=1, le=256)
    """CatBoost: threads of one fit. Can change the model; `--jobs` is faster and cannot."""
    c: Positive = 1.0
    """Logistic regression: inverse strength of the L2 penalty."""
    trees: Repeats = 500
    """Random forest."""

    @model_validator(mode="before")
    @classmethod
    def _catboost_where_it_is_set(cls, stated: Any) -> Any:
        """The ensemble would ignore these keys."""
        if isinstance(stated, dict) and stated.keys() & {"iterations", "depth", "learning_rate"}:
            return {"estimator": "catboost", **stated}
        return stated


class PanelSettings(Declared):
    size: int = Field(default=30, ge=1)
    """Features in the reduced panel, here and in `seeds`."""
    shap_rows: int = Field(default=1024, ge=1)
    """At most this many fitting rows measure importance, in every analysis."""
    inner_folds: int = Field(default=10, ge=2)
    """With more training studies than this, an inner fold holds out several at once."""


class SeedsSettings(Declared):
    seeds: Repeats = 50
    rows: int = Field(default=500, ge=10)
    """The largest training study is cut to this many rows."""


class PermutationSettings(Declared):
    shuffles: Repeats = 100


class CalibrationSettings(Declared):
    share: Share = 0.25
    """Of each fold's development rows, the share kept from the model for the isotonic fit."""
    bins: int = Field(default=10, ge=2, le=100)


class SubgroupsSettings(Declared):
    bootstrap: Draws = 2000
    threshold: Share = 0.5
    """The score from which a sample is called a case."""
    covariates: list[Text] | None = None
    """Left out: all that the studies declare."""
    bins: dict[str, Annotated[list[FiniteFloat], Field(min_length=1)]] = {}
    """Cut points of a numeric covariate, such as `age = [40, 55, 65]`. Left out: quartiles."""

    @field_validator("bins")
    @classmethod
    def _ascending(cls, bins: dict[str, list[float]]) -> dict[str, list[float]]:
        for name, cuts in bins.items():
            if any(low >= high for low, high in pairwise(cuts)):
                raise ValueError(f"write the cut points of `{name}` in ascending order, each once")
        return bins


class MarkersSettings(Declared):
    vote: Share = 0.05
    """A group votes on a feature's direction from this absolute correlation."""
    informative: Share = 0.15
    """A feature flips if groups reach this absolute correlation in both directions."""
    votes: int = Field(default=5, ge=3)
    """Votes that a stable feature needs, and so groups that stability needs."""
    agreement: float = Field(default=0.8, gt=0.5, le=1)
    """The share of its votes that must be alike."""
    shuffles: Repeats = 200


class AblationSettings(Declared):
    features: list[Text] = []
    """Each is dropped in turn. Left out: each model's most important feature."""


class AdaptationSettings(Declared):
    labels: list[Annotated[int, Field(ge=0)]] = Field(default=[0, 5, 10, 20, 40], min_length=1)
    """Numbers of local labels, K."""
    seeds: Repeats = 12
    c: Positive = 1.0
    pull: Positive = 2.0
    """λ, the strength of the pull toward the source coefficients."""


class ShiftSettings(Declared):
    ridge: Positive = 0.001
    """Added to the diagonal of the source covariance of ranks."""


class RarefactionSettings(Declared):
    depths: list[Annotated[int, Field(ge=1, le=10**9)]] = Field(
        default=[50_000, 20_000, 10_000, 5_000, 2_000, 1_000], min_length=1, max_length=20
    )
    seeds: int = Field(default=3, ge=1, le=20)


class SignatureSettings(Declared):
    fdr: float = Field(default=0.05, gt=0, le=1)
    """A gene needs a false discovery rate below this. 1 switches the threshold off."""
    log2_fold_change: float = Field(default=1.0, ge=0, allow_inf_nan=False)
    """A gene needs at least this change, up or down. 0 switches the threshold off."""
    max_genes: int = Field(default=200, ge=1)
    """Of the genes that pass, those with the largest changes are kept."""
    bootstrap: Draws = 1000
    c: Positive = 1.0
    """The logistic model's inverse strength of the L2 penalty."""
    coefficients_on: Literal["log2", "z_scores"] = "log2"
    """The values on which a published signature's coefficients were fitted."""


# What --quick lowers each count to.
QUICK_BOOTSTRAP = 1000
QUICK = {
    "seeds": {"seeds": 3},
    "permutation": {"shuffles": 5},
    "subgroups": {"bootstrap": 500},
    "markers": {"shuffles": 50},
    "adaptation": {"seeds": 2},
    "rarefaction": {"seeds": 1},
    "signature": {"bootstrap": 500},
}


class AnalysisSettings(Declared):
    run: Literal["core", "all"] | Annotated[list[Text], Field(min_length=1)] = "core"
    """`core` also runs whatever this table configures. A claimed analysis always runs."""
    folds: int = Field(default=5, ge=2, le=100)
    interval: Literal["score", "conditional_bootstrap"] = "score"
    """`conditional_bootstrap` holds the fitted models fixed. Verdicts never use it."""
    bootstrap: Draws = 10_000
    """Draws behind each conditional bootstrap interval."""
    panel: PanelSettings = PanelSettings()
    seeds: SeedsSettings = SeedsSettings()
    permutation: PermutationSettings = PermutationSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    subgroups: SubgroupsSettings = SubgroupsSettings()
    markers: MarkersSettings = MarkersSettings()
    ablation: AblationSettings = AblationSettings()
    adaptation: AdaptationSettings = AdaptationSettings()
    shift: ShiftSettings = ShiftSettings()
    rarefaction: RarefactionSettings = RarefactionSettings()
    signature: SignatureSettings = SignatureSettings()

    def quickened(self) -> Self:
        """The settings of a `--quick` run: no count is raised."""
        values = self.model_dump()
        values["bootstrap"] = min(self.bootstrap, QUICK_BOOTSTRAP)
        for table, limits in QUICK.items():
            values[table] |= {key: min(values[table][key], limit) for key, limit in limits.items()}
        return self.model_validate(values)
