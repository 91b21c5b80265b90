"""Every ordinary pandas and Arrow type, and text that holds dates."""

from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import weakly as wk
from weakly.base.names import MISSING
from weakly.tables import open_table, typed_frame
from weakly.tables.types.cells import READINGS
from weakly.tables.types.inference import profiles
from weakly.tables.types.view import Column, View

INDIA = timezone(timedelta(hours=5, minutes=30))
PANDAS = {
    "category of integers": (pd.Categorical([5001, None]), "5001"),
    "category of floats": (pd.Series([5001, np.nan]).astype("category"), "5001"),
    "ordered category": (pd.Categorical([3, None], ordered=True), 3),
    "category of dates": (pd.Categorical([datetime(2026, 1, 2), None]), datetime(2026, 1, 2)),
    "category of text": (pd.Categorical(["a", None]), "a"),
    "bins": (pd.cut([4, 99], [0, 10]), "(0, 10]"),
    "interval": (pd.array([pd.Interval(0.5, 2.0, "left"), None]), "[0.5, 2.0)"),
    "period": (pd.array(["2026Q2", None], "period[Q]"), datetime(2026, 4, 1)),
    "sparse": (pd.arrays.SparseArray([2.5, np.nan]), 2.5),
    "duration": (pd.to_timedelta(["-36h", None]), timedelta(hours=-36)),
    "time": ([time(8, 30), None], time(8, 30)),
    "offset": (
        [datetime(2026, 1, 1, 6, tzinfo=INDIA), None],
        datetime(2026, 1, 1, 0, 30, tzinfo=UTC),
    ),
    "half precision": (np.float16([1.5, np.nan]), 1.5),
    "nullable": (pd.array([7, None], "UInt8"), 7),
    "mixed": (
        pd.Series([[1], None], dtype=object).where([False, True], UUID(int=1)),
        str(UUID(int=1)),
    ),
    "dates as text": (["25/01/2024", None], datetime(2024, 1, 25)),
}
NO_PARQUET = ["bins", "sparse", "ordered category"]
if int(pa.__version__.split(".")[0]) < 24:  # which can't write a UUID from pandas
    NO_PARQUET.append("mixed")
ARROW = {
    "decimal256": (pa.array([Decimal("1.5"), None], pa.decimal256(50, 2)), 1.5),
    "dictionary": (pa.array([5001, None]).dictionary_encode(), "5001"),
    "run ends": (pc.run_end_encode(pa.array([4, None])), 4),
    "nested offset": (
        pa.array([[{"at": datetime(2026, 1, 1, 6, tzinfo=INDIA)}], None]),
        [{"at": datetime(2026, 1, 1, 0, 30, tzinfo=UTC)}],
    ),
    "bool8": (pa.array([1, None], pa.bool8()), True),
    "json": (pa.array(["{}", None], pa.json_()), "{}"),
    "interval": (pa.array([(0, 2, 0), None], pa.month_day_nano_interval()), timedelta(2)),
    "view": (pa.array(["a", None], pa.string_view()), "a"),
}


def cells(table, kind="any"):
    return typed_frame(table, {"x": kind})["x"].to_list()


@pytest.mark.parametrize("name", PANDAS)
def test_a_pandas_type(tmp_path, name):
    values, first = PANDAS[name]
    frame = pd.DataFrame({"x": values, "n": [1, 2]})
    assert cells(frame) == [first, None]
    if name not in NO_PARQUET:
        frame.to_parquet(tmp_path / "t.parquet")
        assert cells(tmp_path / "t.parquet") == cells(pa.table(frame)) == [first, None]
    if name in ("duration", "time", "interval", "bins", "dates as text", "sparse"):
        frame.to_csv(tmp_path / "t.csv")
        assert cells(tmp_path / "t.csv") == [first, None]


@pytest.mark.parametrize("name", ARROW)
def test_an_arrow_type(name):
    values, first = ARROW[name]
    assert cells(pa.table({"x": values})) == [first, None]


def test_python_values_of_several_types():
    assert cells({"x": [1, 2.5, None]}) == [1, 2.5, None]
    assert cells({"x": ["a", np.nan, 2]}) == ["a", None, "2"]
    assert cells({"x": np.array([None, "a"])}) == [None, "a"]
    assert cells({"x": [10**50, 1]}) == [str(10**50), "1"]


def test_text_stays_as_given_for_code_and_for_a_model_that_took_it_as_text():
    table = {"x": ["25/01/2024", " NA"]}
    assert cells(table, "text") == cells(table, "lenient") == table["x"]
    assert cells({"x": ["1.2.10", "2.3.11"]}) == ["1.2.10", "2.3.11"]
    assert cells({"x": ["1", "2"]}) == ["1", "2"]


def test_ambiguous_dates_in_a_frame_are_not_guessed():
    with pytest.warns(wk.WeaklyWarning, match="ambiguous.*read as text"):
        assert cells({"x": ["03/04/2026"]}) == ["03/04/2026"]
    with pytest.raises(wk.WeaklyError, match="ambiguous"):
        cells({"x": ["03/04/2026"]}, "quoted")
    assert cells({"x": ["03/04/2026"], "y": ["12/25/2026"]}) == [datetime(2026, 3, 4)]


def test_one_new_row_is_read_as_the_fit_read_its_rows():
    fitted = open_table(pd.DataFrame({"day": ["25/01/2024"], "shop": pd.Categorical([7])}))
    fitted.view({"day": "any", "shop": "any"})
    row = pl.DataFrame({"day": ["03/04/2026"], "shop": [7]})
    view = open_table(row).view({"day": "date", "shop": "text"}, (), fitted.conventions)
    assert view(row).row(0) == (datetime(2026, 4, 3), "7")
    with pytest.raises(wk.WeaklyError, match="should hold text"):
        open_table(row).view({"shop": "text"})


def test_a_stored_index_is_no_feature(tmp_path):
    frame, path = pd.DataFrame({"x": [1, 2]}, index=[9, 4]), tmp_path / "t.parquet"
    frame.to_parquet(path)
    assert open_table(path).columns == open_table(pq.read_table(path)).columns == ["x"]
    assert open_table(path, ["__index_level_0__"]).column("__index_level_0__").to_list() == [9, 4]
    frame.rename_axis("customer").to_parquet(path)
    assert open_table(path).column("customer").to_list() == [9, 4]
    assert list(open_table(path).not_features) == ["customer"]


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_bare_texts_are_a_table(form):
    for wanted, name in (([], "text"), (["body"], "body")):
        table = open_table(form([None, "a b"]), wanted)
        assert table.blocks.first().frame.to_dict(as_series=False) == {name: [None, "a b"]}


def test_the_same_model_from_csv_parquet_pandas_and_polars(tmp_path):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(700, size=120), "D")
    frame = pd.DataFrame(
        {
            "day": days.strftime("%d/%m/%Y"),
            "wait": pd.to_timedelta(random.integers(10**6, size=120), "s"),
            "band": pd.cut(random.random(120), 3).astype("interval"),
            "vip": random.random(120) < 0.5,
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.set_axis(random.permutation(120)).to_parquet(tmp_path / "t.parquet")
    forms = [frame, tmp_path / "t.csv", tmp_path / "t.parquet", pl.DataFrame(pa.table(frame))]
    one, other = (wk.WeakClassifier(linear=True).fit(X, days.year) for X in forms[:2])
    assert one.columns_ == {"day": "date", "wait": "number", "band": "category", "vip": "flag"}
    for X in forms:
        np.testing.assert_allclose(other.predict_proba(X), one.predict_proba(frame), atol=1e-6)
    ambiguous = int(np.argmax((days.day <= 12) & (days.day != days.month)))
    assert np.allclose(
        one.predict_proba(frame[ambiguous:][:1]), one.predict_proba(frame)[ambiguous]
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_column_reads_the_same_whatever_stands_beside_it(seed):
    pools = [
        ["1", "-20", " +3 ", "007", "NA"],
        ["1.5", "1,234.5", "1e3", "(4)", "12%", "€ 3", "1．5", "inf"],
        ["1,5", "1.234", "3"],
        ["2026-01-31", "2026-02-01T08:30:00", "2026-02-01 25:00:00", "2026-02-30"],
        ["31/01/2026", "02/03/2026 8:30 pm", "1 Feb 2026", "2026-01-31"],
        ["yes", "No", "true", "-1", "1"],
        ["2 days 03:00:00", "8:30", "08:30:15"],
        ["some words", "a\r\nb", "x" * 60, "-"],
    ]
    random, missing = np.random.default_rng(seed), frozenset(MISSING)
    cells = [
        random.choice([*random.choice(pool, 2).tolist(), None], 6).tolist() for pool in pools * 4
    ]
    frame = pl.DataFrame(cells, {f"c{i}": pl.String for i in range(len(cells))}, orient="col")
    together = profiles(frame, frame.columns, 10, missing)
    assert together == {n: profiles(frame[[n]], [n], 10, missing)[n] for n in frame.columns}
    for reading in *READINGS, "text", "prose":
        view = View([Column(name, name, reading) for name in frame.columns], missing, missing)
        alone = [each(frame).to_series() for each in view.by_column().values()]
        assert view(frame).equals(pl.DataFrame(alone))
