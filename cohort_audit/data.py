"""Validated data as frames, and the splits that keep its samples independent."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.audits.evaluation.layout import labels_of, layout_of
from cohort_audit.audits.evaluation.splits import (
    MIN_UNITS,
    Split,
    external_obstacle,
    external_training_rows,
    internal_splits,
)
from cohort_audit.contracts.errors import InputError, LeakError
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.messages import suggestion
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.run.checked import BenchmarkLooks
from cohort_audit.splitter import Splitter


class ValidatedData:
    """Made by `Project.validated`. Frames are indexed by study and sample, and sorted.

    Each is a copy: changing one changes neither the others nor the splits.
    """

    def __init__(self, data: Validated, profiled: np.ndarray, looks: BenchmarkLooks) -> None:
        self._data, self._looks = data, looks
        self._profiled = np.flatnonzero(profiled)
        self._index = pd.MultiIndex.from_frame(data.samples[["study", "sample"]])

    def __repr__(self) -> str:
        shape = f"{len(self._index):,} samples, {len(self._data.profiles.features):,} {self._data.kind}"
        return f"<ValidatedData: {shape}, {len(self._data.studies):,} studies>"

    @property
    def samples(self) -> pd.DataFrame:
        """role, label, unit (the group that stays in one fold), subject, specimen, reads."""
        return self._data.samples.set_index(["study", "sample"])

    @property
    def studies(self) -> pd.DataFrame:
        """By study: role, value_unit (of its profiles here), and linked (those kept apart from it)."""
        harmonised = KINDS[self._data.kind].harmonised_unit
        rows = [
            (facts.id, facts.role, facts.value_unit and harmonised(facts.value_unit), sorted(facts.linked))
            for facts in self._data.studies.values()
        ]
        return pd.DataFrame(rows, columns=["study", "role", "value_unit", "linked"]).set_index("study")

    @property
    def covariates(self) -> pd.DataFrame:
        """A column for each declared covariate; NaN where unknown."""
        return self._data.covariates.set_axis(self._index)

    @property
    def matrix(self) -> sparse.csr_array | np.ndarray:
        """The values of `profiles`: a sparse array of taxa, or a dense one of genes."""
        return self._data.profiles.values[self._profiled]

    @property
    def profiles(self) -> pd.DataFrame:
        """A row for each sample that has a profile.

        Taxa: sparse columns of untransformed abundances. Genes: log2 expression, NaN where not measured.
        """
        values, index = self.matrix, self._index[self._profiled]
        features = pd.Index(self._data.profiles.features, dtype="str", name="feature")
        if isinstance(values, np.ndarray):
            return pd.DataFrame(values, index, features, copy=False)
        # DataFrame.sparse.from_spmatrix would turn the zeros into NaN.
        by_feature = values.tocsc()
        columns = {
            position: pd.arrays.SparseArray(by_feature[:, [position]].toarray().ravel(), fill_value=0.0)
            for position in range(len(features))
        }
        return pd.DataFrame(columns, index).set_axis(features, axis=1)

    @property
    def X(self) -> pd.DataFrame:
        """`profiles`, by scikit-learn's name."""
        return self.profiles

    @property
    def y(self) -> pd.Series:
        """1 for a case, 0 for a control."""
        self._require_fittable()
        return pd.Series(labels_of(self._data).astype(int), self._index, name="case")

    def folds(self, n_splits: int = 5, *, study: str | None = None, seed: int = 42) -> Splitter:
        """Folds of whole units, stratified by label and study, over the sources or within one `study`.

        There are fewer folds where a class has fewer units.
        """
        self._require_fittable()
        if n_splits < 2:
            raise ValueError(f"n_splits is {n_splits}; cross-validation needs 2 or more.")
        if study is not None and study not in self._data.studies:
            raise InputError(f'No study "{study}" has samples here. {suggestion(study, self._data.studies)}')
        rows = layout_of(self._data).rows_of(*(self._with_role("source") if study is None else [study]))
        splits = internal_splits(self._data, rows, n_splits, seed) if len(rows) else []
        if not splits:
            raise InputError(
                f"Cross-validation needs {MIN_UNITS} independent cases and as many controls, "
                f"and there are fewer in {study or 'the source studies'}."
            )
        return self._splitter({f"fold {number}": split for number, split in enumerate(splits, 1)})

    def leave_one_study_out(self) -> Splitter:
        """Each source study, scored by the sources that are not linked to it."""
        return self._external("source")

    def transfer(self) -> Splitter:
        """Each benchmark, scored by the sources that are not linked to it."""
        return self._external("benchmark")

    def _with_role(self, role: str) -> list[str]:
        return [study for study, facts in self._data.studies.items() if facts.role == role]

    def _require_fittable(self) -> None:
        is_labelled = self._data.samples["label"].isin(["case", "control"]).all()
        if len(self._profiled) < len(self._index) or not is_labelled:
            raise InputError(
                "Some of these are no case or control, or lack a profile. Use `validated()` for models."
            )

    def _external(self, role: str) -> Splitter:
        self._require_fittable()
        studies = self._with_role(role)
        if not studies:
            raise InputError(f'No study with role = "{role}" has labelled profiles.')
        splits, obstacles = {}, []
        for study in studies:
            if why := external_obstacle(self._data, study):
                obstacles.append(f"{study} is not scored: {why}.")
            else:
                splits[study] = Split(
                    external_training_rows(self._data, study), layout_of(self._data).rows_of(study)
                )
        if not splits:
            trainable = any(len(external_training_rows(self._data, study)) for study in studies)
            raise (InputError if trainable else LeakError)(" ".join(obstacles))
        for obstacle in obstacles:
            warnings.warn(obstacle, stacklevel=3)
        return self._splitter(splits)

    def _splitter(self, splits: dict[str, Split]) -> Splitter:
        for split in splits.values():
            self._looks.record(layout_of(self._data).studies_in(split.test))
        return Splitter(splits, self._index, self._data.profiles.values)
