"""Scores and splits from Python, as the tables that a `[[results]]` entry would name."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError
from sklearn.model_selection import check_cv

from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import explain_invalid
from cohort_audit.contracts.records import ProjectRecords, ResultRecords
from cohort_audit.pipeline.run.examine import GivenResult
from cohort_audit.registry.project_files import DeclaredProject, check_result
from cohort_audit.registry.readers.grid import text_table
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.score_classes import ProjectLabels
from cohort_audit.registry.scores import result_records

Labels = Callable[[], pd.Series]
"""The validated samples' labels, by study and sample. They are read only if they are needed."""


def _by_sample(scores: Any, y: Any, labels: Labels, project: ProjectLabels) -> pd.DataFrame:
    """One column of scores, or one for each class under that class's name."""
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            "scores: give numbers, one a sample. A table with ids and folds takes no `cv`."
        ) from error
    if values.ndim == 1:
        names = ["score" if y is None else "scores"]  # only `score` is the case's however `y` is coded
    elif values.shape[1:] == (2,) and np.allclose(values.sum(axis=1), 1):
        names = _two_classes(scores, y)
    else:
        raise InputError(f"scores: give one score a sample, not an array of shape {values.shape}.")
    index = scores.index if isinstance(scores, pd.Series | pd.DataFrame) else None
    if index is not None and _may_be_mistaken(index, project):
        raise InputError(
            "scores: their index may only number the rows, and the samples' ids are numbers too. Index them "
            'by sample, and say so: scores.rename_axis("sample").'
        )
    if index is None or _only_counts_rows(index):
        index = labels().index
    if len(index) != len(values):
        raise InputError(
            f"scores: there are {len(values):,}, and {len(index):,} validated samples. For other rows than "
            "those, give a Series indexed by sample."
        )
    return pd.DataFrame(values, index, names)


def _two_classes(scores: Any, y: Any) -> list[str]:
    """`predict_proba` gives the classes of `y` in sorted order. Without them, the second is the score."""
    if isinstance(scores, pd.DataFrame) and list(scores.columns) != [0, 1]:
        return list(map(str, scores.columns))
    classes = [] if y is None else sorted(pd.Series(np.asarray(y)).dropna().unique())
    return list(map(str, classes)) if len(classes) == 2 else ["other", "score"]


def _only_counts_rows(index: pd.Index) -> bool:
    return index.name is None and isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def _may_be_mistaken(index: pd.Index, project: ProjectLabels) -> bool:
    """pandas' default index, as it is or after sorting or filtering, where ids are numbers."""
    positions = index.name is None and index.dtype.kind in "iu" and (index < len(project.ids)).all()
    return positions and any(sample.isdecimal() for sample in project.ids)


def given_result(
    project: DeclaredProject,
    scores: Any,
    cv: Any,
    y: Any,
    groups: Any,
    labels: Labels,
    keys: dict[str, Any],
) -> GivenResult:
    training = keys.pop("training", None)
    if cv is not None and (training is not None or "trained_on" in keys):
        raise InputError("`cv` says who trained the model, so leave `trained_on` and `training` out.")
    if not isinstance(training, pd.DataFrame | None):
        raise InputError("training: give a DataFrame with the columns fold and sample.")
    try:
        config = ResultFile.model_validate({**keys, "file": "scores"})
    except ValidationError as error:
        raise InputError(explain_invalid(error, ResultFile, "review")) from error
    check_result(config, project, "review")

    def read(records: ProjectRecords) -> tuple[ResultRecords, ...]:
        known, taught = ProjectLabels(records.studies, project.config.contrast(config.contrast)), training
        if cv is None and isinstance(scores, pd.DataFrame) and (y is None or list(scores) != [0, 1]):
            table = scores if _only_counts_rows(scores.index) else _with_index(scores)
        else:
            by_sample = _by_sample(scores, y, labels, known)
            ids = _ids(by_sample.index)
            table = ids.join(by_sample.reset_index(drop=True))
            if y is not None:
                table["label"] = _aligned("y", y, by_sample)
            if cv is not None:
                units = None if groups is None else _aligned("groups", groups, by_sample)
                target = _project_labels(ids, labels) if y is None else table["label"].to_numpy()
                table, taught = _folded(table, ids, _splits(cv, by_sample, target, units))
        listing = None if taught is None else ("training", _as_text(taught))
        return (result_records(config, known, ("the scores", _as_text(table)), listing),)

    return read


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """As `to_csv` would write it."""
    names = [name or "" for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def _ids(index: pd.Index) -> pd.DataFrame:
    if index.nlevels > 2:
        raise InputError("scores: index them by sample, or by study and sample.")
    names = ["study", "sample"][-index.nlevels :]
    if set(index.names) == set(names):
        return index.to_frame(index=False)[names].astype("str")
    return index.to_frame(index=False, name=names if index.nlevels == 2 else names[0]).astype("str")


def _aligned(name: str, values: Any, scores: pd.DataFrame) -> np.ndarray:
    if len(values) != len(scores):
        raise InputError(
            f"{name} has {len(values):,} rows and scores {len(scores):,}. Give them the same rows."
        )
    indexed = isinstance(values, pd.Series) and not _only_counts_rows(values.index)
    if indexed and not values.index.equals(scores.index):
        raise InputError(f"{name} is not indexed as the scores are. Give both in the order that was split.")
    return np.asarray(values)


def _project_labels(ids: pd.DataFrame, labels: Labels) -> np.ndarray | None:
    """None unless every id is one validated sample's."""
    known = labels().reset_index().drop_duplicates(list(ids), keep=False)
    found = ids.merge(known, on=list(ids), how="left")["case"]
    return None if found.isna().any() else found.to_numpy(dtype=int)


def _splits(
    cv: Any, scores: pd.DataFrame, y: np.ndarray | None, groups: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    def drawn(splitter: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        rows = np.arange(len(scores))
        return [(rows[train], rows[test]) for train, test in splitter.split(scores, y, groups)]

    try:
        if isinstance(cv, int) and y is None:
            raise ValueError("a number of folds is stratified by the labels")
        splitter = check_cv(cv, y, classifier=True)
        splits, again = drawn(splitter), drawn(splitter)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"cv cannot split these rows ({error}). Pass the `y` and `groups` that it was given."
        ) from error
    if not all(np.array_equal(first[1], second[1]) for first, second in zip(splits, again, strict=True)):
        raise InputError(
            "cv draws new splits each time, so those behind the scores are lost. Give it a number as "
            "`random_state`, and score again."
        )
    return splits


def _folded(
    table: pd.DataFrame, ids: pd.DataFrame, splits: list[tuple[np.ndarray, np.ndarray]]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The scores with their folds; and the training rows, unless each fold trained on all the others."""
    tested = np.concatenate([np.empty(0, dtype=int), *(test for _, test in splits)])
    if not len(tested) or len(np.unique(tested)) < len(tested):
        raise InputError(
            "cv must test each row at most once, or one score cannot stand for it. For repeats, pass a "
            "DataFrame with the columns sample, fold and score, and no `cv`."
        )

    def by_fold(frame: pd.DataFrame, side: int) -> pd.DataFrame:
        folds = np.repeat(np.arange(1, len(splits) + 1), [len(split[side]) for split in splits])
        return frame.iloc[np.concatenate([split[side] for split in splits])].assign(fold=folds)

    partition = len(tested) == len(table) and all(
        np.array_equal(np.sort(np.r_[train, test]), np.arange(len(table))) for train, test in splits
    )
    return by_fold(table, 1), None if partition else by_fold(ids, 0)


def _as_text(frame: pd.DataFrame) -> Table:
    cells = [frame.iloc[:, at].astype("str").fillna("").str.strip().tolist() for at in range(frame.shape[1])]
    return text_table([str(name) for name in frame.columns], cells, np.arange(1, len(frame) + 1))
