"""Opens a warehouse so that a query can do nothing but read it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from cohort_audit.contracts.errors import ContractError, InputError
from cohort_audit.registry.sources import scratch_folder

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 3
"""Format 1 lacks the views `verdicts` and `columns`, and is read as it is."""
BLOCKED = "A contract is broken"
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_SANDBOX = {**OFFLINE, "temp_directory": "", "python_enable_replacements": False}
_LOCK_DOWN = """
    SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true"""
_OBJECTS = """
    SELECT schema_name || '.' || table_name FROM duckdb_tables() WHERE NOT temporary
    UNION SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal AND NOT temporary
    UNION SELECT schema_name || '.' || function_name FROM duckdb_functions() WHERE NOT internal
    ORDER BY 1"""
_BATCH = 10_000
_VECTORS_AT_ONCE = 256  # of 2,048 rows each


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def object_names(connection: duckdb.DuckDBPyConnection) -> list[str]:
    return [name for (name,) in connection.execute(_OBJECTS).fetchall()]


@contextmanager
def _as_user_error() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        text = str(error)
        if BLOCKED in text:
            raise ContractError(text[text.index(BLOCKED) :]) from error
        raise InputError(f"The query failed. {text}") from error


class Reader:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def rows(self, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        with _as_user_error():
            cursor = self.connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def frame(self, sql: str) -> "pd.DataFrame":
        with _as_user_error():
            return self.connection.execute(sql).df()

    def frames(self, sql: str) -> Iterator["pd.DataFrame"]:
        """A long result, part by part. No other query may run meanwhile."""
        with _as_user_error():
            cursor = self.connection.execute(sql)
            while len(part := cursor.fetch_df_chunk(_VECTORS_AT_ONCE)):
                yield part

    def view(self, name: str) -> "pd.DataFrame":
        return self.frame(f"SELECT * FROM {'.'.join(map(quoted, name.split('.')))}")

    def user_query(self, sql: str) -> tuple[list[str], Iterator[Sequence[Any]]]:
        """The column names and rows of one SELECT that a user wrote."""
        with _as_user_error():
            kinds = [statement.type for statement in self.connection.extract_statements(sql)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise InputError("Give exactly one query that only reads: SELECT, FROM, DESCRIBE or SHOW.")
            cursor = self.connection.execute(sql)

        def rows() -> Iterator[Sequence[Any]]:
            with _as_user_error():
                while batch := cursor.fetchmany(_BATCH):
                    yield from batch

        return [column[0] for column in cursor.description], rows()

    @property
    def run(self) -> dict[str, Any]:
        return self.rows("SELECT * FROM store.run")[0]


def _connect(path: Path, stack: ExitStack) -> duckdb.DuckDBPyConnection:
    try:
        return duckdb.connect(path, read_only=True, config=_SANDBOX)
    except (duckdb.IOException, duckdb.ConnectionException):
        # An SQL client that has the file open locks others out; a copy, with its log, reads the same.
        copy = stack.enter_context(scratch_folder()) / path.name
        for suffix in ("", ".wal"):
            if Path(f"{path}{suffix}").exists():
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        return duckdb.connect(copy, read_only=True, config=_SANDBOX)


@contextmanager
def open_warehouse(path: Path) -> Iterator[Reader]:
    if not path.exists():
        raise InputError(f"There is no {path}. Build it with `cohort-audit check`, or point --out at it.")
    foreign = InputError(f"{path} is not a cohort-audit warehouse. Move it away, or choose another --out.")
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(_connect(path, stack))
            # Two readers of one file share its settings, so the second finds them locked.
            if connection.execute("SELECT current_setting('lock_configuration')").fetchone() == (False,):
                connection.execute(_LOCK_DOWN)
            [(version,)] = connection.execute("SELECT format_version FROM store.run").fetchall()
        except (duckdb.Error, IsADirectoryError, ValueError) as error:
            raise foreign from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade cohort-audit, or choose another --out."
            )
        yield Reader(connection)


@contextmanager
def open_for_gate(path: Path) -> Iterator[Reader]:
    """A staged warehouse as it would be if the gate passed. The open views exist in memory only."""
    with duckdb.connect(config=_SANDBOX) as connection:
        connection.execute(f"ATTACH {literal(str(path))} AS staged (READ_ONLY); CREATE SCHEMA store")
        mirrored = (
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema <> 'validated'"
        )
        for schema, table in connection.execute(mirrored).fetchall():
            name = f"{quoted(schema)}.{quoted(table)}"
            connection.execute(f"CREATE VIEW {name} AS FROM staged.{name}")
        connection.execute(script("validated.sql"))
        connection.execute(_LOCK_DOWN)
        yield Reader(connection)


def require_replaceable(path: Path) -> None:
    """Refuses where writing a new warehouse here would destroy something that no run can rebuild."""
    if not path.exists():
        return
    with open_warehouse(path) as warehouse:
        own = sorted(set(object_names(warehouse.connection)) - set(warehouse.run["objects"]))
    if own:
        raise InputError(
            f"{path} holds your own {', '.join(own)}, which a run would destroy. "
            "Move the file away, drop those, or choose another --out."
        )
