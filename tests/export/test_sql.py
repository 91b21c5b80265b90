"""What the SELECT takes and gives, beyond the model's probabilities."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import weakly as wk

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")  # the rows drift by design


@pytest.fixture(scope="module")
def sql(model, exported):
    return exported(model, ".sql").read_text("utf-8")


def test_the_tables_own_columns_come_first(sql, database, new_rows):
    rows = pl.concat([new_rows[:5]] * 2).with_columns(v0=pl.int_range(10, 0, -1))
    names, found = database(sql, rows)
    assert names == ["weakly_row", *rows.columns, "predicted", "p_a", "p_b", "p_c"]
    assert [(row[0], row[-5]) for row in found] == [(n + 1, 10 - n) for n in range(10)]


def test_it_is_a_subquery_too(sql, database, model, new_rows):
    counted = f"SELECT count(*) FROM ({sql}) scored WHERE predicted = 'a'"
    assert database(counted, new_rows)[1] == [((model.predict(new_rows) == "a").sum(),)]
    assert database(counted, new_rows[:0])[1] == [(0,)]


@pytest.mark.parametrize(
    "stored",
    [
        pl.col("member").cast(pl.Int64),
        pl.col("member").cast(pl.Float64),
        pl.all().cast(pl.String).fill_null(""),
        " \t" + pl.col("city").str.replace("Lima", "lImA") + "\n",
    ],
    ids=["flags as integers", "flags as doubles", "all as text", "stray spaces and case"],
)
def test_other_ways_to_store_a_column(stored, sql, database, model, new_rows):
    rows = new_rows[40:]
    _, found = database(sql, rows.with_columns(stored))
    np.testing.assert_allclose([row[-3:] for row in found], model.predict_proba(rows), atol=2e-5)


def test_a_missing_column_is_an_error_and_not_a_string(sql):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (size, visits, member, sent, born)")
        with pytest.raises(sqlite3.OperationalError, match=r"no such column: t\.city"):
            database.execute(sql)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_sqlites_work_is_in_proportion_to_the_rows(n_classes, table_of, exported):
    table = table_of(0, n_classes=n_classes).select("visits", "size", "label")
    sql = exported(wk.WeakClassifier(linear=True).fit(table, "label"), ".sql").read_text("utf-8")

    def instructions(n_rows):
        thousands = []
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE data (visits, size)")
            database.executemany("INSERT INTO data VALUES (?, ?)", [(1, 20)] * n_rows)
            database.set_progress_handler(lambda: thousands.append(1), 1000)
            database.execute(sql).fetchall()
        return len(thousands)

    assert instructions(2000) < 11 * instructions(200)


def test_new_columns_make_way_for_the_tables(table_of, database, tmp_path):
    table = table_of(0).rename({"size": "Predicted", "visits": "weakly_row"})
    model = wk.WeakClassifier(linear=True).fit(table, "label")
    with pytest.warns(wk.WeaklyWarning, match="predicted_2"):
        model.export(path := tmp_path / "model.sql")
    names, found = database(path.read_text("utf-8"), table)
    assert names == ["weakly_row_2", *model.predict_table(table).columns]
    assert [row[-3] for row in found] == model.predict(table).tolist()
