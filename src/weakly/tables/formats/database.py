"""The result of a query on a SQLite or DuckDB file, which is never written to."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from weakly.base.errors import WeaklyError, first_line, quoted, require
from weakly.tables.formats import arrow
from weakly.tables.formats.frames import from_values
from weakly.tables.parts import damaged

_ONLY_SELECT = "--query must be one SELECT statement."
_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"


def database_kind(path: Path) -> str | None:
    with path.open("rb") as stream:
        head = stream.read(16)
    if head == b"SQLite format 3\0":
        return "SQLite"
    return "DuckDB" if head[8:12] == b"DUCK" and b"\0" in head[12:] else None


def query_frames(path: Path, query: str | None, block_rows: int) -> Iterator[pl.DataFrame]:
    """The result in blocks, of which there is at least one."""
    run = _sqlite if database_kind(path) == "SQLite" else _duckdb
    if query:
        return run(path, query, block_rows)
    tables = pl.concat(run(path, _TABLE_NAMES, block_rows), how="vertical_relaxed").to_series()
    raise WeaklyError(
        "it is a database. Say which rows to read: --query 'SELECT * FROM name'. "
        + (f"Its tables are {quoted(tables)}." if len(tables) else "It has no tables.")
    )


def _sqlite(path: Path, query: str, block_rows: int) -> Iterator[pl.DataFrame]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            connection.set_authorizer(_only_reading)
            cursor = connection.execute(query)
            names = _checked([column[0] for column in cursor.description or ()])
            while True:
                rows = cursor.fetchmany(block_rows)
                columns = {name: [row[j] for row in rows] for j, name in enumerate(names)}
                yield pl.DataFrame({name: from_values(name, v) for name, v in columns.items()})
                if len(rows) < block_rows:
                    return
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(error) from error
        is_refused = code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY)
        raise WeaklyError(_ONLY_SELECT if is_refused else f"--query failed: {error}") from error


def _only_reading(action: int, name: str | None, *_: str | None) -> int:
    """Even a read-only connection can write other files, by ATTACH or VACUUM INTO."""
    # Virtual tables, such as json_each and full-text indexes, ask for these as they open.
    is_internal = (action, name) in (
        (sqlite3.SQLITE_UPDATE, "sqlite_master"),
        (sqlite3.SQLITE_PRAGMA, "data_version"),
    )
    return sqlite3.SQLITE_OK if action in _READING or is_internal else sqlite3.SQLITE_DENY


def _duckdb(path: Path, query: str, block_rows: int) -> Iterator[pl.DataFrame]:
    duckdb = require("duckdb", "duckdb")
    offline = {"enable_external_access": False, "autoinstall_known_extensions": False}
    try:
        with duckdb.connect(path, read_only=True, config=offline) as connection:
            kinds = [statement.type for statement in connection.extract_statements(query)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise WeaklyError(_ONLY_SELECT)
            batches = connection.sql(query).to_arrow_reader(block_rows)
            _checked(batches.schema.names)
            yield arrow.frame_of(batches.schema.empty_table())
            yield from map(arrow.frame_of, batches)
    except duckdb.IOException as error:
        raise WeaklyError(first_line(error)) from error
    except duckdb.Error as error:
        raise WeaklyError(f"--query failed: {first_line(error)}") from error


def _checked(names: list[str]) -> list[str]:
    if not names:
        raise WeaklyError(_ONLY_SELECT)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise WeaklyError(f"--query gives two columns named {repeated[0]!r}. Rename one with AS.")
    return names
