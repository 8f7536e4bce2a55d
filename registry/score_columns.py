"""Which column of a table of scores is which, as SIAMCAT, caret, mikropml and notebooks save them.

Only names decide which class a score is for, never how well it ranks. The lists are model-compiled.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.specimens import is_placeholder
from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion
from cohort_audit.contracts.records import StudyRecords
from cohort_audit.contracts.wording import listed
from cohort_audit.registry.readers.columns import find_column, first_named, letters
from cohort_audit.registry.readers.parsed import Table

_USUAL = {
    "sample": "sample sampleid samplename samples run runid runaccession accession id rownames rowname seqn",
    "study": "study studyid studyname cohort dataset bioproject project",
    "fold": "fold foldid cvfold testfold kfold resample split",
    "repeat": "repeat rep repetition cvrep seed iteration",
    "label": "label obs ytrue truth truelabel actual observed ytest y outcome target",
    "score": "score yscore prob proba probability yprob yproba predprob predproba predictedprobability",
}
_PREDICTION = ("pred", "prediction", "predicted", "ypred")
_ROW_NAMES = ("", "unnamed0", "index", "x", "v1")
_BEFORE_CLASS = re.compile(r"^(\.?pred|proba?|probability|p|score|class)[\W_]+|^X(?=\d)", re.IGNORECASE)
_CLASS_WORDS = {
    **dict.fromkeys(("case", "1", "true", "yes", "positive", "disease"), "case"),
    **dict.fromkeys(("control", "0", "-1", "false", "no", "negative", "healthy", "normal"), "control"),
}
_TRAINING = {"train", "training"}
_SIDES = {*_TRAINING, "test", "testing", "val", "valid", "validation", "holdout", "external", "unknown"}
_OTHER = {"case": "control", "control": "case"}
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
CROSS_VALIDATED = re.compile(r"CV_rep\d+")
_SIAMCAT = re.compile(rf"{CROSS_VALIDATED.pattern}|Model_\d+")


def _class_name(text: str) -> str:
    """R spells `type 2` as `type.2` in a heading, and pandas writes the class 1 as `1.0`."""
    number = re.fullmatch(r"(-?\d+)(\.0*)?", text)
    return number[1] if number else letters(text)


def label_words(studies: Iterable[StudyRecords]) -> dict[str, str]:
    """The usual names of the classes, and those that mean one thing in all the project's label cells."""
    cells = {
        (item.raw_value, item.meaning.value)
        for study in studies
        for items in study.evidence.get("label", {}).values()
        for item in items
    }
    meanings: dict[str, set[str | None]] = {}
    for raw, label in cells:
        meanings.setdefault(_class_name(raw or ""), set()).add(label)
    own = {name: label for name, found in meanings.items() for label in _OTHER if found == {label}}
    # A study's own codes, such as 2 for no, say nothing of how a model's classes were numbered.
    return {name: label for name, label in own.items() if name and not name.isdecimal()} | _CLASS_WORDS


class ScoreColumns:
    def __init__(self, table: Table, file: str, config: ResultFile, words: Mapping[str, str]) -> None:
        self.table, self.file, self.config = table, file, config
        self._words = dict(words) | dict.fromkeys(map(_class_name, config.case), "case")
        self.taken: dict[str, int] = {}

    def _unusable(self, problem: str, remedy: str) -> InputError:
        return InputError(f"{self.file}: {problem}. {remedy}")

    def _named(self, key: str, name: str) -> int:
        position = find_column(self.table.columns, name, self.file)
        if position is None:
            raise self._unusable(f'{key}: there is no column "{name}"', suggestion(name, self.table.columns))
        return position

    def take(self, key: str, insist: bool = True) -> None:
        """Finds the column that `key` names, or else one of its usual names."""
        name, columns = getattr(self.config, key), self.table.columns
        if name and (insist or find_column(columns, name, self.file) is not None):
            if (named := self._named(key, name)) != self.taken.get("side"):
                self.taken[key] = named
            return
        # The studies may well be the folds.
        rivals = _USUAL.keys() - {"score", "fold" if key == "study" else ""}
        spoken_for = {getattr(self.config, other) for other in rivals}
        free = ["" if column in spoken_for else column for column in columns]
        if "side" in self.taken:
            free[self.taken["side"]] = ""
        if (position := first_named(free, _USUAL[key].split())) is not None:
            self.taken[key] = self._named(key, columns[position])

    def take_side(self) -> np.ndarray:
        """True for training rows, where a column says `train` or `test`. Those two are not folds."""
        for position, cells in self.table.cells.items():
            if letters(cells.iloc[0]) in _SIDES:
                sides = {cell: letters(cell) for cell in cells.unique()}
                if _SIDES.issuperset(sides.values()) and _TRAINING.intersection(sides.values()):
                    self.taken["side"] = position
                    return cells.map(sides).isin(_TRAINING).to_numpy()
        return np.zeros(len(self.table.cells), dtype=bool)

    def take_sample(self, insist: bool = True) -> None:
        self.take("sample", insist)
        if "sample" in self.taken:
            return
        if first_named(self.table.columns, ["rowindex"]) is not None:
            raise self._unusable(
                "caret's rowIndex counts rows, and names no sample",
                "Before saving, add: pred$sample <- rownames(data)[pred$rowIndex]",
            )
        # Row names come first. Those that only count the rows would match numbered samples by accident.
        first, size = self.table.cells[0], len(self.table.cells)
        counts_rows = any(set(first) == set(map(str, range(start, start + size))) for start in (0, 1))
        if letters(self.table.columns[0]) not in _ROW_NAMES or counts_rows:
            raise self._unusable(
                f"none of its columns ({listed(self.table.columns, 8)}) is known to hold the samples' ids",
                'Head that column `sample`, or name it under [[results]]: sample = "COLUMN".',
            )
        self.taken["sample"] = 0

    def text(self, key: str) -> pd.Series:
        if key not in self.taken:
            return pd.Series("", self.table.cells.index, dtype="str")
        cells = self.table.cells[self.taken[key]]
        if key == "sample":
            return cells
        return cells.mask(cells.isin([cell for cell in cells.unique() if cell in ("NA", "NaN", "nan")]), "")

    def labels(self) -> pd.Series:
        """`case`, `control` or "". The result's own names of the classes become known for its headings."""
        cells = self.text("label")
        names = {cell: _class_name(cell) for cell in sorted(cells.unique()) if not is_placeholder(cell)}
        distinct = set(names.values())
        if self.config.case:
            cases = set(map(_class_name, self.config.case))
            if distinct and not distinct & cases:
                raise self._unusable(f"case: its labels are {listed(list(names))}", "Name one of them.")
            self._words |= dict.fromkeys(distinct - cases, "control")
        strange = sorted(distinct - self._words.keys())
        if len(distinct) == 2 and len(strange) == 1 and not strange[0].isdecimal():
            [known] = distinct - {strange[0]}
            self._words[strange[0]] = _OTHER[self._words[known]]
        elif strange:
            raise self._unusable(
                f'"{self.table.columns[self.taken["label"]]}" holds {listed(list(names))}',
                'Say under [[results]] which is a case: case = "VALUE". If it is not the label, name the '
                'column that is: label = "COLUMN".',
            )
        return cells.map({cell: self._words[name] for cell, name in names.items()}).astype("str").fillna("")

    def _class_of(self, position: int) -> str | None:
        return self._words.get(_class_name(_BEFORE_CLASS.sub("", self.table.columns[position])))

    def _with_points(self, position: int) -> pd.Series:
        cells = self.table.cells[position]
        return cells.str.replace(",", ".") if self.table.decimal_comma else cells

    def _has_fractions(self, position: int) -> bool:
        cells = self._with_points(position)
        numbers = cells[cells.str.fullmatch(_NUMBER)].astype(float)
        return 2 * len(numbers) > len(cells) and bool((numbers % 1 != 0).any())

    def score_positions(self) -> list[int]:
        """Several are repeats or models, and are averaged."""
        columns = self.table.columns
        if self.config.score:
            return sorted({position for name in self.config.score for position in self._matching(name)})
        free = [position for position in range(len(columns)) if position not in self.taken.values()]
        if (usual := first_named([columns[p] for p in free], _USUAL["score"].split())) is not None:
            return [self._named("score", columns[free[usual]])]
        if repeats := [p for p in free if _SIAMCAT.fullmatch(columns[p])]:
            return sorted(repeats, key=columns.__getitem__)
        fractional = [p for p in free if self._has_fractions(p)]
        for candidates in (
            [p for p in fractional if self._class_of(p) == "case"],
            [p for p in fractional if self._class_of(p) == "control"],
            [p for p in fractional if letters(columns[p]) in _PREDICTION],
            fractional,
        ):
            if len(candidates) == 1:
                return candidates
        raise self._unusable(
            f"it is not clear which of its columns ({listed([columns[p] for p in free], 8)}) holds the score",
            'Name the one that is higher for a case under [[results]]: score = "COLUMN".',
        )

    def _matching(self, name: str) -> list[int]:
        globbed = [
            p for p, column in enumerate(self.table.columns) if "*" in name and fnmatchcase(column, name)
        ]
        return globbed or [self._named("score", name)]

    def scored_class(self, positions: Sequence[int]) -> str:
        if self.config.score_of:
            return self.config.score_of
        return "control" if all(self._class_of(position) == "control" for position in positions) else "case"

    def numbers(self, position: int) -> np.ndarray:
        """NaN where the cell is empty or says that it is."""
        cells = self._with_points(position)
        is_number = cells.str.fullmatch(_NUMBER).to_numpy(dtype=bool)
        numbers = cells.where(is_number).astype(float).to_numpy()
        junk = [cell for cell in cells[~is_number].unique() if not is_placeholder(cell)]
        if (wrong := np.flatnonzero(cells.isin(junk).to_numpy() | np.isinf(numbers))).size:
            raise self._unusable(
                f'row {self.table.rows[wrong[0]]}: "{self.table.columns[position]}" is '
                f'"{self.table.cells[position].iloc[wrong[0]]}", which is not a number',
                'Mend the cell, or name the column of scores under [[results]]: score = "COLUMN".',
            )
        return numbers
