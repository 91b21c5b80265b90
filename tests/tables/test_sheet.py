import zlib

import polars as pl
import pytest

import weakly as wk
from weakly.tables import Table
from weakly.tables.sheet import read_answers, write_sheet

# Two rows hold the same cells in other columns, and two are equal.
TABLE = pl.DataFrame({"a": [1, 2, 5, 5, 7], "b": [2, 1, 5, 5, 8]})


@pytest.fixture
def sheet(tmp_path):
    path = tmp_path / "sheet.csv"
    write_sheet(Table.of(TABLE), [0, 1, 2, 3], pl.DataFrame(), path)
    pl.read_csv(path).with_columns(answer=pl.Series(["w", "x", "y", "y"])).write_csv(path)
    return path


@pytest.mark.parametrize("order", [[1, 0, 2, 3, 4], [4, 3, 2, 1, 0], [4, 4, 2, 4, 0, 3, 1]])
def test_answers_follow_their_rows(sheet, order):
    moved = TABLE[order].select("b", "a", more=pl.lit("new"))
    expected = {at: "wxyy"[row] for at, row in enumerate(order) if row != 4}
    assert read_answers(sheet, Table.of(moved)) == expected


def test_an_answer_whose_row_is_gone_is_left_out(sheet):
    with pytest.warns(wk.WeaklyWarning, match="2 answer.s. are left out"):
        assert read_answers(sheet, Table.of(TABLE[[1, 2]])) == {0: "x", 1: "y"}


def test_a_sheet_of_the_first_release_is_still_read(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text(f"answer,a,b,weakly_row\nx,2,1,row 2 #{zlib.crc32(b'1 2'):08x}\n")
    assert read_answers(path, Table.of(TABLE)) == {1: "x"}
