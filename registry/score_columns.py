"""Which column of a table of scores is which, as SIAMCAT, caret, mikropml and notebooks save them.

The lists are model-compiled.
"""

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.specimens import is_placeholder
from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion
from cohort_audit.contracts.wording import listed
from cohort_audit.registry.readers.columns import find_column, first_named, letters
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.score_classes import class_name

_USUAL = {
    "sample": "sample sampleid samplename samples run runid runaccession accession id rownames rowname seqn",
    "study": "study studyid studyname cohort dataset bioproject project",
    "fold": "fold foldid cvfold testfold kfold resample split",
    "repeat": "repeat rep repetition cvrep seed iteration",
    "label": "label obs ytrue truth truelabel actual observed ytest y outcome target",
}
_ROW_NAMES = ("", "unnamed0", "index", "x", "v1")
_ROW_NUMBERS = {
    "rowIndex": "pred$sample <- rownames(data)[pred$rowIndex]",
    ".row": "pred$sample <- data$sample[pred$.row]",
}
_TRAINING = {"train", "training"}
_SIDES = {*_TRAINING, "test", "testing", "val", "valid", "validation", "holdout", "external", "unknown"}
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
RANDOM_SPLIT = r"(Resample|Bootstrap)\d+|train/test split"
_TIDYMODELS_ID = rf"(Fold|Repeat)\d+|validation|{RANDOM_SPLIT}"


class ScoreColumns:
    def __init__(self, table: Table, file: str, config: ResultFile) -> None:
        self.table, self.file, self.config = table, file, config
        self.taken: dict[str, int] = {}

    @property
    def free(self) -> list[int]:
        return sorted(set(range(len(self.table.columns))) - set(self.taken.values()))

    def unusable(self, problem: str, remedy: str) -> InputError:
        return InputError(f"{self.file}: {problem}. {remedy}")

    def named(self, key: str, name: str) -> int:
        position = find_column(self.table.columns, name, self.file)
        if position is None:
            raise self.unusable(f'{key}: there is no column "{name}"', suggestion(name, self.table.columns))
        return position

    def take(self, key: str, insist: bool = True) -> None:
        """Finds the column that `key` names, or else one of its usual names."""
        name, columns = getattr(self.config, key), self.table.columns
        if name and (insist or find_column(columns, name, self.file) is not None):
            if (named := self.named(key, name)) != self.taken.get("side"):
                self.taken[key] = named
            return
        # The studies may well be the folds.
        rivals = _USUAL.keys() - {"fold" if key == "study" else ""}
        spoken_for = {getattr(self.config, other) for other in rivals}
        unspoken = {position for position in self.free if columns[position] not in spoken_for}
        free = [column if position in unspoken else "" for position, column in enumerate(columns)]
        if key not in self.taken and (position := first_named(free, _USUAL[key].split())) is not None:
            self.taken[key] = self.named(key, columns[position])

    def take_side(self) -> np.ndarray:
        """True for training rows, where a column says `train` or `test`. Those two are not folds."""
        for position, cells in self.table.cells.items():
            if letters(cells.iloc[0]) in _SIDES:
                sides = {cell: letters(cell) for cell in cells.unique()}
                if _SIDES.issuperset(sides.values()) and _TRAINING.intersection(sides.values()):
                    self.taken["side"] = position
                    return cells.map(sides).isin(_TRAINING).to_numpy()
        return np.zeros(len(self.table.cells), dtype=bool)

    def take_resamples(self) -> None:
        """tidymodels heads its folds `id`; or its repeats, and then the folds are `id2`."""
        columns = self.table.columns
        found = [
            columns.index(name)
            for name in ("id2", "id")
            if name in columns and self.table.cells[columns.index(name)].str.fullmatch(_TIDYMODELS_ID).all()
        ]
        self.taken |= zip(("fold", "repeat"), found, strict=False)

    def take_sample(self, samples: int, insist: bool = True) -> None:
        """`samples` is how many the project has."""
        self.take("sample", insist)
        if "sample" in self.taken:
            return
        if numbered := next((name for name in _ROW_NUMBERS if name in self.table.columns), None):
            raise self.unusable(
                f"{numbered} counts rows, and names no sample",
                f"Before saving, add: {_ROW_NUMBERS[numbered]}",
            )
        # Row names come first. Row numbers, even shuffled or thinned out, match numbered samples by accident.
        rows = max(samples, len(self.table.cells))
        counts_rows = all(name.isdecimal() and int(name) <= rows for name in self.table.cells[0])
        if letters(self.table.columns[0]) not in _ROW_NAMES or counts_rows:
            raise self.unusable(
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
        return cells.mask(cells.isin(["NA", "NaN", "nan"]), "")

    def row_numbers(self) -> pd.Series | None:
        """Where each row stood in the data that caret or tidymodels was given."""
        found = (self.table.cells[p] for p in self.free if self.table.columns[p] in _ROW_NUMBERS)
        return next((cells.astype(int) for cells in found if cells.str.isdecimal().all()), None)

    def class_names(self, position: int) -> pd.Series:
        """NaN where the cell is empty or says that it is."""
        cells = self.table.cells[position]
        return cells.map({cell: class_name(cell) for cell in cells.unique() if not is_placeholder(cell)})

    def _with_points(self, position: int) -> pd.Series:
        cells = self.table.cells[position]
        return cells.str.replace(",", ".") if self.table.decimal_comma else cells

    def has_fractions(self, position: int) -> bool:
        cells = self._with_points(position)
        numbers = cells[cells.str.fullmatch(_NUMBER)].astype(float)
        return 2 * len(numbers) > len(cells) and bool((numbers % 1 != 0).any())

    def numbers(self, position: int) -> np.ndarray:
        """NaN where the cell is empty or says that it is."""
        cells = self._with_points(position)
        is_number = cells.str.fullmatch(_NUMBER).to_numpy(dtype=bool)
        numbers = cells.where(is_number).astype(float).to_numpy()
        junk = [cell for cell in cells[~is_number].unique() if not is_placeholder(cell)]
        if (wrong := np.flatnonzero(cells.isin(junk).to_numpy() | np.isinf(numbers))).size:
            raise self.unusable(
                f'row {self.table.rows[wrong[0]]}: "{self.table.columns[position]}" is '
                f'"{self.table.cells[position].iloc[wrong[0]]}", which is not a number',
                'Mend the cell, or name the column of scores under [[results]]: score = "COLUMN".',
            )
        return numbers
