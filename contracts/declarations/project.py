"""audit.toml."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cohort_audit.contracts.declarations.base import (
    NAME,
    Declared,
    FileRef,
    Kind,
    Names,
    Rank,
    Renames,
    Site,
    Text,
    Unnamed,
    as_list,
)
from cohort_audit.contracts.declarations.contrasts import CASE_CONTROL, Contrast
from cohort_audit.contracts.declarations.decisions import Decision
from cohort_audit.contracts.declarations.settings import AnalysisSettings, ModelSettings
from cohort_audit.contracts.declarations.study import Counts
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion


class Eligibility(Declared):
    site: Site | None = None
    """Left out: any. A sample of another site is excluded."""
    min_reads: int = Field(default=1000, ge=0)
    """Applies to counts only."""


class FeatureSettings(Declared):
    kind: Kind = "taxa"
    rank: Rank = "genus"
    unnamed: Unnamed = "keep"
    """Taxa with no name at the rank stay under their nearest named ancestor, or are dropped."""
    max_features: int | None = Field(default=None, ge=1)
    """The most prevalent taxa, or most variable other features. Left out: all taxa, or 1,000 others."""
    vocabulary: FileRef | None = None
    """A fixed list instead, one name a line."""
    signature: FileRef | None = None
    """For genes: a published signature, a table of genes with directions or coefficients."""

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        if self.signature is not None and self.kind != "genes":
            raise ValueError('`signature` needs kind = "genes"')
        if self.vocabulary is not None and self.kind != "taxa":
            raise ValueError('`vocabulary` is for kind = "taxa"; for genes, name a `signature`')
        return self


class PublishedCounts(Counts):
    study: Text


class Publication(Declared):
    """The studies that it counts are linked, and their counts are compared with the deposit."""

    id: Text
    counts: list[PublishedCounts] = []
    pooled: bool = False
    """A meta-analysis: its counts are reconciled, and it links no studies."""


class Claim(Declared):
    metric: str = Field(pattern=r"^[^/]+/.+/.+$")
    """`analysis/cohort/metric[/variant]`."""
    value: str = Field(pattern=r"^[-−+]?(\d+\.?\d*|\.\d+)$")
    """In quotes, as the manuscript prints it: its digits set the rounding."""
    bound: Literal["low", "high"] | None = None
    """States an end of the metric's interval instead of its value."""
    contrast: Text | None = None
    """Where the project has several."""

    @field_validator("value", mode="before")
    @classmethod
    def _quoted(cls, value: Any) -> Any:
        if not isinstance(value, str):
            raise ValueError('write the figure in quotes, as "0.50", so that its digits are kept')
        return value


class Assertion(Declared):
    """A query on the warehouse that must return no rows."""

    name: Text
    sql: Text


class SuiteFile(Declared):
    """A Great Expectations suite, saved as JSON."""

    file: FileRef
    view: Text = "validated.samples"


class ResultFile(Declared):
    """Scores made elsewhere. A column that no key names is looked for under its usual names."""

    name: str = Field(pattern=NAME)
    """Ends the keys of its metrics, so it has no `/` or `:`."""
    contrast: Text | None = None
    """The one that it answers, where the project has several."""
    file: FileRef
    sheet: Text | None = None
    """A sheet of a workbook, or a table in an R file."""
    trained_on: Names | None = None
    """The studies that the model learned from; with `fold`, less that fold. `[]`: none of the project's."""
    training: FileRef | None = None
    """For any other design: a table of training rows, with the columns `fold` and `sample`."""
    scored_on: Names | None = None
    """The studies that were scored, where ids alone do not tell."""
    sample: Text | None = None
    score: Names = []
    """A column, or several (a list or a glob), which are averaged."""
    study: Text | None = None
    fold: Text | None = None
    repeat: Text | None = None
    label: Text | None = None
    case: Names = []
    """The result's own names for a case. Any other label is a control."""
    score_of: Literal["case", "control"] | None = None
    """The class that scores higher. Left out: the case, unless the column is named after the controls."""
    rename: Renames = {}
    """The file's id to the sample's id, for ids that R or Excel rewrote."""

    @field_validator("case", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return [str(item) if isinstance(item, int) else item for item in as_list(value)]

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.trained_on is not None and self.training is not None:
            raise ValueError("`training` lists every training row, so leave `trained_on` out")
        return self


class ProjectFile(Declared):
    format: Literal[1] = 1
    """The version of the file format."""
    name: Text
    target: Text
    """What is predicted."""
    studies: Annotated[
        list[Text], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=str | list[str])
    ] = ["studies/*.toml"]
    """Study files: a glob, or a list of them."""
    simulated: bool = False
    """Marks every output as simulated data."""
    eligibility: Eligibility = Eligibility()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    analyses: AnalysisSettings = AnalysisSettings()
    contrasts: list[Contrast] = []
    publications: list[Publication] = []
    decisions: list[Decision] = []
    claims: list[Claim] = []
    assertions: list[Assertion] = []
    suites: list[SuiteFile] = []
    results: list[ResultFile] = []

    @field_validator("results", "contrasts")
    @classmethod
    def _named_once(cls, entries: list[Any]) -> list[Any]:
        if len({entry.name for entry in entries}) < len(entries):
            raise ValueError("two have one `name`; give each its own")
        return entries

    @property
    def comparisons(self) -> list[Contrast]:
        return self.contrasts or [CASE_CONTROL]

    def contrast(self, name: str | None, where: str = "--contrast") -> Contrast:
        """The one of that name; or the only one."""
        known = {contrast.name: contrast for contrast in self.contrasts}
        if name is None and len(known) > 1:
            raise InputError(f"{where}: the project has several contrasts. Name one of {', '.join(known)}.")
        if name is not None and name not in known:
            raise InputError(f'{where}: there is no contrast "{name}". {suggestion(name, known)}')
        return self.comparisons[0] if name is None else known[name]
