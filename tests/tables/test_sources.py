"""Folders, databases, worksheets, and large files."""

import gzip
import pickle
import sqlite3
import zipfile
from contextlib import closing

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import weakly as wk
from weakly.base import limits
from weakly.tables import ReadOptions, open_table


def rows(source, **options):
    table = open_table(source, (), ReadOptions(**options))
    found = [row for block in table.blocks for row in block.frame.rows()]
    assert len(found) == table.height
    return found


@pytest.mark.parametrize("is_large", [False, True])
def test_partitions_are_columns(tmp_path, in_blocks, is_large):
    if is_large:
        in_blocks()
    frame = pl.DataFrame(
        {"z": [None, 2.0, 3.0], "year": [2024, 2025, 2026], "city": ["a/b é", None, "007"]}
    )
    frame.to_pandas().to_parquet(tmp_path / "by=me", partition_cols=["year", "city"])
    assert rows(tmp_path / "by=me") == rows(tmp_path / "by=me/*/*/*.parquet") == frame.rows()


@pytest.mark.parametrize("is_large", [False, True])
def test_a_folder_of_text_files(tmp_path, in_blocks, is_large):
    if is_large:
        in_blocks()
    (tmp_path / "spam").mkdir()
    (tmp_path / "spam/1.txt").write_bytes("Win, now\r\ncafé".encode("cp1252"))
    (tmp_path / "a.txt").write_text("NA", "utf-16")
    (tmp_path / "empty.txt").touch()
    (tmp_path / ".hidden.txt").touch()
    expected = [
        ("a.txt", "NA", None),
        ("empty.txt", "", None),
        ("spam/1.txt", "Win, now\ncafé", "spam"),
    ]
    assert rows(tmp_path) == rows(tmp_path / "**/*.txt") == expected
    assert open_table(tmp_path).columns == ["path", "text", "folder"]
    assert open_table(tmp_path / "spam").columns == ["path", "text"]
    (tmp_path / "photo.png").write_bytes(b"\0")
    with pytest.warns(wk.WeaklyWarning, match=r"left out 1 file.*photo\.png"):
        assert rows(tmp_path) == expected


def test_tables_named_txt_and_tables_beside_a_readme_stay_tables(tmp_path):
    (tmp_path / "1.txt").write_text("a,b\n1,2\n")
    (tmp_path / "2.txt").write_text("b,a\n4,3\n")
    assert rows(tmp_path / "*.txt") == [("1", "2"), ("3", "4")]
    (tmp_path / "t.csv").write_text("a,b\n5,6\n")
    assert rows(tmp_path) == [("5", "6")]


@pytest.fixture(params=[sqlite3, duckdb])
def database(request, tmp_path):
    with closing(request.param.connect(path := str(tmp_path / "my #1.db"))) as connection:
        connection.execute("CREATE TABLE tickets (id INTEGER, text TEXT)")
        connection.execute("INSERT INTO tickets VALUES (1, NULL), (2, 'b'), (3, 'c')")
        connection.commit()
    return path


def test_a_query(database, in_blocks):
    in_blocks(1)
    assert rows(database, query="SELECT * FROM tickets WHERE id < 3;") == [(1, None), (2, "b")]
    assert rows(database, query="SELECT * FROM tickets WHERE id < 0") == []
    for query, message in [
        (None, "--query.*'tickets'"),
        ("SELECT * FROM ticket", "--query failed.*ticket"),
    ]:
        with pytest.raises(wk.WeaklyError, match=message):
            rows(database, query=query)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM tickets RETURNING id",
        "SELECT 1; DROP TABLE tickets",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "COPY tickets TO 'copy.csv'",
    ],
)
def test_a_query_writes_nothing(database, tmp_path, monkeypatch, query):
    monkeypatch.chdir(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(wk.WeaklyError, match="--query"):
        rows(database, query=query)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_command_takes_a_query(weakly, database, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('classes = [0, 1]\n[[rule]]\nname = "r"\nlabel = 1\nwhen = "id > 2"')
    query = ["--rules", rules, "--query", "SELECT * FROM tickets WHERE id > 1"]
    assert "50" in weakly("rules", database, *query).out
    (tmp_path / "t.csv").write_text("id\n1\n")
    assert "--query is for a SQLite or DuckDB" in weakly("rules", tmp_path / "t.csv", *query).err


def test_control_characters_in_a_worksheet(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", "a\r\nb\vc", "box_x1000_y"])
    assert rows(path) == [("a\r\nb\vc",), ("box_x1000_y",)]


def test_formulas_that_were_never_computed(tmp_path, recwarn):
    path, cells = tmp_path / "t.xlsx", [["a", "b"], [1, "=A2+1"]]
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save(path)
    with pytest.warns(wk.WeaklyWarning, match="no stored value, the first in B2"):
        assert rows(path) == [("1", None)]
    pd.DataFrame(cells[1:], columns=cells[0]).to_excel(path, index=False, engine="xlsxwriter")
    with pytest.warns(wk.WeaklyWarning, match="stores 0 for every formula"):
        rows(path)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1])
        sheet.write_formula(2, 0, "=A2+1", None, 2)
    recwarn.clear()
    assert rows(path) == [("1",), ("2",)]
    assert not [each for each in recwarn if each.category is wk.WeaklyWarning]


@pytest.mark.parametrize("method", ["write_csv", "write_ndjson", "write_parquet"])
@pytest.mark.parametrize("change", ["cut", "rewritten", "replaced", "removed"])
def test_a_large_file_that_changes_is_an_error(tmp_path, in_blocks, method, change):
    in_blocks()
    frame, path = pl.DataFrame({"a": range(10), "b": "x"}), tmp_path / "t"
    getattr(frame, method)(path)
    getattr(frame.reverse(), method)(other := tmp_path / "other")
    blocks = iter(open_table(path).blocks)
    next(blocks)
    {
        "cut": lambda: path.write_bytes(path.read_bytes()[:30]),
        "rewritten": lambda: path.write_bytes(other.read_bytes()),
        "replaced": lambda: other.replace(path),
        "removed": path.unlink,
    }[change]()
    with pytest.raises(wk.WeaklyError, match=r"changed while it was being read|No such file"):
        list(blocks)


def test_json_lines_whose_keys_and_types_vary_by_block(tmp_path, in_blocks):
    text = '\ufeff{"a": 1, "o": {"p": 1}}\r\n{"b": "x", "a": 2.5}\r\n{"b": 3, "o": {"q": 2}}'
    (path := tmp_path / "t.gz").write_bytes(gzip.compress(text.encode()))
    expected = [(1, {"p": 1, "q": None}, None), (2.5, None, "x"), (None, {"p": None, "q": 2}, "3")]
    assert rows(path) == expected
    in_blocks(1)
    assert rows(path) == expected


def test_blocks_of_gzip_can_be_read_in_any_order_and_elsewhere(tmp_path, in_blocks):
    in_blocks(1)
    (path := tmp_path / "t.gz").write_bytes(gzip.compress(b"a\n1\n") + gzip.compress(b"2\n3\n"))
    blocks = open_table(path).blocks
    blocks.sources = blocks.sources[::-1]
    for copy in (blocks, pickle.loads(pickle.dumps(blocks))):
        assert [block.frame.item() for block in copy] == ["3", "2", "1"]


def test_faults_in_a_large_file_name_their_line(tmp_path, in_blocks, monkeypatch):
    in_blocks()
    monkeypatch.setitem(limits.LIMITS, "bytes in a row", 1000)
    start = "a,b\n" + '1,"two\nlines"\n' * 20
    for ending, message in [
        ("1,2,3\n", "line 42 has 3"),
        ('1,"' + "x\n" * 2000, "line 42 is longer"),
    ]:
        (path := tmp_path / "t.csv").write_text(start + ending)
        with pytest.raises(wk.WeaklyError, match=message):
            rows(path)


def test_a_sound_file_is_never_called_damaged(tmp_path, monkeypatch):
    (path := tmp_path / "t").write_text('{"a": [1], "b": "\\ud83d"}\n{"a": "x"}\n')
    assert rows(path) == [("[1]", "?"), ("x", None)]
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a\n1\n")
    with pytest.raises(wk.WeaklyError, match="zip archive, but no xlsx"):
        rows(tmp_path / "t.zip")

    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("weakly.tables.files.decode", exhausted)
    with pytest.raises(wk.WeaklyError, match="not enough memory"):
        rows(path)
