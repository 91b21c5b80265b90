"""Conditions follow SQL."""

import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

import weakly as wk

NAN = float("nan")


def hits(table, when):
    return wk.Rules([{"name": "r", "label": 1, "when": when}], [0, 1]).apply(table).covered.tolist()


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("n > 5", [0, 1, 0, 0]),
        ("NOT n > 5", [1, 0, 0, 0]),
        ("n IS NULL", [0, 0, 1, 1]),
        ("n between 0 and 2 OR s = 'it''s'", [1, 0, 1, 0]),
        ("abs(-n) * 2 + 1 = 3 and i in (0, 7)", [1, 0, 0, 0]),
        ("i / 2 = 1.5", [0, 1, 0, 0]),
        ("i / i > 0", [0, 1, 1, 1]),
        ("i / -abs(i - 3) < 0", [0, 0, 1, 1]),
        ("i * 100 > 10000", [0, 0, 0, 1]),
        ("lower(s) LIKE 'a%'", [1, 1, 0, 0]),
        ("length(s) > 3", [0, 0, 1, 0]),
        ("s NOT IN ('Ab', 'select')", [0, 1, 1, 0]),
        ('"my col" <> 1', [0, 1, 1, 1]),
        ('"MY  COL" = 2', [0, 1, 0, 0]),
        ("day >= '2026-02-01'", [0, 1, 1, 0]),
        ("day BETWEEN '2026-01-01' AND '2026-02-01'", [1, 1, 0, 0]),
        ("zoned < '2026-01-02'", [1, 1, 0, 0]),
        ("flag", [1, 0, 0, 1]),
        ("flag = FALSE", [0, 1, 0, 0]),
    ],
)
def test_conditions(when, expected):
    table = {
        "n": [1.0, 9.0, NAN, None],
        "i": pl.Series([0, 3, 4, 120], dtype=pl.Int8),
        "s": pl.Series(["Ab", "ab", "it's", None], dtype=pl.Categorical),
        "my col": [1, 2, 3, 4],
        "day": [date(2026, 1, 1), date(2026, 2, 1), date(2026, 3, 1), None],
        "zoned": pl.Series([datetime(2026, 1, day) for day in (1, 2, 3, 4)]).dt.replace_time_zone(
            "Asia/Tokyo"
        ),
        "flag": [True, False, None, True],
    }
    assert hits(table, when=when) == expected


TYPED = pl.DataFrame(
    {
        "at": [datetime(2026, 1, 1, 8), datetime(2026, 1, 3, 12, 0, 0, 500_000)],
        "day": [date(2026, 1, 1), date(2026, 1, 2)],
        "time": [time(8), time(9, 45)],
        "wait": [timedelta(days=2), timedelta(days=40)],
        "a": pl.Series([1, 2**64 - 1], dtype=pl.UInt64),
        "b": pl.Series([3, 3], dtype=pl.UInt64),
        "half": [2.5, -0.5],
        "single": pl.Series([0.1, 0.2], dtype=pl.Float32),
        "price": [Decimal("19.99"), Decimal("0.10")],
        "nothing": [None, None],
        "^.*$": [1, 2],
    }
)


@pytest.mark.parametrize(
    "when",
    [
        "at < '2026-01-01 09:30'",
        "'2026-01-02' > at",
        "at < '2026-01-03T12:00:00.25'",
        "at = TIMESTAMP '2026-01-01 13:30+05:30'",
        "at IN ('2026-01-01 08:00', '2026-01-03')",
        "at - day < '9 hours'",
        "at < day + INTERVAL '1 day'",
        "day < '2026-01-01 00:01'",
        "coalesce(nothing, day) = DATE '2026-01-01'",
        "time BETWEEN '07:00' AND '09:30'",
        "wait < '30 days'",
        "wait * 2 = '3 days 24 hours'",
        "a - b < 0",
        "-a > -2",
        "a <> 18446744073709551615",
        "a * 4294967296 * 4 < 99999999999",
        "round(half) = 3",
        "round(half) <> -1",
        "round(half * 10, -1) = 30",
        "half % 2 > 0",
        "single = 0.1",
        "single * 1 <= 0.1",
        "price = 19.99",
        '"^.*$" = 1',
        f"half IN ({', '.join(map(str, range(100)))}, 2.5)",
        f"a IN ({', '.join(map(str, range(-50, 50)))})",
        f"day IN ({', '.join(repr(f'{year}-01-01') for year in range(1950, 2050))})",
        "abs(nothing) > 1 OR b > a",
        "time < '9:30'",
        "wait < '2 days 03:00:00'",
        "day LIKE '%-01' AND length(a) = 1",
    ],
)
def test_a_condition_that_holds_on_the_first_row_alone(when):
    assert hits(TYPED, when) == [True, False]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("wait > 30", "Write a duration as '30 days'"),
        ("30 < wait", "Write a duration as '30 days'"),
        ("wait BETWEEN 1 AND 5", "Write a duration as '30 days'"),
        ("wait > b", "Write a duration as '30 days'"),
        ("wait / 2 IN (1, 2)", "Write a duration as '30 days'"),
        ("wait + 1 > wait", "can't compute a duration"),
        ("day + 30 > at", "can't compute a date . 30.*Write a duration as '30 days'"),
        ("time > 9", "Write a time as '09:30'"),
        ("at > 'yesterday'", "can't compare a date with 'yesterday'"),
        ("wait > '3 months'", "can't compare a duration with '3 months'"),
        ("b + 1 > day", "Column 'b' holds numbers. Column 'day' holds dates. If they are Excel's"),
        ("b > 2026-01-31", "a date goes in single quotes: '2026-01-31'"),
    ],
)
def test_unlike_things_are_not_compared(when, message):
    with pytest.raises(wk.WeaklyError, match=message):
        hits(TYPED, when)


def generated_number(generator, depth):
    if not depth:
        return generator.choice(["i", "j", "x", "2", "0", "(-3)", "2.5e0"])
    a, b = (generated_number(generator, generator.randrange(depth)) for _ in range(2))
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} / [{}]", "{} % [{}]"]
    forms += ["-({})", "abs({})", "round({})", "floor({})", "ceil({})", "coalesce({}, {})"]
    return generator.choice(forms).format(a, b)


def generated_condition(generator, depth):
    if depth:
        a, b = (generated_condition(generator, generator.randrange(depth)) for _ in range(2))
        forms = ["{} AND {}", "{} OR {}", "NOT {}", "({}) IS NOT TRUE", "({}) = ({})"]
        return generator.choice(forms).format(a, b)
    forms = ["{} < {}", "{} >= {}", "{} <> {}", "{} NOT BETWEEN {} AND {}", "({}) IS NULL"]
    forms += ["{} IN ({}, {})", "{} NOT IN ({}, NULL)", "s LIKE 'a_%'", "s NOT ILIKE '%B.'"]
    return generator.choice(forms).format(*(generated_number(generator, 2) for _ in range(3)))


def test_generated_conditions_hold_where_they_do_in_duckdb():
    duckdb = pytest.importorskip("duckdb")
    generator = random.Random(0)
    cells = {"i": [-7, -1, 0, 3, None], "j": [-2, 0, 1, 5, None], "x": [-2.5, 0.5, 1.25, None]}
    cells["s"] = ["a", "ab.", "Ab!", "a\nb", None]
    table = pl.DataFrame({name: generator.choices(each, k=60) for name, each in cells.items()})
    conditions = [generated_condition(generator, generator.randrange(3)) for _ in range(200)]
    database = duckdb.connect()
    database.register("t", table)
    for condition in conditions:
        # A divisor is in square brackets. Division by zero gives null here, without being asked.
        theirs = condition.replace("[", "nullif(").replace("]", ", 0)")
        expected = database.sql(f"SELECT ({theirs}) IS TRUE FROM t").fetchall()
        ours = condition.replace("[", "(").replace("]", ")")
        assert hits(table, ours) == [row[0] for row in expected], ours


@pytest.mark.parametrize("n", [3, 3_037_000_499, 3_037_000_500, 2**62 - 1, 2**62, -(2**63)])
def test_whole_numbers_are_exact_on_both_sides_of_64_bits(n):
    for sum_, exact in {"n + n": 2 * n, "n * n": n * n, "-n - n - 2": -2 * n - 2}.items():
        assert hits({"n": [n, 0]}, f"{sum_} = {exact}") == [True, False]


def test_long_chains_give_what_python_does():
    x, n = [3.0, 0.5, 0.0, None], [10**12, 999, 0, None]
    assert hits({"x": x}, f"x{' / 2' * 30} * {2**30} = x") == [True, True, True, False]
    nested = "x"
    for _ in range(40):  # a continued fraction, which nears the golden ratio
        nested = f"1 + 1 / ({nested})"
    assert hits({"x": x}, f"abs({nested} - {(1 + 5**0.5) / 2}) < 1e-9") == [
        True,
        True,
        False,
        False,
    ]
    chain = "".join(f" % {divisor}" for divisor in range(900, 800, -7))
    assert hits({"n": n}, f"n{chain} = {eval(f'999{chain}')}") == [False, True, False, False]
    assert hits({"n": n}, f"n > 999{chain}") == [True, True, False, False]
    assert hits({"n": n}, f"n{' BETWEEN 1 AND 999' * 20}") == [False, True, False, False]


@pytest.mark.parametrize("name", ["meta.top_score", '"meta.top_score"', 'Meta."top_score"'])
def test_a_name_with_dots_is_one_column(name):
    assert hits({"meta.top_score": [4, 3], "meta": [0, 9]}, f"{name} > 3.") == [True, False]


def test_a_case_after_a_catch_all_gets_the_rows_with_a_missing_cell():
    tests = ["FALSE", "x > 1", "TRUE", "1 = 1", "y > 1"]
    rules = wk.Rules(
        [{"name": "r", "cases": [{"when": w, "label": j} for j, w in enumerate(tests)]}]
    )
    votes = rules.apply({"x": [2, 0, None, None], "y": [2, 2, 2, 0]})
    assert votes.to_matrix().ravel().tolist() == [1, 2, 4, -1]
