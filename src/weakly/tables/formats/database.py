"""The result of a query on a SQLite or DuckDB file, which is never written to."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from weakly.base.errors import WeaklyError, first_line, quoted, require
from weakly.tables.formats import arrow, duckdb_types
from weakly.tables.formats.frames import from_values
from weakly.tables.formats.ranges import opened
from weakly.tables.parts import File, damaged

_ONLY_SELECT = "--query must be one SELECT statement, or another that only reads."
# The argument of any other pragma is a setting, and some settings hold for the whole process.
_PRAGMAS_THAT_ASK = ("_info", "_xinfo", "_list", "_check")
_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"


def database_kind(path: Path) -> str | None:
    with opened(path) as stream:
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
        with _readable(path) as uri, closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("PRAGMA query_only = ON")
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


@contextmanager
def _readable(path: Path) -> Iterator[str]:
    """The address at which to open a SQLite file.

    To read a file in WAL mode SQLite makes others beside it, which a read-only folder forbids.
    """
    in_place = f"{path.as_uri()}?mode=ro"
    journals = [Path(f"{path}-{suffix}") for suffix in ("wal", "journal")]
    if not _needs_to_write(in_place):
        yield in_place
    elif not (journals := [each for each in journals if each.exists() and each.stat().st_size]):
        with _unchanged(path):  # which no lock now ensures
            yield f"{in_place}&immutable=1"
    else:  # an immutable file is read without its journal, and so without the latest rows
        with TemporaryDirectory(prefix="weakly-") as folder:
            with _unchanged(path, *journals):
                for each in (path, *journals):
                    shutil.copyfile(each, Path(folder, each.name))
            yield Path(folder, path.name).as_uri()


def _needs_to_write(uri: str) -> bool:
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                return True
            raise
    return False


@contextmanager
def _unchanged(*paths: Path) -> Iterator[None]:
    files = [File.at(path, path.name) for path in paths]
    yield
    for file in files:
        file.check()


def _only_reading(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    """Even a read-only connection can write other files, by ATTACH or VACUUM INTO.

    Other writes fail as they run. They can't be refused here, as an R*Tree prepares some to open.
    """
    is_setting = action == sqlite3.SQLITE_PRAGMA and argument is not None
    if is_setting and not str(name).lower().endswith(_PRAGMAS_THAT_ASK):
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _duckdb(path: Path, query: str, block_rows: int) -> Iterator[pl.DataFrame]:
    duckdb = require("duckdb", "duckdb")
    scratch = TemporaryDirectory(prefix="weakly-")  # or a large sort would spill beside the file
    config = {"temp_directory": scratch.name, "autoinstall_known_extensions": False}
    try:
        with scratch, duckdb.connect(path, read_only=True, config=config) as connection:
            connection.execute("SET enable_external_access = false; SET lock_configuration = true")
            if not _only_reads(duckdb, connection, query):
                raise WeaklyError(_ONLY_SELECT)
            relation = connection.sql(query)
            _checked([] if relation is None else relation.columns)
            batches = duckdb_types.plain_columns(relation).to_arrow_reader(block_rows)
            for batch in chain([batches.schema.empty_table()], batches):
                yield duckdb_types.restored(arrow.frame_of(batch), relation)
    except duckdb.IOException as error:
        raise WeaklyError(first_line(error)) from error
    except duckdb.Error as error:
        raise WeaklyError(f"--query failed: {first_line(error)}") from error


def _only_reads(duckdb: Any, connection: Any, query: str) -> bool:
    """PIVOT first makes a temporary type: DuckDB 1 lists a CREATE with no text, and 2 a MULTI."""
    statements = [(each.type.name, each.query) for each in connection.extract_statements(query)]
    kinds = [kind for kind, text in statements if (kind, text) != ("CREATE", "")]
    if kinds == ["MULTI"]:  # as is COPY (PIVOT …) TO a file, but only a query can be described
        with suppress(duckdb.ParserException):
            return bool(connection.extract_statements(f"DESCRIBE {query}"))
    return kinds in (["SELECT"], ["CALL"], ["PRAGMA"])


def _checked(names: list[str]) -> list[str]:
    if not names:
        raise WeaklyError(_ONLY_SELECT)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise WeaklyError(f"--query gives two columns named {repeated[0]!r}. Rename one with AS.")
    return names
