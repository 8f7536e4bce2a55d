"""The three files of a script: metadata.csv and profiles.csv for it, and scores.csv from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from cohort_audit.audits.stats.resampling import stream
from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.contracts.validated import Validated
from cohort_audit.registry.readers import read_table
from cohort_audit.registry.score_classes import ProjectLabels
from cohort_audit.registry.scores import result_records
from cohort_audit.registry.sources import SourceFile, sha256_of

RESULT = ResultFile(name="script", file="scores.csv")


def _opaque(prefix: str, numbers: np.ndarray) -> np.ndarray:
    return np.array([f"{prefix}{number + 1:06d}" for number in numbers], dtype=object)


@dataclass(frozen=True, eq=False)
class Dealt:
    """Some rows of the data, in a random order and under new ids, so that neither tells a label.

    Arrays that go in or come out are in the order of `rows`.
    """

    data: Validated
    rows: np.ndarray
    seed: int

    @cached_property
    def _order(self) -> np.ndarray:
        return stream(self.seed, "script").permutation(len(self.rows))

    @cached_property
    def ids(self) -> np.ndarray:
        return _opaque("s", np.argsort(self._order))

    def write_metadata(self, path: Path, labels: np.ndarray) -> None:
        """`labels` are `case`, `control` or ""."""
        rows = self.rows[self._order]
        samples = self.data.samples.iloc[rows]
        known = {
            "sample": self.ids[self._order],
            "study": samples["study"],
            "unit": _opaque("u", pd.factorize(samples["unit"])[0]),
            "label": labels[self._order],
        }
        covariates = self.data.covariates.iloc[rows].rename(columns={"unit": "covariate_unit"})
        pd.DataFrame(known).join(covariates).to_csv(path, index=False)

    def write_profiles(self, path: Path, values: np.ndarray, names: Sequence[str]) -> None:
        columns = [pa.array(column, from_pandas=True) for column in values[self._order].T]
        csv.write_csv(pa.table([pa.array(self.ids[self._order]), *columns], ["sample", *names]), path)


def read_scores(path: Path) -> ResultRecords:
    """As a [[results]] file is read. The script knows the labels only as `case` and `control`."""
    table = read_table(SourceFile(path, path.name, sha256_of(path)))
    return result_records(RESULT, ProjectLabels(()), (path.name, table), None)


def mean_scores(records: ResultRecords, ids: np.ndarray) -> np.ndarray:
    """NaN for an id that has none."""
    return records.scores.groupby("id")["score"].mean().reindex(ids).to_numpy()
