"""Builds a warehouse in a file that nobody else has open."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.registry.warehouse.reading import (
    BLOCKED,
    FORMAT_VERSION,
    OFFLINE,
    Reader,
    object_names,
    quoted,
    script,
)

RESULT_TABLES = ("fit_rows", "fits", "fit_members", "member_sets", "predictions", "metrics", "verdicts")
_CELLS_AT_ONCE = 2_000_000


class Writer:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def create(self) -> None:
        """The `validated.*` views start closed."""
        for name in ("schema.sql", "verdicts.sql", "validated.sql"):
            self._connection.execute(script(name))
        self._connection.execute("INSERT INTO store.run (format_version) VALUES (?)", [FORMAT_VERSION])
        self.block(["the gate has not passed"])

    def open_validated(self) -> None:
        self._connection.execute(script("validated.sql"))
        self._connection.execute("UPDATE store.run SET blocked = NULL")

    def _with(self, rows: pd.DataFrame | pa.Table, sql: str) -> None:
        self._connection.register("incoming", rows)
        self._connection.execute(sql)
        self._connection.unregister("incoming")

    def insert(self, tables: Mapping[str, pd.DataFrame]) -> None:
        for name, frame in tables.items():
            if len(frame):
                rows = pa.Table.from_pandas(frame, preserve_index=False)
                self._with(rows, f"INSERT INTO store.{quoted(name)} BY NAME SELECT * FROM incoming")

    def replace(self, tables: Mapping[str, pd.DataFrame]) -> None:
        for name in tables:
            self._connection.execute(f"DELETE FROM store.{quoted(name)}")
        self.insert(tables)

    def insert_profiles(self, study: str, profiles: Profiles, sample_ids: np.ndarray) -> None:
        """Zeros are left out, and a missing value is NULL."""
        [(offset,)] = self._connection.execute("SELECT count(*) FROM store.features").fetchall()
        feature_ids = offset + np.arange(len(profiles.features))
        names = pd.DataFrame({"feature_id": feature_ids, "study": study, "feature": profiles.features})
        self.insert({"features": names})
        step = max(1, _CELLS_AT_ONCE * len(sample_ids) // max(profiles.values.size, 1))
        for start in range(0, len(sample_ids), step):
            block = profiles.values[start : start + step]
            rows, columns = (block != 0).nonzero()
            ids = {"sample_id": sample_ids[start + rows], "feature_id": feature_ids[columns]}
            cells = {**ids, "value": block[rows, columns] if len(rows) else []}
            self.insert({"profiles": pd.DataFrame(cells, copy=False)})

    def add_analysis_tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        for name, frame in tables.items():
            self._with(frame, f"CREATE TABLE main.{quoted(name)} AS SELECT * FROM incoming")
        self._connection.execute("UPDATE store.run SET analysis_tables = ?", [sorted(tables)])

    def block_samples(self, keys: pd.DataFrame) -> None:
        self._with(
            keys,
            """UPDATE store.samples s SET status = 'blocked' FROM incoming i
               WHERE s.study = i.study AND s.sample = i.sample""",
        )

    def block(self, rules: Sequence[str]) -> None:
        """Makes every `validated.*` view raise an error that says why, whatever a query selects from it."""
        reason = f"{BLOCKED} ({', '.join(rules)}), so there is no validated data. See the findings view."
        self._connection.execute("UPDATE store.run SET blocked = ?", [reason])
        views = self._connection.execute(
            """SELECT table_name, list([column_name, data_type] ORDER BY column_index) FROM duckdb_columns()
               WHERE schema_name = 'validated' GROUP BY table_name"""
        ).fetchall()
        for view, columns in views:
            raising = ", ".join(f"CAST(error(blocked) AS {kind}) AS {quoted(name)}" for name, kind in columns)
            self._connection.execute(
                f"""CREATE OR REPLACE VIEW validated.{quoted(view)} AS SELECT {raising} FROM store.run
                    WHERE CASE WHEN blocked IS NULL THEN false ELSE error(blocked) END"""
            )

    def seal(self, **run: Any) -> None:
        """Records the run, and what the file holds, so that a user's later additions can be told."""
        values = {**run, "objects": object_names(self._connection)}
        assignments = ", ".join(f"{quoted(column)} = ?" for column in values)
        self._connection.execute(f"UPDATE store.run SET {assignments}", list(values.values()))


@contextmanager
def write_warehouse(path: Path) -> Iterator[Writer]:
    """Leaves no write-ahead log behind, so the file can be renamed. Disk trouble is an OSError."""
    config = {**OFFLINE, "storage_compatibility_version": "v1.0.0"}
    try:
        with duckdb.connect(path, config=config) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield Writer(connection)
            connection.execute("CHECKPOINT")
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise OSError(str(error)) from error


def stored_results(warehouse: Reader) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """A run's model results as `insert` and `add_analysis_tables` take them."""
    shared = {name: warehouse.view(f"store.{name}") for name in RESULT_TABLES}
    return shared, {name: warehouse.view(name) for name in warehouse.run["analysis_tables"] or ()}
