"""A study file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cohort_audit.contracts.declarations.base import AsRead, Declared, FileRef, Renames, Scale, Text, as_list
from cohort_audit.contracts.declarations.decisions import Decision
from cohort_audit.contracts.headings import COVARIATES

Role = Literal["person", "cluster", "batch", "trait", "outcome", "ignore"]
UNCHOSEN = "?"
"""What a draft holds where only the user can say who is a case."""
_NO_LABEL = "For a study without a label, write `label = []`"


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _compiled(pattern: str | None) -> str | None:
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise ValueError(f"not a regular expression ({error}); write it in single quotes") from error
    return pattern


Cell = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float), AsRead]
Files = Annotated[
    list[FileRef],
    Field(min_length=1),
    BeforeValidator(as_list, json_schema_input_type=FileRef | list[FileRef]),
]


class Source(Declared):
    """Where a field's value comes from: one column, several joined, or a constant."""

    column: Text | None = None
    columns: list[Text] | None = Field(default=None, min_length=1)
    value: Cell | None = None
    extract: str | None = None
    """A regular expression; its groups are joined."""
    map: dict[Annotated[str, AsRead], Cell] | None = None
    """Cell to value. Keys are text, numbers, globs (`DT*`) or ranges (`>=6.5`)."""
    table: int | None = Field(default=None, ge=1)
    """Which `[[metadata]]` block, from 1. By default every block that has the column is a source."""

    _check_extract = field_validator("extract")(_compiled)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.column, self.columns, self.value)) != 1:
            raise ValueError("give exactly one of `column`, `columns` and `value`")
        return self

    @property
    def column_names(self) -> list[str]:
        return self.columns or ([self.column] if self.column else [])


Sources = Annotated[list[Source], BeforeValidator(as_list, json_schema_input_type=Source | list[Source])]
Choices = Annotated[
    list[Cell],
    Field(min_length=1),
    BeforeValidator(as_list, json_schema_input_type=str | float | list[str | float]),
]


class Fields(Declared):
    accession: Sources = []
    """Archive ids. A shared one links two studies."""
    alias: Sources = []
    subject: Sources = []
    """The person, whose samples stay in one fold."""
    cluster: Sources = []
    """Different people who stay in one fold: a home, a cage, twins."""
    specimen: Sources = []
    label: Sources = []
    """`case`, `control` or `exclude`; with [[contrasts]], any group. Without it, nothing is fitted."""

    @field_validator("label", mode="before")
    @classmethod
    def _chosen(cls, sources: Any) -> Any:
        if sources == UNCHOSEN:
            raise ValueError(
                "the label is yet to be chosen. Run `cohort-audit settle`, or replace the line with one like "
                f'label = {{ column = "COLUMN", map = {{ "yes" = "case", "no" = "control" }} }}. {_NO_LABEL}'
            )
        return sources

    @field_validator("label")
    @classmethod
    def _all_chosen(cls, sources: list[Source]) -> list[Source]:
        for source in sources:
            if unchosen := [f'"{key}"' for key, label in (source.map or {}).items() if label == UNCHOSEN]:
                raise ValueError(
                    f"the label is yet to be chosen for {', '.join(unchosen)}. Run `cohort-audit settle`, or "
                    f'replace each "{UNCHOSEN}" with "case", "control" or "exclude". {_NO_LABEL}'
                )
        return sources


_RESERVED = (*Fields.model_fields, "id", "study", "sample", "role", "reads", "depth")


class Metadata(Declared):
    """The first block defines the samples; later blocks are left-joined to it."""

    file: Files
    """A list of files is stacked."""
    key: str
    """The column of ids; `""` for one without a heading, as R writes row names."""
    on: Text | None = None
    """The earlier column that `key` matches; by default the sample's id."""
    sheet: Text | None = None
    """Of a workbook; or the object in an R file."""
    rename: Renames = {}
    """This table's key to the id that it stands for, for ids that R or Excel rewrote."""


class ProfileFiles(Declared):
    file: Files
    """A list of files, or a glob such as one report for each sample, is stacked."""
    taxonomy: FileRef | None = None
    """Feature id to lineage."""
    annotation: FileRef | None = None
    """For genes: probe to symbol."""
    scale: Scale | None = None
    """For genes and measurements. `ct`: qPCR cycles, so that a higher value means less."""
    sheet: Text | None = None
    extract: str | None = None
    """A regular expression whose groups turn the table's ids into sample ids."""
    rename: Renames = {}
    """The table's id to the sample's id, for ids that R or Excel rewrote."""
    ignore: list[Text] = []
    """Rows or columns that are not features: names, or globs such as `BOP_*`."""
    sum_by: Text | None = None
    """A metadata column. Runs that share its value are summed into one sample of that id."""

    _check_extract = field_validator("extract")(_compiled)


class Counts(Declared):
    """Counted after the identity, specimen and label rules, before the profile rules."""

    cases: int | None = Field(default=None, ge=0)
    controls: int | None = Field(default=None, ge=0)
    samples: int | None = Field(default=None, ge=0)


class StudyFile(Declared):
    format: Literal[1] = 1
    """The version of the file format."""
    id: Text
    role: Literal["source", "benchmark"]
    """A source may be trained on; a benchmark is only scored."""
    aliases: list[Text] = []
    """Other names, for `explain`."""
    country: Text | None = None
    """Joins the covariates, and groups studies in `markers`."""
    publications: list[Text] = []
    """DOIs, PubMed ids or any text. A shared one links two studies."""
    condition: Text | None = None
    """What "case" means here."""
    related: list[Text] = []
    """Studies known to share participants."""
    subject_namespace: Text | None = None
    """Studies that state one namespace share their subject ids; those that state different ones never do."""
    label_of: Literal["subject", "sample"] = Field(default="subject", alias="unit")
    """What the label belongs to. `sample`: diseased and healthy sites of one person."""
    select: dict[str, Choices] = {}
    """Use only the rows that match, in every column named."""
    metadata: list[Metadata] = Field(min_length=1)
    profiles: ProfileFiles | None = None
    fields: Fields = Fields()
    covariates: dict[str, Sources] = {}
    """A source for each name."""
    columns: dict[str, Role] = {}
    """Overrules the role found for a column. A `trait` joins the covariates."""
    expect: Counts | None = None
    decisions: list[Decision] = []

    @property
    def used_columns(self) -> set[str]:
        """The metadata columns that the study's fields, covariates and `select` read."""
        sources = (
            source for listed in {**dict(self.fields), **self.covariates}.values() for source in listed
        )
        return {*self.select, *(name for source in sources for name in source.column_names)}

    @property
    def groups(self) -> set[str]:
        """`case` and `control`, unless the label's sources give other names."""
        stated = (source.map.values() if source.map else [source.value] for source in self.fields.label)
        named = {name for names in stated for name in names if name} - {"exclude"}
        return named if named - {"case", "control"} else {"case", "control"}

    def columns_of(self, field: str) -> list[str]:
        """The columns that a field or a covariate reads."""
        sources = self.covariates[field] if field in self.covariates else getattr(self.fields, field)
        return [name for source in sources for name in source.column_names]

    def free_name(self, heading: str) -> str:
        """A name for a column as a covariate, which no field or declared covariate has."""
        taken = heading.lower() in (*_RESERVED, *COVARIATES) or heading in self.covariates or not heading
        return f"column {heading}".strip() if taken else heading

    @field_validator("covariates")
    @classmethod
    def _not_fields(cls, covariates: dict[str, list[Source]]) -> dict[str, list[Source]]:
        for name in covariates:
            if name.lower() in _RESERVED:
                raise ValueError(f'"{name}" already has a meaning; give the covariate another name')
        return covariates

    @field_validator("id")
    @classmethod
    def _not_reserved(cls, study: str) -> str:
        if study.lower() in ("all", "macro"):
            raise ValueError(f'"{study}" names a summary in the metrics; choose another id')
        return study
