"""All that a model file holds."""

from typing import Self

from pydantic import Field, model_validator

from cohort_audit.contracts.declarations.base import Kind, Rank, Site, Unnamed
from cohort_audit.pipeline.shipping.calibration import Calibration
from cohort_audit.pipeline.shipping.card import Card
from cohort_audit.pipeline.shipping.distance import Familiar
from cohort_audit.pipeline.shipping.scorers import Scorer
from cohort_audit.pipeline.shipping.steps import Step
from cohort_audit.pipeline.shipping.stored import Count, Share, Shares, Stored, require


class Features(Stored):
    kind: Kind
    rank: Rank
    names: list[str] = Field(min_length=1)
    prevalence: Shares
    """The share of the training samples that have each."""
    agreed: list[str]
    """The names that the project's studies settled together."""
    genera: dict[str, str]
    """At rank `feature`, what each id stood for."""
    unnamed: Unnamed = "drop"
    logged: bool = False
    """Measurements reach the steps as logarithms, whatever the table's scale. Format 1 has neither key."""


class Eligibility(Stored):
    min_reads: Count
    sites: list[Site]
    """Empty: any."""


class Model(Stored):
    card: Card
    threshold: Share
    calibration: Calibration
    eligibility: Eligibility
    features: Features
    steps: list[Step]
    scorer: Scorer
    familiar: Familiar
    accessions: list[str]
    """Digests, sorted, so that neither they nor their order tell a label."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        width = len(self.features.names)
        require(len(set(self.features.names)) == width, "a feature is named twice")
        require(len(self.features.prevalence) == width, "the prevalences do not match the features")
        require(self.features.prevalence.any(), "no training sample had any of the features")
        for part in (*self.steps, self.scorer, self.familiar):
            part.check(width)
        return self
