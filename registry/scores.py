"""Reads the files of a `[[results]]` entry: its scores and, if it lists them, its training rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.contracts.wording import count, listed
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.readers import read_table
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.score_columns import CROSS_VALIDATED, ScoreColumns
from cohort_audit.registry.sources import SourceFile

_NEARLY_ALL = 0.9
_CARET_REPEAT = r"^Fold\d+\.(Rep\d+)$"


def read_result(
    config: ResultFile, words: Mapping[str, str], inputs: Inputs, named_in: SourceFile
) -> ResultRecords:
    file = inputs.one(config.file, named_in, "results.file")
    table = read_table(file, key=config.sample, sheet=config.sheet)
    training = None
    if config.training is not None:
        listing = inputs.one(config.training, named_in, "results.training")
        training = (listing.name, read_table(listing))
    return result_records(config, words, (file.name, table), training)


def result_records(
    config: ResultFile,
    words: Mapping[str, str],
    scores: tuple[str, Table],
    training: tuple[str, Table] | None,
) -> ResultRecords:
    """Each table comes after its name. `words` are the names of the classes."""
    file, table = scores
    columns = ScoreColumns(table, file, config, words)
    rows, trains = _rows(columns, insist=True)
    columns.take("label")
    rows["label"] = columns.labels()
    positions = columns.score_positions()
    rows["score"] = _scores(columns, positions)
    listing, listed_in = rows[trains] if trains.any() else None, file
    rows = rows[~trains]
    if rows["score"].isna().all():
        raise InputError(f"{file}: no row has a score, but for training rows. Save it with the test scores.")
    _require_one_score_a_fold(rows, columns)

    if training:
        listed_in = training[0]
        listing, marked = _rows(ScoreColumns(training[1], listed_in, config, words), insist=False)
        listing = listing[marked] if marked.any() else listing
    if listing is not None:
        _require_same_folds(rows, listing, file, listed_in)
    cross_validated = all(CROSS_VALIDATED.fullmatch(table.columns[position]) for position in positions)
    return ResultRecords(
        config=config,
        file=file,
        scores=rows,
        read_as=_read_as(columns, positions, int(rows["score"].isna().sum())),
        folds_unstated=cross_validated and listing is None and bool((rows["fold"] == "").all()),
        training=None if listing is None else listing[["study", "id", "fold"]],
        training_file=listed_in,
    )


def _rows(columns: ScoreColumns, insist: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """study, id, repeat and fold, whose name includes its repeat's; and which rows are marked as training."""
    if columns.table.cells.empty:
        raise InputError(f"{columns.file}: it has no rows. Save it with a row for each sample.")
    trains = columns.take_side()
    columns.take_sample(insist)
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
    drawn = names.str.fullmatch(r"Resample\d+").all() or several.mean() > 0.5
    return rows["fold"] if drawn else rows["repeat"]


def _scores(columns: ScoreColumns, positions: list[int]) -> np.ndarray:
    scores = pd.DataFrame({position: columns.numbers(position) for position in positions}).mean(axis=1)
    if columns.scored_class(positions) == "control":
        scores = 1 - scores if scores.dropna().between(0, 1).all() else -scores
    return scores.to_numpy()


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


def _read_as(columns: ScoreColumns, positions: list[int], unscored: int) -> str:
    def named(position: int) -> str:
        return f'"{heading}"' if (heading := columns.table.columns[position]) else "the row names"

    score = named(positions[0]) if len(positions) == 1 else f"the mean of {len(positions):,} columns"
    if columns.scored_class(positions) == "control":
        score += ", reversed since it is the controls'"
    parts = [f"the score is {score}", *(f"the {key} is {named(at)}" for key, at in columns.taken.items())]
    if "side" in columns.taken:
        parts.append("the scores of its training rows are not used")
    if unscored:
        parts.append(f"there is no score in {count(unscored, 'row')}")
    return "; ".join(parts)
