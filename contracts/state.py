"""What is known of a project at one stage of its review. Each step gives a new value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.evidence import Evidence, meaning_of
from cohort_audit.contracts.cells.identifiers import publication_id
from cohort_audit.contracts.cells.specimens import NO_BODY_SITE, Specimen, names_blank
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.leaning import Lean
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.declarations.contrasts import Contrast
from cohort_audit.contracts.declarations.decisions import STUDY_RULES, Decision
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import Fields, StudyFile
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.graph import Bar, Grouping, SampleKey, Tie, among, units
from cohort_audit.contracts.kinds import KINDS, FeatureKind
from cohort_audit.contracts.links import StudyLink, chains, through_samples
from cohort_audit.contracts.records import ProjectRecords, StudyRecords

OTHER_GROUP = "label.contrast"
"""Stands for a rule, where one contrast leaves a sample out."""


class Excluded(NamedTuple):
    rule: str
    reason: str
    by_decision: bool = False


class Leans(NamedTuple):
    """How a study's columns lie against its label."""

    batches: Sequence[Lean]
    covariates: Sequence[Lean]
    unexplained: Sequence[Lean]
    medication: Sequence[str]
    picture: Sequence[Lean]
    """What all but gives the label away, and withholds nothing: columns that the study file calls harmless,
    then measurements of the patient."""


@dataclass(frozen=True, eq=False)
class Ruling:
    """A decision, where it was written, and what it has met so far."""

    decision: Decision
    file: str
    sha256: str
    study: str | None
    matched: frozenset[str] = frozenset()
    """What a finding flagged and the decision settled. Empty: the decision is stale."""
    applied: frozenset[str] = frozenset()
    """The samples that it excluded or set, flagged or not."""


def covariate_column(values: pd.Series) -> pd.Series:
    """Floats where nearly all values are numbers (`89+` is then unknown), else text."""
    column = Column.of(values)
    return pd.Series(column.by_row, values.index) if column.is_numeric or not column.known.any() else values


@dataclass(frozen=True, eq=False)
class StudyState:
    records: StudyRecords
    roles: Mapping[str, ColumnRole]
    """Each column's role, as far as it has been inferred."""
    excluded: Mapping[str, Excluded] = field(default_factory=dict)
    blocked: Mapping[str, str] = field(default_factory=dict)
    """Sample to the first rule that it violates."""
    withdrawn: frozenset[str] = frozenset()
    """Blocked samples that raise nothing further: a rule would exclude them, or their key is repeated."""
    settled: Mapping[str, Mapping[str, Evidence]] = field(default_factory=dict)
    """What `set` decisions say, by field. It replaces the other evidence."""
    groupings: tuple[Grouping, ...] = ()
    repeats: str | None = None
    """How its covariates repeat beyond chance; "" if they do not, and None if they are too few to tell."""
    leans: Leans | None = None
    """None without both cases and controls."""
    contrast: Contrast | None = None
    """Given one, each label is that of its side."""

    @cached_property
    def config(self) -> StudyFile:
        return self.records.config

    @cached_property
    def id(self) -> str:
        return self.config.id

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset({*self.records.described, *self.records.unselected, *self.records.undescribed})

    @cached_property
    def samples(self) -> list[str]:
        return sorted(self.known)

    @cached_property
    def members(self) -> list[str]:
        """The rows that belong to the study, excluded or not: selected, and with a profile if it has any."""
        records = self.records
        return [
            sample for sample in records.described if not records.profiles or sample in records.profile_row
        ]

    @cached_property
    def active(self) -> list[str]:
        """The described samples that nothing has excluded so far."""
        return [s for s in self.records.described if s not in self.excluded and s not in self.withdrawn]

    @cached_property
    def labelled(self) -> list[str]:
        return [sample for sample in self.active if self.label(sample) not in (None, "exclude")]

    @cached_property
    def profiled(self) -> list[str]:
        return [sample for sample in self.active if sample in self.records.profile_row]

    @cached_property
    def screened(self) -> list[str]:
        """The active samples whose values can be screened."""
        return [sample for sample in self.profiled if sample not in self.records.bad_values]

    @cached_property
    def linking(self) -> list[str]:
        """A routine exclusion still shows that two studies overlap. A sample that a decision drops no longer
        does, unless its subject is still in the study."""
        dropped = {sample for sample, why in self.excluded.items() if why.by_decision}
        remaining = set(map(self.person, self.active if dropped else ())) - {None}
        return [s for s in (*self.members, *self.strays) if s not in dropped or self.person(s) in remaining]

    @cached_property
    def strays(self) -> list[str]:
        """The usable profiles that have no metadata, but for blanks."""
        own = self.records.undescribed.keys() & self.records.profile_row.keys()
        return sorted(sample for sample in own - self.records.bad_values.keys() if not names_blank(sample))

    @property
    def fittable(self) -> bool:
        return bool(self.config.fields.label and self.profiled)

    @cached_property
    def has_one_label(self) -> bool:
        """Once the rules have run: whether the study's counts give the label of any sample in it."""
        validated = [sample for sample in self.active if sample not in self.blocked]
        return len({*map(self.label, validated or self.active)} - {None, "exclude"}) == 1

    def status(self, sample: str) -> str:
        return "blocked" if sample in self.blocked else "excluded" if sample in self.excluded else "validated"

    def profiles(self, samples: Iterable[str]) -> StudyProfiles:
        assert self.records.profiles is not None
        rows = [self.records.profile_row[sample] for sample in samples]
        whole = rows == list(range(len(self.records.profile_row)))
        return self.records.profiles if whole else self.records.profiles.take(rows)

    def evidence(self, field: str, sample: str) -> list[Evidence]:
        if settled := self.settled and self.settled.get(field, {}).get(sample):
            return [settled]
        return self.records.evidence.get(field, {}).get(sample, [])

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
        """Its group (such as `case`) or `exclude`, where every source matches and all agree."""
        return self._labels.get(sample)

    @cached_property
    def _labels(self) -> dict[str, str | None]:
        matched = (s for s in self.known if all(item.meaning.matched for item in self.evidence("label", s)))
        groups = {sample: self.value("label", sample) for sample in matched}
        return {s: self.contrast.side(group) for s, group in groups.items()} if self.contrast else groups

    def of_specimens(self, contrast: Contrast) -> list[str]:
        """The labelled samples, of any group, that are of the contrast's specimens."""
        wanted = {meaning_of("specimen", text).value for text in contrast.specimens}
        return [sample for sample in self.labelled if not wanted or self.specimen_name(sample) in wanted]

    def within(self, contrast: Contrast) -> Self:
        """With the contrast's two sides alone; or with no sample, if it lacks one."""
        sides = {s: side for s in self.of_specimens(contrast) if (side := contrast.side(self.label(s)))}
        outside = self.known.difference(sides if len(set(sides.values())) == 2 else ())
        excluded = dict.fromkeys(outside, Excluded(OTHER_GROUP, "")) | dict(self.excluded)
        return replace(self, contrast=contrast, excluded=excluded)

    def named_specimens(self, sample: str) -> list[Specimen]:
        return [named for item in self.evidence("specimen", sample) for named in item.meaning.specimens]

    def specimen(self, sample: str) -> Specimen | None:
        """The most specific specimen named, where the sources agree on the site."""
        named = self.named_specimens(sample)
        if len(named) == 1:
            return named[0]
        sites = {specimen.site for specimen in named}
        if not named or (len(sites) > 1 and not sites <= NO_BODY_SITE):
            return None
        return min(named, key=lambda specimen: (specimen.site == "other", specimen.generic))

    def specimen_name(self, sample: str) -> str | None:
        specimen = self.specimen(sample)
        return specimen.name if specimen else self.value("specimen", sample)

    def reads(self, sample: str) -> float:
        profiles = self.records.profiles
        if profiles is None or profiles.value_unit != "counts" or sample not in self.records.profile_row:
            return np.nan
        return float(profiles.totals[self.records.profile_row[sample]])

    def columns(self, samples: list[str]) -> pd.DataFrame:
        return self.records.columns.loc[samples]

    @cached_property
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


@dataclass(frozen=True, eq=False)
class ProjectState:
    records: ProjectRecords
    studies: Mapping[str, StudyState]
    rulings: tuple[Ruling, ...]
    ties: tuple[Tie, ...] = ()
    """The graph of people, as far as it has been inferred. Excluded samples stay in it."""
    lifted: frozenset[tuple[str, str]] = frozenset()
    """The links by publication that a decision lifts."""

    @classmethod
    def of(cls, records: ProjectRecords) -> Self:
        rulings = [
            Ruling(decision, study.file, study.sha256, study.config.id)
            for study in records.studies
            for decision in study.config.decisions
        ]
        for decision in records.config.decisions:
            owners = decision.studies if decision.samples or decision.rule in STUDY_RULES else [None]
            rulings += [Ruling(decision, records.file, records.sha256, owner) for owner in owners]
        return cls(records, {s.config.id: StudyState(s, s.roles) for s in records.studies}, tuple(rulings))

    def __iter__(self) -> Iterator[StudyState]:
        return iter(self.studies.values())

    def within(self, contrast: Contrast) -> Self:
        if not self.config.contrasts:
            return self
        return replace(self, studies={study.id: study.within(contrast) for study in self})

    def left_out_of(self, contrast: Contrast) -> list[str]:
        """The groups on neither side, among its specimens."""
        groups = {study.label(sample) or "" for study in self for sample in study.of_specimens(contrast)}
        return sorted(groups.difference(contrast.cases, contrast.controls))

    @property
    def config(self) -> ProjectFile:
        return self.records.config

    @property
    def kind(self) -> FeatureKind:
        return KINDS[self.config.features.kind]

    @cached_property
    def active(self) -> frozenset[SampleKey]:
        return frozenset((study.id, sample) for study in self for sample in study.active)

    @cached_property
    def standing_ties(self) -> list[Tie]:
        """Without the samples that decisions dropped. Other exclusions can still hold a unit together."""
        return among(self.ties, {(study.id, sample) for study in self for sample in study.linking})

    @cached_property
    def unit_of(self) -> dict[SampleKey, SampleKey]:
        """For each sample that shares its unit, the unit's first member."""
        return units(self.standing_ties)

    def publications(self, study: StudyState) -> list[str]:
        counted_in = [p.id for p in self.config.publications if any(c.study == study.id for c in p.counts)]
        named = (*study.config.publications, *study.records.publications, *counted_in)
        return sorted({publication_id(name) for name in named})

    @cached_property
    def links(self) -> list[StudyLink]:
        links = list(through_samples(tie for tie in self.standing_ties if tie.bar >= Bar.LINK))
        pooled = {publication_id(paper.id) for paper in self.config.publications if paper.pooled}
        papers = {study.id: set(self.publications(study)) - pooled for study in self}
        for a, b in combinations(sorted(self.studies), 2):
            if common := sorted(papers[a] & papers[b]):
                links.append(
                    StudyLink(a, b, "publication", len(common), ", ".join(common), (a, b) in self.lifted)
                )
            if b in self.studies[a].config.related or a in self.studies[b].config.related:
                links.append(StudyLink(a, b, "declared", 0))
        return sorted(links)

    @cached_property
    def linked(self) -> dict[str, frozenset[str]]:
        """For each study, the others linked to it directly or through a chain."""
        return chains(self.studies, self.links)
