"""Any query that only reads works, whatever its types, and none changes a file."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pytest

import weakly as wk
from weakly.tables import ReadOptions, open_table
from weakly.tables.formats.database import query_frames

NOBODY = 65534
FIRST, LAST = datetime(1, 1, 1), datetime(9999, 12, 31)


def queried(path, query):
    return open_table(path, (), ReadOptions(query=query))


def rows(path, query):
    return [row for block in queried(path, query).blocks for row in block.frame.rows()]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def duck(tmp_path):
    with duckdb.connect(path := tmp_path / "d.duckdb") as connection:
        connection.execute("CREATE TABLE t (shop TEXT, item TEXT, n INT); CREATE SEQUENCE s")
        connection.execute("INSERT INTO t VALUES ('a', 'x', 1), ('a', 'y', 2), ('b', 'x', 3)")
    return path


@pytest.fixture
def lite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "s.db")) as connection:
        connection.executescript("""
            CREATE TABLE t (n INT, tags TEXT);
            INSERT INTO t VALUES (1, '["a", "b"]');
            CREATE VIRTUAL TABLE boxes USING rtree(id, low, high, +name);
            INSERT INTO boxes VALUES (1, 0, 2, 'near'), (2, 5, 9, 'far');
            CREATE VIRTUAL TABLE notes USING fts5(body);
            INSERT INTO notes VALUES ('late parcel'), ('wrong invoice');
            CREATE VIRTUAL TABLE old_notes USING fts4(body);
            INSERT INTO old_notes VALUES ('late again');
        """)
    return path


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("PIVOT t ON item USING sum(n) ORDER BY shop; -- wide", [("a", 1, 2), ("b", 3, None)]),
        ("WITH w AS (PIVOT t ON item, shop USING sum(n)) SELECT x_b, y_a FROM w", [(3, 2)]),
        ("UNPIVOT (SELECT 1 AS p, 2 AS q) ON p, q", [("p", 1), ("q", 2)]),
        ("FROM t SELECT n ORDER BY n DESC", [(3,), (2,), (1,)]),
        ("DESCRIBE SELECT n FROM t", [("n", "INTEGER")]),
        ("SUMMARIZE SELECT n FROM t", [("n", "INTEGER", "1", "3")]),
        ("DESCRIBE PIVOT t ON item USING max(n)", [("shop",), ("x",), ("y",)]),
        ("SHOW TABLES", [("t",)]),
        ("PRAGMA table_info('t')", [(0, "shop"), (1, "item"), (2, "n")]),
        ("CALL range(2)", [(0,), (1,)]),
    ],
)
def test_duckdbs_statements(duck, query, expected):
    assert [row[: len(expected[0])] for row in rows(duck, query)] == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("'infinity'::DATE", LAST.date()),
        ("'-infinity'::DATE", FIRST.date()),
        ("'12000-01-01'::DATE", LAST.date()),
        ("'0044-03-15 (BC)'::DATE", FIRST.date()),
        ("'infinity'::TIMESTAMP", LAST),
        ("'infinity'::TIMESTAMP_S", LAST),
        ("'-infinity'::TIMESTAMP_MS", FIRST),
        ("'infinity'::TIMESTAMPTZ", LAST.replace(tzinfo=UTC)),
        ("'9999-12-31 23:59:59'::TIMESTAMP", datetime(9999, 12, 31, 23, 59, 59)),
        ("'01:30:00+02'::TIMETZ", time(23, 30)),
        ("'24:00:00'::TIME", time.max),
        ("INTERVAL '2 days 3 hours'", timedelta(hours=51)),
        ("5::HUGEINT", Decimal(5)),
        (f"{2**128 - 1}::UHUGEINT", str(2**128 - 1)),
        ("'-12'::BIGNUM", Decimal(-12)),
        ("'0101'::BIT", "0101"),
        ("'b'::ENUM('a', 'b')", "b"),
        (f"'{'0' * 31}a'::UUID", "00000000-0000-0000-0000-00000000000a"),
        ("union_value(n := 2)::UNION(n INT, s TEXT)", "2"),
        ("union_value(n := 2)::UNION(n INT, x DOUBLE)", 2.0),
        ("7::VARIANT", "7"),
        ("[[INTERVAL '1 day'], NULL]", [["1 day"], None]),
        ("MAP {'k': 'infinity'::DATE}", {"k": date(9999, 12, 31)}),
    ],
)
def test_duckdbs_types(duck, value, expected):
    query = f"SELECT if(i = 0, {value}, NULL) AS x, i FROM range(2) AS r(i) ORDER BY i"
    frames = query_frames(duck, query, 10)
    assert pl.concat(frames, how="vertical_relaxed")["x"].to_list() == [expected, None]


def test_types_within_a_struct(duck):
    inner = """{"it's": 'infinity'::DATE, u: union_value(s := 'a'), n: 1}"""
    frames = query_frames(duck, f"SELECT unnest([{inner}, NULL]) AS x", 10)
    assert pl.concat(frames)["x"].to_list() == [{"it's": LAST.date(), "u": "a", "n": 1}, None]


def test_an_infinite_date_comes_after_every_other(duck):
    query = "SELECT unnest(['-infinity', '2026-01-01', 'infinity', NULL])::DATE AS ends, 1 AS n"
    rules = wk.Rules([{"name": "r", "label": 1, "when": "ends > '2026-06-01'"}], [0, 1])
    assert rules.apply(queried(duck, query)).covered.tolist() == [False, False, True, False]


@pytest.mark.parametrize("output", ["o.parquet", "o.xlsx"])
def test_the_extremes_of_every_type_are_written_out(weakly, duck, tmp_path, output):
    (rules := tmp_path / "r.toml").write_text(
        "classes = [0, 1]\nrule = [{name = 'r', label = 1, when = \"date > '2026-01-01'\"}]"
    )
    query = ["--query", "FROM test_all_types() SELECT *, 1 AS one"]
    done = weakly("label", duck, *query, "--rules", rules, "-o", tmp_path / output)
    assert done.code == 0, done.err
    assert open_table(tmp_path / output).height == 3


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT name FROM boxes WHERE low <= 6 AND high >= 6", [("far",)]),
        ("SELECT body FROM notes WHERE notes MATCH 'late' ORDER BY rank", [("late parcel",)]),
        ("SELECT body FROM old_notes WHERE body MATCH 'late'", [("late again",)]),
        ("SELECT value FROM t, json_each(tags)", [("a",), ("b",)]),
        (
            "WITH RECURSIVE r(i) AS (VALUES (1) UNION SELECT 3 - i FROM r) SELECT i FROM r",
            [(1,), (2,)],
        ),
        ("SELECT name FROM pragma_table_info('t')", [("n",), ("tags",)]),
        ("PRAGMA user_version", [(0,)]),
    ],
)
def test_sqlites_statements(lite, query, expected):
    assert rows(lite, query) == expected


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("lite", "INSERT INTO boxes VALUES (3, 0, 1, 'new') RETURNING id"),
        ("lite", "DELETE FROM boxes_node RETURNING nodeno"),
        ("lite", "INSERT INTO notes(notes) VALUES ('rebuild')"),
        ("lite", "PRAGMA journal_mode = WAL"),
        ("lite", "PRAGMA hard_heap_limit = 1000000000000"),
        ("lite", "CREATE TEMP TABLE u AS SELECT 1"),
        ("duck", "COPY (PIVOT t ON item) TO 'copy.csv'"),
        ("duck", "COPY (PIVOT t ON item) TO 'd.duckdb'"),
        ("duck", "COPY (PIVOT t ON item) TO 'd.duckdb.wal'"),
        ("duck", "COPY (PIVOT t ON item) TO 'd.duckdb.wal.checkpoint'"),
        ("duck", "COPY (PIVOT t ON item) TO 'd.duckdb.wal.recovery'"),
        ("duck", "CREATE TEMP TABLE u AS PIVOT t ON item"),
        ("duck", "PIVOT t ON item; DELETE FROM t"),
        ("duck", "EXPLAIN ANALYZE COPY t TO 'd.duckdb.wal'"),
        ("duck", "SELECT nextval('s')"),
        ("duck", "PRAGMA profiling_output = 'copy.txt'"),
        ("duck", "PIVOT 'other.csv' ON x"),
        ("duck", "CALL read_csv('other.csv')"),
    ],
)
def test_a_query_changes_nothing_and_reaches_no_other_file(
    request, tmp_path, monkeypatch, kind, query
):
    path = request.getfixturevalue(kind)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.csv").write_text("x\n1\n")
    before = contents(tmp_path)
    with pytest.raises(wk.WeaklyError):
        rows(path, query)
    assert contents(tmp_path) == before
    assert rows(path, "SELECT min(n) FROM t") == [(1,)]


@pytest.fixture
def folder(monkeypatch):
    """One that any user can reach, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o777)
        monkeypatch.setattr(tempfile, "tempdir", name)
        (inner := Path(name, "data")).mkdir()
        yield inner


@contextmanager
def read_only(folder):
    """Root may write anywhere, so it becomes another user meanwhile."""
    user = os.geteuid()
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)
    os.seteuid(user or NOBODY)
    try:
        with pytest.raises(PermissionError):
            (folder / "new").touch()
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


@pytest.mark.parametrize("beside", [[], ["-wal"], ["-wal", "-shm"]])
def test_a_wal_database_in_a_read_only_folder(lite, folder, beside):
    with closing(sqlite3.connect(lite)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; INSERT INTO t (n) VALUES (2)")
        if not beside:
            connection.close()  # which moves the new row into the main file
        for suffix in ["", *beside]:
            shutil.copy(f"{lite}{suffix}", folder)
    expected, before = rows(lite, "SELECT n FROM t"), contents(folder)
    with read_only(folder):
        assert rows(folder / lite.name, "SELECT n FROM t") == expected == [(1,), (2,)]
    assert contents(folder) == before


def test_a_checkpoint_leaves_the_file_as_it_was(lite):
    with closing(sqlite3.connect(lite)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; INSERT INTO t (n) VALUES (2)")
        before = lite.read_bytes()
        with pytest.raises(wk.WeaklyError, match="--query"):
            rows(lite, "PRAGMA wal_checkpoint")
        assert lite.read_bytes() == before


def test_a_duckdb_file_and_its_log_in_a_read_only_folder(duck, folder):
    with duckdb.connect(duck) as connection:
        connection.execute("INSERT INTO t (n) VALUES (4)")
        for suffix in ("", ".wal"):
            shutil.copy(f"{duck}{suffix}", folder)
    expected = rows(duck, "SELECT max(n) FROM t")
    with read_only(folder):
        assert rows(folder / duck.name, "SELECT max(n) FROM t") == expected == [(4,)]


def test_a_write_that_was_cut_off_is_not_read(lite, folder):
    with closing(sqlite3.connect(lite)) as connection:
        connection.execute("PRAGMA cache_size = 1")  # so that changes reach the file early
        connection.executemany("INSERT INTO t VALUES (2, ?)", [("x" * 5000,)] * 50)
        for suffix in ("", "-journal"):
            shutil.copy(f"{lite}{suffix}", folder)
    expected = rows(lite, "SELECT n FROM t")
    with read_only(folder):
        assert rows(folder / lite.name, "SELECT n FROM t") == expected == [(1,)]


def test_a_file_that_is_read_with_no_lock_must_not_change(lite, folder):
    with closing(sqlite3.connect(path := shutil.copy(lite, folder))) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    frames = query_frames(Path(path), "SELECT id FROM boxes", 1)
    with read_only(folder):
        next(frames)
    os.utime(path, (0, 0))
    with pytest.raises(wk.WeaklyError, match="changed while"):
        list(frames)
