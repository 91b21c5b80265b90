"""A rule's votes depend on its own text and the table: not on other rules, the format or blocks."""

import random
from datetime import date, time

import duckdb
import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.advice.model import FittedModel
from weakly.tables import ReadOptions, open_table

# For each column: its cells, and the values that it is compared with.
COLUMNS = {
    "n": ([5, 30, 100, -2], ["30", "'30'", "'5'", "m", "x"]),
    "m": ([0, 7, 30, 1000], ["7", "'200'", "n"]),
    "x": ([0.5, 9.25, 30.0, 100.0], ["9.25", "'30'", "'0.50'", "n"]),
    "code": (["007", "7", "030", "100"], ["'007'", "'7'", "'030'", "word"]),
    "word": (["7", "30", "abc", "b", "c"], ["'30'", "'abc'", "code"]),
    "day": ([date(2025, 12, 31), date(2026, 2, 1)], ["'2026-02-01'", "'2026-01-15'", "due"]),
    "due": ([date(2026, 1, 13), date(2026, 2, 1)], ["'2026-01-13'", "day"]),
    "opens": ([time(8), time(9, 30), time(21)], ["'09:30'", "'21:00:00'"]),
    "vip": ([True, False], ["TRUE", "'true'", "'no'"]),
    "loan": (["yes", "no"], ["'yes'", "'no'"]),
}
OTHERS = ["loan", "NOT loan AND loan = 'no'", "vip OR loan", "loan = vip", "code LIKE '0%'"]
OTHERS += ["code = 7", "n = code", "due > day + INTERVAL '2 days'", "coalesce(n, '0') < '30'"]


def rules_of(*tests):
    keys = ({"when": each} if isinstance(each, str) else each for each in tests)
    return wk.Rules([{"name": str(j), "label": 1, **each} for j, each in enumerate(keys)], [0, 1])


def hits(table, *tests):
    return (rules_of(*tests).apply(table).to_matrix() == 1).T.tolist()


def generated_condition(generator):
    name = generator.choice(list(COLUMNS))
    a, b = generator.choices(COLUMNS[name][1], k=2)
    forms = ["{0} < {1}", "{1} <= {0}", "{0} = {1}", "{0} <> {1}", "{0} IS NULL"]
    forms += ["{0} IN ({1}, {2})", "{0} NOT BETWEEN {1} AND {2}"]
    return generator.choice(forms).format(name, a, b)


@pytest.fixture
def csv(tmp_path):
    def write(**columns):
        frame = pl.DataFrame({name: text.split() for name, text in columns.items()})
        frame.with_row_index().write_csv(tmp_path / "t.csv")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize("seed", range(2))
def test_conditions_hold_where_they_do_in_duckdb_alone_together_and_in_any_form(
    tmp_path, monkeypatch, seed
):
    generator = random.Random(seed)
    cells = {name: generator.choices([*each, None], k=40) for name, (each, _) in COLUMNS.items()}
    frame = pl.DataFrame(cells).with_row_index()
    frame.write_parquet(parquet := tmp_path / "t.parquet")
    frame.write_csv(text := tmp_path / "t.csv", date_format="%d/%m/%Y", time_format="%H:%M:%S")
    conditions = [generated_condition(generator) for _ in range(80)] + OTHERS
    database = duckdb.connect()
    database.register("t", frame)
    tests = ", ".join(f"({each}) IS TRUE" for each in conditions)
    expected = np.transpose(database.sql(f"SELECT {tests} FROM t").fetchall()).tolist()
    for condition, rows in zip(conditions, expected, strict=True):
        assert hits(text, condition) == [rows], condition
    for table in (text, parquet, frame):
        assert hits(table, *conditions) == expected
    monkeypatch.setattr("weakly.tables.files.LARGE_BYTES", 0)
    monkeypatch.setattr("weakly.tables.formats.ranges._BLOCK_LINES", 7)
    assert len(open_table(text).blocks) > 1
    assert hits(text, *conditions) == expected


def test_rules_of_every_kind_vote_together_as_they_do_alone(csv):
    table = csv(n="100 5.0 NA 7", code="007 7 010 NA", loan="yes no no yes")
    expected = [
        ({"pattern": r"\.0$", "column": "n"}, [0, 1, 0, 0]),
        ({"keywords": ["NA", "007"], "column": "code"}, [1, 0, 0, 1]),
        ({"when": "n < 30"}, [0, 1, 0, 1]),
        ({"when": "n LIKE '1%' OR n = 'NA'"}, [1, 0, 1, 0]),
        ({"when": "code = 7"}, [1, 1, 0, 0]),
        ({"when": "code IS NULL"}, [0, 0, 0, 1]),
        ({"when": "loan"}, [1, 0, 0, 1]),
    ]
    rules = [wk.rule(name=str(j), label=1, **keys) for j, (keys, _) in enumerate(expected)]
    rules.append(wk.rule(lambda row: row.loan == "no", name="function", label=1))
    rules.append(wk.rule(pl.col("code") == "7", name="expression", label=1))
    rows = [rows for _, rows in expected] + [[0, 1, 1, 0], [0, 1, 0, 0]]
    assert [wk.Rules([rule], [0, 1]).apply(table).covered.tolist() for rule in rules] == rows
    assert (wk.Rules(rules, [0, 1]).apply(table).to_matrix() == 1).T.tolist() == rows


@pytest.mark.parametrize(
    ("cells", "when", "expected"),
    [
        ("7 8", "x = '007'", [0, 0]),  # as it is where other rows hold such codes
        ("7 8", "x IN ('8', 'X1')", [0, 1]),
        ("7 10", "x < '09'", [1, 0]),
        ("4 " * 10 + "5+", "x = '5+'", [0] * 10 + [1]),
        ("4 " * 10 + "5+", "x <> '4'", [0] * 10 + [1]),
        ("4 " * 10 + "V1", "x >= 'V'", [0] * 10 + [1]),
        ("$5 $40", "x = '$5'", [1, 0]),
        ("$5 $40", "x < '30'", [1, 0]),
        ("5 NA", "x > ''", [1, 0]),
        ("5.0 5 1.5", "x IN ('5', '1.50')", [1, 1, 1]),
        ("01/02/2026 NA", "coalesce(x, '') = ''", [0, 1]),
        ("1 0", "x = 'yes'", [1, 0]),
        ("1 2", "x <> 'no'", [1, 1]),
        ("9:00 10:15", "x < '09:30'", [1, 0]),
        ("NA NA", "x - '2026-01-01' > '2 days' OR abs(x) > x", [0, 0]),
    ],
)
def test_quoted_text_takes_the_type_of_a_column_in_a_text_file(csv, cells, when, expected):
    assert hits(csv(x=cells), when) == [expected]


def test_durations_in_a_text_file(tmp_path):
    (path := tmp_path / "t.csv").write_text("x\n5 days 00:00:00\n100 days\n")
    assert hits(path, "x < '30 days'") == [[True, False]]


@pytest.mark.parametrize(
    ("cells", "when", "message"),
    [
        ("46053 45000", "x > '2026-01-01'", "'x' holds numbers.*Excel's day numbers.*46053"),
        ("46053 45000", "x = '2026-01-31'", "'x' holds numbers.*Excel's day numbers"),
        ("46053 45000", "x IN ('2026-01-31', '2026-02-01')", "'x' holds numbers.*Excel's"),
        ("46053 45000", "x = '31/01/2026'", "'x' holds numbers.*Excel's day numbers"),
        ("46053 45000", "x > '31.01.2026'", "'x' holds numbers.*Excel's day numbers"),
        ("46053 45000", "x < day", "'x' holds numbers.*Excel's day numbers"),
        ("46053 45000", "x < day + '1 day'", "'x' should hold dates.*Excel's day numbers"),
        ("46053 2026-01-01", "x > '2026-01-01'", "'x' should hold dates.*'46053' on row 1"),
        ("1 2", "x < '09:30'", "Column 'x' holds numbers"),
        ("1 20", "x < 'abc'", "Column 'x' holds numbers.*--type 'x=text'"),
        ("01/02/2026 NA", "x = '1/2/2026'", "'x' is ambiguous.*--dates"),
        ("1 2", "day > 46053", "'day' holds dates. Write a date as"),
        ("4 40 " * 5 + "many", "x < '30'", "'x' should hold numbers.*'many' on row 11"),
    ],
)
def test_a_comparison_with_no_meaning_names_its_column(csv, cells, when, message):
    table = csv(x=cells, day="2026-01-01 " * len(cells.split()))
    with pytest.raises(wk.WeaklyError, match=message):
        hits(table, when)


def test_dates_among_words_are_ordered_as_text_with_a_warning(csv):
    with pytest.warns(wk.WeaklyWarning, match="'open' on row 2.*ordered as text"):
        assert hits(csv(x="2025-03-01 open"), "x < '2026-01-01'") == [[True, False]]


@pytest.mark.parametrize(
    ("last", "when", "expected"), [("V01", "x < '300'", [1, 0, 0]), ("999", "x < 'V01'", [1, 1, 1])]
)
def test_codes_of_one_width_are_ordered_as_text_with_a_warning(csv, last, when, expected):
    with pytest.warns(wk.WeaklyWarning, match="ordered as text"):
        assert hits(csv(x="250.1 401 " * 6 + last), when)[0][-3:] == expected


def test_versions_are_numbers_with_a_warning_until_their_type_is_given(csv):
    with pytest.warns(wk.WeaklyWarning, match="'1.1' equals '1.10'.*--type 'x=text'"):
        assert hits(csv(x="1.1 1.10"), "x = '1.10'") == [[True, True]]
    table = open_table(csv(x="1.1 1.10"), (), ReadOptions(types={"x": "text"}))
    assert hits(table, "x = '1.10'") == [[False, True]]


def test_rules_change_no_features_type(csv):
    table = csv(n="5 100 20 7 " * 15, code="01 02 03 " * 20, rooms="1 2 3 " * 19 + "4 4 5+")
    rules = rules_of("n < '30'", {"pattern": "^1", "column": "n"}, "code > 2", "rooms = '5+'")
    model = wk.WeakClassifier(rules, ignore=["index"]).fit(table, [0, 1, 1] * 20)
    assert model.columns_ == {"n": "number", "code": "category", "rooms": "category"}


def test_dates_that_start_in_a_later_block_are_dates(tmp_path, monkeypatch):
    monkeypatch.setattr("weakly.tables.files.LARGE_BYTES", 0)
    monkeypatch.setattr("weakly.tables.files.BLOCK_ROWS", 2)
    cells = {"a": [None, None, "31/01/2026"], "b": [None, None, "01/02/2026"], "n": [1, 2, 3]}
    pl.DataFrame(cells).write_parquet(path := tmp_path / "t.parquet", row_group_size=2)
    assert len(open_table(path).blocks) > 1
    assert hits(path, "a < b") == [[False, False, True]]


def test_rules_read_the_dates_of_new_rows_in_the_order_of_the_fit(csv):
    table = csv(day="25/01/2026 25/06/2026 26/01/2026 27/06/2026 " * 15)
    cases = [{"when": "day > '2026-03-15'", "label": 1}, {"when": "TRUE", "label": 0}]
    model = wk.WeakClassifier(wk.Rules([{"name": "r", "cases": cases}]), ignore=["index"]).fit(
        table
    )
    new = open_table(csv(day="01/06/2026 06/01/2026"))
    rows = FittedModel.of(model).row_maker(new, None)(new.blocks.first())
    assert rows.votes.to_matrix().ravel().tolist() == [1, 0]
