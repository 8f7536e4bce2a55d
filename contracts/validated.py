"""The content of the `validated.*` views as values: all that an analysis may know."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.features.profiles import Profiles, ValueUnit
from cohort_audit.contracts.features.scales import logarithms
from cohort_audit.contracts.features.signature import Signature
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.outside.result import OutsideResult


@dataclass(frozen=True)
class StudyFacts:
    id: str
    role: Literal["source", "benchmark"]
    value_unit: ValueUnit
    """Of the deposited table. Gene values are log2 by now, whatever this says."""
    linked: frozenset[str] = frozenset()
    """The other studies linked to this one, directly or through a chain."""
    lifted: frozenset[str] = frozenset()
    """Studies whose link to this one a decision lifted; shown beside each figure it affects."""
    country: str | None = None
    has_subjects: bool = False
    """False: internal AUCs, intervals and p-values assume one sample a person, and must say so."""
    label_of: Literal["subject", "sample"] = "subject"
    """`sample`: one person may give both a case and a control sample."""
    spoiled_by: tuple[str, ...] = ()
    """The rules whose open findings leave the study unable to support a verdict."""
    picture: tuple[str, ...] = ()
    """The columns that tell its cases from its controls, and withhold nothing."""
    overlap_known: bool = False
    """Whether the units hold everyone whom it and the linked studies share."""


@dataclass(frozen=True, eq=False)
class Validated:
    """The validated samples that have a label and a profile."""

    kind: Kind
    studies: Mapping[str, StudyFacts]
    samples: pd.DataFrame
    """Sorted by study and sample, with a RangeIndex. Columns: study, sample, role, label (`case` or
    `control`), unit (may span studies), subject and specimen (may be missing), and reads (the total
    before any feature was dropped; NaN unless the study deposited counts)."""
    covariates: pd.DataFrame
    """Rows as in `samples`; a float or text column for each declared covariate, NaN where unknown."""
    profiles: Profiles
    """Rows as in `samples`, features sorted by name. Taxa: untransformed abundances. Genes: log2
    expression, NaN where a value is missing or the study's platform lacks the gene."""
    max_features: int | None = None
    results: tuple[tuple[OutsideResult, "Validated"], ...] = ()
    """Each outside result, with its members in the shape that measuring takes. These have no profiles, and
    are as the result has them, eligible or not."""
    vocabulary: tuple[str, ...] | None = None
    """A fixed, harmonised vocabulary, if the project names one."""
    signature: Signature | None = None
    """A published signature, if the project names one."""
    batches: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Rows as in `samples`; a text column for each column whose role is `batch`. No model sees them."""
    doubted: frozenset[tuple[str, str]] = frozenset()
    """The study and id of each sample without which a verdict must also hold."""
    left_out: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    """The groups that the contrast leaves out; for each, by study, the rules that set it apart from cases.
    Only `specificity` is given their samples, with the label `other` and a column `group`."""

    usual: np.ndarray | None = None
    """True for the rows that have a say in how values are prepared, where `other` rows are there too."""

    def take(self, rows: np.ndarray) -> "Validated":
        samples, covariates, batches = (
            table.reindex(rows).reset_index(drop=True)
            for table in (self.samples, self.covariates, self.batches)
        )
        profiles = self.profiles.take(rows)
        return replace(
            self, samples=samples, covariates=covariates, batches=batches, profiles=profiles, usual=None
        )

    @cached_property
    def logarithms(self) -> Profiles:
        """Of measurements, each study by its own scale. Genes are logarithms already, and taxa stay."""
        if KINDS[self.kind].traits:
            return self.profiles
        values = np.array(self.profiles.values)
        for study, rows in self.samples.groupby("study").indices.items():
            usual = slice(None) if self.usual is None else self.usual[rows]
            values[rows] = logarithms(values[rows], self.studies[study].value_unit, usual)
        return replace(self.profiles, values=values)

    @cached_property
    def index(self) -> pd.MultiIndex:
        """Labels the rows that a model sees, so that a step can tell studies and units."""
        return pd.MultiIndex.from_frame(self.samples[["study", "sample", "unit"]])
