"""What is known about each sample while the rules run, and after."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.evidence import Evidence, meaning_of
from cohort_audit.contracts.cells.maps import as_number
from cohort_audit.contracts.cells.specimens import Specimen
from cohort_audit.contracts.columns import headings
from cohort_audit.contracts.declarations.decisions import STUDY_RULES, Decision
from cohort_audit.contracts.declarations.study import Fields
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.records import ProjectRecords, SampleKey, StudyRecords
from cohort_audit.contracts.screens.repeats import Repeats

Origin = Literal["declared", "metadata", "profiles"]
# These agree with each other: a mock community is rightly also filed as a culture, and a blank as water.
_NO_BODY_SITE = {"blank", "mock", "other"}
_NUMERIC_SHARE = 0.8


class Excluded(NamedTuple):
    rule: str
    reason: str
    by_decision: bool = False


class Twin(NamedTuple):
    """Two samples whose profiles are confidently one specimen's."""

    a: SampleKey
    b: SampleKey
    score: float
    how: str


class Cluster(NamedTuple):
    """Samples that stay in one fold, on evidence too weak to link studies or to make labels conflict."""

    members: tuple[SampleKey, ...]
    kind: str
    """The evidence, as it ends the phrase "grouped by"."""
    origin: Origin = "profiles"


class Match(NamedTuple):
    """Samples of two studies that are one person's, though no file declares it."""

    kind: Literal["subject", "profile"]
    members: tuple[SampleKey, ...]
    name: str
    how: str


class Coverage(NamedTuple):
    study: str
    vocabulary: int
    never_observed: int
    zero_share: float | None
    reads_outside: float | None
    origin: str
    """Where the vocabulary came from."""


@dataclass(eq=False)
class Ruling:
    """A decision, where it was written, and what it has met so far."""

    decision: Decision
    file: str
    sha256: str
    study: str | None
    matched: set[str] = field(default_factory=set)
    """What a finding flagged and the decision settled. Empty: the decision is stale."""
    applied: set[str] = field(default_factory=set)
    """The samples that it excluded or set, flagged or not."""


def covariate_column(values: pd.Series) -> pd.Series:
    """Floats where nearly all distinct values are numbers (`89+` is then unknown), else text."""
    numbers = {value: as_number(value) for value in values.dropna().unique()}
    numeric = sum(number is not None for number in numbers.values())
    return values.map(numbers).astype(float) if numeric >= _NUMERIC_SHARE * len(numbers) else values


class StudyState:
    def __init__(self, records: StudyRecords) -> None:
        self.records = records
        self.config = records.config
        self.id = records.config.id
        self.excluded: dict[str, Excluded] = {}
        self.blocked: dict[str, str] = {}
        """Sample to the first rule that it violates."""
        self.withdrawn: set[str] = set()
        """Blocked samples that raise nothing further: a rule would exclude them, or their key is repeated."""
        self.settled: dict[str, dict[str, Evidence]] = {"specimen": {}, "label": {}}
        """What `set` decisions say. It replaces the other evidence."""
        self.roles = dict(records.roles)
        """Each column's role. The rules that see the labels refine it."""
        self.repeats: Repeats | None = None
        """What the screen for repeated covariates found, once `identity.clusters` has run it."""
        self.known = frozenset({*records.described, *records.unselected, *records.undescribed})
        profiled = records.profiles.features.samples if records.profiles else ()
        self.profile_row = {sample: row for row, sample in enumerate(profiled)}

    @property
    def samples(self) -> list[str]:
        return sorted(self.known)

    @property
    def members(self) -> list[str]:
        """The rows that belong to the study, excluded or not: selected, and with a profile if it has any."""
        if self.records.profiles is None:
            return list(self.records.described)
        return [sample for sample in self.records.described if sample in self.profile_row]

    @property
    def active(self) -> list[str]:
        """The described samples that nothing has excluded so far."""
        return [s for s in self.records.described if s not in self.excluded and s not in self.withdrawn]

    @property
    def profiled(self) -> list[str]:
        return [sample for sample in self.active if sample in self.profile_row]

    @property
    def fittable(self) -> bool:
        return bool(self.config.fields.label and self.profiled)

    @cached_property
    def has_one_label(self) -> bool:
        """Once the rules have run: whether the study's counts give the label of any sample in it."""
        validated = [sample for sample in self.active if sample not in self.blocked]
        return len({*map(self.label, validated or self.active)} & {"case", "control"}) == 1

    def status(self, sample: str) -> str:
        return "blocked" if sample in self.blocked else "excluded" if sample in self.excluded else "validated"

    def profiles(self, samples: Iterable[str]) -> StudyProfiles:
        assert self.records.profiles is not None
        rows = [self.profile_row[sample] for sample in samples]
        whole = rows == list(range(len(self.profile_row)))
        return self.records.profiles if whole else self.records.profiles.take(rows)

    def evidence(self, field: str, sample: str) -> list[Evidence]:
        if settled := field in self.settled and self.settled[field].get(sample):
            return [settled]
        return self.records.evidence.get(field, {}).get(sample, [])

    def settle(self, ruling: Ruling, sample: str) -> None:
        field, value = ruling.decision.field, ruling.decision.value or ""
        if field == "label" and not self.config.fields.label:
            raise InputError(
                f'{ruling.file}: a "set" decision gives {sample} a label, but {self.records.file} declares '
                "none. Add `label` under [fields], or remove the decision."
            )
        stated = Evidence(
            meaning_of(field, value), value, ruling.file, ruling.sha256, None, "decisions", sample
        )
        if self.settled[field].setdefault(sample, stated).meaning.value != stated.meaning.value:
            raise InputError(
                f'{ruling.file}: two "set" decisions give {sample} of {self.id} a different {field}. '
                "Narrow their `samples`, so that one applies."
            )

    def values(self, field: str, sample: str) -> list[str]:
        """The distinct things that the sources say, in their order; letter case makes no difference."""
        stated = [item.meaning.value for item in self.evidence(field, sample) if item.meaning.value]
        return stated if len(stated) < 2 else list({value.casefold(): value for value in stated}.values())

    def value(self, field: str, sample: str) -> str | None:
        """What the sources say, where they agree."""
        evidence = self.evidence(field, sample)
        if len(evidence) == 1:  # by far the commonest case, and asked for millions of times
            return evidence[0].meaning.value
        values = self.values(field, sample)
        return values[0] if len(values) == 1 else None

    def person(self, sample: str) -> str | None:
        """The subject, in the form in which two samples' subjects are compared."""
        subject = self.value("subject", sample)
        return subject and subject.casefold()

    def label(self, sample: str) -> str | None:
        """`case`, `control` or `exclude`, where every source matches and all agree."""
        if all(item.meaning.matched for item in self.evidence("label", sample)):
            return self.value("label", sample)
        return None

    def named_specimens(self, sample: str) -> list[Specimen]:
        return [named for item in self.evidence("specimen", sample) for named in item.meaning.specimens]

    def specimen(self, sample: str) -> Specimen | None:
        """The most specific specimen named, where the sources agree on the site."""
        named = self.named_specimens(sample)
        if len(named) == 1:
            return named[0]
        sites = {specimen.site for specimen in named}
        if not named or (len(sites) > 1 and not sites <= _NO_BODY_SITE):
            return None
        return min(named, key=lambda specimen: (specimen.site == "other", specimen.generic))

    def specimen_name(self, sample: str) -> str | None:
        specimen = self.specimen(sample)
        return specimen.name if specimen else self.value("specimen", sample)

    def reads(self, sample: str) -> float:
        profiles = self.records.profiles
        if profiles is None or profiles.value_unit != "counts" or sample not in self.profile_row:
            return np.nan
        return float(profiles.totals[self.profile_row[sample]])

    def columns(self, samples: list[str]) -> pd.DataFrame:
        return self.records.columns.loc[samples]

    @property
    def covariate_names(self) -> list[str]:
        """Those that are declared, and those that join them unasked."""
        barred = {found.covariate for found in self.roles.values() if found.role != "trait"}
        return sorted(self.records.evidence.keys() - {"id", *Fields.model_fields} - barred)

    def covariate_named(self, usual: str) -> str | None:
        """The study's name for `age`, `sex`, `bmi`, `smoking` or `country`, such as `gender`."""
        for name in self.covariate_names:
            read = self.config.columns_of(name) if name in self.config.covariates else []
            if any((named := headings.covariate_named(text)) and named[0] == usual for text in (name, *read)):
                return name
        return None

    def covariates(self, samples: list[str]) -> pd.DataFrame:
        columns = {
            name: covariate_column(pd.Series([self.value(name, sample) for sample in samples], dtype="str"))
            for name in self.covariate_names
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(samples)))

    @property
    def has_subjects(self) -> bool:
        return bool(self.config.fields.subject) and all(self.value("subject", s) for s in self.active)


class ProjectState:
    def __init__(self, records: ProjectRecords) -> None:
        self.records = records
        self.config = records.config
        self.kind = KINDS[records.config.features.kind]
        self.studies = {study.config.id: StudyState(study) for study in records.studies}
        self.twins: list[Twin] | None = None
        """None until the duplicate screen has run. Pairs that a decision overrules are left out."""
        self.matches: list[Match] | None = None
        """None until the studies have been searched for the same people."""
        self.clusters: list[Cluster] = []
        self.coverage: list[Coverage] = []
        self.rulings = [
            Ruling(decision, study.file, study.sha256, study.config.id)
            for study in records.studies
            for decision in study.config.decisions
        ]
        for decision in self.config.decisions:
            owners = decision.studies if decision.samples or decision.rule in STUDY_RULES else [None]
            self.rulings += [Ruling(decision, records.file, records.sha256, owner) for owner in owners]

    def __iter__(self) -> Iterator[StudyState]:
        return iter(self.studies.values())

    def keeps(self, study: str | None, *rules: str) -> list[Ruling]:
        return [
            ruling
            for ruling in self.rulings
            if ruling.study == study and ruling.decision.action == "keep" and ruling.decision.rule in rules
        ]
