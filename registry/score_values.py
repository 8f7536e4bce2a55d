"""The cases' score in a table of scores: which column holds it, and which way it points.

Names decide, and the model's own predicted classes; never how well a column ranks the true ones. The lists
are model-compiled.
"""

import re
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from cohort_audit.contracts.wording import listed
from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.score_classes import Classes, ProjectLabels, class_name, completed
from cohort_audit.registry.score_columns import ScoreColumns

_PREDICTED = r"y?(pred|predict|predicted|prediction)s?"
_SCORE = re.compile(rf"({_PREDICTED}|y|oof)?(score|prob|proba|probability)s?|probabilities|phat")
_CALL = re.compile(rf"{_PREDICTED}(label|class)?")
_AFFIX = r"(y|p|pred|predicted|prediction|proba?|probability|score|class)"
_AROUND_CLASS = re.compile(
    rf"^\.?({_AFFIX}[\W_]+)+|^(p|proba?)(?=[01]$)|([\W_]+{_AFFIX})+$|\)$", re.IGNORECASE
)
CROSS_VALIDATED = re.compile(r"CV_rep\d+")
_SIAMCAT = re.compile(rf"{CROSS_VALIDATED.pattern}|Model_\d+")
# Not all pairs, since each fold may have had a threshold of its own.
_FOLLOWS_THE_CALLS = 0.95
_SAY_WHOSE = 'Say under [[results]] which class scores higher: score_of = "case" or score_of = "control".'
_RAW_SCORE = "save PyCaret's predict_model(..., raw_score=True)"
_READINGS = {
    "case": "read as the cases'",
    "control": "reversed since it is the controls'",
    "called": "a confidence in the predicted class, and so reversed where that is a control",
}


def take_calls(columns: ScoreColumns, rows: pd.DataFrame, project: ProjectLabels) -> None:
    """Finds the column of predicted classes, if there is one."""
    headings = columns.table.columns
    for position in (p for p in columns.free if headings[p] != columns.config.label):
        named = _CALL.fullmatch(letters(headings[position])) and not columns.has_fractions(position)
        if named or _is_pycarets_label(columns, position, rows, project):
            columns.taken["predicted class"] = position
            return


def _is_pycarets_label(columns: ScoreColumns, at: int, rows: pd.DataFrame, project: ProjectLabels) -> bool:
    """Before its version 3, PyCaret wrote `Label` and `Score`, as others do for the true class."""
    label, score = [*columns.table.columns, ""][at : at + 2]
    if label != "Label" or score.partition("_")[0] != "Score" or not columns.has_fractions(at + 1):
        return False
    names, scores = columns.class_names(at), pd.Series(columns.numbers(at + 1))
    is_confidence = score == "Score" and scores.dropna().between(0.5, 1).all()
    told = scores.notna() & (scores != 0.5)
    follows_score = (names[told].groupby(scores[told] > 0.5).nunique() <= 1).all()
    counts = project.counted(rows, names, columns.config)
    if (counts > 0).all(axis=1).any():  # so it is not the project's label
        return bool(is_confidence or follows_score)
    if is_confidence and not columns.config.score_of:
        raise columns.unusable(
            'no "Score" is below 0.5, so it may be a confidence in "Label", and that a prediction',
            f'If so, {_RAW_SCORE}. If "Label" is the true class, say so under [[results]]: label = "Label".',
        )
    return False


def case_scores(columns: ScoreColumns, classes: Classes) -> tuple[np.ndarray, list[int], str]:
    """The scores, higher for a case; their columns, of which several are averaged; and that in words."""
    headings, config = columns.table.columns, columns.config
    named = sorted({position for name in config.score for position in _matching(columns, name)})
    fractional = [position for position in columns.free if columns.has_fractions(position)]
    names = {position: _class_in(headings[position], classes) for position in {*named, *fractional}}
    coding = classes.of(set(names.values()))
    class_of = {position: coding[name] for position, name in names.items() if name in coding}
    positions = named or _by_name(columns, fractional, class_of)
    scores = pd.DataFrame({position: columns.numbers(position) for position in positions}).mean(axis=1)

    first = positions[0]
    reading = config.score_of or _named_class(columns, classes, positions, class_of)
    readings = {"case": scores, "control": 1 - scores if scores.dropna().between(0, 1).all() else -scores}
    if (cases := _called_cases(columns, classes)) is not None:
        readings["called"] = scores.where(cases == 1, 1 - scores).where(cases.notna())
        reading = reading or _behind_the_calls(readings, cases, scores)
    reading = reading or _unless_in_doubt(columns, classes, headings[first], scores)

    taken = f'"{headings[first]}"' if len(positions) == 1 else f"the mean of {len(positions):,} columns"
    hard = ", which holds hard calls and no ranking" if scores.nunique() == 2 < scores.count() else ""
    return readings[reading].to_numpy(), positions, f"{taken}{hard}, {_READINGS[reading]}"


def _matching(columns: ScoreColumns, name: str) -> list[int]:
    globbed = [
        p for p, column in enumerate(columns.table.columns) if "*" in name and fnmatchcase(column, name)
    ]
    return globbed or [columns.named("score", name)]


def _class_in(heading: str, classes: Classes) -> str:
    """A class may itself be named like an affix, as in `.pred_class_1`, so the longest known name counts."""
    bare = class_name(_AROUND_CLASS.sub("", heading))
    cuts = [0, *(gap.end() for gap in re.finditer(r"[\W_]+", heading))]
    names = (class_name(heading[cut:]) for cut in cuts if not _AROUND_CLASS.sub("", heading[:cut]))
    return next((name for name in names if name in classes.coding or name in classes.project.words), bare)


def _by_name(columns: ScoreColumns, fractional: list[int], class_of: dict[int, str]) -> list[int]:
    headings, free = columns.table.columns, columns.free
    cases, controls = ([p for p in class_of if class_of[p] == label] for label in ("case", "control"))
    if cases and controls:  # `score_1` and `score_2` may as well be two models, which rise together
        pair = pd.DataFrame({p: columns.numbers(p) for p in (cases[0], controls[0])})
        cases, controls = ([], []) if pair.corr().iloc[0, 1] > 0 else (cases, controls)
    of_a_class = (controls or cases) if columns.config.score_of == "control" else (cases or controls)
    found = [p for p in free if _SCORE.fullmatch(letters(headings[p]))] + of_a_class
    if not found and (repeats := [p for p in free if _SIAMCAT.fullmatch(headings[p])]):
        return sorted(repeats, key=headings.__getitem__)
    found = found or [p for p in fractional if re.fullmatch(_PREDICTED, letters(headings[p]))]
    if len(free) == 1 and headings[free[0]] == "x":  # as R heads a vector
        return free
    if len(found) == 1:
        return found
    remedy = 'Name the one that is higher for a case under [[results]]: score = "COLUMN".'
    if not found and class_of and "label" not in columns.taken:
        remedy += ' Or say which class is the case: case = "VALUE".'
    unused = [*free, *(at for key, at in columns.taken.items() if key == "predicted class")]
    offered = [headings[p] for p in sorted(found or unused)]
    raise columns.unusable(
        f"it is not clear which of its columns ({listed(offered, 8)}) holds the score", remedy
    )


def _named_class(
    columns: ScoreColumns, classes: Classes, positions: list[int], class_of: dict[int, str]
) -> str | None:
    """The class that the columns are named after."""
    heading, whose = columns.table.columns[positions[0]], {class_of.get(p) for p in positions}
    if whose != {"control"}:
        return "case" if whose == {"case"} else None
    overruled = bool(columns.config.score) and classes.is_only_usual(_class_in(heading, classes))
    if len(class_of) == 1 and (overruled or heading == "0"):  # pandas heads a nameless Series 0
        raise columns.unusable(f'"{heading}" may or may not be named after the controls', _SAY_WHOSE)
    return "case" if overruled else "control"


def _called_cases(columns: ScoreColumns, classes: Classes) -> pd.Series | None:
    """1 where a case was predicted, and 0 where a control; None unless the table tells."""
    if "predicted class" not in columns.taken:
        return None
    names = columns.class_names(columns.taken["predicted class"])
    distinct = set(names.dropna())
    coding = completed({name: label for name, label in classes.of(distinct).items() if label}, distinct)
    if not 0 < len(distinct) <= 2 or not all(map(coding.get, distinct)):
        return None
    return names.map({name: float(coding[name] == "case") for name in distinct})


def _behind_the_calls(readings: dict[str, pd.Series], cases: pd.Series, scores: pd.Series) -> str | None:
    """The reading from which a threshold gives the predicted classes; of two, the one whose is 0.5."""
    given = scores.notna() & cases.notna()
    called, are_shares = cases[given] == 1, scores[given].between(0, 1).all()
    if called.nunique() < 2:
        return "called" if given.any() and scores[given].between(0.5, 1).all() else None
    fits = {
        name: (
            mannwhitneyu(own[given][called], own[given][~called]).statistic
            / (called.sum() * (~called).sum()),
            ((own[given] > 0.5) == called).mean(),
        )
        for name, own in readings.items()
        if are_shares or name != "called"
    }
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] >= _FOLLOWS_THE_CALLS else None


def _unless_in_doubt(columns: ScoreColumns, classes: Classes, heading: str, scores: pd.Series) -> str:
    beside_calls = letters(heading) == "predictionscore" or "predicted class" in columns.taken
    if beside_calls and scores.dropna().between(0.5, 1).all():
        raise columns.unusable(
            f'"{heading}" is never below 0.5, so it may be a confidence in the predicted class',
            'If so, keep that column, and say under [[results]] which class is the case: case = "VALUE"; '
            f'or {_RAW_SCORE}. If not, say: score_of = "case".',
        )
    # Our own heading is the case's by definition, as is the column that the user named.
    meant = columns.config.score or (letters(heading) == "score" and not classes.unforeseen)
    if classes.positive_is_control and not meant:
        raise columns.unusable(
            f'"{heading}" may be the probability of a control, as the cases are not the class 1 or "yes"',
            _SAY_WHOSE,
        )
    return "case"
