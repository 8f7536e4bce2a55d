"""Reads the files of a `[[results]]` entry: its scores and, if it lists them, its training rows."""

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.contracts.wording import count, listed
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.readers import read_table
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.score_classes import Classes, ProjectLabels, class_name
from cohort_audit.registry.score_columns import RANDOM_SPLIT, ScoreColumns
from cohort_audit.registry.score_values import CROSS_VALIDATED, case_scores, take_calls
from cohort_audit.registry.sources import SourceFile

_NEARLY_ALL = 0.9
_CARET_REPEAT = r"^Fold\d+\.(Rep\d+)$"


def read_result(
    config: ResultFile, project: ProjectLabels, inputs: Inputs, named_in: SourceFile
) -> ResultRecords:
    file = inputs.one(config.file, named_in, "results.file")
    table = read_table(file, key=config.sample, sheet=config.sheet)
    training = None
    if config.training is not None:
        listing = inputs.one(config.training, named_in, "results.training")
        training = (listing.name, read_table(listing))
    return result_records(config, project, (file.name, table), training)


def result_records(
    config: ResultFile,
    project: ProjectLabels,
    scores: tuple[str, Table],
    training: tuple[str, Table] | None,
) -> ResultRecords:
    """Each table comes after its name."""
    file, table = scores
    columns, classes = ScoreColumns(table, file, config), Classes(project, config.case)
    rows, trains = _rows(columns, project, insist=True)
    take_calls(columns, rows, project)
    rows["label"] = _labels(columns, rows, classes)
    rows["score"], positions, score = case_scores(columns, classes)
    listing, listed_in = rows[trains] if trains.any() else None, file
    rows = rows[~trains]
    if rows["score"].isna().all():
        raise InputError(f"{file}: no row has a score, but for training rows. Save it with the test scores.")
    _require_one_score_a_fold(rows, columns)

    if training:
        listed_in = training[0]
        listing, marked = _rows(ScoreColumns(training[1], listed_in, config), project, insist=False)
        listing = listing[marked] if marked.any() else listing
    if listing is not None:
        _require_same_folds(rows, listing, file, listed_in)
    cross_validated = all(CROSS_VALIDATED.fullmatch(table.columns[position]) for position in positions)
    return ResultRecords(
        config=config,
        file=file,
        scores=rows,
        read_as=_read_as(columns, classes, score, int(rows["score"].isna().sum())),
        folds_unstated=cross_validated and listing is None and bool((rows["fold"] == "").all()),
        training=None if listing is None else listing[["study", "id", "fold"]],
        training_file=listed_in,
        never_drawn=_never_drawn(rows, columns),
    )


def _rows(columns: ScoreColumns, project: ProjectLabels, insist: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """study, id, repeat and fold, whose name includes its repeat's; and which rows are marked as training."""
    if columns.table.cells.empty:
        raise InputError(f"{columns.file}: it has no rows. Save it with a row for each sample.")
    trains = columns.take_side()
    columns.take_resamples()
    columns.take_sample(len(project.ids), insist)
    for key in ("study", "fold", "repeat"):
        columns.take(key, insist)
    ids, study, fold, repeat = map(columns.text, ("sample", "study", "fold", "repeat"))
    if (blank := np.flatnonzero(ids == "")).size:
        raise InputError(
            f"{columns.file}: row {columns.table.rows[blank[0]]} has no sample id. Give it one, or remove it."
        )
    rows = pd.DataFrame({"study": study, "id": ids, "repeat": repeat, "fold": fold})
    if "repeat" not in columns.taken:
        rows["repeat"] = _repeats_among_folds(rows)
    elif "fold" in columns.taken:
        rows["fold"] = (repeat + "/" + fold).where(fold != "", "")
    elif not insist or trains.any() or _differ_in_samples(rows):
        rows["fold"] = repeat  # each seed drew a test set of its own, as in mikropml
    return rows, trains


def _differ_in_samples(rows: pd.DataFrame) -> bool:
    """Repeats that each score nearly every sample are whole cross-validations, or whole models."""
    places = rows[["study", "id", "repeat"]].drop_duplicates()
    samples = len(places[["study", "id"]].drop_duplicates())
    return len(places) < _NEARLY_ALL * samples * places["repeat"].nunique()


def _repeats_among_folds(rows: pd.DataFrame) -> pd.Series:
    """Where most samples stand in several folds, these are repeated or random splits, each on its own."""
    names = pd.Series(rows["fold"].unique(), dtype="str")
    carets = names.str.extract(_CARET_REPEAT)[0]
    if carets.notna().all():
        return rows["fold"].map(dict(zip(names, carets, strict=True)))
    several = rows[rows["fold"] != ""].groupby(["study", "id"])["fold"].nunique() > 1
    drawn = names.str.fullmatch(RANDOM_SPLIT).all() or several.mean() > 0.5
    return rows["fold"] if drawn else rows["repeat"]


def _never_drawn(rows: pd.DataFrame, columns: ScoreColumns) -> float:
    if not ((rows["fold"] == rows["repeat"]) & (rows["fold"] != "")).all():
        return 0
    if (numbers := columns.row_numbers()) is not None:
        return numbers.max() - numbers.nunique()
    times = rows.groupby(["study", "id"])["fold"].nunique()
    once, twice = (times == 1).sum(), (times == 2).sum()
    return once * (once - 1) / (2 * (twice + 1))  # Chao1, as for the species that a survey missed


def _labels(columns: ScoreColumns, rows: pd.DataFrame, classes: Classes) -> pd.Series | str:
    """`case`, `control` or ""."""
    columns.take("label")
    if (position := columns.taken.get("label")) is None:
        return ""
    names = columns.class_names(position)
    labels = sorted(columns.table.cells[position][names.notna()].unique())
    if labels and classes.coding and not names.isin(classes.coding).any():
        raise columns.unusable(f"case: its labels are {listed(labels)}", "Name one of them.")
    if not classes.learn(labels, classes.project.counted(rows, names, columns.config)):
        raise columns.unusable(
            f'"{columns.table.columns[position]}" holds {listed(labels)}',
            'Say under [[results]] which is a case: case = "VALUE". If it is not the label, name the '
            'column that is: label = "COLUMN".',
        )
    return names.map(classes.coding).astype("str").fillna("")


def _require_one_score_a_fold(rows: pd.DataFrame, columns: ScoreColumns) -> None:
    """Several models' scores must not be averaged into one that nobody reported."""
    distinct = rows[["study", "id", "repeat", "fold", "score"]].dropna().drop_duplicates()
    again = distinct.index[distinct.duplicated(["study", "id", "repeat", "fold"])]
    if len(again):
        raise InputError(
            f'{columns.file}: row {columns.table.rows[again[0]]} gives "{rows.at[again[0], "id"]}" a second '
            'score. If these are repeats or folds, name their column under [[results]]: repeat = "COLUMN" or '
            'fold = "COLUMN". If they are two studies\' samples, add a column `study`. If they come from '
            'several models, keep one (in caret: savePredictions = "final").'
        )


def _require_same_folds(rows: pd.DataFrame, listing: pd.DataFrame, file: str, listed_in: str) -> None:
    trained = set(listing["fold"].unique())
    if trained == {""}:
        return
    if lacking := sorted(set(rows["fold"].unique()) - trained):
        what = f'the fold "{lacking[0]}"' if lacking[0] else "scores without a fold"
        raise InputError(
            f"{listed_in}: it lists no training rows for {what} in {file}, only for "
            f"{listed(sorted(trained))}. Give both files a column `fold` with the same names."
        )


def _read_as(columns: ScoreColumns, classes: Classes, score: str, unscored: int) -> str:
    def named(position: int) -> str:
        return f'"{heading}"' if (heading := columns.table.columns[position]) else "the row names"

    parts = [f"the score is {score}", *(f"the {key} is {named(at)}" for key, at in columns.taken.items())]
    if cases := [f'"{label}"' for label in classes.labels if classes.coding[class_name(label)] == "case"]:
        parts.append(f"a case is labelled {listed(cases)}")
    if "side" in columns.taken:
        parts.append("the scores of its training rows are not used")
    if unscored:
        parts.append(f"there is no score in {count(unscored, 'row')}")
    return "; ".join(parts)
