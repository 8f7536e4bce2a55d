"""Which of a result's names for the classes is the case's. The lists are model-compiled.

The key `case` comes first, then the project's words, then the usual ones. A code such as 0 or `no` means
nothing by itself, so the project's labels of the same samples settle it where they can.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cached_property

import pandas as pd

from cohort_audit.contracts.declarations.contrasts import CASE_CONTROL, Contrast
from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.outside.matching import Directory
from cohort_audit.contracts.records import StudyRecords
from cohort_audit.contracts.state import StudyState
from cohort_audit.registry.readers.columns import letters

Coding = dict[str, str]
"""From the name of a class to `case` or `control`; to "" where it could be either."""

_OTHER = {"case": "control", "control": "case"}
_CODES = {
    **dict.fromkeys(("1", "true", "yes", "positive"), "case"),
    **dict.fromkeys(("0", "-1", "false", "no", "negative"), "control"),
}
_OPPOSITE = {"false": "true", "no": "yes", "negative": "positive"}
_WORDS = {"case": "case", "disease": "case", "control": "control", "healthy": "control", "normal": "control"}
# The rest then break `results.ineligible`, so a wrong reading cannot pass unseen.
_MOST_AGREE = 0.8


def class_name(text: str) -> str:
    """R spells `type 2` as `type.2` and 1 as `X1`, and pandas writes the class 1 as `1.0`."""
    number = re.fullmatch(r"[Xx]?(-?\d+)(\.0*)?", text)
    return number[1] if number else letters(text)


def _numbers(names: Iterable[str]) -> set[str]:
    return {name for name in names if name.removeprefix("-").isdecimal()}


def _codes(names: Set[str]) -> set[str]:
    return _numbers(names) | (names & _CODES.keys())


def _agreed(meanings: Iterable[tuple[str, str]]) -> Coding:
    coding: Coding = {}
    for name, label in meanings:
        coding[name] = label if coding.get(name, label) == label else ""
    return coding


def _is_one_class(coding: Coding) -> bool:
    """Several names, and all of one class."""
    return len(coding) > 1 and set(coding.values()) in ({"case"}, {"control"})


def _no_is_the_case(coding: Coding) -> bool:
    return any(coding.get(code) == "case" for code, usual in _CODES.items() if usual == "control")


class ProjectLabels:
    """What the studies call their classes, and which sample is in which."""

    def __init__(self, studies: Sequence[StudyRecords], contrast: Contrast = CASE_CONTROL) -> None:
        self._studies = {s.config.id: StudyState(s, s.roles, contrast=contrast) for s in studies}
        self._codings = [
            _agreed(
                (class_name(name), side)
                for items in study.evidence.get("label", {}).values()
                for item in items
                if (side := contrast.side(item.meaning.value))
                for name in (item.raw_value, contrast.name and item.meaning.value)
                if name
            )
            for study in studies
        ]
        self.words = _agreed(pair for coding in self._codings for pair in coding.items() if pair[0])
        self.no_is_the_case = any(map(_no_is_the_case, self._codings))
        self.ids = [sample for study in self._studies.values() for sample in study.known]

    def meanings(self, names: Set[str]) -> Coding:
        """Of those names that may be a class's."""
        usual = _WORDS | (dict.fromkeys(_CODES, "") if self.no_is_the_case else _CODES)
        numbers, known = _numbers(names), usual | self.words
        # Numbers go together: the 1 of a study's 1 and 2 says nothing of a model's 0 and 1.
        readings = [
            {number: coding[number] for number in numbers}
            for coding in (*self._codings, usual)
            if numbers <= coding.keys()
        ]
        return (
            {name: known[name] for name in names - numbers if name in known}
            | dict.fromkeys(numbers, "")
            | _agreed(pair for reading in readings if not _is_one_class(reading) for pair in reading.items())
        )

    @cached_property
    def _directory(self) -> Directory:
        return Directory(self._studies, {})

    def counted(self, rows: pd.DataFrame, names: pd.Series, config: ResultFile) -> pd.DataFrame:
        """How many of the project's cases and controls bear each name."""
        counts: dict[str, Counter[str | None]] = {}
        named = rows[["study", "id"]].assign(name=names).dropna().drop_duplicates()
        for study, sample, name in named.itertuples(index=False):
            keys = self._directory.candidates(study, config.rename.get(sample, sample), config.scored_on)
            labels = {self._studies[key[0]].label(key[1]) for key in keys}
            if len(labels) == 1 and labels <= _OTHER.keys():
                counts.setdefault(name, Counter()).update(labels)
        return pd.DataFrame(list(counts.values()), list(counts), list(_OTHER), float).fillna(0)


def _proved(counts: pd.DataFrame) -> Coding:
    if counts.empty or counts.max(axis=1).sum() < _MOST_AGREE * counts.sum(axis=None):
        return {}
    coding = counts.idxmax(axis=1).to_dict()
    return {} if _is_one_class(coding) else coding


class Classes:
    """One result's names for the classes."""

    def __init__(self, project: ProjectLabels, case: Sequence[str]) -> None:
        self.project = project
        self.coding = {class_name(name): "case" for name in case}
        self.labels: list[str] = []
        """As its label column spells them, in the order in which a model numbers its classes."""
        self.unforeseen = False
        """Its labels are coded otherwise than anything that the user wrote."""

    def learn(self, labels: Iterable[str], counts: pd.DataFrame) -> bool:
        """False if a label stays unknown. `counts` are those of `ProjectLabels.counted`."""
        self.labels = sorted(labels)
        names = set(map(class_name, self.labels))
        if self.coding:
            self.coding = dict.fromkeys(names, "control") | self.coding
            return True
        said = {name: label for name, label in self.project.meanings(names).items() if label}
        proved = _proved(counts)
        if any(said[name] != proved.get(name, said[name]) for name in said.keys() - _codes(names)):
            proved = {}  # the words are plain, so it is the samples that were labelled otherwise
        self.coding = completed(said | proved, names)
        self.unforeseen = any(self.project.words.get(name) != label for name, label in proved.items())
        return names <= self.coding.keys()

    def of(self, names: Set[str]) -> Coding:
        """Of those headings, or predicted classes, that may be a class's."""
        found, own = self.project.meanings(names), self.coding
        if _no_is_the_case(own):
            found |= dict.fromkeys(_codes(names), "")
        numbers = _numbers(names | own.keys())
        stated = {name: own[name] for name in names & own.keys()}
        if len(numbers) > 2 and not numbers <= own.keys():  # as 0 and 1 are, beside labels of 1 and 2
            return found | stated | dict.fromkeys(names & numbers, "")
        if self._last_is_control:  # a number may be a position among the labels
            found |= dict.fromkeys(names & numbers, "")
        if not self.labels:  # only `case` has spoken: the classes that stand against it are controls
            rivals = found.keys() if stated else numbers if _numbers(own) else set()
            found |= dict.fromkeys(names & (rivals | {_OPPOSITE.get(name) for name in own}), "control")
        return found | stated

    def is_only_usual(self, name: str) -> bool:
        """Whether nothing but custom says what this code stands for."""
        return name in _CODES and name not in self.coding and name not in self.project.words

    @property
    def _last_is_control(self) -> bool:
        return len(self.labels) > 1 and self.coding[class_name(self.labels[-1])] == "control"

    @property
    def positive_is_control(self) -> bool:
        """A model's one probability is that of its 1, its `yes`, its last class: here, a control's."""
        if not self.coding:
            return self.project.no_is_the_case
        return _no_is_the_case(self.coding) or (self._last_is_control and bool(_codes(self.coding.keys())))


def completed(coding: Coding, names: Set[str]) -> Coding:
    """Of two classes, one tells the other."""
    unknown = names - coding.keys()
    if len(coding) == len(unknown) == 1 and not _numbers(unknown):
        return coding | {name: _OTHER[label] for name in unknown for label in coding.values()}
    return coding
