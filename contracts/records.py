"""A project as the registry read it, before any rule has judged it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from cohort_audit.contracts.cells.evidence import Evidence
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.declarations.project import ProjectFile, ResultFile
from cohort_audit.contracts.declarations.study import StudyFile
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.features.signature import Signature


@dataclass(frozen=True, eq=False)
class Processing:
    """How `cohort-audit reads` made a study's table."""

    description: str
    tracking: pd.DataFrame
    options: Mapping[str, Any]
    tools: Mapping[str, str]
    """`vsearch_version`, `reference_sha256` and `taxonomy_sha256`."""
    hashes: frozenset[str]
    """Of the provenance files."""


@dataclass(frozen=True, eq=False)
class WholeTable:
    """Some features of every profile of genes or measurements, whether or not the study selects it."""

    values: pd.DataFrame
    labels: list[str]
    """For each row; "" where it has none."""


@dataclass(frozen=True, eq=False)
class StudyRecords:
    config: StudyFile
    file: str
    sha256: str
    described: tuple[str, ...]
    """The samples that have a selected metadata row."""
    evidence: Mapping[str, Mapping[str, list[Evidence]]]
    """By field, then by sample. The field `id` is the key cell; covariates go by their names."""
    unselected: Mapping[str, str] = field(default_factory=dict)
    repeated: Mapping[str, str] = field(default_factory=dict)
    undescribed: Mapping[str, str] = field(default_factory=dict)
    misjoined: Mapping[str, str] = field(default_factory=dict)
    bad_values: Mapping[str, str] = field(default_factory=dict)
    """These five go from a sample to the place and nature of its trouble. `undescribed` are profiles
    without a metadata row; `misjoined` lack a row in a table that holds a near match."""
    misselected: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The samples that `select` takes on an implausible number: a message, and its private detail."""
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Every metadata column as text, declared or not, with a row for each of `described`."""
    roles: Mapping[str, ColumnRole] = field(default_factory=dict)
    """For each of `columns`, as far as it shows without the labels."""
    profiles: StudyProfiles | None = None
    whole: WholeTable | None = None
    feature_names: pd.DataFrame | None = None
    """Each raw name's fate."""
    processing: Processing | None = None
    publications: tuple[str, ...] = ()
    """Those that the data files name."""
    data_hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each data file, by name."""
    personal: frozenset[str] = frozenset()
    """The hashes of the files that may each be one person's. Nothing published lists those."""

    @cached_property
    def profile_row(self) -> dict[str, int]:
        return {
            sample: row for row, sample in enumerate(self.profiles.features.samples if self.profiles else ())
        }


@dataclass(frozen=True, eq=False)
class ResultRecords:
    """Scores made elsewhere, under the ids that their file uses."""

    config: ResultFile
    file: str
    scores: pd.DataFrame
    """study, id, repeat, fold and label, each "" where it is not given; and score, higher for a case."""
    read_as: str
    """Which columns were taken for what."""
    folds_unstated: bool = False
    """The scores are known to be out of fold, but not in which fold."""
    training: pd.DataFrame | None = None
    """study, id and fold."""
    training_file: str = ""
    never_drawn: float = 0
    """For random splits: about how many rows of their data none of them scored."""


@dataclass(frozen=True, eq=False)
class ProjectRecords:
    config: ProjectFile
    file: str
    sha256: str
    studies: tuple[StudyRecords, ...]
    vocabulary: tuple[str, ...] | None = None
    signature: Signature | None = None
    results: tuple[ResultRecords, ...] = ()
